"""Noticing a proxy that is not trusted. Behind one, the audit log has the proxy's address for everyone."""

import ipaddress
from dataclasses import dataclass, field
from datetime import timedelta

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.settings import Settings
from exportgate.state import Instant, State, lock, metadata

_MOST_ADDRESSES = 10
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
        """A request from this address had an X-Forwarded-For that was not believed. Anyone can send that header."""
        if len(self._noted) < _MOST_ADDRESSES and self._may_be_untrusted_proxy(address):
            self._noted.add(address)

    def store(self) -> None:
        while self._noted:
            address = self._noted.pop()
            old = (proxy_table.c.address == address) | (
                proxy_table.c.seen_at < self.clock() - _REMEMBERED_FOR
            )
            with self.state.writing() as connection:
                lock(connection, "proxies")
                connection.execute(proxy_table.delete().where(old))
                connection.execute(
                    proxy_table.insert().values(address=address, seen_at=self.clock())
                )

    def seen_lately(self) -> list[str]:
        recent = sa.select(proxy_table.c.address).where(
            proxy_table.c.seen_at > self.clock() - _REMEMBERED_FOR
        )
        with self.state.reading() as connection:
            return sorted(filter(self._may_be_untrusted_proxy, connection.scalars(recent)))

    def _may_be_untrusted_proxy(self, address: str) -> bool:
        try:
            parsed = ipaddress.ip_address(address)
        except ValueError:
            return False
        return not parsed.is_global and not any(
            parsed in network for network in self.settings.trusted_proxies
        )
