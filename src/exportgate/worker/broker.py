"""Celery on Redis. Each step is a Celery task, on the `read` or the `render` queue.

A message only names its step. The step's row decides whether it runs, so a repeated message does
no harm.
"""

import logging
import os
import signal
import ssl
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from urllib.parse import parse_qs

from celery import Celery, signals

from exportgate.errors import ProblemError, SetupError, causes_of
from exportgate.settings import Settings
from exportgate.tasks.leases import Leases
from exportgate.tasks.live_workers import worker_name
from exportgate.tasks.steps import QUEUE_STAGES, Queue, Stage, StepName
from exportgate.worker.loop import Worker
from exportgate.worker.messages import claim_messages

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 3
_CERTIFICATE_MODES = {"required", "optional", "none", "CERT_REQUIRED", "CERT_OPTIONAL", "CERT_NONE"}


class Broker:
    def __init__(self, url: str, settings: Settings) -> None:
        self._poll_seconds = settings.poll_seconds
        self._may_have_steps = threading.Event()
        self._is_down = False
        self.app = Celery("exportgate", set_as_current=False, fixups=[])
        self.app.conf.update(
            broker_url=url,
            broker_use_ssl=_tls_options(url),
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
            # With these two, a busy worker holds no further message that an idle one could take.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            # A step needs no broker once it has its lease.
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )

    def wake(self) -> None:
        """Ask the sending thread to send the messages for due steps.

        This returns at once, so that no request and no step waits for Redis.
        """
        self._may_have_steps.set()

    def check(self) -> None:
        with self.app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)

    @contextmanager
    def sending(self, leases: Leases, queues: Collection[Queue] = tuple(Queue)) -> Iterator[None]:
        """Run the thread that sends messages.

        It also polls, to find retries, expired leases and lost messages.
        """
        stopping = threading.Event()

        def keep_sending() -> None:
            while not stopping.is_set():
                self._may_have_steps.clear()
                self._send_due(leases, queues)
                self._may_have_steps.wait(self._poll_seconds)

        threading.Thread(target=keep_sending, name="exportgate-broker", daemon=True).start()
        try:
            yield
        finally:
            stopping.set()
            self.wake()

    def _send_due(self, leases: Leases, queues: Collection[Queue]) -> None:
        try:
            if self._is_down:
                self.check()
                self._is_down = False
            for queue in queues:
                for step in claim_messages(leases, queue):
                    self._send(step, queue)
        except ProblemError as error:
            logger.warning("due steps could not be looked up", extra={"causes": causes_of(error)})
        except Exception as error:
            if not self._is_down:
                logger.warning(
                    "the broker is down, so workers will poll", extra={"causes": causes_of(error)}
                )
            self._is_down = True

    def _send(self, step: StepName, queue: Queue) -> None:
        arguments = {"task_id": step.task_id, "generation": step.generation, "number": step.number}
        self.app.send_task(_task_name(step.stage), kwargs=arguments, queue=queue.value)

    def serve(self, worker: Worker, queues: Collection[Queue]) -> None:
        """Run as one Celery worker, one step at a time.

        Celery's default pool forks, which is not safe once Polars has threads. With a pool of one
        thread, the main thread stays free to answer `celery inspect`.
        """

        def poll() -> None:
            try:
                worker.poll_as_fallback(is_broker_down=lambda: self._is_down)
            finally:
                # Polling ends when the worker must stop. The signal makes Celery stop too.
                os.kill(os.getpid(), signal.SIGTERM)

        for queue in queues:
            for stage in QUEUE_STAGES[queue]:
                self._register(stage, worker)
        # If this signal has any receiver, Celery leaves our logging setup alone.
        signals.setup_logging.connect(lambda **_: None, weak=False)
        poller = threading.Thread(target=poll, name="exportgate-poll", daemon=True)
        poller.start()
        self.app.Worker(
            hostname=f"exportgate@{worker_name()}",
            queues=[queue.value for queue in queues],
            pool="threads",
            concurrency=1,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
        worker.stop()
        poller.join()

    def _register(self, stage: Stage, worker: Worker) -> None:
        def run_step(task_id: str, generation: int, number: int) -> None:
            worker.run_named(StepName(task_id, stage, generation, number))
            self.wake()

        self.app.task(name=_task_name(stage), shared=False)(run_step)


def _tls_options(url: str) -> dict[str, object] | None:
    """Check the certificate of a `rediss://` server. Without options, Celery accepts any.

    `ssl_` options in the URL replace these. Then the Redis client's defaults apply to the rest,
    and they check the certificate too.
    """
    query = parse_qs(url.partition("?")[2])
    # Celery takes a value that it does not know for "none".
    if not _CERTIFICATE_MODES.issuperset(query.get("ssl_cert_reqs", ())):
        raise SetupError("ssl_cert_reqs in EXPORTGATE_BROKER_URL must be `required` or `none`.")
    if not url.startswith("rediss://"):
        return None
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


def _task_name(stage: str) -> str:
    return f"exportgate.{stage}"
