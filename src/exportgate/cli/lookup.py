"""`exportgate lookup`: print the exports that held an id or a phone number."""

import json
from typing import Annotated

import typer

from exportgate.cli.client import DEFAULT_URL, Password, Token, Url, User, connect, printable
from exportgate.cli.trace import export_lines


def lookup(
    value: Annotated[
        str,
        typer.Argument(
            help="An id or a phone number. Give - to type it, so that no shell history has it."
        ),
    ],
    scene: Annotated[str | None, typer.Option(help="Search only this scene's exports.")] = None,
    url: Url = DEFAULT_URL,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Name the exports that held a value, and who downloaded them."""
    if value == "-":
        value = typer.prompt("Value", err=True)
    body = {"value": value, "scene": scene, "limit": 1000}
    with connect(url, user, password, token) as client:
        pages = [client.call("POST", "/export-lookups", json=body)]
        while pages[-1]["next"]:
            following = body | {"cursor": pages[-1]["next"]}
            pages.append(client.call("POST", "/export-lookups", json=following))
    items = [item for page in pages for item in page["items"]]
    for item in items:
        if as_json:
            typer.echo(json.dumps(item, ensure_ascii=False))
            continue
        spelling = "" if item["is_exact"] else ", in another spelling"
        for line in export_lines(item, [f"  Field:      {item['field_label']}{spelling}"]):
            typer.echo(printable(line))
        typer.echo()
    found = len({item["task_id"] for item in items})
    searched = sum(page["searched"] for page in pages)
    typer.echo(f"{found:,} of {searched:,} searched exports held it.", err=as_json)
    fields = dict.fromkeys(field for page in pages for field in page["searched_fields"])
    typer.echo(printable(f"Only these were searched: {', '.join(fields) or '-'}."), err=as_json)
    for page in pages:
        for note in page["notes"]:
            typer.echo(note, err=as_json)
