"""Calling a function at intervals, in a thread, while a block runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def repeating(action: Callable[[], object], *, seconds: float, name: str) -> Iterator[None]:
    """The first call comes after `seconds`. The block's end waits for a call that is running."""
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.wait(seconds):
            action()

    thread = threading.Thread(target=repeat, name=f"exportgate-{name}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
