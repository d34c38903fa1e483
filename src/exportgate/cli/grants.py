"""`exportgate grants`: grants and caps in a file that can be reviewed.

Both commands go through the API.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt

from exportgate.access.grant_expiry import Expiry
from exportgate.cli.client import (
    DEFAULT_URL,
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


def _never_as_none(value: object) -> object:
    """TOML has no null."""
    return None if value == "never" else value


class _Grant(BaseModel):
    model_config = ConfigDict(extra="forbid")

    fields: list[str] = []
    max_rows: Annotated[StrictInt, Field(ge=0, lt=10**12)] | None = None
    expires_at: Annotated[Expiry, BeforeValidator(_never_as_none)] = None

    @property
    def sets_expiry(self) -> bool:
        """A file without the line keeps the expiry, so an old one makes no grant permanent."""
        return "expires_at" in self.model_fields_set


_GrantsFile = dict[str, dict[str, _Grant]]
"""By role id, and then by scene."""


class _CurrentGrants:
    """What the roles that the caller manages hold now."""

    def __init__(self, client: Client) -> None:
        response = checked(client.http.get("/export-grants"))
        answer = response.json()
        self.entity_tag = response.headers["ETag"]
        self.revision: int = answer["revision"]
        self.catalogues: dict[str, list[str]] = answer["catalogues"]
        self.role_names = {role["id"]: role["name"] for role in answer["roles"]}
        self.by_role: dict[tuple[str, str], _Grant] = {}
        self.expired: set[tuple[str, str]] = set()
        for role in answer["roles"]:
            for scene in role["scenes"]:
                expired_keys = scene.get("expired_field_keys", [])
                if expired_keys:
                    self.expired.add((role["id"], scene["scene"]))
                grant = _Grant(
                    fields=scene["field_keys"] or expired_keys,
                    max_rows=scene["max_rows"],
                    expires_at=scene.get("expires_at"),
                )
                self.by_role[role["id"], scene["scene"]] = grant


@grants.command()
def dump(
    out: Annotated[Path | None, typer.Option(help="Without it, standard output.")] = None,
    url: Url = DEFAULT_URL,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Write the grants of every role that you manage, as TOML."""
    with connect(url, user, password, token) as client:
        text = _to_toml(_CurrentGrants(client))
    try:
        if out:
            out.write_text(text, "utf-8")
        else:
            typer.echo(text.encode(), nl=False)  # As bytes, since TOML is always UTF-8.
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
    url: Url = DEFAULT_URL,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Make the roles that you manage hold what the file says, and nothing else.

    It is saved whole or not at all.
    """
    wanted = read_toml(file, _GrantsFile)
    if not wanted:
        raise CommandError(f"{file} names no role. Start from `exportgate grants dump`.")
    with connect(url, user, password, token) as client:
        current = _CurrentGrants(client)
        mistake = next(_mistakes(wanted, current), None)
        if mistake:
            raise CommandError(f"{file}: {mistake} Nothing was changed.")
        changes, lines = _plan_changes(wanted, current)
        if changes:
            body = {
                "changes": changes,
                "dumped_at": None if force else _revision_of(file),
                "dry_run": dry_run,
            }
            headers = {"If-Match": current.entity_tag}
            checked(client.http.patch("/export-grants", json=body, headers=headers))
    for line in lines:
        typer.echo(printable(line))
    outcome = "that would be made" if dry_run else "made"
    typer.echo(f"Changes {outcome}: {len(lines)}.")


def _plan_changes(
    wanted: _GrantsFile, current: _CurrentGrants
) -> tuple[list[dict[str, Any]], list[str]]:
    """Return the changes for the API, and the lines that describe them to the user."""
    changes = []
    lines = []
    for (role, scene), old in current.by_role.items():
        new = wanted.get(role, {}).get(scene, _Grant())
        differences = _differences(old, new)
        if not differences:
            continue
        change = {
            "role_id": role,
            "scene": scene,
            "field_keys": new.fields,
            "max_rows": new.max_rows,
        }
        if new.sets_expiry:
            change["expires_at"] = new.expires_at.isoformat() if new.expires_at else None
        changes.append(change)
        for difference in differences:
            lines.append(f"{role} ({current.role_names[role]}), {scene}: {difference}")
    return changes, lines


def _revision_of(file: Path) -> int | None:
    """Read the revision that `dump` noted. A file that was written by hand has none."""
    found = _REVISION.search(file.read_bytes())
    return int(found[1]) if found else None


def _mistakes(wanted: _GrantsFile, current: _CurrentGrants) -> Iterator[str]:
    for role, scenes in wanted.items():
        if role not in current.role_names:
            managed = ", ".join(current.role_names) or "none"
            yield f"you manage no role with the id {role!r}, only {managed}."
        for scene, grant in scenes.items():
            if scene not in current.catalogues:
                yield f"there is no scene {scene!r}, only {', '.join(current.catalogues)}."
                continue
            if (role, scene) in current.expired and grant.fields and not grant.sets_expiry:
                yield (
                    f"the grant of {role!r} in {scene} has expired. "
                    'Remove it, or give it an expires_at: a new time, or "never".'
                )
            catalogue = current.catalogues[scene]
            for key in grant.fields:
                if key not in catalogue:
                    yield f"{scene} has no field {key!r}, only {', '.join(catalogue)}."


def _differences(old: _Grant, new: _Grant) -> list[str]:
    differences = []
    keys = [f"+{key}" for key in new.fields if key not in old.fields]
    keys += [f"-{key}" for key in old.fields if key not in new.fields]
    if keys:
        differences.append(" ".join(keys))
    if new.max_rows != old.max_rows:
        differences.append(f"cap {_cap_text(old.max_rows)} → {_cap_text(new.max_rows)}")
    if new.fields and new.sets_expiry and new.expires_at != old.expires_at:
        differences.append(f"expires {_time_text(old.expires_at)} → {_time_text(new.expires_at)}")
    return differences


def _time_text(time: datetime | None) -> str:
    return "never" if time is None else time.isoformat()


def _cap_text(cap: int | None) -> str:
    return "none" if cap is None else f"{cap:,}"


def _to_toml(current: _CurrentGrants) -> str:
    import tomlkit  # Imported here, so that the other commands start without it.

    revision_line = (
        f"Dumped at revision {current.revision}. "
        "Keep this line: it stops the file from undoing later changes."
    )
    document = tomlkit.document()
    document.add(tomlkit.comment(_HEADING))
    document.add(tomlkit.comment(revision_line))
    for role_id, name in current.role_names.items():
        # Each role gets a header of its own, which shows its name.
        role = tomlkit.table(is_super_table=False)
        role.comment(printable(name))
        for scene in current.catalogues:
            grant = current.by_role[role_id, scene]
            if not grant.fields and grant.max_rows is None:
                continue
            table = tomlkit.table()
            table["fields"] = tomlkit.item(grant.fields).multiline(True)
            if grant.max_rows is not None:
                table["max_rows"] = grant.max_rows
            if grant.expires_at is not None:
                table["expires_at"] = grant.expires_at
            role.add(tomlkit.nl())
            role.add(scene, table)
        document.add(role_id, role)
    return document.as_string()
