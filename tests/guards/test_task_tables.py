"""What the task tables guarantee, whatever is in them."""

import json

import pytest
import sqlalchemy as sa

from tests.support.old_tasks import add_old_tasks
from tests.support.site import ok

FEW = {"max": 2}


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE tb_export_task SET status = 'done'",
        "UPDATE tb_export_task SET status = 'pending'",
        "UPDATE tb_export_task SET status = 'expired'",
        "UPDATE tb_export_task SET file_key = NULL",
        "UPDATE tb_export_task SET expires_at = NULL",
        "UPDATE tb_export_task SET error = '{}'",
        "UPDATE tb_export_marks SET ledger_expires_at = NULL",
        "INSERT INTO tb_export_approval (task_id, approved_at) SELECT id, created_at"
        " FROM tb_export_task",
    ],
)
def test_the_database_refuses_a_task_that_cannot_be(site, change):
    site.bob.finish(site.bob.submit("clients", filters=FEW))
    with pytest.raises(sa.exc.IntegrityError):
        site.sql(change)


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [
        "snapshot_json = '{'",
        "query_json = '[]'",
        "request_json = 'null'",
        "snapshot_json = replace(snapshot_json, 'UTC', 'Nowhere/Else')",
    ],
)
def test_a_damaged_task_does_not_stop_the_sweeper(site, damage):
    damaged = [site.bob.submit("clients", filters=filters) for filters in (FEW, {"max": 6000})]
    site.ann.submit("clients", filters=FEW)
    site.bob.submit("clients", filters={"max": 6000})
    site.work()
    for task in damaged:
        site.sql(f"UPDATE tb_export_task SET {damage} WHERE id = :id", id=task["id"])
    site.let_days_pass(1)
    assert site.sql("SELECT status FROM tb_export_task") == [("expired",)] * 4
    assert site.stored_files() == []
    assert len(ok(site.bob.get("/export-tasks"))["items"]) == 3


def work_of_a_request(site):
    """SQLite's steps, or PostgreSQL's rows read, for the statements on the task table."""
    engine = site.service._parts.core.state.engine
    statements = []

    def note(connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT") and "tb_export_task" in statement:
            statements.append((statement, parameters))

    sa.event.listen(engine, "before_cursor_execute", note)
    site.bob.submit("clients", filters=FEW)
    ok(site.bob.get("/export-tasks", limit=1))
    sa.event.remove(engine, "before_cursor_execute", note)
    assert statements
    with engine.connect() as connection:
        return sum(work_of(connection, *statement) for statement in statements)


def work_of(connection, statement, parameters):
    if connection.dialect.name == "sqlite":
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        connection.exec_driver_sql(statement, parameters).all()
        connection.connection.set_progress_handler(None, 1)
        return len(steps)
    plan = connection.exec_driver_sql(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters)
    rows = []
    json.loads(json.dumps(plan.scalar()), object_hook=lambda node: rows.append(rows_read(node)))
    return sum(rows)


def rows_read(node):
    rows = node.get("Actual Rows", 0) + node.get("Rows Removed by Filter", 0)
    return rows * node.get("Actual Loops", 0)


@pytest.mark.slow
def test_a_request_does_not_read_the_accounts_old_tasks(site):
    task = site.bob.finish(site.bob.submit("clients", filters=FEW))
    when_new = work_of_a_request(site)
    add_old_tasks(site, task["id"], 20_000)
    assert work_of_a_request(site) < 3 * when_new
