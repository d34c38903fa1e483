"""`exportgate trace`: an inquiry, told in plain words."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from exportgate.cli.client import CommandError, Password, Token, Url, User, connect, printable

_SHOWN = 10


def trace(
    leak: Annotated[
        str,
        typer.Argument(help="An XLSX or CSV file, a SHA-256, a trace code, or - for pasted rows."),
    ],
    url: Url = "http://127.0.0.1:8000",
    encoding: Annotated[
        str, typer.Option(help="Of a text file that is not UTF-8, such as GB18030.")
    ] = "",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the whole answer, with every match.")
    ] = False,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Name the export that leaked data came from."""
    with connect(url, user, password, token) as client:
        if leak == "-":
            form = {
                "files": {"file": ("rows", sys.stdin.buffer.read())},
                "data": {"encoding": encoding},
            }
            answer = client.call("POST", "/export-inquiries", **form)
        elif re.fullmatch(r"[\w :：-]{12,}", leak) and not os.path.exists(leak):  # noqa: PTH110
            answer = client.call("POST", "/export-inquiries", data={"text": leak})
        else:
            try:
                with Path(leak).open("rb") as file:
                    answer = client.call(
                        "POST",
                        "/export-inquiries",
                        files={"file": file},
                        data={"encoding": encoding},
                    )
            except OSError as error:
                raise CommandError(f"{leak} cannot be read: {error.strerror}.") from None
    typer.echo(
        json.dumps(answer, ensure_ascii=False)
        if as_json
        else "\n".join(map(printable, _told(answer)))
    )


def _told(answer: dict[str, Any]) -> Iterator[str]:
    yield f"{answer['verdict']}: {answer['detail']}"
    yield from answer["notes"]
    for match in answer["matches"][:_SHOWN]:
        yield ""
        yield f"{match['file_name']}: {match['row_count']:,} rows of {match['scene']} (task {match['task_id']})"
        yield from (f"  Evidence:   {evidence['detail']}" for evidence in match["evidence"])
        yield f"  Requested:  {match['requested_at']} by {match['account']['name']} ({match['account']['id']})"
        yield f"  Filters:    {json.dumps(match['filters'], ensure_ascii=False)}"
        if approval := match["approval"]:
            yield f"  Approved:   {approval['at']} by {approval['name']} ({approval['account_id']})"
        downloads = [
            f"{one['at']} by {one['account_name']} from {one['ip']}" for one in match["downloads"]
        ]
        yield from (f"  Downloaded: {download}" for download in downloads or ["never"])
    if answer["total"] > _SHOWN:
        yield f"… and {answer['total'] - _SHOWN:,} more, which --json lists."
