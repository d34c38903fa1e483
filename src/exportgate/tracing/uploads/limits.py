"""How much of an upload is read, and what reading it may cost."""

MEMORY_MIB = 1024
"""The cap on the reading process's address space."""
SECONDS = 30
"""The cap on its time. After half of it, later rows, pages and packed files are left out."""

MAX_ROWS = 20_000
"""For each table."""
MAX_COLUMNS = 200
MAX_CELLS = 500_000
MAX_CELL_LENGTH = 2_000
MAX_TEXT_BYTES = 16 << 20
"""Of one text file, and of all cells together."""
MAX_SHEETS = 50
MAX_PICTURES = 6
MAX_CODES = 50_000
MAX_NOTES = 20
MAX_PACKED_FILES = 200

MAX_LINE_BYTES = 16 << 20
"""For one line of the process's answer."""
MAX_ANSWER_BYTES = 64 << 20
