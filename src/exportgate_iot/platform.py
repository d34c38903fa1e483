"""Builds the platform: its database, its routes, and its `ExportGate`."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter

from exportgate import (
    Channel,
    Chore,
    Clock,
    Console,
    Destination,
    ExportGate,
    Scene,
    Service,
    Settings,
    Source,
    system_clock,
)
from exportgate.web import list_router
from exportgate_iot.accounts.identity import PlatformIdentity
from exportgate_iot.accounts.logins import Logins
from exportgate_iot.attachments import RECORDS, PlatformAttachments, Vouchers
from exportgate_iot.constants import ZONE, Business
from exportgate_iot.database import Database
from exportgate_iot.routes.login import login_router
from exportgate_iot.routes.sync_status import sync_status_router
from exportgate_iot.routes.vouchers import voucher_router
from exportgate_iot.scenes import declare_scenes
from exportgate_iot.settings import PlatformSettings
from exportgate_iot.wecom.client import WeCom
from exportgate_iot.wecom.sync import Sync

logger = logging.getLogger(__name__)

_SYNC_EVERY = timedelta(minutes=5)


class Platform:
    """The platform's parts, wired together.

    `own` is the platform's own settings. Further keywords are defaults for the engine's `Settings`.
    """

    def __init__(
        self,
        own: PlatformSettings | None = None,
        clock: Clock = system_clock,
        sleep: Callable[[float], None] = time.sleep,
        **engine: Any,
    ) -> None:
        self.own = own or PlatformSettings()
        self.settings = Settings(timezone=ZONE, language="zh", **engine)
        self.clock = clock
        self._sleep = sleep
        self.database = Database(self._database_url())
        self.logins = Logins(self.database, clock)
        self.identity = PlatformIdentity(self.database, self.logins)

    def _database_url(self) -> str | sa.URL:
        if self.own.database_url:
            return self.own.database_url.get_secret_value()
        return sa.URL.create("sqlite", database=str(self.settings.data_dir / "iot.db"))

    @cached_property
    def gate(self) -> ExportGate:
        return self.build_gate()

    def build_gate(
        self,
        channels: Sequence[Channel] = (),
        destinations: Sequence[Destination] = (),
        routers: Sequence[APIRouter] = (),
        extension: Path | None = None,
        more_scenes: Mapping[str, Callable[[Source], Scene]] | None = None,
    ) -> ExportGate:
        """Build the gate. `more_scenes` maps a list's path to a function that declares a scene."""
        source = Source(self.database.url, naive_timezone="UTC")
        scenes = declare_scenes(source)
        for path, declare in (more_scenes or {}).items():
            scenes[path] = declare(source)
        lists = {path: scene.name for path, scene in scenes.items()}

        chores = []
        # If only one of the two is set, `self.sync` raises an error that names both.
        sync = self.sync if self.own.wecom_corp_id or self.own.wecom_secret else None
        if sync:
            chores.append(Chore("wecom-sync", seconds=30, run=self._sync_if_due))

        return ExportGate(
            scenes.values(),
            self.identity,
            settings=self.settings,
            attachments=PlatformAttachments(self.database, self.own.frontend_admin_base_url),
            console=Console(
                title="物联网卡平台",
                lists={scene: path for path, scene in lists.items()},
                extension=extension,
            ),
            channels=channels,
            destinations=destinations,
            routers=[
                *routers,
                login_router(self.logins),
                list_router(lists),
                *self._voucher_routers(lists),
                sync_status_router(self.database, configured=sync is not None),
            ],
            chores=chores,
            clock=self.clock,
        )

    def _voucher_routers(self, lists: Mapping[str, str]) -> list[APIRouter]:
        vouchers = Vouchers(self.database, self.clock)
        return [
            voucher_router(vouchers, path, Business(scene))
            for path, scene in lists.items()
            if scene in RECORDS
        ]

    @cached_property
    def sync(self) -> Sync:
        settings = {
            Business.REFUND: self.own.wecom_refund_template,
            Business.RECHARGE: self.own.wecom_recharge_template,
        }
        templates = {business: template for business, template in settings.items() if template}
        wecom = WeCom(self.own, self.clock, self._sleep)
        return Sync(self.database, wecom, templates, self.clock)

    def _sync_if_due(self, service: Service) -> None:
        if self.sync.claim_run(_SYNC_EVERY):
            for fault in self.sync.run(service.attachment_store).faults:
                logger.error("WeCom sync: %s", fault)

    def migrate(self) -> None:
        self.settings.data_dir.mkdir(0o700, parents=True, exist_ok=True)
        self.database.migrate()

    def close(self) -> None:
        self.database.close()
        # Reading `self.sync` would create it, so close it only if it is already cached.
        if "sync" in vars(self):
            self.sync.wecom.close()
