"""`exportgate worker`."""

import signal
import socket
from contextlib import closing
from typing import Annotated

import typer

from exportgate.cli.loading import DEFAULT_APP, App, DataDir, load_gate, use_data_dir
from exportgate.cli.logs import log_to_stderr
from exportgate.errors import SetupError
from exportgate.gate import require_state
from exportgate.worker.bell import Bell
from exportgate.worker.crew import broker_of, pool_of
from exportgate.worker.loop import working
from exportgate.worker.priority import yield_to_requests

_STOPS = {signal.SIGINT, signal.SIGTERM}


def worker(
    app: App = DEFAULT_APP,
    data_dir: DataDir = None,
    processes: Annotated[int | None, typer.Option(min=1, help="Without it, EXPORTGATE_WORKERS.")] = None,
) -> None:
    """Run Celery workers, on any number of machines. On SIGTERM each finishes its step and stops."""
    use_data_dir(data_dir)
    log_to_stderr()
    gate = load_gate(app)
    if broker_of(gate.settings) is None:
        raise SetupError("A worker needs EXPORTGATE_BROKER_URL. Without a broker, `exportgate serve` has its own.")
    require_state(gate.settings)
    with closing(gate.scenes), closing(gate.open_core()) as core:
        gate.try_out(core)
    stopping, stop = socket.socketpair()
    for number in _STOPS:
        signal.signal(number, lambda *_: stop.close())
    with pool_of(app, size := processes or max(1, gate.settings.workers)):
        typer.echo(f"exportgate is working. Processes: {size}.")
        stopping.recv(1)


def worker_process(app: App, line: int) -> None:
    """One of the processes that `serve` and `worker` start."""
    log_to_stderr()
    gate, bell = load_gate(app), Bell(socket.socket(fileno=line))
    broker, foreground = broker_of(gate.settings), yield_to_requests(gate.settings)
    if broker:
        with broker.calling(), working(gate, bell, broker.wake, foreground) as one:
            broker.serve(one)
    else:
        with working(gate, bell, lambda _: bell.ring(), foreground) as one:
            signal.signal(signal.SIGTERM, lambda *_: one.dismiss())
            one.run_until_dismissed()
