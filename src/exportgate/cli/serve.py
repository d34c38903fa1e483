"""Commands that run an application."""

import signal
import socket
import sys
from contextlib import closing
from typing import Annotated

import typer

from exportgate.audit.log import INSERT_ONLY
from exportgate.cli.loading import App, DataDir, load_gate, use_data_dir
from exportgate.cli.logs import log_to_stderr
from exportgate.errors import SetupError
from exportgate.gate import open_state
from exportgate.settings import Settings
from exportgate.state import roles, versions
from exportgate.worker.bell import Bell
from exportgate.worker.chores import doing_chores
from exportgate.worker.loop import work_until_dismissed
from exportgate.worker.pool import Pool

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


def serve(
    app: App,
    data_dir: DataDir = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Serve an application's API, with its workers."""
    use_data_dir(data_dir)
    with listen(host, port) as listener:
        serve_on(listener, app)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve_on(listener: socket.socket, app: str) -> None:
    import uvicorn  # Workers and the client start faster, and stay smaller, without the web stack.

    from exportgate.web import create_app

    log_to_stderr()
    gate = load_gate(app)
    pool = Pool([sys.executable, "-m", "exportgate", "embedded-worker", app], gate.settings.workers)
    # Uvicorn passes the signal on once it has stopped; exiting, not dying, lets the workers be stopped too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with gate.open(wake_workers=pool.wake) as service, pool, doing_chores(service):
        url = url_of(listener)
        typer.echo(f"exportgate is serving {url} (the console) and {url}/docs (the API).")
        config = uvicorn.Config(
            create_app(service),
            log_config=None,
            access_log=False,  # Addresses hold tickets.
            proxy_headers=False,  # The application decides which proxies it believes.
            server_header=False,
            timeout_graceful_shutdown=10,
        )
        uvicorn.Server(config).run([listener])


def embedded_worker(app: App, bell: int) -> None:
    """One of the workers that `serve` starts."""
    log_to_stderr()
    work_until_dismissed(load_gate(app), Bell(socket.socket(fileno=bell)))


def migrate(
    app: Annotated[str | None, typer.Argument(help="The application, if it gives settings in code.")] = None,
    data_dir: DataDir = None,
    grant_to: Annotated[
        str | None, typer.Option(metavar="ROLE", help="Give this PostgreSQL role what the service needs.")
    ] = None,
) -> None:
    """Bring the state database up to this version."""
    use_data_dir(data_dir)
    with closing(open_state(load_gate(app).settings if app else Settings())) as state:
        versions.migrate(state)
        if grant_to:
            roles.grant_to(state, grant_to, INSERT_ONLY)
        typer.echo(f"The state database is at version {versions.stored_version(state)}.")
