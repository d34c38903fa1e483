"""`exportgate trace`: send leaked data to the service, and print which exports match it."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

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

_HASH_OR_TRACE_CODE = re.compile(r"[\w :：-]{12,}")


def trace(
    leak: Annotated[
        str,
        typer.Argument(help="A file or a picture, a SHA-256, a trace code, or - for pasted text."),
    ],
    url: Url = DEFAULT_URL,
    encoding: Annotated[
        str, typer.Option(help="Of a text file, if it is not recognised, such as Big5.")
    ] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole answer.")] = False,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Name the export that leaked data came from."""
    with connect(url, user, password, token) as client:
        answer = _send_inquiry(client, leak, encoding)
    if as_json:
        typer.echo(json.dumps(answer, ensure_ascii=False))
    else:
        for line in _answer_lines(answer):
            typer.echo(printable(line))


def _send_inquiry(client: Client, leak: str, encoding: str) -> Any:
    path = "/export-inquiries"
    form = {"encoding": encoding}
    if leak == "-":
        rows = sys.stdin.buffer.read()
        return client.call("POST", path, files={"file": ("rows", rows)}, data=form)
    # `Path.exists` would raise an error for a text that is too long to be a file's name.
    if _HASH_OR_TRACE_CODE.fullmatch(leak) and not os.path.exists(leak):  # noqa: PTH110
        return client.call("POST", path, data={"text": leak})
    try:
        with Path(leak).open("rb") as file:
            return client.call("POST", path, files={"file": file}, data=form)
    except OSError as error:
        raise CommandError(f"{leak} cannot be read: {error.strerror}.") from None


def _answer_lines(answer: dict[str, Any]) -> Iterator[str]:
    yield f"{answer['verdict']}: {answer['detail']}"
    yield from answer["notes"]
    for match in answer["matches"]:
        yield ""
        evidence = [f"  Evidence:   {one['detail']}" for one in match["evidence"]]
        yield from export_lines(match, evidence)
    not_shown = answer["total"] - len(answer["matches"])
    if not_shown > 0:
        yield f"… and {not_shown:,} more, which explain less of it."


def export_lines(match: dict[str, Any], why: list[str]) -> Iterator[str]:
    """An export that an inquiry or a lookup has found. `why` are the lines that say how."""
    account = match["account"]
    if account is None:
        yield f"Task {match['task_id']}: no audit event about it passed its check."
        yield from why
    else:
        content = f"{rows_in_words(match['row_count'])} of {match['scene']}"
        yield f"{match['file_name']}: {content} (task {match['task_id']})"
        yield from why
        yield f"  Requested:  {match['requested_at'] or '?'} by {account['name']} ({account['id']})"
        yield f"  Filters:    {json.dumps(match['filters'], ensure_ascii=False)}"
    approval = match["approval"]
    if approval:
        yield f"  Approved:   {approval['at']} by {approval['name']} ({approval['account_id']})"
    for download in match["downloads"]:
        yield f"  Downloaded: {download['at']} by {download['account_name']} from {download['ip']}"
    sent = match["delivery"]
    if sent:
        doubt = "" if sent["is_confirmed"] else ", not confirmed"
        yield f"  Delivered:  {sent['at']} to {sent['destination']} ({sent['address']}){doubt}"
    if not match["is_complete"]:
        yield "  Incomplete: some of its audit events are missing or failed their check."
    elif not match["downloads"]:
        yield "  Downloaded: never"
