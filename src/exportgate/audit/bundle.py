"""A bundle: one tenant's events of one period, as a file that the public key alone proves.

The hash chain cannot show that such a cut is complete without disclosing the events in between. So
the service follows the chain itself, and signs the result. docs/audit-format.md has the format.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from exportgate.audit.checked import CheckedEvent
from exportgate.audit.records import PublicKeys, Stored, hash_of, is_signed, signatures_of
from exportgate.keys import Keys

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_HEADER = b'{"bundle":'
_MANIFEST = b'{"manifest":'


class Header(BaseModel):
    v: int = 1
    tenant: str | None
    since: str | None
    until: str | None
    """Events at this time and later are not in the period."""
    made_at: str


class Manifest(BaseModel):
    sha256: str
    """Of all the lines before it."""
    events: int
    first_bad: int | None
    """The service found the log tampered with here, so the bundle may lack events."""
    signatures: dict[str, str] = {}

    def message(self) -> bytes:
        lines = ["exportgate bundle 1", self.sha256, self.events, self.first_bad or ""]
        return "".join(f"{line}\n" for line in lines).encode()


class BundleWriter:
    """Each method gives the next line of the file."""

    def __init__(self) -> None:
        self._digest = hashlib.sha256()
        self._events = 0

    def header(self, header: Header) -> bytes:
        return self._hashed(_line("bundle", header))

    def event(self, event: CheckedEvent) -> bytes:
        self._events += 1
        return self._hashed(Stored(event.row.body.encode(), event.row.hash).line())

    def manifest(self, keys: Keys, first_bad: int | None) -> bytes:
        manifest = Manifest(
            sha256=self._digest.hexdigest(), events=self._events, first_bad=first_bad
        )
        manifest.signatures = signatures_of(manifest.message(), keys.all)
        return _line("manifest", manifest)

    def _hashed(self, line: bytes) -> bytes:
        self._digest.update(line)
        return line


@dataclass(frozen=True)
class ProvedBundle:
    header: Header
    manifest: Manifest


class BadBundleError(Exception):
    """Its message says what is wrong with the file."""


def is_bundle(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(64).removeprefix(_BYTE_ORDER_MARK).startswith(_HEADER)


def prove_bundle(path: Path, keys: PublicKeys) -> ProvedBundle:
    """Raises `BadBundleError` unless the file is just what one of the keys has signed."""
    digest = hashlib.sha256()
    events = 0
    with path.open("rb") as file:
        lines = _as_written(file)
        first_line = next(lines)
        digest.update(first_line)
        header = _parsed(Header, "bundle", first_line)
        for line in lines:
            if line.startswith(_MANIFEST):
                manifest = _parsed(Manifest, "manifest", line)
                break
            events += 1
            stored = Stored.from_line(line)
            if hash_of(stored.body) != stored.hash:
                raise BadBundleError(f"the event in line {events + 1} does not have its hash")
            digest.update(line)
        else:
            raise BadBundleError("it ends without its signature, so it was cut short")
        if next(lines, None):
            raise BadBundleError("it has lines after its signature")
    if not is_signed(manifest.message(), manifest.signatures, keys):
        raise BadBundleError("it is not signed with the given key")
    if events != manifest.events:
        raise BadBundleError(f"it has {events:,} events, but {manifest.events:,} were signed")
    if digest.hexdigest() != manifest.sha256:
        raise BadBundleError("its period or its events are not those that were signed")
    return ProvedBundle(header, manifest)


def _as_written(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Mail programs and editors change line ends, and add a byte order mark or empty lines."""
    for line in lines:
        text = line.removeprefix(_BYTE_ORDER_MARK).rstrip(b"\r\n")
        if text:
            yield text + b"\n"


def _line(name: str, record: BaseModel) -> bytes:
    return json.dumps({name: record.model_dump()}, separators=(",", ":")).encode() + b"\n"


def _parsed(kind: type[BaseModel], name: str, line: bytes) -> Any:
    try:
        return kind.model_validate(json.loads(line)[name])
    except (ValidationError, ValueError, LookupError, TypeError, RecursionError):
        raise BadBundleError(f'its line "{name}" is damaged') from None
