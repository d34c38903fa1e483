"""Where the log is shipped to. A sink raises unless it has taken every line."""

import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

import httpx2

from exportgate.audit.records import hash_of
from exportgate.errors import SetupError

Send = Callable[[Sequence[bytes]], None]

_TIMEOUT_SECONDS = 10
_LOG_AUDIT_INFO = 13 * 8 + 6


def remote_sink(url: str) -> Send:
    try:
        parts = urlsplit(url)
        sender = {"http": _post, "https": _post, "syslog": _syslog, "syslog+tls": _syslog}[
            parts.scheme
        ]
        if parts.hostname and parts.port != 0:
            return lambda lines: sender(parts, lines)
    except (ValueError, KeyError):
        pass
    raise SetupError(
        "EXPORTGATE_AUDIT_SINK_URL must be an https://, http://, syslog+tls:// or syslog:// URL."
    )


def name_of_sink(url: str) -> str:
    """Another address is another sink, which gets the whole log. Another password is not."""
    parts = urlsplit(url)
    return f"sink {hash_of(f'{parts.hostname}:{parts.port}{parts.path}'.encode())[:16]}"


def _post(url: SplitResult, lines: Sequence[bytes]) -> None:
    auth = (unquote(url.username), unquote(url.password or "")) if url.username else None
    address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    headers = {"Content-Type": "application/x-ndjson"}
    httpx2.post(
        address, content=b"".join(lines), headers=headers, auth=auth, timeout=_TIMEOUT_SECONDS
    ).raise_for_status()


def _syslog(url: SplitResult, lines: Sequence[bytes]) -> None:
    """RFC 5424 over TCP. Syslog has no receipts; the nearest is that the server read to the end and closed."""
    secure, head = (
        url.scheme == "syslog+tls",
        f"<{_LOG_AUDIT_INFO}>1 - {socket.gethostname()} exportgate - - - ".encode(),
    )
    frames = b"".join(
        b"%d %s" % (len(message), message) for message in (head + line.rstrip() for line in lines)
    )
    with socket.create_connection(
        (url.hostname, url.port or (6514 if secure else 514)), _TIMEOUT_SECONDS
    ) as plain:
        if secure:
            with ssl.create_default_context().wrap_socket(
                plain, server_hostname=url.hostname
            ) as wrapped:
                wrapped.sendall(frames)
                with suppress(ssl.SSLEOFError):  # Some servers close without a word of TLS.
                    wrapped.unwrap().close()
        else:
            plain.sendall(frames)
            plain.shutdown(socket.SHUT_WR)
            plain.recv(1)
