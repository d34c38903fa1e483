"""File formats. Shards render their rows into blocks; finalize joins the blocks without reading the rows again."""

from exportgate.formats.base import CsvProfile, FileFormat, FormatName
from exportgate.formats.csv import Csv
from exportgate.formats.xlsx import Xlsx
from exportgate.scenes.query import Query

__all__ = ["CsvProfile", "FileFormat", "FormatName", "file_format"]


def file_format(name: FormatName, profile: CsvProfile, query: Query) -> FileFormat:
    if name == "csv":
        return Csv(query.columns, profile)
    return Xlsx(query.columns, query.scene.label, query.snapshot.as_of)
