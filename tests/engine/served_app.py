"""An application for the tests that run `exportgate serve`."""

import os
import signal
import threading
from pathlib import Path

import sqlalchemy as sa

from exportgate import UNSCOPED, Batch, ExportGate, Money, Scene, Source, Text
from tests.support.host import Host

db = Source(os.environ["SAMPLE_URL"], naive_timezone="UTC")
(item,) = db.tables("item")


def load(wanted):
    """The first worker to reach row 3 sends itself the signal that the test has left in a file."""
    order = Path(os.environ["SAMPLE_SIGNAL"])
    if 3 in wanted.ids and order.exists():
        number = signal.Signals[order.read_text()]
        order.unlink()
        os.kill(os.getpid(), number)
    return {id_: {"v": id_} for id_ in wanted.ids}


def scene(name, fields):
    return Scene(name, source=db, rows=item, key=item.c.id, scope=UNSCOPED, fields=fields)


wide = [Text(f"t{n}", f"T{n}", item.c.name) for n in range(8)]
wide += [Money(f"m{n}", f"M{n}", item.c.id, cents=True) for n in range(4)]
risky = [Text("v", "V", Batch(load, by=item.c.id)["v"])]
long = [Text("v", "V", sa.literal_column(os.environ.get("SAMPLE_LONG_TEXT", "name"), sa.Text))]
escaped = [Text(f"t{n}", "T", item.c.name) for n in range(150)]
gate = ExportGate(
    [scene("wide", wide), scene("risky", risky), scene("long", long), scene("escaped", escaped)],
    Host(),
)
whom = gate.identity.authenticate


def authenticate(token):
    """A request with this token asks the server to stop, and never ends."""
    if token == "hanging":
        os.kill(os.getpid(), signal.SIGTERM)
        threading.Event().wait()
    return whom(token)


gate.identity.authenticate = authenticate
gate.identity.add("mailed", super_admin=True, email="mailed@example.com")
