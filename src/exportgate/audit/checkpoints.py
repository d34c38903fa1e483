"""Signing checkpoints of the audit log.

The signer trusts its own folder, not the database. It vouches only for events that follow from its
last checkpoint and carry the service's seal. It records any other event permanently as `first_bad`.
"""

import logging
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from exportgate.audit import time_stamps
from exportgate.audit.journal import Journal, holding
from exportgate.audit.log import audit_checkpoint, head_of, is_sealed, stored_events
from exportgate.audit.records import BEFORE_FIRST, Checkpoint, hash_of, public_keys_of, public_pem
from exportgate.audit.verify import Chain, TamperedError
from exportgate.clock import Clock, timestamp
from exportgate.errors import ExportGateError, SetupError, causes_of
from exportgate.keys import Keys
from exportgate.state import State, lock

logger = logging.getLogger(__name__)

CHECKPOINTS_FILE = "checkpoints.jsonl"
PUBLIC_KEYS_FILE = "public-keys.pem"

_IDLE_INTERVAL = timedelta(hours=1)
_STAMP_INTERVAL = timedelta(minutes=1)
# While processes restart with a rotated secret, one may meet a seal that it cannot check yet.
_UNKNOWN_KEY_GRACE = timedelta(minutes=10)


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
        self._unknown_key_since: datetime | None = None
        self._reported_bad: int | None = None
        self.latest: Checkpoint | None = None
        self.stamps_failing = False
        if stamp_url:
            time_stamps.library()  # Fail at start-up if the extra is not installed.

    @property
    def first_bad(self) -> int | None:
        """The earliest event that anyone has found to be tampered with."""
        return _earliest(self._reported_bad, self.latest.first_bad if self.latest else None)

    def report_tampering(self, seq: int) -> None:
        """Put on record what a reader of the log has found. It then stays in every checkpoint."""
        if self.first_bad and self.first_bad <= seq:
            return
        logger.critical("the audit log was tampered with", extra={"seq": seq})
        self._reported_bad = seq
        with suppress(ExportGateError, OSError):  # The periodic signing tries again.
            self.sign()

    def sign(self) -> None:
        """Make a checkpoint if there is a new event, or if an hour has passed.

        The hourly checkpoint proves that a quiet log was really quiet.
        """
        with holding(self._folder / CHECKPOINTS_FILE) as journal:
            last = _last_checkpoint(journal)
            self.latest = last
            now = self._clock()
            # A new machine continues from what the others have signed, so that it need not read
            # years of events.
            copy = newest_copy(self._state, self._keys)
            new = self._examine(last or copy, now)
            # Through the copy, what one machine has found reaches the others.
            first_bad = _earliest(new.first_bad, copy.first_bad, self._reported_bad)
            new = replace(new, first_bad=first_bad).signed(self._keys.all)

            is_redundant = last is not None and _is_redundant(new, last, now)
            has_stamp = last is not None and bool(last.time_stamp)
            is_stamp_due = self._is_stamp_due(now)
            if is_redundant and (has_stamp or not is_stamp_due):
                return
            if self._stamp_url and is_stamp_due:
                new = self._stamped(new, self._stamp_url)
            if not is_redundant:
                self._publish_keys()
            journal.append([new.line()])
            self.latest = new
            self._store_copy(new)

    def is_log_cut(self) -> bool:
        """Whether the log ends before this machine's last checkpoint.

        False once a checkpoint has recorded the tampering.
        """
        path = self._folder / CHECKPOINTS_FILE
        if not path.exists():
            return False
        with holding(path) as journal, self._state.reading() as connection:
            last = _last_checkpoint(journal)
            if last is None or last.first_bad:
                return False
            head_seq, _ = head_of(connection)
            return head_seq < last.seq

    def _is_stamp_due(self, now: datetime) -> bool:
        # The upper bound matters when the clock has been set back.
        is_waiting = now < self._next_stamp <= now + _STAMP_INTERVAL
        return bool(self._stamp_url) and not is_waiting

    def _store_copy(self, checkpoint: Checkpoint) -> None:
        with self._state.writing() as connection:
            lock(connection, "audit")
            last_id = connection.scalar(sa.select(sa.func.max(audit_checkpoint.c.id))) or 0
            row = {"id": last_id + 1, "seq": checkpoint.seq, "line": checkpoint.line().decode()}
            connection.execute(audit_checkpoint.insert().values(row))

    def _examine(self, last: Checkpoint, now: datetime) -> Checkpoint:
        """Check the events since `last`, and return an unsigned checkpoint of the log's head."""
        with self._state.streaming() as connection:
            try:
                _check_signed_event(connection, last)
                chain = self._follow_new_events(connection, last, now)
            except TamperedError as fault:
                details = {"seq": fault.first, "why": str(fault)}
                logger.critical("the audit log was tampered with", extra=details)
                seq, digest = head_of(connection)
                first_bad = last.first_bad or fault.first
                return Checkpoint(seq=seq, hash=digest, at=timestamp(now), first_bad=first_bad)
        self._unknown_key_since = None
        return Checkpoint(
            seq=chain.seq, hash=chain.hash, at=timestamp(now), first_bad=last.first_bad
        )

    def _follow_new_events(
        self, connection: sa.Connection, last: Checkpoint, now: datetime
    ) -> Chain:
        chain = Chain(last.seq, last.hash)
        for stored in stored_events(connection, after=last.seq):
            if not is_sealed(self._keys, stored):
                self._wait_for_key(stored.seal, now)
                raise TamperedError.at(chain.seq + 1, "the service did not write it")
            chain.follow(stored)
        return chain

    def _wait_for_key(self, seal: str | None, now: datetime) -> None:
        """For a while, treat a seal by an unknown key as a setup error and not as tampering."""
        if self._keys.is_of_unknown_key(seal):
            self._unknown_key_since = self._unknown_key_since or now
            if now - self._unknown_key_since < _UNKNOWN_KEY_GRACE:
                raise SetupError(
                    "An audit event was sealed with a master secret "
                    "that this process does not have."
                )

    def _stamped(self, checkpoint: Checkpoint, url: str) -> Checkpoint:
        """Add a time stamp. If the authority is down, return the checkpoint without one."""
        self._next_stamp = self._clock() + _STAMP_INTERVAL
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
        missing = [key for key in self._keys.all if public_pem([key]) not in published]
        if missing:
            path.write_bytes(published + public_pem(missing))


def newest_copy(state: State, keys: Keys) -> Checkpoint:
    """The database's last checkpoint, if one of these keys signed it; otherwise the log's start."""
    newest = sa.select(audit_checkpoint.c.line).order_by(audit_checkpoint.c.id.desc()).limit(1)
    with state.reading() as connection, suppress(ValueError):
        copy = Checkpoint.from_line(str(connection.scalar(newest)).encode())
        if copy.is_signed_by(public_keys_of(keys.all)):
            return copy
    return Checkpoint(seq=0, hash=BEFORE_FIRST, at="")


def _earliest(*seqs: int | None) -> int | None:
    return min(filter(None, seqs), default=None)


def _last_checkpoint(journal: Journal) -> Checkpoint | None:
    line = journal.last_line()
    return Checkpoint.from_line(line) if line else None


def _is_redundant(new: Checkpoint, last: Checkpoint, now: datetime) -> bool:
    """Whether `last` is recent, says the same as `new`, and is signed by the same keys."""
    is_same = (new.seq, new.hash, new.first_bad) == (last.seq, last.hash, last.first_bad)
    # The upper bound matters when the clock has been set back.
    is_recent = timestamp(now - _IDLE_INTERVAL) < last.at < timestamp(now + _IDLE_INTERVAL)
    return is_same and is_recent and last.signatures.keys() == new.signatures.keys()


def _check_signed_event(connection: sa.Connection, last: Checkpoint) -> None:
    """Raise unless the log still has the event that `last` signed."""
    found = stored_events(connection, after=last.seq - 1, limit=1)
    hashes = [(hash_of(stored.body), stored.hash) for stored in found]
    if last.seq and hashes != [(last.hash, last.hash)]:
        head_seq, _ = head_of(connection)
        raise TamperedError.at(min(last.seq, head_seq + 1), "it is gone or changed")
