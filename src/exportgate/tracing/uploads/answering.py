"""The reading process's work: an upload on standard input, JSON Lines on standard output.

The first line has everything but the tables, and how many rows each table has. One line for each
row follows. `tracing.upload_answer` checks and reads them.
"""

import os
import sys
import time
from collections.abc import Iterable
from itertools import chain

from exportgate.errors import ProblemError, problems
from exportgate.tracing.uploads.contents import Contents, as_json
from exportgate.tracing.uploads.kinds import read_file


def answer(encoding: str | None, memory_mib: int, seconds: float) -> None:
    output = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints is no answer.
    contents = Contents(deadline=time.monotonic() + seconds / 2)
    refusal = None
    try:
        read_file(sys.stdin.buffer, contents, encoding)
    except ProblemError as error:
        refusal = error
    except MemoryError:
        refusal = problems.UPLOAD_NEEDS_MEMORY(limit=memory_mib)

    with os.fdopen(output, "wb") as out:
        for line in _refusal_lines(refusal) if refusal else _lines(contents):
            out.write(line.encode() + b"\n")


def _refusal_lines(refusal: ProblemError) -> Iterable[str]:
    return [as_json({"refusal": refusal.detail.to_json()})]


def _lines(contents: Contents) -> Iterable[str]:
    head = {
        "table_rows": [len(table) for table in contents.tables],
        "pictures": contents.pictures,
        "file_hashes": contents.file_hashes,
        "codes": sorted(contents.codes),
        "notes": [note.to_json() for note in contents.notes],
    }
    return chain([as_json(head)], *contents.tables)
