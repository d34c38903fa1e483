"""An audit event as a reader gets it: its members, whether it passed its check, and its words."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from exportgate.audit.checked import CheckedEvent, Integrity
from exportgate.review.summaries import summary_of
from exportgate.review.wording import Detail, Wording


class Display(BaseModel):
    title: str
    time: str
    """In the deployment's time zone."""
    actor: str
    scene: str
    summary: str
    details: list[Detail]


class EventView(BaseModel):
    """It also has all the event's own members, unless it was tampered with."""

    model_config = ConfigDict(extra="allow")

    seq: int
    type: str | None
    trace_id: str | None
    integrity: Integrity
    display: Display


def event_view(event: CheckedEvent, words: Wording) -> EventView:
    if event.integrity is Integrity.TAMPERED:
        return _tampered_view(event, words)
    try:
        return _view(event, words)
    except (ValueError, LookupError, TypeError, AttributeError):
        if event.is_intact:
            raise
        # Nothing vouches for an event of an unknown key, so it may hold anything.
        return _tampered_view(event, words)


def _view(event: CheckedEvent, words: Wording) -> EventView:
    members = event.members
    display = Display(
        title=words.title(members),
        time=words.time(members["at"]),
        actor=words.actor(members),
        scene=words.scene(members.get("scene")),
        summary=summary_of(words, members),
        details=words.details(members),
    )
    added: dict[str, Any] = {"hash": event.row.hash, "integrity": event.integrity}
    text = words.text(members)
    if text is not None:
        added["text"] = text
    return EventView.model_validate({**members, **added, "display": display})


def _tampered_view(event: CheckedEvent, words: Wording) -> EventView:
    """It names nobody, and shows nothing of the row, which may have been another tenant's."""
    display = Display(
        title=words.say("event.tampered"),
        time="",
        actor="",
        scene="",
        summary=words.say("event.tampered_summary", seq=str(event.seq)),
        details=[],
    )
    return EventView(
        seq=event.seq, type=None, trace_id=None, integrity=Integrity.TAMPERED, display=display
    )
