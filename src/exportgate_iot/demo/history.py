"""A month of sample history, so that the console's pages have something to show.

They are real exports by the sample accounts, through every guard. Only the clock is set back.
"""

import random
import secrets
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from exportgate import (
    Caller,
    ExportRequest,
    Origin,
    ProblemError,
    Service,
    TaskView,
    system_clock,
)
from exportgate_iot.demo.gate import demo_gate
from exportgate_iot.demo.people import ACCOUNT_IDS
from exportgate_iot.demo.seed import grant_fields
from exportgate_iot.platform import Platform

_DAYS = 29
# An address from a range that is reserved for documentation.
_ELSEWHERE = "198.51.100.23"

_ROUTINE = [
    ("ops", "refund"),
    ("agent", "iot_card"),
    ("ops", "order"),
    ("other_agent", "agent_recharge"),
    ("agent", "device"),
    ("admin", "agent_wallet_transaction"),
    ("subagent", "package"),
    ("ops", "expiring_asset"),
    ("admin", "exchange"),
    ("ops", "demo_receiver"),
]

_FIRST_ROWS = {"ids": list(range(1, 41))}
_TODAY = [
    ("ops", ExportRequest("refund", "xlsx", _FIRST_ROWS)),
    ("ops", ExportRequest("order", "csv", _FIRST_ROWS | {"payment_method": "wallet"})),
    ("agent", ExportRequest("device", "xlsx", _FIRST_ROWS)),
    ("agent", ExportRequest("package", "xlsx")),
    ("subagent", ExportRequest("package", "csv")),
    ("other_agent", ExportRequest("agent_recharge", "xlsx", _FIRST_ROWS)),
    ("admin", ExportRequest("exchange", "xlsx", _FIRST_ROWS)),
    ("ops", ExportRequest("iot_card", "xlsx", reason="示例：月度盘点，核对全部卡的剩余流量")),
]


@dataclass
class _PastClock:
    behind: timedelta

    def __call__(self) -> datetime:
        return system_clock() - self.behind


def make_history(password: str) -> None:
    clock = _PastClock(timedelta(days=_DAYS + 1))
    chance = random.Random(0)  # noqa: S311
    with closing(Platform(clock=clock)) as platform, demo_gate(platform).open() as service:
        grant_fields(platform, service)
        staff = _Staff(platform, service, password)
        for days_ago in range(_DAYS, 0, -1):
            clock.behind = timedelta(days=days_ago)
            service.sweep()
            if clock().weekday() < 5:
                _routine_export(staff, days_ago, chance)
            _incidents(staff, days_ago)
            _raise_signals(service)
        clock.behind = timedelta(0)
        for login, request in _TODAY:
            staff.download(login, staff.export(login, request))


@dataclass(frozen=True)
class _Staff:
    platform: Platform
    service: Service
    password: str

    def caller(self, login: str, address: str | None = None) -> Caller:
        account_id = ACCOUNT_IDS[login]
        account = self.platform.identity.account(str(account_id), tenant=None)
        assert account is not None  # noqa: S101
        address = address or f"192.0.2.{10 + account_id}"
        origin = Origin(secrets.token_hex(16), ip=address, user_agent="exportgate demo (sample)")
        return Caller(account, origin, token=secrets.token_hex())

    def export(self, login: str, request: ExportRequest) -> TaskView:
        caller = self.caller(login)
        intake = self.service.intake
        try:
            task = intake.submit(caller, request)
        except ProblemError as refusal:
            if refusal.code != "step_up_required":
                raise
            challenge_id = str(refusal.members["challenge_id"])
            proof = intake.verify(caller, challenge_id, "password", self.password)
            task = intake.submit(caller, request, proof)
        while self.service.work():
            pass
        return self.service.tasks.get(caller, task.id)

    def download(self, login: str, task: TaskView, address: str | None = None) -> None:
        if task.status != "completed":  # It waits for approval.
            return
        caller = self.caller(login, address)
        ticket = self.service.downloads.ticket(caller, task.id)
        b"".join(self.service.downloads.begin(caller, ticket.code).chunks)


def _routine_export(staff: _Staff, days_ago: int, chance: random.Random) -> None:
    login, scene = _ROUTINE[days_ago % len(_ROUTINE)]
    filters = {"ids": list(range(1, chance.randint(60, 400)))}
    # A scene of two kinds of asset has no ids to pick rows by.
    if "ids" not in staff.service.scenes[scene].filters:
        filters = {}
    staff.download(login, staff.export(login, ExportRequest(scene, "csv", filters)))


def _incidents(staff: _Staff, days_ago: int) -> None:
    """Each of these raises a risk signal."""
    if days_ago == 12:
        staff.export("agent", ExportRequest("order", "csv", _FIRST_ROWS))  # Never downloaded.
    if days_ago == 5:
        for scene in ("iot_card", "device", "order", "refund", "exchange"):
            with suppress(ProblemError):
                staff.export("newcomer", ExportRequest(scene, "xlsx"))
    if days_ago == 2:
        task = staff.export("other_agent", ExportRequest("exchange", "xlsx", _FIRST_ROWS))
        staff.download("other_agent", task, address=_ELSEWHERE)


def _raise_signals(service: Service) -> None:
    """A running service does this every second. Done here, each signal gets its day's date."""
    for job in service.jobs:
        if job.name == "signals":
            job.run()
