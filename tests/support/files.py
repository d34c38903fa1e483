"""Reading exported files with readers that we did not write."""

import csv
import io
import shutil
import subprocess
import zipfile

import pytest
from python_calamine import CalamineWorkbook

csv.field_size_limit(1 << 24)


def read_csv(content, profile="excel"):
    """The rows. As the docs say, remove one BOM, and the leading tab that guards a formula."""
    if profile == "raw":
        return list(csv.reader(io.StringIO(content.decode(), newline=""), strict=True))
    rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), strict=True)
    return [[cell.removeprefix("\t") for cell in row] for row in rows]


def read_sheets(content):
    assert zipfile.ZipFile(io.BytesIO(content)).testzip() is None
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return [
        book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    ]


def read_xlsx(content):
    (sheet,) = read_sheets(content)
    return sheet


def read(content, format):
    if format == "csv":
        return read_csv(content)
    return read_xlsx(content)


def everything_in(content):
    """All bytes that a file holds, unpacked if it is a zip file."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    return b"".join(archive.read(name) for name in archive.namelist())


def libreoffice(folder, *arguments):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", *arguments]
    subprocess.run(command, check=True, capture_output=True, timeout=120)


def shown_by_libreoffice(folder, name, content):
    """The cells as LibreOffice shows them after opening the file."""
    path = folder / name
    path.write_bytes(content)
    # 44, 34 and 76 stand for the comma, the double quote and UTF-8.
    arguments = ["--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76"]
    if path.suffix == ".csv":
        arguments.insert(0, "--infilter=CSV:44,34,76,1,,1033,false,true")
    libreoffice(folder, *arguments, "--outdir", folder / "out", path)
    return read_csv((folder / "out" / f"{path.stem}.csv").read_bytes(), "raw")
