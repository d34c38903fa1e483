from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from exportgate import AtLeast, AtMost, Contains, Ids, In, Scene, Text, masks
from tests.support.mail import running_gateway, running_smtp


@pytest.fixture
def client(db):
    """30,000 clients. The first 200 are department 1's."""
    table = db.table(
        "client", {"id": sa.Integer, "dept": sa.Integer, "phone": sa.Text, "salary": sa.Integer}
    )
    dept = "CASE WHEN n <= 200 THEN 1 ELSE 2 END"
    db.fill("client", 30_000, f"n, {dept}, CAST(13800000000 + n AS char(11)), n")
    return table


@pytest.fixture
def guarded(db, deploy, client):
    """Starts a site under the default policy.

    `ann` sees department 1, and `bob` sees everyone. Both are granted the id and the masked phone.
    """

    def scene(name):
        fields = [
            Text("id", "Id", client.c.id, identifying=True),
            Text("phone", "Phone", client.c.phone, mask=masks.PHONE),
            Text("salary", "Salary", client.c.salary, sensitive=True),
        ]
        filters = {"ids": Ids(client.c.id), "min": AtLeast(client.c.id), "max": AtMost(client.c.id)}
        filters |= {"phone": Contains(client.c.phone), "earns": AtLeast(client.c.salary)}
        parts = {
            "rows": client,
            "key": client.c.id,
            "scope": {"dept": client.c.dept, "self": client.c.id},
        }
        return Scene(
            name, source=db.source(), permission="clients", fields=fields, filters=filters, **parts
        )

    def start(**options):
        site = deploy(scene("clients"), scene("leads"), **options)
        usual = {"roles": ["sales"], "permissions": ["clients"]}
        site.host.add(
            "ann", In("dept", [1]), email="ann@example.com", phone="+86 100 0000 0001", **usual
        )
        site.host.add("bob", **usual)
        for name in ("clients", "leads"):
            site.admin.grant("sales", name, ["id", "phone"])
        site.ann, site.bob = site.user("ann"), site.user("bob")
        return site

    return start


@pytest.fixture
def site(guarded):
    return guarded()


@pytest.fixture
def mail():
    with running_smtp() as received:
        yield received


@pytest.fixture
def gateway():
    with running_gateway() as received:
        yield received


@pytest.fixture
def at_once():
    """Makes the calls at the same time, and gives their answers."""

    def call(function, arguments=range(20)):
        with ThreadPoolExecutor(20) as pool:
            return list(pool.map(function, arguments))

    return call
