"""For a host's own tests: run an export, and hold it against the list page that it mirrors."""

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
from exportgate.i18n import Message
from exportgate.identity import Account, Caller, Origin, Role
from exportgate.scenes.fields import Group
from exportgate.settings import Settings
from exportgate.tasks.request import ExportRequest
from exportgate.tasks.status import Status
from exportgate.tasks.view import TaskView

__all__ = ["assert_same_rows", "export"]

_KEPT_SETTINGS = ("timezone", "language", "shard_rows", "max_rows", "marks")
_SHOWN = 5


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
    """The rows of the account's CSV file, by field key; a group's columns go by their headers.

    It takes the road of any export, in a state and a store of its own that are gone afterwards. Step-up is passed and
    approval is given. `grants` are field keys by role id; without them, each of the account's roles has every field,
    masked unless `plain`. A refusal or a failure raises `ProblemError`.
    """
    if (account := gate.identity.account(str(account_id), tenant)) is None:
        raise SetupError(f"The identity has no active account {account_id!r}.")
    if grants is None:
        grants = {
            role: list(gate.scenes[scene].resolve(gate.scenes[scene].catalogue, plain=plain))
            for role in account.roles
        }
    for role in set(map(str, grants)).difference(account.roles):
        raise SetupError(
            f"The account lacks the role {role!r}. It has {', '.join(account.roles) or 'none'}."
        )
    counting = set(gate.identity.roles_in(account, scene))
    grants = {role: keys for role, keys in grants.items() if str(role) in counting}
    owner = _caller(account)
    officer = _caller(
        Account("exportgate.testing", "Test", super_admin=True, tenant=account.tenant)
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        _apart(gate, scene, owner, grants, Path(folder)).open() as service,
    ):
        for role, keys in grants.items():
            service.grants.replace(officer, str(role), scene, keys)
        request = ExportRequest(
            scene, "csv", filters or {}, csv_profile="raw", order=order, plain=plain
        )
        task = _request(service, owner, request)
        if task.status == Status.AWAITING_APPROVAL:
            service.approvals.approve(officer, task.id, None)
        while service.work():
            pass
        error = service.tasks.get(owner, task.id).error
        if error:
            raise ProblemError(
                Problem(error.code, 500), Message.literal(error.detail, error.detail)
            )
        ticket = service.downloads.ticket(owner, task.id)
        text = b"".join(service.downloads.begin(owner, ticket.code).chunks).decode()
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    return [dict(zip(_names(gate, task, header), row, strict=True)) for row in rows]


def assert_same_rows(
    exported: Sequence[Mapping[str, str]], listed: Iterable[Mapping[str, object]]
) -> None:
    """In any order, each as often. Only the keys of `listed` are compared, as text, and None is the empty text."""
    listed = list(listed)
    if not all(isinstance(row, Mapping) for row in listed):
        raise TypeError(
            "Each listed row must be a mapping by field key, as from SQLAlchemy's .mappings()."
        )
    keys = list(dict.fromkeys(key for row in listed or exported for key in row))
    if listed and not keys:
        raise AssertionError("The listed rows have no keys to compare.")
    for key in set(keys).difference(exported[0]) if exported else ():
        raise AssertionError(f"The export has no field {key!r}. It has {', '.join(exported[0])}.")

    def counted(rows: Iterable[Mapping[str, object]]) -> Counter[tuple[str, ...]]:
        return Counter(
            tuple("" if row.get(key) is None else str(row[key]) for key in keys) for row in rows
        )

    ours, theirs = counted(exported), counted(listed)
    differences = [
        f"{rows.total()} only in the {where}: {[dict(zip(keys, row, strict=True)) for row in list(rows)[:_SHOWN]]}"
        for where, rows in (("export", ours - theirs), ("list", theirs - ours))
        if rows
    ]
    if differences:
        raise AssertionError("\n".join(["The rows differ.", *differences]))


def _caller(account: Account) -> Caller:
    return Caller(account, Origin("0" * 32, language="en"), account.id)


def _apart(
    gate: ExportGate, scene: str, owner: Caller, roles: Iterable[str], folder: Path
) -> ExportGate:
    """The same scenes and scopes, with nothing of the deployment's state, store or channels."""
    trial = copy.copy(gate)
    kept = {name: getattr(gate.settings, name) for name in _KEPT_SETTINGS}
    trial.settings = Settings.model_construct(data_dir=folder, max_attempts=1, **kept)
    trial.channels, trial.chores = [], ()
    trial.policy = replace(gate.policy.of(scene), encryption="on_request")
    trial.identity = Hosted(
        login=str,
        find=lambda *_: owner.account,
        rows=gate.identity.scope,
        roles=lambda _: [Role(role, role) for role in roles],
        password=lambda *_: True,
    )
    return trial


def _request(service: Service, owner: Caller, request: ExportRequest) -> TaskView:
    try:
        return service.intake.submit(owner, request, None)
    except ProblemError as refusal:
        if refusal.problem is not problems.STEP_UP_REQUIRED:
            raise
        proof = service.intake.verify(
            owner, str(refusal.members["challenge_id"]), "password", "any"
        )
        return service.intake.submit(owner, request, proof)


def _names(gate: ExportGate, task: TaskView, header: list[str]) -> list[str]:
    """A group is one field of many columns, and its headers tell how many."""
    names: list[str] = []
    for field in (gate.scenes[task.scene].catalogue[key] for key in task.fields):
        if isinstance(field, Group):
            slots = 1
            while header[len(names) :][: len(wider := field.columns(slots + 1))] == [
                one.header for one in wider
            ]:
                slots += 1
            names += [column.header for column in field.columns(slots)]
        else:
            names.append(field.key)
    return names
