"""The draft of a table's scene: its name, its fields and what its rows can be scoped by."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.cli.scaffold.columns import (
    DELETED_FLAG,
    Choice,
    Column,
    is_birth_date,
    refers_to_something,
    snake_case,
)
from exportgate.cli.scaffold.row_keys import RowKey
from exportgate.scenes.checks.expressions import ID_TYPES
from exportgate.scenes.sql import holds

_VALID_KEY = re.compile(r"[a-z][a-z0-9_]{0,63}")
_HASHED_KEY = re.compile(r"(table|column)_[0-9a-f]{6}")


@dataclass(frozen=True)
class Draft:
    """One table's or view's scene."""

    name: str
    table: sa.Table
    is_view: bool
    row_key: RowKey
    choices: dict[Column, Choice]
    keys: dict[Column, str]
    """The field key of each column."""
    may_sum: bool = False
    """Whether it is a view that may sum rows. A scope or a filter would come after its sums."""

    @property
    def dimensions(self) -> list[Column]:
        """What rows could be scoped by: the key, and the columns that refer to something."""
        if self.may_sum:
            return []
        candidates = [
            column
            for column, choice in self.choices.items()
            if choice.is_plain and holds(column) in ID_TYPES
        ]
        references = [
            column
            for column in candidates
            if refers_to_something(column) or self.keys[column].endswith("_by")
        ]
        return references or candidates[:1]

    @property
    def dates(self) -> list[Column]:
        """What rows could be filtered by. Dates of birth and of deletion come last."""
        if self.may_sum:
            return []
        dated = [column for column, choice in self.choices.items() if choice.is_dated]
        return sorted(dated, key=self._is_seldom_meant)

    def _is_seldom_meant(self, date: Column) -> bool:
        return is_birth_date(date) or DELETED_FLAG.fullmatch(self.keys[date]) is not None

    @property
    def has_hashed_keys(self) -> bool:
        return any(_HASHED_KEY.fullmatch(key) for key in (self.name, *self.keys.values()))


def keys_for(names: Sequence[str], kind: str) -> list[str]:
    """Turn the names of tables or columns into keys.

    A name that gives no valid and unique key gets one from its hash. A key from its position
    would move grants to another column when the order changes.
    """
    candidates = [snake_case(name) for name in names]
    keys = []
    for name, candidate in zip(names, candidates, strict=True):
        if _VALID_KEY.fullmatch(candidate) and candidates.count(candidate) == 1:
            keys.append(candidate)
        else:
            digest = hashlib.sha256(name.encode()).hexdigest()
            keys.append(f"{kind}_{digest[:6]}")
    return keys
