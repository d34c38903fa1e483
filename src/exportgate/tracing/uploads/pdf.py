"""Reading a PDF: its text, its properties, and its first pages as pictures."""

import math
from collections.abc import Iterator
from contextlib import closing
from typing import BinaryIO

import pypdfium2 as pdfium

from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.tracing.uploads.contents import Contents
from exportgate.tracing.uploads.images import MEASURED_PIXELS, add_picture, has_room
from exportgate.tracing.uploads.prose import values_in

_MAX_TEXT_PAGES = 500
_MAX_RENDERED_PAGES = 3
_DPI = 150
_POINTS_PER_INCH = 72
_MAX_SIDE = 10_000


def read_pdf(file: BinaryIO, contents: Contents) -> None:
    try:
        document = pdfium.PdfDocument(file.read())
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise problems.UPLOAD_ENCRYPTED() from None
        raise
    with closing(document):
        contents.find_codes("\n".join(document.get_metadata_dict().values()))
        for number in range(min(len(document), _MAX_RENDERED_PAGES)):
            if has_room(contents):
                _measure(document, number, contents)
        contents.add_values(_records(document, contents))


def _measure(document: pdfium.PdfDocument, number: int, contents: Contents) -> None:
    with closing(document[number]) as page:
        width, height = page.get_size()
        scale = min(
            _DPI / _POINTS_PER_INCH,
            math.sqrt(MEASURED_PIXELS / (width * height)),
            _MAX_SIDE / max(width, height),
        )
        add_picture(page.render(scale=scale).to_pil().convert("RGB"), contents)


def _records(document: pdfium.PdfDocument, contents: Contents) -> Iterator[list[str]]:
    """The values in each line. A PDF has no cells, so each word may be one."""
    for number in range(len(document)):
        is_late = number >= _MAX_RENDERED_PAGES and contents.is_late
        if number == _MAX_TEXT_PAGES or is_late:
            contents.note(Message("trace.pages_not_read", pages=number))
            return
        with closing(document[number]) as page, closing(page.get_textpage()) as text_page:
            text = text_page.get_text_range()
        # PDFium puts this character for a hyphen at the end of a line.
        text = text.replace("\ufffe", "-")
        contents.find_codes(text)
        for line in text.splitlines():
            yield values_in(line, every_word=True)
