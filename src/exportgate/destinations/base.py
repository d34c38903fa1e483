"""What all destinations share: the declaration, and the order of a delivery's steps."""

import hashlib
import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from enum import Enum, auto
from uuid import UUID

from exportgate.destinations import faults
from exportgate.destinations.connection import Connection, Draft
from exportgate.destinations.faults import FaultError
from exportgate.errors import SetupError, problems, shown
from exportgate.i18n import LANGUAGES, Label

TIMEOUT_SECONDS = 30

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_MAX_FILE_NAME_BYTES = 255


class Outcome(Enum):
    """What came of a draft that an attempt had begun to publish."""

    ARRIVED = auto()
    WITHDRAWN = auto()
    """It was not published, and now never will be. So the file may be sent again."""
    UNKNOWN = auto()
    """Both the draft and the file are gone. Most likely the receiver has taken the file."""


class Destination(ABC):
    """A place that files are delivered to. Any failure is the problem `destination_unavailable`.

    It keeps no connection between calls, so threads and forked processes can share it.
    """

    name: str
    """What a request names."""
    label: Label
    scenes: Collection[str] | None
    """The scenes that may go there. None is all."""
    tenant: str | None
    """Only this tenant's accounts may use it. None is the accounts without a tenant."""

    def __init__(
        self,
        name: str,
        *,
        label: Label | None = None,
        scenes: Collection[str] | None = None,
        tenant: str | int | UUID | None = None,
    ) -> None:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            # The value is not shown, since it may be a URL with a password.
            raise SetupError(
                "A destination's first argument is its name, such as 'partner': a letter, then up "
                "to 63 letters, digits, `_` or `-`."
            )
        self.name = name
        self.label = self._checked_label(label)
        self.scenes = self._checked_scenes(scenes)
        self.tenant = self._checked_tenant(tenant)

    @property
    @abstractmethod
    def address(self) -> str:
        """Where files go, for approvers and the audit log. It holds no secret."""

    @property
    def fingerprint(self) -> str:
        """Changes if files would go anywhere else, but not with a new password."""
        return hashlib.sha256(json.dumps(self._identity()).encode()).hexdigest()

    def put(
        self,
        file_name: str,
        chunks: Iterable[bytes],
        *,
        size: int,
        before_publish: Callable[[str], None],
    ) -> None:
        """Make the file appear under its name, whole or not at all. Nothing is overwritten.

        An error of `chunks` or `before_publish` is raised as it is, and nothing is published. If
        the file is there already with this size, that is success, and neither of them is used.

        `before_publish` gets the draft's id, and must store it. After any later failure, only
        `outcome_of` can tell whether the file may be sent again.
        """
        _check_file_name(file_name)
        with self._connected() as connection:
            found_size = connection.size_of(file_name)
            if found_size is None:
                try:
                    _upload(connection, file_name, chunks, size, before_publish)
                except FaultError:
                    # Another attempt may have published the file, and removed our draft.
                    if not _has(connection, file_name, size):
                        raise
            elif found_size != size:
                raise FaultError(faults.NAME_TAKEN)
            # The file has arrived, so a failure to tidy up must not report that it has not.
            with suppress(FaultError):
                connection.discard_drafts(file_name)

    def outcome_of(self, file_name: str, *, size: int, draft_id: str) -> Outcome:
        """Find out whether the draft was published, and make sure that it will not be later."""
        _check_file_name(file_name)
        with self._connected() as connection:
            if connection.size_of(file_name) != size:
                was_there = connection.withdraw(file_name, draft_id)
                # A slow request may have published it just before.
                if connection.size_of(file_name) != size:
                    return Outcome.WITHDRAWN if was_there else Outcome.UNKNOWN
            with suppress(FaultError):
                connection.discard_drafts(file_name)
            return Outcome.ARRIVED

    def check(self) -> None:
        """Connect and prove that a file could be written, leaving nothing behind."""
        with self._connected() as connection:
            connection.check()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {self.address}>"

    @abstractmethod
    def _connect(self) -> AbstractContextManager[Connection]: ...

    def _identity(self) -> list[str]:
        """All that decides who gets the files. Approvals store its hash, so keep its form."""
        return [self.address]

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            with self._connect() as connection:
                yield connection
        except FaultError as fault:
            error = problems.DESTINATION_UNAVAILABLE(destination=self.label, cause=fault.cause)
            raise error from fault

    def _setup_error(self, text: str) -> SetupError:
        return SetupError(f"Destination {shown(self.name)}: {text}")

    def _checked_label(self, label: Label | None) -> Label:
        if label is None:
            return self.name
        if is_text(label):
            return label
        texts = label if isinstance(label, dict) else {}
        if texts.keys() & LANGUAGES and all(is_text(text) for text in texts.values()):
            return label
        raise self._setup_error("`label` must be a text, or texts such as {'en': …, 'zh': …}.")

    def _checked_scenes(self, scenes: Collection[str] | None) -> Collection[str] | None:
        if scenes is None:
            return None
        is_list = isinstance(scenes, Collection) and not isinstance(scenes, str)
        if not is_list or not scenes or not all(is_text(scene) for scene in scenes):
            raise self._setup_error(
                "`scenes` must be a list of scenes' names. Leave it out to allow every scene."
            )
        return tuple(scenes)

    def _checked_tenant(self, tenant: str | int | UUID | None) -> str | None:
        if tenant is None:
            return None
        if is_text(tenant) or type(tenant) is int or isinstance(tenant, UUID):
            return str(tenant)
        raise self._setup_error("`tenant` must be a tenant's id.")

    def _checked_timeout(self, timeout: float) -> float:
        if type(timeout) not in (int, float) or not 0 < timeout < math.inf:
            raise self._setup_error("`timeout` must be a number of seconds above 0.")
        return timeout


def is_text(value: object) -> bool:
    """Whether this is one line of text, and not blank."""
    return isinstance(value, str) and value.isprintable() and bool(value.strip())


def _check_file_name(file_name: str) -> None:
    is_path = file_name in ("", ".", "..") or re.search(r"[/\\\x00-\x1f]", file_name)
    if is_path or len(file_name.encode()) > _MAX_FILE_NAME_BYTES:
        raise ValueError(
            "A delivered file needs a name of 1 to 255 bytes, with no slash or control character."
        )


def _upload(
    connection: Connection,
    file_name: str,
    chunks: Iterable[bytes],
    size: int,
    before_publish: Callable[[str], None],
) -> None:
    draft = connection.new_draft(file_name, size)
    try:
        _fill(draft, chunks, size)
        before_publish(draft.id)
    except BaseException:
        with suppress(FaultError):
            draft.discard()
        raise
    # After a failure from here on, the draft stays. It proves that nothing was published.
    # Some servers overwrite although we ask them not to, so we also look first.
    if connection.size_of(file_name) is not None:
        raise FaultError(faults.NAME_TAKEN)
    draft.publish()


def _has(connection: Connection, file_name: str, size: int) -> bool:
    """False if the server does not tell."""
    try:
        return connection.size_of(file_name) == size
    except FaultError:
        return False


def _fill(draft: Draft, chunks: Iterable[bytes], size: int) -> None:
    written = 0
    for chunk in chunks:
        written += len(chunk)
        if written > size:
            raise FaultError(faults.WRONG_SIZE)
        draft.write(chunk)
    if written != size or draft.finish() != size:
        raise FaultError(faults.WRONG_SIZE)
