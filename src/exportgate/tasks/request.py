"""What someone asks to export.

The members of `ExportRequest` are listed nowhere else. The HTTP body is derived from it, and the
task stores and seals it whole. So a new member is validated, bound to the step-up proof, shown in
the seal that an approval rests on, and kept by a rerun, without any other change.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    with_config,
)

from exportgate.formats import FORMATS, CsvProfile

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal[*FORMATS]

Note = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=1000, pattern=r"^[^\x00]*$")
]
"""Text that a person typed, and that a database must be able to store."""


def _in_lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _split_at_commas(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [key for key in re.split("[,，]", value) if key.strip()]


@with_config(ConfigDict(revalidate_instances="always"))
@dataclass(frozen=True)
class ExportRequest:
    """docs/api.md explains each member. `service.intake.submit` validates it.

    Give a new member a default that keeps the old behaviour, since stored tasks do not have it.
    """

    scene: str
    format: Annotated[FormatName, BeforeValidator(_in_lower_case)]
    filters: Mapping[str, Any] = field(default_factory=dict)
    csv_profile: Annotated[CsvProfile, BeforeValidator(_in_lower_case)] = "excel"
    reason: Note | None = None
    encrypt: bool | None = None
    order: Annotated[Sequence[str], Field(max_length=100), BeforeValidator(_split_at_commas)] = ()
    plain: bool = False

    def to_json(self) -> str:
        """Two requests that ask for the same give the same text."""
        return json.dumps(asdict(self) | {"filters": dict(sorted(self.filters.items()))})


def request_from_json(text: str) -> ExportRequest:
    """It is not validated again: a task must stay readable after a format has been removed."""
    return ExportRequest(**json.loads(text))
