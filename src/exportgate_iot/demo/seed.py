"""Fills the platform with sample data in one transaction, then grants fields to its roles."""

import random
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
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

_BATCH_SIZE = 2_000
_TRADING_DAYS = 180


def seed(platform: Platform, cards: int) -> None:
    """Sample data and grants, without a history of exports."""
    fill(platform, cards)
    with demo_gate(platform).open() as service:
        grant_fields(platform, service)


def fill(platform: Platform, cards: int) -> int:
    """Add the sample data unless it is there, and return the number of cards."""
    count_cards = sa.select(sa.func.count()).select_from(card)
    with demo_gate(platform).open() as service, platform.database.writing() as connection:
        existing = connection.execute(count_cards).scalar_one()
        if not existing:
            _insert_rows(connection, service, cards)
    return existing or cards


def _insert_rows(connection: sa.Connection, service: Service, cards: int) -> None:
    now = service.clock()
    paperwork = Paperwork(service.attachment_store)
    view_permissions = sorted({scene.permission for scene in service.scenes})
    with Progress(console=Console(stderr=True)) as progress:
        bar = progress.add_task(f"Generating {cards:,} sample cards", total=cards)

        def report(done: int) -> None:
            progress.update(bar, completed=done)

        rows = chain(
            people_rows(view_permissions),
            catalogue_rows(now),
            _business_rows(cards, now, paperwork, report),
        )
        _insert_in_batches(connection, rows)
        connection.exec_driver_sql("ANALYZE")


def _insert_in_batches(connection: sa.Connection, rows: Iterable[Row]) -> None:
    # The rows of one INSERT must have the same table and the same columns.
    batches: dict[tuple[sa.Table, tuple[str, ...]], list[dict[str, Any]]] = defaultdict(list)
    for table, row in rows:
        key = (table, tuple(row))
        batches[key].append(row)
        if len(batches[key]) == _BATCH_SIZE:
            connection.execute(table.insert(), batches.pop(key))
    for (table, _), batch in batches.items():
        connection.execute(table.insert(), batch)


def _business_rows(
    cards: int, now: datetime, paperwork: Paperwork, report: Callable[[int], None]
) -> Iterator[Row]:
    # The fixed seed makes every demo alike. Changing the order of the draws changes the data.
    rng = random.Random(0)  # noqa: S311
    fleet = Fleet(rng, now)
    commerce = Commerce(rng, paperwork)
    done = 0
    for number in count():
        # Each shop first gets a device that is about to expire, and a sale of it.
        is_first = number < len(SHOPS)
        shop_id: int | None
        if is_first:
            shop_id = number + 1
            size = 2
        else:
            shop_id = rng.choice([None, *range(1, len(SHOPS) + 1)])
            size = rng.choices([1, 2, 3], weights=[16, 3, 1])[0]
        card_ids = range(done + 1, min(done + size, cards) + 1)
        asset, rows = fleet.asset(card_ids, shop_id, expiring=is_first)
        yield from rows
        if shop_id and (is_first or rng.random() < 0.4):
            days_ago = 0.2 + _TRADING_DAYS * (1 - done / cards)
            yield from commerce.sale(asset, shop_id, at=now - timedelta(days_ago))
        done += len(card_ids)
        report(done)
        if done == cards:
            break
    yield from commerce.wallets()


def grant_fields(platform: Platform, service: Service) -> None:
    """Grant fields as the super admin, so that the grants are audited. Migrations grant nothing."""
    admin = platform.identity.account(str(ACCOUNT_IDS["admin"]), tenant=None)
    assert admin is not None  # noqa: S101
    everything: dict[str, list[str] | None] = {scene.name: EVERY_FIELD for scene in service.scenes}
    for role_id, scenes in {**GRANTS, AGENT: everything}.items():
        for scene, keys in scenes.items():
            origin = Origin(secrets.token_hex(16), user_agent="exportgate demo")
            caller = Caller(admin, origin, token="")
            field_keys = keys or service.scenes[scene].catalogue
            service.grants.replace(caller, str(role_id), scene, field_keys)
