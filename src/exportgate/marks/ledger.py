"""The ledger: which values an export held, as keyed fingerprints.

A ledger is a plain run of 8-byte fingerprints. Each is keyed for its field, so the fingerprints of
several fields can share one file, and the file of a release that covered one field reads the same.
"""

import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import polars as pl
from siphashc import siphash

from exportgate.keys import Key
from exportgate.marks.rows import Hasher, field_secret, fingerprints, normalised
from exportgate.marks.spellings import sought_forms, stored_forms

FINGERPRINT_BYTES = 8
_SIPHASH_KEY_BYTES = 16
_PAIR_SEPARATOR = "\x1f"
# A companion is common if more of a shard's rows have it than this.
_MOST_REPEATS = 2
RARITIES = range(0, 13, 2)
"""A common companion has the highest rarity r for which at most one row in 2 ** r has it."""


@dataclass(frozen=True)
class LedgerField:
    """A field that the ledger covers, and its columns in the file. A group's member has several."""

    key: str
    columns: tuple[int, ...]
    companions: tuple[int, ...] = ()
    """Columns whose cells are fingerprinted in pairs with this field's. A short id needs them."""
    predictable: tuple[int, ...] = ()
    """The companions whose cells follow from this field's. Their pairs are no evidence."""
    most_id_bits: float | None = None
    """The most that one of its values can say, if the values lie close together."""


@dataclass(frozen=True)
class FieldFingerprints:
    """The fingerprints of one field of one scene and tenant."""

    key: Key
    tenant: str | None
    scene: str
    field: str

    def exact(self, values: pl.Series) -> bytes:
        return self.of_exact(normalised(values).drop_nulls().to_list())

    def loose(self, values: pl.Series) -> bytes:
        """Of those values that people write in several ways: phone numbers and e-mail addresses."""
        return self.of_loose(stored_forms(values)["form"].to_list())

    def pairs(self, values: pl.Series, cells: pl.DataFrame, field: LedgerField) -> bytes:
        """Of each value with each of its companions, and of the common companions."""
        starts = normalised(values) + _PAIR_SEPARATOR
        runs = []
        for column in field.companions:
            companions = normalised(cells.to_series(column))
            pairs = (starts + companions).drop_nulls().to_list()
            if column in field.predictable:
                runs.append(self._of_kind("predictable pair", pairs))
            else:
                runs.append(self._of_kind("pair", pairs))
                runs.append(self._of_kind("common", _common_with_rarities(companions)))
        return b"".join(runs)

    def sought(self, typed: str) -> dict[bytes, bool]:
        """The fingerprints that a typed value may have left, and for each whether it is exact."""
        value = pl.Series([typed]).str.normalize("NFKC").str.strip_chars()
        forms = pl.concat([value, sought_forms(value)["form"]])
        unspaced = value.str.replace_all(" ", "", literal=True)
        cases = pl.concat([value, unspaced])
        cases = pl.concat([cases, cases.str.to_lowercase(), cases.str.to_uppercase()])
        similar = self.exact(pl.concat([forms, cases]))
        similar += self.of_loose(normalised(forms).drop_nulls().to_list())
        exact = self.exact(value)
        return dict.fromkeys(_split(similar), False) | dict.fromkeys(_split(exact), True)

    # These four take normalised texts, and give one fingerprint for each.

    def of_exact(self, texts: list[str]) -> bytes:
        hasher = Hasher(self.key, self.tenant, self.scene, self.field)
        return fingerprints(hasher.hashes(map(str.encode, texts)))

    def of_loose(self, texts: list[str]) -> bytes:
        return self._of_kind("loose", texts)

    def of_common(self, with_rarities: Iterable[tuple[str, int]]) -> bytes:
        texts = [f"{text}{_PAIR_SEPARATOR}{rarity}" for text, rarity in with_rarities]
        return self._of_kind("common", texts)

    def of_pairs(self, pairs: Iterable[tuple[str, str]], *, predictable: bool = False) -> bytes:
        kind = "predictable pair" if predictable else "pair"
        return self._of_kind(kind, [_PAIR_SEPARATOR.join(pair) for pair in pairs])

    def _of_kind(self, kind: str, texts: list[str]) -> bytes:
        """A row can have several of these, and SipHash takes a fifth of the time of BLAKE2."""
        secret = field_secret(self.key, self.tenant, self.scene, f"{self.field} ({kind})")
        words = map(siphash, repeat(secret[:_SIPHASH_KEY_BYTES]), texts)
        return struct.pack(f"<{len(texts)}Q", *words)


def covered_fields(description: Mapping[str, Any]) -> list[str]:
    """From a task's `marks`. In the first release, a ledger covered the marked field alone."""
    if "fields" in description:
        return list(description["fields"])
    return [description["field"]] if description["field"] else []


def _common_with_rarities(companions: pl.Series) -> list[str]:
    """The texts of which `of_common` takes the fingerprints."""
    counts = companions.alias("value").drop_nulls().value_counts()
    common = counts.filter(pl.col("count") > _MOST_REPEATS).sort("value")
    rarity = pl.max_horizontal(
        pl.when(pl.col("count") <= len(companions) >> bits).then(bits) for bits in RARITIES
    )
    texts = common.select(pl.concat_str("value", rarity, separator=_PAIR_SEPARATOR))
    return texts.to_series().to_list()


def _split(run: bytes) -> list[bytes]:
    return [run[at : at + FINGERPRINT_BYTES] for at in range(0, len(run), FINGERPRINT_BYTES)]
