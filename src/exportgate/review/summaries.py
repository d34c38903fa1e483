"""One line that says what happened in an audit event."""

from collections.abc import Callable

from exportgate.audit import events
from exportgate.audit.checked import Members
from exportgate.review.wording import Wording


def summary_of(words: Wording, event: Members) -> str:
    summarise = _SUMMARIES.get(event["type"], _general)
    return summarise(words, event)


def _general(words: Wording, event: Members) -> str:
    parts = [event.get("schedule_name"), words.text(event), event.get("destination")]
    if event.get("row_count") is not None:
        parts.append(words.say("console.rows", count=event["row_count"]))
    if "method" in event:
        parts.append(words.name("console.method", event["method"]))
    parts += [event.get(member) for member in ("subject_name", "comment", "reason", "note")]
    return " · ".join(filter(None, parts))


def _downloaded(words: Wording, event: Members) -> str:
    size = event["last_byte"] - event["first_byte"] + 1
    rows = words.say("console.rows", count=event["row_count"])
    if "file_size" not in event:  # The first release did not record it.
        return words.say(
            "summary.downloaded_bytes", count=size, start=event["first_byte"], rows=rows
        )
    if size == event["file_size"]:
        return words.say("summary.downloaded_whole", rows=rows)
    return words.say("summary.downloaded_part", count=size, size=event["file_size"], rows=rows)


def _plain_text(words: Wording, event: Members) -> str:
    fields = words.fields(event["scene"], event["plain_fields"])
    return f"{fields} · {words.say('console.rows', count=event['row_count'])}"


def _shrank(words: Wording, event: Members) -> str:
    return words.say("summary.shrank", rows=event["row_count"], approved=event["approved_rows"])


def _denied(words: Wording, event: Members) -> str:
    attempt = words.attempt(event["route"])
    if event["filters"]:
        attempt += f" ({words.filters(event['scene'], event['filters'])})"
    return words.say("summary.denied", attempt=attempt, why=words.text(event))


def _grants_changed(words: Wording, event: Members) -> str:
    added = [key for key in event["after"] if key not in event["before"]]
    removed = [key for key in event["before"] if key not in event["after"]]
    changes = []
    if added:
        changes.append(words.say("summary.granted", fields=words.fields(event["scene"], added)))
    if removed:
        changes.append(words.say("summary.revoked", fields=words.fields(event["scene"], removed)))
    if "expires_at" in event:
        changes.append(words.say("summary.expires", time=words.time(event["expires_at"])))
    elif "previous_expires_at" in event and event["after"]:
        changes.append(words.say("summary.expiry_removed"))
    return f"{event['role_name']}: {'; '.join(changes) or words.say('summary.unchanged')}"


def _grants_expired(words: Wording, event: Members) -> str:
    fields = words.fields(event["scene"], event["before"])
    expired = words.say("summary.expired", fields=fields, time=words.time(event["expires_at"]))
    return f"{event['role_name']}: {expired}"


def _cap_changed(words: Wording, event: Members) -> str:
    return f"{event['role_name']}: {words.cap(event['before'])} → {words.cap(event['after'])}"


def _attachment(words: Wording, event: Members) -> str:
    row = ", ".join(map(str, event["row"]))
    return f"{words.fields(event['scene'], [event['field']])} · {row}"


def _inquiry(words: Wording, event: Members) -> str:
    verdict = words.name("console.verdict", event["verdict"])
    return f"{verdict} · {words.say('summary.exports', count=event['total'])}"


_SUMMARIES: dict[str, Callable[[Wording, Members], str]] = {
    events.AccessExplained.type: lambda words, event: event["subject_id"],
    events.AttachmentOpened.type: _attachment,
    events.AuditRead.type: lambda words, event: words.search(event["search"]),
    events.CapChanged.type: _cap_changed,
    events.DenialsSummed.type: lambda words, event: words.say(
        "summary.refusals", count=event["count"]
    ),
    events.Denied.type: _denied,
    events.ExportDownloaded.type: _downloaded,
    events.ExportShrank.type: _shrank,
    events.GrantsChanged.type: _grants_changed,
    events.GrantsExpired.type: _grants_expired,
    events.InquiryMade.type: _inquiry,
    events.LookupMade.type: lambda words, event: words.say("summary.exports", count=event["total"]),
    events.PlainTextAccess.type: _plain_text,
}
