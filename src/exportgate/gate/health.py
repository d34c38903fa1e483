"""`service.health`: whether this process can serve, and its metrics."""

from exportgate.errors import SetupError
from exportgate.gate.jobs import Jobs
from exportgate.gate.wiring import Parts
from exportgate.monitoring.metrics import Metrics
from exportgate.state import versions
from exportgate.tasks.pause import current_pause
from exportgate.tasks.steps import Queue


class Health:
    def __init__(self, parts: Parts, jobs: Jobs) -> None:
        self._core = parts.core
        self._signer = parts.signer
        self._jobs = jobs
        self._queue_warnings: list[str] = []
        self._metrics = Metrics(
            state=parts.core.state,
            scenes=parts.scenes,
            attachments=parts.attachments,
            warnings=self.warnings,
            clock=parts.core.clock,
        )

    def warnings(self) -> list[str]:
        """What the jobs last found. It asks no database, so it answers even while one hangs."""
        warnings = self._jobs.warnings()
        if self._signer.stamps_failing:
            warnings.append("time stamps: failing")
        if self._signer.first_bad:
            warnings.append("audit log: tampered with")
        return warnings + self._queue_warnings

    def why_not_ready(self) -> str | None:
        """None if requests can be served."""
        try:
            versions.require_current(self._core.state)
        except SetupError:
            return "state database: out of reach, or of another version"
        return None

    def metrics(self) -> bytes:
        """In the text format of Prometheus."""
        return self._metrics.text()

    def note_request(self, route: str, status: int, seconds: float) -> None:
        self._metrics.requests.labels(route, status).observe(seconds)

    def note_untrusted_proxy(self, address: str) -> None:
        self._core.proxies.note(address)

    def check_queues(self) -> None:
        """Find out whether intake is paused, and whether each queue has a worker."""
        warnings = []
        with self._core.state.reading() as connection:
            if current_pause(connection):
                warnings.append("intake: paused")
        unserved = self._core.live_workers.unserved_queues()
        if len(unserved) == len(Queue):
            warnings.append("workers: none is alive")
        else:
            warnings += [f"workers: none takes the {queue} queue" for queue in unserved]
        self._queue_warnings = warnings
