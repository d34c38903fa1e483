"""`exportgate approvals`: the queue, and deciding on it."""

import json
from typing import Annotated

import typer

from exportgate.cli.client import CommandError, Password, Token, Url, User, connect, printable


def approvals(
    url: Url = "http://127.0.0.1:8000",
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
        if task_id := approve or reject:
            action = "approve" if approve else "reject"
            task = client.call(
                "POST", f"/export-tasks/{task_id.strip()}/{action}", json={"comment": comment}
            )
            typer.echo(f"Task {task['id']} is now {task['status']}.")
            return
        waiting = list(client.items("/export-approvals"))
    for task in waiting:
        rows = "some" if task["row_count"] is None else f"{task['row_count']:,}"
        lines = [
            f"{task['id']}  {task['requester']['name']} asks for {rows} rows of {task['scene']}",
            f"  Reason:  {task['reason'] or '-'}",
            f"  Filters: {json.dumps(task['filters'], ensure_ascii=False)}",
            f"  Columns: {', '.join(task['columns'])}",
            f"  Encrypted: {'yes' if task['encrypted'] else 'no'}",
            *(
                f"  Why:     {guard['detail']}"
                for guard in task["guards"]
                if guard["guard"] == "approval"
            ),
        ]
        typer.echo("\n".join(map(printable, lines)))
    if not waiting:
        typer.echo("Nothing awaits your approval.")
