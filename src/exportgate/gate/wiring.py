"""Building the inner parts of a serving process, and handing them to each other."""

from exportgate.access.grant_log import GrantLog
from exportgate.access.grants import Grants
from exportgate.access.lists import Lists
from exportgate.access.planner import Planner
from exportgate.access.policy import Policy
from exportgate.access.report import AccessReport
from exportgate.audit.checkpoints import Signer
from exportgate.audit.denials import Denials
from exportgate.audit.full_check import FullCheck
from exportgate.audit.search import AuditReader
from exportgate.delivery.attachments import AttachmentLinks, AttachmentStore
from exportgate.delivery.courier import Courier
from exportgate.delivery.downloads import Downloads
from exportgate.delivery.tickets import Tickets
from exportgate.destinations.registry import Destinations
from exportgate.gate.core import Core
from exportgate.identity import Account, Identity
from exportgate.intake.approvals import Approvals
from exportgate.intake.assessment import Assessor
from exportgate.intake.commit import Committer
from exportgate.intake.lockout import Lockout
from exportgate.intake.reruns import Reruns
from exportgate.intake.step_up import StepUps
from exportgate.monitoring.signals import SignalWatcher
from exportgate.monitoring.volume import Volume
from exportgate.notify.alerts import Alerts
from exportgate.operations.explanation import Explainer
from exportgate.review.evidence import Evidence
from exportgate.review.requester import Requesters
from exportgate.review.signals import Signals
from exportgate.review.suspending import Suspender
from exportgate.scenes.attachments import Attachments
from exportgate.scenes.registry import Registry
from exportgate.schedules.decisions import ScheduleDecisions
from exportgate.schedules.lifecycle import ScheduleLifecycle
from exportgate.schedules.requests import ScheduleRequests
from exportgate.schedules.runs import Runs
from exportgate.schedules.saved import SavedExports
from exportgate.schedules.timer import Timer
from exportgate.tasks.steps import Wake
from exportgate.tracing.inquiries import Inquiries
from exportgate.tracing.ledger_index import LedgerIndex
from exportgate.tracing.lookups import Lookups


class Parts:
    """Nothing outside `gate` uses these. They have no rate limit and record no refusal."""

    def __init__(
        self,
        core: Core,
        *,
        scenes: Registry,
        identity: Identity,
        policy: Policy,
        attachments: Attachments | None,
        destinations: Destinations,
        wake_workers: Wake,
    ) -> None:
        self.core = core
        self.scenes = scenes
        self.identity = identity
        self.attachments = attachments
        self.destinations = destinations
        self.alerts = Alerts(identity=identity, outbox=core.outbox)
        self.runner = core.runner(scenes, wake_workers)
        self._build_access(policy)
        self._build_intake(policy, wake_workers)
        self._build_schedules(policy)
        self._build_delivery()
        self._build_audit()
        self._build_review()

    def _build_access(self, policy: Policy) -> None:
        core = self.core
        self.grants = Grants(
            state=core.state,
            scenes=self.scenes,
            identity=self.identity,
            log=core.log,
            grant_log=GrantLog(core.keys),
            clock=core.clock,
        )
        self.planner = Planner(
            scenes=self.scenes,
            grants=self.grants,
            identity=self.identity,
            attachments=self.attachments,
            settings=core.settings,
            clock=core.clock,
        )
        self.lists = Lists(
            planner=self.planner,
            state=core.state,
            log=core.log,
            keys=core.keys,
            policy=policy,
            clock=core.clock,
        )

    def _build_intake(self, policy: Policy, wake_workers: Wake) -> None:
        core = self.core
        self.step_ups = StepUps(
            state=core.state,
            scenes=self.scenes,
            identity=self.identity,
            outbox=core.outbox,
            alerts=self.alerts,
            lockout=Lockout(core.clock),
            log=core.log,
            keys=core.keys,
            clock=core.clock,
        )
        self.approvals = Approvals(
            state=core.state,
            planner=self.planner,
            identity=self.identity,
            policy=policy,
            lifecycle=core.lifecycle,
            outbox=core.outbox,
            keys=core.keys,
            settings=core.settings,
            clock=core.clock,
            wake_workers=wake_workers,
        )
        self.assessor = Assessor(
            state=core.state,
            planner=self.planner,
            identity=self.identity,
            outbox=core.outbox,
            policy=policy,
            keys=core.keys,
            settings=core.settings,
            clock=core.clock,
        )
        self.committer = Committer(
            state=core.state,
            assessor=self.assessor,
            step_ups=self.step_ups,
            identity=self.identity,
            approvals=self.approvals,
            reruns=Reruns(keys=core.keys, clock=core.clock),
            lifecycle=core.lifecycle,
            outbox=core.outbox,
            keys=core.keys,
            settings=core.settings,
            wake_workers=wake_workers,
        )

    def _build_schedules(self, policy: Policy) -> None:
        core = self.core
        lifecycle = ScheduleLifecycle(
            scenes=self.scenes,
            log=core.log,
            outbox=core.outbox,
            keys=core.keys,
            settings=core.settings,
            clock=core.clock,
        )
        self.saved = SavedExports(state=core.state, assessor=self.assessor, clock=core.clock)
        self.schedule_requests = ScheduleRequests(
            state=core.state,
            assessor=self.assessor,
            step_ups=self.step_ups,
            identity=self.identity,
            destinations=self.destinations,
            lifecycle=lifecycle,
            outbox=core.outbox,
            settings=core.settings,
        )
        self.schedules = ScheduleDecisions(
            state=core.state,
            planner=self.planner,
            identity=self.identity,
            policy=policy,
            lifecycle=lifecycle,
            task_lifecycle=core.lifecycle,
            sweeper=core.sweeper,
            keys=core.keys,
            settings=core.settings,
            clock=core.clock,
        )
        self.runs = Runs(
            state=core.state,
            assessor=self.assessor,
            committer=self.committer,
            destinations=self.destinations,
            lifecycle=lifecycle,
            keys=core.keys,
            clock=core.clock,
        )
        self.timer = Timer(
            state=core.state,
            identity=self.identity,
            runs=self.runs,
            lifecycle=lifecycle,
            outbox=core.outbox,
            log=core.log,
            keys=core.keys,
            clock=core.clock,
        )

    def is_approver(self, account: Account) -> bool:
        if self.approvals.is_approver(account):
            return True
        # A manager may have only schedules to decide on, or to oversee.
        has_managers = any(one.step is None for one in self.approvals.policy.all_approvers)
        return has_managers and self.schedules.is_approver_of_any(account)

    def _build_delivery(self) -> None:
        core = self.core
        self.tickets = Tickets(state=core.state, keys=core.keys, clock=core.clock)
        self.downloads = Downloads(
            state=core.state,
            storage=core.storage,
            tickets=self.tickets,
            planner=self.planner,
            identity=self.identity,
            lifecycle=core.lifecycle,
            log=core.log,
            keys=core.keys,
            clock=core.clock,
        )
        self.courier = Courier(
            state=core.state,
            storage=core.storage,
            destinations=self.destinations,
            planner=self.planner,
            identity=self.identity,
            lifecycle=core.lifecycle,
            log=core.log,
            keys=core.keys,
            settings=core.settings,
            clock=core.clock,
        )
        self.attachment_store = AttachmentStore(core.storage)
        self.attachment_links = AttachmentLinks(
            provider=self.attachments,
            store=self.attachment_store,
            lists=self.lists,
            state=core.state,
            log=core.log,
            keys=core.keys,
            clock=core.clock,
        )

    def _build_audit(self) -> None:
        core = self.core
        settings = core.settings
        self.signer = Signer(
            state=core.state,
            folder=settings.checkpoint_folder,
            keys=core.keys,
            stamp_url=str(settings.time_stamp_url or ""),
            clock=core.clock,
        )
        self.full_check = FullCheck(
            state=core.state,
            keys=core.keys,
            clock=core.clock,
            report_tampering=self.signer.report_tampering,
        )
        self.audit_reader = AuditReader(
            state=core.state,
            log=core.log,
            keys=core.keys,
            report_tampering=self._report_tampering,
            report_unknown_key=self.full_check.start_unless_recent,
        )
        self.denials = Denials(state=core.state, log=core.log, clock=core.clock, settings=settings)
        self.signals = SignalWatcher(
            state=core.state, log=core.log, alerts=self.alerts, keys=core.keys, clock=core.clock
        )

    def _report_tampering(self, seq: int) -> None:
        """A reader meets some bad event. Only a check of the whole log finds the first."""
        is_news = self.signer.first_bad is None or seq < self.signer.first_bad
        self.signer.report_tampering(seq)
        if is_news:
            self.full_check.start()

    def look_for_missing_events(self) -> None:
        """Call it before saying anything about the log's state."""
        if self.signer.first_bad is None:
            self.full_check.start_if_events_are_missing()

    def _build_review(self) -> None:
        core = self.core
        settings = core.settings
        self.raised_signals = Signals(
            state=core.state, reader=self.audit_reader, log=core.log, keys=core.keys
        )
        self.requesters = Requesters(
            state=core.state,
            identity=self.identity,
            assessor=self.assessor,
            keys=core.keys,
            clock=core.clock,
        )
        self.suspender = Suspender(
            state=core.state,
            identity=self.identity,
            lifecycle=core.lifecycle,
            sweeper=core.sweeper,
            log=core.log,
            keys=core.keys,
        )
        self.evidence = Evidence(
            state=core.state, keys=core.keys, signer=self.signer, storage=core.storage
        )
        self.ledger_index = LedgerIndex(state=core.state, storage=core.storage, keys=core.keys)
        self.lookups = Lookups(
            state=core.state,
            storage=core.storage,
            index=self.ledger_index,
            report_tampering=self._report_tampering,
            log=core.log,
            keys=core.keys,
        )
        self.access_report = AccessReport(
            state=core.state,
            keys=core.keys,
            grants=self.grants,
            scenes=self.scenes,
            identity=self.identity,
        )
        self.volume = Volume(
            state=core.state, scenes=self.scenes, zone=settings.timezone, clock=core.clock
        )
        self.inquiries = Inquiries(
            state=core.state,
            storage=core.storage,
            log=core.log,
            keys=core.keys,
            report_tampering=self._report_tampering,
        )
        self.explainer = Explainer(
            state=core.state,
            scenes=self.scenes,
            identity=self.identity,
            grants=self.grants,
            assessor=self.assessor,
            log=core.log,
        )
