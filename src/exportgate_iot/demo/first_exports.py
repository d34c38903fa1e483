"""Makes a few real exports as the sample accounts, so that no page of the console starts empty.

The exports pass through every guard, including step-up.
"""

import secrets

from exportgate import Caller, ExportRequest, Origin, ProblemError, Service, TaskView
from exportgate_iot.demo.gate import demo_gate
from exportgate_iot.demo.people import ACCOUNT_IDS
from exportgate_iot.platform import Platform

_SAMPLE_IDS = {"ids": list(range(1, 41))}
_EXPORTS = [
    ("ops", ExportRequest("refund", "xlsx", _SAMPLE_IDS)),
    ("ops", ExportRequest("order", "csv", _SAMPLE_IDS | {"payment_method": "wallet"})),
    ("agent", ExportRequest("device", "xlsx", _SAMPLE_IDS)),
    ("agent", ExportRequest("package", "xlsx")),
    ("subagent", ExportRequest("package", "csv")),
    ("other_agent", ExportRequest("agent_recharge", "xlsx", _SAMPLE_IDS)),
    ("admin", ExportRequest("exchange", "xlsx", _SAMPLE_IDS)),
    ("ops", ExportRequest("iot_card", "xlsx", reason="示例：月度盘点，核对全部卡的剩余流量")),
]


def make_first_exports(platform: Platform, password: str) -> None:
    with demo_gate(platform).open() as service:
        for login, request in _EXPORTS:
            account = platform.identity.account(str(ACCOUNT_IDS[login]), tenant=None)
            assert account is not None  # noqa: S101
            origin = Origin(secrets.token_hex(16), ip="127.0.0.1", user_agent="exportgate demo")
            caller = Caller(account, origin, token=secrets.token_hex())
            task = _submit(service, caller, request, password)
            while service.work():
                pass
            # A task that waits for approval has no file to download.
            if service.tasks.get(caller, task.id).sha256:
                ticket = service.downloads.ticket(caller, task.id)
                b"".join(service.downloads.begin(caller, ticket.code).chunks)


def _submit(service: Service, caller: Caller, request: ExportRequest, password: str) -> TaskView:
    try:
        return service.intake.submit(caller, request)
    except ProblemError as refusal:
        if refusal.code != "step_up_required":
            raise
        challenge_id = str(refusal.members["challenge_id"])
        proof = service.intake.verify(caller, challenge_id, "password", password)
    return service.intake.submit(caller, request, proof)
