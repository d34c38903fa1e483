"""What may be logged of an exception.

Its message never is, because database drivers put cell values in their messages.
"""

import errno
import traceback
from typing import TypedDict

_MAX_CAUSES = 5
_MAX_FRAMES = 30


class Cause(TypedDict):
    error: str
    sqlstate: str | None
    code: str | None
    frames: list[str]


def causes_of(error: BaseException) -> list[Cause]:
    """Describe an error and each error behind it, the outermost first.

    Each description has the class, the SQLSTATE, the code and the innermost frames.
    """
    causes: list[Cause] = []
    link: BaseException | None = error
    while link is not None and len(causes) < _MAX_CAUSES:
        frames = [
            f"{frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(link.__traceback__)
        ]
        causes.append(
            Cause(
                error=f"{type(link).__module__}.{type(link).__qualname__}",
                sqlstate=getattr(link, "sqlstate", None) or getattr(link, "sqlite_errorname", None),
                code=_code_of(link),
                frames=frames[-_MAX_FRAMES:],
            )
        )
        link = link.__cause__ or link.__context__
    return causes


def _code_of(error: BaseException) -> str | None:
    """The operating system's code, such as ENOSPC, or an S3 store's status and code."""
    if isinstance(error, OSError):
        return errno.errorcode.get(error.errno or 0)
    match getattr(error, "response", None):
        case {"ResponseMetadata": {"HTTPStatusCode": status}, "Error": {"Code": code}}:
            return f"{status} {code}"
    return None
