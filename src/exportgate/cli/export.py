"""`exportgate export`: request, wait, download, and check."""

import time
from pathlib import Path
from typing import IO, Annotated, Any, get_args

import typer
from rich.console import Console
from rich.progress import Progress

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
from exportgate.cli.download import download, draft_for, target_path
from exportgate.cli.step_up import post_with_step_up
from exportgate.formats import FORMATS, CsvProfile, CsvSeparator
from exportgate.tasks.status import UNFINISHED, Status

Filters = Annotated[
    list[str] | None,
    typer.Option("--filter", metavar="NAME=VALUE", help="Repeat it for more filters or values."),
]


def export(
    scene: Annotated[str, typer.Argument(help="The scene's name.")],
    url: Url = DEFAULT_URL,
    format_: Annotated[
        str | None,
        typer.Option(
            "--format",
            help=f"One of {', '.join(FORMATS)}. By default that of --out, or the scene's first.",
        ),
    ] = None,
    filters: Filters = None,
    order: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD",
            help="Sort by this field's key; -FIELD is descending. Repeat it, or use commas.",
        ),
    ] = None,
    omit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD",
            help="Leave this field out, if the scene allows it. Repeat it, or use commas.",
        ),
    ] = None,
    destination: Annotated[str, typer.Option("--out", help="The file or folder to write.")] = ".",
    csv_profile: Annotated[
        CsvProfile, typer.Option(help="raw is for programs: no BOM, no guarding tabs.")
    ] = "excel",
    separator: Annotated[
        str | None,
        typer.Option(help="Between the cells of a CSV file: ',' (the default), ';', '|' or tab."),
    ] = None,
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
    out = out_path(destination)
    describes_request = format_ or filters or order or omit or separator or reason or plain
    if task_id and (describes_request or encrypt is not None):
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
    if omit:
        body["omit"] = ",".join(omit)
    if separator is not None:
        body["csv_separator"] = _read_separator(separator)
    # The draft is opened first, so that no export is made for a path that cannot be written to.
    with draft_for(out) as draft, connect(url, user, password, token) as client:
        if task_id:
            task = _get_task(client, task_id, scene)
            _choose_format(task["format"], out, [task["format"]])  # Refuses an --out of another.
            if task["status"] in (Status.FAILED, Status.EXPIRED):
                path = f"/export-tasks/{task_id.strip()}/rerun"
                task = post_with_step_up(client, path, body=None, method=step_up)
        else:
            formats = [one["name"] for one in client.items("/export-formats", scene=scene)]
            default = "csv" if separator else None
            body["format"] = _choose_format(format_, out, formats, default)
            task = post_with_step_up(client, "/export-tasks", body=body, method=step_up)
        save_file(client, _wait_for_approval(client, task), draft, out)


def out_path(typed: str) -> Path:
    if typed.endswith("/") and not Path(typed).is_dir():
        raise CommandError(f"There is no folder {typed}. Create it first.")
    return Path(typed)


def save_file(client: Client, task: dict[str, Any], draft: IO[bytes], out: Path) -> None:
    """Wait for the task's file, download it into `draft`, and give that its name."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = _wait_for_file(client, task, progress)
        download(client, task, draft, progress)
    target = target_path(out, Path(task["file_name"]))
    Path(draft.name).replace(target)
    _print_summary(task, target)


def _print_summary(task: dict[str, Any], target: Path) -> None:
    typer.echo(f"Wrote {rows_in_words(task['row_count'])} to {target}")
    if task["encrypted"]:
        typer.echo("It is encrypted. Its password was sent to your own address.")
    if task["shrank"]:
        typer.echo(
            f"That is far fewer than the {task['approved_rows']:,} rows that were approved. "
            "The data changed."
        )
    if task["read_at"]:
        typer.echo(f"Data as of {task['read_at']}")
    typer.echo(f"SHA-256  {task['sha256']}\nTrace id {task['trace_id']}")


def _read_separator(typed: str) -> str:
    """A tab is hard to type in a shell, so it may be spelled out."""
    if typed.lower() in ("tab", r"\t"):
        return "\t"
    if typed not in get_args(CsvSeparator):
        raise CommandError(f"--separator is {typed!r}, but must be ',', ';', '|' or tab.")
    return typed


def _choose_format(
    asked: str | None, out: Path, formats: list[str], default: str | None = None
) -> str:
    """Choose a format. The option and the extension must agree.

    One that is not among the scene's `formats` is still asked for, so that the service says why.
    """
    known = {*formats, *FORMATS}
    extension = out.suffix.lower().removeprefix(".")
    if extension == "xls":
        raise CommandError("Excel will not open an XLSX workbook as .xls. Let --out end in .xlsx.")
    if asked is None:
        if extension in known:
            return extension
        return default or formats[0]
    name = asked.strip().lower()
    if name not in known:
        raise CommandError(f"There is no format {asked!r}. The scene has {', '.join(formats)}.")
    if extension in known and extension != name:
        raise CommandError(
            f"The format is {name} but --out ends in {out.suffix}. Change one of them."
        )
    return name


def read_filters(pairs: list[str]) -> dict[str, str | list[str]]:
    """Parse NAME=VALUE pairs. A name that is repeated gets a list."""
    values: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        # The API reads an empty value as no filter. Here it is more likely an unset shell variable.
        if not equals or not value.strip():
            raise CommandError(
                f"The filter {pair!r} has no value. Write it as NAME=VALUE, or leave it out."
            )
        values.setdefault(name.strip(), []).append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}


def _get_task(client: Client, task_id: str, scene: str) -> Any:
    task = client.call("GET", f"/export-tasks/{task_id.strip()}")
    if task["scene"] != scene:
        raise CommandError(f"That task is an export of {task['scene']}, not of {scene}.")
    return task


def _wait_for_approval(client: Client, task: dict[str, Any]) -> dict[str, Any]:
    if task["status"] == Status.AWAITING_APPROVAL:
        typer.echo(
            "Waiting for approval. "
            f"You can stop with Ctrl-C and go on later with --task {task['id']}",
            err=True,
        )
    while task["status"] == Status.AWAITING_APPROVAL:
        time.sleep(1)
        task = client.call_with_retries("GET", f"/export-tasks/{task['id']}")
    decision = task["decision"]
    if decision:
        verb = "Rejected" if task["status"] == Status.REJECTED else "Approved"
        line = f"{verb} by {decision['name']}. {decision['comment'] or ''}"
        typer.echo(printable(line), err=True)
    return task


def _wait_for_file(client: Client, task: dict[str, Any], progress: Progress) -> dict[str, Any]:
    """Poll until the task is complete. Ctrl-C cancels it."""
    bar = progress.add_task("Exporting")
    delay = 0.03  # Short at first, so that a small export is not kept waiting.
    try:
        while task["status"] in UNFINISHED:
            delay = min(delay * 1.3, 0.5)
            time.sleep(delay)
            task = client.call_with_retries("GET", f"/export-tasks/{task['id']}")
            progress.update(bar, completed=task["progress"])
    except KeyboardInterrupt:
        client.call("POST", f"/export-tasks/{task['id']}/cancel")
        raise
    if task["status"] != Status.COMPLETED:
        why = f": {task['error']['detail']} [{task['error']['code']}]" if task["error"] else "."
        raise CommandError(
            f"The export ended as {task['status']}{why} [trace id {task['trace_id']}]"
        )
    return task
