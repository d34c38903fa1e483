"""What a step is given to work with. There is no identity and no grant in it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from exportgate.formats import FORMATS, FileFormat, FileSpec
from exportgate.keys import Key
from exportgate.marks.marker import Marker
from exportgate.pipeline.layout import FileLayout
from exportgate.scenes.query.plan import ExportPlan
from exportgate.storage import Storage
from exportgate.tasks.task import Task


@dataclass(frozen=True)
class Work:
    task: Task
    plan: ExportPlan
    layout: FileLayout
    key: Key
    storage: Storage
    folder: str
    """Where in the storage this attempt writes. No other attempt writes there."""
    check: Callable[[], None]
    """Raises once the lease is lost. Long steps call it often, so a cancelled task stops soon."""
    pdf_fonts: tuple[Path, ...] = ()

    @cached_property
    def marker(self) -> Marker | None:
        if not self.plan.marked:
            return None
        return Marker(
            self.key,
            self.task.id,
            self.plan,
            self.layout.marked_field,
            ledger_fields=self.layout.ledger_fields,
        )

    @cached_property
    def format(self) -> FileFormat:
        request = self.task.request
        spec = FileSpec(
            columns=[shown.column for shown in self.layout.shape.columns],
            title=self.layout.title,
            created_at=self.plan.as_of,
            csv_profile=request.csv_profile,
            csv_separator=request.csv_separator,
            marker=self.marker,
            pdf_fonts=self.pdf_fonts,
            timezone=self.plan.timezone,
            link_base=self.plan.link_base,
        )
        return FORMATS[request.format](spec)
