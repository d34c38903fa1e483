"""File formats. Shards render their rows into blocks; finalize joins the blocks without reading the rows again."""

from collections.abc import Sequence
from datetime import datetime

from exportgate.formats.base import CsvProfile, FileFormat, FormatName
from exportgate.formats.csv import Csv
from exportgate.formats.xlsx import Xlsx
from exportgate.formats.xlsx.skeleton import Layout
from exportgate.formats.xlsx.stamp import Stamp
from exportgate.marks.marker import Marker
from exportgate.scenes.cells import Column

__all__ = ["CsvProfile", "FileFormat", "FormatName", "file_format"]


def file_format(
    name: FormatName,
    profile: CsvProfile,
    columns: Sequence[Column],
    title: str,
    created: datetime,
    marker: Marker | None,
) -> FileFormat:
    if name == "csv":
        return Csv(columns, profile)
    stamp = Stamp(marker.code, marker.caption) if marker else None
    marked_column = marker.field.column if marker and marker.field else None
    return Xlsx(Layout.of(columns, marked_column), title, created, stamp)
