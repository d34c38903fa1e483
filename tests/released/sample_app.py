"""A sample application: the orders of two invented shops. It uses only public names.

Do not change the scene, the rows or the names of the functions here. The recorded tasks were made
with them, and an unfinished task fails when its scene changes. If a later release needs more, add
another scene.
"""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from exportgate import (
    ALL,
    Account,
    Batch,
    Choice,
    DateTime,
    Equals,
    ExportGate,
    Group,
    Identity,
    In,
    Money,
    Policy,
    Role,
    Scene,
    Settings,
    Source,
    Text,
    Where,
    masks,
)
from tests.support.host import PASSWORD

MASTER_SECRET = "sample-master-secret-for-tests-only-0000"
STATUS_NAMES = {0: "Open", 1: "已付款", 2: "Sent"}

# Each shop has 24 orders a week. Each recorded export takes its own week, so that a row belongs
# to one export.
WEEKS = 8
ORDERS_A_WEEK = 48

ACCOUNTS = {
    "admin": Account("admin", "Sample Admin", super_admin=True),
    "security": Account(
        "security",
        "Sample Security",
        permissions=["exportgate:approve", "exportgate:audit", "exportgate:inquire"],
    ),
    "ann": Account("ann", "Sample Ann", roles=["sales"], permissions=["export:orders"]),
    "bob": Account("bob", "Sample Bob", roles=["support"], permissions=["export:orders"]),
}
SHOP_OF = {"ann": 1, "bob": 2}


@dataclass(frozen=True)
class Order:
    id: int
    shop: int
    week: int
    number: str
    phone: str
    status: int
    cents: int
    placed_at: datetime
    courier: str
    note: str
    items: list[str]


def sample_order(n):
    return Order(
        id=n,
        shop=n % 2 + 1,
        week=(n - 1) // ORDERS_A_WEEK + 1,
        number=f"SAMPLE-{n * 7919:010}",
        phone=f"1380000{n:04}",
        status=n % 3,
        cents=n * 37 % 101 * 100 + 25,
        placed_at=datetime(2026, 1, 1, 0, 0, 5) + timedelta(hours=n),
        courier=f"Courier {n % 5}",
        note="urgent" if n % 7 < 4 else 'can "wait", a little',
        items=["Pen", "Notebook"][: n % 3],
    )


ORDERS = [sample_order(n) for n in range(1, WEEKS * ORDERS_A_WEEK + 1)]

_TABLES = """
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, shop INTEGER, week INTEGER, number TEXT, phone TEXT,
    status INTEGER, cents INTEGER, placed_at DATETIME
);
CREATE TABLE deliveries (order_id INTEGER PRIMARY KEY, courier TEXT, note TEXT);
CREATE TABLE items (order_id INTEGER, slot INTEGER, name TEXT, PRIMARY KEY (order_id, slot));
"""


def build_business_database(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(_TABLES)
        for order in ORDERS:
            values = vars(order) | {"placed_at": str(order.placed_at)}
            connection.execute(
                "INSERT INTO orders"
                " VALUES (:id, :shop, :week, :number, :phone, :status, :cents, :placed_at)",
                values,
            )
            connection.execute("INSERT INTO deliveries VALUES (:id, :courier, :note)", values)
            for slot, name in enumerate(order.items, start=1):
                connection.execute("INSERT INTO items VALUES (?, ?, ?)", (order.id, slot, name))


def declare_orders(path):
    source = Source(f"sqlite:///{path}", naive_timezone="UTC")
    order, delivery, item = source.tables("orders", "deliveries", "items")

    def load_deliveries(wanted):
        rows = wanted.connection.execute(delivery.select().where(wanted.among(delivery.c.order_id)))
        return {row.order_id: {"courier": row.courier, "note": row.note} for row in rows}

    def has_note(value, context):
        return sa.exists().where(delivery.c.order_id == order.c.id, delivery.c.note == value)

    def up_to_week(value, context):
        return order.c.week <= value

    deliveries = Batch(load_deliveries, by=order.c.id)
    return Scene(
        "orders",
        label="Sample orders",
        source=source,
        rows=order,
        key=order.c.id,
        scope={"shop": order.c.shop},
        order=[order.c.cents.desc()],
        fields=[
            Text("number", "Number", order.c.number, identifying=True),
            Text("phone", "Phone", order.c.phone, mask=masks.PHONE),
            Choice("status", "Status", order.c.status, STATUS_NAMES),
            Money("total", "Total", order.c.cents, cents=True),
            DateTime("placed_at", "Placed", order.c.placed_at),
            Text("courier", "Courier", deliveries["courier"]),
            Text("note", "Note", deliveries["note"], sensitive=True),
            Group(
                "items",
                "Items",
                rows=item,
                on=item.c.order_id == order.c.id,
                slot=item.c.slot,
                fields=[Text("name", "Item", item.c.name)],
                header="{label} {slot}",
            ),
        ],
        filters={
            "week": Equals(order.c.week),
            "up_to_week": Where(int, up_to_week),
            "note": Where(str, has_note, reveals=["note"]),
        },
    )


class SampleIdentity(Identity):
    """A token is an account's id."""

    def authenticate(self, token):
        return ACCOUNTS.get(token)

    def account(self, account_id, tenant):
        return ACCOUNTS.get(account_id)

    def check_password(self, caller, password):
        return password == PASSWORD

    def scope(self, account, scene):
        if account.super_admin:
            return ALL
        return In("shop", [SHOP_OF[account.id]])

    def manageable_roles(self, account):
        return [Role("sales", "Sales"), Role("support", "Support")]


def build_gate(business_path, place, clock):
    """`place` holds the settings for the data folder, the state database and the master secret."""
    return ExportGate(
        [declare_orders(business_path)],
        SampleIdentity(),
        settings=Settings(**place, timezone="Asia/Shanghai", shard_rows=10),
        policy=Policy(approval_rows=30),
        clock=clock,
    )
