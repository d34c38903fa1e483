"""Trials of tracing: export the same rows many times, edit some files, and trace each one."""

import io
import json
import os
import random
import re
import runpy
import subprocess
import sys
import time
import zipfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from exportgate import Policy, Source
from exportgate.keys import load_keys
from exportgate.marks.rows import Hasher, marking_secret
from exportgate.tracing.evidence import column_evidence
from exportgate.tracing.reading import read_upload
from exportgate_iot.demo.seed import seed
from exportgate_iot.platform import Platform
from exportgate_iot.scenes.cards import cards
from tests.support.site import Site, build_gate, ok

OFFICE_PYTHON = "/usr/bin/python3"
XLSX_HANDLINGS = ["resaved", "stripped", "sorted", "cut", "pasted"]


def chinook_invoices(chinook):
    example = Path(__file__).parents[2] / "examples" / "chinook"
    os.environ |= {"CHINOOK_URL": f"sqlite:///{chinook}", "CHINOOK_PASSWORD": "unused"}
    sys.path.insert(0, str(example))
    return runpy.run_path(str(example / "app.py"))["invoices"]


def iot_cards(folder, count):
    with closing(Platform(data_dir=folder / "platform")) as platform:
        platform.migrate()
        seed(platform, count)
    return cards(Source(platform.database.url, naive_timezone="UTC"))


def handle_in_libreoffice(folder, jobs):
    """Run office_handling.py, which describes the jobs."""
    pipe = f"exportgate{os.getpid()}"
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    office = ["soffice", profile, "--headless", f"--accept=pipe,name={pipe};urp;"]
    script = Path(__file__).with_name("office_handling.py")
    lines = "\n".join(map(json.dumps, jobs))
    with subprocess.Popen(office, stderr=subprocess.DEVNULL):
        subprocess.run([OFFICE_PYTHON, script, pipe], input=lines, text=True, check=True)


def with_code_of(workbook, own, other):
    """The workbook with another export's trace code in each place of its own."""
    moved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as original, zipfile.ZipFile(moved, "w") as copy:
        for name in original.namelist():
            copy.writestr(name, original.read(name).replace(own.encode(), other.encode()))
    return moved.getvalue()


def output_of(folder, *command):
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    done = subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True, text=True
    )
    return done.stdout


class Trials:
    """Half of the exports are workbooks, and half are CSV files.

    `tally` counts the right and the wrong answers for each case.
    """

    def __init__(self, scene, folder, exports):
        self.folder = folder
        self.chance = random.Random(0)
        self.tally = defaultdict(Counter)
        self.slowest = 0
        unguarded = Policy(full_rows=None, daily_rows=None)
        site = Site(build_gate([scene], {"data_dir": folder / "data"}, policy=unguarded))
        self.site = site
        self.files = {"xlsx": {}, "csv": {}}
        for number in range(exports):
            format = ["xlsx", "csv"][number % 2]
            task = site.admin.submit(scene.name, format)
            self.files[format][task["id"]] = site.admin.download(task)
            site.clock.advance(minutes=1)
        # Let the files expire. Tracing must work without them.
        site.clock.advance(days=1)
        site.service.sweep()
        self.rows = task["row_count"]
        self.codes = dict(site.sql("SELECT task_id, trace_code FROM tb_export_marks"))

    def ask(self, content):
        """Send a file as an inquiry. Returns the verdict, and the ids of the named tasks."""
        self.site.clock.advance(seconds=1)
        began = time.perf_counter()
        answer = ok(self.site.security.call("POST", "/export-inquiries", files={"file": content}))
        self.slowest = max(self.slowest, time.perf_counter() - began)
        return answer["verdict"], [match["task_id"] for match in answer["matches"]]

    def count(self, case, right):
        self.tally[case]["right" if right else "wrong"] += 1

    def run(self, trials, printed):
        """Trace `trials` files of each format. `printed` of the workbooks are also printed."""
        chosen = self.chance.sample(sorted(self.files["xlsx"]), trials)
        jobs = []
        for task_id in chosen:
            path = self.folder / task_id
            path.write_bytes(self.files["xlsx"][task_id])
            first_kept = self.chance.randint(1, self.rows - 10)
            jobs.append([path.as_uri(), first_kept, task_id in chosen[:printed]])
        handle_in_libreoffice(self.folder, jobs)

        for task_id, other_id in zip(chosen, [*chosen[1:], chosen[0]], strict=True):
            self.trace_workbook(task_id, other_id)
        for task_id in chosen[:printed]:
            self.trace_print(task_id)
        for task_id in self.chance.sample(sorted(self.files["csv"]), trials):
            answer = self.ask(self.twenty_lines(task_id))
            self.count("CSV cut to 20 lines", answer == ("marked", [task_id]))

    def trace_workbook(self, task_id, other_id):
        def handled(name):
            return (self.folder / f"{task_id}.{name}").read_bytes()

        for name in XLSX_HANDLINGS:
            if name != "resaved":  # The others must be traced by the marks on their rows alone.
                assert not read_upload(io.BytesIO(handled(name)), None).codes
            self.count(f"XLSX {name}", self.ask(handled(name)) == ("marked", [task_id]))

        verdict, named = self.ask(handled("csv"))
        is_candidate = verdict == "candidates" and task_id in named
        self.count("sorted, saved as CSV: a candidate", is_candidate)

        forged = with_code_of(handled("resaved"), self.codes[task_id], self.codes[other_id])
        is_conflict = self.ask(forged) == ("conflict", [task_id, other_id])
        self.count("trace code moved: conflict", is_conflict)

    def twenty_lines(self, task_id):
        lines = self.files["csv"][task_id].splitlines(keepends=True)
        return b"".join(self.chance.sample(lines, 20))

    def trace_print(self, task_id):
        code = self.codes[task_id]
        pdf = f"{task_id}.pdf"
        pages = output_of(self.folder, "pdftotext", pdf, "-").split("\f")[:-1]
        on_every_page = len(pages) > 1 and all(code in page for page in pages)
        self.count("trace code on every PDF page", on_every_page)

        text = self.read_code_by_ocr(pdf)
        answer = self.site.security.call("POST", "/export-inquiries", data={"text": text}).json()
        named = [match["task_id"] for match in answer.get("matches", ())]
        if named != [task_id]:
            print(f"OCR read {code} as {text}")  # noqa: T201
        self.count("read by OCR at 150 dpi", named == [task_id])

    def read_code_by_ocr(self, pdf):
        """The trace code that Tesseract reads on the second page, or "-"."""
        arguments = ["-r", "150", "-f", "2", "-singlefile", "-png", pdf, "page"]
        output_of(self.folder, "pdftoppm", *arguments)
        text = output_of(self.folder, "tesseract", "page.png", "-", "--psm", "6")
        found = re.search(r"Trace (.+)", text)
        return found[1] if found else "-"

    def wrong_keys(self, tests):
        """Test marked rows against the keys of tasks that did not make them.

        Each test uses the threshold of an inquiry that makes only 1,000 tests.
        """
        key = load_keys(self.site.gate.settings).current
        ((scene, marks),) = self.site.sql(
            "SELECT scene, description"
            " FROM tb_export_task JOIN tb_export_marks ON id = task_id LIMIT 1"
        )
        hasher = Hasher(key, None, scene, json.loads(marks)["field"])
        secret = marking_secret(key)
        cut_workbook = next(self.folder.glob("*.cut"))
        csv_task_id = min(self.files["csv"])
        leaks = [
            (cut_workbook.stem, cut_workbook.read_bytes(), "colour"),
            (csv_task_id, self.twenty_lines(csv_task_id), "quoting"),
        ]
        for task_id, content, layer in leaks:
            first_column = next(column_evidence(read_upload(io.BytesIO(content), None)))
            evidence = getattr(first_column, layer)
            hashes = hasher.hashes(evidence.values)
            assert evidence.against(secret, task_id, hashes).counts(1000)
            for number in range(tests // 2):
                is_named = evidence.against(secret, f"wrong {number}", hashes).counts(1000)
                self.count("wrong keys not named", not is_named)
