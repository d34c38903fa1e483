"""Signing checkpoints.

The signer believes its own folder and not the database. It signs only what follows from its last checkpoint and bears
the service's seal; anything else it puts on record, for good, as `first_bad`.
"""

import logging
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from exportgate.audit import time_stamps
from exportgate.audit.journal import holding
from exportgate.audit.log import audit_checkpoint, head_of, is_sealed, stored_events
from exportgate.audit.records import BEFORE_FIRST, Checkpoint, hash_of, public_pem, read_public_keys
from exportgate.audit.verify import Chain, TamperedError
from exportgate.clock import Clock, timestamp
from exportgate.errors import SetupError, causes_of
from exportgate.keys import Keys
from exportgate.state import State, lock

logger = logging.getLogger(__name__)

CHECKPOINTS_FILE, PUBLIC_KEYS_FILE = "checkpoints.jsonl", "public-keys.pem"

_WHEN_IDLE = timedelta(hours=1)
_BETWEEN_STAMPS = timedelta(minutes=1)
# While processes restart with a rotated secret, one may meet a seal that it cannot check yet.
_PATIENCE_WITH_UNKNOWN_KEYS = timedelta(minutes=10)


class Signer:
    def __init__(
        self, state: State, folder: Path, keys: Keys, stamp_url: str | None, clock: Clock
    ) -> None:
        self._state = state
        self._folder = folder
        self._keys = keys
        self._stamp_url = stamp_url
        self._clock = clock
        self._next_stamp = datetime.min.replace(tzinfo=UTC)
        self._puzzled_since: datetime | None = None
        self.latest: Checkpoint | None = None
        self.stamps_failing = False
        if stamp_url:
            time_stamps.library()

    def sign(self) -> None:
        """Make a checkpoint if there is a new event, or an hour has passed, so that silence shows too."""
        with holding(self._folder / CHECKPOINTS_FILE) as journal:
            last = self.latest = (
                Checkpoint.from_line(line) if (line := journal.last_line()) else None
            )
            now = self._clock()
            # A machine that joins goes on from what the others have signed, and need not read years of events.
            new = self._examine(last or newest_copy(self._state, self._keys), now)
            same = last is not None and (new.seq, new.hash, new.first_bad) == (
                last.seq,
                last.hash,
                last.first_bad,
            )
            new = new.signed(self._keys.all)
            # Both tests look both ways, since the clock may have been set back.
            is_recent = last and timestamp(now - _WHEN_IDLE) < last.at < timestamp(now + _WHEN_IDLE)
            stamp_due = self._stamp_url and not now < self._next_stamp <= now + _BETWEEN_STAMPS
            fresh = last and is_recent and last.signatures.keys() == new.signatures.keys()
            if same and fresh and last and not (stamp_due and not last.time_stamp):
                return
            if self._stamp_url and stamp_due:
                new = self._stamped(new, self._stamp_url)
            if not (same and fresh):
                self._publish_keys()
            journal.append([new.line()])
            self.latest = new
            with self._state.writing() as connection:
                lock(connection, "audit")
                number = (connection.scalar(sa.select(sa.func.max(audit_checkpoint.c.id))) or 0) + 1
                connection.execute(
                    audit_checkpoint.insert().values(
                        id=number, seq=new.seq, line=new.line().decode()
                    )
                )

    def is_log_cut(self) -> bool:
        """Whether the log ends before this machine's last checkpoint, and that is not on record yet."""
        path = self._folder / CHECKPOINTS_FILE
        if not path.exists():
            return False
        with holding(path) as journal, self._state.reading() as connection:
            line = journal.last_line()
            last = Checkpoint.from_line(line) if line else None
            return last is not None and not last.first_bad and head_of(connection)[0] < last.seq

    def _examine(self, last: Checkpoint, now: datetime) -> Checkpoint:
        """The log's head, with what is wrong with the events since the last checkpoint."""
        chain = Chain(last.seq, last.hash)
        with self._state.streaming() as connection:
            try:
                signed = [hash_of(one.body) for one in stored_events(connection, last.seq - 1, 1)]
                if last.seq and signed != [last.hash]:
                    first = min(last.seq, head_of(connection)[0] + 1)
                    raise TamperedError(first, first, "it is gone or changed")
                for stored in stored_events(connection, last.seq):
                    if not is_sealed(self._keys, stored):
                        self._wait_for_key(stored.seal, now)
                        raise TamperedError(
                            chain.seq + 1, chain.seq + 1, "the service did not write it"
                        )
                    chain.follow(stored)
            except TamperedError as fault:
                logger.critical(
                    "the audit log was tampered with", extra={"seq": fault.first, "why": str(fault)}
                )
                return Checkpoint(
                    *head_of(connection), timestamp(now), last.first_bad or fault.first
                )
        self._puzzled_since = None
        return Checkpoint(chain.seq, chain.hash, timestamp(now), last.first_bad)

    def _wait_for_key(self, seal: str | None, now: datetime) -> None:
        if seal and self._keys.that_made(seal) is None:
            self._puzzled_since = self._puzzled_since or now
            if now - self._puzzled_since < _PATIENCE_WITH_UNKNOWN_KEYS:
                raise SetupError(
                    "An audit event was sealed with a master secret that this process does not have."
                )

    def _stamped(self, checkpoint: Checkpoint, url: str) -> Checkpoint:
        """An authority that is down costs the stamp, never the checkpoint."""
        self._next_stamp = self._clock() + _BETWEEN_STAMPS
        try:
            checkpoint = replace(checkpoint, time_stamp=time_stamps.request_stamp(url, checkpoint))
        except Exception as error:
            logger.warning(
                "a checkpoint could not be time-stamped", extra={"causes": causes_of(error)}
            )
        self.stamps_failing = checkpoint.time_stamp is None
        return checkpoint

    def _publish_keys(self) -> None:
        path = self._folder / PUBLIC_KEYS_FILE
        published = path.read_bytes() if path.exists() else b""
        if missing := [key for key in self._keys.all if public_pem([key]) not in published]:
            path.write_bytes(published + public_pem(missing))


def newest_copy(state: State, keys: Keys) -> Checkpoint:
    """The database's last checkpoint, if one of these keys signed it; otherwise the log's start."""
    newest = sa.select(audit_checkpoint.c.line).order_by(audit_checkpoint.c.id.desc()).limit(1)
    with state.reading() as connection, suppress(ValueError):
        copy = Checkpoint.from_line(str(connection.scalar(newest)).encode())
        if copy.is_signed_by(read_public_keys(public_pem(keys.all))):
            return copy
    return Checkpoint(0, BEFORE_FIRST, "")
