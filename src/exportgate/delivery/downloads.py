"""Handing a file to its owner."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from io import BufferedIOBase

from exportgate.access.planner import Planner
from exportgate.access.suspensions import refuse_if_suspended
from exportgate.audit.events import Actor, ExportDownloaded
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock
from exportgate.delivery.tickets import Ticket, Tickets
from exportgate.errors import ProblemError, failures, problems
from exportgate.formats import media_type_of
from exportgate.identity import Account, Caller, Identity, identify
from exportgate.keys import Keys
from exportgate.state import State
from exportgate.storage import CHUNK_BYTES, Storage
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.seal import unsealed
from exportgate.tasks.status import Status, wrong_status
from exportgate.tasks.store import find_own_task, save_part, update_task
from exportgate.tasks.task import File, Task

_RECHECK_INTERVAL = timedelta(seconds=3)


@dataclass(frozen=True, kw_only=True)
class Download:
    task_id: str
    file_name: str
    media_type: str
    entity_tag: str
    size: int
    """Of the whole file."""
    span: range
    """The bytes that `chunks` gives."""
    chunks: Iterator[bytes]


@dataclass(frozen=True)
class Downloads:
    state: State
    storage: Storage
    tickets: Tickets
    planner: Planner
    identity: Identity
    lifecycle: Lifecycle
    log: AuditLog
    keys: Keys
    clock: Clock

    def ticket(self, caller: Caller, task_id: str) -> Ticket:
        with self.state.reading() as connection:
            refuse_if_suspended(connection, self.keys, caller.account)
            task = find_own_task(connection, caller.account, task_id)
        key, _ = self._downloadable_file(caller.account, task)
        # A page hands the address to the browser, and never learns how that request ends.
        if self.storage.size(key) is None:
            self._expire(caller.account, task_id)
            raise problems.FILE_MISSING()
        return self.tickets.issue(caller, task)

    def begin(
        self, caller: Caller, code: str, byte_range: str | None, if_range: str | None
    ) -> Download:
        """Start a download, and record it before its first byte is sent.

        The ticket is used up even if the download then fails.
        """
        task_id = self.tickets.claim(caller, code)
        with self.state.reading() as connection:
            refuse_if_suspended(connection, self.keys, caller.account)
            task = find_own_task(connection, caller.account, task_id)
        key, record = self._downloadable_file(caller.account, task)
        entity_tag = f'"{record.sha256}"'
        is_same_file = if_range in (None, entity_tag)
        span = _span(byte_range if is_same_file else None, record.size)
        with ExitStack() as on_error:
            # It is opened first, because no lock may be held while a slow store is asked.
            file = on_error.enter_context(self._open(key, span.start))
            self._record(caller, task_id, span)
            on_error.pop_all()
        return Download(
            task_id=task.id,
            file_name=task.file_name,
            media_type=media_type_of(task.file_name),
            entity_tag=entity_tag,
            size=record.size,
            span=span,
            chunks=self._stream(caller, task, file, len(span), checked_at=self.clock()),
        )

    def _expire(self, account: Account, task_id: str) -> None:
        """A task without its file must not go on being offered. It can then be rerun."""
        with self.state.writing() as connection:
            task = find_own_task(connection, account, task_id, lock=True)
            if task.status == Status.COMPLETED:
                task = update_task(connection, task, expires_at=self.clock())
                self.lifecycle.expire(connection, task)

    def _record(self, caller: Caller, task_id: str, span: range) -> None:
        with self.state.writing() as connection:
            task = find_own_task(connection, caller.account, task_id, lock=True)
            _, record = self._downloadable_file(caller.account, task)
            save_part(connection, task, replace(record, downloaded=True))
            event = task.event(
                ExportDownloaded,
                first_byte=span.start,
                last_byte=span.stop - 1,
                file_size=record.size,
            )
            self.log.append(connection, replace(Actor.of(caller), trace_id=task.trace_id), event)

    def _open(self, key: str, start: int) -> BufferedIOBase:
        try:
            return self.storage.open(key, start)
        except ProblemError:
            if self.storage.size(key) is None:  # As after a restore: trying again would not help.
                raise problems.FILE_MISSING() from None
            raise

    def _downloadable_file(self, account: Account, task: Task) -> tuple[str, File]:
        self.planner.scene_for(account, task.scene)  # Raises if the account has lost the scene.
        status = task.status_at(self.clock())
        if status is Status.EXPIRED:
            raise problems.FILE_EXPIRED()
        if task.file_key is None or task.file is None:
            raise wrong_status(status, Status.COMPLETED)
        # Someone who can write to the table must not be able to take over a task, or to point it at
        # another task's file.
        plan = unsealed(self.keys, task)
        if not task.file_key.startswith(f"{task.folder}/"):
            raise failures.SNAPSHOT_DAMAGED()
        if plan.destination:  # It was approved for that place only.
            raise problems.GOES_TO_DESTINATION(destination=plan.destination.name)
        return task.file_key, task.file

    def _stream(
        self, caller: Caller, task: Task, file: BufferedIOBase, length: int, *, checked_at: datetime
    ) -> Iterator[bytes]:
        """Stream the file. It stops within seconds if its owner may no longer have it."""
        with file:
            while length:
                if self.clock() - checked_at >= _RECHECK_INTERVAL:
                    current = identify(self.identity, caller.token, caller.origin)
                    self.planner.scene_for(current.account, task.scene)
                    with self.state.reading() as connection:
                        refuse_if_suspended(connection, self.keys, current.account)
                    checked_at = self.clock()
                chunk = file.read(min(length, CHUNK_BYTES))
                if not chunk:
                    raise failures.PART_DAMAGED()
                length -= len(chunk)
                yield chunk


def _span(header: str | None, size: int) -> range:
    """The bytes that a Range header asks for.

    RFC 9110 lets a server ignore a header that is not a single, valid range.
    """
    whole = range(size)
    asked = re.fullmatch(r"bytes=([0-9]{0,18})-([0-9]{0,18})", header or "")
    if not asked:
        return whole
    first, last = asked.groups()
    if first and last and int(last) < int(first):
        return whole
    if first:
        span = whole[int(first) : int(last or size) + 1]
    elif last:  # "bytes=-500" means the last 500 bytes.
        span = range(max(0, size - int(last)), size)
    else:
        return whole
    if not span:
        raise problems.RANGE_INVALID(size=size).adding(file_size=size)
    return span
