"""`exportgate approvals`: list the requests that await approval, and approve or reject one."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from exportgate.cli.client import (
    DEFAULT_URL,
    CommandError,
    Password,
    Token,
    Url,
    User,
    connect,
    printable,
)

_OUTCOMES = {
    "awaiting_approval": "has its first approval, and awaits the second",
    "pending": "is approved, and will now run",
    "rejected": "is rejected",
}


def approvals(
    url: Url = DEFAULT_URL,
    approve: Annotated[
        str | None, typer.Option(metavar="TASK", help="Approve this request.")
    ] = None,
    reject: Annotated[str | None, typer.Option(metavar="TASK", help="Reject this request.")] = None,
    comment: Annotated[
        str | None, typer.Option(help="Goes to the requester and into the audit log.")
    ] = None,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """List the exports that await your approval, or decide on one."""
    if approve and reject:
        raise CommandError("Give --approve or --reject, not both.")
    with connect(url, user, password, token) as client:
        task_id = approve or reject
        if task_id:
            action = "approve" if approve else "reject"
            path = f"/export-tasks/{task_id.strip()}/{action}"
            task = client.call("POST", path, json={"comment": comment})
            typer.echo(f"Task {task['id']} {_OUTCOMES.get(task['status'], task['status'])}.")
            return
        waiting = list(client.items("/export-approvals"))
    for task in waiting:
        for line in _request_lines(task):
            typer.echo(printable(line))
    if not waiting:
        typer.echo("Nothing awaits your approval.")


def _request_lines(task: dict[str, Any]) -> Iterator[str]:
    rows = "some" if task["row_count"] is None else f"{task['row_count']:,}"
    yield f"{task['id']}  {task['requester']['name']} asks for {rows} rows of {task['scene']}"
    yield f"  Reason:  {task['reason'] or '-'}"
    yield f"  Filters: {json.dumps(task['filters'], ensure_ascii=False)}"
    yield f"  Columns: {', '.join(task['columns'])}"
    yield f"  Encrypted: {'yes' if task['encrypted'] else 'no'}"
    yield from decision_lines(task)


def decision_lines(request: dict[str, Any]) -> Iterator[str]:
    """What an approver should know of a task or a schedule, beyond what it asks for."""
    for guard in request["guards"]:
        if guard["guard"] == "approval":
            yield f"  Why:     {guard['detail']}"
    for given in request["approval"]["given"]:
        yield f"  Approved by {given['name']}. {given['comment'] or ''}".rstrip()
    context = request["context"]
    if context:
        yield f"  Exported in 30 days: {context['recent_rows']:,} rows"
        for change in context["changes"]:
            yield f"  CHANGED: {change}"
