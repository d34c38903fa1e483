"""The marks of a workbook as a whole: its trace code in six places, of which each kind of handling keeps some."""

import io
import re
from dataclasses import dataclass
from typing import Any

LAYERS = ["property", "defined_name", "style_name", "note", "footer", "background"]

_TILE = (520, 260)
_FAINT = (238, 238, 238)


@dataclass(frozen=True)
class Stamp:
    code: str
    caption: str
    """Who, and when."""

    def on_book(self, book: Any) -> None:
        book.set_custom_property("Trace", self.code)
        book.define_name("ExportTrace", f'="{self.code}"')

    def on_sheet(self, sheet: Any) -> None:
        caption = "".join(mark for mark in self.caption if mark.isprintable())
        sheet.write_comment(
            0, 0, f"{caption}\nTrace {self.code}", {"author": "exportgate", "x_scale": 1.8}
        )
        # In a footer & starts a command. The code's type is one that OCR reads well.
        sheet.set_footer(
            f'&L{caption.replace("&", "＆")}&C&P / &N&R&12&"Courier New,Bold"Trace {self.code}'
        )
        sheet.set_background(self._tile())

    def in_styles(self, styles: bytes, header_style: int) -> bytes:
        """Give the header a named style, which follows a sheet into another workbook. XlsxWriter makes none."""
        before, rest = styles.split(b"<cellXfs", 1)
        xfs = rest.split(b'xfId="0"')
        rest = (
            b'xfId="0"'.join(xfs[: header_style + 1])
            + b'xfId="1"'
            + b'xfId="0"'.join(xfs[header_style + 1 :])
        )
        before = re.sub(
            rb'<cellStyleXfs count="1">(.*?)</', rb'<cellStyleXfs count="2">\1\1</', before
        )
        named = b'<cellStyles count="2"><cellStyle name="Trace %s" xfId="1"/>' % self.code.encode()
        return before + b"<cellXfs" + rest.replace(b'<cellStyles count="1">', named)

    def _tile(self) -> io.BytesIO:
        from PIL import Image, ImageDraw  # Only the step that joins a workbook needs it.

        ink, file = Image.new("1", _TILE), io.BytesIO()
        ImageDraw.Draw(ink).text(
            (_TILE[0] / 2, _TILE[1] / 2), self.code, 1, anchor="mm", font_size=34
        )
        tile = ink.rotate(18).convert("L").point(lambda level: level > 0).convert("P")
        tile.putpalette([255, 255, 255, *_FAINT])
        # Without a resolution LibreOffice prints it tiny, hundreds of times on each page, and takes minutes over that.
        tile.save(file, "PNG", bits=1, optimize=True, dpi=(96, 96))
        return file
