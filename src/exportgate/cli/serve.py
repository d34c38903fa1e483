"""`exportgate serve`."""

import os
import signal
import socket
import sys
from contextlib import ExitStack
from typing import Annotated

import typer

from exportgate.cli.loading import DEFAULT_APP, App, DataDir, load_gate, use_data_dir
from exportgate.cli.logs import log_to_stderr
from exportgate.errors import SetupError
from exportgate.worker.runtime import running

Port = Annotated[
    int,
    typer.Option(min=0, max=65535, envvar="EXPORTGATE_LISTEN_PORT", help="0 takes any free port."),
]


def serve(
    app: App = DEFAULT_APP,
    data_dir: DataDir = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Serve an application's API and console. Without a broker, it starts workers of its own."""
    use_data_dir(data_dir)
    with listen(host, port) as listener:
        serve_on(listener, app)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port."
        ) from None
    # Connections inherit this. Without it, an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve_on(listener: socket.socket, app: str) -> None:
    import uvicorn  # Workers and the client start faster, and stay smaller, without the web stack.

    from exportgate.web import create_app

    log_to_stderr()
    gate = load_gate(app)
    # Uvicorn passes the signal on once it has stopped; exiting, not dying, lets the workers be stopped too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        service = stack.enter_context(running(gate, app))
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

        class Server(uvicorn.Server):
            async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
                await super().shutdown(sockets)
                if (
                    self.server_state.tasks
                ):  # A request's thread cannot be cancelled, and Python would wait for it.
                    try:
                        stack.close()
                    finally:
                        os._exit(0)

        Server(config).run([listener])
