"""`exportgate grants`: grants and caps in a file that can be reviewed. Both commands go through the API."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel, ConfigDict, Field, StrictInt

from exportgate.cli.client import (
    Client,
    CommandError,
    Password,
    Token,
    Url,
    User,
    checked,
    connect,
    printable,
)
from exportgate.toml_file import read_toml

grants = typer.Typer(help="Keep roles' fields and caps in a file.", no_args_is_help=True)

_HEADING = (
    "Fields and caps, as [role.scene]. `exportgate grants apply` takes away whatever is not here."
)
_REVISION = re.compile(rb"^# Dumped at revision (\d+)\.", re.MULTILINE)


class _Grant(BaseModel):
    model_config = ConfigDict(extra="forbid")

    fields: list[str] = []
    max_rows: Annotated[StrictInt, Field(ge=0, lt=10**12)] | None = None


class _Server:
    """What the roles that the caller manages hold now."""

    def __init__(self, client: Client) -> None:
        response = checked(client.http.get("/export-grants"))
        answer = response.json()
        self.entity_tag = response.headers["ETag"]
        self.revision: int = answer["revision"]
        self.catalogues: dict[str, list[str]] = answer["catalogues"]
        self.names = {role["id"]: role["name"] for role in answer["roles"]}
        self.held = {
            (role["id"], scene["scene"]): _Grant(
                fields=scene["field_keys"], max_rows=scene["max_rows"]
            )
            for role in answer["roles"]
            for scene in role["scenes"]
        }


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
        text = _to_toml(_Server(client))
    try:
        out.write_text(text, "utf-8") if out else typer.echo(text.encode(), nl=False)
    except OSError as error:
        raise CommandError(f"{out} cannot be written: {error.strerror}.") from None


@grants.command()
def apply(
    file: Path,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would change.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Also undo what others changed since the dump.")
    ] = False,
    url: Url = "http://127.0.0.1:8000",
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Make the roles that you manage hold what the file says, and nothing else. It is saved whole or not at all."""
    if not (wanted := read_toml(file, dict[str, dict[str, _Grant]])):
        raise CommandError(f"{file} names no role. Start from `exportgate grants dump`.")
    with connect(url, user, password, token) as client:
        server = _Server(client)
        for mistake in _mistakes(wanted, server):
            raise CommandError(f"{file}: {mistake} Nothing was changed.")
        changes = []
        lines = []
        for (role, scene), old in server.held.items():
            new = wanted.get(role, {}).get(scene, _Grant())
            differences = _differences(old, new)
            if differences:
                changes.append(
                    {
                        "role_id": role,
                        "scene": scene,
                        "field_keys": new.fields,
                        "max_rows": new.max_rows,
                    }
                )
                lines += [f"{role} ({server.names[role]}), {scene}: {said}" for said in differences]
        if changes:
            body = {
                "changes": changes,
                "dumped_at": None if force else _revision_of(file),
                "dry_run": dry_run,
            }
            checked(
                client.http.patch(
                    "/export-grants", json=body, headers={"If-Match": server.entity_tag}
                )
            )
    for line in lines:
        typer.echo(printable(line))
    typer.echo(f"Changes {'that would be made' if dry_run else 'made'}: {len(lines)}.")


def _revision_of(file: Path) -> int | None:
    """None for a file that was written by hand."""
    found = _REVISION.search(file.read_bytes())
    return int(found[1]) if found else None


def _mistakes(wanted: dict[str, dict[str, _Grant]], server: _Server) -> Iterator[str]:
    for role, scenes in wanted.items():
        if role not in server.names:
            yield f"you manage no role with the id {role!r}, only {', '.join(server.names) or 'none'}."
        for scene, grant in scenes.items():
            if scene not in server.catalogues:
                yield f"there is no scene {scene!r}, only {', '.join(server.catalogues)}."
            for key in (key for key in grant.fields if key not in server.catalogues[scene]):
                yield f"{scene} has no field {key!r}, only {', '.join(server.catalogues[scene])}."


def _differences(old: _Grant, new: _Grant) -> list[str]:
    differences = []
    keys = [f"+{key}" for key in new.fields if key not in old.fields]
    keys += [f"-{key}" for key in old.fields if key not in new.fields]
    if keys:
        differences.append(" ".join(keys))
    if new.max_rows != old.max_rows:
        caps = ["none" if cap is None else f"{cap:,}" for cap in (old.max_rows, new.max_rows)]
        differences.append(f"cap {' → '.join(caps)}")
    return differences


def _to_toml(server: _Server) -> str:
    import tomlkit  # Imported here, so that the other commands start without it.

    revision_line = (
        f"Dumped at revision {server.revision}. "
        "Keep this line: it stops the file from undoing later changes."
    )
    document = tomlkit.document()
    document.add(tomlkit.comment(_HEADING))
    document.add(tomlkit.comment(revision_line))
    for role_id, name in server.names.items():
        # Each role gets a header of its own, which shows its name.
        role = tomlkit.table(is_super_table=False)
        role.comment(printable(name))
        for scene in server.catalogues:
            grant = server.held[role_id, scene]
            if grant == _Grant():
                continue
            table = tomlkit.table()
            table["fields"] = tomlkit.item(grant.fields).multiline(True)
            if grant.max_rows is not None:
                table["max_rows"] = grant.max_rows
            role.add(tomlkit.nl())
            role.add(scene, table)
        document.add(role_id, role)
    return document.as_string()
