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
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port."
        ) from None
    # Connections inherit this. Without it, the body of a response waits 40 ms for the client to
    # acknowledge the headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve_on(listener: socket.socket, app: str) -> None:
    # Imported here: workers and client commands start faster and stay smaller without them.
    import uvicorn

    from exportgate.web import create_app

    log_to_stderr()
    gate = load_gate(app)
    # Uvicorn raises the signal again once it has stopped. By default that would kill the process.
    # A normal exit lets us stop the workers too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        service = stack.enter_context(running(gate, app))
        url = url_of(listener)
        typer.echo(f"exportgate is serving {url} (the console) and {url}/docs (the API).")
        config = uvicorn.Config(
            create_app(service),
            log_config=None,
            access_log=False,  # URLs contain download tickets.
            proxy_headers=False,  # The application decides which proxies it trusts.
            server_header=False,
            timeout_graceful_shutdown=10,
        )

        class Server(uvicorn.Server):
            async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
                await super().shutdown(sockets)
                if self.server_state.tasks:
                    # A request is still running. Its thread cannot be cancelled, and a normal
                    # exit would wait for it.
                    try:
                        stack.close()
                    finally:
                        os._exit(0)

        Server(config).run([listener])
