"""An operator's commands. They use the state database, so they work while the service is down."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from exportgate.audit.log import INSERT_ONLY
from exportgate.audit.restores import newest_shipped_file
from exportgate.cli.client import CommandError, printable
from exportgate.cli.loading import DataDir, load_gate, use_data_dir
from exportgate.clock import timestamp
from exportgate.gate import Core, open_state, require_state
from exportgate.gate.deployment_checks import forget_store
from exportgate.operations.carry_over import CarriedOver
from exportgate.operations.operator import Operator
from exportgate.settings import Settings
from exportgate.state import roles, versions
from exportgate.tasks.status import Status
from exportgate.tasks.task import Task

tasks = typer.Typer(help="List, drain or cancel unfinished tasks.", no_args_is_help=True)

_ABOUT_APP = "The application, if it gives settings in code."
_App = Annotated[str | None, typer.Option(envvar="EXPORTGATE_APP", help=_ABOUT_APP)]
_JSON_MEMBERS = ("id", "status", "progress", "scene", "row_count", "tenant", "owner_id", "trace_id")


def _settings(app: str | None, data_dir: Path | None) -> Settings:
    use_data_dir(data_dir)
    return load_gate(app).settings if app else Settings()


@contextmanager
def _open_operator(app: str | None, data_dir: Path | None) -> Iterator[Operator]:
    settings = _settings(app, data_dir)
    require_state(settings)
    with closing(Core(settings)) as core:
        yield core.operator


def migrate(
    app: Annotated[str | None, typer.Argument(envvar="EXPORTGATE_APP", help=_ABOUT_APP)] = None,
    data_dir: DataDir = None,
    grant_to: Annotated[
        str | None,
        typer.Option(metavar="ROLE", help="Give this PostgreSQL role what the service needs."),
    ] = None,
    new_store: Annotated[
        bool, typer.Option("--new-store", help="Take the store of the next process that starts.")
    ] = False,
) -> None:
    """Bring the state database up to this version."""
    with closing(open_state(_settings(app, data_dir))) as state:
        if versions.stored_version(state) is None:
            typer.echo(
                f"{state} has no state yet, so a new, empty one is made. If you meant to upgrade "
                "a deployment, give its --data-dir or EXPORTGATE_STATE_URL."
            )
        versions.migrate(state)
        if grant_to:
            roles.grant_to(state, grant_to, INSERT_ONLY)
            typer.echo(
                f"The role {grant_to} has what the service needs, "
                "and can only add to the audit log."
            )
        if new_store:
            forget_store(state)
        typer.echo(f"The state database {state} is at version {versions.stored_version(state)}.")


def pause(
    reason: Annotated[str | None, typer.Option(help="Shown to whoever is refused.")] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="ACCOUNT", help="The id, not the login, of one who may export."),
    ] = None,
    app: _App = None,
    data_dir: DataDir = None,
) -> None:
    """Refuse new exports and approvals. Tasks under way go on, and files can be downloaded."""
    with _open_operator(app, data_dir) as operator:
        operator.pause(reason, allow or [])
        typer.echo(f"{_intake_status(operator)} `exportgate resume` opens it.")


def resume(app: _App = None, data_dir: DataDir = None) -> None:
    """Take new exports again."""
    with _open_operator(app, data_dir) as operator:
        operator.resume()
    typer.echo("Intake is open.")


def restored(
    reason: Annotated[str, typer.Option(help="Which backup, and why. It goes into the audit log.")],
    log: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="The newest shipped log, if not this machine's."
        ),
    ] = None,
    delete_unknown_files: Annotated[
        bool,
        typer.Option(
            "--delete-unknown-files", help="Of exports made after the backup. Not in a rehearsal."
        ),
    ] = False,
    app: _App = None,
    data_dir: DataDir = None,
) -> None:
    """Record that the state database was restored from a backup.

    Run it before any process starts.
    """
    with _open_operator(app, data_dir) as operator:
        own_log = operator.settings.shipped_file
        shipped = log or newest_shipped_file(own_log)
        carried = operator.record_restore(reason, shipped)
        _print_carried_over(carried, shipped or own_log)
        failed = operator.fail_restored_tasks()
        if failed:
            typer.echo(
                f"Tasks that were unfinished in the backup: {failed}. "
                "They have failed, and can be rerun."
            )
        _handle_unknown_files(operator, delete=delete_unknown_files)
        if operator.is_marked_as_tampered():
            raise CommandError(
                "The log is marked as tampered with. If an API process ran since the restore, "
                "stop all of them, restore the backup again, and repeat this command."
            )
        typer.echo(f"The restore is on record. {_intake_status(operator)} Start the service.")


def _handle_unknown_files(operator: Operator, *, delete: bool) -> None:
    unknown = operator.unknown_files(delete=delete)
    if not unknown:
        return
    if delete:
        outcome = "They are deleted."
    else:
        outcome = "They never expire; --delete-unknown-files deletes them."
    typer.echo(
        f"Exports that the store has files of, but the database does not know: {unknown}. {outcome}"
    )


def _print_carried_over(carried: CarriedOver, shipped: Path) -> None:
    if carried == CarriedOver():
        typer.echo(
            f"{shipped} is missing, or has nothing that the database lacks. "
            "If grants were revoked or exports made since then, "
            "repeat this command with --log and a newer copy of that file."
        )
        return
    typer.echo(
        f"Carried over from {shipped}: {carried.events:,} events, "
        f"with {carried.grant_changes:,} changes to grants and {carried.exports:,} exports."
    )
    for schedule in carried.lost_schedules:
        typer.echo(printable(f"This schedule must be requested or approved again: {schedule}"))
    if carried.unproved:
        typer.echo(
            f"No checkpoint covers its last {carried.unproved:,} events. "
            "Only their revocations were applied."
        )
    if carried.first_bad:
        typer.echo(
            f"It is not intact from event {carried.first_bad} on. "
            "Repeat this command with --log and a copy."
        )


@tasks.command("list")
def list_tasks(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    app: _App = None,
    data_dir: DataDir = None,
) -> None:
    """Print the unfinished tasks, oldest first."""
    with _open_operator(app, data_dir) as operator:
        unfinished = operator.unfinished()
        intake = _intake_status(operator)
    if as_json:
        for task in unfinished:
            members = {name: getattr(task, name) for name in _JSON_MEMBERS}
            members["created_at"] = timestamp(task.created_at)
            typer.echo(json.dumps(members, ensure_ascii=False))
        return
    _print_tasks(unfinished)
    typer.echo(f"{len(unfinished)} unfinished. {intake}")


@tasks.command()
def drain(
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait, at most.")] = 600,
    app: _App = None,
    data_dir: DataDir = None,
) -> None:
    """Pause intake, and wait until no task is pending or processing.

    Exits with 1 if time runs out.
    """
    deadline = time.monotonic() + timeout
    with _open_operator(app, data_dir) as operator:
        if not operator.paused():
            operator.pause()
        while running := _running_tasks(operator):
            if time.monotonic() >= deadline:
                _print_tasks(running)
                raise CommandError(
                    f"{len(running)} still running. Wait again, or use `exportgate tasks cancel`."
                )
            time.sleep(0.2)
        intake = _intake_status(operator)
        typer.echo(f"{intake} No task is running. {len(operator.unfinished())} await approval.")


@tasks.command()
def cancel(
    task_ids: Annotated[list[str] | None, typer.Argument(metavar="[TASK]...")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every unfinished task.")] = False,
    app: _App = None,
    data_dir: DataDir = None,
) -> None:
    """Cancel tasks, and delete their parts."""
    if bool(task_ids) == every:
        raise CommandError("Give the tasks' ids, or --all.")
    with _open_operator(app, data_dir) as operator:
        if task_ids:
            wanted = [task_id.strip().lower() for task_id in task_ids]
        else:
            wanted = [task.id for task in operator.unfinished()]
        found = {task_id: operator.cancel(task_id) for task_id in wanted}
    if not found:
        typer.echo("No task is unfinished.")
    _print_tasks([task for task in found.values() if task])
    unknown = [task_id for task_id, task in found.items() if task is None]
    if unknown:
        raise CommandError(
            f"There is no task {', '.join(unknown)}. `exportgate tasks list` shows the ids."
        )


def _running_tasks(operator: Operator) -> list[Task]:
    return [task for task in operator.unfinished() if task.status != Status.AWAITING_APPROVAL]


def _intake_status(operator: Operator) -> str:
    paused = operator.paused()
    if paused is None:
        return "Intake is open."
    exceptions = ""
    if paused.allowed:
        exceptions = f", but for the accounts with the ids {', '.join(paused.allowed)}"
    return printable(f"Intake is paused ({paused.reason}){exceptions}.")


def _print_tasks(found: Sequence[Task]) -> None:
    for task in found:
        status = f"{task.status:17} {task.progress:3}%"
        what = f"{task.row_count:,} rows of {task.scene} for {task.owner_name} ({task.owner_id})"
        typer.echo(printable(f"{task.id}  {timestamp(task.created_at)}  {status}  {what}"))
