"""A CSV file with another separator holds the same values, and is guarded and traced alike."""

import csv
import io

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from exportgate import UNSCOPED, Money, Scene, Text
from exportgate.cli import build_command
from tests.support.files import read_xlsx
from tests.support.server import environment_of, serving
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite")
each_separator = pytest.mark.parametrize("separator", [",", ";", "\t", "|"])

TEXTS = ["a,b", "a;b", "a\tb", "a|b", "|", '"|"', "a\r\nb", "=1+1", "|=1+1", "\tx", "张三", ""]


def rows_of(content, separator):
    text = io.StringIO(content.decode("utf-8-sig"), newline="")
    return list(csv.reader(text, delimiter=separator, strict=True))


@pytest.fixture
def start(db, deploy):
    def started(notes, **settings):
        columns = {"id": sa.Integer, "note": sa.Text, "city": sa.Text, "fen": sa.Integer}
        rows = [(n, note, "Shenzhen", -n * 1234) for n, note in enumerate(notes, 1)]
        table = db.table("thing", columns, rows)
        fields = [
            Text("id", "Id", table.c.id, identifying=True),
            Text("note", "Note|a;b", table.c.note),
            Text("city", "City", table.c.city),
            Money("sum", "Sum", table.c.fen, cents=True),
        ]
        parts = {"rows": table, "key": table.c.id, "scope": UNSCOPED, "fields": fields}
        return deploy(Scene("things", source=db.source(), **parts), shard_rows=25, **settings)

    return started


@each_separator
def test_values_and_guards_are_the_same_with_any_separator(start, separator):
    site = start(TEXTS * 3)
    raw = site.admin.file("things", csv_separator=separator, csv_profile="raw")
    header, *rows = rows_of(raw, separator)
    assert header == ["Id", "Note|a;b", "City", "Sum"]
    assert rows[0] == ["1", "a,b", "Shenzhen", "-12.34"]
    assert [row[1] for row in rows] == TEXTS * 3

    guarded = rows_of(site.admin.file("things", csv_separator=separator), separator)
    expected = [f"\t{text}" if text in ("=1+1", "\tx") else text for text in TEXTS * 3]
    assert [row[1] for row in guarded[1:]] == expected


def test_a_bar_needs_quotes_only_where_it_separates(start):
    site = start(["a|b"], marks=False)
    assert site.admin.file("things").endswith(b"\n1,a|b,Shenzhen,-12.34\r\n")
    assert site.admin.file("things", csv_separator="|").endswith(b'\n1|"a|b"|Shenzhen|-12.34\r\n')


@pytest.mark.slow
@each_separator
@pytest.mark.parametrize("note", ["a|b", "1,2,3,4,5,6;7;8;9;0;1;2", None])
def test_some_lines_name_their_export_with_any_separator(start, separator, note):
    site = start([note] * 80)
    site.admin.file("things", csv_separator=separator)
    task = site.admin.submit("things", csv_separator=separator)
    lines = site.admin.download(task).splitlines(keepends=True)

    leak = b"".join(lines[20:60])
    answer = ok(site.security.call("POST", "/export-inquiries", files={"file": leak}))
    (match,) = answer["matches"]
    assert (answer["verdict"], match["task_id"]) == ("marked", task["id"])
    assert match["evidence"][0]["explained_rows"] == 40


@pytest.mark.parametrize("separator", ["", " ", "tab", ";;", '"', "，", 9])
def test_any_other_separator_is_refused(start, separator):
    answer = start(["a"]).admin.request("things", csv_separator=separator)
    assert "csv_separator" in refused(answer, 422, "invalid_request")["detail"]


def test_the_separator_is_recorded_and_other_formats_ignore_it(start):
    site = start(["a"])
    task = site.admin.submit("things", "xlsx", csv_separator=";")
    assert task["options"] == {"csv_separator": ";"}
    assert read_xlsx(site.admin.download(task))[1] == ["1", "a", "Shenzhen", -12.34]
    assert site.admin.submit("things", csv_separator=",")["options"] == {}


@pytest.mark.slow
def test_the_command_takes_a_separator(db, place, tmp_path):
    db.table("item", {"id": sa.Integer, "name": sa.Text}, [(1, "a")])
    environment = environment_of(place | {"workers": 1})
    with serving("serve", "tests.engine.served_app", SAMPLE_URL=db.url, **environment) as server:

        def export(separator):
            arguments = ["export", "wide", "--url", server.url, "--token", "admin"]
            arguments += ["--separator", separator, "--out", str(tmp_path / "out.tsv")]
            return CliRunner().invoke(build_command(), arguments)

        assert export("tab").exit_code == 0
        assert rows_of((tmp_path / "out.tsv").read_bytes(), "\t") == server.admin.export("wide")
        for wrong in (":", ""):
            assert "must be ',', ';', '|' or tab" in str(export(wrong).exception)
