"""Times a large export beside `psql \\copy`, in a throwaway PostgreSQL: `python -m benchmarks.million`."""

import argparse
import io
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import polars as pl

from tests.support.postgres import find_programs, running_postgres
from tests.support.server import serving

SAME_COLUMNS = """
SELECT c.iccid, c.msisdn, s.name, k.name, c.device, c.package,
       (ARRAY['在库', '已分销', '已激活', '已停用'])[c.status], (ARRAY['开机', '停机', '未知'])[c.net],
       to_char(c.activated_at AT TIME ZONE 'Asia/Shanghai', 'YYYY-MM-DD HH24:MI:SS'),
       round(c.balance_cents / 100.0, 2), c.used_mb, c.total_mb
FROM card c LEFT JOIN shop s ON s.id = c.shop_id LEFT JOIN carrier k ON k.id = c.carrier_id ORDER BY c.id
""".replace("\n", " ")


def psql(url, *arguments):
    subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", url, *arguments], check=True, stdout=subprocess.DEVNULL)


def cells(content):
    frame = pl.read_csv(io.BytesIO(content), has_header=False, infer_schema=False, skip_lines=1)
    return frame.select(pl.all().str.strip_prefix("\t"))


def measure(url, folder, rounds):
    copied = folder / "psql.csv"
    sizes = {}
    with (
        serving("serve", "benchmarks.cards_app", "--data-dir", folder / "data", CARDS_URL=url) as server,
        serving(
            "serve", "benchmarks.cards_app", "--data-dir", folder / "bare", CARDS_URL=url, EXPORTGATE_MARKS="0"
        ) as bare,
    ):

        def export(format, filters=None, server=server):
            task = server.approved(server.admin.submit("cards", format, filters))
            pause = 0.01 if filters else 0.05
            while (task := server.admin.task(task))["status"] in ("pending", "processing"):
                time.sleep(pause)
            assert task["status"] == "completed", task
            return task

        runs = {
            "psql \\copy": lambda: psql(url, "-c", f"\\copy ({SAME_COLUMNS}) TO '{copied}' CSV HEADER"),
            "exportgate CSV": lambda: export("csv"),
            "exportgate XLSX": lambda: export("xlsx"),
            "CSV without marks": lambda: export("csv", server=bare),
            "XLSX without marks": lambda: export("xlsx", server=bare),
            "exportgate XLSX, 1,000 rows": lambda: export("xlsx", {"up_to": 1100}),
        }
        runs["psql \\copy"]()
        assert cells(server.admin.download(export("csv"))).equals(cells(copied.read_bytes())), "the values differ"
        seconds = {name: [] for name in runs}
        for _ in range(rounds):
            for name, run in runs.items():
                began = time.perf_counter()
                sizes[name] = (run() or {}).get("file_size", 0)
                seconds[name].append(time.perf_counter() - began)
        medians = {name: statistics.median(times) for name, times in seconds.items()}
        baseline = medians["psql \\copy"]
        for name, median in medians.items():
            print(f"{name:30} {median:6.2f} s  {median / baseline:5.2f} × psql  {sizes[name] / 1e6:6.1f} MB")
        for worker in server.workers():
            peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{worker.pid}/status").read_text())
            print(f"a worker's peak memory: {int(peak[1]) >> 10} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sql", type=Path, default=Path(__file__).with_name("cards.sql"), help="builds the tables")
    options = parser.parse_args()
    with running_postgres(find_programs(), options="") as postgres, tempfile.TemporaryDirectory() as folder:
        psql(postgres.url(), "-v", f"rows={options.rows}", "-f", options.sql)
        measure(postgres.url(), Path(folder), options.rounds)


if __name__ == "__main__":
    main()
