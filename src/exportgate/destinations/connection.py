"""The steps that each kind of destination provides. `Destination` puts them in order."""

from abc import ABC, abstractmethod
from contextlib import suppress

from exportgate.destinations import draft_names
from exportgate.destinations.faults import FaultError

NOT_A_FILE = -1
"""The size of a folder or a link that has a file's name. It equals no file's size."""


class Draft(ABC):
    """One attempt's own copy of a file, which the receiver does not see."""

    id: str
    """For `Connection.withdraw`."""

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def finish(self) -> int:
        """Flush what was written, and return the size that arrived."""

    @abstractmethod
    def publish(self) -> None:
        """Give the file its name. Fails if the name is taken.

        The draft must be gone from its `id` no later than the file appears.
        """

    @abstractmethod
    def discard(self) -> None:
        """Remove what is left of the draft. A published file stays."""


class Connection(ABC):
    """For one thread and one call. Its methods and its drafts' raise only `FaultError`."""

    @abstractmethod
    def size_of(self, file_name: str) -> int | None:
        """None if nothing has this name."""

    @abstractmethod
    def new_draft(self, file_name: str, size: int) -> Draft: ...

    @abstractmethod
    def withdraw(self, file_name: str, draft_id: str) -> bool:
        """Remove a draft, so that nobody can publish it. False if it was gone already."""

    @abstractmethod
    def discard_drafts(self, file_name: str) -> None:
        """Remove the drafts of every attempt at this file."""

    @abstractmethod
    def check(self) -> None:
        """Use each right that a delivery needs, without showing a file to the receiver."""


class FolderConnection(Connection):
    """To a local or remote folder. Its drafts are files with hidden names."""

    @abstractmethod
    def remove(self, name: str) -> bool:
        """False if nothing has this name."""

    def check(self) -> None:
        hidden_name = draft_names.new_name(draft_names.PROBE)
        draft = self.new_draft(hidden_name, size=1)
        try:
            draft.write(b"\n")
            draft.finish()
            draft.publish()
            self.remove(hidden_name)
        finally:
            with suppress(FaultError):
                draft.discard()
        self.discard_drafts(hidden_name)
