"""An SSH connection to a server with a pinned host key, and its channel for SFTP."""

import io
import logging
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from exportgate.destinations import faults
from exportgate.destinations.faults import FaultError
from exportgate.destinations.host_keys import ALGORITHMS_BY_KEY_TYPE, fingerprint_of
from exportgate.destinations.watchdog import Watchdog
from exportgate.i18n import Message

# paramiko would log a traceback for each failed connection, with the server's own words.
_LOG_CHANNEL = "paramiko.exportgate"
logging.getLogger(_LOG_CHANNEL).setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Login:
    host: str
    port: int
    user: str
    pins: Mapping[str, str | None]
    """The fingerprints of the accepted host keys, each with its type if that is known."""
    password: str | None = field(repr=False)
    private_key: Any = field(repr=False)
    timeout: float


class Channel:
    """One connection. Each step has a time limit, and raises only `FaultError`."""

    def __init__(self, login: Login) -> None:
        try:
            self._socket = socket.create_connection((login.host, login.port), login.timeout)
        except OSError as error:
            raise FaultError(faults.UNREACHABLE) from error
        self._login = login
        self._watchdog = Watchdog(self._socket, login.timeout)
        self._transport = paramiko.Transport(self._socket)
        self._transport.set_log_channel(_LOG_CHANNEL)
        # paramiko's own limits must come after the watchdog's, or a hang would get another cause.
        self._transport.banner_timeout = 2 * login.timeout
        self._transport.handshake_timeout = 2 * login.timeout
        self._transport.auth_timeout = 2 * login.timeout
        self._session: Any = None

    def ask_for_host_key(self, key_types: list[str]) -> Any:
        """The key that the server proves to have. None if it has none of these types."""
        algorithms = [name for one in key_types for name in ALGORITHMS_BY_KEY_TYPE[one]]
        self._transport.get_security_options().key_types = algorithms
        with self._step(faults.UNREACHABLE):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            try:
                self._transport.start_client()
            except paramiko.ssh_exception.IncompatiblePeer as error:
                if "host key" in str(error):
                    return None
                raise FaultError(faults.NO_SHARED_ALGORITHM) from error
            return self._transport.get_remote_server_key()

    def log_in(self) -> None:
        login = self._login
        with self._step(faults.LOGIN_REFUSED):
            if login.password is not None:
                self._transport.auth_password(login.user, login.password)
            else:
                self._transport.auth_publickey(login.user, login.private_key)
            if not self._transport.is_authenticated():  # The server wants a second proof.
                raise FaultError(faults.LOGIN_REFUSED)
        with self._step(faults.NO_SFTP):
            self._session = self._transport.open_session()
            self._session.invoke_subsystem("sftp")

    def send(self, data: bytes) -> None:
        with self._step(faults.CONNECTION_LOST):
            self._session.sendall(data)

    def receive(self, count: int) -> bytes:
        data = bytearray()
        with self._step(faults.CONNECTION_LOST):
            while len(data) < count:
                piece = self._session.recv(count - len(data))
                if not piece:
                    raise EOFError
                data += piece
        return bytes(data)

    def close(self) -> None:
        self._watchdog.stop()
        # This comes first, so that nothing below can wait for the server.
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._transport.close()
        self._socket.close()

    @contextmanager
    def _step(self, cause: Message) -> Iterator[None]:
        try:
            with self._watchdog.step():
                yield
        except FaultError:
            raise
        # paramiko passes on whatever its thread raised while it parsed the server's bytes.
        except Exception as error:
            if self._watchdog.has_fired:
                raise FaultError(faults.TIMED_OUT) from error
            raise FaultError(cause) from error


def open_channel(login: Login) -> Channel:
    """Connect, compare the host key, and only then log in.

    A server shows one of its keys on each connection, and a fingerprint does not tell its key's
    type. So after a key that is not pinned, we connect again and ask for the remaining types.
    """
    key_types = list(ALGORITHMS_BY_KEY_TYPE)
    if None not in login.pins.values():
        key_types = [one for one in key_types if one in login.pins.values()]
    while key_types:
        channel = Channel(login)
        try:
            key = channel.ask_for_host_key(key_types)
            if key is not None and fingerprint_of(key.asbytes()) in login.pins:
                channel.log_in()
                return channel
        except BaseException:
            channel.close()
            raise
        channel.close()
        if key is None or key.get_name() not in key_types:
            break
        key_types.remove(key.get_name())
    raise FaultError(faults.HOST_KEY_DIFFERS)


def read_private_key(source: str | os.PathLike[str], passphrase: str | None) -> Any:
    """A key from its text or its file. The `ValueError` for a wrong one never repeats it."""
    if isinstance(source, str) and "PRIVATE KEY" in source:
        data = source.strip().encode()
    else:
        try:
            data = Path(source).read_bytes()
        except (OSError, TypeError, ValueError):
            raise ValueError("is neither a key's text nor the path of a readable file") from None
    key = _load(data, passphrase)
    if isinstance(key, ed25519.Ed25519PrivateKey):
        key_class = paramiko.Ed25519Key
    elif isinstance(key, ec.EllipticCurvePrivateKey):
        key_class = paramiko.ECDSAKey
    elif isinstance(key, rsa.RSAPrivateKey):
        key_class = paramiko.RSAKey
    else:
        raise ValueError("must be an Ed25519, ECDSA or RSA key")
    # paramiko reads fewer formats than `cryptography` does.
    text = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.OpenSSH,
        serialization.NoEncryption(),
    )
    return key_class.from_private_key(io.StringIO(text.decode()))


def _load(data: bytes, passphrase: str | None) -> object:
    if passphrase is not None and not isinstance(passphrase, str):
        raise ValueError("needs its `passphrase` as a text")
    password = passphrase.encode() if passphrase else None
    try:
        if b"OPENSSH PRIVATE KEY" in data:
            return serialization.load_ssh_private_key(data, password)
        return serialization.load_pem_private_key(data, password)
    except TypeError:
        if password:
            raise ValueError("is not encrypted, so leave `passphrase` out") from None
        raise ValueError("is encrypted, so give its `passphrase`") from None
    except (ValueError, UnsupportedAlgorithm):
        if password:
            raise ValueError("cannot be opened with this `passphrase`") from None
        raise ValueError("is not a private key in OpenSSH's or PEM format") from None
