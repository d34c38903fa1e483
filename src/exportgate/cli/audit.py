"""`exportgate audit …`. Searching goes through the API, so it needs the permission and is recorded."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any

import typer

from exportgate.cli import verify
from exportgate.cli.client import Password, Token, Url, User, connect, printable

audit = typer.Typer(help="Verify and search the audit log.", no_args_is_help=True)
audit.command()(verify.verify)
audit.command()(verify.key)

_AsJson = Annotated[
    bool, typer.Option("--json", help="Print whole events, one JSON object a line.")
]
_TOLD = (
    "scene",
    "signal",
    "code",
    "row_count",
    "filters",
    "role_name",
    "after",
    "method",
    "comment",
    "sha256",
)


@audit.command()
def search(
    url: Url = "http://127.0.0.1:8000",
    account: Annotated[str, typer.Option(help="An account's id.")] = "",
    scene: str = "",
    type_: Annotated[
        str, typer.Option("--type", help="Such as export.downloaded or signal.raised.")
    ] = "",
    since: Annotated[str, typer.Option("--from", help="A day, or an ISO 8601 time.")] = "",
    until: Annotated[str, typer.Option("--to")] = "",
    trace_id: str = "",
    task_id: str = "",
    newest: Annotated[bool, typer.Option(help="Newest first.")] = False,
    sha256: Annotated[str, typer.Option(help="A file's hash.")] = "",
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after so many.")] = None,
    as_json: _AsJson = False,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Print the matching events, oldest first."""
    asked = {
        "account": account,
        "scene": scene,
        "type": type_,
        "from": since,
        "to": until,
        "trace_id": trace_id,
    }
    asked |= {"task_id": task_id, "order": "newest" if newest else "oldest"}
    with connect(url, user, password, token) as client:
        _print(
            islice(
                client.items(
                    "/export-audit", **asked, sha256=sha256, limit=min(limit or 1000, 1000)
                ),
                limit,
            ),
            as_json,
        )


@audit.command()
def timeline(
    export_id: Annotated[str, typer.Argument(help="An export's trace id or task id.")],
    url: Url = "http://127.0.0.1:8000",
    as_json: _AsJson = False,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Print one export's whole story."""
    with connect(url, user, password, token) as client:
        _print(client.call("GET", f"/export-audit/timeline/{export_id.strip()}")["items"], as_json)


@audit.command()
def report(
    url: Url = "http://127.0.0.1:8000",
    as_json: _AsJson = False,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Print who can export which fields."""
    with connect(url, user, password, token) as client:
        scenes = client.call("GET", "/export-audit/access-report")["items"]
    for scene in scenes:
        lines = [f"{scene['scene']} ({scene['label']})"]
        for role in scene["roles"]:
            cap = "" if role["max_rows"] is None else f", at most {role['max_rows']:,} rows"
            lines.append(f"  role {role['role_id']}{cap}: {', '.join(role['field_keys'])}")
        for account in scene["accounts"] or ():
            lines.append(
                f"  {account['name']} ({account['account_id']}): {', '.join(account['field_keys'])}"
            )
        typer.echo(
            json.dumps(scene, ensure_ascii=False) if as_json else "\n".join(map(printable, lines))
        )


def _print(events: Iterable[dict[str, Any]], as_json: bool) -> None:
    for event in events:
        who = f"{event['account_name']} ({event['account_id']})" if event["account_id"] else "-"
        facts = (
            f"{name}={json.dumps(event[name], ensure_ascii=False)}"
            for name in _TOLD
            if event.get(name) is not None
        )
        line = "  ".join(
            [event["at"], f"{event['type']:18}", who, event["ip"] or "-", *facts, event["trace_id"]]
        )
        typer.echo(json.dumps(event, ensure_ascii=False) if as_json else printable(line))
