"""`ExportGate`, the application that a team declares."""

import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from exportgate.access.policy import Policy
from exportgate.audit.checkpoints import CHECKPOINTS_FILE
from exportgate.audit.restores import set_aside_if_restored
from exportgate.clock import Clock, system_clock
from exportgate.console import Console
from exportgate.destinations import Destination
from exportgate.destinations.registry import Destinations
from exportgate.errors import SetupError
from exportgate.gate.core import Core
from exportgate.gate.service import Chore, Service
from exportgate.gate.upkeep import pause_if_log_was_cut
from exportgate.gate.wiring import Parts
from exportgate.identity import Identity
from exportgate.notify.channels import Channel, channels_from, one_for_each_medium
from exportgate.scenes.attachments import Attachments
from exportgate.scenes.links import Links
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import Scene
from exportgate.settings import Settings
from exportgate.tasks.steps import Wake

if TYPE_CHECKING:
    from fastapi import APIRouter

# As a browser writes an origin: in lower case, with no path, and without the default port.
_ORIGIN = re.compile(r"(?!http:.*:80$|https:.*:443$)https?://([a-z0-9.-]+|\[[0-9a-f:]+])(:\d+)?")


class ExportGate:
    """An application: its scenes, its identity and its settings.

    Constructing it checks the scenes' declarations, and touches no data folder and no database.

    `routers` are the host's own routes, such as a login. They are served beside the engine's, under
    /api/admin. `origins` are the other origins whose pages may call the API.
    """

    def __init__(
        self,
        scenes: Iterable[Scene],
        identity: Identity,
        *,
        settings: Settings | None = None,
        policy: Policy | None = None,
        console: Console | None = None,
        attachments: Attachments | None = None,
        channels: Sequence[Channel] = (),
        destinations: Sequence[Destination] = (),
        routers: Sequence["APIRouter"] = (),
        chores: Sequence[Chore] = (),
        origins: Sequence[str] = (),
        clock: Clock = system_clock,
    ) -> None:
        self.scenes = Registry(scenes)
        self.identity = identity
        self.settings = _with_timezone(settings or Settings(), self.scenes)
        self.policy = policy or Policy()
        self.console = console or Console()
        self.attachments = attachments
        self.channels = one_for_each_medium([*channels_from(self.settings), *channels])
        self.destinations = Destinations(destinations, self.scenes)
        self.routers = routers
        self.chores = chores
        self.origins = list(origins)
        self.clock = clock
        identity.learn(list(self.scenes))
        self._check_logins()
        self._check_declarations()

    def open(self, wake_workers: Wake = lambda: None, chores: Sequence[Chore] = ()) -> Service:
        """Open the state database, try the scenes and the store, and build the parts."""
        core = self.open_core()
        with ExitStack() as on_error:
            on_error.callback(core.close)
            self.check_setup(core)
            service = Service(
                self._build_parts(core, wake_workers),
                console=self.console,
                routers=self.routers,
                chores=[*self.chores, *chores],
                origins=self.origins,
            )
            on_error.pop_all()
        return service

    def open_core(self, *, serving: bool = True) -> Core:
        return Core(self.settings, self.channels, self.clock, serving=serving)

    def check_setup(self, core: Core) -> None:
        self.scenes.check_sql()
        core.check_storage()

    def _check_logins(self) -> None:
        for origin in self.origins:
            if not _ORIGIN.fullmatch(origin):
                raise SetupError(
                    f"`origins` has {origin!r}. List each origin in full, with no path, wildcard "
                    "or default port, as in ['https://admin.example.com']."
                )
        if isinstance(self.identity.cookies, str) or isinstance(self.identity.headers, str):
            raise SetupError("A login's `cookies` and `headers` are lists of names, not strings.")
        if self.identity.cookies and not self.console.login_url:
            raise SetupError("A login by cookie needs your login page: Console(login_url=…).")

    def _check_declarations(self) -> None:
        for name in self.policy.scenes:
            if name not in self.scenes:
                raise SetupError(
                    f"The policy names the scene {name!r}, which is not declared. "
                    f"The scenes are {', '.join(scene.name for scene in self.scenes)}."
                )
        asks_for_manager = any(one.step is None for one in self.policy.all_approvers)
        if asks_for_manager and not self.identity.knows_managers():
            raise SetupError(
                "The policy has Approvers.manager(). "
                "Implement `Identity.manager_of`, or give Hosted(…, manager=…)."
            )
        for scene in self.scenes:
            has_links = any(isinstance(field, Links) for field in scene.fields)
            if has_links and self.attachments is None:
                raise SetupError(
                    f"Scene {scene.name!r}: it has a Links field. "
                    "Give ExportGate(…, attachments=…)."
                )

    def _build_parts(self, core: Core, wake_workers: Wake) -> Parts:
        settings = self.settings
        self.scenes.limit_queries(settings.source_queries, self.clock)
        checkpoints = settings.checkpoint_folder / CHECKPOINTS_FILE
        set_aside_if_restored(core.state, core.keys, checkpoints, settings.shipped_file)
        parts = Parts(
            core,
            scenes=self.scenes,
            identity=self.identity,
            policy=self.policy,
            attachments=self.attachments,
            destinations=self.destinations,
            wake_workers=wake_workers,
        )
        pause_if_log_was_cut(parts)
        return parts


def _with_timezone(settings: Settings, scenes: Registry) -> Settings:
    """Unless a zone is set, files and filters use the one that the sources' times are stored in."""
    zones = {scene.source.dialect.naive_timezone for scene in scenes} - {None}
    if "timezone" in settings.model_fields_set or not zones:
        return settings
    if len(zones) > 1:
        names = ", ".join(sorted(map(str, zones)))
        raise SetupError(
            f"The sources are in several zones ({names}). "
            "Set EXPORTGATE_TIMEZONE to the one for files."
        )
    return settings.model_copy(update={"timezone": zones.pop()})
