"""`init` on databases as they are: views, schemas, odd keys and odd columns."""

import runpy

import pytest

from exportgate import ExportGateError
from exportgate.testing import export

ALL_BACKENDS = pytest.mark.backends("sqlite", "postgresql", "mariadb")


class Written:
    """What `init` said and wrote. Its scenes are served with the accounts of the tests."""

    def __init__(self, said, path, deploy):
        self.said = said
        self.code = path.read_text()
        self.own_gate = runpy.run_path(str(path))["gate"]
        self.site = deploy(*self.own_gate.scenes)
        self.names = [scene.name for scene in self.own_gate.scenes]

    def rows(self, scene, **filters):
        return self.site.admin.export(scene, filters=filters)[1:]


@pytest.fixture
def init(db, command, deploy, tmp_path):
    def run(*arguments, url=db.url):
        path = tmp_path / "app.py"
        said = command("init", "--database", url, "--out", path, *arguments).stdout
        return Written(said, path, deploy)

    return run


def execute(db, script):
    for statement in script.split(";"):
        db.execute(statement)


@ALL_BACKENDS
@pytest.mark.lengthy
def test_a_whole_database_gets_scenes_and_what_cannot_have_one_is_named(db, init):
    time = "timestamp" if db.is_postgresql else "datetime(6)"
    execute(
        db,
        f"""
        CREATE TABLE reading (at {time} PRIMARY KEY, level decimal(4, 1));
        INSERT INTO reading VALUES
            ('2026-01-01 10:00:00.000002', 2.5), ('2026-01-01 10:00:00.000001', 1.5);
        CREATE TABLE client (id numeric(10) PRIMARY KEY, shop_id int, phone varchar(11));
        INSERT INTO client VALUES (10, 7, '13800000010'), (9, 7, '13800000009');
        CREATE TABLE tag (word varchar(9) NOT NULL, CONSTRAINT once UNIQUE (word));
        INSERT INTO tag VALUES ('red');
        CREATE TABLE keyless (n int);
        CREATE VIEW contact AS SELECT shop_id, id + 0 AS client_id, phone FROM client;
        CREATE VIEW total AS SELECT count(*) AS clients, max(shop_id) AS shop FROM client;
        CREATE VIEW shops AS SELECT shop_id FROM client
        """,
    )
    written = init("--key", "TOTAL=Shop")
    assert written.names == ["client", "contact", "reading", "tag", "total"]
    assert written.rows("reading") == [["2026-01-01 10:00:00", level] for level in ("1.5", "2.5")]
    assert [row[0] for row in written.rows("client")] == ["9", "10"]
    assert written.rows("contact", ids=[9]) == [["7", "9", "138****0009"]]
    assert (written.rows("tag"), written.rows("total")) == ([["red"]], [["2", "7"]])
    assert "contact: its key client_id is a guess" in written.said
    for name in ("keyless", "shops"):
        assert f"{name} has no scene. It needs a primary key" in written.said
        assert f'# "{name}" has no scene.' in written.code
    assert export(written.own_gate, "total", "admin") == []


@pytest.mark.backends("sqlite")
def test_a_key_is_checked_and_one_without_a_table_is_for_those_that_lack_one(db, init, tmp_path):
    execute(
        db,
        """
        CREATE TABLE line (a int, b int, gap int, phone text);
        INSERT INTO line VALUES (1, 2, 1, '1'), (1, 1, NULL, '2');
        CREATE TABLE keyed (id int PRIMARY KEY, a int, b int);
        CREATE TABLE partly (n int NOT NULL);
        CREATE UNIQUE INDEX positive ON partly (n) WHERE n > 0
        """,
    )
    for arguments, message in [
        (["line", "--key", "a"], "is null or repeats"),
        (["line", "--key", "gap"], "is null or repeats"),
        (["line", "--key", "phone"], "no secret or phone"),
        (["line", "--key", "c"], "no column c for --key. It has a, b, gap, phone"),
        (["line", "--key", "a", "--key", "b"], "given twice"),
        (["--key", "lines=a"], "not among the tables"),
        (["--key", "line="], "names no column"),
        (["--schema", "sales"], "no schema named sales. It has main"),
        (["--table", " "], "leave it out for all tables"),
    ]:
        with pytest.raises(ExportGateError, match=message):
            init(*arguments)
    assert not (tmp_path / "app.py").exists()
    written = init("--key", "a, b")
    scenes = written.own_gate.scenes
    keys = {scene.name: [part.name for part in scene.key_parts] for scene in scenes}
    assert keys == {"keyed": ["id"], "line": ["a", "b"]}


@pytest.mark.backends("sqlite")
def test_odd_columns_and_a_broken_view_stop_nothing(db, init):
    execute(
        db,
        """
        CREATE TABLE t (
            id int PRIMARY KEY, stamp datetime, broken text, amount int, sold boolean,
            day date, " " text, note int
        );
        INSERT INTO t VALUES
            (1, NULL, CAST(x'ff' AS text), 'n/a', 'maybe', '2026-02-31', 'x', '$2a$10$secret');
        CREATE TABLE gone (id int);
        CREATE VIEW stale AS SELECT id FROM gone;
        DROP TABLE gone
        """,
    )
    db.execute(f"INSERT INTO t (id) {db.series(300)} SELECT n + 1 FROM series")
    db.execute("UPDATE t SET stamp = 1767225600 WHERE id = 300")
    written = init()
    assert written.rows("t", ids=[1]) == [["1", "n/a", "maybe", "2026-02-31", "x"]]
    assert '# "broken" is left out: it cannot be read (data_unfit).' in written.code
    assert '# "note" is left out: it looks like a password' in written.code
    assert '# "stamp" is left out: ' in written.code
    assert "stale has no scene." in written.said


@pytest.mark.backends("postgresql")
def test_schemas_materialized_views_and_columns_that_the_reader_may_not_read(db, init):
    reader = f"reader_{db.engine.url.database}"
    execute(
        db,
        f"""
        CREATE SCHEMA "Sales";
        CREATE TABLE shop (id int PRIMARY KEY);
        CREATE TABLE "Sales".shop (id int PRIMARY KEY, rent int, wait interval, tags text[]);
        INSERT INTO "Sales".shop VALUES (1, 900, '1 day', '{{}}');
        CREATE TABLE "Sales".closed (id int PRIMARY KEY, notes jsonb);
        CREATE MATERIALIZED VIEW "Sales".best AS SELECT id FROM "Sales".shop;
        CREATE ROLE {reader} LOGIN;
        GRANT USAGE ON SCHEMA "Sales", public TO {reader};
        GRANT SELECT ON shop, "Sales".best TO {reader};
        GRANT SELECT (id, wait, tags) ON "Sales".shop TO {reader}
        """,
    )
    url = db.url.replace("postgres@", f"{reader}@")
    written = init("--schema", "sales", "--table", "shop,best,closed,bets,public.shop", url=url)
    assert written.names == ["sales_shop", "best", "public_shop"]
    assert (written.rows("sales_shop"), written.rows("best")) == ([["1", "1 day"]], [["1"]])
    assert '# "rent" is left out: it cannot be read (InsufficientPrivilege).' in written.code
    assert "Sales.closed has no scene. It cannot be read (InsufficientPrivilege)." in written.said
    assert "Is it best?" in written.said


ODD_VALUES = {
    "postgresql": {
        "tsvector": "'a b'",
        "money": "1.5",
        "time": "'10:00'",
        "inet": "'192.0.2.1'",
        "int4range": "'[1,2)'",
        "bit(3)": "B'101'",
        "numeric": "'NaN'",
        "date": "'0044-03-15 BC'",
        "timestamptz": "'infinity'",
    },
    "mariadb": {
        "year": "2006",
        "time": "'100:00:00'",
        "set('a', 'b')": "'a,b'",
        "enum('G', 'PG')": "'PG'",
        "bit(3)": "5",
        "point": "Point(1, 2)",
        "decimal(40, 20)": "1.5",
        "timestamp(3) NULL": "'2026-01-01 10:00:00.5'",
    },
}


@pytest.mark.backends(*ODD_VALUES)
def test_a_table_and_a_view_with_each_odd_type_can_be_exported(db, backend, init):
    odd = ODD_VALUES[backend]
    columns = ", ".join(f"c{index} {type_}" for index, type_ in enumerate(odd))
    db.execute(f"CREATE TABLE t (id int PRIMARY KEY, {columns})")
    db.execute(f"INSERT INTO t VALUES (1, {', '.join(odd.values())})")
    db.execute("CREATE VIEW v AS SELECT * FROM t")
    written = init()
    (row,) = written.rows("t")
    assert (len(row), all(row)) == (len(odd) + 1, True)
    assert written.rows("v") == [row]


@pytest.mark.backends("sqlite")
@pytest.mark.parametrize(
    "remark",
    ["租户电话13876411303", "ask a@example.com", "or +49 30 1234567", "Sample 07700 900001"],
)
def test_a_remark_with_personal_data_in_it_is_left_out(db, init, remark):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, remark text, title text)")
    db.execute(f"INSERT INTO t VALUES (1, '{remark}', 'Order SO13876411303 of 2026-03-05')")
    written = init()
    assert written.rows("t") == [["1", "Order SO13876411303 of 2026-03-05"]]
    assert '# "remark" is left out: its text holds phone numbers' in written.code


@pytest.mark.backends("sqlite")
@pytest.mark.parametrize("name", ["birthday", "date_of_birth", "出生日期"])
def test_a_date_of_birth_does_not_undo_the_mask_of_an_id_number(db, init, name):
    db.execute(f"CREATE TABLE t (id int PRIMARY KEY, sfzh text, {name} date, birthplace text)")
    db.execute("INSERT INTO t VALUES (1, '00000019900101123X', '1990-01-01', 'Sample')")
    written = init()
    assert written.rows("t") == [["1", "000***********123X", "Sample"]]
    assert f"left out {name}" in written.said


@pytest.mark.backends("sqlite")
def test_the_day_filters_go_by_another_date_than_that_of_birth_or_deletion(db, init):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, birthday date, deleted_at date, joined date)")
    db.execute("INSERT INTO t VALUES (1, '1990-01-01', NULL, '2025-06-01')")
    written = init()
    assert written.rows("t", **{"from": "2025-01-01"}) == [["1", "1990-01-01", "", "2025-06-01"]]
    assert "the filters from and to go by joined" in written.said


@pytest.mark.backends("sqlite")
def test_a_variable_that_is_not_set_is_named_and_other_errors_stay(command, tmp_path):
    app = tmp_path / "app.py"
    app.write_text("import os\nos.environ['SAMPLE_URL']")
    with pytest.raises(ExportGateError, match="variable SAMPLE_URL, which is not set"):
        command("explain", "t", "--as", "admin", "--app", app)
    app.write_text("{}['SAMPLE_URL']")
    with pytest.raises(KeyError):
        command("explain", "t", "--as", "admin", "--app", app)
