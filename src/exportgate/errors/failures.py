"""Why a task fails after it was accepted.

A failure may name a row's key, but never a cell's value.
"""

from exportgate.errors.base import Problem

SNAPSHOT_DAMAGED = Problem("snapshot_damaged", 500)
SCENE_CHANGED = Problem("scene_changed", 500)
APPROVAL_LAPSED = Problem("approval_lapsed", 500)
DUPLICATE_KEY = Problem("duplicate_key", 500)
UNUSABLE_KEY = Problem("unusable_key", 500)
ROWS_GREW = Problem("rows_grew", 500)
SLOTS_GREW = Problem("slots_grew", 500)
SLOT_INVALID = Problem("slot_invalid", 500)
UNREADABLE_VALUE = Problem("unreadable_value", 500)
TEXT_NOT_UTF8 = Problem("data_unfit", 500, text="text_not_utf8")
ATTACHMENTS_PENDING = Problem("attachments_pending", 500)
BATCH_MISMATCH = Problem("batch_mismatch", 500)
CELL_TOO_LONG = Problem("cell_too_long", 500)
VALUE_OUT_OF_RANGE = Problem("value_out_of_range", 500)
GLYPH_MISSING = Problem("glyph_missing", 500)
HEADER_GLYPH_MISSING = Problem("glyph_missing", 500, text="header_glyph_missing")
TEXT_UNSUPPORTED = Problem("text_unsupported", 500)
TABLE_TOO_WIDE = Problem("table_too_wide", 500)
TOO_MUCH_TEXT = Problem("too_much_text", 500)
ROW_TOO_LARGE = Problem("row_too_large", 500)
UNNAMED_ROW_TOO_LARGE = Problem("row_too_large", 500, text="unnamed_row_too_large")
ROW_EXCEEDS_PACKET = Problem("row_too_large", 500, text="row_exceeds_packet")
READ_TIMEOUT = Problem("read_timeout", 500)
ORDER_UNSTABLE = Problem("order_unstable", 500)
TRANSACTION_ENDED = Problem("transaction_ended", 500)
PART_DAMAGED = Problem("part_damaged", 500)
STATE_RESTORED = Problem("state_restored", 500)
WORKER_LOST = Problem("worker_lost", 500)
