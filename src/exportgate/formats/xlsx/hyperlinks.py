"""Attachments' links that can be clicked.

A hyperlink is no formula and no part of its cell. A sheet lists them after its rows, and has their
addresses in a file of relationships. So a shard passes its links to finalize in a block of their
own, which has no rows.
"""

import json
from collections.abc import Iterable, Iterator
from xml.sax.saxutils import escape

import polars as pl
from xlsxwriter.utility import xl_rowcol_to_cell

from exportgate.formats.blocks import Block
from exportgate.formats.xlsx.archive import xml_block
from exportgate.formats.xlsx.skeleton import Layout
from exportgate.scenes.links import LANDING_PATH

# Excel calls a workbook damaged if it goes beyond either.
_LINKS_IN_A_SHEET = 65_530
_URL_LENGTH = 2_079

_FIRST_ID = 100  # The lower ones are for the sheet's note and background.
_HYPERLINK = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/hyperlink"
_END_OF_RELATIONSHIPS = b"</Relationships>"
_NO_RELATIONSHIPS = (
    b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
    b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    + _END_OF_RELATIONSHIPS
)
# A base URL may have these, but a URI may not.
_ESCAPES = {character: f"%{ord(character):02X}" for character in '"<>^`{|}'}

Targets = dict[int, pl.Series]
"""By the column's position: the address that each cell opens, or null."""


def find_targets(cells: pl.DataFrame, layout: Layout, row_in_sheet: int, base: str) -> Targets:
    """Find the cells with one attachment. `row_in_sheet` is the number of data rows above these.

    A cell can have only one hyperlink. With several attachments, a click on one would open another,
    and LibreOffice would draw them all in one line.

    Only a sheet's first rows get links: as many as fit if every cell has one. A shard cannot know
    how many the other shards have, and a cell that looks like a link must be one.
    """
    if not layout.linked:
        return {}
    linked_rows = _LINKS_IN_A_SHEET // len(layout.linked) - row_in_sheet
    if linked_rows <= 0:
        return {}
    # A file's name is a user's text, and may look like a link. But it never ends its cell.
    pattern = rf"^[^\n]*: ({pl.escape_regex(base + LANDING_PATH)}/[A-Za-z0-9%_.~-]+)$"
    targets = {}
    for index in layout.linked:
        url = pl.nth(index).str.extract(pattern).str.replace_many(_ESCAPES)
        fits = (url.str.len_bytes() <= _URL_LENGTH) & (pl.int_range(pl.len()) < linked_rows)
        targets[index] = cells.select(pl.when(fits).then(url)).to_series()
    return targets


def links_block(targets: Targets, first_row: int, row_in_sheet: int) -> Block:
    links = []
    for offset, urls in enumerate(zip(*targets.values(), strict=True)):
        for column, url in zip(targets, urls, strict=True):
            if url:
                links.append((xl_rowcol_to_cell(1 + row_in_sheet + offset, column), url))
    return Block(first_row, row_count=0, data=json.dumps(links).encode())


class SheetLinks:
    """The links of one sheet. They are kept deflated while its rows are written."""

    def __init__(self) -> None:
        self._next_id = _FIRST_ID
        self._hyperlinks: list[Block] = []
        self._relationships: list[Block] = []

    def rows_among(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Keep the blocks of links, and pass on the others."""
        for block in blocks:
            if block.row_count:
                yield block
            else:
                self._add(json.loads(block.data))

    def tail(self, xml: bytes) -> Iterator[Block]:
        """The end of the sheet, with its links. Read it only after `rows_among` has ended."""
        if not self._hyperlinks:
            yield xml_block(xml)
            return
        place = xml.index(b"<pageMargins")  # The schema fixes the order of the elements.
        yield xml_block(xml[:place] + b"<hyperlinks>")
        yield from self._hyperlinks
        yield xml_block(b"</hyperlinks>" + xml[place:])

    def relationships(self, xml: bytes | None) -> list[Block]:
        """The sheet's file of relationships, with its links. Empty if the sheet needs none."""
        if xml is None and not self._relationships:
            return []
        start = (xml or _NO_RELATIONSHIPS).partition(_END_OF_RELATIONSHIPS)[0]
        return [xml_block(start), *self._relationships, xml_block(_END_OF_RELATIONSHIPS)]

    def _add(self, links: list[tuple[str, str]]) -> None:
        if not links:
            return
        hyperlinks = []
        relationships = []
        for number, (cell, url) in enumerate(links, self._next_id):
            hyperlinks.append(f'<hyperlink ref="{cell}" r:id="rId{number}"/>')
            relationships.append(
                f'<Relationship Id="rId{number}" Type="{_HYPERLINK}" '
                f'Target="{escape(url)}" TargetMode="External"/>'
            )
        self._next_id += len(links)
        self._hyperlinks.append(xml_block("".join(hyperlinks).encode()))
        self._relationships.append(xml_block("".join(relationships).encode()))
