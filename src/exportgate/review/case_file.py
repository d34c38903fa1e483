"""An inquiry's answer as a short PDF, to put into a case file."""

import base64
import io

from PIL import Image, ImageDraw

from exportgate.formats.pdf.document import write_document
from exportgate.review.wording import Wording
from exportgate.settings import Settings
from exportgate.tracing.view import AnswerView, MatchView, PictureView

_MOST_MATCHES = 20
_MOST_DOWNLOADS = 20
_LONGEST_FILTERS = 600
_LINE_COLOUR = (214, 40, 40)

_Facts = list[tuple[str, str]]


def case_file(answer: AnswerView, asked: _Facts, words: Wording, settings: Settings) -> bytes:
    """`asked` says who made the inquiry and when, so that its audit event can be found."""
    summary = [
        (words.say("member.verdict"), words.name("console.verdict", answer.verdict)),
        (words.say("member.detail"), "\n".join([answer.detail, *answer.notes])),
        (words.say("member.total"), str(answer.total)),
        (words.say("member.upload_sha256"), answer.upload_sha256),
        *asked,
    ]
    if answer.total > _MOST_MATCHES:
        summary.append((words.say("member.note"), words.say("case.cut", count=_MOST_MATCHES)))
    sections = [(words.say("case.answer"), summary)]
    for match in answer.matches[:_MOST_MATCHES]:
        sections.append((match.file_name or match.task_id, _facts_of(match, words)))
    pictures = [_with_lines(picture) for picture in answer.pictures if picture.task_id]
    return write_document(words.say("case.title"), sections, settings=settings, pictures=pictures)


def _facts_of(match: MatchView, words: Wording) -> _Facts:
    facts = [
        ("console.trace.evidence", "\n".join(one.detail for one in match.evidence)),
        ("console.trace.requested", _requested(match, words)),
        ("console.trace.approved", _approved(match, words)),
        ("console.trace.downloaded", _downloads(match, words)),
        ("console.trace.delivered", _delivery(match, words)),
        ("member.scene", words.scene(match.scene)),
        ("member.row_count", "" if match.row_count is None else f"{match.row_count:,}"),
        ("member.filters", _filters(match, words)),
        ("member.task_id", match.task_id),
        ("member.note", "" if match.is_complete else words.say("console.trace.incomplete")),
    ]
    return [(words.say(code), text) for code, text in facts if text]


def _requested(match: MatchView, words: Wording) -> str:
    if match.account is None:
        return words.say("console.trace.not_known")
    at = match.requested_at and words.time(match.requested_at)
    who = f"{match.account.name} ({match.account.id})"
    return _line(who, at, match.requested_from, match.reason)


def _approved(match: MatchView, words: Wording) -> str:
    approval = match.approval
    return _line(approval.name, words.time(approval.at), approval.comment) if approval else ""


def _downloads(match: MatchView, words: Wording) -> str:
    if not match.downloads:
        return words.say("console.trace.never" if match.is_complete else "console.trace.not_known")
    lines = [_line(one.account_name, words.time(one.at), one.ip) for one in match.downloads]
    if len(lines) > _MOST_DOWNLOADS:
        lines[_MOST_DOWNLOADS:] = [words.say("case.cut", count=_MOST_DOWNLOADS)]
    return "\n".join(lines)


def _delivery(match: MatchView, words: Wording) -> str:
    sent = match.delivery
    if sent is None:
        return ""
    doubt = None if sent.is_confirmed else words.say("console.trace.unconfirmed")
    return _line(sent.destination, sent.address, words.time(sent.at), doubt)


def _filters(match: MatchView, words: Wording) -> str:
    if match.filters is None:
        return ""
    text = words.filters(match.scene, match.filters)
    return text if len(text) <= _LONGEST_FILTERS else f"{text[:_LONGEST_FILTERS]}…"


def _line(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))


def _with_lines(picture: PictureView) -> bytes:
    image = Image.open(io.BytesIO(base64.b64decode(picture.jpeg)), formats=["JPEG"]).convert("RGB")
    width, height = image.size
    drawing = ImageDraw.Draw(image)
    for x1, y1, x2, y2 in picture.lines:
        drawing.line([x1 * width, y1 * height, x2 * width, y2 * height], fill=_LINE_COLOUR)
    out = io.BytesIO()
    image.save(out, "JPEG", quality=85)
    return out.getvalue()
