"""The watermark in the heights of rows. It is the one that a picture still shows.

Each row gets one of a few heights, by a keyed sequence that repeats. It goes by the row's position,
so reading it needs no identifying value and no OCR.
"""

import hashlib

from exportgate.keys import Key

HEIGHT_LAYER = "height"
PERIOD = 64
"""The sequence repeats after this many rows, so a picture of any part of a file can be read."""
ROW_POINTS = (15.75, 16.5, 17.25, 18.0, 18.75)
"""The height of a row of one line, at each level. A format may scale them all alike.

The step is a pixel at 100% zoom, since spreadsheets round heights to that. Below 100%, two levels
can get the same pixels. With five levels, 30 rows are then still enough.
"""


def height_levels(key: Key, task_id: str) -> bytes:
    """The level of each row in a period. Row n of the file, counted from 0, has `n % PERIOD`."""
    digest = hashlib.blake2b(task_id.encode(), key=key.derive("row heights")).digest()
    # Digits of one large number are uniform, which the chance of a coincidence relies on.
    number = int.from_bytes(digest, "little")
    levels = bytearray()
    for _ in range(PERIOD):
        number, level = divmod(number, len(ROW_POINTS))
        levels.append(level)
    return bytes(levels)
