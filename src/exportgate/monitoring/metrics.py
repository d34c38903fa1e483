"""Prometheus metrics.

All except the request durations come from the databases, so every process reports the same.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from exportgate.clock import Clock
from exportgate.errors import ProblemError
from exportgate.monitoring.counters import COUNTERS, count_new_events, read_counters
from exportgate.scenes.attachments import Attachments
from exportgate.scenes.registry import Registry
from exportgate.state import State
from exportgate.tasks.live_workers import LiveWorkers
from exportgate.tasks.pause import current_pause
from exportgate.tasks.status import UNFINISHED
from exportgate.tasks.steps import step_table
from exportgate.tasks.tables import task_table


class Metrics(Collector):
    def __init__(
        self,
        state: State,
        scenes: Registry,
        attachments: Attachments | None,
        warnings: Callable[[], list[str]],
        clock: Clock,
    ) -> None:
        self._state = state
        self._scenes = scenes
        self._attachments = attachments
        self._warnings = warnings
        self._clock = clock
        self._registry = CollectorRegistry()
        self._registry.register(self)
        about = "How long this process took to answer."
        self.requests = Histogram(
            "exportgate_request_seconds", about, ["route", "status"], registry=self._registry
        )

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        """A database that is down leaves its metrics out, and shows in `exportgate_warning`."""
        warnings = dict.fromkeys(self._warnings(), 1)
        yield _gauge("warning", "What /healthz warns of.", label="warning", values=warnings)
        with suppress(ProblemError):
            count_new_events(self._state)
            with self._state.reading() as connection:
                yield from self._counters(connection)
                yield from self._queue(connection)
            alive = LiveWorkers(self._state, self._clock).alive()
            yield GaugeMetricFamily("exportgate_workers_alive", "Worker processes.", len(alive))
        with suppress(Exception):  # It is the host's code.
            unsynced = self._attachments.unsynced() if self._attachments else None
            if unsynced is not None:
                about = "Not yet copied into the store."
                yield GaugeMetricFamily("exportgate_unsynced_attachments", about, unsynced)

    def _counters(self, connection: sa.Connection) -> Iterator[Metric]:
        for name, (about, labels) in COUNTERS.items():
            # An alert on an increase misses a series' first count unless it starts at zero.
            counts = dict.fromkeys(self._known_series(labels), 0) | read_counters(connection, name)
            family = CounterMetricFamily(f"exportgate_{name}", about, labels=labels)
            for values, count in counts.items():
                family.add_metric(values, count)
            yield family

    def _known_series(self, labels: list[str]) -> Iterator[tuple[str, ...]]:
        """The label values of the series that are known in advance. Only scenes are."""
        known = {"scene": [scene.name for scene in self._scenes]}
        choices = [known.get(label, []) for label in labels]
        return product(*choices)

    def _queue(self, connection: sa.Connection) -> Iterator[Metric]:
        now = self._clock()
        status = task_table.c.status
        counts = sa.select(status, sa.func.count()).where(status.in_(UNFINISHED)).group_by(status)
        by_status = dict.fromkeys(map(str, UNFINISHED), 0)
        for name, count in connection.execute(counts):
            by_status[name] = count
        about = "Tasks that have not ended."
        yield _gauge("tasks_unfinished", about, label="status", values=by_status)

        first_due = connection.scalar(sa.select(sa.func.min(step_table.c.due_at))) or now
        waited = now - min(now, first_due)
        about = "How long the oldest due step has waited for a worker."
        yield GaugeMetricFamily("exportgate_queue_wait_seconds", about, waited.total_seconds())

        is_paused = current_pause(connection) is not None
        yield GaugeMetricFamily("exportgate_intake_paused", "1 while it is.", is_paused)


def _gauge(name: str, about: str, label: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"exportgate_{name}", about, labels=[label])
    for labelled, value in values.items():
        family.add_metric([labelled], value)
    return family
