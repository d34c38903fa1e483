"""A request for an export, and that request once it has been admitted and counted."""

import hashlib
import json
import re
import secrets
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from exportgate.formats import CsvProfile, FormatName
from exportgate.identity import Caller
from exportgate.scenes.fields import PLAIN_SUFFIX
from exportgate.scenes.query.query import Query
from exportgate.state import tenant_key
from exportgate.tasks.task import Task


@dataclass(frozen=True)
class ExportRequest:
    scene: str
    format: FormatName
    filters: Mapping[str, object] = field(default_factory=dict)
    csv_profile: CsvProfile = "excel"
    reason: str | None = None
    encrypt: bool | None = None
    rerun_of: Task | None = None
    order: Sequence[str] = ()
    """Field keys, with `-` first for descending."""
    plain: bool = False
    """Asks for the unmasked values of each field whose `.full` key the account holds."""

    @classmethod
    def repeating(cls, task: Task) -> "ExportRequest":
        return cls(
            scene=task.scene,
            format=task.format,
            filters=task.given_filters,
            csv_profile=task.csv_profile,
            reason=task.reason,
            encrypt=task.encrypt_asked,
            rerun_of=task,
            order=task.given_order,
            plain=any(key.endswith(PLAIN_SUFFIX) for key in task.listed("resolved_fields")),
        )


@dataclass(frozen=True)
class Admitted:
    caller: Caller
    request: ExportRequest
    query: Query
    row_count: int

    @property
    def digest(self) -> str:
        """What a step-up is bound to: all that was asked, and the fields that it comes to."""
        request, plan = self.request, self.query.plan
        asked = [
            request.scene,
            request.format,
            request.csv_profile,
            request.reason,
            request.encrypt,
            plan.order,
        ]
        filters = self.query.scene.without_paging(request.filters)
        whole = [*asked, request.rerun_of and request.rerun_of.id, filters, plan.resolved_fields]
        return hashlib.sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()

    def task_row(self) -> dict[str, Any]:
        account, origin, request = self.caller.account, self.caller.origin, self.request
        return {
            "id": uuid.uuid4().hex,
            "trace_id": origin.trace_id,
            "tenant": tenant_key(account.tenant),
            "owner_id": account.id,
            "owner_name": account.name,
            "ip": origin.ip,
            "user_agent": origin.user_agent,
            "scene": request.scene,
            "format": request.format,
            "csv_profile": request.csv_profile,
            "reason": request.reason,
            "encrypt_asked": request.encrypt,
            "rerun_of": request.rerun_of and request.rerun_of.id,
            "given_filters": self.query.scene.without_paging(request.filters),
            "given_order": list(self.query.plan.order),
            "counted_rows": self.row_count,
            "row_count": self.row_count,
            "file_name": _file_name(self.query.scene.label, request.format),
            "created_at": self.query.plan.as_of,
        }


def _file_name(label: str, extension: str) -> str:
    """It says nothing of who or when, and holds nothing that a header, a shell or a spreadsheet would act on."""
    stem = re.sub(r"\W+", "_", label).strip("_")[:40] or "export"
    return f"{stem}-{secrets.token_hex(6)}.{extension}"
