"""Where the log is shipped to. A sink raises unless it has taken every line."""

import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import SplitResult, unquote, urlsplit

import httpx2

from exportgate.audit.records import hash_of
from exportgate.errors import SetupError

Send = Callable[[Sequence[bytes]], None]

_TIMEOUT_SECONDS = 10
_SYSLOG_PRIORITY = 13 * 8 + 6  # Facility "log audit", severity "informational".
_SYSLOG_PORT = 514
_SYSLOG_TLS_PORT = 6514


def remote_sink(url: str) -> Send:
    senders = {"http": _post, "https": _post, "syslog": _syslog, "syslog+tls": _syslog}
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in senders and parts.hostname and parts.port != 0:
            return partial(senders[parts.scheme], parts)
    raise SetupError(
        "EXPORTGATE_AUDIT_SINK_URL must be an https://, http://, syslog+tls:// or syslog:// URL."
    )


def name_of_sink(url: str) -> str:
    """The name under which a sink's position is stored.

    A new address is a new sink, which gets the whole log. A new password is not.
    """
    parts = urlsplit(url)
    address = f"{parts.hostname}:{parts.port}{parts.path}"
    return f"sink {hash_of(address.encode())[:16]}"


def _post(url: SplitResult, lines: Sequence[bytes]) -> None:
    auth = (unquote(url.username), unquote(url.password or "")) if url.username else None
    address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    headers = {"Content-Type": "application/x-ndjson"}
    body = b"".join(lines)
    response = httpx2.post(
        address, content=body, headers=headers, auth=auth, timeout=_TIMEOUT_SECONDS
    )
    response.raise_for_status()


def _syslog(url: SplitResult, lines: Sequence[bytes]) -> None:
    """Send the lines as RFC 5424 messages over TCP.

    Syslog has no acknowledgements. The best we can do is wait until the server has read to the end
    and closed the connection.
    """
    uses_tls = url.scheme == "syslog+tls"
    default_port = _SYSLOG_TLS_PORT if uses_tls else _SYSLOG_PORT
    address = (url.hostname, url.port or default_port)
    frames = _syslog_frames(lines)
    with socket.create_connection(address, _TIMEOUT_SECONDS) as plain:
        if uses_tls:
            context = ssl.create_default_context()
            with context.wrap_socket(plain, server_hostname=url.hostname) as wrapped:
                wrapped.sendall(frames)
                with suppress(ssl.SSLEOFError):  # Some servers close without a TLS shutdown.
                    wrapped.unwrap().close()
        else:
            plain.sendall(frames)
            plain.shutdown(socket.SHUT_WR)
            plain.recv(1)


def _syslog_frames(lines: Sequence[bytes]) -> bytes:
    header = f"<{_SYSLOG_PRIORITY}>1 - {socket.gethostname()} exportgate - - - ".encode()
    messages = [header + line.rstrip() for line in lines]
    return b"".join(b"%d %s" % (len(message), message) for message in messages)
