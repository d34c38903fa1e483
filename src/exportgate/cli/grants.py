"""`exportgate grants`: grants and caps in a file that can be reviewed. Both commands go through the API."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer
from pydantic import BaseModel, ConfigDict, Field, StrictInt

from exportgate.cli.client import Client, CommandError, Password, Token, Url, User, connect, printable
from exportgate.toml_file import read_toml

grants = typer.Typer(help="Keep roles' fields and caps in a file.", no_args_is_help=True)

_HEADING = "# Fields and caps, as [role.scene]. `exportgate grants apply` takes away whatever is not here."


class _Grant(BaseModel):
    model_config = ConfigDict(extra="forbid")

    fields: list[str] = []
    max_rows: Annotated[StrictInt, Field(ge=0, lt=10**12)] | None = None


class _Server:
    """What the roles that the caller manages hold now."""

    def __init__(self, client: Client) -> None:
        self.names = {role["id"]: role["name"] for role in client.items("/export-roles")}
        self.catalogues: dict[str, list[str]] = {}
        self.held: dict[tuple[str, str], _Grant] = {}
        for role in self.names:
            caps = {cap["scene"]: cap["max_rows"] for cap in client.call("GET", _path(role, "limits"))["items"]}
            for scene in client.call("GET", _path(role, "fields"))["scenes"]:
                self.catalogues[scene["scene"]] = [field["key"] for field in scene["fields"]]
                self.held[role, scene["scene"]] = _Grant(fields=scene["field_keys"], max_rows=caps[scene["scene"]])


@grants.command()
def dump(
    out: Annotated[Path | None, typer.Option(help="Without it, standard output.")] = None,
    url: Url = "http://127.0.0.1:8000",
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Write the grants of every role that you manage, as TOML."""
    with connect(url, user, password, token) as client:
        text = "\n".join(_lines(_Server(client))) + "\n"
    try:
        out.write_text(text, "utf-8") if out else typer.echo(text.encode(), nl=False)
    except OSError as error:
        raise CommandError(f"{out} cannot be written: {error.strerror}.") from None


@grants.command()
def apply(
    file: Path,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    url: Url = "http://127.0.0.1:8000",
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Make the roles that you manage hold what the file says, and nothing else. One mistake in it changes nothing."""
    if not (wanted := read_toml(file, dict[str, dict[str, _Grant]])):
        raise CommandError(f"{file} names no role. Start from `exportgate grants dump`.")
    with connect(url, user, password, token) as client:
        server, changes = _Server(client), 0
        for mistake in _mistakes(wanted, server):
            raise CommandError(f"{file}: {mistake} Nothing was changed.")
        for (role, scene), old in server.held.items():
            for said, what, body in _changes(old, wanted.get(role, {}).get(scene, _Grant())):
                if not dry_run:
                    client.call("PUT", _path(role, what), json={"scene": scene, **body})
                typer.echo(printable(f"{role} ({server.names[role]}), {scene}: {said}"))
                changes += 1
    typer.echo(f"Changes {'that would be made' if dry_run else 'made'}: {changes}.")


def _mistakes(wanted: dict[str, dict[str, _Grant]], server: _Server) -> Iterator[str]:
    for role, scenes in wanted.items():
        if role not in server.names:
            yield f"you manage no role with the id {role!r}, only {', '.join(server.names) or 'none'}."
        for scene, grant in scenes.items():
            if scene not in server.catalogues:
                yield f"there is no scene {scene!r}, only {', '.join(server.catalogues)}."
            for key in (key for key in grant.fields if key not in server.catalogues[scene]):
                yield f"{scene} has no field {key!r}, only {', '.join(server.catalogues[scene])}."


def _changes(old: _Grant, new: _Grant) -> list[tuple[str, str, dict[str, Any]]]:
    """In an order in which no moment allows more than both the old and the new grant do, if it can be helped."""
    changes: list[tuple[str, str, dict[str, Any]]] = []
    added = [f"+{key}" for key in new.fields if key not in old.fields]
    if said := " ".join(added + [f"-{key}" for key in old.fields if key not in new.fields]):
        changes.append((said, "fields", {"field_keys": new.fields}))
    if new.max_rows != old.max_rows:
        caps = ["none" if cap is None else f"{cap:,}" for cap in (old.max_rows, new.max_rows)]
        changes.insert(
            0 if new.max_rows is not None else 1, (f"cap {' → '.join(caps)}", "limits", {"max_rows": new.max_rows})
        )
    return changes


def _lines(server: _Server) -> Iterator[str]:
    yield _HEADING
    for role, name in server.names.items():
        yield f"\n[{_key(role)}]  # {printable(name)}"
        for scene in server.catalogues:
            if (grant := server.held[role, scene]) != _Grant():
                yield from (f"\n[{_key(role)}.{scene}]", "fields = [", *(f'    "{key}",' for key in grant.fields), "]")
                if grant.max_rows is not None:
                    yield f"max_rows = {grant.max_rows}"


def _key(role: str) -> str:
    return role if re.fullmatch(r"[A-Za-z0-9_-]+", role) else json.dumps(role, ensure_ascii=False)


def _path(role: str, what: str) -> str:
    return f"/roles/{quote(role, safe='')}/export-{what}"
