"""`exportgate schedules`: request a schedule, decide on one, or run one unattended."""

import json
import time
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from exportgate.cli.approvals import decision_lines
from exportgate.cli.client import (
    DEFAULT_URL,
    Client,
    CommandError,
    Password,
    Token,
    Url,
    User,
    connect,
    printable,
    rows_in_words,
)
from exportgate.cli.download import draft_for
from exportgate.cli.export import Filters, out_path, read_filters, save_file
from exportgate.cli.step_up import post_with_step_up

schedules = typer.Typer(help="Request, list, decide on and run schedules.", no_args_is_help=True)

ScheduleId = Annotated[str, typer.Argument(metavar="SCHEDULE", help="The schedule's id.")]
Comment = Annotated[str | None, typer.Option(help="Goes to the owner and into the audit log.")]


@schedules.command()
def create(
    scene: Annotated[str, typer.Argument(help="The scene's name.")],
    cron: Annotated[str, typer.Option(help="Such as '0 6 * * *' for every day at 6:00.")],
    reason: Annotated[str, typer.Option(help="The approver reads it.")],
    format_: Annotated[str, typer.Option("--format")] = "csv",
    filters: Filters = None,
    destination: Annotated[str | None, typer.Option(help="Without one, you get a link.")] = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of --cron.")] = None,
    name: Annotated[str | None, typer.Option(help="What people see.")] = None,
    max_rows: Annotated[int | None, typer.Option(help="The most rows in one run.")] = None,
    days: Annotated[int | None, typer.Option(help="How long it lasts. At most 90.")] = None,
    url: Url = DEFAULT_URL,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Ask for a schedule. It passes step-up, and then awaits approval."""
    body = {
        "scene": scene,
        "format": format_,
        "query": {"filters": read_filters(filters or [])},
        "cron": cron,
        "reason": reason,
        "destination": destination,
        "timezone": timezone,
        "name": name,
        "max_rows": max_rows,
        "days": days,
    }
    with connect(url, user, password, token) as client:
        schedule = post_with_step_up(client, "/export-schedules", body=body, method=None)
    for line in _lines(schedule):
        typer.echo(printable(line))


@schedules.command("list")
def list_schedules(
    url: Url = DEFAULT_URL, user: User = None, password: Password = None, token: Token = None
) -> None:
    """List your own schedules, and those that await your approval."""
    with connect(url, user, password, token) as client:
        found = [
            *client.items("/export-schedules", whose="to_decide"),
            *client.items("/export-schedules"),
        ]
    for schedule in {one["id"]: one for one in found}.values():
        for line in _lines(schedule):
            typer.echo(printable(line))
    if not found:
        typer.echo("You have no schedule, and none awaits your approval.")


@schedules.command()
def approve(
    schedule_id: ScheduleId,
    comment: Comment = None,
    url: Url = DEFAULT_URL,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Give a schedule its standing approval."""
    with connect(url, user, password, token) as client:
        _act(client, schedule_id, "approve", {"comment": comment})


@schedules.command()
def reject(
    schedule_id: ScheduleId,
    comment: Comment = None,
    url: Url = DEFAULT_URL,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Reject a request for a schedule."""
    with connect(url, user, password, token) as client:
        _act(client, schedule_id, "reject", {"comment": comment})


@schedules.command()
def cancel(
    schedule_id: ScheduleId,
    url: Url = DEFAULT_URL,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """End a schedule, with its unfinished runs."""
    with connect(url, user, password, token) as client:
        _act(client, schedule_id, "cancel", None)


@schedules.command()
def run(
    schedule_id: ScheduleId,
    out: Annotated[str | None, typer.Option(help="The file or folder to write.")] = None,
    period: Annotated[
        str | None, typer.Option(help="A past time of it, such as 2026-03-02T08:00+08:00.")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Deliver a period a second time.")] = False,
    url: Url = DEFAULT_URL,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Run your approved schedule now, with no step-up. It waits for the file or the delivery."""
    path = f"/export-schedules/{schedule_id.strip()}"
    body = {"period": period, "again": again}
    with connect(url, user, password, token) as client:
        if client.call("GET", path)["destination"]:
            if out:
                raise CommandError("This schedule's files go to its destination. Leave --out out.")
            _wait_for_delivery(client, client.call("POST", f"{path}/run", json=body))
            return
        target = out_path(out or ".")
        with draft_for(target) as draft:
            task = client.call("POST", f"{path}/run", json=body)
            save_file(client, task, draft, target)


def _act(client: Client, schedule_id: str, action: str, body: dict[str, Any] | None) -> None:
    schedule = client.call("POST", f"/export-schedules/{schedule_id.strip()}/{action}", json=body)
    typer.echo(f"Schedule {schedule['id']} is now {schedule['status']}.")


def _wait_for_delivery(client: Client, task: dict[str, Any]) -> None:
    while task["delivery"]["status"] == "waiting" and not task["delivery"]["error"]:
        time.sleep(0.5)
        try:
            task = client.call_with_retries("GET", f"/export-tasks/{task['id']}")
        except CommandError as error:
            raise CommandError(
                f"{error}\nThe run {task['id']} has started, and its file may still arrive. "
                "Look at `exportgate schedules list` before you run it again."
            ) from None
    delivery = task["delivery"]
    if delivery["status"] == "delivered":
        rows = rows_in_words(task["row_count"])
        typer.echo(f"Delivered {rows} to {delivery['destination']} as {task['file_name']}")
        return
    failure = task["error"] or delivery["error"]
    why = failure["detail"] if failure else f"The export is {task['status']}."
    if delivery["status"] == "unconfirmed":
        raise CommandError(f"{why} [trace id {task['trace_id']}]")
    if delivery["status"] == "waiting":
        why += " The service goes on trying, so do not run it again."
    raise CommandError(f"The delivery is not confirmed. {why} [trace id {task['trace_id']}]")


def _lines(schedule: dict[str, Any]) -> Iterator[str]:
    place = schedule["destination"]["address"] if schedule["destination"] else "its owner"
    yield f"{schedule['id']}  {schedule['name']}: {schedule['status']}"
    yield f"  Owner:   {schedule['requester']['name']}"
    yield f"  Reason:  {schedule['reason']}"
    yield f"  Sends:   up to {schedule['max_rows']:,} rows of {schedule['scene']} to {place}"
    yield f"  Format:  {schedule['format']}"
    yield f"  When:    {schedule['cron']} in {schedule['timezone']}, until {schedule['ends_at']}"
    yield f"  Filters: {json.dumps(schedule['filters'], ensure_ascii=False)}"
    yield f"  Columns: {', '.join(schedule['columns'])}"
    yield f"  Encrypted: {'yes' if schedule['encrypted'] else 'no'}"
    if schedule["next_runs"]:
        yield f"  Next:    {schedule['next_runs'][0]}"
    for task in schedule["runs"]:
        outcome = task["delivery"]["status"] if task["delivery"] else task["status"]
        yield f"  Run:     {task['period'] or task['created_at']}  {outcome}"
    if schedule["error"]:
        yield f"  Problem: {schedule['error']['detail']}"
    yield from decision_lines(schedule)
