"""What a stage is given to work with. There is no identity and no grant in it: only the Snapshot's query."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from exportgate.formats import FileFormat, file_format
from exportgate.marks.marker import Marker
from exportgate.scenes.query import Query
from exportgate.storage import Storage
from exportgate.tasks.task import Task


@dataclass(frozen=True)
class Work:
    task: Task
    query: Query
    marker: Marker | None
    storage: Storage
    folder: str
    """This attempt's own."""
    check: Callable[[], None]
    """Raises once the lease is lost, so that a cancelled task stops in the middle of a long step."""

    @cached_property
    def format(self) -> FileFormat:
        return file_format(self.task.format, self.task.csv_profile, self.query, self.marker)
