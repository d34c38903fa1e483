"""Evidence to take away: a period's events as a bundle, or as a workbook."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from exportgate.audit.bundle import BundleWriter, Header
from exportgate.audit.checkpoints import Signer
from exportgate.audit.log import audit_event
from exportgate.audit.period import PeriodReader
from exportgate.errors import problems
from exportgate.keys import Keys
from exportgate.review.wording import Wording
from exportgate.review.workbook import MOST_EVENTS, write_workbook
from exportgate.state import State, tenant_key
from exportgate.storage import CHUNK_BYTES, Storage


@dataclass(frozen=True, kw_only=True)
class EvidenceFile:
    name: str
    media_type: str
    chunks: Iterator[bytes]


@dataclass(frozen=True, kw_only=True)
class Evidence:
    state: State
    keys: Keys
    signer: Signer
    storage: Storage

    def bundle(self, header: Header) -> Iterator[bytes]:
        """A bundle that breaks off has no signature, so it cannot pass for a whole one."""
        writer = BundleWriter()
        period = self._reader(header)
        chunk = bytearray(writer.header(header))
        for event in period:
            chunk += writer.event(event)
            if len(chunk) >= CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
        yield bytes(chunk) + writer.manifest(self.keys, period.first_bad)

    def workbook(self, header: Header, words: Wording) -> Iterator[bytes]:
        """It is made before this returns."""
        self._require_few_events(header)
        file = self.storage.scratch()
        with tempfile.TemporaryDirectory(dir=self.storage.scratch_folder) as folder:
            write_workbook(self._reader(header), header, words, out=file, scratch=Path(folder))

        def chunks() -> Iterator[bytes]:
            with file:
                file.seek(0)
                while chunk := file.read(CHUNK_BYTES):
                    yield chunk

        return chunks()

    def _reader(self, header: Header) -> PeriodReader:
        self.signer.sign()  # The signer is the one who notices that the log's end was cut.
        return PeriodReader(
            state=self.state,
            keys=self.keys,
            tenant=header.tenant,
            since=header.since,
            until=header.until,
            known_bad=self.signer.first_bad,
            report_tampering=self.signer.report_tampering,
        )

    def _require_few_events(self, header: Header) -> None:
        events = audit_event.c
        in_period = sa.select(events.seq).where(events.tenant == tenant_key(header.tenant))
        if header.since:
            in_period = in_period.where(events.at >= header.since)
        if header.until:
            in_period = in_period.where(events.at < header.until)
        with self.state.reading() as connection:
            if connection.scalar(in_period.offset(MOST_EVENTS).limit(1)) is not None:
                raise problems.TOO_MANY_EVENTS(limit=MOST_EVENTS)
