"""Edits workbooks in LibreOffice as people do, and saves each result beside the original.

It runs under the Python that has LibreOffice's bindings. Each line of input is a JSON list: a
workbook's URL, the first row to keep when cutting, and whether to print the workbook.
"""

import json
import os
import sys
import time

import uno
from com.sun.star.beans import PropertyValue
from com.sun.star.connection import NoConnectException
from com.sun.star.table import TableSortField

XLSX = "Calc MS Excel 2007 XML"
CSV = "Text - txt - csv (StarCalc)"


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
    """Remove everything that holds the trace code."""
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


def sort_descending(rows, column):
    field = TableSortField(Field=column, IsAscending=False)
    fields = uno.Any("[]com.sun.star.table.TableSortField", (field,))
    descriptor = options(SortFields=fields, ContainsHeader=False, BindFormatsToContent=True)
    uno.invoke(rows, "sort", (descriptor,))


def paste_into_new_workbook(desktop, book, rows):
    book.CurrentController.select(rows)
    new = desktop.loadComponentFromURL("private:factory/scalc", "_blank", 0, options(Hidden=True))
    new.CurrentController.select(new.Sheets.getByIndex(0).getCellByPosition(1, 2))
    new.CurrentController.insertTransferable(book.CurrentController.getTransferable())
    return new


def handle(desktop, url, first_kept, printed):
    def save(document, name, kind=XLSX, **more):
        document.storeToURL(f"{url}.{name}", options(FilterName=kind, **more))

    book = desktop.loadComponentFromURL(url, "_blank", 0, options(Hidden=True))
    sheet = book.Sheets.getByIndex(0)
    used = sheet.createCursor()
    used.gotoEndOfUsedArea(False)
    last_column = used.RangeAddress.EndColumn
    last_row = used.RangeAddress.EndRow
    rows = sheet.getCellRangeByPosition(0, 1, last_column, last_row)
    save(book, "resaved")
    if printed:
        save(book, "pdf", "calc_pdf_Export")
    strip(book, sheet)
    save(book, "stripped")
    sort_descending(rows, last_column)
    save(book, "sorted")
    save(book, "csv", CSV, FilterOptions="44,34,76")

    new = paste_into_new_workbook(desktop, book, rows)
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
