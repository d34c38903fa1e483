"""The order that a request asks for."""

from collections.abc import Sequence

from exportgate.errors import problems, shown
from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Single
from exportgate.scenes.query import Query


def read_order(query: Query, terms: Sequence[str]) -> tuple[str, ...]:
    """Gives the clean form: each field once, by its own key, with `-` first for descending.

    A row's place tells about its value, so only fields that the export has in plain are allowed.
    """
    sortable = [one for one in query.plain_fields if isinstance(one, Single) and not isinstance(one.value, Loaded)]
    clean: dict[str, str] = {}
    for term in map(str.strip, terms):
        sign = "-" if term.startswith("-") else ""
        key = term.removeprefix(sign).strip()
        field = query.scene.catalogue.get(key)
        if field is not None and field not in query.plain_fields:
            raise problems.ORDER_FORBIDDEN(field=field.label)
        if field is None or field not in sortable:
            raise problems.INVALID_ORDER(key=shown(key), known=", ".join(one.key for one in sortable) or "-")
        clean.setdefault(field.key, sign + field.key)
    return tuple(clean.values())
