"""The heights of rows name an export from a picture, and no picture names a wrong one."""

import io
import math
import random
import shutil
import uuid
from contextlib import closing

import openpyxl
import pytest
import sqlalchemy as sa
from PIL import Image, ImageOps

from exportgate import UNSCOPED, Policy, Scene, Text
from exportgate.keys import Key
from exportgate.marks.heights import PERIOD, ROW_POINTS, height_levels
from exportgate.tracing.pictures.matching import match_heights
from exportgate.tracing.pictures.measured import MeasuredPicture, RowTrack
from exportgate.tracing.pictures.measuring import measure_picture
from tests.support import pictures
from tests.support.business import Business
from tests.support.pictures import as_jpeg, page_of, photographed, scanned
from tests.support.site import Site, build_gate

pytestmark = pytest.mark.slow  # They start LibreOffice.

SECRET = "sample-master-secret-of-32-chars"
KEY = Key(SECRET)
TASK_IDS = [f"task {number}" for number in range(1000)]
LEVELS = {task_id: height_levels(KEY, task_id) for task_id in TASK_IDS}


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """The task's id and the file, by script and format. "unmarked" stands for a script."""
    folder = tmp_path_factory.mktemp("exports")
    db = Business(f"sqlite:///{folder}/business.db")
    scenes = [pictures.customers(db, script) for script in pictures.SCRIPTS]
    chance = random.Random(0)  # Marks come from the secret and the task's id.
    files = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=chance.getrandbits(128)))
        for name, scene in {"latin": "latin", "chinese": "chinese", "unmarked": "latin"}.items():
            gate = build_gate(
                scenes,
                {"data_dir": folder / name},
                policy=Policy(full_rows=None, daily_rows=None),
                master_secret=SECRET,
                marks=name != "unmarked",
                shard_rows=100,
            )
            with closing(Site(gate)) as site:
                for format in ("xlsx", "pdf"):
                    task = site.admin.submit(scene, format)
                    files[name, format] = task["id"], site.admin.download(task)
    db.engine.dispose()
    return files


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    if not all(map(shutil.which, pictures.PROGRAMS)):
        pytest.skip("needs LibreOffice, Xvfb, xdotool and Poppler")
    with pictures.running_office(tmp_path_factory.mktemp("office")) as running:
        yield running


def named_by(measured, levels=LEVELS):
    matches, tests = match_heights([measured], levels)
    return [match.task_id for match in matches if 10**match.log10_chance * tests <= 1e-6]


def named(picture, task_id):
    """Whom the picture names, among this task and 1,000 others."""
    return named_by(measure_picture(picture), LEVELS | {task_id: height_levels(KEY, task_id)})


def heights_in(workbook):
    sheet = openpyxl.load_workbook(io.BytesIO(workbook)).active
    return [sheet.row_dimensions[number].height for number in range(2, sheet.max_row + 1)]


def points_of(task_id, rows):
    levels = height_levels(KEY, task_id)
    return [ROW_POINTS[levels[row % PERIOD]] for row in rows]


def with_gaps(gaps):
    lines = [(0, number / 1000, 1, number / 1000) for number in range(len(gaps) + 1)]
    return MeasuredPicture(tracks=[RowTrack(gaps=gaps, lines=lines)])


def test_the_sequence_never_changes():
    digits = "".join(map(str, height_levels(KEY, "task 0")))
    assert digits == "3122333332000211223031440211401140442432423142132222130220422321"
    assert ROW_POINTS == (15.75, 16.5, 17.25, 18.0, 18.75)


def test_rows_of_one_line_have_their_heights_across_shards(exports):
    task_id, workbook = exports["latin", "xlsx"]
    wrapped = range(pictures.FIRST_WRAPPED_ROW, pictures.ROWS, 12)
    rows = [row for row in range(pictures.ROWS) if row not in wrapped]
    heights = heights_in(workbook)
    assert [heights[row] for row in rows] == points_of(task_id, rows)


def test_without_marks_no_row_has_a_height(exports):
    assert set(heights_in(exports["unmarked", "xlsx"][1])) == {None}


@pytest.mark.backends("sqlite")
def test_a_wrapped_row_is_as_tall_as_libreoffice_would_fit_it(db, deploy, office):
    texts = [
        ("two\nlines", None),
        ("two\nlines", "and\nbeside\nit\n\nfive"),
        (" no line break & <more> ", None),
        ("A sentence of ordinary words that goes on. " * 6 + "\nend", None),
        (None, "A COMPLAINT ABOUT WEEKEND WORK, MADE IN CAPITALS. " * 3 + "\nend"),
        ("深圳市南山区的客户要求尽快回电，" * 8 + "\n谢谢", None),
    ]
    rows = [(number, *cells) for number, cells in enumerate(texts)]
    table = db.table("note", {"id": sa.Integer, "a": sa.Text, "b": sa.Text}, rows)
    fields = [Text("a", "A", table.c.a), Text("b", "B", table.c.b)]
    scene = Scene(
        "notes", source=db.source(), rows=table, key=table.c.id, scope=UNSCOPED, fields=fields
    )
    office.open(deploy(scene).admin.file("notes", "xlsx"))
    given = office.row_points(len(texts), fitted=False)
    needed = office.row_points(len(texts), fitted=True)
    assert max(needed) > 60
    for given_points, needed_points in zip(given, needed, strict=True):
        assert needed_points <= given_points < 2 * needed_points


@pytest.mark.parametrize(("script", "zoom"), [("latin", 80), ("chinese", 83), ("chinese", 150)])
def test_a_screenshot_of_the_whole_window_names_its_export(exports, office, script, zoom):
    task_id, workbook = exports[script, "xlsx"]
    office.open(workbook)
    shot = office.screenshot(50, zoom=zoom)
    assert named(shot, task_id) == [task_id]
    assert named(as_jpeg(shot, scale=0.7), task_id) == [task_id]
    assert named(photographed(shot, random.Random(zoom)), task_id) == [task_id]


def test_wrapped_rows_hidden_rows_and_a_dark_theme_do_not_hide_the_export(exports, office):
    task_id, workbook = exports["latin", "xlsx"]
    office.open(workbook)
    wrapped = office.screenshot(pictures.FIRST_WRAPPED_ROW - 3)
    assert named(wrapped, task_id) == [task_id]
    assert named(ImageOps.invert(wrapped), task_id) == [task_id]
    assert named(office.screenshot(0, hidden=[14, 15, 16]), task_id) == [task_id]


@pytest.mark.parametrize("format", ["xlsx", "pdf"])
@pytest.mark.parametrize("script", pictures.SCRIPTS)
def test_a_printed_page_names_its_export(exports, office, script, format):
    task_id, file = exports[script, format]
    if format == "xlsx":
        office.open(file)
        file = office.printed()
    page = page_of(file, 2)
    assert named(scanned(page, random.Random(1)), task_id) == [task_id]
    assert named(photographed(page, random.Random(1)), task_id) == [task_id]


@pytest.mark.usefixtures("office")
@pytest.mark.parametrize("degrees", [0, 90, 180])
def test_a_page_is_read_any_way_up_and_its_lines_lie_on_the_table(exports, degrees):
    task_id, pdf = exports["latin", "pdf"]
    page = page_of(pdf, 2).reduce(2)
    canvas = Image.new("L", (2 * page.width, page.height), 255)
    canvas.paste(page, (page.width, 0))
    measured = measure_picture(canvas.rotate(degrees, expand=True))
    blank = MeasuredPicture(tracks=[])
    (match,), _ = match_heights([blank, measured], {task_id: height_levels(KEY, task_id)})
    assert (match.picture, match.log10_chance < -15, match.rows > 40) == (1, True, True)
    for x1, y1, x2, y2 in match.lines:
        ends = {0: (x1, x2), 90: (1 - y1, 1 - y2), 180: (1 - x1, 1 - x2)}[degrees]
        assert 0.5 < min(ends) < 0.6
        assert max(ends) > 0.85


def test_an_unmarked_or_unrelated_picture_names_nobody(exports, office):
    task_id, workbook = exports["unmarked", "xlsx"]
    office.open(workbook)
    assert named(office.screenshot(), task_id) == []
    task_id, pdf = exports["unmarked", "pdf"]
    assert named(page_of(pdf, 1), task_id) == []
    chance = random.Random(0)
    for _ in range(6):
        assert named(pictures.unrelated(chance), task_id) == []


@pytest.mark.parametrize(
    ("mode", "size"),
    [
        ("L", (1, 1)),
        ("P", (48, 48)),
        ("RGBA", (300, 200)),
        ("I;16", (200, 300)),
        ("CMYK", (100, 100)),
        ("1", (50, 20_000)),
        ("1", (20_000, 50)),
    ],
)
def test_a_blank_picture_of_any_shape_has_no_tracks(mode, size):
    assert measure_picture(Image.new(mode, size)).tracks == []


def test_the_chance_is_that_of_guessing_each_level():
    (match,), tests = match_heights([with_gaps(points_of("task 7", range(5, 35)))], LEVELS)
    assert (match.task_id, match.rows, len(match.lines)) == ("task 7", 30, 31)
    assert match.log10_chance == pytest.approx(-30 * math.log10(len(ROW_POINTS)))
    assert tests >= len(LEVELS) * PERIOD


def test_rows_a_period_apart_count_once():
    gaps = points_of("task 7", range(3 * PERIOD))
    matches, _ = match_heights([with_gaps(gaps)], LEVELS)
    assert matches[0].log10_chance == pytest.approx(-PERIOD * math.log10(len(ROW_POINTS)))


def test_a_row_that_was_missed_does_not_hide_the_export():
    gaps = points_of("task 7", range(32))
    for row in (24, 16, 8):
        gaps[row : row + 2] = [gaps[row] + gaps[row + 1]]
    assert named_by(with_gaps(gaps)) == ["task 7"]


def test_too_few_rows_name_nobody():
    assert named_by(with_gaps(points_of("task 7", range(14)))) == []


@pytest.mark.parametrize(
    "gaps",
    [
        points_of("another", range(30)),
        points_of("another", range(200)),
        [15.75, 18.75] * 64,
        [17.0] * 40,
        [15.75, 0.0, math.nan, 18.0, -3.0, math.inf, 16.5, 1e300, 17.25] * 5,
    ],
    ids=["another export", "many periods", "two heights", "one height", "nonsense"],
)
def test_wrong_keys_match_no_more_often_than_their_chance_says(gaps):
    chance = random.Random(0)
    levels = {
        str(number): bytes(chance.choices(range(len(ROW_POINTS)), k=PERIOD))
        for number in range(10_000)
    }
    matches, tests = match_heights([with_gaps(gaps)], levels)
    expected = tests * 1e-6
    assert tests > 1_000_000
    assert len(matches) <= expected + 4 * math.sqrt(expected)
    assert all(10**match.log10_chance * tests > 1e-3 for match in matches)


def test_no_keys_or_no_rows_make_no_tests():
    assert match_heights([with_gaps([17.0] * 40)], {}) == ([], 0)
    assert match_heights([with_gaps([])], LEVELS) == ([], 0)
