"""What reading an upload costs: files made to be costly, and text of each form at two sizes.

Run it on Linux as `python -m benchmarks.uploads`. Times are also given as multiples of a small
paste's, which is mostly the start of the reading process.
"""

import io
import json
import resource
import time

from PIL import Image

from exportgate import ProblemError
from exportgate.tracing.reading import read_upload
from tests.support import costly_uploads

COSTLY = {
    "workbook, a cell of 600 MiB": lambda: costly_uploads.huge_cell(600),
    "workbook, a million styles": lambda: costly_uploads.many_styles(1_000_000),
    "zip of 3,000 MiB": lambda: costly_uploads.zip_bomb(3_000),
    "gzip of 3,000 MiB": lambda: costly_uploads.gzip_bomb(3_000),
    "PNG, 20,000 px square": lambda: costly_uploads.picture_bomb(20_000),
    "PNG, 8,000 px square": lambda: costly_uploads.picture_bomb(8_000),
    "PDF, pages of 350 m": lambda: costly_uploads.blank_pdf(3, 1_000_000),
    "PDF, 20,000 pages": lambda: costly_uploads.blank_pdf(20_000, 600),
}
LINES = {
    "CSV": lambda n: f'8986{n:016},"Ann",深圳,{n},2024-01-02\n',
    "JSON": lambda n: json.dumps({"id": f"8986{n:016}", "name": "Ann", "n": n}) + ",",
    "SQL": lambda n: f"INSERT INTO card VALUES ('8986{n:016}','Ann',{n});\n",
    "HTML": lambda n: f"<tr><td>8986{n:016}</td><td>Ann</td><td>{n}</td></tr>",
    "Markdown": lambda n: f"| 8986{n:016} | Ann | {n} |\n",
    "chat": lambda n: f"[10:32] 张三: 卡号8986{n:016}，电话138 0000 {n % 10_000:04}\n",
}


def timed(content):
    began = time.perf_counter()
    try:
        leak = read_upload(io.BytesIO(content), None)
        outcome = f"{leak.cells:,} cells, {len(leak.pictures)} pictures"
    except ProblemError as error:
        outcome = error.detail.code
    return time.perf_counter() - began, outcome


def photo():
    Image.effect_noise((8_000, 6_000), 20).convert("RGB").save(saved := io.BytesIO(), "JPEG")
    return saved.getvalue()


def main():
    paste = min(timed(b"call 138 0000 0001")[0] for _ in range(5))
    print(f"a small paste: {paste:.2f} s")
    for name, make in (COSTLY | {"JPEG, 48 megapixels": photo}).items():
        content = make()
        seconds, outcome = timed(content)
        size = f"{len(content) / 1000:,.0f} kB"
        print(f"{name} ({size}): {seconds:.1f} s, {seconds / paste:.0f}× a paste; {outcome}")
    for name, line in LINES.items():
        small, large = ("".join(map(line, range(rows))).encode() for rows in (5_000, 20_000))
        seconds, outcome = timed(large)
        growth = (seconds - paste) / (timed(small)[0] - paste)
        print(f"{name}, 20,000 rows: {seconds:.1f} s, {growth:.1f}× 5,000 rows; {outcome}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10
    print(f"the largest reading process: {peak} MiB")


if __name__ == "__main__":
    main()
