"""A process that is killed in the middle of a delivery. Its argument is JSON."""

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


def put_half(name, chunks, **options):
    def half():
        yield next(iter(chunks))[:100]
        os.kill(os.getpid(), signal.SIGKILL)

    put(name, half(), **options)


destination.put = put_half
with ExportGate([scene], host, destinations=[destination], clock=Clock()).open() as service:
    next(job for job in service.jobs if job.name == "deliveries 1").run()
