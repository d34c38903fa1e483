"""Filling the platform with sample data, in one transaction, and granting the demo's roles their fields."""

import random
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import chain, count
from typing import Any

import sqlalchemy as sa
from rich.console import Console
from rich.progress import Progress

from exportgate import Caller, Origin, Service
from exportgate_iot.demo.catalogue import catalogue_rows
from exportgate_iot.demo.commerce import Commerce
from exportgate_iot.demo.fleet import Fleet
from exportgate_iot.demo.gate import demo_gate
from exportgate_iot.demo.paperwork import Paperwork
from exportgate_iot.demo.people import (
    ACCOUNT_IDS,
    AGENT,
    EVERY_FIELD,
    GRANTS,
    SHOPS,
    Row,
    people_rows,
)
from exportgate_iot.platform import Platform
from exportgate_iot.tables.assets import card

_ROWS_AT_ONCE = 2_000
_TRADING_DAYS = 180


def seed(platform: Platform, cards: int) -> int:
    """Gives the number of cards. After an interruption it is run again, and adds what is missing."""
    with demo_gate(platform).open() as service:
        with platform.database.writing() as connection:
            if not (
                seeded := connection.execute(
                    sa.select(sa.func.count()).select_from(card)
                ).scalar_one()
            ):
                _fill(connection, service, seeded := cards)
        _grant(platform, service)
    return seeded


def _fill(connection: sa.Connection, service: Service, cards: int) -> None:
    now, paperwork = service.clock(), Paperwork(service.attachment_store)
    waiting: dict[tuple[sa.Table, tuple[str, ...]], list[dict[str, Any]]] = defaultdict(list)
    with Progress(console=Console(stderr=True)) as bar:
        line = bar.add_task(f"Generating {cards:,} sample cards", total=cards)
        business = _business_rows(
            cards, now, paperwork, lambda done: bar.update(line, completed=done)
        )
        for table, row in chain(
            people_rows(sorted({scene.permission for scene in service.scenes})),
            catalogue_rows(now),
            business,
        ):
            (alike := waiting[table, tuple(row)]).append(row)
            if len(alike) == _ROWS_AT_ONCE:
                connection.execute(table.insert(), waiting.pop((table, tuple(row))))
        for (table, _), alike in waiting.items():
            connection.execute(table.insert(), alike)
        connection.exec_driver_sql("ANALYZE")


def _business_rows(
    cards: int, now: datetime, paperwork: Paperwork, report: Callable[[int], None]
) -> Iterator[Row]:
    chance = random.Random(0)  # noqa: S311
    fleet, commerce, done = Fleet(chance, now), Commerce(chance, paperwork), 0
    for number in count():
        # Each shop first gets a device that is about to expire, and a sale of it.
        first = number < len(SHOPS)
        shop_id = number + 1 if first else chance.choice([None, *range(1, len(SHOPS) + 1)])
        size = 2 if first else chance.choices([1, 2, 3], [16, 3, 1])[0]
        asset, rows = fleet.asset(
            range(done + 1, min(done + size, cards) + 1), shop_id, expiring=first
        )
        yield from rows
        if shop_id and (first or chance.random() < 0.4):
            yield from commerce.sale(
                asset, shop_id, now - timedelta(0.2 + _TRADING_DAYS * (1 - done / cards))
            )
        report(done := done + len(asset.card_ids))
        if done == cards:
            break
    yield from commerce.wallets()


def _grant(platform: Platform, service: Service) -> None:
    """As the super admin, through the audited service. Migrations grant nothing."""
    admin = platform.identity.account(str(ACCOUNT_IDS["admin"]), None)
    assert admin is not None  # noqa: S101
    everything: dict[str, list[str] | None] = {scene.name: EVERY_FIELD for scene in service.scenes}
    for role_id, scenes in {**GRANTS, AGENT: everything}.items():
        for scene, keys in scenes.items():
            caller = Caller(
                admin, Origin(secrets.token_hex(16), user_agent="exportgate demo"), token=""
            )
            service.grants.replace(
                caller, str(role_id), scene, keys or service.scenes[scene].catalogue
            )
