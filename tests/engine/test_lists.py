"""A host's list pages have the export's rows, in its order, each once."""

import pytest
import sqlalchemy as sa

from exportgate.web import list_router
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")

ORDERS = {
    "key": lambda c: [],
    "nulls": lambda c: [c.dept],
    "descending": lambda c: [c.dept.desc(), c.name.desc()],
    "nulls first": lambda c: [c.dept.nulls_first(), c.status.desc()],
    "descending, nulls last": lambda c: [c.dept.desc().nulls_last()],
    "floats": lambda c: [c.status * sa.literal(1 / 3, sa.Double)],
}


@pytest.mark.parametrize("order", ORDERS)
def test_pages_follow_the_exports_order(db, people, person, deploy, order):
    db.insert(person, [(6, "Fay", None, None, 0), (7, "Gus", None, 10, None)])
    site = deploy(
        people(order=ORDERS[order](person.c)), routers=[list_router({"/people": "people"})]
    )
    ids, cursor = [], ""
    while cursor is not None:
        page = ok(site.admin.get("/people", limit=1, cursor=cursor))
        ids, cursor = ids + [item["id"] for item in page["items"]], page["next"]
    assert ids == site.admin.column("people")
    assert [(event["scene"], event["row_count"]) for event in site.events("list.read")] == [
        ("people", 1)
    ] * 7
    refused(site.admin.get("/people", cursor="made up"), 422, "invalid_request")
