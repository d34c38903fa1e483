"""`exportgate worker`."""

import signal
import socket
from contextlib import closing
from typing import Annotated

import typer

from exportgate.cli.loading import DEFAULT_APP, App, DataDir, load_gate, use_data_dir
from exportgate.cli.logs import log_to_stderr
from exportgate.errors import SetupError
from exportgate.gate import Core, require_state
from exportgate.settings import Settings
from exportgate.tasks.steps import Queue
from exportgate.worker.loop import working
from exportgate.worker.priority import yield_to_requests
from exportgate.worker.runtime import broker_of, pool_of
from exportgate.worker.wakeup import WakeupSocket

_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


def worker(
    app: App = DEFAULT_APP,
    data_dir: DataDir = None,
    processes: Annotated[
        int | None, typer.Option(min=1, help="Without it, EXPORTGATE_WORKERS.")
    ] = None,
    queues: Annotated[
        str,
        typer.Option(
            help="read, render, or both. With only render, the application is not loaded."
        ),
    ] = "read,render",
) -> None:
    """Run Celery workers, on any number of machines.

    On SIGTERM each finishes its step and stops.
    """
    use_data_dir(data_dir)
    log_to_stderr()
    chosen = _read_queues(queues)
    gate = load_gate(app) if Queue.READ in chosen else None
    settings = gate.settings if gate else Settings()
    if broker_of(settings) is None:
        raise SetupError(
            "A worker needs EXPORTGATE_BROKER_URL. "
            "Without a broker, `exportgate serve` has its own."
        )
    require_state(settings)
    if gate:
        with closing(gate.scenes), closing(gate.open_core()) as core:
            gate.check_setup(core)
    else:
        with closing(Core(settings, serving=True)) as core:
            core.check_storage()
    # A signal closes one end of the pair, which ends the wait on the other.
    stopping, stop = socket.socketpair()
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.close())
    size = processes or max(1, settings.workers)
    with pool_of(app, size, chosen):
        typer.echo(f"exportgate is working. Processes: {size}. Queues: {', '.join(chosen)}.")
        stopping.recv(1)


def worker_process(app: App, queues: str, line: int) -> None:
    """One of the processes that `serve` and `worker` start.

    `line` is the file descriptor of its wake-up socket.
    """
    log_to_stderr()
    chosen = _read_queues(queues)
    gate = load_gate(app) if Queue.READ in chosen else None
    settings = gate.settings if gate else Settings()
    wakeup = WakeupSocket(socket.socket(fileno=line))
    broker = broker_of(settings)
    foreground = yield_to_requests(settings)
    core = gate.open_core() if gate else Core(settings, serving=True)
    wake_others = broker.wake if broker else wakeup.notify
    scenes = gate.scenes if gate else None
    with working(core, scenes, wakeup, wake_others, queues=chosen, foreground=foreground) as loop:
        if broker:
            # Without the application, a process does not know the limits on reads. So it sends
            # only render steps to the broker.
            sent_queues = tuple(Queue) if gate else [Queue.RENDER]
            with broker.sending(loop.leases, sent_queues):
                broker.serve(loop, chosen)
        else:
            signal.signal(signal.SIGTERM, lambda *_: loop.stop())
            loop.run_until_stopped()


def _read_queues(text: str) -> list[Queue]:
    names = text.replace(",", " ").lower().split()
    if not names or not set(names) <= set(Queue):
        raise SetupError(f"--queues takes read, render or read,render, not {text!r}.")
    return [queue for queue in Queue if queue in names]
