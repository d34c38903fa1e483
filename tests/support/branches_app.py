"""The application over branches.py, under the default policy."""

import os
import time

from exportgate import AtMost, Batch, ExportGate, In, Money, Scene, Source, Text
from tests.support.branches import CLERKS
from tests.support.host import Host

db = Source(os.environ["BOOKINGS_URL"])
booking, edition = db.tables("booking", "edition")


def load(wanted):
    """LOADER_SECONDS slows each read down, so that a fault can happen in the middle of it."""
    time.sleep(float(os.environ.get("LOADER_SECONDS", 0)))
    return {branch: {"name": branch} for branch in wanted.ids}


bookings = Scene(
    "bookings",
    source=db,
    rows=booking,
    key=booking.c.id,
    scope={"branch": booking.c.branch},
    fields=[
        Text("code", "Code", booking.c.code, identifying=True),
        Text("branch", "Branch", Batch(load, by=booking.c.branch)["name"]),
        Money("sum", "Sum", booking.c.id, cents=True),
        Text("edition", "Edition", edition.select().scalar_subquery()),
    ],
    filters={"up_to": AtMost(booking.c.id)},
)
host = Host()
gate = ExportGate([bookings], host)
for number in range(CLERKS):
    host.add(
        f"clerk{number}", In("branch", [number]), roles=["sales"], permissions=["export:bookings"]
    )
