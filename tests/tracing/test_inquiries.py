"""Marks change no value.

An inquiry names the right export, says how sure it is, and never names a wrong one.
"""

import csv
import gzip
import hashlib
import io
import zipfile
from copy import copy
from datetime import datetime, timedelta

import openpyxl
import polars as pl
import pytest
import sqlalchemy as sa
from siphashc import siphash
from typer.testing import CliRunner

from exportgate import UNSCOPED, AtLeast, AtMost, DateTime, Money, Policy, Scene, Text, masks
from exportgate.cli import build_command
from exportgate.keys import Key
from exportgate.marks.ledger import FieldFingerprints
from exportgate.marks.rows import Hasher, fingerprints, mark_words, marking_secret
from exportgate.marks.trace_code import as_typed, is_valid, trace_code
from tests.support.files import read, read_csv
from tests.support.server import environment_of, serving
from tests.support.site import ok, refused

pytestmark = pytest.mark.slow  # Each upload is read in a process of its own.

IDS = {
    "long ids": lambda n: f"8986000000000000{n:04}",
    "Chinese text": lambda n: f"示例（{n}）号",
    "leading zeros": lambda n: f"{n:05}",
}


@pytest.fixture
def start(db, deploy):
    columns = {
        "id": sa.Integer,
        "code": sa.Text,
        "note": sa.Text,
        "at": sa.DateTime,
        "fen": sa.Integer,
        "city": sa.Text,
    }
    notes = ["plain", 'a "quoted", text', "two\nlines", "", None, "=1+1", "深圳市南山区"]
    table = db.table("thing", columns)

    def started(code=IDS["long ids"], by="code", **settings):
        db.execute(table.delete())
        when = datetime(2024, 2, 1, 3, 4, 5)
        db.insert(
            table,
            [
                (
                    n,
                    code(n) if n != 50 else None,
                    notes[n % 7],
                    when + timedelta(n),
                    n * 1234 + n**3 % 997,  # Sums that followed from the id would be no evidence.
                    "Shenzhen",
                )
                for n in range(1, 81)
            ],
        )
        fields = [
            Text("secret", "Secret", table.c.code, identifying=True, mask=masks.Keep(0, 0)),
            Text("code", "Code", table.c.code, identifying=by == "code"),
            Text("note", "Note", table.c.note),
            DateTime("at", "At", table.c.at, identifying=by == "at"),
            Money("sum", "Sum", table.c.fen, cents=True),
            Text("city", "City", table.c.city),
        ]
        filters = {"min": AtLeast(table.c.id), "max": AtMost(table.c.id)}
        parts = {
            "rows": table,
            "key": table.c.id,
            "scope": UNSCOPED,
            "fields": fields,
            "filters": filters,
        }
        site = deploy(Scene("things", source=db.source(), **parts), shard_rows=30, **settings)
        site.admin.grant("sales", "things", [field.key for field in fields])
        for login in ("ann", "bob"):
            site.host.add(
                login, roles=["sales"], permissions=["export:things"], email=f"{login}@example.com"
            )
        return site

    return started


@pytest.fixture
def site(start):
    return start()


def export(site, format="csv", login="ann", **filters):
    task = site.user(login).submit("things", format, filters)
    return task["id"], site.user(login).download(task)


def inquire(site, content=None, **form):
    return site.security.call(
        "POST", "/export-inquiries", files={"file": content} if content else None, data=form
    )


def named(site, content=None, **form):
    answer = ok(inquire(site, content, **form))
    return answer["verdict"], [match["task_id"] for match in answer["matches"]]


def code_of(site, task_id):
    return site.sql("SELECT trace_code FROM tb_export_marks WHERE task_id = :id", id=task_id)[0][0]


def resaved(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    """A new workbook of cells that keep their fonts."""
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                sheet.cell(number, column, getattr(cell, "value", cell)).font = copy(
                    getattr(cell, "font", sheet["A1"].font)
                )
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def cells_of(content):
    return [list(row) for row in openpyxl.load_workbook(io.BytesIO(content)).active.rows]


def test_marked_and_unmarked_files_read_back_to_the_same_cells(start, format):
    marked, unmarked = (export(start(marks=marks), format)[1] for marks in (True, False))
    assert read(marked, format) == read(unmarked, format)
    assert marked != unmarked
    if format == "xlsx":
        shown = [
            [
                [(cell.number_format, cell.alignment.wrap_text) for cell in row]
                for row in cells_of(file)
            ]
            for file in (marked, unmarked)
        ]
        assert shown[0] == shown[1]


def test_a_retry_gives_the_same_marks(site, format):
    task = site.user("ann").submit("things", format)
    site.service.work()
    batches = {path: path.read_bytes() for path in site.stored_files()}
    for _ in range(3):
        site.service.work()
    first = {
        path.parent.name[:-2]: path.read_bytes()
        for path in site.stored_files()
        if path.name == "part"
    }
    site.sql("DELETE FROM tb_export_step WHERE stage = 'finalize'")
    site.sql(
        "UPDATE tb_export_step SET due_at = (SELECT created_at FROM tb_export_task)"
        " WHERE stage = 'shard'"
    )
    site.sql("UPDATE tb_export_task SET shards_done = 0")
    for path, content in batches.items():
        path.write_bytes(content)
    for _ in range(3):
        site.service.work()
    again = {
        path.parent.name[:-2]: path.read_bytes()
        for path in site.stored_files()
        if path.parent.name.endswith("-2")
    }
    assert (len(first), again) == (3, first)
    assert site.user("ann").finish(task)["status"] == "completed"


def test_a_task_records_which_marks_it_could_carry(site):
    def marks(format):
        return site.user("ann").finish(site.user("ann").submit("things", format))["marks"]

    whole = ["property", "defined_name", "style_name", "note", "footer", "background", "height"]
    assert (marks("xlsx")["layers"], marks("csv")["layers"]) == (
        [*whole, "colour", "ledger"],
        ["quoting", "ledger"],
    )
    assert (marks("csv")["field"], 4 < marks("csv")["bits_per_row"] < 5) == ("code", True)
    ledgers = [
        hashlib.sha256(path.read_bytes()).hexdigest()
        for path in (site.gate.settings.data_dir / "files/ledger").glob("*/*")
    ]
    assert ledgers == [event["ledger_sha256"] for event in site.events("export.completed")]
    site.admin.grant("sales", "things", ["code"])
    assert marks("csv") == {
        "v": 1,
        "layers": ["ledger"],
        "field": "code",
        "fields": ["code"],
        "companions": 0,
        "bits_per_row": 0,
    }
    site.admin.grant("sales", "things", ["secret", "note"])
    assert (marks("csv")["layers"], marks("xlsx")["layers"]) == (["quoting"], whole)


def test_the_answer_says_why_and_who(start, format):
    site = start(policy=Policy(approval_rows=10))
    export(site, format, "bob", max=5)
    task = site.approved(site.user("ann").submit("things", format, {"max": "60"}, reason="audit"))
    content = site.user("ann").download(task)
    assert (
        named(site, content)
        == named(site, text=f" {hashlib.sha256(content).hexdigest().upper()}  leak.csv\n")
        == ("exact_file", [task["id"]])
    )
    answer = ok(
        inquire(site, content + b"\r\n" if format == "csv" else workbook(cells_of(content)))
    )
    (match,) = answer["matches"]
    assert (answer["verdict"], match["account"]["name"], match["filters"]) == (
        "marked",
        "Sample ann",
        {"max": "60"},
    )
    assert (match["approval"]["account_id"], [one["ip"] for one in match["downloads"]]) == (
        "security",
        ["203.0.113.7"],
    )
    assert "less than 1 in 10^" in match["evidence"][0]["detail"]
    assert match["evidence"][0]["chance"] < 1e-6
    made = site.events("inquiry.made")[-1]
    assert (made["account_id"], made["verdict"], made["task_ids"]) == (
        "security",
        "marked",
        [task["id"]],
    )
    assert IDS["long ids"](0)[:-4] not in site.everything_stored()


def test_a_csv_as_people_handle_it_gives_the_same_answer(site):
    export(site, login="bob")
    task_id, content = export(site)
    header, *lines = content.split(b"\r\n")
    simple = [line.split(b",") for line in lines if line.count(b",") == 5]
    for leak in [
        b"Report, for March\n\n" + header + b"\n,,,,,\n\n" + b"\n".join(reversed(lines)),
        b"\r".join(lines[:30] * 9),
        b"\n".join(b"> " + line for line in lines),
        b"a;b\n" + b"\n".join(b";".join(cells) for cells in simple),
        b"\n".join(b"\t".join(cells[::-1][:-1]) for cells in simple),
        b"\n".join(lines[5:30])[9:],
    ]:
        assert named(site, leak) == named(site, text=leak.decode()) == ("marked", [task_id]), leak[
            :200
        ]
    for encoding in ("GB18030", "UTF-16"):
        recoded = content.decode("utf-8-sig").encode(encoding)
        assert named(site, recoded) == ("marked", [task_id])
        assert named(site, recoded, encoding=encoding) == ("marked", [task_id])


def test_a_workbook_as_people_handle_it_gives_the_same_answer(site):
    export(site, "xlsx", "bob")
    task_id, content = export(site, "xlsx")
    rows = cells_of(content)[1:]
    for sheets in [
        [[["Title"], [], ["a", "b"], *(row[::-1] for row in rows), [], ["Total"]]],
        [[["cover"]], rows[:10]],
        [[[row[1]] for row in rows[:10]]],
    ]:
        assert named(site, workbook(*sheets)) == ("marked", [task_id])


def test_two_exports_merged_give_both(site, format):
    (one, first), (other, second), _ = (
        export(site, format, login) for login in ("ann", "bob", "bob")
    )
    merged = (
        first + second if format == "csv" else workbook(cells_of(first) + cells_of(second)[40:])
    )
    verdict, task_ids = named(site, merged)
    assert (verdict, sorted(task_ids)) == ("marked", sorted([one, other]))


@pytest.mark.parametrize("kind", [*IDS, "times"])
def test_without_a_mark_the_ledger_gives_candidates_and_never_more(start, kind):
    site = start(IDS[kind]) if kind in IDS else start(by="at")
    (everything, _) = export(site, login="bob")
    (narrow, content) = export(site, max=30)
    _ = export(site, min=31)
    rows = read_csv(content)
    if kind == "times":
        rows[1:] = [
            [
                *row[:3],
                "{0.year}/{0.month}/{0.day} {0.hour}:{0:%M:%S}".format(
                    datetime.fromisoformat(row[3])
                ),
                *row[4:],
            ]
            for row in rows[1:]
        ]
    elif kind != "long ids":
        rows = [[cell.lstrip("0").replace("（", "(") for cell in row] for row in rows]
    for dialect in ({}, {"quoting": csv.QUOTE_ALL}, {"delimiter": ";"}, {"delimiter": "\t"}):
        assert named(site, text=resaved(rows, **dialect)) == ("candidates", [narrow, everything])


def test_too_few_rows_or_one_row_many_times_is_no_mark_and_strange_rows_no_match(site):
    task_id, content = export(site)
    lines = content.split(b"\r\n")
    assert named(site, b"\n".join(lines[1:3] * 2)) == ("candidates", [task_id])
    assert named(site, b"\n".join(lines[1:2] * 500))[0] != "marked"
    assert named(site, text="a,b\n1,2\n3,4") == named(site, text="0" * 64) == ("no_match", [])
    assert "rounded" in ok(inquire(site, text="8.986E+19,plain\n8.986E+19,more"))["notes"][0]


def test_a_trace_code_alone_is_a_candidate_and_a_mistyped_one_says_so(site):
    export(site, "xlsx")
    task_id, content = export(site, "xlsx")
    code, book = code_of(site, task_id), openpyxl.load_workbook(io.BytesIO(content))
    sheet = book.active
    places = [
        book.custom_doc_props["Trace"].value,
        book.defined_names["ExportTrace"].value,
        sheet["A1"].style,
    ]
    assert all(
        code in place for place in [*places, sheet["A1"].comment.text, sheet.oddFooter.right.text]
    )
    assert sheet.oddFooter.left.text == "Sample ann (ann) 2026-03-01 04:00"
    for typed in (
        code,
        f"追踪码：{code.lower()}",
        f" Trace {code.lower()}\n",
        code.replace("-", ""),
        code.replace("-", " ").replace("8", "B").replace("5", "S"),
        *(code[:place] + "O" + code[place + 1 :] for place in (0, 6, 13)),
        *(code[:place] + extra + code[place:] for place, extra in ((2, "S"), (8, "O"), (14, "&"))),
        code[:6] + code[5].lower() + code[6:].replace("-", " -"),
    ):
        assert named(site, text=typed) == ("candidates", [task_id])
    other = "A" if code[0] != "A" else "C"
    for wrong in ("OO" + code[2:], other + code[1:], other + "O" + code[2:]):
        refused(inquire(site, text=wrong), 422, "code_mistyped")


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("7JJH-X267-KKC7&", "7JJH-X267-KKC7"),
        ("EMHM-MTFOT-JJ6T", "EMHM-MTFT-JJ6T"),
        ("TTH5-TtHX8 -W926", "TTH5-THX8-W926"),
    ],
)
def test_a_typed_code_with_two_valid_readings_keeps_the_right_one(typed, code):
    assert code in as_typed(typed)


def test_a_code_on_rows_that_its_export_never_held_is_a_conflict(site):
    (coded, _), (source, content) = export(site, "xlsx", max=20), export(site, min=40)
    planted = f"Trace {code_of(site, coded)}\n" + resaved(read_csv(content))
    assert named(site, text=planted) == ("conflict", [coded, source])


def test_inquiries_outlast_the_file_a_rotation_and_in_part_the_ledger(start, place):
    site = start(ledger_days=10)
    task_id, content = export(site)
    marked, plain = content + b"\n", resaved(read_csv(content)).encode()
    site.let_days_pass(9)
    assert site.stored_files() == []
    rotated = CliRunner().invoke(build_command(), ["rotate-key"], env=environment_of(place))
    assert rotated.exit_code == 0
    site = start()
    assert [named(site, marked), named(site, plain)] == [
        ("marked", [task_id]),
        ("candidates", [task_id]),
    ]
    site.let_days_pass(12)
    assert list((place["data_dir"] / "files" / "ledger").iterdir()) == []
    assert [event["task_id"] for event in site.events("ledger.expired")] == [task_id]
    assert named(site, marked) == ("marked", [task_id])
    answer = ok(inquire(site, plain))
    assert (answer["verdict"], "past their retention" in answer["notes"][0]) == ("no_match", True)


def test_an_inquiry_needs_its_permission_and_stays_in_its_tenant(site):
    _, content = export(site)
    refused(
        site.user("ann").call("POST", "/export-inquiries", files={"file": content}),
        403,
        "permission_denied",
    )
    site.host.add("security", super_admin=True, tenant="other")
    assert named(site, content) == named(site, content + b"\n") == ("no_match", [])


@pytest.mark.parametrize("backend", ["sqlite"])
def test_what_cannot_be_read_is_refused_with_its_cause(site):
    def zipped(sizes):
        with zipfile.ZipFile(
            file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive:
            for name, size in sizes.items():
                archive.writestr(name, bytes(size))
        return file.getvalue()

    _, content = export(site, "xlsx")
    too_large = zipped({"xl/workbook.xml": 9, "xl/sharedStrings.xml": 201 << 20})
    for upload, status, code in [
        (b"%PDF-1.7", 422, "upload_unreadable"),
        (b"\xd0\xcf\x11\xe0 cut off", 422, "upload_unreadable"),
        (b"Rar!\x1a\x07", 422, "upload_kind_unsupported"),
        (gzip.compress(content)[:-200], 422, "upload_unreadable"),
        (content[:-200], 422, "upload_unreadable"),
        (zipped({"xl/workbook.xml": 9}), 422, "upload_unreadable"),
        (too_large, 413, "upload_unpacks_too_large"),
        (None, 422, "invalid_request"),
    ]:
        refused(inquire(site, upload), status, code)
    refused(inquire(site, b"a,b", encoding="zip"), 422, "unknown_encoding")
    too_long = {"Content-Type": "multipart/form-data; boundary=x", "Content-Length": str(201 << 20)}
    refused(
        site.security.call("POST", "/export-inquiries", content=b"", headers=too_long),
        413,
        "upload_too_large",
    )


@pytest.mark.parametrize("backend", ["sqlite"])
def test_the_command_tells_the_answer(db, place, tmp_path):
    db.table("item", {"id": sa.Integer, "name": sa.Text}, [(1, "a")])
    with serving(
        "serve",
        "tests.engine.served_app",
        SAMPLE_URL=db.url,
        **environment_of(place | {"workers": 1}),
    ) as server:
        content = server.admin.file("wide")
        leak = tmp_path / "leak.csv"
        leak.write_bytes(content)
        for argument in (str(leak), hashlib.sha256(content).hexdigest(), "-"):
            arguments = ["trace", argument, "--url", server.url, "--token", "security"]
            said = CliRunner().invoke(build_command(), arguments, content).stdout
            assert said.startswith("exact_file: ")
            assert "by Sample Admin from 127.0.0.1" in said


def test_the_keyed_formats_never_change():
    key = Key("sample-master-secret-of-32-chars")
    hashes = Hasher(key, None, "things", "code").hashes([b"42"])
    secret = key.derive('fingerprint/["", "things", "code"]')
    assert hashes == hashlib.blake2b(b"42", key=secret, digest_size=16).digest()
    pinned = [
        trace_code(key, "task"),
        fingerprints(hashes).hex(),
        mark_words(marking_secret(key), "task", hashes).hex(),
    ]
    assert pinned == ["Y44M-AHEN-P9T6", "64750a21a343ee1e", "fe8873ea0684878a"]
    wrong = [
        pinned[0][:place] + letter + pinned[0][place + 1 :]
        for place in (0, 6, 13)
        for letter in "23456789ACEFHJKMNPRTWXY"
    ]
    assert {code for code in wrong if is_valid(code)} == {pinned[0]}


def test_the_further_kinds_of_fingerprint_never_change():
    key = Key("sample-master-secret-of-32-chars")
    of_field = FieldFingerprints(key, None, "things", "code")
    secret = key.derive('fingerprint/["", "things", "code (pair)"]')[:16]
    pair = of_field.of_pairs([("42", "深\0圳")])
    assert pair == siphash(secret, "42\x1f深\0圳".encode()).to_bytes(8, "little")
    pinned = [pair, of_field.of_loose(["42"]), of_field.of_common([("42", 4)])]
    assert [one.hex() for one in pinned] == [
        "33289be5cbd520b0",
        "0fc6f8a051b7156b",
        "ee0a1757c77418ce",
    ]
    secret = key.derive('fingerprint/["", "things", "code (predictable pair)"]')[:16]
    predictable = of_field.of_pairs([("42", "INV-42")], predictable=True)
    assert predictable == siphash(secret, b"42\x1fINV-42").to_bytes(8, "little")
    with_code = of_field.loose(pl.Series(["+47 22 34 56 78"]))
    assert with_code == of_field.of_loose(["4722345678", "22345678+"])


def test_rows_that_no_mark_explains_are_counted_and_long_ids_are_found_among_strangers(site):
    task_id, content = export(site)
    strangers = "".join(f"x,{n},y,z,1,2\n" for n in range(200))
    answer = ok(inquire(site, content + strangers.encode()))
    assert (answer["verdict"], "rows that were tried carry no mark" in answer["notes"][0]) == (
        "marked",
        True,
    )
    ids = [row[1] for row in read_csv(content)[1:9]]
    for pasted in (strangers + "".join(f"x,'{id_},y,z,1,2\n" for id_ in ids), " ".join(ids)):
        assert named(site, text=pasted) == ("candidates", [task_id])


def test_without_an_identifying_field_the_most_varied_text_carries_the_marks(start, format):
    site = start(by=None)
    site.admin.grant("sales", "things", ["secret", "note", "code", "city"])
    export(site, format, "bob")
    task_id, content = export(site, format)
    assert site.user("ann").task({"id": task_id})["marks"]["field"] == "code"
    leak = (
        b"".join(content.splitlines(keepends=True)[3:45])
        if format == "csv"
        else workbook(cells_of(content)[3:20])
    )
    assert named(site, leak) == ("marked", [task_id])
