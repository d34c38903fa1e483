"""`exportgate export`: request, wait, download, and check."""

import hashlib
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import IO, Annotated, Any

import httpx2
import typer
from rich.console import Console
from rich.progress import Progress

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
from exportgate.cli.step_up import post_with_step_up
from exportgate.tasks.status import UNFINISHED, Status

_DOWNLOAD_TRIES = 4

Filters = Annotated[
    list[str] | None,
    typer.Option("--filter", metavar="NAME=VALUE", help="Repeat it for more filters or values."),
]


class Profile(StrEnum):
    EXCEL = "excel"
    RAW = "raw"


def export(
    scene: Annotated[str, typer.Argument(help="The scene's name.")],
    url: Url = "http://127.0.0.1:8000",
    format_: Annotated[
        str | None,
        typer.Option("--format", help="Such as xlsx or csv. By default that of --out, or xlsx."),
    ] = None,
    filters: Filters = None,
    order: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD",
            help="Sort by this field's key; -FIELD is descending. Repeat it, or use commas.",
        ),
    ] = None,
    destination: Annotated[str, typer.Option("--out", help="The file or folder to write.")] = ".",
    csv_profile: Annotated[
        Profile, typer.Option(help="raw is for programs: no BOM, no guarding tabs.")
    ] = Profile.EXCEL,
    reason: Annotated[
        str | None, typer.Option(help="Why you need the data. It goes into the audit log.")
    ] = None,
    plain: Annotated[
        bool, typer.Option("--plain", help="Unmasked values, which need a grant and approval.")
    ] = False,
    encrypt: Annotated[
        bool | None, typer.Option(help="The password goes to your own address.")
    ] = None,
    step_up: Annotated[
        str | None, typer.Option(metavar="password|email|sms", help="How to confirm it is you.")
    ] = None,
    task_id: Annotated[
        str | None,
        typer.Option(
            "--task", help="Go on with this earlier task: wait for it, or rerun it if it is over."
        ),
    ] = None,
    user: User = None,
    password: Password = None,
    token: Token = None,
) -> None:
    """Export a scene through a running service."""
    out = Path(destination)
    if destination.endswith("/") and not out.is_dir():
        raise CommandError(f"There is no folder {destination}. Create it first.")
    if task_id and (format_ or filters or order or reason or plain or encrypt is not None):
        raise CommandError(
            "--task goes on with a request as it was made. Leave out the options that describe one."
        )
    body = {
        "scene": scene,
        "query": {"filters": read_filters(filters or []), "order": ",".join(order or [])},
        "csv_profile": csv_profile,
        "reason": reason,
        "encrypt": encrypt,
        "plain": plain,
    }
    # The draft is made first, so that a place that cannot be written to costs no export.
    with _draft_for(out) as draft, connect(url, user, password, token) as client:
        formats = [one["name"] for one in client.items("/export-formats")]
        if task_id:
            task = _resume(client, task_id, scene, out, formats, step_up)
        else:
            body["format"] = _choose_format(format_, out, formats)
            task = post_with_step_up(client, "/export-tasks", body, step_up)
        task = _wait_for_approval(client, task)
        with Progress(
            console=(console := Console(stderr=True)),
            transient=True,
            disable=not console.is_terminal,
        ) as bar:
            task = _wait(client, task, bar)
            _download(client, task, draft, bar)
        target = _target(out, Path(task["file_name"]))
        Path(draft.name).replace(target)
    typer.echo(f"Wrote {task['row_count']:,} rows to {target}")
    if task["encrypted"]:
        typer.echo("It is encrypted. Its password was sent to your own address.")
    if task["shrank"]:
        typer.echo(
            f"That is far fewer than the {task['approved_rows']:,} rows that were approved. The data changed."
        )
    if task["read_at"]:
        typer.echo(f"Data as of {task['read_at']}")
    typer.echo(f"SHA-256  {task['sha256']}\nTrace id {task['trace_id']}")


def _choose_format(asked: str | None, out: Path, formats: list[str]) -> str:
    """`formats` are the names that the service offers."""
    extension = out.suffix.lower().removeprefix(".")
    if extension == "xls":
        raise CommandError("Excel will not open an XLSX workbook as .xls. Let --out end in .xlsx.")
    if asked is None:
        return extension if extension in formats else formats[0]
    name = asked.strip().lower()
    if name not in formats:
        raise CommandError(f"There is no format {asked!r}. The service has {', '.join(formats)}.")
    if extension in formats and extension != name:
        raise CommandError(
            f"The format is {name} but --out ends in {out.suffix}. Change one of them."
        )
    return name


def read_filters(pairs: list[str]) -> dict[str, str | list[str]]:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        # The API takes an empty value for no filter; here it is more likely an unset shell variable.
        if not equals or not value.strip():
            raise CommandError(
                f"The filter {pair!r} has no value. Write it as NAME=VALUE, or leave it out."
            )
        values.setdefault(name.strip(), []).append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}


@contextmanager
def _draft_for(out: Path) -> Iterator[IO[bytes]]:
    """A private file beside the target. Only a whole, checked download takes the target's name."""
    if out.exists() and not (out.is_file() or out.is_dir()):
        raise CommandError(f"{out} is not a regular file or a folder. Give --out one of those.")
    try:
        with tempfile.TemporaryDirectory(
            prefix=".exportgate-", dir=out if out.is_dir() else out.parent
        ) as folder:
            (path := Path(folder, "draft")).touch(0o600)
            with path.open("r+b") as draft:
                yield draft
    except OSError as error:
        raise CommandError(f"{out} cannot be written: {error.strerror}.") from None


def _target(out: Path, name: Path) -> Path:
    """Encryption may or may not put the file in a zip. Its name must say which."""
    if out.is_dir():
        return out / name.name
    return (
        out.with_name(out.name + name.suffix)
        if (name.suffix == ".zip") != (out.suffix == ".zip")
        else out
    )


def _resume(
    client: Client, task_id: str, scene: str, out: Path, formats: list[str], step_up: str | None
) -> Any:
    task = client.call("GET", path := f"/export-tasks/{task_id.strip()}")
    if task["scene"] != scene:
        raise CommandError(f"That task is an export of {task['scene']}, not of {scene}.")
    _choose_format(task["format"], out, formats)
    if task["status"] in (Status.FAILED, Status.EXPIRED):
        return post_with_step_up(client, f"{path}/rerun", None, step_up)
    return task


def _wait_for_approval(client: Client, task: dict[str, Any]) -> dict[str, Any]:
    if task["status"] == Status.AWAITING_APPROVAL:
        typer.echo(
            f"Waiting for approval. You can stop with Ctrl-C and go on later with --task {task['id']}",
            err=True,
        )
    while task["status"] == Status.AWAITING_APPROVAL:
        time.sleep(1)
        task = client.call_patiently("GET", f"/export-tasks/{task['id']}")
    if decision := task["decision"]:
        verb = "Rejected" if task["status"] == Status.REJECTED else "Approved"
        typer.echo(
            printable(f"{verb} by {decision['name']}. {decision['comment'] or ''}"), err=True
        )
    return task


def _wait(client: Client, task: dict[str, Any], bar: Progress) -> dict[str, Any]:
    line, pause = bar.add_task("Exporting"), 0.03
    try:
        while task["status"] in UNFINISHED:
            time.sleep(pause := min(pause * 1.3, 0.5))
            task = client.call_patiently("GET", f"/export-tasks/{task['id']}")
            bar.update(line, completed=task["progress"])
    except KeyboardInterrupt:
        client.call("POST", f"/export-tasks/{task['id']}/cancel")
        raise
    if task["status"] != Status.COMPLETED:
        why = f": {task['error']['detail']}" if task["error"] else "."
        raise CommandError(
            f"The export ended as {task['status']}{why} [trace id {task['trace_id']}]"
        )
    return task


def _download(client: Client, task: dict[str, Any], draft: IO[bytes], bar: Progress) -> None:
    line, digest = bar.add_task("Downloading", total=task["file_size"]), hashlib.sha256()
    for tries_left in reversed(range(_DOWNLOAD_TRIES)):
        ticket = client.call_patiently("POST", f"/export-tasks/{task['id']}/download-ticket")
        resume = (
            {"Range": f"bytes={draft.tell()}-", "If-Range": f'"{task["sha256"]}"'}
            if draft.tell()
            else {}
        )
        try:
            with client.http.stream(
                "GET", client.http.base_url.join(ticket["url"]), headers=resume
            ) as response:
                for chunk in checked(response).iter_bytes():
                    digest.update(chunk)
                    bar.advance(line, draft.write(chunk))
            break
        except httpx2.TransportError:
            if not tries_left:
                raise
    if digest.hexdigest() != task["sha256"]:
        raise CommandError(
            "The download does not have the SHA-256 that the service recorded, and was not kept."
        )
    draft.flush()
