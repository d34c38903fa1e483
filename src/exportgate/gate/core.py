"""The parts that every process needs, whether it serves, works or runs an operator's command."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path

from exportgate.audit.log import AuditLog
from exportgate.clock import Clock, system_clock
from exportgate.errors import ProblemError, SetupError
from exportgate.gate.deployment_checks import matching_keys, require_own_store
from exportgate.monitoring.proxies import UntrustedProxies
from exportgate.notify.channels import Channel
from exportgate.notify.outbox import Outbox
from exportgate.operations.operator import Operator
from exportgate.pipeline.attempt import Pipeline
from exportgate.pipeline.runner import Runner
from exportgate.scenes.registry import Registry
from exportgate.settings import Settings
from exportgate.state import State, versions
from exportgate.storage import open_storage
from exportgate.tasks.leases import Leases
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.live_workers import LiveWorkers
from exportgate.tasks.read_limits import ReadLimits
from exportgate.tasks.steps import Steps, Wake
from exportgate.tasks.sweeper import Sweeper


def open_state(settings: Settings) -> State:
    try:
        _make_data_dir(settings.data_dir)
        return State(settings)
    except OSError as error:
        raise SetupError(
            f"The data folder {settings.data_dir} cannot be used: {error.strerror}."
        ) from None


def require_state(settings: Settings) -> None:
    """For a process that joins a deployment, and must not make an empty one of its own."""
    if settings.state_url is None and not (settings.data_dir / "state.db").exists():
        raise SetupError(
            f"{settings.data_dir} has no state. "
            "Give the service's --data-dir or EXPORTGATE_STATE_URL."
        )


class Core:
    """The shared parts. They include no identity and no grants, so a worker cannot ask those."""

    def __init__(
        self,
        settings: Settings,
        channels: Sequence[Channel] = (),
        clock: Clock = system_clock,
        *,
        serving: bool = False,
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.state = state = open_state(settings)
        with ExitStack() as on_error:
            on_error.callback(state.close)
            versions.ensure_current(state)
            self.keys = matching_keys(state, settings, serving)
            self.storage = open_storage(settings)
            on_error.pop_all()
        self.log = AuditLog(self.keys, clock)
        self.outbox = Outbox(
            state=state, channels=channels, language=settings.language, clock=clock
        )
        self.steps = Steps(state, clock)
        self.lifecycle = Lifecycle(
            steps=self.steps,
            log=self.log,
            outbox=self.outbox,
            keys=self.keys,
            clock=clock,
            settings=settings,
        )
        self.sweeper = Sweeper(state=state, storage=self.storage, lifecycle=self.lifecycle)
        self.live_workers = LiveWorkers(state, clock)
        self.proxies = UntrustedProxies(state=state, settings=settings, clock=clock)
        self.operator = Operator(
            state=state,
            log=self.log,
            lifecycle=self.lifecycle,
            sweeper=self.sweeper,
            keys=self.keys,
            settings=settings,
            clock=clock,
        )

    def check_storage(self) -> None:
        place = self.settings.storage_url or self.settings.data_dir
        try:
            self.storage.check()
            if not self.state.embedded:
                require_own_store(self.state, self.storage, place)
        except ProblemError as error:
            raise SetupError(
                f"Files cannot be stored in {place}: {error.__cause__}. "
                "Check its name and credentials."
            ) from None

    def runner(
        self, scenes: Registry | None, wake_workers: Wake, foreground: Executor | None = None
    ) -> Runner:
        """Without `scenes` it can only render."""
        pipeline = Pipeline(
            scenes=scenes,
            storage=self.storage,
            steps=self.steps,
            lifecycle=self.lifecycle,
            outbox=self.outbox,
            keys=self.keys,
            clock=self.clock,
            settings=self.settings,
            wake_workers=wake_workers,
        )
        sources = scenes.by_source if scenes else []
        leases = Leases(
            state=self.state,
            read_limits=ReadLimits(sources, self.settings.source_queries),
            lease_seconds=self.settings.lease_seconds,
            clock=self.clock,
        )
        return Runner(
            pipeline=pipeline,
            state=self.state,
            leases=leases,
            sweeper=self.sweeper,
            foreground=foreground,
        )

    def close(self) -> None:
        self.state.close()


def _make_data_dir(folder: Path) -> None:
    """It often lies in a project's checkout, and its secret must never be committed."""
    if not folder.exists():
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
