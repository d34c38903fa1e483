"""Shows and prints workbooks in a running LibreOffice.

It runs under the Python that has LibreOffice's bindings. Each line of input is a JSON list: the
name of a method of `Window`, and its arguments. Each is answered with one line.
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import Future
from functools import partial

import uno
import unohelper
from com.sun.star.awt import XCallback
from com.sun.star.beans import PropertyValue
from com.sun.star.connection import NoConnectException


def options(**values):
    return tuple(PropertyValue(Name=name, Value=value) for name, value in values.items())


def connect(pipe):
    local = uno.getComponentContext()
    resolver = local.ServiceManager.createInstanceWithContext(
        "com.sun.star.bridge.UnoUrlResolver", local
    )
    for _ in range(600):
        try:
            return resolver.resolve(f"uno:pipe,name={pipe};urp;StarOffice.ComponentContext")
        except NoConnectException:
            time.sleep(0.1)
    raise TimeoutError("LibreOffice did not start")


def resize(title, width, height):
    """Without a window manager, LibreOffice cannot resize its own window."""
    find = ["search", "--sync", "--onlyvisible", "--name", f"^{title}"]
    place = ["windowmove", "0", "0", "windowsize", str(width), str(height)]
    subprocess.run(["xdotool", *find, *place], check=True, timeout=30)


class Job(unohelper.Base, XCallback):
    def __init__(self, function):
        self.function = function
        self.future = Future()

    def notify(self, _data):
        try:
            self.future.set_result(self.function())
        except Exception as error:
            self.future.set_exception(error)


class Window:
    def __init__(self, context):
        create = context.ServiceManager.createInstanceWithContext
        self.desktop = create("com.sun.star.frame.Desktop", context)
        self.main_loop = create("com.sun.star.awt.AsyncCallback", context)
        self.book = None

    def on_main_thread(self, function, *arguments):
        """LibreOffice can deadlock if another thread changes its windows."""
        job = Job(partial(function, *arguments))
        self.main_loop.addCallback(job, None)
        return job.future.result(timeout=120)

    def open(self, url):
        previous = self.book
        self.book = self.on_main_thread(self.desktop.loadComponentFromURL, url, "_blank", 0, ())
        if previous:
            self.on_main_thread(previous.close, True)

    def quit(self):
        if self.book:  # Otherwise LibreOffice asks whether to save it.
            self.on_main_thread(self.book.close, True)
        self.desktop.terminate()

    def print(self, url):
        self.on_main_thread(self.book.storeToURL, url, options(FilterName="calc_pdf_Export"))

    def row_points(self, count, fitted):
        """The heights of the first data rows, as they are or after fitting each to its text."""
        rows = self.book.Sheets.getByIndex(0).Rows
        if fitted:
            for index in range(count):
                row = rows.getByIndex(index + 1)
                self.on_main_thread(row.setPropertyValue, "OptimalHeight", True)
        return [rows.getByIndex(index + 1).Height * 72 / 2540 for index in range(count)]

    def show(self, first_row, rows, zoom, width, hidden):
        """Size the window so that it shows this many data rows. Returns its height.

        `first_row` and `hidden` count the data rows from 0. Hidden rows stay hidden.
        """
        self.on_main_thread(self._set_view, zoom, hidden)
        row_pixels = 23 * zoom / 100
        height = round(230 + (rows + 1) * row_pixels)
        for _ in range(20):
            resize(self.book.Title, width, height)
            time.sleep(0.25)  # The window is laid out again on a timer.
            missing = rows + len(hidden) - self.on_main_thread(self._scroll, first_row)
            if missing == 0:
                return height
            height += round(missing * row_pixels * 0.7)
        raise TimeoutError(f"the window does not show {rows} rows")

    def _set_view(self, zoom, hidden):
        view = self.book.CurrentController
        view.ZoomValue = zoom
        for row in hidden:
            view.ActiveSheet.Rows.getByIndex(row + 1).IsVisible = False

    def _scroll(self, first_row):
        """Returns the number of rows from the first to the last that is shown in full."""
        view = self.book.CurrentController
        below_header = view.getByIndex(view.Count - 1)
        below_header.FirstVisibleRow = first_row + 1
        shown = below_header.VisibleRange
        return shown.EndRow - shown.StartRow + 1


window = Window(connect(sys.argv[1]))
try:
    for line in sys.stdin:
        method, arguments = json.loads(line)
        print(json.dumps(getattr(window, method)(**arguments)), flush=True)  # noqa: T201
finally:
    window.quit()
os._exit(0)  # The bindings can crash in the interpreter's own shutdown, once LibreOffice is gone.
