"""`exportgate audit …`.

A search goes through the API, so it needs the permission and is itself recorded.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Annotated, Any

import typer

from exportgate.cli import verify
from exportgate.cli.client import DEFAULT_URL, Password, Token, Url, User, connect, printable

audit = typer.Typer(help="Verify and search the audit log.", no_args_is_help=True)
audit.command()(verify.verify)
audit.command()(verify.key)

_AsJson = Annotated[
    bool, typer.Option("--json", help="Print whole events, one JSON object a line.")
]
_MAX_PAGE_SIZE = 1000


@audit.command()
def search(
    text: Annotated[
        str,
        typer.Argument(help="A name, a login, an IP, a task id, a trace id or code, or a hash."),
    ] = "",
    url: Url = DEFAULT_URL,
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
    query = {
        "q": text,
        "account": account,
        "scene": scene,
        "type": type_,
        "from": since,
        "to": until,
        "trace_id": trace_id,
        "task_id": task_id,
        "order": "newest" if newest else "oldest",
        "sha256": sha256,
        "limit": min(limit or _MAX_PAGE_SIZE, _MAX_PAGE_SIZE),
    }
    with connect(url, user, password, token) as client:
        events = client.items("/export-audit", **query)
        _print_events(islice(events, limit), as_json=as_json)


@audit.command()
def timeline(
    export_id: Annotated[str, typer.Argument(help="An export's trace id or task id.")],
    url: Url = DEFAULT_URL,
    as_json: _AsJson = False,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Print all events of one export."""
    with connect(url, user, password, token) as client:
        answer = client.call("GET", f"/export-audit/timeline/{export_id.strip()}")
        _print_events(answer["items"], as_json=as_json)


@audit.command()
def report(
    url: Url = DEFAULT_URL,
    as_json: _AsJson = False,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Print who can export which fields."""
    with connect(url, user, password, token) as client:
        scenes = client.call("GET", "/export-audit/access-report")["items"]
    for scene in scenes:
        if as_json:
            typer.echo(json.dumps(scene, ensure_ascii=False))
        else:
            for line in _access_lines(scene):
                typer.echo(printable(line))


def _access_lines(scene: dict[str, Any]) -> Iterator[str]:
    yield f"{scene['scene']} ({scene['label']})"
    for role in scene["roles"]:
        cap = ""
        if role["max_rows"] is not None:
            cap = f", at most {role['max_rows']:,} rows"
        until = f", until {role['expires_at']}" if role.get("expires_at") else ""
        yield f"  role {role['role_id']}{cap}{until}: {', '.join(role['field_keys'])}"
    for account in scene["accounts"] or ():
        yield f"  {account['name']} ({account['account_id']}): {', '.join(account['field_keys'])}"


def _print_events(events: Iterable[dict[str, Any]], *, as_json: bool) -> None:
    for event in events:
        if as_json:
            typer.echo(json.dumps(event, ensure_ascii=False))
        else:
            typer.echo(printable(_event_line(event)))


def _event_line(event: dict[str, Any]) -> str:
    display = event["display"]
    if event["integrity"] == "tampered":
        return f"TAMPERED  {display['summary']}"
    parts = [event["at"], f"{event['type']:18}", display["actor"], event["ip"] or "-"]
    parts += [event.get("scene"), event.get("signal"), event.get("code"), display["summary"]]
    parts += [event.get("sha256"), event["trace_id"]]
    if event["integrity"] != "intact":
        parts.insert(0, "NOT CHECKED")
    return "  ".join(filter(None, parts))
