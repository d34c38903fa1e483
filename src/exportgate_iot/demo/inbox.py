"""The demo's fake mail server: a folder for each address, and a route to read one's own."""

import secrets
import time
from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter
from pydantic import BaseModel

from exportgate import Channel, Medium
from exportgate.web import CurrentCaller

_MAX_MAILS_SHOWN = 50


class Mail(BaseModel):
    id: str
    subject: str
    body: str


class Inboxes(Channel):
    medium = Medium.EMAIL

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def send(self, address: str, subject: str, body: str) -> None:
        inbox = self._inbox(address)
        inbox.mkdir(0o700, parents=True, exist_ok=True)
        # The name sorts by time. It gets its suffix last, so a reader never sees half a mail.
        draft = inbox / f"{time.time_ns()}-{secrets.token_hex(4)}"
        draft.write_text(f"{subject}\n\n{body}\n", "utf-8")
        draft.rename(draft.with_suffix(".txt"))

    def router(self) -> APIRouter:
        router = APIRouter(tags=["Demo"])

        @router.get("/demo/inbox")
        def read_inbox(caller: CurrentCaller) -> dict[str, list[Mail] | None]:
            """What a mail server would have delivered to the caller, newest first."""
            inbox = self._inbox(caller.account.email or "-")
            paths = sorted(inbox.glob("*.txt"), reverse=True)
            return {"items": [_read_mail(path) for path in paths[:_MAX_MAILS_SHOWN]], "next": None}

        return router

    def _inbox(self, address: str) -> Path:
        return self._folder / quote(address, safe="@")


def _read_mail(path: Path) -> Mail:
    subject, _, body = path.read_text("utf-8").partition("\n\n")
    return Mail(id=path.stem, subject=subject, body=body.strip())
