"""The Chinook example, served and exported from as its README says.

The expected figures are the database's known answers.
"""

import hashlib
import re
import shutil
import sqlite3
import subprocess
from contextlib import chdir, closing
from decimal import Decimal
from pathlib import Path

import pytest
import pyzipper
import sqlalchemy as sa
from typer.testing import CliRunner

from exportgate import ExportGateError
from exportgate.cli import build_command
from tests.support.files import read
from tests.support.server import COMMAND, environment_of, run, serving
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
            types = {
                c.name: sa.Text if isinstance(c.type, sa.String) else c.type.as_generic()
                for c in table.c
            }
            db.table(name, types, original.execute(table.select()))
    return db.url


@pytest.fixture
def server(chinook_url, place):
    # The server's own zone must not matter.
    environment = {
        "CHINOOK_URL": chinook_url,
        "CHINOOK_PASSWORD": PASSWORD,
        "TZ": "America/Sao_Paulo",
    }
    with serving("serve", APP, **environment, **environment_of(place)) as server:
        yield server


def test_jane_exports_exactly_her_invoices_with_exactly_her_columns(server, tmp_path):
    def export(*options, password=PASSWORD):
        return run(
            "export",
            "invoice",
            "--url",
            server.url,
            "--user",
            "jane",
            *options,
            cwd=tmp_path,
            stdin=password,
        )

    assert "no_export_fields" in export().stderr
    server.log_in("andrew", PASSWORD).grant(
        "Sales Support Agent", "invoice", ["total", "invoice_id", "customer_name"]
    )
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

    assert (
        "Wrote 2 rows to invoice-"
        in export("--filter", "ids=6", "--filter", "ids=7", "--filter", "ids=8").stdout
    )
    before = sorted(tmp_path.iterdir())
    for options, message in [
        (["--filter", "from=01/02/2024"], "ambiguous_date"),
        (["--filter", "country="], "has no value"),
        (["--out", "missing/folder.csv"], "cannot be written"),
        (["--out", "a.csv", "--format", "xlsx"], "Change one of them"),
        (["--out", "missing/"], "no folder"),
        (["--token", "other"], "both a user and a token"),
    ]:
        arguments = [
            "export",
            "invoice",
            "--url",
            server.url,
            "-u",
            "jane",
            "--password",
            PASSWORD,
            *options,
        ]
        with chdir(tmp_path), pytest.raises(ExportGateError, match=message):
            CliRunner().invoke(build_command(), arguments, catch_exceptions=False)
    assert "login_failed" in export(password="wrong").stderr
    assert sorted(tmp_path.iterdir()) == before


def test_jane_gets_only_her_customers_invoices_summed(server, chinook_file, tmp_path):
    fields = ["billing_country", "invoices", "revenue"]
    server.log_in("andrew", PASSWORD).grant("Sales Support Agent", "revenue", fields)
    options = [
        "--filter",
        "from=2022-01-01",
        "--filter",
        "to=2023-06-30",
        "--order",
        "-invoices",
        "--out",
        "r.csv",
    ]
    result = run(
        "export",
        "revenue",
        "--url",
        server.url,
        "--user",
        "jane",
        *options,
        cwd=tmp_path,
        stdin=PASSWORD,
    )
    assert "Data as of 20" in result.stdout, result.stderr
    with closing(sqlite3.connect(f"{chinook_file.as_uri()}?immutable=1", uri=True)) as original:
        wanted = original.execute(
            "SELECT BillingCountry, count(*), printf('%.2f', sum(Total))"
            " FROM Invoice JOIN Customer USING (CustomerId)"
            " WHERE SupportRepId = 3 AND InvoiceDate >= '2022-01-01' AND InvoiceDate < '2023-07-01'"
            " GROUP BY 1 ORDER BY 2 DESC, 1"
        ).fetchall()
    assert len(wanted) > 5
    assert read((tmp_path / "r.csv").read_bytes(), "csv") == [
        fields,
        *(list(map(str, row)) for row in wanted),
    ]
    everything = server.log_in("jane", PASSWORD).export("revenue")[1:]
    assert sum(int(row[1]) for row in everything) == 146
    assert sum(Decimal(row[2]) for row in everything) == Decimal("833.04")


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
        assert (
            len(user.column("customer")),
            len(totals),
            sum(totals),
            len(usa),
            len(in_2024),
        ) == known
    assert andrew.column("invoice", {"from": "2021-02-01", "to": "2021-02-01"}) == ["7", "8"]


def test_the_command_walks_a_person_through_step_up_and_approval(place, server, tmp_path):
    andrew = server.log_in("andrew", PASSWORD)
    andrew.grant("Sales Support Agent", "customer", ["customer_id", "phone", "email"])
    assert server.log_in("jane", PASSWORD).export("customer")[1] == [
        "1",
        "+55***********5555",
        "l***@embraer.com.br",
    ]

    def as_michael(*options):
        return (
            CliRunner()
            .invoke(
                build_command(),
                [
                    "approvals",
                    "--url",
                    server.url,
                    "-u",
                    "michael",
                    "--password",
                    PASSWORD,
                    *options,
                ],
            )
            .stdout
        )

    command = [
        *COMMAND,
        "export",
        "customer",
        "--url",
        server.url,
        "-u",
        "andrew",
        "--password",
        PASSWORD,
    ]
    with subprocess.Popen(
        [*command, "--plain", "--reason", "audit\x1b[2J", "--out", "all.csv"],
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as export:
        assert "unmasked values of phone, email" in export.stderr.readline()
        task_id = export.stderr.readline().split("--task ")[1].strip()
        assert (
            f"{task_id}  Andrew Adams asks for 59 rows of customer\n  Reason:  audit [2J"
            in as_michael()
        )
        as_michael("--approve", task_id, "--comment", "go on")
        assert "Approved by Michael Mitchell. go on" in export.stderr.read()
    (password,) = re.findall(
        r"(?:\w{5}-){3}\w{5}", (place["data_dir"] / "mail" / "andrew.txt").read_text()
    )
    with pyzipper.AESZipFile(tmp_path / "all.csv.zip") as archive:
        content = archive.read(archive.namelist()[0], password.encode())
    assert read(content, "csv")[1][8] == "+55 (12) 3923-5555"
