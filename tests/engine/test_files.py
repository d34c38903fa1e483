"""Both formats hold exactly the values, and nothing that a spreadsheet would run."""

import codecs
import io
import zipfile
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal as Exact

import openpyxl
import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from exportgate import (
    UNSCOPED,
    Boolean,
    Choice,
    Date,
    DateTime,
    Decimal,
    Integer,
    Money,
    Scene,
    Text,
)
from exportgate.formats.blocks import Block
from exportgate.formats.xlsx.archive import Archive
from tests.support.files import (
    everything_in,
    read,
    read_csv,
    read_sheets,
    read_xlsx,
    shown_by_libreoffice,
)

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")

FORMULAS = ["=1+1", "@SUM(1)", " =1", "＝1", "+1", "-1+1", "＠a", "\u3000－1", "\tx", "\rx", "\nx"]
CONVERTED = [
    "9223372036854775807",
    "89860412345678901234",
    "004",
    "1E5",
    "123456789012",
    "3-4",
    "3/4",
    "1.50",
]
CONVERTED += [
    "2024-02-01",
    "12:30",
    "1,000",
    "50%",
    "(5)",
    "$5",
    "TRUE",
    "MAR1",
    "1-Mar",
    " 7",
    "2024年2月1日",
]
HARMLESS = ["13800000001", "0", "1.5", "a=b", "010-12345678", "Marketing 2", "张三😀"]
AWKWARD = [
    "a\x0bb",
    "\ufffe\uffff",
    "_x000B_",
    "_x0041_x0042_",
    "_x0041\x01",
    "a_x1_b",
    "]]>",
    '<A&B> "q"',
    " pad ",
    "a\nb",
]
AWKWARD += ['</row><c r="A1">', "&amp;", "\ufeffbom", "\\.", "\\N"]


@pytest.fixture
def every_kind(db):
    """A table with a column for each kind of field, and a function that declares its scene."""
    columns = {"id": sa.Integer, "text": sa.Text, "whole": sa.BigInteger, "cents": sa.BigInteger}
    columns |= {
        "exact": sa.Numeric(14, 3),
        "day": sa.Date,
        "time": sa.DateTime(timezone=True),
        "flag": sa.Boolean,
    }
    table = db.table("kinds", columns)

    def declare(**source):
        fields = [
            Text("id", "Id", table.c.id),
            Text("text", "文本", table.c.text),
            Integer("whole", "Whole", table.c.whole),
            Money("cents", "Money", table.c.cents, cents=True),
            Decimal("exact", "Exact", table.c.exact, places=3),
            Date("day", "Day", table.c.day),
            DateTime("time", "Time", table.c.time),
            Boolean("flag", "Flag", table.c.flag),
            Choice("choice", "Choice", table.c.whole, {1: "一"}),
        ]
        return Scene(
            "kinds",
            source=db.source(**source),
            rows=table,
            key=table.c.id,
            scope=UNSCOPED,
            fields=fields,
        )

    return table, declare


SAMPLE = [
    (
        1,
        "a\nb",
        1,
        -4200,
        Exact("0.5"),
        date(2024, 2, 1),
        datetime(2024, 1, 31, 16, 30, 1, tzinfo=UTC),
        True,
    ),
    (2, "004", 2**63 - 1, -2, None, date(1899, 12, 31), datetime(1900, 1, 1, 1, tzinfo=UTC), False),
    (3, "", 123456789012, None, Exact("-12345678901.125"), None, None, None),
]


def test_the_excel_profile_guards_text_and_only_text_that_needs_it(deploy, values):
    risky = FORMULAS + CONVERTED
    # Marks would add quotes of their own.
    site = deploy(values(sa.Text, risky + HARMLESS), marks=False)
    content = site.admin.file("values")
    assert [row[1] for row in read_csv(content, "raw")[1:]] == [
        f"\t{cell}" for cell in risky
    ] + HARMLESS
    assert b'1,"\t=1+1"\r\n' in content
    raw = site.admin.file("values", csv_profile="raw")
    assert raw.startswith(b"Id,V\r\n1,=1+1\r\n")
    assert [row[1] for row in read_csv(raw, "raw")[1:]] == risky + HARMLESS


def test_numbers_stay_numbers(db, deploy, every_kind):
    table, declare = every_kind
    db.insert(table, SAMPLE)
    site = deploy(declare(), timezone="Asia/Shanghai", marks=False)  # Marks would add quotes.
    assert b",1,-42.00,0.500,2024-02-01,2024-02-01 00:30:01,yes," in site.admin.file("kinds")
    assert b',"\t9223372036854775807",-0.02,' in site.admin.file("kinds")
    first, second, _ = read_xlsx(site.admin.file("kinds", "xlsx"))[1:]
    assert first == [
        "1",
        "a\nb",
        1,
        -42,
        0.5,
        date(2024, 2, 1),
        datetime(2024, 2, 1, 0, 30, 1),
        "yes",
        "一",
    ]
    assert second[1:6] == ["004", "9223372036854775807", -0.02, "", "1899-12-31"]


def test_a_workbook_is_ready_to_work_with(db, deploy, every_kind):
    table, declare = every_kind
    db.insert(table, SAMPLE)
    content = deploy(declare(), shard_rows=2).admin.file("kinds", "xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert (sheet.title, sheet.freeze_panes, sheet.auto_filter.ref) == ("kinds", "A2", "A1:I4")
    assert all(cell.font.bold for cell in sheet[1])
    assert [cell.number_format for cell in sheet[2][2:5]] == ["0", "0.00", "0.000"]
    assert (sheet["B2"].alignment.wrap_text, sheet["B3"].alignment.wrap_text) == (True, None)
    assert (
        sheet.column_dimensions["G"].width
        > len("2024-02-01 00:30:01")
        > sheet.column_dimensions["A"].width
    )
    assert len(list(openpyxl.load_workbook(io.BytesIO(content), read_only=True).active.rows)) == 4


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_libreoffice_shows_in_the_workbook_what_the_csv_holds(db, deploy, every_kind, tmp_path):
    table, declare = every_kind
    # It shows CR as a line break.
    texts = [text for text in FORMULAS + CONVERTED + AWKWARD if "\r" not in text]
    start = datetime(2024, 1, 1, tzinfo=UTC)
    times = [
        (n, text, None, None, None, None, start + timedelta(seconds=n * 86_399), None)
        for n, text in enumerate(texts, 4)
    ]
    db.insert(table, SAMPLE + times)
    site = deploy(declare(), shard_rows=7)
    assert shown_by_libreoffice(
        tmp_path, "a.xlsx", site.admin.file("kinds", "xlsx")
    ) == site.admin.export("kinds")


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_libreoffice_neither_runs_nor_changes_text_in_the_csv(deploy, values, tmp_path):
    cells = [text for text in FORMULAS + CONVERTED + HARMLESS if "\r" not in text]
    shown = shown_by_libreoffice(
        tmp_path, "a.csv", deploy(values(sa.Text, cells)).admin.file("values")
    )
    assert [row[1].removeprefix("\t") for row in shown[1:]] == cells


@pytest.mark.lengthy
def test_awkward_text_reads_back(deploy, values, format):
    cells = FORMULAS + CONVERTED + AWKWARD + ["a\r\nb"]
    content = deploy(values(sa.Text, cells), shard_rows=1).admin.file("values", format)
    assert [row[1] for row in read(content, format)[1:]] == cells
    assert b"<f>" not in everything_in(content)


@pytest.mark.parametrize("rare", ["=1+1", 'a,"b', " <a>"])
def test_one_awkward_text_among_many_repeats_gets_the_same_care(deploy, values, format, rare):
    cells = ["Open", "Closed"] * 1500 + [rare]
    site = deploy(values(sa.Text, cells))
    content = site.admin.file("values", format)
    assert read(content, format)[-1] == ["3001", rare]
    assert (b'"\t=1+1"' in content) == ((format, rare) == ("csv", "=1+1"))


def test_a_file_may_have_no_text_column(deploy, people, person, format):
    site = deploy(people(fields=[Integer("id", "Id", person.c.id)]))
    rows = read(site.admin.file("people", format), format)
    assert [int(cell) for (cell,) in rows[1:]] == [1, 2, 3, 4, 5]


def test_headers_and_names_are_text_too(deploy, people, person, format):
    labels = ["=1+1", "＝1", " @SUM(1)", 'a,"b"', "<r>x</r>", "_x0041_"]
    fields = [Text(f"f{index}", label, person.c.name) for index, label in enumerate(labels)]
    site = deploy(people(label="=cmd|'/c [x]:*?'", fields=fields))
    task = site.admin.submit("people", format)
    content = site.admin.download(task)
    assert read(content, format)[0] == labels
    assert b'"\t=1+1"' in content if format == "csv" else b"<f>" not in everything_in(content)
    assert task["file_name"].startswith("cmd_c_x-")


def test_one_bom_and_one_header_over_three_shards(deploy, values):
    site = deploy(values(sa.Text, ["张三😀"] * 5), shard_rows=2)
    content = site.admin.file("values").replace(b'"', b"")  # The quotes are its mark.
    assert (
        content
        == codecs.BOM_UTF8 + ("Id,V\r\n" + "".join(f"{n},张三😀\r\n" for n in range(1, 6))).encode()
    )


def test_no_rows_is_a_valid_file_with_its_header(site, format):
    assert site.admin.export("people", format, {"ids": []}) == [["Id", "Name", "Phone"]]


def test_a_blank_row_of_a_single_column_is_still_a_row(deploy, people, person):
    site = deploy(people(fields=[Text("dept", "Dept", person.c.dept)]))
    assert site.admin.export("people") == [["Dept"], ["10"], ["10"], ["20"], ["20"], [""]]


def test_a_value_too_long_for_a_cell_fails_with_its_place_and_advice(db, deploy, values):
    cells = ["张" * 32_767, "😀" * 16_384]
    site = deploy(scene := values(sa.Text, cells))
    error = site.admin.failure("values", "xlsx")
    assert error["code"] == "cell_too_long"
    assert "row 2 (key '2'), V" in error["detail"]
    assert "Use CSV" in error["detail"]
    assert site.admin.export("values")[2][1] == cells[1]
    db.execute(scene.rows.delete().where(scene.rows.c.id == 2))
    assert site.admin.export("values", "xlsx")[1][1] == cells[0]


@pytest.mark.slow
@pytest.mark.backends("sqlite", "postgresql")
def test_one_row_more_than_a_sheet_holds_starts_a_second(db, deploy):
    table = db.table("many", {"id": sa.Integer})
    db.fill("many", 1_048_576, "n")
    db.execute("CREATE UNIQUE INDEX many_id ON many (id)")
    fields = [Integer("id", "Id", table.c.id)]
    site = deploy(
        Scene("many", source=db.source(), rows=table, key=table.c.id, scope=UNSCOPED, fields=fields)
    )
    first, second = read_sheets(site.admin.file("many", "xlsx"))
    assert first == [["Id"], *([n] for n in range(1, 1_048_576))]
    assert second == [["Id"], [1_048_576]]


@pytest.mark.slow
def test_a_sheet_of_over_four_gibibytes_is_a_valid_zip_entry():
    """An export of this size would take too long, so this test calls the zip writer directly."""
    block, out = Block.deflated(0, 0, [bytes(1 << 24)]), io.BytesIO()
    archive = Archive(out)
    archive.add("large", [block] * 257)
    archive.add("small", [Block.deflated(0, 0, [b"after"])])
    archive.close()
    with zipfile.ZipFile(out) as opened, opened.open("large") as large:
        assert sum(len(chunk) for chunk in iter(lambda: large.read(1 << 24), b"")) == 257 << 24
        assert opened.read("small") == b"after"


@pytest.mark.parametrize("backend", ["postgresql"])
def test_copy_and_the_portable_path_give_the_same_bytes(db, deploy, every_kind, format):
    table, declare = every_kind
    db.insert(
        table, SAMPLE + [(n, text, *SAMPLE[0][2:]) for n, text in enumerate(FORMULAS + AWKWARD, 4)]
    )
    files = []
    for copy, verb in [(True, "COPY"), (False, "SELE")]:
        running = Text("verb", "Verb", sa.func.left(sa.func.current_query(), 4))
        site = deploy(
            declare(copy=copy),
            replace(declare(copy=copy), name="path", fields=[running]),
            shard_rows=5,
            marks=False,
        )
        assert site.admin.column("path")[0] == verb
        files.append(site.admin.file("kinds", format))
    assert files[0] == files[1]


_PIECES = [
    "=",
    "-",
    "\t",
    "\r",
    "\n",
    '"',
    ",",
    " ",
    "0",
    "1",
    "E",
    "_x",
    "000B",
    "_",
    "<",
    "&",
    "\x0b",
    "\ufffe",
]
_TEXT = st.text(st.characters(codec="utf-8", min_codepoint=1)) | st.lists(
    st.sampled_from(_PIECES)
).map("".join)
_WHOLE = st.integers(-(2**63), 2**63 - 1)
_TIMES = st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30)).map(
    lambda time: time.replace(tzinfo=UTC)
)
_ROW = st.tuples(
    *(
        st.none() | kind
        for kind in (_TEXT, _WHOLE, _WHOLE, st.integers(1 - 10**14, 10**14 - 1), _TIMES)
    )
)


@pytest.mark.slow
def test_any_text_and_any_number_reads_back(db, deploy, every_kind):
    table, declare = every_kind
    site = deploy(declare(), shard_rows=25)

    def as_shown(cell, places):
        if isinstance(cell, float | int):
            return f"{Exact(repr(cell)):.{places}f}"
        return f"{cell} 00:00:00" if type(cell) is date else str(cell)

    @settings(max_examples=25)
    @given(st.lists(_ROW, min_size=20, max_size=60))
    def check(rows):
        db.execute(table.delete())
        stored, expected = [], []
        for n, (text, whole, cents, thousandths, time) in enumerate(rows):
            exact = thousandths and Exact(thousandths).scaleb(-3)
            stored.append((n, text, whole, cents, exact, None, time, None))
            expected.append(
                [
                    text or "",
                    "" if whole is None else str(whole),
                    "" if cents is None else f"{Exact(cents).scaleb(-2):.2f}",
                    "" if exact is None else f"{exact:.3f}",
                    "",
                    time.replace(tzinfo=None).isoformat(" ", "seconds") if time else "",
                ]
            )
        db.insert(table, stored)
        for profile in ("excel", "raw"):
            assert [
                row[1:7]
                for row in read_csv(site.admin.file("kinds", csv_profile=profile), profile)[1:]
            ] == expected
        sheet = site.admin.export("kinds", "xlsx")[1:]
        assert [list(map(as_shown, row[1:7], (0, 0, 2, 3, 0, 0))) for row in sheet] == expected

    check()
