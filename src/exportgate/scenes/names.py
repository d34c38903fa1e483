"""Names for the ids that a filter takes, from a table of the business database."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from exportgate.i18n import Label
from exportgate.scenes.sql import Expression, take_models


@dataclass(frozen=True, eq=False)
class Names:
    """Lets people pick a filter's value by name. `id` and `name` are of one table.

    An account is offered only the ids that its own rows have. `tenant` is that table's tenant
    column, or `SHARED`. `label` replaces the filter's own in forms.
    """

    id: Expression
    name: Expression
    _: KW_ONLY
    label: Label | None = None
    where: Any = None
    tenant: Any = None

    def __post_init__(self) -> None:
        take_models(self, "id", "name", "where", "tenant")
