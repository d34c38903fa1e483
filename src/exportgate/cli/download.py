"""Saving an export's file. Only a whole, checked download gets the name that the user asked for."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import httpx2
from rich.progress import Progress

from exportgate.cli.client import Client, CommandError, checked

_DOWNLOAD_TRIES = 4


@contextmanager
def draft_for(out: Path) -> Iterator[IO[bytes]]:
    """Open a private temporary file beside the target, so that a rename can finish the job."""
    if out.exists() and not (out.is_file() or out.is_dir()):
        raise CommandError(f"{out} is not a regular file or a folder. Give --out one of those.")
    try:
        parent = out if out.is_dir() else out.parent
        with tempfile.TemporaryDirectory(prefix=".exportgate-", dir=parent) as folder:
            path = Path(folder, "draft")
            path.touch(0o600)
            with path.open("r+b") as draft:
                yield draft
    except OSError as error:
        raise CommandError(f"{out} cannot be written: {error.strerror}.") from None


def target_path(out: Path, file_name: Path) -> Path:
    """Choose the file's final path, given the name that the service gave it.

    Encryption may or may not put the file in a zip. The extension must say which.
    """
    if out.is_dir():
        return out / file_name.name
    is_zip = file_name.suffix == ".zip"
    is_named_zip = out.suffix == ".zip"
    if is_zip != is_named_zip:
        return out.with_name(out.name + file_name.suffix)
    return out


def download(client: Client, task: dict[str, Any], draft: IO[bytes], progress: Progress) -> None:
    """Write the task's file to `draft` and check its hash. A broken download is resumed."""
    bar = progress.add_task("Downloading", total=task["file_size"])
    digest = hashlib.sha256()
    for tries_left in reversed(range(_DOWNLOAD_TRIES)):
        ticket = client.call_with_retries("POST", f"/export-tasks/{task['id']}/download-ticket")
        url = client.http.base_url.join(ticket["url"])
        headers = {}
        if draft.tell():
            headers = {"Range": f"bytes={draft.tell()}-", "If-Range": f'"{task["sha256"]}"'}
        try:
            with client.http.stream("GET", url, headers=headers) as response:
                for chunk in checked(response).iter_bytes():
                    digest.update(chunk)
                    draft.write(chunk)
                    progress.advance(bar, len(chunk))
            break
        except httpx2.TransportError:
            if not tries_left:
                raise
    if digest.hexdigest() != task["sha256"]:
        raise CommandError(
            "The download does not have the SHA-256 that the service recorded, and was not kept."
        )
    draft.flush()
