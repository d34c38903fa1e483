"""What was measured in a picture. It is plain data, and needs no heavy library."""

from pydantic import BaseModel

FEWEST_ROWS = 10
"""Fewer rows cannot name an export."""

Line = tuple[float, float, float, float]
"""From (x1, y1) to (x2, y2), as shares of the picture's width and height."""


class RowTrack(BaseModel):
    """One reading of consecutive rows of a table."""

    gaps: list[float]
    """From each row to the next, in any unit."""
    lines: list[Line]
    """Where each row is in the picture. There is one more than there are gaps."""


class MeasuredPicture(BaseModel):
    tracks: list[RowTrack]
    """Empty if no table was found."""


class HeightMatch(BaseModel):
    task_id: str
    log10_chance: float
    """That one test of a wrong key does as well."""
    picture: int
    rows: int
    lines: list[Line]
    """The rows that the match rests on."""
