"""The watermarks of a workbook as a whole.

Its trace code is in six places. Each way of editing or copying a workbook keeps some of them.
"""

import io
import re
from dataclasses import dataclass
from typing import Any

LAYERS = ["property", "defined_name", "style_name", "note", "footer", "background"]

_TILE_WIDTH = 520
_TILE_HEIGHT = 260
_FAINT_GREY = (238, 238, 238)


@dataclass(frozen=True)
class Stamp:
    code: str
    caption: str
    """Who, and when."""

    def on_book(self, book: Any) -> None:
        book.set_custom_property("Trace", self.code)
        book.define_name("ExportTrace", f'="{self.code}"')

    def on_sheet(self, sheet: Any) -> None:
        caption = "".join(character for character in self.caption if character.isprintable())
        note = f"{caption}\nTrace {self.code}"
        sheet.write_comment(0, 0, note, {"author": "exportgate", "x_scale": 1.8})
        # In a footer, & starts a command. The code is in a font that OCR reads well.
        left = caption.replace("&", "＆")
        sheet.set_footer(f'&L{left}&C&P / &N&R&12&"Courier New,Bold"Trace {self.code}')
        sheet.set_background(self._tile())

    def in_styles(self, styles: bytes, header_style: int) -> bytes:
        """Give the header a named style, which follows a sheet into another workbook.

        XlsxWriter cannot make one, so we edit styles.xml.
        """
        before, rest = styles.split(b"<cellXfs", 1)
        # Add a second base style, as a copy of the first.
        before = re.sub(
            rb'<cellStyleXfs count="1">(.*?)</', rb'<cellStyleXfs count="2">\1\1</', before
        )
        # Each cell style names its base by xfId. Point the header's style at the new base.
        pieces = rest.split(b'xfId="0"')
        up_to_header = b'xfId="0"'.join(pieces[: header_style + 1])
        after_header = b'xfId="0"'.join(pieces[header_style + 1 :])
        rest = up_to_header + b'xfId="1"' + after_header
        # Name the new base.
        named = b'<cellStyles count="2"><cellStyle name="Trace %s" xfId="1"/>' % self.code.encode()
        return before + b"<cellXfs" + rest.replace(b'<cellStyles count="1">', named)

    def _tile(self) -> io.BytesIO:
        """The picture that is repeated behind the cells: the trace code, faint and slanted."""
        from PIL import Image, ImageDraw  # Only the step that joins a workbook needs it.

        ink = Image.new("1", (_TILE_WIDTH, _TILE_HEIGHT))
        centre = (_TILE_WIDTH / 2, _TILE_HEIGHT / 2)
        ImageDraw.Draw(ink).text(centre, self.code, fill=1, anchor="mm", font_size=34)
        tile = ink.rotate(18).convert("L").point(lambda level: level > 0).convert("P")
        tile.putpalette([255, 255, 255, *_FAINT_GREY])
        file = io.BytesIO()
        # Without a resolution, LibreOffice prints it tiny and hundreds of times on each page.
        # That takes minutes.
        tile.save(file, "PNG", bits=1, optimize=True, dpi=(96, 96))
        return file
