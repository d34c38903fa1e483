"""However the log is changed in the database, `audit verify` names the first bad event."""

import hashlib
import json
import os
import sqlite3
import subprocess
import sys
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from exportgate import Caller, Origin, SetupError
from tests.support.server import environment_of
from tests.support.site import ok
from tests.support.tampering import COPIES, LOG, drop_triggers


@pytest.fixture
def site(site):
    """Nine events, with checkpoints after the third, the sixth and the ninth."""
    for number in range(2, 10):
        site.admin.grant("support", "people", ["id"] if number % 2 else [])
        if number % 3 == 0:
            site.do_chores()
    return site


@pytest.fixture
def public_key(command, site, tmp_path):
    (path := tmp_path / "auditor.pem").write_text(command("audit", "key").stdout)
    return path


def rewrite(site, change, relink):
    """Replace the log with a changed list of its rows. `relink` then repairs the hash chain."""
    with site.state.begin() as connection:
        table = sa.Table(LOG, sa.MetaData(), autoload_with=connection)
        rows = change(
            [dict(row) for row in connection.execute(table.select().order_by("seq")).mappings()]
        )
        previous = "0" * 64
        for seq, row in enumerate(rows, 1):
            if relink:
                body = json.loads(row["body"]) | {"seq": seq, "prev": previous}
                row["body"] = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
                previous = row["hash"] = hashlib.sha256(row["body"].encode()).hexdigest()
            row["seq"] = seq
        connection.execute(table.delete())
        connection.execute(table.insert(), rows)


def framed(row):
    return row | {"body": row["body"].replace("Sample Admin", "Someone Else")}


def rehashed(row):
    return row | {"hash": hashlib.sha256(row["body"].encode()).hexdigest()}


def swapped(rows):
    return [*rows[:4], rows[5], rows[4], *rows[6:]]


def at_fifth(change):
    return lambda rows: [*rows[:4], *change(rows[4]), *rows[5:]]


# What is done; the first bad event; and what an auditor without the master secret can say of it.
TAMPERING = {
    "edit": (lambda site: rewrite(site, at_fifth(lambda row: [framed(row)]), False), 5, "5:"),
    "edit with its hash": (
        lambda site: rewrite(site, at_fifth(lambda row: [rehashed(framed(row))]), False),
        5,
        "5, or",
    ),
    "hide from searches": (
        lambda site: site.sql(f"UPDATE {LOG} SET account_id = 'x' WHERE seq = 5"),
        5,
        "5:",
    ),
    "delete": (lambda site: site.sql(f"DELETE FROM {LOG} WHERE seq = 5"), 5, "5:"),
    "reorder": (lambda site: rewrite(site, swapped, False), 5, "5:"),
    "insert": (lambda site: rewrite(site, at_fifth(lambda row: [row, dict(row)]), False), 6, "6:"),
    "cut the tail": (lambda site: site.sql(f"DELETE FROM {LOG} WHERE seq > 7"), 8, "8:"),
    "empty": (lambda site: site.sql(f"DELETE FROM {LOG}"), 1, "1:"),
    "rebuild after an edit": (
        lambda site: rewrite(site, at_fifth(lambda row: [framed(row)]), True),
        5,
        "4, or one after it up to 6",
    ),
    "rebuild after a delete": (
        lambda site: rewrite(site, at_fifth(lambda row: []), True),
        5,
        "4, or one after it up to 6",
    ),
}


@pytest.mark.parametrize("case", TAMPERING)
def test_tampering_is_caught_and_named(site, command, public_key, case):
    tamper, first_bad, told_to_auditor = TAMPERING[case]
    auditing = ["audit", "verify", "--database", site.state.url, "--public-key", public_key]
    assert "Proved up to event 9" in command(*auditing, as_auditor=True).stdout
    drop_triggers(site)
    tamper(site)
    result = command(*auditing, as_auditor=True)
    assert (result.exit_code, f"first bad event is event {told_to_auditor}" in result.stdout) == (
        1,
        True,
    ), result.stdout
    site.sql(f"DELETE FROM {COPIES}")
    assert command(*auditing, as_auditor=True).exit_code == 1
    result = command("audit", "verify")
    assert (result.exit_code, f"first bad event is event {first_bad}:" in result.stdout) == (
        1,
        True,
    ), result.stdout
    assert f"Proved up to event {(first_bad - 1) // 3 * 3}" in result.stdout or first_bad == 1


def test_checkpoints_made_without_the_key_prove_nothing(site, command, public_key):
    drop_triggers(site)
    rewrite(site, at_fifth(lambda row: [framed(row)]), True)
    for id_, seq, line in site.sql(f"SELECT id, seq, line FROM {COPIES}"):
        ((digest,),) = site.sql(f"SELECT hash FROM {LOG} WHERE seq = {seq}")
        forged = json.dumps({"checkpoint": json.loads(line)["checkpoint"] | {"hash": digest}})
        site.sql(f"UPDATE {COPIES} SET line = :line WHERE id = {id_}", line=forged)
    result = command(
        "audit", "verify", "--database", site.state.url, "--public-key", public_key, as_auditor=True
    )
    assert (result.exit_code, "is forged" in result.stdout, "Proved" in result.stdout) == (
        1,
        True,
        False,
    )


@pytest.mark.parametrize("case", ["append", "cut", "rebuild"])
def test_the_running_service_never_signs_over_tampering(site, command, public_key, case):
    drop_triggers(site)
    change = {
        "append": lambda rows: [*rows, framed(rows[-1])],
        "cut": lambda rows: rows[:-1],
        "rebuild": swapped,
    }[case]
    rewrite(site, change, True)
    site.sql(f"DELETE FROM {COPIES}")
    assert command("audit", "verify").exit_code == 1
    for _ in range(3):
        site.admin.grant("support", "people", [])
        site.do_chores()
    options = ["--database", site.state.url, "--public-key", public_key]
    assert command("audit", "verify", *options, as_auditor=True).exit_code == 1
    assert ok(site.http.get("/healthz")) == {
        "status": "degraded",
        "warnings": ["audit log: tampered with"],
    }
    assert (
        ok(site.admin.get("/export-audit/status"))["first_bad"]
        == {"append": 10, "cut": 9, "rebuild": 9}[case]
    )
    assert [event["signal"] for event in site.events("signal.raised")] == ["log_tampered"]


def test_the_shipped_file_and_the_public_key_are_enough(site, command, public_key, tmp_path):
    log_file = site.gate.settings.data_dir / "audit" / "events.jsonl"
    lines = log_file.read_bytes().splitlines(keepends=True)

    def verify(*parts):
        (copy := tmp_path / "copy.jsonl").write_bytes(
            b"".join(line for part in parts for line in part)
        )
        result = command(
            "audit", "verify", "--file", copy, "--public-key", public_key, as_auditor=True
        )
        return result.exit_code, result.stdout

    honest = (
        "Intact: 9 events.\nProved up to event 9, by the checkpoint of 2026-03-01T04:00:00.000Z.\n"
    )
    assert verify(lines) == verify(lines[:8], lines[4:], [lines[0][:40]]) == (0, honest)
    assert "The last 3 events are not proved" in verify(lines[:-1])[1]
    for parts in [
        (lines[:5], [lines[5].replace(b"Sample", b"Simple")], lines[6:]),
        (lines[:5], lines[6:]),
        (lines[:5], [b"junk\n"], lines[5:]),
        (lines[:5], [lines[4].replace(b"Sample", b"Simple")], lines[5:]),
    ]:
        status, said = verify(*parts)
        assert (status, "first bad event is event 5:" in said) == (1, True), said
    assert verify([])[0] == 1


def test_another_key_proves_nothing_and_strict_wants_every_event_proved(site, command, tmp_path):
    (other := tmp_path / "other.pem").write_text(VECTOR_KEY)
    assert command("audit", "verify", "--public-key", other).exit_code == 1
    site.admin.grant("support", "people", [])
    assert [command("audit", "verify", *strict).exit_code for strict in ([], ["--strict"])] == [
        0,
        1,
    ]
    site.service.close()
    assert command("audit", "verify", "--strict").exit_code == 0


def test_an_idle_log_is_signed_hourly(site):
    for minutes, count in [(59, 3), (1, 4), (1, 4)]:
        site.clock.advance(minutes=minutes)
        site.do_chores()
        path = site.gate.settings.data_dir / "checkpoints" / "checkpoints.jsonl"
        assert len(path.read_text().splitlines()) == count


def test_after_a_rotation_old_events_old_tasks_and_the_auditors_key_still_serve(
    site, command, public_key, deploy, people, tmp_path
):
    task = site.admin.submit("people")
    assert command("rotate-key").exit_code == 0
    rotated = deploy(people())
    rotated.admin.download(task)
    rotated.do_chores()
    newest, oldest = command("audit", "key").stdout.split("-\n-")
    assert f"-{oldest}" == public_key.read_text()
    (new_key := tmp_path / "new.pem").write_text(f"{newest}-")
    for key in (public_key, new_key):
        result = command(
            "audit",
            "verify",
            "--strict",
            "--database",
            site.state.url,
            "--public-key",
            key,
            as_auditor=True,
        )
        assert (result.exit_code, "Proved up to event 13" in result.stdout) == (0, True)


@pytest.mark.slow
def test_an_honest_log_of_four_processes_with_one_killed_is_intact(place, command):
    def start(events):
        arguments = [sys.executable, "-m", "tests.audit.writer", str(events)]
        return subprocess.Popen(
            arguments, env=os.environ | environment_of(place), stdout=subprocess.PIPE
        )

    victim, *others = start(10**6), start(60), start(60), start(60)
    with victim:
        for process in (*others, victim, victim):
            assert process.stdout.readline()
        assert command("audit", "verify").exit_code == 0
        victim.kill()
    assert [process.communicate() and process.returncode for process in others] == [0, 0, 0]
    start(1).communicate()
    results = [
        command("audit", "verify", "--strict", *more)
        for more in ([], ["--file", place["data_dir"] / "audit" / "events.jsonl"])
    ]
    assert [result.exit_code for result in results] == [0, 0]
    assert results[0].stdout == results[1].stdout
    assert int(results[0].stdout.split()[1].replace(",", "")) > 186


def test_the_log_is_insert_only(site):
    wholesale = (
        "TRUNCATE {0}" if site.state.name == "postgresql" else "REPLACE INTO {0} SELECT * FROM {0}"
    )
    for table in (LOG, COPIES):
        for statement in ("UPDATE {0} SET seq = seq", "DELETE FROM {0}", wholesale):
            with pytest.raises(sa.exc.IntegrityError, match="insert-only"):
                site.sql(statement.format(table))


@pytest.mark.parametrize("backend", ["postgresql"])
def test_the_service_runs_under_a_role_that_can_only_add_to_the_log(
    postgres, place, command, deploy, people
):
    role = f"service_{place['state_url'].rpartition('_')[2]}"
    postgres.execute(f"CREATE ROLE {role} LOGIN")
    assert command("migrate", "--grant-to", role).exit_code == 0
    with pytest.raises(SetupError, match="could change the log"):
        command("migrate", "--grant-to", "postgres")
    place["state_url"] = place["state_url"].replace("postgres@", f"{role}@")
    with pytest.raises(SetupError, match="Only the owner"):
        command("migrate", "--grant-to", role)
    site = deploy(people())
    site.admin.grant("sales", "people", ["id"])
    assert len(site.admin.column("people")) == 5
    site.do_chores()
    assert command("audit", "verify", "--strict").exit_code == 0
    for statement in (
        "UPDATE {} SET seq = 0",
        "DELETE FROM {}",
        "TRUNCATE {}",
        "DROP TRIGGER insert_only ON {}",
        "DROP TABLE {}",
    ):
        with pytest.raises(sa.exc.ProgrammingError, match=r"permission denied|must be owner"):
            site.sql(statement.format(LOG))


VECTOR_KEY = """\
-----BEGIN PUBLIC KEY-----
MCowBQYDK2VwAyEA+IS2ZswSPENzT6AmrTA2bnW1ykCLxlFQBECb18WgHic=
-----END PUBLIC KEY-----
"""


@pytest.mark.parametrize("backend", ["sqlite"])
def test_the_format_is_pinned_by_the_vectors_in_the_manual(deploy, people, command, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "audit-format.md").read_text()
    vectors = "".join(
        line
        for line in page.splitlines(keepends=True)
        if line.startswith(('{"hash"', '{"checkpoint"'))
    )
    assert VECTOR_KEY in page
    site = deploy(people(), master_secret="sample-master-secret-of-32-chars")
    site.service.grants.replace(
        Caller(site.host.accounts["admin"], Origin("0" * 32, "192.0.2.1", "示例"), ""),
        "sales",
        "people",
        ["id"],
    )
    site.do_chores()
    assert (site.gate.settings.data_dir / "audit" / "events.jsonl").read_text() == vectors

    # The same again, by the page's own words and with none of our code.
    event, checkpoint = vectors.splitlines()
    digest = hashlib.sha256(event[83:-1].encode()).hexdigest()
    signed = json.loads(checkpoint)["checkpoint"]
    message = f"exportgate checkpoint 1\n1\n{digest}\n{signed['at']}\n\n"
    load_pem_public_key(VECTOR_KEY.encode()).verify(
        b64decode(*signed["signatures"].values()), message.encode()
    )


def test_after_a_restore_the_new_events_are_shipped_too_and_nothing_passes(
    site, command, public_key
):
    drop_triggers(site)
    for table in (LOG, COPIES):
        site.sql(f"DELETE FROM {table} WHERE seq > 6")
    data = site.gate.settings.data_dir
    (data / "checkpoints" / "checkpoints.jsonl").unlink()
    assert "first bad event is event 7:" in command("audit", "verify").stdout
    site.admin.grant("sales", "people", ["phone"])
    site.do_chores()
    shipped = data / "audit" / "events.jsonl"
    assert '"after":["phone"]' in shipped.read_text()
    options = ["--file", shipped, "--public-key", public_key]
    assert command("audit", "verify", *options, as_auditor=True).exit_code == 1


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_copy_is_left_untouched_and_a_mistake_is_not_reported_as_tampering(
    site, command, public_key, tmp_path
):
    (evidence := tmp_path / "evidence").mkdir()
    with (
        closing(sqlite3.connect(site.state.url.database)) as live,
        closing(sqlite3.connect(evidence / "copy")) as copy,
    ):
        live.backup(copy)
    auditing = ["audit", "verify", "--public-key", public_key, "--database"]
    assert command(*auditing, evidence / "copy", as_auditor=True).exit_code == 0
    assert [path.name for path in evidence.iterdir()] == ["copy"]
    for wrong in ([evidence / "typo"], [evidence / "copy", "--checkpoints", public_key]):
        assert command(*auditing, *wrong, as_auditor=True).exit_code == 2
