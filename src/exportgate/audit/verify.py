"""The verifier. It reads events and checkpoints once, in fixed memory, and writes nothing."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from exportgate.audit.events import LogRestored
from exportgate.audit.records import (
    BEFORE_FIRST,
    COPIED,
    FORMAT_VERSION,
    Checkpoint,
    PublicKeys,
    Stored,
    hash_of,
)

SHIPPED_AT_ONCE = 500
"""A file may repeat this many events, if a crash came before its position was saved."""


class TamperedError(Exception):
    """The first bad event lies between `first` and `last`. If it is known, they are equal."""

    def __init__(self, first: int, last: int, why: str) -> None:
        super().__init__(why)
        self.first = first
        self.last = max(first, last)

    @classmethod
    def at(cls, seq: int, why: str) -> Self:
        return cls(first=seq, last=seq, why=why)


@dataclass
class Chain:
    """Follows events link by link."""

    seq: int = 0
    hash: str = BEFORE_FIRST
    restores: list[int] = field(default_factory=list)
    """The events that say that the log was restored from a backup."""
    _recent: deque[str] = field(default_factory=lambda: deque(maxlen=SHIPPED_AT_ONCE))

    def follow(self, stored: Stored) -> None:
        """Move on to the next event. Raises TamperedError if it does not belong here."""
        expected = self.seq + 1
        digest = hash_of(stored.body)
        if digest != stored.hash:
            raise TamperedError.at(expected, "its text does not have its hash")
        try:
            event = stored.members()
            seq = event["seq"]
            previous = event["prev"]
            version = event["v"]
        except (ValueError, LookupError, TypeError, RecursionError):
            raise TamperedError.at(expected, "it is not an event") from None
        is_from_file = stored.columns is None
        if seq != expected:
            if is_from_file and digest in self._recent:
                return  # Shipped again after a crash.
            why = f"it is missing or out of place: event {seq!r:.20} stands there"
            raise TamperedError.at(expected, why)
        if previous != self.hash:
            why = f"event {expected} does not follow from the one before it"
            raise TamperedError(max(self.seq, 1), expected, why)
        if version != FORMAT_VERSION:
            raise TamperedError.at(expected, "its format is not one that this verifier knows")
        if not is_from_file and stored.columns != _search_columns(event):
            why = "the columns by which it is searched differ from its text"
            raise TamperedError.at(expected, why)
        self.seq = expected
        self.hash = digest
        self._recent.append(digest)
        if event.get("type") == LogRestored.type:
            self.restores.append(expected)


def _search_columns(event: dict[str, Any]) -> tuple[object, ...]:
    return (event["seq"], event.get("tenant") or "", *map(event.get, COPIED))


@dataclass
class Verdict:
    events: int = 0
    proved: Checkpoint | None = None
    """The last checkpoint that is signed and that the log agrees with."""
    stamped: Checkpoint | None = None
    fault: TamperedError | None = None
    restores: Sequence[int] = ()

    @property
    def proved_seq(self) -> int:
        return self.proved.seq if self.proved else 0


def verify(
    events: Iterable[Stored], checkpoints: Iterable[Checkpoint], keys: PublicKeys
) -> Verdict:
    """Check the hash chain, and compare it with the checkpoints.

    `checkpoints` must be ordered by `seq`. Those that name none of the keys are skipped.

    Checking a signature costs as much as a dozen events, and the last one covers everything before
    it. So we check only that one, and that of any checkpoint that the log disagrees with.
    """
    verdict = Verdict()
    chain = Chain()
    remaining = iter(events)
    agreed: Checkpoint | None = None
    try:
        for checkpoint in checkpoints:
            if keys.keys().isdisjoint(checkpoint.signatures):
                continue
            _follow_until(chain, remaining, checkpoint.seq)
            if chain.seq > checkpoint.seq and not checkpoint.first_bad:
                continue  # From a second signer, a little late.
            if checkpoint.first_bad or (chain.seq, chain.hash) != (checkpoint.seq, checkpoint.hash):
                agreed_seq = agreed.seq if agreed else 0
                raise _disagreement(checkpoint, chain, agreed_seq, keys)
            agreed = checkpoint
            if checkpoint.time_stamp:
                verdict.stamped = checkpoint
        for stored in remaining:
            chain.follow(stored)
    except TamperedError as fault:
        verdict.fault = fault
    verdict.events = chain.seq
    verdict.restores = chain.restores
    _check_last_signature(verdict, agreed, keys)
    return verdict


def _follow_until(chain: Chain, events: Iterator[Stored], seq: int) -> None:
    while chain.seq < seq:
        stored = next(events, None)
        if stored is None:
            return
        chain.follow(stored)


def _check_last_signature(verdict: Verdict, agreed: Checkpoint | None, keys: PublicKeys) -> None:
    if agreed and agreed.is_signed_by(keys):
        verdict.proved = agreed
    elif agreed:
        why = f"the checkpoint at event {agreed.seq} is forged"
        verdict.fault = TamperedError(1, agreed.seq, why)
        verdict.stamped = None
    elif verdict.fault is None:
        why = "no checkpoint is signed with the given key, so nothing is proved"
        verdict.fault = TamperedError(1, verdict.events, why)


def _disagreement(
    checkpoint: Checkpoint, chain: Chain, agreed_seq: int, keys: PublicKeys
) -> TamperedError:
    if not checkpoint.is_signed_by(keys):
        why = f"the checkpoint at event {checkpoint.seq} is forged"
        return TamperedError(agreed_seq + 1, checkpoint.seq, why)
    if checkpoint.first_bad:
        why = f"the service found it tampered with, and signed that at {checkpoint.at}"
        return TamperedError.at(checkpoint.first_bad, why)
    if chain.seq < checkpoint.seq:
        why = (
            f"it is missing: the log had {checkpoint.seq} events at {checkpoint.at}, "
            f"and now has {chain.seq}"
        )
        return TamperedError.at(chain.seq + 1, why)
    why = f"the log was rewritten after it was signed at {checkpoint.at}"
    return TamperedError(min(agreed_seq + 1, chain.seq), chain.seq, why)


def check_seals(
    verdict: Verdict, unproved: Iterable[Stored], is_sealed: Callable[[Stored], bool]
) -> None:
    """Name the exact first bad event in the verdict, by the seals of the unproved events.

    This needs the master secret. It also finds a bad event that no checkpoint covers yet.
    """
    fault = verdict.fault
    end = fault.last if fault else verdict.events
    for seq, stored in zip(range(verdict.proved_seq + 1, end + 1), unproved, strict=False):
        if is_sealed(stored):
            continue
        is_already_named = fault is not None and fault.first == fault.last == seq
        if not is_already_named:
            verdict.fault = TamperedError.at(seq, "the service did not write it")
        return
