"""Reading a text file or a paste: decoding it, and giving each part to the reader of its form."""

import codecs
from typing import BinaryIO

from exportgate.errors import problems, shown
from exportgate.i18n import Message
from exportgate.tracing.uploads.contents import Contents
from exportgate.tracing.uploads.delimited import (
    is_clean_table,
    is_quoted_csv,
    read_lines,
    starts_as_csv,
)
from exportgate.tracing.uploads.json_text import JSON
from exportgate.tracing.uploads.limits import MAX_TEXT_BYTES
from exportgate.tracing.uploads.markdown import MARKDOWN
from exportgate.tracing.uploads.markup import MARKUP
from exportgate.tracing.uploads.prefixes import without_mail_quoting
from exportgate.tracing.uploads.sql_text import SQL

_ENCODINGS = ["utf_8", "utf_16", "gb18030"]
_FORMS = (JSON, SQL, MARKUP, MARKDOWN)
_LOWEST_TRAIL_BYTE = 0x30  # In UTF-8 and GB18030, a lower byte is always a whole character.


def read_text(file: BinaryIO, contents: Contents, encoding: str | None) -> None:
    data = file.read(MAX_TEXT_BYTES)
    if file.read(1):
        contents.note(Message("trace.rows_not_read"))
        data = _whole_characters(data)
    text = _decoded_as(data, encoding) if encoding else _decoded(data, contents)
    # Concatenated files have a byte order mark at the start of each.
    text = text.replace("\ufeff", "")
    contents.find_codes(text)
    _read_forms(without_mail_quoting(text), contents)


def _whole_characters(data: bytes) -> bytes:
    """Cut the start of a large file where no character is split, in any of our encodings."""
    for end in range(len(data), len(data) - 10_000, -2):
        if data[end - 1] < _LOWEST_TRAIL_BYTE:
            return data[:end]
    return data


def _decoded(data: bytes, contents: Contents) -> str:
    from charset_normalizer import from_bytes

    # Tables of ids and names look like a mess to it, so no candidate is dropped for its looks.
    best = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100).best()
    if best is None or "\0" in str(best):
        raise problems.UNDETECTED_ENCODING()
    if best.encoding == "gb18030":
        contents.note(Message("trace.read_as_gbk"))
    return str(best)


def _decoded_as(data: bytes, encoding: str) -> str:
    try:
        # An incremental decoder allows a file that was cut off inside its last character.
        text = codecs.getincrementaldecoder(encoding)().decode(data)
    except UnicodeError:
        raise problems.UNDECODABLE(encoding=shown(encoding)) from None
    if "\0" in text:  # UTF-16 without a byte order mark decodes as UTF-8, to nonsense.
        raise problems.UNDECODABLE(encoding=shown(encoding))
    return text


def _read_forms(text: str, contents: Contents) -> None:
    """Each form takes its parts out of the text, and what is left is read line by line.

    The form that starts first goes first, since its values may hold text of another form.
    """
    starts = {form: form.start.search(text) for form in _FORMS}
    positions = {form: found.start() for form, found in starts.items() if found}
    forms = sorted(positions, key=lambda form: positions[form])
    if not forms or starts_as_csv(text):
        read_lines(text, contents)
        return
    if any(form.opens_a_line(text) for form in forms):
        is_table = is_quoted_csv(text)
    else:
        is_table = is_clean_table(text)
    if is_table:  # The forms may be inside its cells, which must stay whole.
        read_lines(text, contents)
    for form in forms:
        if form.start.search(text):
            text = form.read(text, contents)
    if not is_table:
        read_lines(text, contents)
