"""A process that writes audit events, and signs and ships them, until it has written so many."""

import sys

from exportgate import Caller, ExportGate, Origin
from tests.support.host import Host

gate = ExportGate([], Host())
with gate.open() as service:
    for number in range(int(sys.argv[1])):
        service._parts.audit_reader.record_reading(
            Caller(gate.identity.accounts["admin"], Origin("0" * 32), ""), {"number": number}
        )
        if number % 5 == 0:
            for chore in service.jobs:
                chore.run()
            sys.stdout.write("\n")
            sys.stdout.flush()
