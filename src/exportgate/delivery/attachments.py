"""Attachments: keeping them in the private store, and opening one after a live check."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from io import BufferedIOBase
from typing import BinaryIO, cast

from exportgate.access.lists import Lists
from exportgate.audit.events import Actor, AttachmentOpened
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock
from exportgate.errors import problems
from exportgate.identity import Caller
from exportgate.keys import Keys
from exportgate.scenes.attachments import Attachment, Attachments
from exportgate.state import State
from exportgate.storage import CHUNK_BYTES, Storage, is_key

_FOLDER = "attachments"
_UNNAMED = "attachment"
ADDRESS_LIFETIME = timedelta(minutes=5)


@dataclass(frozen=True)
class AttachmentStore:
    """Where a host keeps its attachments' bytes. The engine never changes or deletes them."""

    storage: Storage

    def put(self, file: BinaryIO) -> str:
        """Store a seekable file and return its key, which is its SHA-256.

        Storing the same bytes again changes nothing.
        """
        file.seek(0)
        file_key = hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()
        file.seek(0)
        with self.storage.writing(f"{_FOLDER}/{file_key}") as stored:
            shutil.copyfileobj(file, stored)
        return file_key

    def size(self, file_key: str) -> int | None:
        """None if there is no such file."""
        key = f"{_FOLDER}/{file_key}"
        return self.storage.size(key) if is_key(key) else None

    def chunks(self, file_key: str) -> Iterator[bytes]:
        with self.storage.open(f"{_FOLDER}/{file_key}") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk


@dataclass(frozen=True)
class SignedAddress:
    """A short-lived address of an attachment.

    `url` is the store's own, if the store can sign one. Otherwise the same login passes `token` to
    `AttachmentLinks.open`.
    """

    url: str | None
    token: str
    expires_at: datetime
    file_name: str


@dataclass(frozen=True, kw_only=True)
class AttachmentFile:
    name: str
    size: int
    chunks: Iterator[bytes]


@dataclass(frozen=True)
class AttachmentLinks:
    provider: Attachments | None
    store: AttachmentStore
    lists: Lists
    state: State
    log: AuditLog
    keys: Keys
    clock: Clock

    def resolve(self, caller: Caller, ref: str) -> SignedAddress:
        found = self._visible(caller, ref)
        file_key, _ = self._stored_file(found)
        name = found.file_name or _UNNAMED
        expires_at = self.clock() + ADDRESS_LIFETIME
        event = AttachmentOpened(scene=found.scene, row=list(found.row), field=found.field, ref=ref)
        with self.state.writing() as connection:
            self.log.append(connection, Actor.of(caller), event)
        token = self.keys.encrypt(_purpose(caller), json.dumps([ref, expires_at.timestamp()]))
        url = self.store.storage.address(f"{_FOLDER}/{file_key}", name, ADDRESS_LIFETIME)
        return SignedAddress(url, token, expires_at, name)

    def open(self, caller: Caller, token: str) -> AttachmentFile:
        """The file behind an address of this login, if the account can still see the record."""
        decrypted = self.keys.decrypt(_purpose(caller), token)
        if not decrypted:
            raise problems.ATTACHMENT_NOT_FOUND()
        ref, expires_at = json.loads(decrypted)
        if self.clock().timestamp() >= expires_at:
            raise problems.ATTACHMENT_NOT_FOUND()
        found = self._visible(caller, ref)
        file_key, size = self._stored_file(found)
        name = found.file_name or _UNNAMED
        return AttachmentFile(name=name, size=size, chunks=self.store.chunks(file_key))

    def _visible(self, caller: Caller, ref: str) -> Attachment:
        """An attachment that the caller may not see is reported as not found, in any state."""
        found = None
        if self.provider and ref.isascii() and ref.isprintable():
            found = self.provider.find(ref)
        if found is None:
            raise problems.ATTACHMENT_NOT_FOUND()
        if not self.lists.can_see(caller.account, found.scene, found.row, found.field):
            raise problems.ATTACHMENT_NOT_FOUND()
        return found

    def _stored_file(self, attachment: Attachment) -> tuple[str, int]:
        size = None if attachment.file_key is None else self.store.size(attachment.file_key)
        if attachment.file_key is None or size is None:
            raise problems.ATTACHMENT_MISSING()
        return attachment.file_key, size


def _purpose(caller: Caller) -> str:
    """Each login has a key of its own."""
    return f"attachment address/{hashlib.sha256(ascii(caller.login_key).encode()).hexdigest()}"
