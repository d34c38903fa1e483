"""One attempt at one step: its work, and the commits under its lease."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.errors import ProblemError, failures
from exportgate.formats import FORMATS
from exportgate.formats.encryption import password_of
from exportgate.i18n import in_language
from exportgate.keys import Key, Keys
from exportgate.marks.ledger_fields import ledger_fields
from exportgate.marks.marked_field import marked_field
from exportgate.marks.marker import MarkedField
from exportgate.notify import templates
from exportgate.notify.outbox import Outbox
from exportgate.pipeline.batches import StoredBatch, open_batch
from exportgate.pipeline.dispatch import Dispatch, ReadResult
from exportgate.pipeline.finalize import finalize
from exportgate.pipeline.layout import FileLayout
from exportgate.pipeline.shard import Part, render_shard, rows_of
from exportgate.pipeline.work import Work
from exportgate.scenes.query.plan import ExportPlan
from exportgate.scenes.query.query import Query
from exportgate.scenes.registry import Registry
from exportgate.scenes.sources.chunks import Chunk
from exportgate.settings import Settings
from exportgate.storage import Storage
from exportgate.tasks.lifecycle import CompletionTerms, Lifecycle, StoredFile
from exportgate.tasks.status import Status
from exportgate.tasks.steps import Lease, Stage, Steps, Wake
from exportgate.tasks.store import update_task
from exportgate.tasks.task import Task

StatusChange = Callable[[sa.Connection, Task], Task]


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """The parts that steps use. A worker that only renders has no `scenes`."""

    scenes: Registry | None
    storage: Storage
    steps: Steps
    lifecycle: Lifecycle
    outbox: Outbox
    keys: Keys
    clock: Clock
    settings: Settings
    wake_workers: Wake


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """Runs the step that the lease names. Its commits raise `LeaseLostError` if it is too late."""

    pipeline: Pipeline
    lease: Lease
    task: Task
    plan: ExportPlan
    check: Callable[[], None]
    """Raises once the lease is lost."""
    change_status: Callable[[StatusChange], Task]
    """Commits under the lease."""

    def run(self) -> None:
        stage = Stage(self.lease.stage)
        if stage is Stage.DISPATCH:
            self._dispatch()
            return
        stored_layout = self.pipeline.steps.dispatch_output(self.task)
        layout = FileLayout.unseal(self.pipeline.keys, self.task, stored_layout)
        work = self._work(self.task, layout)
        if stage is Stage.SHARD:
            self._shard(work)
        elif stage is Stage.FINALIZE:
            parts = [Part(**output) for output in self.pipeline.steps.shard_outputs(self.task)]
            self._finalize(work, parts, self.task.row_count, self.task.read_at)
        else:
            self._send_password(work)

    def _dispatch(self) -> None:
        pipeline = self.pipeline
        if pipeline.scenes is None:
            raise RuntimeError("A worker without the application has taken a read.")
        # Checked here too, since a request that needs approval must not reveal its count earlier.
        FORMATS[self.task.request.format].require_within_max_rows(self.task.counted_rows)
        query = pipeline.scenes.query(self.plan)
        if self.task.status == Status.PENDING:
            self.change_status(pipeline.lifecycle.start)
        read = Dispatch(
            query,
            shard_rows=pipeline.settings.shard_rows,
            scratch=pipeline.storage.scratch,
            clock=pipeline.clock,
            check=self.check,
            begin_generation=lambda first_rows: self._begin_generation(query, first_rows),
            add_shard=self._add_shard,
        ).run()
        if read.only_batch is not None:
            self._finish_small_export(read, read.only_batch)
        else:
            self._finish_dispatch(read)

    def _finish_small_export(self, read: ReadResult, batch: Chunk) -> None:
        """Render and finalize in this step, since all the rows fit in one batch."""
        parts = []
        if read.row_count:
            rows = rows_of(read.work, batch)
            parts.append(render_shard(read.work, rows, first_row=0))
        self._finalize(read.work, parts, read.row_count, read.read_at)

    def _finish_dispatch(self, read: ReadResult) -> None:
        steps = self.pipeline.steps
        with steps.under(self.lease) as (connection, task):
            steps.finish(connection, self.lease)
            task = update_task(
                connection,
                task,
                read_at=read.read_at,
                shard_count=read.shard_count,
                row_count=read.row_count,
            )
            self._finalize_if_ready(connection, task)

    def _begin_generation(self, query: Query, first_rows: Chunk) -> Work:
        """Store the layout of a new read.

        This drops the shards of any earlier read, which ends the leases on them.
        """
        steps = self.pipeline.steps
        layout = self._layout(query, first_rows)
        with steps.under(self.lease) as (connection, task):
            task = update_task(
                connection, task, generation=task.generation + 1, shards_done=0, rendered_rows=0
            )
            if task.generation > 1:
                steps.drop_shards(connection, task)
            steps.keep_output(connection, self.lease, layout.seal(self.pipeline.keys, task))
        return self._work(task, layout)

    def _layout(self, query: Query, first_rows: Chunk) -> FileLayout:
        settings = self.pipeline.settings
        marked = self._marked_field(query, first_rows)
        terms = CompletionTerms(
            plain_fields=[field.plain_key for field in query.unmasked_fields],
            recipient=self.pipeline.outbox.recipient(self.plan.contact),
            file_minutes=settings.file_minutes,
            ledger_days=settings.ledger_days,
        )
        return FileLayout(
            title=in_language(query.scene.label, self.plan.language),
            shape=query.shape,
            marked_field=marked,
            ledger_fields=ledger_fields(query, marked.key if marked else None, first_rows),
            terms=terms,
        )

    def _marked_field(self, query: Query, first_rows: Chunk) -> MarkedField | None:
        """The field whose values identify the rows, for their watermarks and the ledger."""
        if not self.plan.marked:
            return None
        field = marked_field(query, first_rows)
        if field is None:
            return None
        return MarkedField(field.key, query.first_column_of(field))

    def _add_shard(self, number: int, batch: StoredBatch) -> None:
        steps = self.pipeline.steps
        with steps.under(self.lease) as (connection, task):
            steps.add(connection, task, Stage.SHARD, number=number, input=asdict(batch))
        self.pipeline.wake_workers()

    def _shard(self, work: Work) -> None:
        batch = StoredBatch(**self.lease.input)
        rows = rows_of(work, open_batch(work, batch))
        part = render_shard(work, rows, batch.first_row)
        with self.pipeline.steps.under(self.lease) as (connection, task):
            self.pipeline.steps.finish(connection, self.lease, asdict(part))
            task = update_task(
                connection,
                task,
                shards_done=task.shards_done + 1,
                rendered_rows=task.rendered_rows + part.row_count,
            )
            self._finalize_if_ready(connection, task)
        # No step needs the batch now. If the store fails, the task's end deletes it.
        with suppress(ProblemError):
            work.storage.delete(batch.key)

    def _finalize_if_ready(self, connection: sa.Connection, task: Task) -> None:
        """Add the finalize step if the read and all its shards have ended.

        The read may end before or after its last shard, so both call this. `shard_count` is 0
        until the read has ended.
        """
        if task.shards_done == task.shard_count:
            self.pipeline.steps.add(connection, task, Stage.FINALIZE)

    def _finalize(
        self, work: Work, parts: list[Part], row_count: int, read_at: datetime | None
    ) -> None:
        """Write the file and complete the task. An encrypted file waits for the password step."""
        password = None
        if self.plan.encrypted:
            password = password_of(work.key, work.task.id)
        file = finalize(work, parts, row_count, password)
        if password is None:
            self._complete(work, file, read_at)
            return
        with self.pipeline.steps.under(self.lease) as (connection, task):
            self.pipeline.steps.finish(connection, self.lease)
            task = update_task(connection, task, read_at=read_at)
            self.pipeline.steps.add(connection, task, Stage.PASSWORD, input=asdict(file))

    def _send_password(self, work: Work) -> None:
        """Send the password, then complete the task.

        In this order, we never offer a file that its owner cannot open.
        """
        file = StoredFile(**self.lease.input)
        mail = templates.PASSWORD(file_name=file.name, password=password_of(work.key, work.task.id))
        self.pipeline.outbox.send_secret(self.plan.contact, mail)
        self._complete(work, file, self.task.read_at)

    def _complete(self, work: Work, file: StoredFile, read_at: datetime | None) -> None:
        def complete(connection: sa.Connection, task: Task) -> Task:
            if task.read_at is None:  # An export of one step has not stored it yet.
                task = update_task(connection, task, read_at=read_at)
            return self.pipeline.lifecycle.complete(connection, task, file, work.layout.terms)

        self.change_status(complete)

    def _work(self, task: Task, layout: FileLayout) -> Work:
        return Work(
            task=task,
            plan=self.plan,
            layout=layout,
            key=self._key(),
            storage=self.pipeline.storage,
            folder=self.lease.folder(task),
            check=self.check,
            pdf_fonts=self.pipeline.settings.pdf_fonts,
        )

    def _key(self) -> Key:
        """The key that sealed the task, which may not be the current one.

        So a key rotation between two steps changes no watermark and no password.
        """
        key = self.pipeline.keys.key_for(self.task.snapshot_seal)
        if key is None:
            raise failures.SNAPSHOT_DAMAGED()
        return key
