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
    """The values, with the guard taken off as the docs say: one BOM, and one leading tab."""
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
    return read_csv(content) if format == "csv" else read_xlsx(content)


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
    subprocess.run(
        ["soffice", profile, "--headless", *arguments], check=True, capture_output=True, timeout=120
    )


def shown_by_libreoffice(folder, name, content):
    """The cells as LibreOffice shows them after opening the file."""
    (path := folder / name).write_bytes(content)
    as_csv = ["--infilter=CSV:44,34,76,1,,1033,false,true"] if path.suffix == ".csv" else []
    libreoffice(
        folder,
        *as_csv,
        "--convert-to",
        "csv:Text - txt - csv (StarCalc):44,34,76",
        "--outdir",
        folder / "out",
        path,
    )
    return read_csv((folder / "out" / f"{path.stem}.csv").read_bytes(), "raw")
