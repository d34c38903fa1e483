"""`ExportGate`, the application that a team declares; and `Service`, that application with its parts built."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from exportgate.access.admission import Admission
from exportgate.access.alerts import Alerts
from exportgate.access.browsing import Browsing
from exportgate.access.caps import Caps
from exportgate.access.grants import Grants
from exportgate.access.lockout import Lockout
from exportgate.access.policy import Policy
from exportgate.access.report import AccessReport
from exportgate.access.step_up import StepUps
from exportgate.audit.checkpoints import Signer
from exportgate.audit.denials import Denials
from exportgate.audit.log import AuditLog
from exportgate.audit.search import AuditReader
from exportgate.audit.shipping import Shipping
from exportgate.audit.sinks import name_of_sink, remote_sink
from exportgate.clock import Clock, system_clock
from exportgate.console import Console
from exportgate.delivery.attachments import AttachmentLinks, AttachmentStore
from exportgate.delivery.downloads import Downloads
from exportgate.delivery.tickets import Tickets
from exportgate.errors import SetupError, causes_of
from exportgate.identity import Identity
from exportgate.inquiry.inquiries import Inquiries
from exportgate.keys import load_keys
from exportgate.notify.channels import Channel, channels_from
from exportgate.notify.outbox import Outbox
from exportgate.scenes.attachments import Attachments
from exportgate.scenes.links import Links
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import Scene
from exportgate.settings import Settings
from exportgate.signals.watch import Watch
from exportgate.state import State, versions
from exportgate.storage import Storage
from exportgate.tasks.approvals import Approvals
from exportgate.tasks.intake import Intake
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.own import OwnTasks
from exportgate.tasks.runner import Runner
from exportgate.tasks.steps import Stage, Steps
from exportgate.tasks.sweeper import Sweeper
from exportgate.tasks.volume import Volume

if TYPE_CHECKING:
    from fastapi import APIRouter

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chore:
    """Work that each serving process does at its start, and then after each pause. It may be stopped midway."""

    name: str
    seconds: float
    run: Callable[["Service"], object]


class ExportGate:
    """Constructing it checks the scenes' declarations, and touches no file and no database.

    `routers` are the host's own routes, such as a login. They are served beside the engine's, under /api/admin.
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
        routers: Sequence["APIRouter"] = (),
        chores: Sequence[Chore] = (),
        clock: Clock = system_clock,
    ) -> None:
        self.scenes = Registry(scenes)
        self.identity = identity
        self.settings = settings or Settings()
        self.policy = policy or Policy()
        self.console = console or Console()
        self.attachments = attachments
        self.channels = [*channels_from(self.settings), *channels]
        self.routers = routers
        self.chores = chores
        self.clock = clock
        for name in (name for name in self.policy.scenes if name not in self.scenes):
            raise SetupError(f"The policy names the scene {name!r}, which is not declared. Mend the name.")
        for scene in self.scenes:
            if attachments is None and any(isinstance(field, Links) for field in scene.fields):
                raise SetupError(f"Scene {scene.name!r}: it has a Links field. Give ExportGate(…, attachments=…).")

    def open(self, wake_workers: Callable[[], None] = lambda: None) -> "Service":
        """Prepare the data folder, try the scenes on their databases, and build the parts."""
        self.scenes.try_out()
        state = open_state(self.settings)
        try:
            versions.ensure_current(state)
            return Service(self, state, wake_workers)
        except BaseException:
            state.close()
            raise


def open_state(settings: Settings) -> State:
    try:
        settings.data_dir.mkdir(0o700, parents=True, exist_ok=True)
        return State(settings)
    except OSError as error:
        raise SetupError(f"The data folder {settings.data_dir} cannot be used: {error.strerror}.") from None


class Service:
    """Builds the parts from the settings and hands them to each other."""

    def __init__(self, gate: ExportGate, state: State, wake_workers: Callable[[], None]) -> None:
        self.gate = gate
        self.state = state
        self.settings = settings = gate.settings
        self.scenes = scenes = gate.scenes
        self.identity = identity = gate.identity
        self.clock = clock = gate.clock
        keys = load_keys(settings)
        storage = Storage(settings.data_dir / "files")

        log = AuditLog(keys, clock)
        self.signer = Signer(state, settings.checkpoint_folder, keys, str(settings.time_stamp_url or ""), clock)
        self._shipping = Shipping(state, clock)
        self.audit = AuditReader(state, log)
        self.denials = Denials(state, log, clock, settings)

        outbox = Outbox(state, gate.channels, settings.language, clock)
        alerts = Alerts(identity, outbox)

        self.grants = Grants(state, scenes, identity, log, clock)
        self.caps = Caps(state, scenes, self.grants, log)
        self.admission = admission = Admission(
            scenes, self.grants, self.caps, identity, gate.attachments, settings, clock
        )
        self.browsing = Browsing(admission, keys)
        self.access_report = AccessReport(state, scenes, identity)
        self._watch = Watch(state, log, alerts, clock)
        self.step_ups = StepUps(state, scenes, identity, outbox, alerts, Lockout(clock), log, keys, clock)

        steps = Steps(state, clock, settings.lease_seconds)
        lifecycle = Lifecycle(steps, log, outbox, keys, clock, settings)
        self._sweeper = sweeper = Sweeper(state, storage, lifecycle, clock)
        self.approvals = Approvals(state, scenes, identity, gate.policy, lifecycle, keys, clock, wake_workers)
        guards = (admission, gate.policy, self.step_ups, self.approvals)
        self.intake = Intake(
            state, *guards, lifecycle, outbox, keys, clock, settings.max_unfinished_tasks, wake_workers
        )
        self.tasks = OwnTasks(state, lifecycle, sweeper, clock)
        self._runner = Runner(
            state, storage, scenes, steps, lifecycle, sweeper, outbox, keys, clock, settings, wake_workers
        )

        self.volume = Volume(state, scenes, settings.timezone, clock)
        self.inquiries = Inquiries(state, storage, log, keys)
        self.tickets = Tickets(state, keys, clock)
        self.downloads = Downloads(state, storage, self.tickets, self.admission, identity, log, clock)
        self.attachment_store = AttachmentStore(storage)
        self.attachment_links = AttachmentLinks(
            gate.attachments, self.attachment_store, self.browsing, state, log, keys, clock
        )
        self._outbox = outbox
        self.chores = [*self._own_chores(), *gate.chores]
        self._failing: set[str] = set()

    def _own_chores(self) -> Iterator[Chore]:
        def chore(name: str, seconds: float, run: Callable[..., object], *arguments: object) -> Chore:
            return Chore(name, seconds, lambda _: run(*arguments))

        yield chore("sweep", 5, self.sweep)
        yield chore("signals", 1, self._watch.catch_up)
        yield chore("audit checkpoints", 1, self._sign)
        yield chore("audit file", 1, self._shipping.to_file, self.settings.shipped_file)
        if self.settings.audit_sink_url:
            send = remote_sink(url := self.settings.audit_sink_url.get_secret_value())
            yield chore("audit sink", 2, self._shipping.to_remote, name_of_sink(url), send)
        yield chore("file passwords", 0.25, self._send_passwords)
        for medium in self._outbox.channels:
            yield chore(f"messages by {medium}", 0.5, self._outbox.deliver, medium)

    def _send_passwords(self) -> None:
        while self.work([Stage.PASSWORD]):
            pass

    def _sign(self) -> None:
        self.signer.sign()
        if self.signer.latest and self.signer.latest.first_bad:
            self._watch.report_tampering(self.signer.latest.first_bad)

    def do(self, chore: Chore) -> None:
        """Run a chore once. A failure is logged when it begins, and shows in `warnings` while it lasts."""
        try:
            chore.run(self)
        except Exception as error:
            if chore.name not in self._failing:
                logger.error("a chore is failing", extra={"chore": chore.name, "causes": causes_of(error)})
            self._failing.add(chore.name)
        else:
            self._failing.discard(chore.name)

    def warnings(self) -> list[str]:
        failing = sorted(self._failing) + (["time stamps"] if self.signer.stamps_failing else [])
        tampered = ["audit log: tampered with"] if self.signer.latest and self.signer.latest.first_bad else []
        return [f"{name}: failing" for name in failing] + tampered

    def work(self, stages: Collection[Stage] = tuple(Stage)) -> bool:
        """Run one due step of some task, in this process. False if none was due."""
        return self._runner.run_next(stages)

    def sweep(self) -> None:
        """Delete what has run out. It is safe for any number of processes to do so at once."""
        self._sweeper.sweep()
        self.tickets.drop_expired()
        self.step_ups.drop_expired()
        self.denials.close_windows()

    def close(self) -> None:
        """Leaves no event unsigned or out of the shipped file."""
        for chore in self.chores:
            if chore.name in ("audit checkpoints", "audit file"):
                self.do(chore)
        self.state.close()
        self.scenes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
