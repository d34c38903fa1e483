"""A period's events as a workbook, for reading. Only the bundle is proof."""

from collections.abc import Iterable
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import xlsxwriter

from exportgate.audit.bundle import Header
from exportgate.audit.period import PeriodReader
from exportgate.review.event_view import EventView, event_view
from exportgate.review.wording import Wording

MOST_EVENTS = 100_000

_LONGEST_CELL = 32_767
# The code of each column's header, and its width.
_COLUMNS = {
    "member.seq": 9,
    "member.at": 20,
    "member.type": 26,
    "member.account_id": 26,
    "member.ip": 16,
    "member.scene": 16,
    "workbook.summary": 70,
    "member.task_id": 34,
    "workbook.record": 60,
}


def write_workbook(
    period: PeriodReader, header: Header, words: Wording, *, out: BufferedIOBase, scratch: Path
) -> None:
    options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
    with xlsxwriter.Workbook(out, options) as workbook:
        bold = workbook.add_format({"bold": True})
        events = workbook.add_worksheet(words.say("workbook.events"))
        about = workbook.add_worksheet(words.say("workbook.about"))
        count = _write_events(events, (event_view(event, words) for event in period), words, bold)
        about.set_column(0, 0, 110)
        _write_row(about, 0, [_about(header, count, period.first_bad, words)], None)
        if period.first_bad:
            about.activate()


def _write_events(sheet: Any, events: Iterable[EventView], words: Wording, bold: Any) -> int:
    for column, width in enumerate(_COLUMNS.values()):
        sheet.set_column(column, column, width)
    _write_row(sheet, 0, [words.say(code) for code in _COLUMNS], bold)
    sheet.freeze_panes(1, 0)
    count = 0
    for count, event in enumerate(events, 1):
        display = event.display
        members = event.model_extra or {}
        record = "\n".join(f"{detail.label}: {detail.value}" for detail in display.details)
        texts = [display.time, display.title, display.actor, members["ip"], display.scene]
        texts += [display.summary, members.get("task_id"), record]
        sheet.write_number(count, 0, event.seq)
        _write_row(sheet, count, [None, *texts], None)
    sheet.autofilter(0, 0, count, len(_COLUMNS) - 1)
    return count


def _write_row(sheet: Any, row: int, texts: list[str | None], style: Any) -> None:
    """As strings, so that nobody's text becomes a formula or a link."""
    for column, text in enumerate(texts):
        if not text:
            continue
        if len(text.encode("utf-16-le")) > 2 * _LONGEST_CELL:
            text = text[: _LONGEST_CELL // 2 - 1] + "…"
        sheet.write_string(row, column, _not_markup(text), style)


def _not_markup(text: str) -> str:
    """XlsxWriter takes a text between these two tags for XML, and writes it unescaped."""
    return text + " " if text.startswith("<r>") and text.endswith("</r>") else text


def _about(header: Header, count: int, first_bad: int | None, words: Wording) -> str:
    text = words.say(
        "workbook.period",
        count=count,
        since=words.time(header.since) if header.since else words.say("workbook.start"),
        until=words.time(min(header.until or header.made_at, header.made_at)),
        zone=words.zone.key,
    )
    if first_bad:
        return f"{words.say('workbook.tampered', seq=str(first_bad))} {text}"
    return text
