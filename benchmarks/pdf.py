"""Times a PDF export with Chinese text: `python -m benchmarks.pdf`.

It is compared with bare fpdf2, which is given the finished texts and places each with `text()`:
no database, measuring, rules, header or watermark.
"""

import argparse
import random
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pypdfium2
from fpdf import FPDF

from benchmarks.timing import export, peak_mib, timed
from exportgate.formats.pdf.fonts import find_fonts
from tests.support.mail import running_smtp
from tests.support.server import serving

TABLE = """
CREATE TABLE customer (
    id INTEGER PRIMARY KEY, iccid TEXT, name TEXT, phone TEXT, shop TEXT, address TEXT,
    orders INTEGER, balance INTEGER, joined_at TIMESTAMP
)
"""
# The 3,755 most common characters, which are the first level of GB 2312.
HANZI = [
    bytes([row, cell]).decode("gb2312")
    for row in range(0xB0, 0xD8)
    for cell in range(0xA1, 0xFF)
    if (row, cell) < (0xD7, 0xFA)
]
LEFT_EDGES = (30, 140, 190, 260, 340, 560, 610, 680)
ROWS_A_PAGE = 35


def make_rows(count):
    chance = random.Random(1)

    def chinese(length):
        return "".join(chance.choices(HANZI, k=length))

    first_day = datetime(2025, 1, 1, tzinfo=UTC)
    return [
        (
            f"8986{chance.randrange(10**16):016}",
            chinese(3),
            f"138{chance.randrange(10**8):08}",
            f"{chinese(4)}店",
            f"{chinese(2)}市{chinese(2)}区{chinese(4)}路{chance.randrange(1, 999)}号",
            chance.randrange(500),
            chance.randrange(10**7),
            f"{first_day + timedelta(seconds=chance.randrange(10**7)):%Y-%m-%d %H:%M:%S}",
        )
        for _ in range(count)
    ]


def write_bare(texts, font, path):
    pdf = FPDF(orientation="landscape", unit="pt")
    pdf.add_font("chinese", fname=font.path, collection_font_number=font.number)
    pdf.fonts["chinese"].ttfont.recalcBBoxes = False  # We save these seconds too.
    pdf.set_font("chinese", size=8.5)
    for number, row in enumerate(texts):
        if number % ROWS_A_PAGE == 0:
            pdf.add_page()
        y = 60 + number % ROWS_A_PAGE * 14
        for x, text in zip(LEFT_EDGES, row, strict=True):
            pdf.text(x, y, text)
    pdf.output(path)


def worker_seconds(server):
    return sum(sum(worker.cpu_times()[:2]) for worker in server.workers())


def require_all_rows(content, rows):
    words = set()
    for page in pypdfium2.PdfDocument(content):
        words.update(page.get_textpage().get_text_range().split())
    assert all(words.issuperset(row[:5]) for row in rows)


def compare(server, rows, folder, rounds):
    font = find_fonts(()).font_of("中")
    texts = [[str(value) for value in row] for row in rows]
    bare, bare_processor, ours, our_processor = [], [], [], []
    for _ in range(rounds):
        before = time.process_time()
        bare.append(timed(write_bare, texts, font, folder / "bare.pdf"))
        bare_processor.append(time.process_time() - before)
        before = worker_seconds(server)
        task, seconds = export(server, "customers", "pdf")
        ours.append(seconds)
        our_processor.append(worker_seconds(server) - before)
    content = server.admin.download(task)
    print(f"{len(rows):,} rows of 8 columns in {font.path.name}: {len(content) / 1e6:.1f} MB")
    print_ratio("seconds", ours, bare)
    print_ratio("processor seconds", our_processor, bare_processor)
    print(f"the worker's peak memory: {peak_mib(server)} MiB")
    _, seconds = export(server, "customers", "pdf", encrypt=True)
    print(f"encrypted: {seconds:.2f} seconds, peak memory {peak_mib(server)} MiB")
    require_all_rows(content, rows)


def print_ratio(unit, our_times, bare_times):
    ours = statistics.median(our_times)
    bare = statistics.median(bare_times)
    print(f"{unit}: {ours:.2f}, bare fpdf2 {bare:.2f}: {ours / bare:.2f} ×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rows = make_rows(options.rows)
    with tempfile.TemporaryDirectory() as name, running_smtp() as mail:
        folder = Path(name)
        with closing(sqlite3.connect(folder / "customers.db")) as database, database:
            database.execute(TABLE)
            database.executemany("INSERT INTO customer VALUES (NULL,?,?,?,?,?,?,?,?)", rows)
        environment = {
            "CUSTOMERS_URL": f"sqlite:///{folder}/customers.db",
            "EXPORTGATE_WORKERS": "1",
            "EXPORTGATE_SMTP_URL": mail.settings["smtp_url"],
            "EXPORTGATE_MAIL_FROM": mail.settings["mail_from"],
        }
        arguments = ["serve", "benchmarks.pdf_app", "--data-dir", folder / "data"]
        with serving(*arguments, **environment) as server:
            export(server, "customers", "pdf", {"up_to": 10})
            compare(server, rows, folder, options.rounds)


if __name__ == "__main__":
    main()
