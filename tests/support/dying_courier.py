"""A process that is killed at some moment of a delivery. Its argument is JSON."""

import json
import os
import signal
import sys

import exportgate
from exportgate import UNSCOPED, ExportGate, Scene, Source, Text
from tests.support.host import Clock, Host

given = json.loads(sys.argv[1])
source = Source(given["url"])
(sale,) = source.tables("sale")
fields = [Text("id", "Id", sale.c.id)]
scene = Scene("sales", source=source, rows=sale, key=sale.c.id, scope=UNSCOPED, fields=fields)
host = Host()
host.add("ann", super_admin=True)
destination = getattr(exportgate, given["kind"])("partner", **given["arguments"])
put = destination.put


def die_at(moment):
    if moment == given["moment"]:
        os.kill(os.getpid(), signal.SIGKILL)


def put_and_die(name, chunks, *, size, before_publish):
    def in_two_halves():
        whole = b"".join(chunks)
        yield whole[:100]
        die_at("midway")
        yield whole[100:]

    def confirm(draft_id):
        before_publish(draft_id)
        die_at("before publishing")

    put(name, in_two_halves(), size=size, before_publish=confirm)
    die_at("after publishing")


destination.put = put_and_die
with ExportGate([scene], host, destinations=[destination], clock=Clock()).open() as service:
    next(job for job in service.jobs if job.name == "deliveries 1").run()
