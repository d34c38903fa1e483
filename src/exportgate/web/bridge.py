"""Calling the ASGI application from a host that gives each request a thread, as WSGI does.

Ready-made adapters fall short in two ways. They leave a download running for ever if its client
goes away. And they cannot run the host's code in the request's own thread, where it expects its
thread-local values, such as the current tenant.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from starlette.types import ASGIApp, Message, Scope

_Result = TypeVar("_Result")
_Job = tuple[Callable[[], Any], Future[Any]]

_READ_BYTES = 256 << 10


class Exchange:
    """One request and its response.

    The application runs in an event loop. It hands the request's thread jobs: to read more of the
    body, to take a part of the response, or to call the host.
    """

    def __init__(self, scope: Scope, read_body: Callable[[int], bytes]) -> None:
        self._scope = {"type": "http", "asgi": {"version": "3.0"}, "http_version": "1.1", **scope}
        self._read_body = read_body
        self._has_more_body = True
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._sent: list[Message] = []
        self._closed: Future[None] = Future()
        self._closed.set_running_or_notify_cancel()  # So that no waiter can cancel it.
        self._closing = threading.Lock()

    def start(
        self, app: ASGIApp, loop: asyncio.AbstractEventLoop
    ) -> tuple[int, list[tuple[str, str]]]:
        """Return the response's status and headers. Iterate for its body, then call `close`."""

        async def run() -> None:
            try:
                await app(self._scope, self._receive, self._send)
            finally:
                self._jobs.put(None)

        self._running = asyncio.run_coroutine_threadsafe(run(), loop)
        start = self._next_message()
        headers = [(name.decode(), value.decode("latin-1")) for name, value in start["headers"]]
        return start["status"], headers

    def __iter__(self) -> Iterator[bytes]:
        while True:
            message = self._next_message()
            yield message.get("body", b"")
            if not message.get("more_body"):
                return

    def call(self, function: Callable[[], _Result]) -> _Result:
        """From one of the application's threads: run the function in the request's thread."""
        result: _Result = self._submit(function).result()
        return result

    def close(self) -> None:
        """Tell the application that the client has gone."""
        with self._closing:
            if not self._closed.done():
                self._closed.set_result(None)
        while not self._jobs.empty():
            job = self._jobs.get()
            if job and job[1].set_running_or_notify_cancel():
                job[1].set_exception(ConnectionAbortedError())

    def _submit(self, function: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        with self._closing:
            if self._closed.done():
                future.set_exception(ConnectionAbortedError())
            else:
                self._jobs.put((function, future))
        return future

    def _next_message(self) -> Message:
        """Do the application's jobs until it sends something."""
        while not self._sent:
            job = self._jobs.get()
            if job is None:
                self._running.result()
                raise ConnectionAbortedError("The response was cut short.")
            function, future = job
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function())
                except Exception as error:
                    future.set_exception(error)
                except BaseException:  # The server is ending this thread.
                    future.set_exception(ConnectionAbortedError())
                    raise
        return self._sent.pop()

    async def _receive(self) -> Message:
        if not self._has_more_body:
            await asyncio.wrap_future(self._closed)
            return {"type": "http.disconnect"}
        try:
            body = await asyncio.wrap_future(self._submit(lambda: self._read_body(_READ_BYTES)))
        except OSError:
            return {"type": "http.disconnect"}
        self._has_more_body = bool(body)
        return {"type": "http.request", "body": body, "more_body": bool(body)}

    async def _send(self, message: Message) -> None:
        try:
            await asyncio.wrap_future(self._submit(lambda: self._sent.append(message)))
        except ConnectionAbortedError:
            # The application learns of it from `_receive`. Give that its turn.
            await asyncio.sleep(0)
