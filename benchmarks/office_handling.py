"""Handles workbooks in LibreOffice as people do. It runs under the Python that has LibreOffice's bindings.

Each line of input names a workbook, the first row to keep when cutting, and whether to print it.
"""

import json
import os
import sys
import time

import uno
from com.sun.star.beans import PropertyValue
from com.sun.star.connection import NoConnectException
from com.sun.star.table import TableSortField

XLSX, CSV = "Calc MS Excel 2007 XML", "Text - txt - csv (StarCalc)"


def options(**values):
    return tuple(PropertyValue(Name=name, Value=value) for name, value in values.items())


def connect(pipe):
    local = uno.getComponentContext()
    resolver = local.ServiceManager.createInstanceWithContext(
        "com.sun.star.bridge.UnoUrlResolver", local
    )
    for _ in range(600):
        try:
            remote = resolver.resolve(f"uno:pipe,name={pipe};urp;StarOffice.ComponentContext")
            return remote.ServiceManager.createInstanceWithContext(
                "com.sun.star.frame.Desktop", remote
            )
        except NoConnectException:
            time.sleep(0.1)
    raise TimeoutError("LibreOffice did not start")


def strip(book, sheet):
    """Everything that holds the trace code."""
    properties = book.DocumentProperties.UserDefinedProperties
    for known in properties.PropertySetInfo.Properties:
        properties.removeProperty(known.Name)
    book.NamedRanges.removeByName("ExportTrace")
    sheet.Annotations.removeByIndex(0)
    for family in ("CellStyles", "PageStyles"):
        styles = book.StyleFamilies.getByName(family)
        for name in styles.ElementNames:
            if name.startswith(("Trace", "PageStyle")):
                styles.removeByName(name)
    sheet.PageStyle = "Default"


def handle(desktop, url, first_kept, printed):
    def save(document, name, kind=XLSX, **more):
        document.storeToURL(f"{url}.{name}", options(FilterName=kind, **more))

    book = desktop.loadComponentFromURL(url, "_blank", 0, options(Hidden=True))
    sheet = book.Sheets.getByIndex(0)
    (used := sheet.createCursor()).gotoEndOfUsedArea(False)
    last_column, last_row = used.RangeAddress.EndColumn, used.RangeAddress.EndRow
    rows = sheet.getCellRangeByPosition(0, 1, last_column, last_row)
    save(book, "resaved")
    if printed:
        save(book, "pdf", "calc_pdf_Export")
    strip(book, sheet)
    save(book, "stripped")
    by_last = uno.Any(
        "[]com.sun.star.table.TableSortField",
        (TableSortField(Field=last_column, IsAscending=False),),
    )
    uno.invoke(
        rows,
        "sort",
        (options(SortFields=by_last, ContainsHeader=False, BindFormatsToContent=True),),
    )
    save(book, "sorted")
    save(book, "csv", CSV, FilterOptions="44,34,76")

    book.CurrentController.select(rows)
    new = desktop.loadComponentFromURL("private:factory/scalc", "_blank", 0, options(Hidden=True))
    new.CurrentController.select(new.Sheets.getByIndex(0).getCellByPosition(1, 2))
    new.CurrentController.insertTransferable(book.CurrentController.getTransferable())
    save(new, "pasted")
    new.close(True)

    sheet.Rows.removeByIndex(first_kept + 10, last_row)
    sheet.Rows.removeByIndex(0, first_kept)
    save(book, "cut")
    book.close(True)


desktop = connect(sys.argv[1])
try:
    for line in sys.stdin:
        handle(desktop, *json.loads(line))
finally:
    desktop.terminate()
os._exit(0)  # The bindings can crash in the interpreter's own shutdown, once LibreOffice is gone.
