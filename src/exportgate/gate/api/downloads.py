"""`service.downloads`: getting a task's file, or an attachment that a file links to."""

from dataclasses import dataclass, replace

from exportgate.delivery.attachments import AttachmentFile, SignedAddress
from exportgate.delivery.downloads import Download
from exportgate.delivery.tickets import Ticket
from exportgate.gate.api.rules import Rules
from exportgate.gate.wiring import Parts
from exportgate.identity import Caller


@dataclass(frozen=True, kw_only=True)
class DownloadsApi:
    _parts: Parts
    _rules: Rules

    def ticket(self, caller: Caller, task_id: str) -> Ticket:
        """A ticket gives the file once, within a minute, to the same login."""
        with self._rules.applied(caller, "downloads.ticket", task_id=task_id):
            return self._parts.downloads.ticket(caller, task_id)

    def begin(
        self, caller: Caller, code: str, byte_range: str | None = None, if_range: str | None = None
    ) -> Download:
        """Use a ticket's `code`. The last two arguments are as in the HTTP headers."""
        with self._rules.applied(caller, "downloads.begin") as call:
            download = self._parts.downloads.begin(caller, code, byte_range, if_range)
            call = replace(call, task_id=download.task_id)  # So its timeline shows a break.
            return replace(download, chunks=self._rules.recording_errors(call, download.chunks))

    def attachment_address(self, caller: Caller, ref: str) -> SignedAddress:
        with self._rules.applied(caller, "downloads.attachment_address"):
            return self._parts.attachment_links.resolve(caller, ref)

    def attachment(self, caller: Caller, token: str) -> AttachmentFile:
        with self._rules.applied(caller, "downloads.attachment") as call:
            file = self._parts.attachment_links.open(caller, token)
            return replace(file, chunks=self._rules.recording_errors(call, file.chunks))

    def cookie_for(self, caller: Caller, code: str) -> str:
        """The caller's login, encrypted for the one address that has this code."""
        return self._parts.tickets.cookie_for(code, caller)

    def token_in(self, cookie: str, code: str) -> str | None:
        """The login's token in a cookie from `cookie_for`, if it was made for this code."""
        return self._parts.tickets.token_in(code, cookie)
