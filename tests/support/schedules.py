"""Asking for schedules, and letting their time come."""

from datetime import date, datetime, timedelta

import sqlalchemy as sa

from exportgate import Contains, Date, FromDay, Ids, In, Scene, Text, ToDay, masks
from tests.support.users import ok

FIRST_DAY = date(2026, 2, 1)
YESTERDAY = {"from": "yesterday", "to": "yesterday"}


def sales_scene(db):
    """Two sales a day for 300 days. The odd ids are department 1's, and the even ones 2's."""
    columns = {"id": sa.Integer, "dept": sa.Integer, "day": sa.Date, "phone": sa.Text}
    rows = [
        (n + 1, n % 2 + 1, FIRST_DAY + timedelta(n // 2), str(13800000000 + n)) for n in range(600)
    ]
    sale = db.table("sale", columns, rows)
    return Scene(
        "sales",
        source=db.source(),
        rows=sale,
        key=sale.c.id,
        permission="sales",
        scope={"dept": sale.c.dept},
        fields=[
            Text("id", "Id", sale.c.id, identifying=True),
            Date("day", "Day", sale.c.day),
            Text("phone", "Phone", sale.c.phone, mask=masks.PHONE),
        ],
        filters={
            "ids": Ids(sale.c.id),
            "from": FromDay(sale.c.day),
            "to": ToDay(sale.c.day),
            "phone": Contains(sale.c.phone),
        },
    )


def add_ann(site):
    """She sees department 1, and is granted the id and the day."""
    site.host.add(
        "ann", In("dept", [1]), roles=["sales"], permissions=["sales"], email="ann@example.com"
    )
    site.admin.grant("sales", "sales", ["id", "day"])
    site.ann = site.user("ann")
    return site


def body(filters=YESTERDAY, **members):
    usual = {"scene": "sales", "format": "csv", "cron": "0 6 * * *", "reason": "For the partner"}
    return usual | {"query": {"filters": filters}} | members


def ask(user, filters=YESTERDAY, **members):
    asked = body(filters, **members)
    return user.with_step_up(lambda proof: user.post("/export-schedules", asked, headers=proof))


def act(user, schedule, action, body=None):
    return user.post(f"/export-schedules/{schedule['id']}/{action}", body)


def active(site, filters=YESTERDAY, **members):
    schedule = ok(ask(site.ann, filters, **members), 201)
    return ok(act(site.security, schedule, "approve"))


def current(site, schedule):
    return ok(site.ann.get(f"/export-schedules/{schedule['id']}"))


def tick(site):
    """One round of all that a serving process does for a schedule."""
    site.do_chore("schedules")
    while site.service.work():
        pass
    for job in site.service.jobs:
        if job.name.startswith(("deliveries", "messages")):
            site.service.jobs.run(job)
    assert site.service.jobs.warnings() == []


def run_until(site, moment, **step):
    """Let the clock run without a jump, by default in steps of an hour."""
    moment = datetime.fromisoformat(moment)
    while site.clock.now < moment:
        site.clock.now = min(moment, site.clock.now + timedelta(**step or {"hours": 1}))
        site.service.sweep()
        tick(site)
