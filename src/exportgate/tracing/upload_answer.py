"""Checking the reading process's answer, and turning it into a `Leak`.

That process has handled a stranger's file, so nothing in its answer is trusted.
"""

import math
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Annotated

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, field_validator

from exportgate.errors import ProblemError, problems
from exportgate.i18n import Message, catalogue
from exportgate.marks.rows import NEEDS_QUOTES, SHADES
from exportgate.marks.trace_code import codes_in
from exportgate.tracing.leak import Cell, Leak, Picture
from exportgate.tracing.pictures.measured import MeasuredPicture
from exportgate.tracing.uploads import limits

_REFUSALS = {
    f"problem.{problem.text or problem.code}": problem
    for problem in (
        problems.UNDECODABLE,
        problems.UNDETECTED_ENCODING,
        problems.UPLOAD_ARCHIVE_TOO_LARGE,
        problems.UPLOAD_ENCRYPTED,
        problems.UPLOAD_KIND_UNSUPPORTED,
        problems.UPLOAD_NEEDS_EXTRA,
        problems.UPLOAD_NEEDS_MEMORY,
        problems.UPLOAD_TOO_MANY_PIXELS,
        problems.UPLOAD_TOO_MANY_STYLES,
        problems.UPLOAD_UNPACKS_TOO_LARGE,
        problems.UPLOAD_UNREADABLE,
    )
}
_SHADES = {colour: number for number, colour in enumerate(SHADES)}
_needs_quotes = re.compile(NEEDS_QUOTES).search

_Short = Annotated[str, Field(max_length=200)]
_Text = Annotated[str, Field(max_length=limits.MAX_CELL_LENGTH)]
_Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
_RowCount = Annotated[int, Field(ge=1, le=limits.MAX_ROWS)]
_RawCell = tuple[_Text, bool | None, _Short | None]
_ROW: TypeAdapter[list[_RawCell]] = TypeAdapter(
    Annotated[list[_RawCell], Field(max_length=limits.MAX_COLUMNS)]
)


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Message(_Model):
    code: _Short
    parameters: dict[_Short, "int | _Short | _Message"] = Field(max_length=5)


class _Picture(_Model):
    measured: MeasuredPicture
    preview: str = Field(pattern="^[A-Za-z0-9+/]+=*$")

    @field_validator("measured")
    @classmethod
    def _is_consistent(cls, measured: MeasuredPicture) -> MeasuredPicture:
        for track in measured.tracks:
            if len(track.lines) != len(track.gaps) + 1:
                raise ValueError("a track has one line for each row")
            if not all(map(math.isfinite, chain(track.gaps, *track.lines))):
                raise ValueError("a track has only finite numbers")
        return measured


class _Head(_Model):
    refusal: _Message | None = None
    table_rows: list[_RowCount] = Field([], max_length=limits.MAX_CELLS)
    pictures: list[_Picture] = Field([], max_length=limits.MAX_PICTURES)
    file_hashes: list[_Sha256] = Field([], max_length=limits.MAX_PACKED_FILES)
    codes: list[_Short] = Field([], max_length=limits.MAX_CODES)
    notes: list[_Message] = Field([], max_length=limits.MAX_NOTES)


def read_answer(answer: IO[bytes]) -> Leak:
    """Raises the answer's refusal, or ValueError if it is cut off, too large or malformed."""
    lines = _lines(answer)
    head = _Head.model_validate_json(next(lines))
    if head.refusal:
        if head.refusal.code not in _REFUSALS:
            raise ValueError("unknown refusal")
        raise ProblemError(_REFUSALS[head.refusal.code], _message(head.refusal))
    leak = Leak(
        pictures=[Picture(picture.measured, picture.preview) for picture in head.pictures],
        file_hashes=head.file_hashes,
        codes=codes_in(" ".join(head.codes)),
        notes=[_message(note) for note in head.notes],
    )
    for rows in head.table_rows:
        leak.add_table(_row(next(lines)) for _ in range(rows))
    return leak


def _lines(answer: IO[bytes]) -> Iterator[bytes]:
    room = limits.MAX_ANSWER_BYTES
    while True:
        line = answer.readline(min(room, limits.MAX_LINE_BYTES))
        if not line.endswith(b"\n"):
            raise ValueError("the answer is cut off or too large")
        room -= len(line)
        yield line


def _message(given: _Message) -> Message:
    message = Message.from_json(given.model_dump())
    if message.code not in catalogue("en"):
        raise ValueError("unknown text")
    try:
        message.render("en")
    except KeyError:
        raise ValueError("a text lacks a parameter") from None
    return message


def _row(line: bytes) -> list[Cell]:
    cells = []
    for text, quoted, colour in _ROW.validate_json(line):
        # Only optional quotes can carry a watermark.
        if quoted is not None and (not text or _needs_quotes(text)):
            quoted = None
        cells.append(Cell(text, quoted, _SHADES.get(colour or "")))
    return cells
