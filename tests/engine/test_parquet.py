"""A Parquet file has real types, holds each value exactly or fails, and can be traced."""

import errno
import io
import math
import re
import zipfile
from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal as Exact

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import pyzipper
import sqlalchemy as sa

from exportgate import (
    UNSCOPED,
    AtMost,
    Boolean,
    Choice,
    Date,
    DateTime,
    Decimal,
    Group,
    Integer,
    Money,
    Number,
    Scene,
    Text,
    masks,
)
from tests.support.mail import running_smtp
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite")
everywhere = pytest.mark.parametrize("backend", ["sqlite", "postgresql", "mariadb"])

ADDRESS = "ann@example.com"
ZONE = "Europe/Berlin"
# The clocks go back between these two, so both show as 02:30.
FIRST_HALF_PAST = datetime(2024, 10, 27, 0, 30, tzinfo=UTC)
SECOND_HALF_PAST = datetime(2024, 10, 27, 1, 30, tzinfo=UTC)
SCHEMA = pa.schema(
    {
        "Id": pa.int64(),
        "文本": pa.large_string(),
        "Phone": pa.large_string(),
        "Whole": pa.int64(),
        "Money": pa.decimal128(38, 2),
        "Exact": pa.decimal128(38, 3),
        "Float": pa.float64(),
        "Day": pa.date32(),
        "Time": pa.timestamp("us", ZONE),
        "Flag": pa.bool_(),
        "Choice": pa.large_string(),
        "Hidden": pa.bool_(),
    }
)


def table_of(content):
    return pq.read_table(io.BytesIO(content))


def scene_of(db, table, fields):
    filters = {"max": AtMost(table.c.id)}
    parts = {"rows": table, "key": table.c.id, "scope": UNSCOPED, "filters": filters}
    return Scene("things", source=db.source(), fields=fields, **parts)


@pytest.fixture
def every_kind(db):
    columns = {"id": sa.Integer, "text": sa.Text, "phone": sa.Text, "whole": sa.BigInteger}
    columns |= {"exact": sa.Numeric(14, 3), "ratio": sa.Double, "day": sa.Date}
    columns |= {"time": sa.DateTime(timezone=True), "flag": sa.Boolean}
    first = (1, "=1+1", "13800000001", 1, Exact("-0.5"), 1 / 3, date(1899, 12, 31))
    second = (2, "", None, 2**63 - 1, Exact("12345678901.125"), 1e300, date(9999, 12, 31))
    rows = [(*first, FIRST_HALF_PAST, True), (*second, SECOND_HALF_PAST, False), (3, *[None] * 8)]
    table = db.table("thing", columns, rows)
    fields = [
        Integer("id", "Id", table.c.id, identifying=True),
        Text("text", "文本", table.c.text),
        Text("phone", "Phone", table.c.phone, mask=masks.PHONE),
        Integer("whole", "Whole", table.c.whole),
        Money("cents", "Money", table.c.whole, cents=True),
        Decimal("exact", "Exact", table.c.exact, places=3),
        Number("ratio", "Float", table.c.ratio),
        Date("day", "Day", table.c.day),
        DateTime("time", "Time", table.c.time),
        Boolean("flag", "Flag", table.c.flag, yes="是", no="否"),
        Choice("choice", "Choice", table.c.id, {1: "一"}),
        Boolean("hidden", "Hidden", table.c.flag, visible_to=lambda viewer: False),
    ]
    return scene_of(db, table, fields)


@everywhere
@pytest.mark.lengthy
def test_each_value_has_its_real_type(deploy, every_kind):
    table = table_of(deploy(every_kind, timezone=ZONE).admin.file("things", "parquet"))
    assert table.schema == SCHEMA
    instants = table["Time"].cast(pa.timestamp("us", "UTC"))
    assert instants.to_pylist() == [FIRST_HALF_PAST, SECOND_HALF_PAST, None]
    assert table.drop_columns("Time").to_pydict() == {
        "Id": [1, 2, 3],
        "文本": ["=1+1", "", None],
        "Phone": ["138****0001", None, None],
        "Whole": [1, 2**63 - 1, None],
        "Money": [Exact("0.01"), Exact("92233720368547758.07"), None],
        "Exact": [Exact("-0.5"), Exact("12345678901.125"), None],
        "Float": [1 / 3, 1e300, None],
        "Day": [date(1899, 12, 31), date(9999, 12, 31), None],
        "Flag": [True, False, None],
        "Choice": ["一", "2", "3"],
        "Hidden": [None, None, None],
    }


def test_shards_and_an_empty_export_give_the_same_schema(deploy, every_kind, tmp_path):
    whole = table_of(deploy(every_kind, timezone=ZONE).admin.file("things", "parquet"))
    site = deploy(every_kind, timezone=ZONE, shard_rows=1)
    content = site.admin.file("things", "parquet")
    assert table_of(content) == whole
    assert table_of(site.admin.file("things", "parquet", {"max": 0})) == SCHEMA.empty_table()

    path = tmp_path / "things.parquet"
    path.write_bytes(content)
    assert [str(type_) for type_ in duckdb.read_parquet(str(path)).types] == [
        *("BIGINT", "VARCHAR", "VARCHAR", "BIGINT", "DECIMAL(38,2)", "DECIMAL(38,3)", "DOUBLE"),
        *("DATE", "TIMESTAMP WITH TIME ZONE", "BOOLEAN", "VARCHAR", "BOOLEAN"),
    ]


def test_repeated_headers_are_numbered_and_groups_keep_their_types(db, deploy):
    table = db.table("thing", {"id": sa.Integer}, [(1,), (2,)])
    card = db.table("card", {"thing": sa.Integer, "slot": sa.Integer}, [(1, 1), (1, 2), (2, 2)])
    headers = ["Id", "ID", "Id", "Id (2)", "*", "^I.*$"]
    fields = [Integer(f"f{n}", header, table.c.id * n) for n, header in enumerate(headers)]
    members = [Integer("slot", "Slot", card.c.slot)]
    on = card.c.thing == table.c.id
    fields.append(Group("cards", "Cards", rows=card, on=on, slot=card.c.slot, fields=members))
    read = table_of(deploy(scene_of(db, table, fields)).admin.file("things", "parquet"))
    assert list(read.to_pydict().items()) == [
        ("Id", [0, 0]),
        ("ID (3)", [1, 2]),
        ("Id (4)", [2, 4]),
        ("Id (2)", [3, 6]),
        ("*", [4, 8]),
        ("^I.*$", [5, 10]),
        ("Slot 1", [1, None]),
        ("Slot 2", [2, 2]),
    ]


def stored_as_text(db, texts, field):
    """SQLite keeps any text in any column, so it stands in for the odd values of all databases."""
    table = db.table("thing", {"id": sa.Integer, "v": sa.Text}, enumerate(texts, 1))
    value = sa.type_coerce(table.c.v, sa.DateTime) if field is DateTime else table.c.v
    return scene_of(db, table, [field("v", "V", value)])


def test_a_float_is_read_as_any_version_of_sqlite_writes_it(db, deploy):
    texts = ["0.33333333333333331", "0.33333333333333332", "8770401989.326891"]
    content = deploy(stored_as_text(db, texts, Number)).admin.file("things", "parquet")
    assert table_of(content)["V"].to_pylist() == [1 / 3, 1 / 3, 8770401989.32689]


@pytest.mark.parametrize(
    ("field", "text", "type_"),
    [
        (Integer, str(2**63), "BIGINT"),
        (Decimal, "1" + "0" * 36, "DECIMAL(38, 2)"),
        (Number, str(2**53 + 1), "DOUBLE"),
        (Number, "12345678901234569", "DOUBLE"),
        (Number, "0.1234567890123456789", "DOUBLE"),
        (Date, "infinity", "DATE"),
        (Date, "0000-01-01", "DATE"),
        (Date, "2024-00-00", "DATE"),
        (DateTime, "-infinity", "TIMESTAMP"),
        (DateTime, "0000-01-01 00:00:00", "TIMESTAMP"),
    ],
)
def test_a_value_that_its_type_cannot_hold_fails_the_export(db, deploy, field, text, type_):
    site = deploy(stored_as_text(db, [None, text], field))
    error = site.admin.failure("things", "parquet")
    assert error["code"] == "value_out_of_range"
    assert f"key '2', V has a value that Parquet's type {type_} cannot" in error["detail"]
    assert site.stored_files() == []


def test_floats_may_be_endless_or_written_with_17_digits(db, deploy):
    texts = ["Infinity", "-Inf", "0.33333333333333331", "0.0000001", str(10**20), "NaN"]
    content = deploy(stored_as_text(db, texts, Number)).admin.file("things", "parquet")
    *numbers, last = table_of(content)["V"].to_pylist()
    assert numbers == [math.inf, -math.inf, 1 / 3, 1e-7, 1e20]
    assert math.isnan(last)


def test_the_first_and_last_times_of_any_zone_fit(db, deploy):
    texts = ["0001-01-01 00:00:00+08", "9999-12-31 23:59:59-05"]
    content = deploy(stored_as_text(db, texts, DateTime)).admin.file("things", "parquet")
    seconds = [int(datetime.fromisoformat(text).timestamp()) for text in texts]
    assert table_of(content)["V"].cast(pa.int64()).to_pylist() == [n * 10**6 for n in seconds]


@pytest.mark.lengthy
def test_long_values_make_short_row_groups(deploy, values):
    site = deploy(values(sa.Text, ["x" * 500_000] * 70))
    metadata = pq.read_metadata(io.BytesIO(site.admin.file("values", "parquet")))
    sizes = [metadata.row_group(n).num_rows for n in range(metadata.num_row_groups)]
    assert sum(sizes) == 70
    assert max(sizes) * 500_000 <= 16 << 20


def test_an_encrypted_file_is_an_aes_zip(deploy, every_kind):
    with running_smtp() as mail:
        site = deploy(every_kind, shard_rows=2, **mail.settings)
        site.host.add("ann", roles=["sales"], permissions=["export:things"], email=ADDRESS)
        site.admin.grant("sales", "things", ["id"])
        content = site.user("ann").file("things", "parquet", encrypt=True)
        (password,) = re.findall(r"(?:\w{5}-){3}\w{5}", "".join(mail.to(ADDRESS)))
    with pyzipper.AESZipFile(io.BytesIO(content)) as archive:
        (name,) = archive.namelist()
        assert name.endswith(".parquet")
        assert table_of(archive.read(name, password.encode()))["Id"].to_pylist() == [1, 2, 3]


@pytest.mark.lengthy
def test_a_full_disk_is_reported_as_such(deploy, every_kind, monkeypatch):
    site = deploy(every_kind)
    storage = site.service._parts.core.storage
    writing = storage.writing

    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    @contextmanager
    def full_for_the_file(key, durable=True):
        with writing(key, durable=durable) as file:
            yield Full() if durable else file

    monkeypatch.setattr(storage, "writing", full_for_the_file)
    assert site.admin.failure("things", "parquet")["code"] == "storage_unavailable"


def test_a_damaged_part_fails_the_export(deploy, every_kind):
    site = deploy(every_kind, shard_rows=1)

    def damage_earlier_parts(number):
        for path in site.stored_files():
            if path.name == "part":
                path.write_bytes(bytes(path.stat().st_size))

    site.in_each_shard(damage_earlier_parts)
    assert site.admin.failure("things", "parquet")["code"] == "part_damaged"


@pytest.fixture
def exported(db, deploy):
    """A site, a task and its file. An earlier export has only other rows than the last twenty."""
    rows = [(n, f"8986{n**5 * 7919:016}", n * 1234) for n in range(1, 61)]
    table = db.table("thing", {"id": sa.Integer, "code": sa.Text, "fen": sa.Integer}, rows)
    fields = [
        Text("code", "Code", table.c.code, identifying=True),
        Money("sum", "Sum", table.c.fen, cents=True),
    ]
    site = deploy(scene_of(db, table, fields), shard_rows=25)
    site.admin.file("things", "parquet", {"max": 30})
    task = site.admin.submit("things", "parquet")
    content = site.admin.download(task)
    return site, site.admin.task(task), content


def inquire(site, content):
    return site.security.call("POST", "/export-inquiries", files={"file": content})


def traced(site, content):
    answer = ok(inquire(site, content))
    layers = {one["task_id"]: [e["layer"] for e in one["evidence"]] for one in answer["matches"]}
    return answer["verdict"], layers


def written(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


def test_the_file_has_its_trace_code_and_a_ledger(exported):
    site, task, content = exported
    assert task["marks"]["layers"] == ["property", "ledger"]
    assert traced(site, content) == ("exact_file", {task["id"]: ["sha256"]})
    code = pq.read_metadata(io.BytesIO(content)).metadata[b"exportgate.trace_code"]
    assert traced(site, code) == ("candidates", {task["id"]: ["trace_code"]})
    items = ok(site.security.post("/export-lookups", {"value": f"8986{60**5 * 7919:016}"}))["items"]
    assert [item["task_id"] for item in items] == [task["id"]]


@pytest.mark.slow
def test_a_file_that_another_tool_filtered_is_traced(exported, tmp_path):
    site, task, content = exported
    by_ledger = ("candidates", {task["id"]: ["ledger"]})
    (tmp_path / "in.parquet").write_bytes(content)
    rows = duckdb.read_parquet(str(tmp_path / "in.parquet")).filter('"Sum" > 500')
    rows.select('"Sum", "Code" AS other').write_parquet(str(tmp_path / "out.parquet"))
    assert traced(site, (tmp_path / "out.parquet").read_bytes()) == by_ledger

    last = table_of(content).slice(40)
    nested = pa.table({"*": [{"codes": [code.encode()]} for code in last["Code"].to_pylist()]})
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("part-0", written(nested, compression="gzip"))
    assert traced(site, packed.getvalue()) == by_ledger

    metadata = pq.read_metadata(io.BytesIO(content)).metadata
    with_code = last.replace_schema_metadata({"kept": metadata[b"exportgate.trace_code"]})
    assert traced(site, written(with_code))[1] == {task["id"]: ["trace_code", "ledger"]}


@pytest.mark.slow
def test_short_ids_are_traced_with_the_typed_cells_of_their_rows(db, deploy):
    # The steps are uneven, because a cell that follows from its id counts nothing.
    rows = [(n, datetime(2024, 3, n, n % 24, n**3 % 59, 7), n**3 * 98_761) for n in range(1, 21)]
    table = db.table("thing", {"id": sa.Integer, "at": sa.DateTime, "fen": sa.Integer}, rows)
    fields = [
        Integer("id", "Id", table.c.id, identifying=True),
        DateTime("at", "At", table.c.at),
        Money("sum", "Sum", table.c.fen, cents=True),
    ]
    site = deploy(scene_of(db, table, fields), timezone=ZONE)
    task = site.admin.submit("things", "parquet")
    last = table_of(site.admin.download(task)).slice(10)
    for other_column in ("At", "Sum"):
        leak = last.select([other_column, "Id"])
        assert traced(site, written(leak)) == ("candidates", {task["id"]: ["ledger"]})
    assert traced(site, written(last.select(["Id"]))) == ("no_match", {})


@pytest.mark.slow
def test_uploads_that_are_damaged_or_large_or_only_look_alike(exported):
    site, task, content = exported
    error = refused(inquire(site, content[:-20]), 422, "upload_unreadable")
    assert "Parquet" in error["detail"]

    many = ok(inquire(site, written(pa.table({"n": pa.repeat("a", 3_000_000)}))))
    assert many["verdict"] == "no_match"
    assert "only its first rows were read" in " ".join(many["notes"])

    codes = table_of(content)["Code"].to_pylist()[40:]
    text = "\n".join(f"PAR1,{code}" for code in codes)
    assert traced(site, text.encode())[1] == {task["id"]: ["ledger"]}
