"""Generated IoT cards: their tables in each kind of database, and the values in their exports."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import psycopg
import sqlalchemy as sa

from benchmarks.psql import psql
from tests.support.files import read_sheets
from tests.support.server import serving

SCRIPT = Path(__file__).with_name("cards.sql")
# The same twelve columns as the scene in cards_app.py, with the same formatting.
# It must be one line, because psql's \copy ends at a line break.
QUERY = """
SELECT c.iccid, c.msisdn, s.name AS shop, k.name AS carrier, c.device, c.package,
    (ARRAY['在库', '已分销', '已激活', '已停用'])[c.status] AS status,
    (ARRAY['开机', '停机', '未知'])[c.net] AS net,
    to_char(c.activated_at AT TIME ZONE 'Asia/Shanghai', 'YYYY-MM-DD HH24:MI:SS') AS activated_at,
    round(c.balance_cents / 100.0, 2) AS balance, c.used_mb, c.total_mb
FROM card c LEFT JOIN shop s ON s.id = c.shop_id LEFT JOIN carrier k ON k.id = c.carrier_id
ORDER BY c.id
""".replace("\n", " ")
WARM_UP_FILTERS = {"up_to": 100_000}

_MARIADB_TYPES = {"TEXT": "varchar(100)", "TIMESTAMP": "datetime(6)"}


def create(url, rows, script=SCRIPT):
    psql(url, "-v", f"rows={rows}", "-f", script)


def serving_cards(url, folder, **environment):
    return serving(
        "serve", "benchmarks.cards_app", "--data-dir", folder, CARDS_URL=url, **environment
    )


def copy_to_sqlite(url, path):
    """Copy the tables with the same keys. Times become text in UTC."""
    sqlite3.register_adapter(Decimal, float)
    with psycopg.connect(url) as source, closing(sqlite3.connect(path)) as copy, copy:
        for table in _tables(url):
            definitions = ", ".join(_sqlite_column(column) for column in table.c)
            copy.execute(f"CREATE TABLE {table.name} ({definitions})")
            rows = source.cursor().stream(f"SELECT * FROM {table.name}", size=10_000)
            placeholders = ", ".join("?" * len(table.c))
            insert = f"INSERT INTO {table.name} VALUES ({placeholders})"
            copy.executemany(insert, map(_sqlite_row, rows))


def copy_to_mariadb(url, target_url, path):
    """Copy the tables with the same keys, through the file at `path`. Times are in UTC."""
    target = sa.create_engine(
        target_url, poolclass=sa.NullPool, connect_args={"local_infile": True}
    )
    for table in _tables(url):
        name = table.name
        values = ", ".join(_in_utc(column) for column in table.c)
        psql(url, "-c", f"\\copy (SELECT {values} FROM {name}) TO '{path}'")
        definitions = ", ".join(_mariadb_column(column) for column in table.c)
        with target.begin() as connection:
            execute = connection.exec_driver_sql
            execute(f"CREATE TABLE {name} ({definitions}, PRIMARY KEY (id))")
            execute(f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE {name} CHARSET utf8mb4")
            execute(f"ANALYZE TABLE {name}")


def values_in(path):
    """The columns of an exported file, as the text that psql shows."""
    if path.suffix == ".csv":
        frame = pl.read_csv(path, has_header=False, infer_schema=False, skip_lines=1)
        return [column.str.strip_prefix("\t").fill_null("").to_list() for column in frame]
    rows = read_sheets(path.read_bytes())[0][1:]
    return [list(map(_cell_text, column)) for column in zip(*rows, strict=True)]


def _tables(url):
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    for name in ("shop", "carrier", "card"):
        yield sa.Table(name, sa.MetaData(), autoload_with=engine)


def _sqlite_column(column):
    if column.primary_key:
        return f"{column.name} INTEGER PRIMARY KEY"
    return f"{column.name} {column.type.as_generic()}"


def _sqlite_row(row):
    return [f"{v.astimezone(UTC):%F %T.%f}" if isinstance(v, datetime) else v for v in row]


def _mariadb_column(column):
    return f"{column.name} {_MARIADB_TYPES.get(str(column.type), column.type)}"


def _in_utc(column):
    if str(column.type) == "TIMESTAMP":
        return f"{column.name} AT TIME ZONE 'UTC'"
    return column.name


def _cell_text(cell):
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return f"{cell:.2f}"
    return f"{cell:%F %T}"
