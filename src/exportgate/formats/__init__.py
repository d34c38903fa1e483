"""File formats. Shards render their rows into blocks; finalize joins the blocks without reading the rows again."""

from collections.abc import Sequence

from exportgate.formats.base import CsvProfile, FileFormat, FormatName
from exportgate.formats.csv import Csv
from exportgate.formats.xlsx import Xlsx
from exportgate.scenes.fields import Column

__all__ = ["CsvProfile", "FileFormat", "FormatName", "file_format"]


def file_format(name: FormatName, profile: CsvProfile, title: str, columns: Sequence[Column]) -> FileFormat:
    return Csv(columns, profile) if name == "csv" else Xlsx(columns, title)
