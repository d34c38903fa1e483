"""The Chinook example, served and exported from as its README says. The figures are the database's known answers."""

import hashlib
import shutil
from decimal import Decimal
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.support.files import read
from tests.support.server import environment_of, run, serving
from tests.support.site import ok

APP = Path(__file__).parents[2] / "examples" / "chinook" / "app.py"
PASSWORD = "sample-password"


@pytest.fixture
def chinook_url(chinook_file, db, tmp_path):
    copy = f"sqlite:///{shutil.copyfile(chinook_file, tmp_path / 'chinook.sqlite')}"
    if not db.is_postgresql:
        return copy
    with sa.create_engine(copy, poolclass=sa.NullPool).connect() as original:
        for name in ("Employee", "Customer", "Invoice"):
            table = sa.Table(name, sa.MetaData(), autoload_with=original, resolve_fks=False)
            types = {c.name: sa.Text if isinstance(c.type, sa.String) else c.type.as_generic() for c in table.c}
            db.table(name, types, original.execute(table.select()))
    return db.url


@pytest.fixture
def server(chinook_url, place):
    # The server's own zone must not matter.
    environment = {"CHINOOK_URL": chinook_url, "CHINOOK_PASSWORD": PASSWORD, "TZ": "America/Sao_Paulo"}
    with serving("serve", APP, **environment, **environment_of(place)) as server:
        yield server


def test_jane_exports_exactly_her_invoices_with_exactly_her_columns(server, tmp_path):
    def export(*options, password=PASSWORD):
        return run("export", "invoice", "--url", server.url, "--user", "jane", *options, cwd=tmp_path, stdin=password)

    assert "no_export_fields" in export().stderr
    server.log_in("andrew", PASSWORD).grant("Sales Support Agent", "invoice", ["total", "invoice_id", "customer_name"])
    michael = server.log_in("michael", PASSWORD)
    for format in ("csv", "xlsx"):
        result = export("--out", f"mine.{format}")
        assert result.returncode == 0, result.stderr
        content = (tmp_path / f"mine.{format}").read_bytes()
        header, *rows = read(content, format)
        assert header == ["invoice_id", "customer_name", "total"]
        assert len({row[0] for row in rows}) == len(rows) == 146
        assert sum(Decimal(str(row[2])) for row in rows) == Decimal("833.04")

        digest = hashlib.sha256(content).hexdigest()
        completed = ok(michael.get("/export-audit", sha256=digest))["items"][0]
        story = ok(michael.get("/export-audit", trace_id=completed["trace_id"]))["items"]
        assert [(event["type"], event["account_name"], event["sha256"]) for event in story] == [
            ("export.requested", "Jane Peacock", None),
            ("export.started", "Jane Peacock", None),
            ("export.completed", "Jane Peacock", digest),
            ("export.downloaded", "Jane Peacock", digest),
        ]

    assert "Wrote 2 rows to invoice-" in export("--filter", "ids=6", "--filter", "ids=7", "--filter", "ids=8").stdout
    before = sorted(tmp_path.iterdir())
    for options, message in [
        (["--filter", "from=01/02/2024"], "ambiguous_date"),
        (["--filter", "country="], "has no value"),
        (["--out", "missing/folder.csv"], "cannot be written"),
        (["--out", "a.csv", "--format", "xlsx"], "Change one of them"),
        (["--out", "missing/"], "no folder"),
        (["--token", "other"], "both a user and a token"),
    ]:
        result = export(*options)
        assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    assert "login_failed" in export(password="wrong").stderr
    assert sorted(tmp_path.iterdir()) == before


def test_everyone_gets_their_subtree(server):
    andrew = server.log_in("andrew", PASSWORD)
    for role in ok(andrew.get("/export-roles"))["items"]:
        andrew.grant(role["id"], "invoice", ["total"])
        andrew.grant(role["id"], "customer", ["customer_id"])
    for login, known in [
        ("margaret", (20, 140, Decimal("775.40"), 42, 29)),
        ("steve", (18, 126, Decimal("720.16"), 28, 26)),
        ("nancy", (59, 412, Decimal("2328.60"), 91, 83)),
        ("michael", (0, 0, 0, 0, 0)),
    ]:
        user = server.log_in(login, PASSWORD)
        totals = [Decimal(total) for total in user.column("invoice")]
        usa = user.column("invoice", {"country": "USA"})
        in_2024 = user.column("invoice", {"from": "2024/1/1", "to": "2024/12/31"})
        assert (len(user.column("customer")), len(totals), sum(totals), len(usa), len(in_2024)) == known
    assert andrew.column("invoice", {"from": "2021-02-01", "to": "2021-02-01"}) == ["7", "8"]
