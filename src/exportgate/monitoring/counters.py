"""Counters that are derived from the audit log.

Each event is counted exactly once, however many processes there are, and even if one crashes.
"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from exportgate.audit import events
from exportgate.audit.log import audit_event
from exportgate.audit.readers import advance_reader, is_new_to, reader_row
from exportgate.errors import problems
from exportgate.state import State, metadata

# Each counter's help text and labels. A label is a member of the event.
COUNTERS = {
    "refusals": ("Requests that were refused.", ["scene", "code"]),
    "permission_failures": ("Requests whose account, roles or scope could not be resolved.", []),
    "zero_field_refusals": ("Exports refused because no field is granted.", ["scene"]),
    "tasks_completed": ("Tasks that ended with a file.", ["scene"]),
    "tasks_failed": ("Tasks that failed.", ["scene"]),
    "task_failure_causes": ("Why they failed.", ["code"]),
    "rows_counted": ("Rows that completed tasks had counted when they were requested.", ["scene"]),
    "rows_written": ("Rows in completed tasks' files.", ["scene"]),
    "row_count_mismatches": (
        "Completed tasks that wrote another number of rows than they had counted.",
        ["scene"],
    ),
    "risk_signals": ("Risk signals raised.", ["signal"]),
}

_READER = "counters"
_BATCH_SIZE = 1000
_UNRESOLVED = (problems.IDENTITY_UNAVAILABLE.code, problems.SCOPE_INVALID.code)

counter_table = sa.Table(
    "tb_export_counter",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("labels", sa.Text, primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)


def count_new_events(state: State) -> None:
    is_new = is_new_to(_READER)
    new_events = sa.select(*audit_event.c["seq", "body"]).where(is_new).order_by(audit_event.c.seq)
    while True:
        with state.reading() as connection:
            rows = connection.execute(new_events.limit(_BATCH_SIZE)).all()
        if not rows:
            return
        with state.writing() as connection:
            # Another process may have counted some of these since we read them.
            reader = reader_row(connection, _READER)
            bodies = [body for seq, body in rows if seq > reader.seq]
            for (name, labels), amount in _summed(bodies).items():
                _increase(connection, name, labels, amount)
            advance_reader(connection, reader, rows[-1].seq)


def read_counters(connection: sa.Connection, name: str) -> dict[tuple[str, ...], int]:
    rows = connection.execute(counter_table.select().filter_by(name=name))
    return {tuple(json.loads(row.labels)): row.value for row in rows}


def _increase(connection: sa.Connection, name: str, labels: str, amount: int) -> None:
    update = counter_table.update().filter_by(name=name, labels=labels)
    result = connection.execute(update.values(value=counter_table.c.value + amount))
    if not result.rowcount:
        connection.execute(counter_table.insert().values(name=name, labels=labels, value=amount))


def _summed(bodies: list[str]) -> Counter[tuple[str, str]]:
    """What the events add to each counter, by its name and its label values as JSON."""
    sums: Counter[tuple[str, str]] = Counter()
    for body in bodies:
        with suppress(ValueError, LookupError, TypeError):  # The signer reports a malformed event.
            # Refusals over the limit have no code of their own.
            event = {"code": "summed"} | json.loads(body)
            for name, amount in _amounts(event):
                _, labels = COUNTERS[name]
                values = [event.get(label) or "" for label in labels]
                sums[name, json.dumps(values)] += amount
    return sums


def _amounts(event: dict[str, Any]) -> Iterator[tuple[str, int]]:
    match event["type"]:
        case events.Denied.type:
            yield "refusals", 1
            if event["code"] in _UNRESOLVED:
                yield "permission_failures", 1
            if event["code"] == problems.NO_FIELDS.code:
                yield "zero_field_refusals", 1
        case events.DenialsSummed.type:
            yield "refusals", event["count"]
        case events.ExportCompleted.type:
            yield "tasks_completed", 1
            yield "rows_counted", event["counted_rows"]
            yield "rows_written", event["row_count"]
            yield "row_count_mismatches", int(event["counted_rows"] != event["row_count"])
        case events.ExportFailed.type:
            yield "tasks_failed", 1
            yield "task_failure_causes", 1
        case events.SignalRaised.type:
            yield "risk_signals", 1
