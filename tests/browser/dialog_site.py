"""A host's page with <export-button>, for the tests of its dialog."""

import pytest
import sqlalchemy as sa
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect

from exportgate import Choice, Contains, Equals, Group, Ids, Policy, Text, masks
from tests.browser.steps import button
from tests.support.mail import running_smtp

HOST_PAGE = """<!doctype html><html lang="en"><title>Host</title><h1>People</h1>
<export-button scene="people"></export-button>
<script type="module" src="/gate/console/export-button.js"></script>
<script>
  const button = document.querySelector("export-button");
  button.headers = () => ({ Authorization: `Bearer ${window.login ?? "ann"}` });
  button.filters = { status: 0 };
</script>"""


@pytest.fixture
def mail():
    with running_smtp() as received:
        yield received


@pytest.fixture
def start_site(deploy, db, people, person, serve):
    """Two of the five people have the status 0. More than two rows need approval."""
    columns = {"id": sa.Integer, "owner": sa.Integer, "slot": sa.Integer}
    card = db.table("card", columns, [(1, 1, 1), (2, 1, 2), (3, 1, 3)])
    cards = Group(
        "cards",
        "Cards",
        rows=card,
        on=card.c.owner == person.c.id,
        slot=card.c.slot,
        fields=[Text("card", "Card", card.c.id)],
    )
    statuses = {0: "Idle", 1: "Busy"}
    fields = [
        Text("id", "Id", person.c.id, identifying=True),
        Text("name", "Name", person.c.name),
        Choice("status", "Status", person.c.status, statuses),
        Text("phone", "Phone", person.c.phone, mask=masks.PHONE),
        cards,
    ]
    filters = {
        "ids": Ids(person.c.id, label="Ids"),
        "status": Equals(person.c.status, label="Status", choices=statuses),
        "phone": Contains(person.c.phone, label="Phone"),
        "params.name": Contains(person.c.name, label="Name"),
    }

    def start(**options):
        scenes = [people(fields=fields, filters=filters), people("others")]
        site = deploy(*scenes, **{"policy": Policy(approval_rows=2)} | options)
        site.host.add("ann", roles=["sales"], permissions=["people"], email="ann@example.com")
        site.admin.grant("sales", "people", ["id", "name", "status", "cards"])
        site.admin.grant("sales", "others", ["id", "name"])
        host = FastAPI()
        host.get("/")(lambda: HTMLResponse(HOST_PAGE))
        host.mount("/gate", site.app)
        site.url = serve(host)
        return site

    return start


@pytest.fixture
def site(start_site):
    return start_site()


def open_dialog(page, site, filters=None):
    """`filters` is JavaScript."""
    page.goto(site.url)
    if filters:
        page.evaluate(f"() => {{ button.filters = {filters} }}")
    button(page, "Export").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_be_visible()
    return dialog


def requested(site):
    return site.events("export.requested")
