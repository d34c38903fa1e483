"""What someone asks to export.

The members of `ExportRequest` are listed nowhere else. The HTTP body is derived from it, and the
task stores and seals it whole. So a new member is validated, bound to the step-up proof, shown in
the seal that an approval rests on, and kept by a rerun, without any other change.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    with_config,
)
from pydantic_core import to_jsonable_python

from exportgate.formats import FORMATS, CsvProfile, CsvSeparator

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


def _each_once(keys: Sequence[str]) -> Sequence[str]:
    return tuple(sorted({key.strip() for key in keys}))


def _as_json(filters: Mapping[str, Any]) -> Mapping[str, Any]:
    """A Python caller may give a date, a Decimal, a UUID or a set where HTTP has text or a list."""
    try:
        json.dumps(filters)
    except TypeError:
        converted: dict[str, Any] = to_jsonable_python(dict(filters))
        return converted
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return filters


@with_config(ConfigDict(revalidate_instances="always"))
@dataclass(frozen=True)
class ExportRequest:
    """docs/api.md explains each member. `service.intake.submit` validates it.

    Give a new member a default that keeps the old behaviour, since stored tasks do not have it.
    """

    scene: str
    format: Annotated[FormatName, BeforeValidator(_in_lower_case)]
    filters: Annotated[Mapping[str, Any], AfterValidator(_as_json)] = field(default_factory=dict)
    csv_profile: Annotated[CsvProfile, BeforeValidator(_in_lower_case)] = "excel"
    reason: Note | None = None
    encrypt: bool | None = None
    order: Annotated[Sequence[str], Field(max_length=100), BeforeValidator(_split_at_commas)] = ()
    plain: bool = False
    omit: Annotated[
        Sequence[str],
        Field(max_length=1000),
        BeforeValidator(_split_at_commas),
        AfterValidator(_each_once),
    ] = ()
    csv_separator: CsvSeparator = ","

    def to_json(self) -> str:
        """Two requests that ask for the same give the same text.

        Options at their default are left out. So a release that lacks an option can still run the
        tasks that did not use it.
        """
        filters = dict(sorted(self.filters.items()))
        always = {"scene": self.scene, "format": self.format, "filters": filters}
        return json.dumps(always | {"reason": self.reason, "order": self.order} | self.options)

    @property
    def options(self) -> dict[str, Any]:
        """The optional members that are set, beyond those that tasks and events show anyway."""
        optional = [one for one in fields(self) if one.default is not MISSING]
        values = {one.name: getattr(self, one.name) for one in optional}
        changed = [one.name for one in optional if values[one.name] != one.default]
        return {name: values[name] for name in changed if name not in ("reason", "order")}


def request_from_json(text: str) -> ExportRequest:
    """It is not validated again: a task must stay readable after a format has been removed."""
    members = json.loads(text)
    unknown = unknown_members(text)
    return ExportRequest(**{name: members[name] for name in members if name not in unknown})


def unknown_members(text: str) -> set[str]:
    """Those that a later release has stored. Such a task can be shown, but must not run."""
    return set(json.loads(text)) - {member.name for member in fields(ExportRequest)}
