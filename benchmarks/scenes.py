"""Times each IoT scene, with all its fields, beside its own queries: `python -m benchmarks.scenes`."""

import argparse
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import sqlalchemy as sa

from benchmarks.million import export, timed
from benchmarks.rivals import psql
from exportgate_iot.demo.people import set_password
from exportgate_iot.demo.seed import seed
from exportgate_iot.platform import Platform
from exportgate_iot.settings import PlatformSettings
from exportgate_iot.tables.columns import metadata
from tests.iot.conftest import PlatformSite
from tests.iot.expected import LISTS
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import serving

PASSWORD, BASE_URL = "sample-password", "https://admin.example.com"
ASSETS = "iot_card; device; device_card device_id card_id; package_usage asset_id master_usage_id; wallet owner_id"
ORDERS = "order; order_item order_id"
PAPERS = "approval biz_id; approval_step approval_id; attachment biz_id approval_id"
# The seeded rows of these tables are copied again and again, with new ids, also in the columns that are named.
COPIED = {
    "device": ASSETS,
    "iot_card": ASSETS,
    "order": f"{ORDERS}; order_card order_id card_id; iot_card",
    "agent_wallet_transaction": f"wallet_transaction reference_id; {ORDERS}; refund order_id; agent_recharge",
    "package": "package",
    "refund": f"refund order_id; {ORDERS}; {PAPERS}",
    "exchange": "exchange",
    "agent_recharge": f"agent_recharge; {PAPERS}",
    "expiring_asset": ASSETS,
}
# Without these, enough rows for a scene would bring millions of others that it never reads.
LEFT_OUT = {
    "device": [
        "DELETE FROM tb_iot_card WHERE id NOT IN (SELECT card_id FROM tb_device_card)",
        "DELETE FROM tb_package_usage WHERE asset_type <> 'device' AND asset_id NOT IN (SELECT id FROM tb_iot_card)",
    ],
    "refund": [
        "DELETE FROM tb_order WHERE id NOT IN (SELECT order_id FROM tb_refund)",
        "DELETE FROM tb_order_item WHERE order_id NOT IN (SELECT id FROM tb_order)",
    ],
    "expiring_asset": [
        "DELETE FROM tb_package_usage WHERE (asset_type, asset_id) NOT IN (SELECT asset_type, asset_id"
        " FROM tb_package_usage WHERE expires_at BETWEEN now() AND now() + interval '15 days')",
        "DELETE FROM tb_iot_card WHERE id NOT IN (SELECT asset_id FROM tb_package_usage)",
        "DELETE FROM tb_device WHERE id NOT IN (SELECT asset_id FROM tb_package_usage)",
        "DELETE FROM tb_device_card; DELETE FROM tb_wallet",
    ],
}


def platform_on(url, folder):
    return Platform(
        PlatformSettings(database_url=url, frontend_admin_base_url=BASE_URL), data_dir=folder
    )


def multiply(url, scene, copies):
    statements = []
    for name, *references in map(str.split, COPIED[scene].split(";")):
        table = metadata.tables[f"tb_{name}"]
        ids = {column: f"{column} + n * 10000000000" for column in ("id", *references)}
        names = {
            one.name: f"{one.name} || '-' || n"
            for one in table.c
            if isinstance(one.type, sa.Text) and one.unique
        }
        if name == "package":
            names["code"] = "code || '-' || n"
        values = ", ".join((ids | names).get(one.name, f'"{one.name}"') for one in table.c)
        rows = f"SELECT {values} FROM generate_series(1::bigint, {copies - 1}) n, {table.name} ORDER BY 1"
        statements.append(f"INSERT INTO {table.name} ({', '.join(table.c.keys())}) {rows}")
    psql(url, "-c", "; ".join(statements), "-c", "VACUUM (FREEZE, ANALYZE)")


def own_queries(site, scene, path):
    """Write a psql script of every query that the export runs."""
    task, engine = site.approved(site.admin.submit(scene)), site.service.scenes[scene].source.engine
    lines = ["SET jit = off; SET random_page_cost = 1.1; SET TimeZone = 'UTC';"]

    def record(connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT") and "FROM" in statement:
            lines.append(
                f"COPY ({psycopg.ClientCursor(cursor.connection).mogrify(statement, parameters)}) TO STDOUT;"
            )

    sa.event.listen(engine, "before_cursor_execute", record)
    while site.service.work():
        pass
    assert (done := site.admin.task(task))["status"] == "completed", done
    path.write_text("\n".join(lines))


def measure(url, folder, scene, rows, rounds):
    psql(url, "-c", "; ".join(LEFT_OUT.get(scene, ["SELECT"])))
    with closing(platform_on(url, folder)) as platform, closing(PlatformSite(platform)) as site:
        site.admin = site.log_in("admin", PASSWORD)
        seeded = site.admin.get(LISTS[scene], limit=1).json()["total"]
        multiply(url, scene, -(-rows // seeded))
        site.log_in = lambda login, log_in=site.log_in: log_in(login, PASSWORD)
        own_queries(site, scene, script := folder / "queries.sql")
    own = {"JUNHONG_DATABASE_URL": url, "JUNHONG_FRONTEND_ADMIN_BASE_URL": BASE_URL}
    with serving("serve", "exportgate_iot.app", "--data-dir", folder, **own) as server:
        users = {login: server.log_in(login, PASSWORD) for login in ("admin", "security")}
        server.user, server.admin = users.get, users["admin"]
        export(server, "package", "xlsx", {"ids": [1]})
        seconds = {"queries": [], "csv": [], "xlsx": []}
        for name in list(seconds) * rounds:
            if name == "queries":
                seconds[name].append(timed(psql, url, "-f", script))
            else:
                task, taken = export(server, scene, name)
                seconds[name].append(taken)
    queries, csv, xlsx = map(statistics.median, seconds.values())
    size = f"{task['row_count']:,} rows × {len(task['columns'])}"
    print(
        f"{scene:25} {size:20} queries {queries:5.2f} s; CSV {csv / queries:.2f} ×, XLSX {xlsx / queries:.2f} ×",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(COPIED))
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with (
        running_postgres(find_programs()) as postgres,
        postgres.database() as seeded,
        tempfile.TemporaryDirectory() as name,
    ):
        with closing(platform_on(seeded, Path(name))) as platform:
            platform.migrate()
            seed(platform, 2_000)
            set_password(platform.database, PASSWORD)
        for scene in options.scenes:
            with postgres.database(template=seeded.rpartition("/")[2]) as url:
                measure(url, Path(name), scene, options.rows, options.rounds)


if __name__ == "__main__":
    main()
