"""Detecting a proxy that is not trusted.

Behind such a proxy, the audit log records the proxy's address for everyone.
"""

import ipaddress
from dataclasses import dataclass, field
from datetime import timedelta

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.settings import Settings
from exportgate.state import Instant, State, lock, metadata

_MAX_ADDRESSES = 10
_REMEMBERED_FOR = timedelta(days=7)

proxy_table = sa.Table(
    "tb_export_untrusted_proxy",
    metadata,
    sa.Column("address", sa.Text, primary_key=True),
    sa.Column("seen_at", Instant, nullable=False),
)


@dataclass(frozen=True)
class UntrustedProxies:
    state: State
    settings: Settings
    clock: Clock
    _noted: set[str] = field(default_factory=set)

    def note(self, address: str) -> None:
        """Note that this address sent an X-Forwarded-For header that we ignored.

        Anyone can send that header, so only a few addresses are kept, and no public ones.
        """
        if len(self._noted) < _MAX_ADDRESSES and self._may_be_untrusted_proxy(address):
            self._noted.add(address)

    def store(self) -> None:
        while self._noted:
            address = self._noted.pop()
            is_same = proxy_table.c.address == address
            is_old = proxy_table.c.seen_at < self.clock() - _REMEMBERED_FOR
            with self.state.writing() as connection:
                lock(connection, "proxies")
                connection.execute(proxy_table.delete().where(is_same | is_old))
                row = {"address": address, "seen_at": self.clock()}
                connection.execute(proxy_table.insert().values(row))

    def seen_lately(self) -> list[str]:
        is_recent = proxy_table.c.seen_at > self.clock() - _REMEMBERED_FOR
        recent = sa.select(proxy_table.c.address).where(is_recent)
        with self.state.reading() as connection:
            return sorted(filter(self._may_be_untrusted_proxy, connection.scalars(recent)))

    def _may_be_untrusted_proxy(self, address: str) -> bool:
        try:
            parsed = ipaddress.ip_address(address)
        except ValueError:
            return False
        is_trusted = any(parsed in network for network in self.settings.trusted_proxies)
        return not parsed.is_global and not is_trusted
