"""A service inside a host that has no start-up hook, such as a WSGI application."""

import asyncio
import atexit
import threading
from collections.abc import Callable
from contextlib import ExitStack

from starlette.types import ASGIApp

from exportgate.gate import ExportGate
from exportgate.web.app import create_app
from exportgate.worker.runtime import running


class Embedded:
    """It starts at its first request, and so after a server such as gunicorn has forked."""

    def __init__(self, gate: Callable[[], ExportGate], name: str | None) -> None:
        self._gate = gate
        self._name = name
        self._starting = threading.Lock()
        self._started: tuple[ASGIApp, asyncio.AbstractEventLoop] | None = None

    def started(self) -> tuple[ASGIApp, asyncio.AbstractEventLoop]:
        """If the start fails, the next request tries again."""
        with self._starting:
            self._started = self._started or self._start()
            return self._started

    def _start(self) -> tuple[ASGIApp, asyncio.AbstractEventLoop]:
        with ExitStack() as stack:
            app = create_app(stack.enter_context(running(self._gate(), self._name)))
            atexit.register(stack.pop_all().close)
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, name="exportgate-http", daemon=True).start()
        return app, loop
