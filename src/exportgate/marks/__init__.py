"""Marks that name an export without changing a value. docs/tracing.md gives the scheme; its vectors are pinned."""
