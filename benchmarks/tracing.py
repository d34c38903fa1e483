"""How often an inquiry names the right one of many exports of the same rows: `python -m benchmarks.tracing`."""

import argparse
import io
import json
import os
import random
import re
import runpy
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter, defaultdict
from contextlib import chdir, closing
from pathlib import Path

from exportgate import Policy, Source
from exportgate.keys import load_keys
from exportgate.marks.rows import Hasher, marking_secret
from exportgate.tracing.evidence import witnesses
from exportgate.tracing.reading import read_upload
from exportgate_iot.demo.seed import seed
from exportgate_iot.platform import Platform
from exportgate_iot.scenes.cards import cards
from tests.support.site import Site, build_gate, ok

OFFICE_PYTHON = "/usr/bin/python3"
XLSX_HANDLINGS = ["resaved", "stripped", "sorted", "cut", "pasted"]


def chinook_invoices(chinook):
    example = Path(__file__).parents[1] / "examples" / "chinook"
    os.environ |= {"CHINOOK_URL": f"sqlite:///{chinook}", "CHINOOK_PASSWORD": "unused"}
    sys.path.insert(0, str(example))
    return runpy.run_path(str(example / "app.py"))["invoices"]


def iot_cards(folder, count):
    with closing(Platform(data_dir=folder / "platform")) as platform:
        platform.migrate()
        seed(platform, count)
    return cards(Source(platform.database.url, naive_timezone="UTC"))


def handle_in_libreoffice(folder, jobs):
    pipe, profile = (
        f"exportgate{os.getpid()}",
        f"-env:UserInstallation={(folder / 'profile').as_uri()}",
    )
    with subprocess.Popen(
        ["soffice", profile, "--headless", f"--accept=pipe,name={pipe};urp;"],
        stderr=subprocess.DEVNULL,
    ):
        script = Path(__file__).with_name("office_handling.py")
        subprocess.run(
            [OFFICE_PYTHON, script, pipe],
            input="\n".join(map(json.dumps, jobs)),
            text=True,
            check=True,
        )


def with_code_of(workbook, own, other):
    """The workbook with another export's trace code in each place of its own."""
    moved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as original, zipfile.ZipFile(moved, "w") as copy:
        for name in original.namelist():
            copy.writestr(name, original.read(name).replace(own.encode(), other.encode()))
    return moved.getvalue()


class Trials:
    """Half of the exports are workbooks and half CSV files. `tally` counts, by case, the trials that went right."""

    def __init__(self, scene, folder, exports):
        self.folder, self.chance = folder, random.Random(0)
        self.tally, self.slowest = defaultdict(Counter), 0
        unguarded = Policy(full_rows=None, daily_rows=None)
        self.site = site = Site(
            build_gate([scene], {"data_dir": folder / "data"}, policy=unguarded)
        )
        self.files = {"xlsx": {}, "csv": {}}
        for number in range(exports):
            task = site.admin.submit(scene.name, format := ["xlsx", "csv"][number % 2])
            self.files[format][task["id"]] = site.admin.download(task)
            site.clock.advance(minutes=1)
        site.clock.advance(days=1)
        site.service.sweep()
        self.rows = task["row_count"]
        self.codes = dict(site.sql("SELECT task_id, trace_code FROM tb_export_marks"))

    def ask(self, content):
        self.site.clock.advance(seconds=1)
        began = time.perf_counter()
        answer = ok(self.site.security.call("POST", "/export-inquiries", files={"file": content}))
        self.slowest = max(self.slowest, time.perf_counter() - began)
        return answer["verdict"], [match["task_id"] for match in answer["matches"]]

    def count(self, case, right):
        self.tally[case]["right" if right else "wrong"] += 1

    def run(self, trials, printed):
        chosen = self.chance.sample(sorted(self.files["xlsx"]), trials)
        for task_id in chosen:
            (self.folder / task_id).write_bytes(self.files["xlsx"][task_id])
        jobs = [
            [
                (self.folder / id_).as_uri(),
                self.chance.randint(1, self.rows - 10),
                id_ in chosen[:printed],
            ]
            for id_ in chosen
        ]
        handle_in_libreoffice(self.folder, jobs)
        for task_id, other in zip(chosen, [*chosen[1:], chosen[0]], strict=True):
            handled = {
                name: (self.folder / f"{task_id}.{name}").read_bytes()
                for name in [*XLSX_HANDLINGS, "csv"]
            }
            for name in XLSX_HANDLINGS:
                assert name == "resaved" or not read_upload(io.BytesIO(handled[name]), None).codes
                self.count(f"XLSX {name}", self.ask(handled[name]) == ("marked", [task_id]))
            verdict, named = self.ask(handled["csv"])
            self.count(
                "sorted, saved as CSV: a candidate", verdict == "candidates" and task_id in named
            )
            verdict, named = self.ask(
                with_code_of(handled["resaved"], self.codes[task_id], self.codes[other])
            )
            self.count(
                "trace code moved: conflict", (verdict, named) == ("conflict", [task_id, other])
            )
        for task_id in chosen[:printed]:
            self.read_print(task_id)
        for task_id in self.chance.sample(sorted(self.files["csv"]), trials):
            self.count(
                "CSV cut to 20 lines", self.ask(self.twenty_lines(task_id)) == ("marked", [task_id])
            )

    def twenty_lines(self, task_id):
        return b"".join(
            self.chance.sample(self.files["csv"][task_id].splitlines(keepends=True), 20)
        )

    def read_print(self, task_id):
        def output(*command):
            return subprocess.run(
                command,
                check=True,
                capture_output=True,
                text=True,
                env=os.environ | {"OMP_THREAD_LIMIT": "1"},
            ).stdout

        with chdir(self.folder):
            pages = output("pdftotext", f"{task_id}.pdf", "-").split("\f")[:-1]
            self.count(
                "trace code on every PDF page",
                len(pages) > 1 and all(self.codes[task_id] in page for page in pages),
            )
            output(
                "pdftoppm", "-r", "150", "-f", "2", "-singlefile", "-png", f"{task_id}.pdf", "page"
            )
            read = re.search(r"Trace (.+)", output("tesseract", "page.png", "-", "--psm", "6"))
        answer = self.site.security.call(
            "POST", "/export-inquiries", data={"text": read[1] if read else "-"}
        ).json()
        if not (right := [match["task_id"] for match in answer.get("matches", ())] == [task_id]):
            print(f"OCR read {self.codes[task_id]} as {read and read[1]}")
        self.count("read by OCR at 150 dpi", right)

    def wrong_keys(self, tests):
        """Each is held to the threshold of an inquiry that makes only 1,000 tests."""
        key, ((scene, marks),) = (
            load_keys(self.site.gate.settings).current,
            self.site.sql(
                "SELECT scene, description FROM tb_export_task JOIN tb_export_marks ON id = task_id LIMIT 1"
            ),
        )
        hasher, secret = Hasher(key, None, scene, json.loads(marks)["field"]), marking_secret(key)
        cut = next(self.folder.glob("*.cut"))
        for task_id, content, layer in [
            (cut.stem, cut.read_bytes(), "colour"),
            (id_ := min(self.files["csv"]), self.twenty_lines(id_), "quoting"),
        ]:
            evidence = getattr(next(witnesses(read_upload(io.BytesIO(content), None))), layer)
            hashes = hasher.hashes(evidence.values)
            assert evidence.against(secret, task_id, hashes).counts(1000)
            for number in range(tests // 2):
                self.count(
                    "wrong keys not named",
                    not evidence.against(secret, f"wrong {number}", hashes).counts(1000),
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--chinook", type=Path, help="the Chinook file; without it, 1,000 generated IoT cards"
    )
    parser.add_argument("--exports", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scene = chinook_invoices(options.chinook) if options.chinook else iot_cards(folder, 1000)
        trials = Trials(scene, folder, options.exports)
        trials.run(options.trials, printed=options.trials // 4)
        trials.wrong_keys(1_000_000)
        for case, counted in trials.tally.items():
            print(f"{case:36} {counted['right']:,} of {counted.total():,}")
        print(f"the slowest inquiry, of {trials.rows:,} rows at most: {trials.slowest:.2f} s")


if __name__ == "__main__":
    main()
