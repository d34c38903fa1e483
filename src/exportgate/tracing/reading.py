"""Reading an upload into a `Leak`, in a process of its own with caps on memory and time.

A small file can cost a parser gigabytes or minutes, and a damaged one can crash it. None of that
may happen in the process that serves everyone's requests. The readers are in `uploads`.
"""

import codecs
import io
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import IO, BinaryIO

from exportgate.errors import problems, shown
from exportgate.tracing.leak import Leak
from exportgate.tracing.upload_answer import read_answer
from exportgate.tracing.uploads import limits, start

logger = logging.getLogger(__name__)

# The cap is on address space. Each thread and each of glibc's arenas reserves much of that.
_ENVIRONMENT = {
    "MALLOC_ARENA_MAX": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "POLARS_MAX_THREADS": "1",
}
# Some installations of Python cannot start without these.
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT")


def read_upload(
    file: BinaryIO,
    encoding: str | None,
    *,
    memory_mib: int = limits.MEMORY_MIB,
    seconds: float = limits.SECONDS,
) -> Leak:
    """A refusal says why the upload cannot be read, and what to do."""
    job = {
        "encoding": _codec_name(encoding),
        "memory_mib": memory_mib,
        "seconds": seconds,
        "path": [str(Path(folder).absolute()) for folder in sys.path],
    }
    command = [sys.executable, "-I", start.__file__, json.dumps(job)]
    with tempfile.TemporaryFile() as copy:
        file.seek(0)
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        return _run(command, copy, memory_mib=memory_mib, seconds=seconds)


def _codec_name(encoding: str | None) -> str | None:
    if not encoding:
        return None
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)  # It refuses codecs that give no text, as zip.
    except (LookupError, ValueError):
        raise problems.UNKNOWN_ENCODING(encoding=shown(encoding)) from None
    return codecs.lookup(encoding).name


def _run(command: list[str], upload: IO[bytes], memory_mib: int, seconds: float) -> Leak:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    process = subprocess.Popen(  # noqa: S603
        command,
        stdin=upload,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # A library's messages may hold cell values.
        env=_ENVIRONMENT | inherited,
    )
    timed_out = threading.Event()

    def stop() -> None:
        timed_out.set()
        process.kill()

    timer = threading.Timer(seconds, stop)
    with process:  # Leaving this block waits for the process to end.
        try:
            timer.start()
            return read_answer(process.stdout or io.BytesIO())
        except ValueError:
            pass  # Its message may hold cell values too.
        finally:
            timer.cancel()
            process.kill()
    if timed_out.is_set():
        raise problems.UPLOAD_NEEDS_TIME(limit=seconds)
    logger.warning("upload reader failed", extra={"exit_code": process.returncode})
    raise problems.UPLOAD_CRASHED_READER(limit=memory_mib)
