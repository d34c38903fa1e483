"""After a restore: the events that a shipped file has and the restored log lacks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from exportgate.audit.evidence import verify_file
from exportgate.audit.journal import lines_of
from exportgate.audit.log import stored_events
from exportgate.audit.records import Stored, is_checkpoint, public_keys_of
from exportgate.keys import Keys
from exportgate.state import State


@dataclass(frozen=True)
class LostEvent:
    members: dict[str, Any]
    origin: dict[str, Any]
    """The `seq` and `hash` that it had when it was first written."""
    is_proved: bool
    """Whether a signed checkpoint covers it. If not, anyone who can write the file could add it."""


class LostEvents:
    """Streams the lost events from the file.

    Only the hashes of the events that the log has gained since the backup are kept in memory.
    """

    def __init__(self, path: Path, state: State, keys: Keys) -> None:
        self._path = path
        verdict = verify_file(path, [], public_keys_of(keys.all))
        self.fault = verdict.fault if verdict.events else None
        """If the file is not intact, only what comes before this can be read."""
        self._last_seq = verdict.events
        self._proved_seq = verdict.proved_seq
        with state.streaming() as connection:
            self.last_shared_seq = self._last_shared_seq(connection)
            since = stored_events(connection, self.last_shared_seq)
            self._known = {_origin(stored)["hash"] for stored in since}

    def __iter__(self) -> Iterator[LostEvent]:
        for seq, stored in self._events():
            if seq <= self.last_shared_seq:
                continue
            origin = _origin(stored)
            if origin["hash"] not in self._known:
                yield LostEvent(stored.members(), origin, is_proved=seq <= self._proved_seq)

    def _last_shared_seq(self, connection: sa.Connection) -> int:
        shared = 0
        in_database = stored_events(connection)
        for (seq, in_file), stored in zip(self._events(), in_database, strict=False):
            if stored.hash != in_file.hash:
                break
            shared = seq
        in_database.close()
        return shared

    def _events(self) -> Iterator[tuple[int, Stored]]:
        """Each event once, with its number. A file may repeat some after a crash."""
        last = 0
        for line in lines_of(self._path, self._path.stat().st_size):
            if last < self._last_seq and not is_checkpoint(line):
                stored = Stored.from_line(line)
                if stored.members()["seq"] == last + 1:
                    last += 1
                    yield last, stored


def _origin(stored: Stored) -> dict[str, Any]:
    """The event's first `seq` and `hash`. An earlier restore may have copied it already."""
    members = stored.members()
    own = {"seq": members["seq"], "hash": stored.hash}
    origin: dict[str, Any] = members.get("carried_from", own)
    return origin
