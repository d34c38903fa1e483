"""Celery on Redis. A message says only "there is work", so losing or repeating one costs nothing but a poll's delay."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

from celery import Celery, signals

from exportgate.errors import causes_of
from exportgate.settings import Settings
from exportgate.tasks.presence import worker_name
from exportgate.worker.loop import Worker

logger = logging.getLogger(__name__)

_TASK = "exportgate.run_due_steps"
_MOST_CALLS = 32
_TIMEOUT_SECONDS = 3


class Broker:
    def __init__(self, url: str, settings: Settings) -> None:
        self._calls: SimpleQueue[int] = SimpleQueue()
        self._app = Celery("exportgate", set_as_current=False, fixups=[])
        self._app.conf.update(
            broker_url=url,
            broker_transport_options={
                "global_keyprefix": settings.broker_prefix,
                "socket_connect_timeout": _TIMEOUT_SECONDS,
                "socket_timeout": _TIMEOUT_SECONDS,
                "max_retries": 0,
            },
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            accept_content=["json"],
            task_ignore_result=True,
            task_publish_retry=False,
            worker_cancel_long_running_tasks_on_connection_loss=True,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
        )

    def wake(self, workers: int) -> None:
        """Returns at once: no request and no step waits for Redis."""
        self._calls.put(workers)

    def check(self) -> None:
        with self._app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)

    @contextmanager
    def calling(self) -> Iterator["Broker"]:
        threading.Thread(target=self._send_calls, name="exportgate-broker", daemon=True).start()
        try:
            yield self
        finally:
            self._calls.put(0)

    def _send_calls(self) -> None:
        while workers := self._calls.get():
            try:
                for _ in range(min(workers, _MOST_CALLS)):
                    self._app.send_task(_TASK)
            except Exception as error:
                logger.warning("workers could not be woken, and will poll", extra={"causes": causes_of(error)})

    def serve(self, worker: Worker) -> None:
        """Be one Celery worker of one process. Its default pool forks, which is not safe once Polars has threads."""

        def poll() -> None:
            try:
                worker.run_until_dismissed()
            finally:
                os.kill(os.getpid(), signal.SIGTERM)

        def run_due_steps() -> None:
            worker.run_due_steps()

        self._app.task(name=_TASK, shared=False)(run_due_steps)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # Celery then leaves the logs as they are set up.
        (poller := threading.Thread(target=poll, name="exportgate-poll", daemon=True)).start()
        alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
        self._app.Worker(hostname=worker_name(), pool="solo", quiet=True, redirect_stdouts=False, **alone).start()
        worker.dismiss()
        poller.join()
