"""What an inquiry tests, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from exportgate.i18n import Message
from exportgate.tracing.pictures.measured import Line


class Export(NamedTuple):
    """What tracing needs of a task that gave a file with watermarks."""

    id: str
    tenant: str
    scene: str
    row_count: int
    key_id: str
    marks: dict[str, Any]
    trace_code: str | None
    ledger_key: str | None
    ledger_sha256: str | None


@dataclass(frozen=True)
class Finding:
    """One layer ties the leak to one export."""

    task_id: str
    layer: str
    detail: Message
    chance: float | None = None
    explained_rows: int | None = None
    tried_rows: int | None = None
    """How much of the leak it explains. A hash or a trace code says nothing about rows."""
    picture: int | None = None
    lines: Sequence[Line] = ()
    """For row heights: which of the leak's pictures, and the rows in it."""
