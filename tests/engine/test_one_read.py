"""A file is one state of the database, whatever happens to the database or the reader meanwhile."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from exportgate import UNSCOPED, Batch, Group, Integer, Policy, Scene, Text, masks
from exportgate.web import list_router
from tests.support.files import read
from tests.support.mail import running_smtp
from tests.support.server import eventually
from tests.support.site import ok

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")


class KilledError(BaseException):
    """Leaves a step as a kill does: with no chance to give its lease back."""


def scene_of(db, table, *fields, **parts):
    usual = {"source": db.source(), "rows": table, "key": table.c.id, "scope": UNSCOPED}
    return Scene("s", fields=fields or [Integer("amt", "Amt", table.c.amt)], **usual | parts)


def amounts(db, name, count, amount="1"):
    table = db.table(name, {"id": sa.Integer, "amt": sa.Integer})
    db.fill(name, count, f"n, {amount}")
    return table


def loaded_from(table, by, before=lambda wanted: None):
    def load(wanted):
        before(wanted)
        rows = wanted.connection.execute(table.select().where(wanted.among(table.c.id)))
        return {row.id: {"amt": row.amt} for row in rows}

    return Integer("loaded", "Loaded", Batch(load, by=by)["amt"])


@contextmanager
def statements_on(scene, table_name):
    """Collects the statements that read rows of the table."""
    statements = []

    def record(connection, cursor, statement, *_):
        if table_name in statement and "LIMIT" not in statement:
            statements.append(statement)

    sa.event.listen(scene.source.engine, "before_cursor_execute", record)
    yield statements
    sa.event.remove(scene.source.engine, "before_cursor_execute", record)


def a_reader_waits(db):
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    if db.is_mariadb:
        waiting = (
            "SELECT count(*) FROM information_schema.processlist"
            " WHERE state LIKE 'Waiting for table%'"
        )
    with db.engine.connect() as connection:
        return connection.scalar(sa.text(waiting))


RELOAD = "INSERT INTO {0} SELECT n, 1 FROM generate_series(1, {1}) n"
REWRITES = {
    "alter": "ALTER TABLE o ALTER amt TYPE bigint",
    "truncate and reload": f"TRUNCATE o; {RELOAD.format('o', '{0}')}",
    "drop and create": (
        f"DROP TABLE o; CREATE TABLE o (id int, amt int); {RELOAD.format('o', '{0}')}"
    ),
    "swap": (
        f"{RELOAD.format('spare', '{0}')};"
        " ALTER TABLE o RENAME TO old; ALTER TABLE spare RENAME TO o"
    ),
}


def finish_behind(db, site, task, change):
    """The change begins before the read, and is committed once the read waits for it."""
    with ThreadPoolExecutor(1) as thread, db.engine.begin() as changing:
        changing.exec_driver_sql(change)
        working = thread.submit(site.service.work)
        eventually(lambda: a_reader_waits(db))
    working.result()
    return read(site.admin.download(task), "csv")[1:]


@pytest.mark.backends("postgresql")
@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_table_that_is_rewritten_as_the_read_begins_gives_all_its_rows(db, deploy, rewrite):
    count = 200_000 if rewrite in ("alter", "truncate and reload") else 50
    db.table("spare", {"id": sa.Integer, "amt": sa.Integer})
    site = deploy(scene_of(db, amounts(db, "o", count)))
    task = site.approved(site.admin.submit("s"))
    assert finish_behind(db, site, task, REWRITES[rewrite].format(count)) == [["1"]] * count


@pytest.mark.backends("postgresql")
@pytest.mark.parametrize("through", ["view", "group", "loader"])
def test_so_does_a_table_that_the_scene_reads_in_another_way(db, deploy, through):
    head, o = amounts(db, "head", 5), amounts(db, "o", 5)
    db.execute("CREATE VIEW v AS SELECT * FROM o")
    entries = Group(
        "g",
        "G",
        rows=o,
        on=o.c.id == head.c.id,
        slot=o.c.amt,
        fields=[Integer("amt", "A", o.c.amt)],
    )
    scenes = {
        "view": scene_of(db, *db.source().tables("v")),
        "group": scene_of(db, head, entries),
        "loader": scene_of(db, head, loaded_from(o, head.c.id)),
    }
    site = deploy(scenes[through], shard_rows=2)
    task = site.admin.submit("s")
    assert finish_behind(db, site, task, REWRITES["truncate and reload"].format(5)) == [["1"]] * 5


@pytest.mark.backends("postgresql")
def test_so_does_a_table_whose_partitions_change(db, deploy):
    db.execute(
        "CREATE TABLE o (id int, amt int) PARTITION BY RANGE (id);"
        " CREATE TABLE rest PARTITION OF o DEFAULT"
    )
    db.execute(
        f"CREATE TABLE low PARTITION OF o FOR VALUES FROM (0) TO (3); {RELOAD.format('o', 5)}"
    )
    site = deploy(scene_of(db, *db.source().tables("o")))
    task = site.admin.submit("s")
    assert finish_behind(db, site, task, f"DROP TABLE low; {RELOAD.format('o', 2)}") == [["1"]] * 5


@pytest.mark.backends("postgresql")
def test_a_count_and_a_list_page_do_not_see_a_rewritten_table_as_empty(db, deploy):
    site = deploy(scene_of(db, amounts(db, "o", 5)), routers=[list_router({"/o": "s"})])
    for ask in (
        lambda: site.admin.submit("s")["row_count"],
        lambda: len(ok(site.admin.get("/o"))["items"]),
    ):
        with ThreadPoolExecutor(1) as thread, db.engine.begin() as changing:
            changing.exec_driver_sql(REWRITES["truncate and reload"].format(5))
            answer = thread.submit(ask)
            eventually(lambda: a_reader_waits(db))
        assert answer.result() == 5


@pytest.mark.backends("postgresql", "mariadb")
def test_a_loaders_table_that_is_reloaded_during_the_read_is_not_seen_as_empty(db, deploy):
    head, o = amounts(db, "head", 5), amounts(db, "o", 5)
    calls = []

    def reload_once(wanted):
        if not calls:
            db.execute("TRUNCATE o")
            db.fill("o", 5, "n, 2")
            db.execute(head.update().values(amt=2))
        calls.append(wanted)

    fields = [Integer("amt", "Amt", head.c.amt), loaded_from(o, head.c.id, reload_once)]
    site = deploy(scene_of(db, head, *fields), shard_rows=2)
    assert site.admin.export("s")[1:] == [["2", "2"]] * 5


REPLACEMENTS = {
    "swap": [
        "UPDATE spare SET amt = 2",
        "ALTER TABLE o RENAME TO old",
        "ALTER TABLE spare RENAME TO o",
    ],
    "view": ["UPDATE spare SET amt = 2", "CREATE OR REPLACE VIEW v AS SELECT * FROM spare"],
    "column": [
        "ALTER TABLE o ADD b int",
        "UPDATE o SET b = 2",
        "ALTER TABLE o DROP amt",
        "ALTER TABLE o RENAME COLUMN b TO amt",
    ],
    "partition": [
        "ALTER TABLE o DROP PARTITION low",
        "UPDATE o SET amt = 2",
        "INSERT INTO o VALUES (1, 2)",
    ],
}


@pytest.mark.backends("postgresql", "mariadb")
@pytest.mark.parametrize("what", ["swap", "view", "column"])
def test_a_loaders_table_that_is_replaced_during_the_read_is_not_mixed_with_the_old_state(
    db, deploy, what
):
    assert exported_while_replacing(db, deploy, what) == [["2", "2"]] * 3


@pytest.mark.backends("mariadb")
def test_nor_is_one_that_loses_a_partition(db, deploy):
    assert exported_while_replacing(db, deploy, "partition") == [["2", "2"]] * 3


def exported_while_replacing(db, deploy, what):
    head, o, _ = amounts(db, "head", 3), amounts(db, "o", 3), amounts(db, "spare", 3, amount="0")
    if what == "view":
        db.execute("CREATE VIEW v AS SELECT * FROM o")
    if what == "partition":
        parts = "PARTITION low VALUES LESS THAN (2), PARTITION high VALUES LESS THAN MAXVALUE"
        db.execute(f"ALTER TABLE o PARTITION BY RANGE (id) ({parts})")
    changes = ["UPDATE head SET amt = 2", *REPLACEMENTS[what]]

    def change_once(wanted):
        while changes:
            db.execute(changes.pop(0))

    (read_by_loader,) = db.source().tables("v") if what == "view" else [o]
    fields = [
        Integer("amt", "Amt", head.c.amt),
        loaded_from(read_by_loader, head.c.id, change_once),
    ]
    site = deploy(scene_of(db, head, *fields))
    db.let_tables_age()
    return site.admin.export("s")[1:]


@pytest.mark.backends("postgresql")
def test_a_change_that_was_rolled_back_starts_no_second_read(db, deploy):
    head, o = amounts(db, "head", 3), amounts(db, "o", 3)
    calls = []

    def change_in_vain(wanted):
        calls.append(wanted)
        with db.engine.connect() as connection:
            connection.exec_driver_sql("ALTER TABLE o DROP amt")

    assert (
        deploy(scene_of(db, head, loaded_from(o, head.c.id, change_in_vain))).admin.column("s")
        == ["1"] * 3
    )
    assert len(calls) == 1


def test_a_rewrite_in_mid_export_changes_nothing(db, deploy):
    site = deploy(scene_of(db, amounts(db, "o", 50)), shard_rows=10)
    task = site.admin.submit("s")
    site.service.work()
    site.service.work()
    db.execute("DROP TABLE o")
    assert read(site.admin.download(task), "csv")[1:] == [["1"]] * 50


@contextmanager
def writing_all_along(db, write, threads=1):
    """Calls `write(connection, chance)` in one transaction after another.

    Yields the list of those that committed.
    """
    done, commits = threading.Event(), []

    def keep_writing(seed):
        chance = random.Random(seed)
        while not done.wait(0.001):
            with db.engine.begin() as connection:
                write(connection, chance)
            commits.append(seed)

    with ThreadPoolExecutor(threads) as pool:
        writers = [pool.submit(keep_writing, seed) for seed in range(threads)]
        try:
            eventually(lambda: commits or any(writer.done() for writer in writers))
            yield commits
        finally:
            done.set()
    for writer in writers:
        writer.result()


@pytest.mark.slow
def test_money_that_moves_between_the_first_and_the_last_row_keeps_its_total(db, deploy):
    o = amounts(db, "o", 300_000, amount="100")
    db.execute("CREATE UNIQUE INDEX o_id ON o (id)")

    def move(connection, chance):
        connection.execute(o.update().where(o.c.id == 1).values(amt=o.c.amt - 1))
        connection.execute(o.update().where(o.c.id == 300_000).values(amt=o.c.amt + 1))

    site = deploy(scene_of(db, o))
    with writing_all_along(db, move) as commits:
        task = site.approved(site.admin.submit("s"))
        before = len(commits)
        site.work()
        assert len(commits) > before + 5
    balances = [int(row[0]) for row in read(site.admin.download(task), "csv")[1:]]
    assert (len(balances), sum(balances)) == (300_000, 30_000_000)
    assert balances[0] < 100


@pytest.mark.slow
def test_rows_groups_and_loaded_values_are_of_one_state_under_concurrent_writers(db, deploy):
    count = 300
    own, held, lent = tables = [
        amounts(db, name, count, amount="1000") for name in ("own", "held", "lent")
    ]
    for table in tables:
        db.execute(f"CREATE UNIQUE INDEX {table.name}_id ON {table.name} (id)")

    def move(connection, chance):
        """Between any two of the three places of any two rows. Locks are taken in one order."""
        places = sorted(chance.sample(range(3 * count), 2))
        amount = chance.randint(-50, 50)
        for place, change in zip(places, (amount, -amount), strict=True):
            table = tables[place // count]
            connection.execute(
                table.update()
                .where(table.c.id == place % count + 1)
                .values(amt=table.c.amt + change)
            )

    member = Integer("amt", "Held", held.c.amt)
    group = Group(
        "held", "Held", rows=held, on=held.c.id == own.c.id, slot=sa.literal(1), fields=[member]
    )
    fields = [Integer("own", "Own", own.c.amt), group, loaded_from(lent, own.c.id)]
    site = deploy(scene_of(db, own, *fields), shard_rows=60, policy=Policy(full_rows=None))
    with writing_all_along(db, move, threads=2):
        files = [
            site.admin.export("s", order=order)[1:] for order in (None, ["own"], ["-own"], None)
        ]
    assert [sum(int(cell) for row in rows for cell in row) for rows in files] == [
        3 * count * 1000
    ] * 4
    assert {len(rows) for rows in files} == {count}
    assert files[0] != files[3]


def test_a_late_shard_of_an_earlier_read_changes_nothing(db, deploy, format):
    """It wakes just when the same shard of the new read is leased, at the same attempt."""
    o, other = amounts(db, "o", 8), amounts(db, "other", 8)
    kills, shards = [KilledError], []
    new_shard_began, old_shard_ended = threading.Event(), threading.Event()

    def die_once(wanted):
        if 7 in wanted.ids and kills:
            eventually(lambda: site.sql("SELECT id FROM tb_export_step WHERE stage = 'shard'"))
            raise kills.pop()

    def in_shard(number):
        shards.append(number)
        if len(shards) == 1:
            assert new_shard_began.wait(60)
        elif len(shards) == 2:
            new_shard_began.set()
            assert old_shard_ended.wait(60)

    fields = [Integer("amt", "Amt", o.c.amt), loaded_from(other, o.c.id, die_once)]
    site = deploy(scene_of(db, o, *fields), shard_rows=2)
    site.in_each_shard(in_shard)
    task = site.admin.submit("s", format)
    with pytest.raises(KilledError):
        site.service.work()
    with ThreadPoolExecutor(1) as thread:
        late = thread.submit(lambda: (site.service.work(["shard"]), old_shard_ended.set()))
        eventually(lambda: shards)
        db.execute(o.update().values(amt=2))
        site.clock.advance(seconds=16)
        rows = read(site.admin.download(task), format)[1:]
    late.result()
    assert (shards[:2], [int(row[0]) for row in rows]) == ([0, 0], [2] * 8)


@pytest.mark.backends("postgresql", "mariadb")
def test_a_connection_that_is_cut_in_mid_stream_gives_no_short_file(db, deploy):
    o = amounts(db, "o", 3000)
    padding = Text("pad", "Pad", sa.func.repeat("x", 20_000))
    site = deploy(scene_of(db, o, Integer("amt", "Amt", o.c.amt), padding), shard_rows=100)
    stream, cuts = site.gate.scenes["s"].source.dialect.stream, []

    def cut_once(connection, statement, size, sink):
        own = connection.scalar(
            sa.select(sa.func.connection_id() if db.is_mariadb else sa.func.pg_backend_pid())
        )

        def take(chunk):
            sink(chunk)
            if not cuts:
                cuts.append(own)
                db.execute(
                    f"KILL {own}" if db.is_mariadb else f"SELECT pg_terminate_backend({own})"
                )
                db.execute(o.update().values(amt=2))

        stream(connection, statement, size, take)

    site.gate.scenes["s"].source.dialect.stream = cut_once
    assert site.admin.column("s") == ["2"] * 3000


def test_a_loader_that_ends_the_transaction_fails_the_task(db, deploy):
    o = amounts(db, "o", 3)
    site = deploy(
        scene_of(db, o, loaded_from(o, o.c.id, lambda wanted: wanted.connection.rollback()))
    )
    assert site.admin.failure("s")["code"] == "transaction_ended"


@pytest.mark.lengthy
def test_a_running_sum_goes_on_across_shards_and_list_pages(db, deploy):
    o = amounts(db, "o", 60_000)
    running = Integer("running", "Running", sa.func.sum(o.c.amt).over(order_by=o.c.id))
    site = deploy(scene_of(db, o, running), routers=[list_router({"/o": "s"})])
    assert site.admin.column("s") == [str(n) for n in range(1, 60_001)]
    first = ok(site.admin.get("/o", limit=2))
    second = ok(site.admin.get("/o", limit=2, cursor=first["next"]))
    assert [item["running"] for item in first["items"] + second["items"]] == ["1", "2", "3", "4"]


def long_text(db, size):
    return f"printf('%.*c', {size}, 'x')" if db.engine.name == "sqlite" else f"repeat('x', {size})"


@pytest.mark.parametrize("count", [14, 15, 16])
def test_rows_of_a_megabyte(db, deploy, count):
    o = db.table("o", {"id": sa.Integer, "v": sa.Text})
    db.fill("o", count, f"n, {long_text(db, 1_000_000)}")
    file = deploy(scene_of(db, o, Text("v", "V", o.c.v)), marks=False).admin.file(
        "s", csv_profile="raw"
    )
    assert file == b"V\r\n" + (b"x" * 1_000_000 + b"\r\n") * count


@pytest.mark.parametrize("where", ["column", "expression", "loader"])
@pytest.mark.lengthy
def test_a_row_past_the_limit_fails_at_once_and_is_never_cut(db, deploy, where):
    o = db.table("o", {"id": sa.Integer, "v": sa.Text}, [(1, "short")])
    db.execute(f"INSERT INTO o VALUES (2, {long_text(db, 3_000_000)})")
    loaded = Batch(lambda wanted: {2: {"v": "x" * 3_000_000}}, by=o.c.id)["v"]
    fields = {
        "column": [Text("v", "V", o.c.v), Text("w", "W", o.c.v)],
        "expression": [Text("v", "V", o.c.v + o.c.v)],
        "loader": [Text("v", "V", o.c.v), Text("w", "W", loaded)],
    }
    site = deploy(scene_of(db, o, *fields[where]))
    began = site.clock()
    assert (site.admin.failure("s")["code"], site.clock()) == ("row_too_large", began)
    roomy = deploy(scene_of(db, o, *fields[where], source=db.source(max_row_mib=6)))
    assert roomy.admin.file("s").count(b"x") == 6_000_000


@pytest.mark.parametrize("shape", ["long cells first", "grouped view", "unindexed key"])
@pytest.mark.lengthy
def test_an_export_costs_one_query(db, deploy, shape):
    o = db.table("o", {"id": sa.Integer, "amt": sa.Integer, "v": sa.Text})
    first = long_text(db, 1_000_000) if shape == "long cells first" else "'x'"
    db.fill("o", 25_000, f"n, 1, CASE WHEN n <= 20 THEN {first} ELSE 'short' END")
    db.execute("CREATE VIEW summed AS SELECT id, sum(amt) AS amt, max(v) AS v FROM o GROUP BY id")
    (rows,) = db.source().tables("summed") if shape == "grouped view" else [o]
    scene = scene_of(db, rows, Integer("amt", "Amt", rows.c.amt), Text("v", "V", rows.c.v))
    site = deploy(scene, shard_rows=5000)
    task = site.approved(site.admin.submit("s"))
    with statements_on(scene, f"FROM {rows.name}") as statements:
        assert site.admin.finish(task)["row_count"] == 25_000
    assert len(statements) == 1


def test_large_entries_and_one_large_value_for_many_rows_come_whole(db, deploy):
    head = amounts(db, "head", 40)
    line = db.table("line", {"id": sa.Integer, "slot": sa.Integer, "v": sa.Text})
    db.fill(
        "line",
        60,
        f"(n + 1) {'DIV' if db.is_mariadb else '/'} 2, n % 2 + 1, {long_text(db, 100_000)}",
    )
    lines = Group(
        "g",
        "G",
        rows=line,
        on=line.c.id == head.c.id,
        slot=line.c.slot,
        fields=[Text("v", "V", line.c.v)],
    )
    shared = Text(
        "shared", "S", Batch(lambda wanted: {1: {"v": "y" * 100_000}}, by=head.c.amt)["v"]
    )
    site = deploy(scene_of(db, head, Text("id", "Id", head.c.id), lines, shared))
    sizes = [(row[0], *map(len, row[1:])) for row in site.admin.export("s", order=["-id"])[1:]]
    assert sizes == [(str(n), *[100_000 * (n <= 30)] * 2, 100_000) for n in range(40, 0, -1)]


def test_a_small_export_is_one_step_and_says_as_of_when_it_was_read(site):
    task = site.user("ann").submit("people")
    assert task["read_at"] is None
    site.clock.advance(minutes=5)
    site.service.work()
    task = site.user("ann").task(task)
    assert task["status"] == "completed"
    assert task["read_at"] == site.events("export.completed")[0]["read_at"] > task["created_at"]

    large = site.admin.submit("people")
    site.service.work()
    site.clock.advance(minutes=5)
    large = site.admin.finish(large)
    assert large["read_at"] == task["read_at"] < large["finished_at"]


def test_stored_batches_show_no_value(deploy, people, person):
    site = deploy(
        people(
            fields=[Text("n", "N", person.c.name), Text("p", "P", person.c.phone, mask=masks.PHONE)]
        ),
        shard_rows=2,
    )
    site.approved(site.admin.submit("people"))
    site.service.work()
    stored = b"".join(path.read_bytes() for path in site.stored_files())
    assert len(site.stored_files()) == 3
    assert b"1380000" not in stored
    assert "1380000" not in site.everything_stored()


@pytest.mark.backends("sqlite")
@pytest.mark.parametrize(("left", "shrank"), [(18, False), (17, True), (0, True)])
def test_an_approved_export_that_comes_out_far_smaller_says_so(db, deploy, left, shrank):
    o = amounts(db, "o", 20)
    with running_smtp() as mail:
        site = deploy(scene_of(db, o), policy=Policy(approval_rows=10), **mail.settings)
        site.host.add("boss", super_admin=True, email="boss@example.com")
        task = site.approved(site.user("boss").submit("s"))
        db.execute(o.delete().where(o.c.id > left))
        task = site.user("boss").finish(task)
        site.do_chores()
    assert (task["status"], task["row_count"], task["approved_rows"], task["shrank"]) == (
        "completed",
        left,
        20,
        shrank,
    )
    events = [
        (event["row_count"], event["approved_rows"]) for event in site.events("export.shrank")
    ]
    assert events == [(left, 20)] * shrank
    assert (f"has {left} rows, but 20 were approved" in mail.to("boss@example.com")[-1]) == shrank


def slow_field(db):
    endless = sa.literal_column(
        f"({db.series(10**12)} SELECT max(n + o.id) FROM series)", sa.Integer
    )
    return Text("x", "X", endless)


def test_cancelling_stops_a_statement_that_has_given_no_row_yet(db, deploy):
    site = deploy(scene_of(db, amounts(db, "o", 3), slow_field(db)), lease_seconds=0.5)
    task = site.admin.submit("s")
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(site.service.work)
        eventually(lambda: site.admin.task(task)["status"] == "processing")
        ok(site.admin.post(f"/export-tasks/{task['id']}/cancel"))
        assert working.result(60)
    assert site.events("export.failed") == []


@pytest.mark.slow
def test_a_read_has_a_time_limit_of_its_own(db, deploy):
    o = amounts(db, "o", 8)
    slow = loaded_from(o, o.c.id, lambda wanted: threading.Event().wait(0.4))
    patient = deploy(scene_of(db, o, slow, source=db.source(statement_timeout=1.5)), shard_rows=2)
    assert patient.admin.column("s") == ["1"] * 8
    for field in (slow, slow_field(db)):
        strict = deploy(scene_of(db, o, field, source=db.source(read_timeout=0.3)), shard_rows=2)
        assert strict.admin.failure("s")["code"] == "read_timeout"


@pytest.mark.slow
def test_a_slow_store_does_not_keep_the_transaction_open(db, deploy):
    o = db.table("o", {"id": sa.Integer, "v": sa.Text})
    db.fill("o", 300, f"n, {long_text(db, 100_000)}")
    site = deploy(scene := scene_of(db, o, Text("v", "V", o.c.v)), shard_rows=30)
    task = site.admin.submit("s")
    storage = site.service._parts.core.storage
    released = threading.Event()
    sa.event.listen(scene.source.engine, "checkin", lambda *_: released.set())
    writing = storage.writing

    def writing_after_the_read(key, **options):
        assert released.wait(60)
        return writing(key, **options)

    storage.writing = writing_after_the_read
    site.service.work()
    assert site.admin.task(task)["read_at"]
    assert [len(row[0]) for row in read(site.admin.download(task), "csv")[1:]] == [100_000] * 300
