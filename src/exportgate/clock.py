"""The clock. It is passed to each part, so that a test can move it."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import PlainSerializer

Clock = Callable[[], datetime]

LARGEST_ORDINARY_GAP = timedelta(days=2)
"""Between two readings of the clock. A larger gap, in either direction, may mean a wrong clock."""


def system_clock() -> datetime:
    return datetime.now(UTC)


def timestamp(moment: datetime) -> str:
    """Format an instant for events and responses: UTC, to the millisecond."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


Time = Annotated[datetime, PlainSerializer(timestamp, return_type=str)]
"""An instant in a response."""
