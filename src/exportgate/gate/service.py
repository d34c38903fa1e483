"""`Service`: an application with all its parts built, ready to serve requests."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

from exportgate.access.grant_log import GrantLog
from exportgate.access.grants import Grants
from exportgate.access.list_usage import forget_old_list_usage
from exportgate.access.lists import Lists
from exportgate.access.planner import Planner
from exportgate.access.report import AccessReport
from exportgate.audit.checkpoints import CHECKPOINTS_FILE, Signer
from exportgate.audit.denials import Denials
from exportgate.audit.restores import set_aside_if_restored
from exportgate.audit.search import AuditReader
from exportgate.audit.shipping import Shipping
from exportgate.audit.sinks import name_of_sink, remote_sink
from exportgate.delivery.attachments import AttachmentLinks, AttachmentStore
from exportgate.delivery.downloads import Downloads
from exportgate.delivery.tickets import Tickets
from exportgate.errors import SetupError
from exportgate.gate.chores import Chore, Chores
from exportgate.gate.core import Core
from exportgate.intake.approvals import Approvals
from exportgate.intake.lockout import Lockout
from exportgate.intake.step_up import StepUps
from exportgate.intake.submission import Intake
from exportgate.monitoring.counters import count_new_events
from exportgate.monitoring.metrics import Metrics
from exportgate.monitoring.signals import SignalWatcher
from exportgate.monitoring.volume import Volume
from exportgate.notify.alerts import Alerts
from exportgate.operations.deadlines import pull_deadlines_back
from exportgate.operations.explanation import Explainer
from exportgate.state import versions
from exportgate.state.steady_clock import observe_clock
from exportgate.tasks.ownership import OwnTasks
from exportgate.tasks.pause import current_pause
from exportgate.tasks.scheduling import Selection
from exportgate.tasks.steps import Queue, Stage, Wake
from exportgate.tracing.inquiries import Inquiries

if TYPE_CHECKING:
    from exportgate.gate.application import ExportGate


class Service:
    def __init__(
        self, gate: "ExportGate", core: Core, wake_workers: Wake, more_chores: Sequence[Chore]
    ) -> None:
        self.gate = gate
        self.core = core
        self.settings = settings = gate.settings
        self.scenes = scenes = gate.scenes
        self.identity = identity = gate.identity
        self.clock = clock = gate.clock
        state, storage, keys, log, outbox = (
            core.state,
            core.storage,
            core.keys,
            core.log,
            core.outbox,
        )

        scenes.limit_queries(settings.source_queries, clock)
        set_aside_if_restored(
            state, keys, settings.checkpoint_folder / CHECKPOINTS_FILE, settings.shipped_file
        )
        self.signer = Signer(
            state, settings.checkpoint_folder, keys, str(settings.time_stamp_url or ""), clock
        )
        self._pause_if_log_was_cut()
        self.audit = AuditReader(state, log)
        self.denials = Denials(state, log, clock, settings)
        alerts = Alerts(identity, outbox)
        self._watch = SignalWatcher(state, log, alerts, clock)

        self.grants = Grants(
            state=state,
            scenes=scenes,
            identity=identity,
            log=log,
            grant_log=GrantLog(keys),
            clock=clock,
        )
        self.planner = Planner(scenes, self.grants, identity, gate.attachments, settings, clock)
        self.lists = Lists(
            planner=self.planner, state=state, log=log, keys=keys, policy=gate.policy, clock=clock
        )
        self.access_report = AccessReport(self.grants, scenes, identity)
        self.step_ups = StepUps(
            state, scenes, identity, outbox, alerts, Lockout(clock), log, keys, clock
        )

        self.approvals = Approvals(
            state, scenes, identity, gate.policy, core.lifecycle, keys, clock, wake_workers
        )
        guards = (self.planner, gate.policy, self.step_ups, self.approvals)
        self.intake = Intake(
            state,
            *guards,
            core.lifecycle,
            outbox,
            keys,
            clock,
            settings.max_unfinished_tasks,
            wake_workers,
        )
        self.tasks = OwnTasks(state, core.lifecycle, core.sweeper, clock)
        self._runner = core.runner(scenes, wake_workers)
        self.scheduler = self._runner.scheduler

        self.volume = Volume(state, scenes, settings.timezone, clock)
        self.inquiries = Inquiries(state, storage, log, keys)
        self.tickets = Tickets(state, keys, clock)
        self.downloads = Downloads(
            state, storage, self.tickets, self.planner, identity, log, keys, clock
        )
        self.attachment_store = AttachmentStore(storage)
        self.attachment_links = AttachmentLinks(
            gate.attachments, self.attachment_store, self.lists, state, log, keys, clock
        )

        self.explainer = Explainer(state, scenes, identity, self.grants, self.intake, log)
        self.metrics = Metrics(state, scenes, gate.attachments, self.warnings, clock)
        self.chores = Chores(self, [*self._own_chores(), *gate.chores, *more_chores])
        self._noticed: list[str] = []

    def _pause_if_log_was_cut(self) -> None:
        """Most likely a backup was restored without `exportgate restored`. Then revoked grants would hold again."""
        if self.signer.is_log_cut():
            self.signer.sign()  # First, so that the finding names the right event.
            self.core.operator.pause(
                "the audit log has lost events; after a restore, run `exportgate restored`"
            )

    def _own_chores(self) -> Iterator[Chore]:
        core, settings, shipping = self.core, self.settings, Shipping(self.core.state, self.clock)

        def chore(
            name: str, seconds: float, run: Callable[..., object], *arguments: object, **more: Any
        ) -> Chore:
            return Chore(name, seconds, lambda _: run(*arguments), **more)

        yield chore("sweep", 5, self.sweep)
        yield chore("signals", 1, self._watch.catch_up)
        yield chore("audit checkpoints", 1, self._sign, at_close=True)
        yield chore("audit file", 1, shipping.to_file, settings.shipped_file, at_close=True)
        if settings.audit_sink_url:
            send = remote_sink(url := settings.audit_sink_url.get_secret_value())
            yield chore("audit sink", 2, shipping.to_remote, name_of_sink(url), send)
        yield chore("file passwords", 0.25, self._send_passwords)
        for medium in core.outbox.channels:
            yield chore(f"messages by {medium}", 0.5, core.outbox.deliver, medium)
        yield chore("proxies", 1, core.proxies.store, at_close=True)
        yield chore("counters", 10, count_new_events, core.state)
        yield chore("state database", 1, self._look_around, patience=10)
        yield chore("storage", 15, core.storage.check, patience=10)
        for names in self.scenes.by_source:  # Its URL is not for whoever may ask /healthz.
            which = f" of {names[0]}" if len(self.scenes.by_source) > 1 else ""
            yield chore(f"business database{which}", 15, self.scenes.ping, *names, patience=10)

    def _send_passwords(self) -> None:
        while self.work([Stage.PASSWORD]):
            pass

    def _sign(self) -> None:
        self.signer.sign()
        if self.signer.latest and self.signer.latest.first_bad:
            self._watch.report_tampering(self.signer.latest.first_bad)

    def _look_around(self) -> None:
        with self.core.state.reading() as connection:
            paused = ["intake: paused"] if current_pause(connection) else []
        unserved = self.core.live_workers.unserved_queues()
        if len(unserved) == len(Queue):
            self._noticed = [*paused, "workers: none is alive"]
        else:
            self._noticed = paused + [
                f"workers: none takes the {queue} queue" for queue in unserved
            ]

    def warnings(self) -> list[str]:
        """What the chores last found. Nothing is asked, so it answers even while a database hangs."""
        unstamped = ["time stamps: failing"] if self.signer.stamps_failing else []
        tampered = (
            ["audit log: tampered with"]
            if self.signer.latest and self.signer.latest.first_bad
            else []
        )
        return self.chores.warnings() + unstamped + tampered + self._noticed

    def unready(self) -> str | None:
        """Why no request could be served now, if that is so."""
        try:
            versions.require_current(self.core.state)
        except SetupError:
            return "state database: out of reach, or of another version"
        return None

    def work(self, stages: Collection[Stage] = tuple(Stage)) -> bool:
        """Run one due step of some task, in this process. False if none was due."""
        return self._runner.run_next(Selection(stages))

    def sweep(self) -> None:
        """Delete what has run out, and repair what a wrong clock has left."""
        clock = observe_clock(self.core.state, self.clock())
        pull_deadlines_back(self.core.state, clock, self.settings)
        if clock.is_trusted:
            with self.core.state.writing() as connection:
                forget_old_list_usage(connection, clock.now)
        self.tickets.drop_expired()
        self.step_ups.drop_expired()
        self.denials.close_windows()
        self.core.sweeper.sweep(clock)

    def close(self) -> None:
        """Leaves no event unsigned or out of the shipped file."""
        for chore in self.chores:
            if chore.at_close:
                self.chores.do(chore)
        self.core.close()
        self.scenes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
