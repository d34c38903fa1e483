"""File formats.

Shards render their rows into blocks, and finalize joins the blocks without reading the rows again.

To add a format, write a subclass of `FileFormat` in a module here, and list it in `FORMATS`. The
API, the console and the command all read that list.
"""

from collections.abc import Mapping

from exportgate.formats.base import CsvProfile, CsvSeparator, FileFormat, FileSpec
from exportgate.formats.csv import Csv
from exportgate.formats.parquet import Parquet
from exportgate.formats.pdf import Pdf
from exportgate.formats.xlsx import Xlsx

__all__ = ["FORMATS", "CsvProfile", "CsvSeparator", "FileFormat", "FileSpec", "media_type_of"]

FORMATS: Mapping[str, type[FileFormat]] = {
    format_.name: format_ for format_ in (Xlsx, Csv, Pdf, Parquet)
}
"""By name. The first is the one that the console and the command suggest."""


def media_type_of(file_name: str) -> str:
    """The media type, by the file's extension. Any other file is a zip with encrypted content."""
    extension = file_name.rpartition(".")[2]
    if extension in FORMATS:
        return FORMATS[extension].media_type
    return "application/zip"
