"""The verifier. It reads two streams once, keeps a fixed amount in memory, and writes nothing."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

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
"""A file may repeat this many events, after a crash between writing them and noting that they were written."""


class TamperedError(Exception):
    """The first bad event is `first`, or, where the evidence cannot tell, one from `first` to `last`."""

    def __init__(self, first: int, last: int, why: str) -> None:
        super().__init__(why)
        self.first = first
        self.last = max(first, last)


@dataclass
class Chain:
    """Follows events link by link."""

    seq: int = 0
    hash: str = BEFORE_FIRST
    restores: list[int] = field(default_factory=list)
    """The events that say that the log was restored from a backup."""
    _recent: deque[str] = field(default_factory=lambda: deque(maxlen=SHIPPED_AT_ONCE))

    def follow(self, stored: Stored) -> None:
        next_, digest = self.seq + 1, hash_of(stored.body)
        if digest != stored.hash:
            raise TamperedError(next_, next_, "its text does not have its hash")
        try:
            event = stored.members()
            seq, previous, version = event["seq"], event["prev"], event["v"]
        except (ValueError, LookupError, TypeError, RecursionError):
            raise TamperedError(next_, next_, "it is not an event") from None
        if seq != next_:
            if stored.columns is None and digest in self._recent:
                return
            raise TamperedError(
                next_, next_, f"it is missing or out of place: event {seq!r:.20} stands there"
            )
        if previous != self.hash:
            raise TamperedError(
                max(self.seq, 1), next_, f"event {next_} does not follow from the one before it"
            )
        if version != FORMAT_VERSION:
            raise TamperedError(next_, next_, "its format is not one that this verifier knows")
        if stored.columns is not None and stored.columns != (
            seq,
            event.get("tenant") or "",
            *map(event.get, COPIED),
        ):
            raise TamperedError(
                next_, next_, "the columns by which it is searched differ from its text"
            )
        self.seq, self.hash = next_, digest
        self._recent.append(digest)
        if event.get("type") == LogRestored.type:
            self.restores.append(next_)


@dataclass
class Verdict:
    events: int = 0
    proved: Checkpoint | None = None
    """The last checkpoint that is signed and that the log agrees with."""
    stamped: Checkpoint | None = None
    fault: TamperedError | None = None
    restores: Sequence[int] = ()


def verify(
    events: Iterable[Stored], checkpoints: Iterable[Checkpoint], keys: PublicKeys
) -> Verdict:
    """`checkpoints` come in the order of their `seq`. Those that name none of the keys are passed over.

    A signature costs as much as a dozen events, and the last one vouches for everything before it. So only that one
    is checked, and any that the log disagrees with.
    """
    verdict, chain, remaining = Verdict(), Chain(), iter(events)
    agreed: Checkpoint | None = None
    try:
        for checkpoint in (
            one for one in checkpoints if not keys.keys().isdisjoint(one.signatures)
        ):
            while chain.seq < checkpoint.seq and (stored := next(remaining, None)):
                chain.follow(stored)
            if (
                chain.seq > checkpoint.seq and not checkpoint.first_bad
            ):  # From a second signer, a little late.
                continue
            if checkpoint.first_bad or (chain.seq, chain.hash) != (checkpoint.seq, checkpoint.hash):
                raise _disagreement(checkpoint, chain, agreed.seq if agreed else 0, keys)
            agreed = checkpoint
            verdict.stamped = checkpoint if checkpoint.time_stamp else verdict.stamped
        for stored in remaining:
            chain.follow(stored)
    except TamperedError as fault:
        verdict.fault = fault
    verdict.events, verdict.restores = chain.seq, chain.restores
    if agreed and agreed.is_signed_by(keys):
        verdict.proved = agreed
    elif agreed:
        verdict.fault, verdict.stamped = (
            TamperedError(1, agreed.seq, f"the checkpoint at event {agreed.seq} is forged"),
            None,
        )
    elif verdict.fault is None:
        verdict.fault = TamperedError(
            1, chain.seq, "no checkpoint is signed with the given key, so nothing is proved"
        )
    return verdict


def _disagreement(
    checkpoint: Checkpoint, chain: Chain, agreed: int, keys: PublicKeys
) -> TamperedError:
    if not checkpoint.is_signed_by(keys):
        return TamperedError(
            agreed + 1, checkpoint.seq, f"the checkpoint at event {checkpoint.seq} is forged"
        )
    if checkpoint.first_bad:
        said = f"the service found it tampered with, and signed that at {checkpoint.at}"
        return TamperedError(checkpoint.first_bad, checkpoint.first_bad, said)
    if chain.seq < checkpoint.seq:
        said = f"it is missing: the log had {checkpoint.seq} events at {checkpoint.at}, and now has {chain.seq}"
        return TamperedError(chain.seq + 1, chain.seq + 1, said)
    return TamperedError(
        min(agreed + 1, chain.seq),
        chain.seq,
        f"the log was rewritten after it was signed at {checkpoint.at}",
    )


def sharpen(
    verdict: Verdict, unproved: Iterable[Stored], is_sealed: Callable[[Stored], bool]
) -> None:
    """With the master secret, each event's seal tells exactly which is the first bad one, proved or not."""
    start = verdict.proved.seq if verdict.proved else 0
    end = verdict.fault.last if verdict.fault else verdict.events
    for seq, stored in zip(range(start + 1, end + 1), unproved, strict=False):
        if not is_sealed(stored):
            if (
                verdict.fault is None
                or verdict.fault.first != verdict.fault.last
                or seq < verdict.fault.first
            ):
                verdict.fault = TamperedError(seq, seq, "the service did not write it")
            return
