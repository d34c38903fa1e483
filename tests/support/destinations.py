"""Shorthand for the tests of destinations."""

import socket
from contextlib import contextmanager, suppress

import pytest

from exportgate import ProblemError

NAME = "订单 2027-01-01.csv"
_CHUNK_BYTES = 1_000_000


def chunks_of(data):
    return [data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES)]


def put(destination, data, name=NAME, before_publish=lambda: None):
    destination.put(
        name, chunks_of(data), size=len(data), before_publish=lambda _: before_publish()
    )


def put_until_publishing(destination, data, then=lambda: None):
    """Put the file, and return a function that tells what came of its draft."""
    ids = []

    def before_publish(draft_id):
        ids.append(draft_id)
        then()

    with suppress(ProblemError):
        destination.put(NAME, chunks_of(data), size=len(data), before_publish=before_publish)
    return lambda: destination.outcome_of(NAME, size=len(data), draft_id=ids[0]).name


@contextmanager
def unavailable(cause):
    with pytest.raises(ProblemError, match=f"“partner”.*({cause})") as caught:
        yield caught
    assert caught.value.code == "destination_unavailable"


@contextmanager
def silent_port():
    """A port that takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@contextmanager
def closed_port():
    """A port that refuses connections. We hold it, so that no other server can take it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
