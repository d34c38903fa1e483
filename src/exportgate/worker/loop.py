"""An embedded worker's life: run steps while there are any, then wait to be woken."""

import logging

from exportgate.errors import ProblemError, causes_of
from exportgate.gate import ExportGate
from exportgate.tasks.steps import WORKERS_STAGES
from exportgate.worker.bell import Bell

logger = logging.getLogger(__name__)


def work_until_dismissed(gate: ExportGate, bell: Bell) -> None:
    """Ends when the other end of the bell closes, so a worker never outlives `serve` by more than its step."""
    with gate.open(wake_workers=bell.ring) as service:
        busy = True
        # New work rings the bell. Polling finds what does not: retries that fall due and leases that run out.
        while bell.wait(0 if busy else gate.settings.poll_seconds):
            busy = False
            try:
                busy = service.work(WORKERS_STAGES)
            except ProblemError as error:
                logger.warning("the worker will try again", extra={"code": error.code, "causes": causes_of(error)})
