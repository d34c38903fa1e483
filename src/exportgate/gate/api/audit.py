"""`service.audit`: reading the audit log, checking it, and taking evidence away."""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import BaseModel

from exportgate.access.report import SceneAccess
from exportgate.audit.actors import index_new_actors
from exportgate.audit.bundle import Header
from exportgate.audit.checked import CheckedEvent
from exportgate.audit.search import Match, Search
from exportgate.clock import Time, timestamp
from exportgate.errors import problems
from exportgate.errors.validation import validate
from exportgate.formats.xlsx import Xlsx
from exportgate.gate.api.audit_search import AuditSearch, EvidenceRequest, TypedPeriod
from exportgate.gate.api.paging import Page
from exportgate.gate.api.rules import Rules
from exportgate.gate.health import Health
from exportgate.gate.wiring import Parts
from exportgate.identity import Caller, Permission
from exportgate.monitoring.volume import Sums
from exportgate.review.event_view import EventView, event_view
from exportgate.review.evidence import EvidenceFile
from exportgate.review.period import Period
from exportgate.review.search_box import matches_for
from exportgate.state import tenant_key
from exportgate.tasks.request import Note


class LogStatus(BaseModel):
    """docs/audit.md explains the members."""

    signed_at: str | None
    first_bad: int | None
    checked_at: Time | None
    checked_through: int | None
    progress: int | None
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class AuditApi:
    _parts: Parts
    _health: Health
    _rules: Rules

    def search(self, caller: Caller, asked: AuditSearch) -> Page[EventView]:
        with self._rules.applied(caller, "audit.search"):
            period = self._record_reading(caller, asked, asked.described())
            all_of = asked.matches()
            if asked.q:
                all_of.append(self._matches_for(caller, asked.q))
            search = Search(
                all_of=all_of,
                since=period.stamps["since"],
                until=period.stamps["until"],
                cursor=int(asked.cursor) if asked.cursor else None,
                newest_first=asked.order == "newest",
                limit=asked.limit + 1,
                except_trace_id=caller.origin.trace_id,
            )
            events = self._parts.audit_reader.search(caller.account.tenant, search)
            views = self._views(events, caller)
            return Page[EventView].of(views, asked.limit, cursor_of=lambda event: event.seq)

    def timeline(self, caller: Caller, trace_or_task_id: str) -> list[EventView]:
        reader = self._parts.audit_reader
        with self._rules.applied(caller, "audit.timeline"):
            export_id = validate(Note, trace_or_task_id, "export_id")
            reader.record_reading(caller, {"timeline": export_id})
            story = reader.story(caller.account.tenant, export_id)
            if not story:
                raise problems.STORY_NOT_FOUND()
            return self._views(story, caller)

    def access_report(self, caller: Caller) -> list[SceneAccess]:
        with self._rules.applied(caller, "audit.access_report"):
            self._parts.audit_reader.record_reading(caller, {"report": "access"})
            language = self._rules.language_of(caller)
            return self._parts.access_report.of(caller.account.tenant, language)

    def volume(self, caller: Caller, asked: TypedPeriod) -> Sums:
        with self._rules.applied(caller, "audit.volume"):
            period = self._record_reading(caller, asked, {"report": "volume"})
            tenant = caller.account.tenant
            language = self._rules.language_of(caller)
            return self._parts.volume.of(tenant, period.since, period.until, language)

    def evidence(self, caller: Caller, asked: EvidenceRequest) -> EvidenceFile:
        """A period's events, as a bundle that can be proved, or as a workbook to read."""
        evidence = self._parts.evidence
        with self._rules.applied(caller, "audit.evidence") as call:
            # Events are numbered in the order of their commits. So once this one is written, the
            # log has every event from before `made_at`.
            made_at = timestamp(self._parts.core.clock())
            report = "workbook" if asked.format == "xlsx" else "bundle"
            period = self._record_reading(caller, asked, {"report": report})
            header = Header(tenant=caller.account.tenant, made_at=made_at, **period.stamps)
            name = f"audit-{period.as_name(self._rules.settings.timezone)}.{asked.format}"
            if asked.format == "xlsx":
                chunks = evidence.workbook(header, self._rules.wording_for(caller))
                return EvidenceFile(name=name, media_type=Xlsx.media_type, chunks=chunks)
            chunks = self._rules.recording_errors(call, evidence.bundle(header))
            return EvidenceFile(name=name, media_type="application/x-ndjson", chunks=chunks)

    def status(self, caller: Caller) -> LogStatus:
        with self._rules.applied(caller, "audit.status"):
            caller.account.require(Permission.READ_AUDIT)
            self._parts.look_for_missing_events()
            return self._status()

    def verify(self, caller: Caller) -> LogStatus:
        """Start a check of the whole log, unless one is running. `status` shows its progress."""
        with self._rules.applied(caller, "audit.verify"):
            self._parts.audit_reader.record_reading(caller, {"report": "check"})
            self._parts.full_check.start()
            return self._status()

    def _status(self) -> LogStatus:
        signer = self._parts.signer
        record = self._parts.full_check.record()
        finished, running = record.finished, record.running
        found = [signer.first_bad, finished.first_bad if finished else None]
        return LogStatus(
            signed_at=signer.latest.at if signer.latest else None,
            first_bad=min(filter(None, found), default=None),
            checked_at=finished.at if finished else None,
            checked_through=(finished.first_bad or finished.last_seq) if finished else None,
            progress=100 * running.seq // max(1, running.last_seq) if running else None,
            warnings=self._health.warnings(),
        )

    def _record_reading(
        self, caller: Caller, asked: TypedPeriod, what: dict[str, object]
    ) -> Period:
        caller.account.require(Permission.READ_AUDIT)
        period = asked.period(self._rules.settings.timezone)
        bounds = {name: stamp for name, stamp in period.stamps.items() if stamp}
        self._parts.audit_reader.record_reading(caller, what | bounds)
        return period

    def _matches_for(self, caller: Caller, typed: str) -> list[Match]:
        state = self._parts.core.state
        index_new_actors(state)
        with state.reading() as connection:
            return matches_for(connection, tenant_key(caller.account.tenant), typed)

    def _views(self, events: Iterable[CheckedEvent], caller: Caller) -> list[EventView]:
        words = self._rules.wording_for(caller)
        return [event_view(event, words) for event in events]
