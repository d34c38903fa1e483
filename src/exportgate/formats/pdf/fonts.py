"""Finding fonts, and measuring text in them. Widths are in thousandths of the font's size."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from exportgate.errors import problems, shown

EM = 1000

_LIBRARIES = ("fpdf", "fontTools", "pypdf")
_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "/System/Library/Fonts")
# Of each group, the first file that is installed is used.
_USUAL_FILES = (
    ("LiberationSans-Regular.ttf", "Arial.ttf"),
    ("NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "wqy-zenhei.ttc", "Arial Unicode.ttf"),
    ("DejaVuSans.ttf",),
)
_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
_NEEDED_TABLES = ("cmap", "head", "hmtx", "maxp", "name", "OS/2", "post")


@dataclass(frozen=True, eq=False)
class Font:
    path: Path
    number: int
    """Its place in a file that holds several fonts."""

    @cached_property
    def widths(self) -> Mapping[str, int]:
        """The width of each character that the font has."""
        from fontTools.ttLib import TTFont

        with TTFont(self.path, fontNumber=self.number, lazy=True) as font:
            # Reading the glyphs' own names would load all their outlines.
            font.setGlyphOrder([str(number) for number in range(font["maxp"].numGlyphs)])
            scale = EM / font["head"].unitsPerEm
            metrics = font["hmtx"].metrics
            glyphs = font.getBestCmap().items()
            # Tens of thousands of Chinese characters have one width. They share one object.
            scaled = {width: round(width * scale) for width, _ in metrics.values()}
            return {chr(code): scaled[metrics[glyph][0]] for code, glyph in glyphs}


class Fonts:
    """Fonts in the order of preference. A character is shown in the first that has it."""

    def __init__(self, fonts: Sequence[Font]) -> None:
        self.fonts = tuple(fonts)

    def font_of(self, character: str) -> Font | None:
        for font in self.fonts:
            if character in font.widths:
                return font
        return None

    def for_text(self, text: str) -> "Fonts":
        """The first font that has all of the text, or else all fonts.

        A text in one font is one string in the file, which every reader extracts whole.
        """
        needed = set(text) - {"\n"}  # A line break needs no glyph.
        for single in self._singles:
            if single.widths.keys() >= needed:
                return single
        return self

    def runs(self, line: str) -> Iterator[tuple[Font, str]]:
        """Cut the line where its font changes."""
        if len(self.fonts) == 1:
            yield self.fonts[0], line
            return
        for font, characters in groupby(line, self.font_of):
            if font is None:
                raise ValueError("The text was not checked for missing glyphs.")
            yield font, "".join(characters)

    def width(self, line: str) -> int:
        return sum(map(self.widths.__getitem__, line))

    @cached_property
    def widths(self) -> Mapping[str, int]:
        if len(self.fonts) == 1:
            return self.fonts[0].widths
        widths: dict[str, int] = {}
        for font in reversed(self.fonts):
            widths.update(font.widths)
        return widths

    @cached_property
    def _singles(self) -> list["Fonts"]:
        return [Fonts([font]) for font in self.fonts]


def find_fonts(configured: Sequence[Path]) -> Fonts:
    """The configured fonts, or else the usual ones. Refuses if no PDF can be written here."""
    if not all(find_spec(library) for library in _LIBRARIES):
        raise problems.PDF_LIBRARY_MISSING()
    paths = configured or _usual_paths()
    if not paths:
        raise problems.PDF_FONT_MISSING()
    fonts = []
    for path in paths:
        try:
            fonts.append(_font(path, path.stat().st_mtime_ns))
        # fontTools raises many kinds of error for a damaged file.
        except Exception as error:
            raise problems.PDF_FONT_UNUSABLE(file=shown(path.name)) from error
    return Fonts(fonts)


def _usual_paths() -> list[Path]:
    installed = {}
    for folder in _FOLDERS:
        for path in sorted(Path(folder).rglob("*.tt[fc]")):
            installed[path.name] = path
    paths = []
    for names in _USUAL_FILES:
        found = [installed[name] for name in names if name in installed]
        paths += found[:1]
    return paths


@cache
def _font(path: Path, modified_at: int) -> Font:
    """Open a font once in a process, and again if its file has changed."""
    from fontTools.ttLib import TTFont

    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError("fpdf2 goes by the file's extension.")
    with TTFont(path, fontNumber=0, lazy=True) as font:
        has_outlines = "glyf" in font or "CFF " in font
        if not has_outlines or not all(table in font for table in _NEEDED_TABLES):
            raise ValueError("The font lacks a table.")
        count = getattr(font.reader, "numFonts", 1)
    # Noto CJK has a font for each region, and the first is the Japanese one.
    for number in range(count):
        with TTFont(path, fontNumber=number, lazy=True) as font:
            if font["name"].getBestFamilyName().endswith(" SC"):
                return Font(path, number)
    return Font(path, 0)
