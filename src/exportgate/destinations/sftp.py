"""The declaration of a folder on an SFTP server."""

import ipaddress
import os
import re
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import PurePosixPath
from urllib.parse import quote
from uuid import UUID

from exportgate.destinations import host_keys
from exportgate.destinations.base import TIMEOUT_SECONDS, Destination, is_text
from exportgate.destinations.connection import Connection
from exportgate.errors import needing_extra
from exportgate.i18n import Label

_HOST_NAME = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?", re.ASCII)
_MAX_PORT = 65535


class SftpDestination(Destination):
    """It trusts only `host_key`, and never reads ~/.ssh, known_hosts or an agent."""

    def __init__(
        self,
        name: str,
        *,
        host: str,
        port: int = 22,
        user: str,
        host_key: str,
        password: str | None = None,
        private_key: str | os.PathLike[str] | None = None,
        passphrase: str | None = None,
        folder: str | os.PathLike[str] = ".",
        timeout: float = TIMEOUT_SECONDS,
        label: Label | None = None,
        scenes: Collection[str] | None = None,
        tenant: str | int | UUID | None = None,
    ) -> None:
        super().__init__(name, label=label, scenes=scenes, tenant=tenant)
        with needing_extra("sftp", "An SFTP destination"):
            from exportgate.destinations import ssh

        if not _is_host(host):
            raise self._setup_error(
                "`host` must be only a host's name or IP address, without sftp://, user or port."
            )
        if type(port) is not int or not 0 < port <= _MAX_PORT:
            raise self._setup_error("`port` must be a whole number from 1 to 65535.")
        if not is_text(user):
            raise self._setup_error("`user` must be the name to log in with.")
        try:
            pins = host_keys.read_pins(host_key)
        except ValueError as error:
            raise self._setup_error(f"`host_key` {error}.") from None

        if (password is None) == (private_key is None):
            raise self._setup_error("give either `password` or `private_key`.")
        if password is not None and not (isinstance(password, str) and password):
            raise self._setup_error("`password` must be a text, and not empty.")
        key = None
        if private_key is not None:
            try:
                key = ssh.read_private_key(private_key, passphrase)
            except ValueError as error:
                raise self._setup_error(f"`private_key` {error}.") from None

        self._folder = self._checked_folder(folder)
        self._login = ssh.Login(
            host=host.lower(),
            port=port,
            user=user,
            pins=pins,
            password=password,
            private_key=key,
            timeout=self._checked_timeout(timeout),
        )

    @property
    def address(self) -> str:
        login = self._login
        host = f"[{login.host}]" if ":" in login.host else login.host
        path = PurePosixPath("/~") / self._folder  # An absolute folder replaces the `/~`.
        return f"sftp://{quote(login.user, safe='')}@{host}:{login.port}{path}"

    def _identity(self) -> list[str]:
        return [self.address, *sorted(self._login.pins)]

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        from exportgate.destinations.sftp_folder import SftpFolder
        from exportgate.destinations.sftp_protocol import SftpClient
        from exportgate.destinations.ssh import open_channel

        with closing(open_channel(self._login)) as channel:
            yield SftpFolder(SftpClient(channel), self._folder)

    def _checked_folder(self, folder: str | os.PathLike[str]) -> PurePosixPath:
        if isinstance(folder, os.PathLike):
            folder = os.fspath(folder)
        if not is_text(folder):
            raise self._setup_error("`folder` must be a path on the server, such as '/in'.")
        path = PurePosixPath(folder)
        # SFTP knows no `~`, but a relative path starts in the home folder.
        if path.is_relative_to("~"):
            return path.relative_to("~")
        return path


def _is_host(host: object) -> bool:
    if not isinstance(host, str):
        return False
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return _HOST_NAME.fullmatch(host) is not None
    return True
