"""`init`, `doctor`, `explain` and `grants`."""

import runpy
import tomllib
from contextlib import chdir

import httpx2
import pytest
import sqlalchemy as sa

from exportgate import ALL, Equals, ExportGateError, In, Policy, Text
from exportgate.cli import adopt, doctor
from exportgate.testing import export
from tests.support.postgres import free_port
from tests.support.site import build_gate, ok


@pytest.mark.backends("sqlite", "postgresql", "mariadb")
@pytest.mark.lengthy
def test_init_leaves_out_secrets_masks_what_is_personal_and_gives_no_rows_until_a_scope_is_chosen(
    db, command, tmp_path
):
    columns = {
        "passwordHash": "secret-1",
        "api_token": "secret-2",
        "blob1": "$2a$10$secret",
        "userpass": "secret-4",
        "callback": "https://example.com/?access_token=secret-5",
        "mobilePhone": "12345678901",
        "id_card": "00000019900101123X",
        "contact": "13800000001",
        "card": "4111 1111 1111 1111",
        'odd "名称"': "=kept",
        "keys": "kept too",
        "automobile": "kept as well",
    }
    key = sa.Column("Id", sa.Integer, primary_key=True)
    more = [sa.Column("ratio", sa.Double), sa.Column("raw", sa.LargeBinary)]
    table = sa.Table(
        "class", db.metadata, key, *(sa.Column(name, sa.String(60)) for name in columns), *more
    )
    table.create(db.engine)
    db.insert(table, [(1, *columns.values(), 0.125, b"\xffsecret-3")])
    db.table("keyless", {"id": sa.Integer})
    db.execute("CREATE TABLE by_phone (phone varchar(11) PRIMARY KEY)")
    with chdir(tmp_path):
        for tables, message in [
            ("by_phone", "no secret or phone"),
            ("keyless", "needs a primary key"),
            ("clas", "Is it class"),
        ]:
            with pytest.raises(ExportGateError, match=message):
                command("init", "--database", db.url, "--table", tables)
        said = command("init", "--database", db.url, "--table", " CLASS,").stdout
        with pytest.raises(ExportGateError, match="exists already"):
            command("init", "--database", db.url, "--table", "class")
    assert (
        "masked mobilePhone, id_card, contact, card; "
        "left out passwordHash, api_token, blob1, userpass, callback, raw"
    ) in said
    gate, accounts = runpy.run_path(str(tmp_path / "app.py"))["gate"], tmp_path / "accounts.toml"
    assert (export(gate, "class", "admin"), accounts.stat().st_mode & 0o777) == ([], 0o600)
    ann = '[ann]\npassword = "12345678"\nroles = ["r"]\n'
    ann += 'permissions = ["export:class"]\nscope.class = "all"\n'
    accounts.write_text(accounts.read_text() + ann)
    masked = ["123****8901", "000***********123X", "138****0001", "*" * 15 + "1111"]
    assert [list(row.values()) for row in export(gate, "class", "ann")] == [
        ["1", *masked, "=kept", "kept too", "kept as well", "0.125"]
    ]


@pytest.mark.backends("sqlite")
def test_init_writes_names_as_text_whatever_they_contain(db, command, tmp_path):
    odd = 'a"""\\ {{ 1 + 1 }} {% raw %} \'\nraise SystemExit #'
    table = sa.Table(
        odd,
        db.metadata,
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(odd, sa.Text),
        sa.Column(f"password {odd}", sa.Text),  # Left out, so its name is in a comment.
    )
    table.create(db.engine)
    command("init", "--database", db.url, "--table", odd, "--out", tmp_path / "app.py")
    (scene,) = runpy.run_path(str(tmp_path / "app.py"))["scenes"]
    assert scene.label == odd
    assert [field.label for field in scene.fields] == ["id", odd]


@pytest.mark.backends("postgresql")
def test_init_keeps_the_databases_password_out_of_the_file(db, command, tmp_path):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    url = db.url.replace("postgres@", "postgres:sample-secret@")
    said = command("init", "--database", url, "--table", "t", "--out", tmp_path / "app.py").stdout
    text = (tmp_path / "app.py").read_text()
    assert (
        "sample-secret" in said + text,
        "SOURCE_URL" in said,
        'os.environ["SOURCE_URL"]' in text,
    ) == (
        False,
        True,
        True,
    )


@pytest.mark.backends("sqlite")
@pytest.mark.lengthy
def test_doctor_names_each_fault_and_its_mend(site, people, place, command, monkeypatch):
    def found(gate):
        monkeypatch.setattr(doctor, "load_gate", lambda _: gate)
        result = command("doctor")
        return result.exit_code, [
            line for line in result.stdout.splitlines() if not line.startswith("ok")
        ]

    assert (
        command("doctor", "nowhere.py").stdout
        == "FAIL  application: There is no file nowhere.py.\n"
    )
    site.do_chores()
    status, warnings = found(site.gate)
    assert status == 0
    assert [line.partition(":")[0] for line in warnings] == [
        "WARN  channels",
        "WARN  master secret",
        "WARN  audit log",
    ]
    assert "EXPORTGATE_SMTP_URL" in warnings[0]

    nowhere = f"127.0.0.1:{free_port()}"
    wrong = {
        "smtp_url": f"smtp://{nowhere}",
        "mail_from": "a@example.com",
        "broker_url": f"redis://{nowhere}",
    }
    wrong |= {"storage_url": "s3://bucket", "s3_endpoint": f"http://{nowhere}"}
    gate = build_gate([people("renamed", where=sa.text("no_column"))], place, **wrong)
    gate.identity.accounts.clear()
    gate.identity.authenticate = lambda token: site.host.accounts["admin"]
    status, lines = found(gate)
    assert status == 1
    for line, (start, mend) in zip(
        lines,
        [
            ("FAIL  scenes", "no_column"),
            ("FAIL  login", "must give None"),
            ("WARN  approvers", "exportgate:approve"),
            ("WARN  officers", "exportgate:audit"),
            ("FAIL  channels", "EXPORTGATE_SMTP_URL"),
            ("WARN  master secret", "EXPORTGATE_MASTER_SECRET"),
            ("WARN  audit log", "EXPORTGATE_AUDIT_SINK_URL"),
            ("FAIL  storage", "bucket"),
            ("WARN  grants", "Grant fields"),
            ("WARN  grants", "no longer declared"),
            ("WARN  grants", "no longer declared"),
            ("FAIL  workers", "EXPORTGATE_BROKER_URL"),
        ],
        strict=True,
    ):
        assert (line.startswith(start), mend in line) == (True, True), line


@pytest.mark.backends("sqlite", "mariadb")
def test_doctor_warns_of_what_goes_badly_with_one_read_and_of_undeclared_filters(
    db, people, person, place, command, monkeypatch
):
    db.execute(
        "ALTER TABLE person ENGINE = MyISAM" if db.is_mariadb else "PRAGMA journal_mode = DELETE"
    )
    raw = sa.literal_column("name", sa.Text)
    filters = {
        "open": Equals(raw),
        "declared": Equals(raw, reveals=[]),
        "plain": Equals(person.c.name),
    }
    scene = people(fields=[Text("phone", "Phone", person.c.phone, sensitive=True)], filters=filters)
    monkeypatch.setattr(doctor, "load_gate", lambda _: build_gate([scene], place))
    said = command("doctor").stdout
    assert ("person have no transactions" if db.is_mariadb else "journal_mode = WAL") in said
    assert [name for name in filters if f"the filter {name!r}" in said] == ["open"]


@pytest.mark.backends("sqlite", "postgresql", "mariadb")
def test_explain_shows_why_with_sql_that_runs_and_no_row(
    db, site, people, place, command, monkeypatch
):
    site.admin.grant("support", "people", ["name", "phone"])
    scopes = {"sales": ALL, "support": In("self", [2])}
    site.host.add("bob", scopes, roles=scopes, permissions=["people"])
    site.host.add("eve")
    gate = build_gate([people()], place, host=site.host, policy=Policy(approval_rows=1))
    monkeypatch.setattr(adopt, "load_gate", lambda _: gate)
    said = command(
        "explain", "people", "--as", "bob", "--filter", "status=0", "--filter", "name=a"
    ).stdout
    for part in (
        "Roles    sales, support",
        "id: by sales\n",
        "name: by sales, support",
        "phone only where self in [2]",
    ):
        assert part in said
    assert "Count    2 rows" in said
    assert "approval: It has 2 rows, more than 1." in said
    assert [value for value in ("Ann", "Cai", "1380000") if value in said] == []
    with db.engine.connect() as connection:
        sql = sa.text(said.partition("SQL ")[2].partition("Count ")[0])
        assert connection.execute(sql).all() == [(1, "Ann", None), (3, "Cai", None)]
    assert (
        "no: it lacks the permission people" in command("explain", "people", "--as", "eve").stdout
    )
    assert [event["subject_id"] for event in site.events("access.explained")] == ["bob", "eve"]
    assert site.sql("SELECT id FROM tb_export_task") == []


@pytest.mark.backends("sqlite")
def test_grants_go_round_through_a_file_and_a_dry_run_or_a_mistake_changes_nothing(
    site, command, tmp_path, monkeypatch
):
    def grants(*arguments):
        return command("grants", *arguments, "--token", "admin").stdout

    client = httpx2.Client
    monkeypatch.setattr(
        httpx2, "Client", lambda **options: client(transport=site.http._transport, **options)
    )
    ok(site.admin.put("/roles/sales/export-limits", {"scene": "people", "max_rows": 9}))
    grants("dump", "--out", path := tmp_path / "grants.toml")
    held = {"sales": {"people": {"fields": ["id", "name"], "max_rows": 9}}, "support": {}}
    assert tomllib.loads(path.read_text()) == held
    assert grants("apply", path) == "Changes made: 0.\n"

    events, wanted = (
        len(site.events()),
        '\ufeff[support.people]\r\nfields = ["phone", "id"]\r\nmax_rows = 3\r\n',
    )
    for mistake, message in [
        (wanted + '[sales.people]\nfields = ["phnoe"]', "no field 'phnoe'"),
        (wanted + "[sails]", "no role with the id 'sails'"),
        (wanted + "[sales.poeple]", "no scene 'poeple'"),
        (wanted + "max_row = 1", "support.people.max_row"),
        ("", "names no role"),
    ]:
        path.write_text(mistake)
        with pytest.raises(ExportGateError, match=message):
            grants("apply", path)
    path.write_text(wanted)
    plan = grants("apply", path, "--dry-run").splitlines()
    assert plan[:-1] == [
        "sales (Sales), people: -id -name",
        "sales (Sales), people: cap 9 → none",
        "support (Support), people: +phone +id",
        "support (Support), people: cap none → 3",
    ]
    assert len(site.events()) == events
    assert grants("apply", path).splitlines()[:-1] == plan[:-1]
    assert [event["account_id"] for event in site.events()[events:]] == ["1"] * 4
    assert tomllib.loads(grants("dump")) == {
        "sales": {},
        "support": {"people": {"fields": ["id", "phone"], "max_rows": 3}},
    }
