"""Time is handed to each part, so that a test can move it."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import PlainSerializer

Clock = Callable[[], datetime]

LARGEST_ORDINARY_GAP = timedelta(days=2)
"""Between two looks at the clock. A larger one, in either direction, may be a clock that is wrong."""


def system_clock() -> datetime:
    return datetime.now(UTC)


def timestamp(moment: datetime) -> str:
    """The one spelling of an instant in events and answers: UTC, to the millisecond."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


Time = Annotated[datetime, PlainSerializer(timestamp, return_type=str)]
"""An instant in an answer."""
