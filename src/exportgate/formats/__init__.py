"""File formats. Shards render their rows into blocks; finalize joins the blocks without reading the rows again."""

from exportgate.formats.base import CsvProfile, FileFormat, FormatName
from exportgate.formats.csv import Csv
from exportgate.formats.xlsx import Xlsx
from exportgate.formats.xlsx.skeleton import Layout
from exportgate.formats.xlsx.stamp import Stamp
from exportgate.marks.marker import Marker
from exportgate.scenes.query import Query

__all__ = ["CsvProfile", "FileFormat", "FormatName", "file_format"]


def file_format(name: FormatName, profile: CsvProfile, query: Query, marker: Marker | None) -> FileFormat:
    if name == "csv":
        return Csv(query.columns, profile)
    stamp = Stamp(marker.code, marker.caption) if marker else None
    return Xlsx(
        Layout.of(query.columns, marker.column if marker else None), query.scene.label, query.snapshot.as_of, stamp
    )
