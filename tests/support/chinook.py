"""Where the Chinook sample database is. It is not part of the repository."""

import os
from pathlib import Path

_SHARED = Path(__file__).parents[3] / "shared"
_CHOSEN = os.environ.get("CHINOOK_SQLITE")

PATH = Path(_CHOSEN or _SHARED / "data" / "chinook" / "chinook.sqlite").absolute()
# In a fresh clone, nothing points to the file. Anywhere else, a missing file is a mistake.
IS_EXPECTED = bool(_CHOSEN) or _SHARED.exists()

MISSING = "the Chinook sample database is missing"
HOW_TO_GET = (
    "To run them, download Chinook_Sqlite.sqlite from\n"
    "https://github.com/lerocha/chinook-database/releases and set CHINOOK_SQLITE to its path."
)
