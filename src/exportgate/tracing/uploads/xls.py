"""Reading an old .xls workbook. An encrypted XLSX file starts with the same bytes."""

from typing import BinaryIO

from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.tracing.uploads.contents import Contents, RawCell
from exportgate.tracing.uploads.limits import MAX_COLUMNS, MAX_SHEETS

_SEARCHED_BYTES = 10 << 20


def read_xls(file: BinaryIO, contents: Contents) -> None:
    from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum

    if _is_encrypted_xlsx(file):
        raise problems.UPLOAD_ENCRYPTED()
    file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
    except PasswordError:
        raise problems.UPLOAD_ENCRYPTED() from None
    names = [one.name for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    for name in names[:MAX_SHEETS]:
        rows = book.get_sheet_by_name(name).to_python()
        contents.add_table([_cell(value) for value in row[:MAX_COLUMNS]] for row in rows)
    if len(names) > MAX_SHEETS:
        contents.note(Message("trace.sheets_not_read"))
    _find_codes(file, contents)
    contents.note(Message("trace.xls_colours"))


def _is_encrypted_xlsx(file: BinaryIO) -> bool:
    import olefile

    return bool(olefile.OleFileIO(file).exists("EncryptedPackage"))


def _cell(value: object) -> RawCell:
    """The format stores whole numbers as floats too."""
    if isinstance(value, float):
        return RawCell(str(value).removesuffix(".0"))
    return RawCell(str(value))


def _find_codes(file: BinaryIO, contents: Contents) -> None:
    """Styles and names are near the file's start, and properties near its end.

    They are plain text, with one or two bytes for each character.
    """
    size = file.seek(0, 2)
    for start in {0, max(0, size - _SEARCHED_BYTES)}:
        file.seek(start)
        data = file.read(_SEARCHED_BYTES)
        contents.find_codes(data.decode("latin-1"))
        contents.find_codes(data.decode("utf-16-le", errors="replace"))
        contents.find_codes(data[1:].decode("utf-16-le", errors="replace"))
