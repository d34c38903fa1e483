"""For a host's own tests: run an export, and compare it with the host's list page."""

import copy
import csv
import io
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from exportgate.errors import Problem, ProblemError, SetupError, problems
from exportgate.gate import ExportGate, Service
from exportgate.hosts import Hosted
from exportgate.i18n import Language, Message
from exportgate.identity import Account, Caller, Origin, Role
from exportgate.scenes.fields import Group
from exportgate.scenes.scene import Scene
from exportgate.settings import Settings
from exportgate.tasks.request import ExportRequest
from exportgate.tasks.status import Status
from exportgate.tasks.view import TaskView

__all__ = ["assert_same_rows", "export"]

_KEPT_SETTINGS = ("timezone", "language", "shard_rows", "max_rows", "marks")
_MAX_ROWS_SHOWN = 5
_LANGUAGE: Language = "en"


def export(
    gate: ExportGate,
    scene: str,
    account_id: str | int,
    *,
    tenant: str | None = None,
    filters: Mapping[str, object] | None = None,
    order: Sequence[str] = (),
    grants: Mapping[str, Sequence[str]] | None = None,
    plain: bool = False,
) -> list[dict[str, str]]:
    """Run an export as the account, and return the rows of its CSV file.

    Each row is a dictionary by field key. A group's columns go by their headers.

    It runs the same code as any export, with a temporary state database and store. Step-up is
    passed and approval is given, and CSV is allowed whatever the policy's `formats`. `grants` are
    field keys by role id. Without them, each of the account's roles has every field, masked unless
    `plain`. A refusal or a failure raises `ProblemError`.
    """
    account = gate.identity.account(str(account_id), tenant)
    if account is None:
        raise SetupError(f"The identity has no active account {account_id!r}.")
    if grants is None:
        grants = {role: _all_keys(gate.scenes[scene], plain=plain) for role in account.roles}
    grants = _effective_grants(gate, scene, account, grants)
    owner = _caller(account)
    admin = _caller(Account("exportgate.testing", "Test", super_admin=True, tenant=account.tenant))
    with tempfile.TemporaryDirectory() as folder:
        isolated = _isolated_gate(gate, scene, account=account, roles=grants, folder=Path(folder))
        with isolated.open() as service:
            for role, keys in grants.items():
                service.grants.replace(admin, str(role), scene, keys)
            request = ExportRequest(
                scene, "csv", filters or {}, csv_profile="raw", order=order, plain=plain
            )
            task = _submit_with_step_up(service, owner, request)
            if task.status == Status.AWAITING_APPROVAL:
                service.approvals.approve(admin, task.id, None)
            text = _run_and_download(service, owner, task.id)
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    names = _column_names(gate, task, header)
    return [dict(zip(names, row, strict=True)) for row in rows]


def assert_same_rows(
    exported: Sequence[Mapping[str, str]], listed: Iterable[Mapping[str, object]]
) -> None:
    """Assert that both have the same rows, each as often, in any order.

    Only the keys of `listed` are compared, as text. None counts as the empty text.
    """
    listed = list(listed)
    if not all(isinstance(row, Mapping) for row in listed):
        raise TypeError(
            "Each listed row must be a mapping by field key, as from SQLAlchemy's .mappings()."
        )
    keys = list(dict.fromkeys(key for row in listed or exported for key in row))
    if listed and not keys:
        raise AssertionError("The listed rows have no keys to compare.")
    for key in keys:
        if exported and key not in exported[0]:
            raise AssertionError(
                f"The export has no field {key!r}. It has {', '.join(exported[0])}."
            )

    in_export = _count_rows(exported, keys)
    in_list = _count_rows(listed, keys)
    differences = []
    for where, extra in (("export", in_export - in_list), ("list", in_list - in_export)):
        if extra:
            examples = [dict(zip(keys, row, strict=True)) for row in list(extra)[:_MAX_ROWS_SHOWN]]
            differences.append(f"{extra.total()} only in the {where}: {examples}")
    if differences:
        raise AssertionError("\n".join(["The rows differ.", *differences]))


def _count_rows(rows: Iterable[Mapping[str, object]], keys: list[str]) -> Counter[tuple[str, ...]]:
    counts: Counter[tuple[str, ...]] = Counter()
    for row in rows:
        texts = tuple("" if row.get(key) is None else str(row[key]) for key in keys)
        counts[texts] += 1
    return counts


def _all_keys(scene: Scene, *, plain: bool) -> list[str]:
    return list(scene.resolve(scene.catalogue, plain=plain))


def _effective_grants(
    gate: ExportGate, scene: str, account: Account, grants: Mapping[str, Sequence[str]]
) -> dict[str, Sequence[str]]:
    """Keep the grants of the roles that count in this scene. Refuse a role that is not held."""
    for role in map(str, grants):
        if role not in account.roles:
            held = ", ".join(account.roles) or "none"
            raise SetupError(f"The account lacks the role {role!r}. It has {held}.")
    effective_roles = set(gate.identity.roles_in(account, scene))
    return {role: keys for role, keys in grants.items() if str(role) in effective_roles}


def _caller(account: Account) -> Caller:
    return Caller(account, Origin("0" * 32, language=_LANGUAGE), account.id)


def _isolated_gate(
    gate: ExportGate, scene: str, *, account: Account, roles: Iterable[str], folder: Path
) -> ExportGate:
    """Copy the gate with its scenes and scopes, but not its state, store or channels."""
    isolated = copy.copy(gate)
    kept = {name: getattr(gate.settings, name) for name in _KEPT_SETTINGS}
    # `model_construct` does not read the environment, which may name the real deployment.
    isolated.settings = Settings.model_construct(data_dir=folder, max_attempts=1, **kept)
    isolated.channels = []
    isolated.chores = ()
    isolated.policy = replace(gate.policy.of(scene), encryption="on_request", formats=None)
    isolated.identity = Hosted(
        login=str,
        find=lambda *_: account,
        rows=gate.identity.scope,
        roles=lambda _: [Role(role, role) for role in roles],
        password=lambda *_: True,
    )
    return isolated


def _submit_with_step_up(service: Service, owner: Caller, request: ExportRequest) -> TaskView:
    try:
        return service.intake.submit(owner, request, None)
    except ProblemError as refusal:
        if refusal.problem is not problems.STEP_UP_REQUIRED:
            raise
        challenge_id = str(refusal.members["challenge_id"])
        proof = service.intake.verify(owner, challenge_id, "password", "any")
        return service.intake.submit(owner, request, proof)


def _run_and_download(service: Service, owner: Caller, task_id: str) -> str:
    while service.work():
        pass
    error = service.tasks.get(owner, task_id).error
    if error:
        raise ProblemError(Problem(error.code, 500), Message.literal(error.detail, error.detail))
    ticket = service.downloads.ticket(owner, task_id)
    download = service.downloads.begin(owner, ticket.code)
    return b"".join(download.chunks).decode()


def _column_names(gate: ExportGate, task: TaskView, header: list[str]) -> list[str]:
    """Name each column of the file: by its field's key, or in a group by its header."""
    catalogue = gate.scenes[task.scene].catalogue
    names: list[str] = []
    for key in task.fields:
        field = catalogue[key]
        if isinstance(field, Group):
            names += _group_headers(field, remaining=header[len(names) :])
        else:
            names.append(field.key)
    return names


def _group_headers(group: Group, remaining: list[str]) -> list[str]:
    """Find the group's headers at the start of `remaining`.

    Only the file shows how many slots the group has, so we add slots while the headers match.
    """
    slots = 1
    while True:
        wider = [column.header for column in group.columns(slots + 1, _LANGUAGE)]
        if remaining[: len(wider)] != wider:
            return [column.header for column in group.columns(slots, _LANGUAGE)]
        slots += 1
