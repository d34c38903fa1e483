"""The Python examples of the manual's pages run, in their order, and export what the page says.

A test supplies only the names that its page leaves to the reader, such as their own tables.
"""

import re
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from exportgate import Account, Date, ExportGate, In, Scene, Text
from exportgate.hosts import Hosted
from exportgate.testing import export

DOCS = Path(__file__).parents[2] / "docs"
CLERK = Account("7", "Clerk", roles=["sales"], super_admin=True, attributes={"stores": [5]})


def run_examples(page, replacing=None, **names):
    text = (DOCS / page).read_text()
    for old, new in (replacing or {}).items():
        assert old in text
        text = text.replace(old, new)
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, names)
    return SimpleNamespace(**names)


def identity_with(scope):
    return Hosted(login=str, find=lambda *_: CLERK, rows=lambda *_: scope, roles=lambda _: [])


def exported(scene, scope, filters=None, **options):
    gate = ExportGate([scene], identity_with(scope), **options)
    return [list(row.values()) for row in export(gate, scene.name, CLERK.id, filters=filters)]


def scene_of_ids(name, db, table, scope):
    fields = [Text("id", "Id", table.c.id)]
    return Scene(name, source=db.source(), rows=table, key=table.c.id, scope=scope, fields=fields)


def integers(*names):
    return dict.fromkeys(names, sa.Integer)


def test_scenes(db):
    db.table(
        "orders",
        integers("id", "shop_id", "store_id", "total_cents")
        | {"no": sa.Text, "deleted_at": sa.DateTime},
        [(1, 1, 5, 250, "A1", None), (2, 2, 5, 100, "A2", None), (3, 1, 6, 100, "A3", None)],
    )
    db.table("notes", {"order_id": sa.Integer, "text": sa.Text}, [(1, "urgent")])
    db.table("items", integers("order_id", "position", "sku"), [(1, 1, 11), (1, 2, 12)])
    page = run_examples("scenes.md", {"postgresql://reader@replica/shop": str(db.url)})

    assert exported(page.orders, In("shop", [1]), {"orderNo": "a3"}) == [["A3", "1.00"]]
    fields = [*page.orders.fields, page.note_field, page.items]
    whole = replace(page.orders, where=page.in_own_stores, fields=fields)
    assert exported(whole, In("shop", [1])) == [["A1", "2.50", "urgent", "11", "12"]]


@pytest.mark.lengthy
def test_reports(db):
    day = date(2024, 1, 31)
    paid_at = datetime(2024, 1, 31, 12, tzinfo=UTC)
    db.table("customer", integers("id", "rep_id"), [(1, 1), (2, 2)])
    db.table(
        "invoice",
        integers("id", "customer_id")
        | {"country": sa.Text, "total": sa.Numeric(10, 2), "day": sa.Date}
        | {"paid_at": sa.DateTime(timezone=True)},
        [(n, customer, "CN", 10, day, paid_at) for n, customer in [(1, 1), (2, 2), (3, 1)]],
    )
    db.execute(
        "CREATE VIEW by_rep AS SELECT rep_id, country, sum(total) AS total FROM invoice"
        " JOIN customer ON customer.id = customer_id GROUP BY rep_id, country"
    )
    page = run_examples("reports.md", db=db.source())
    own = In("rep", [1])

    assert exported(page.revenue, own, {"from": "2024-01-01"}) == [["CN", "2", "20.00"]]
    assert exported(page.countries, own) == [["CN", "20.00"]]
    assert exported(page.sales, own, {"from": "2024-01-01"}) == [["1", "CN"], ["3", "CN"]]
    assert exported(page.sales, own, {"from": "2024-01-01", "country": "US"}) == []
    running = replace(page.revenue, group_by=(), key=page.invoice.c.id, fields=[page.running_total])
    assert exported(running, own) == [["10.00"], ["20.00"]]
    if db.is_postgresql:
        fields = [Date("month", "Month", page.month)]
        monthly = replace(page.revenue, group_by=page.month, fields=fields)
        assert exported(monthly, own) == [["2024-01-01"]]


@pytest.mark.backends("sqlite")
def test_attachments(db, monkeypatch):
    monkeypatch.setenv("ADMIN_URL", "https://admin.example.com")
    db.table("refunds", integers("id"), [(1,)])
    columns = integers("id", "refund_id") | dict.fromkeys(["ref", "name", "key"], sa.Text)
    db.table("files", columns, [(1, 1, "3f9a", "receipt.pdf", "stored")])
    page = run_examples("attachments.md", db=db.source())

    refunds = scene_of_ids("refund", db, page.refund, {"id": page.refund.c.id})
    refunds = replace(refunds, fields=[page.voucher_links])
    link = "receipt.pdf: https://admin.example.com/export-attachments/3f9a"
    assert exported(refunds, In("id", [1]), attachments=page.attachments) == [[link]]
    assert page.attachments.find("3f9a").row == (1,)
    assert page.attachments.find("other") is None


@pytest.mark.backends("sqlite")
def test_accounts(db):
    user = db.table("users", integers("id", "user_id", "dept_id"), [(n, n, n) for n in (1, 2, 3)])
    functions = ["find_account", "scope_of", "roles_managed_by", "accounts_with", "manager_of"]
    page = run_examples(
        "accounts.md",
        scenes=[scene_of_ids("user", db, user, {"dept": user.c.dept_id})],
        user=user,
        member=db.table("members", integers("user_id", "project_id"), [(1, 9)]),
        order=db.table("orders", integers("shop_id")),
        shop=db.table("shops", {"id": sa.Integer, "name": sa.Text}),
        departments_of=lambda _: [3],
        **dict.fromkeys([*functions, "is_password"], lambda *_: None),
    )

    assert exported(scene_of_ids("user", db, user, page.dimensions), page.scope) == [["1"], ["3"]]
    own_scope = page.MyIdentity().scope(Account("1", "Clerk"), "user")
    by_owner = scene_of_ids("user", db, user, {"dept": user.c.dept_id, "owner": user.c.user_id})
    assert exported(by_owner, own_scope) == [["1"], ["3"]]


@pytest.mark.backends("sqlite")
def test_guards_and_pdf(db):
    user = db.table("users", {"id": sa.Integer, "phone": sa.Text})
    payroll = scene_of_ids("payroll", db, user, {"id": user.c.id})
    page = run_examples("guards.md", user=user, scenes=[payroll], identity=identity_with(None))

    assert page.gate.policy.of("payroll").encryption == "always"
    assert run_examples("pdf.md").policy.of("customer").allowed_formats == ("pdf",)
