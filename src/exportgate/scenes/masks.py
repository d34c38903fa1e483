"""Masks. A value that a mask does not fit, or would hide too little of, is hidden whole."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Final

import polars as pl

_HIDDEN = "****"


class Mask(ABC):
    @abstractmethod
    def partly_hidden(self, value: pl.Expr) -> pl.Expr:
        """Return the masked value, or null where the mask does not fit it."""

    def apply(self, values: pl.Series) -> pl.Series:
        value = pl.lit(values).str.strip_chars()
        hidden = self.partly_hidden(value).fill_null(_HIDDEN)
        return pl.select(pl.when(value != "").then(hidden)).to_series()


@dataclass(frozen=True)
class Keep(Mask):
    """Keeps the first `head` and the last `tail` characters, if that hides at least a third."""

    head: int
    tail: int

    def __post_init__(self) -> None:
        if self.head < 0 or self.tail < 0:
            raise ValueError("A mask cannot keep a negative number of characters.")

    def partly_hidden(self, value: pl.Expr) -> pl.Expr:
        length = value.str.len_chars().cast(pl.Int64)
        before_tail = (length - self.tail).clip(0)
        head_and_stars = value.str.head(self.head).str.pad_end(before_tail, "*")
        starred = head_and_stars + value.str.tail(self.tail)
        hidden_length = length - self.head - self.tail
        return pl.when(3 * hidden_length >= length).then(starred)


@dataclass(frozen=True)
class _Email(Mask):
    def partly_hidden(self, value: pl.Expr) -> pl.Expr:
        address = r"^([^@\s])[^@\s]+(@[A-Za-z0-9.-]+\.[A-Za-z]+)$"
        return pl.when(value.str.contains(address)).then(value.str.replace(address, "${1}***${2}"))


PHONE: Final = Keep(3, 4)
ID_NUMBER: Final = Keep(3, 4)
BANK_CARD: Final = Keep(0, 4)
EMAIL: Final = _Email()
NAME: Final = Keep(1, 0)
