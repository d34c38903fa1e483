"""How often a picture names the right one of 1,000 exports: `python -m benchmarks.pictures`."""

import argparse
import math
import random
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from exportgate import Policy
from exportgate.formats import FORMATS
from exportgate.keys import load_keys
from exportgate.marks.heights import PERIOD, ROW_POINTS, height_levels
from exportgate.tracing.pictures.matching import match_heights
from exportgate.tracing.pictures.measuring import measure_picture
from tests.support import pictures
from tests.support.business import Business
from tests.support.pictures import as_jpeg, page_of, photographed, scanned
from tests.support.site import Site, build_gate

ZOOMS = range(80, 151)
WIDTHS = [1024, 1280, 1366, 1600, 1920]


def open_site(folder, scenes, *, marks):
    unguarded = Policy(full_rows=None, daily_rows=None)
    place = {"data_dir": folder / f"marks-{marks}"}
    return closing(Site(build_gate(scenes, place, policy=unguarded, marks=marks)))


def export(site, scene, format):
    """The task's id, and its file."""
    site.clock.advance(minutes=1)
    task = site.admin.submit(scene, format)
    return task["id"], site.admin.download(task)


def pictures_of_exports(site, office, script, chance):
    """Export a workbook and a PDF. Yield each picture of them, with its case and its task."""

    def screenshot(first_row, **options):
        zoom = chance.choice(ZOOMS)
        return office.screenshot(first_row, zoom=zoom, width=chance.choice(WIDTHS), **options)

    task_id, workbook = export(site, script, "xlsx")
    office.open(workbook)
    last_start = pictures.FIRST_WRAPPED_ROW - 40
    for _ in range(3):
        shot = screenshot(chance.randrange(last_start))
        yield "screenshot", task_id, shot
        yield "screenshot at 70%, as JPEG", task_id, as_jpeg(shot, scale=0.7)
    yield "photo of a screen", task_id, photographed(shot, chance)
    first_row = pictures.FIRST_WRAPPED_ROW + chance.randrange(40)
    yield "screenshot with 2 or 3 wrapped rows", task_id, screenshot(first_row)
    printed = {"XLSX": (task_id, office.printed())}
    first_row = chance.randrange(last_start)
    first_hidden = first_row + chance.randint(5, 25)
    hidden = list(range(first_hidden, first_hidden + chance.randint(1, 5)))
    yield "screenshot with a run of hidden rows", task_id, screenshot(first_row, hidden=hidden)

    if "pdf" in FORMATS:
        printed["PDF"] = export(site, script, "pdf")
    for format, (task_id, pdf) in printed.items():
        for number in chance.sample(range(1, 6), 2):
            page = page_of(pdf, number)
            yield f"page of {format}", task_id, scanned(page, chance)
        yield f"photo of a page of {format}", task_id, photographed(page, chance)


class Tally:
    def __init__(self, key, exports, chance):
        self.key = key
        self.chance = chance
        other_ids = [f"other {chance.random()}" for _ in range(exports - 1)]
        self.others = {task_id: height_levels(key, task_id) for task_id in other_ids}
        self.cases = defaultdict(Counter)
        self.seconds = []
        self.measured = []
        self.innocent_tests = 0
        self.innocents_named = 0

    def ask(self, case, task_id, picture, *, is_marked):
        levels = self.others | {task_id: height_levels(self.key, task_id)}
        began = time.perf_counter()
        measured = measure_picture(picture)
        named, tests = named_by(measured, levels)
        self.seconds.append(time.perf_counter() - began)
        self.measured.append(measured)
        expected = {task_id} if is_marked else set()
        self.cases[case]["right" if named == expected else "wrong"] += 1
        self.innocents_named += len(named - expected)
        self.innocent_tests += tests // len(levels) * (len(levels) - len(expected))

    def try_wrong_keys(self, count):
        """Ask about the same pictures again, each time among 1,000 new keys."""
        for _ in range(math.ceil(count / 1000)):
            levels = {
                str(number): bytes(self.chance.choices(range(len(ROW_POINTS)), k=PERIOD))
                for number in range(1000)
            }
            named, tests = named_by(self.chance.choice(self.measured), levels)
            self.cases["1,000 wrong keys: nobody"]["wrong" if named else "right"] += 1
            self.innocents_named += len(named)
            self.innocent_tests += tests


def named_by(measured, levels):
    matches, tests = match_heights([measured], levels)
    return {match.task_id for match in matches if 10**match.log10_chance * tests <= 1e-6}, tests


def run(folder, options):
    chance = random.Random(options.seed)
    db = Business(f"sqlite:///{folder}/business.db")
    scenes = [pictures.customers(db, script, options.seed) for script in pictures.SCRIPTS]
    with (
        open_site(folder, scenes, marks=True) as marked,
        open_site(folder, scenes, marks=False) as bare,
        pictures.running_office(folder) as office,
    ):
        tally = Tally(load_keys(marked.gate.settings).current, options.exports, chance)
        for script in pictures.SCRIPTS:
            for _ in range(options.files):
                for case, task_id, picture in pictures_of_exports(marked, office, script, chance):
                    tally.ask(f"{case}, {script}", task_id, picture, is_marked=True)
            for _, task_id, picture in pictures_of_exports(bare, office, script, chance):
                tally.ask("unmarked: nobody", task_id, picture, is_marked=False)
    for _ in range(2 * options.files):
        tally.ask("unrelated: nobody", "none", pictures.unrelated(chance), is_marked=False)
    tally.try_wrong_keys(options.wrong_keys)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exports", type=int, default=1000, help="keys that each inquiry tries")
    parser.add_argument("--files", type=int, default=16, help="of each format, in each script")
    parser.add_argument("--wrong-keys", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=2, help="the reader was tuned on seed 1")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        tally = run(Path(name), options)
    for case, counted in sorted(tally.cases.items()):
        print(f"{case:48} {counted['right']:,} of {counted.total():,}")
    print(f"innocents named: {tally.innocents_named}, in {tally.innocent_tests:,} tests")
    seconds = sorted(tally.seconds)
    print(f"seconds a picture: median {seconds[len(seconds) // 2]:.2f}, most {seconds[-1]:.2f}")


if __name__ == "__main__":
    main()
