"""Which exports held the values of a leak, and whether that is more than a coincidence.

A row is taken as a bag of values, so it makes no difference whether it was a line of a table, a
JSON record or a chat message.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import polars as pl

from exportgate.i18n import Message
from exportgate.keys import Key, Keys
from exportgate.marks.information import bits_of_id, without_repeats
from exportgate.marks.ledger import RARITIES, FieldFingerprints, covered_fields
from exportgate.marks.rows import as_words
from exportgate.marks.spellings import sought_forms
from exportgate.storage import Storage
from exportgate.tracing.findings import Export, Finding
from exportgate.tracing.ledger_files import UnusableLedgerError, ledger_chunks
from exportgate.tracing.pair_evidence import PairedRows, Row

NEEDED_BITS = 20
"""An export is a candidate if unrelated data would agree this well once in a million times."""

_TELLING_BITS = 8  # A row counts as explained only by a value that says at least this much.


class _Probe(NamedTuple):
    """Something of the leak that a ledger may hold."""

    field: str
    value: str
    companion: str | None = None
    """Another value of the same row, for a pair."""
    rarity: int | None = None
    """It asks whether the value is a common companion of the export's rows, and this rare."""
    is_predictable: bool = False
    """It asks for a pair whose companion follows from the id."""


class _Kind(NamedTuple):
    """Ledgers of one kind are searched with the same fingerprints."""

    key_id: str
    scene: str
    fields: tuple[str, ...]
    paired_field: str

    @classmethod
    def of(cls, export: Export) -> "_Kind":
        paired_field = export.marks["field"] if export.marks.get("companions") else ""
        return cls(export.key_id, export.scene, tuple(covered_fields(export.marks)), paired_field)


class _Score(NamedTuple):
    bits: float
    explained_rows: int
    tried_rows: int
    fields: list[str]
    is_by_pairs: bool

    @property
    def share(self) -> float:
        return self.explained_rows / self.tried_rows


@dataclass(frozen=True)
class _Probes:
    """The fingerprints of a leak for one scene's ledgers."""

    probes: list[_Probe]
    table: pl.DataFrame
    """The column `word` is sorted. `probe` is a place in `probes`."""

    def among(self, words: pl.Series) -> set[_Probe]:
        """A binary search, so that a thousand small ledgers do not each build a hash table."""
        sought = self.table["word"]
        if sought.is_empty() or words.is_empty():
            return set()
        places = sought.search_sorted(words).clip(upper_bound=len(sought) - 1)
        present = words.filter(sought.gather(places) == words).unique()
        starts = sought.search_sorted(present, side="left")
        ends = sought.search_sorted(present, side="right")
        places = pl.select(pl.int_ranges(starts, ends).explode()).to_series().drop_nulls()
        return {self.probes[place] for place in self.table["probe"].gather(places)}


@dataclass(kw_only=True)
class LedgerEvidence:
    rows: Sequence[Row]
    keys: Keys
    storage: Storage
    notes: list[Message]
    _last_probes: tuple[_Kind, _Probes] | None = None
    """Only one kind is kept, so that memory does not grow with the number of scenes."""

    def candidates(self, exports: Iterable[Export]) -> list[Finding]:
        """First those that explain the most rows, then the most values, then the smallest."""
        if not self._values:
            return []
        scored = []
        unusable = 0
        # Exports of the same rows have equal ledgers, so only one of them is read.
        by_content: dict[str, _Score] = {}
        for export in sorted(exports, key=_Kind.of):
            key = self.keys.with_id(export.key_id)
            if key is None or export.ledger_sha256 is None:
                continue
            score = by_content.get(export.ledger_sha256) if export.ledger_key else None
            score = score or self._score(export, key)
            if score is None:
                unusable += 1
                continue
            by_content[export.ledger_sha256] = score
            if score.bits >= NEEDED_BITS:
                scored.append((score, export))
        if unusable:
            self.notes.append(Message("trace.ledgers_gone", count=unusable))
        scored.sort(key=lambda pair: (-pair[0].share, -pair[0].bits, pair[1].row_count))
        return [_finding(export, score) for score, export in scored]

    @cached_property
    def _rows_by_value(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, row in enumerate(self.rows):
            for value in row:
                places[value].append(place)
        return places

    @cached_property
    def _values(self) -> list[str]:
        return list(self._rows_by_value)

    @cached_property
    def _values_by_length(self) -> Counter[int]:
        return Counter(map(len, self._values))

    @cached_property
    def _paired(self) -> PairedRows:
        return PairedRows(self.rows)

    def _score(self, export: Export, key: Key) -> _Score | None:
        """None if the ledger is gone or was changed."""
        held: set[_Probe] = set()
        try:
            for chunk in ledger_chunks(self.storage, export.ledger_key, export.ledger_sha256):
                held |= self._probes_for(export, key).among(as_words(chunk))
        except UnusableLedgerError:
            return None
        return self._weigh(held, export)

    def _weigh(self, held: set[_Probe], export: Export) -> _Score:
        export_rows = export.row_count
        rarities: dict[str, int] = {}
        for one in held:
            if one.rarity is not None:  # Shards may differ, and the lowest is on the safe side.
                rarities[one.value] = min(one.rarity, rarities.get(one.value, one.rarity))
        held = {one for one in held if one.rarity is None}
        ids = _bits_by_id([one for one in held if not one.companion], export)
        # Of many values that are tried, some agree by chance.
        held_by_length = Counter(map(len, ids))
        bits = 0.0
        for value, added in without_repeats(self._in_one_spelling(ids), export_rows):
            tries = self._values_by_length[len(value)] / held_by_length[len(value)]
            bits += max(0, added - math.log2(tries))
        telling = {value for value in ids if ids[value] >= _TELLING_BITS}
        by_ids = {place for value in telling for place in self._rows_by_value[value]}

        pairs = [(one.value, one.companion) for one in held if one.companion]
        by_pairs = self._paired.weigh(
            pairs,
            predictable={(one.value, one.companion or "") for one in held if one.is_predictable},
            ids=set(ids),
            rarities=rarities,
            columns=export.marks.get("companions", 0),
        )
        bits += by_pairs.bits

        fields = sorted({one.field for one in held if one.companion or one.value in telling})
        paired_rows = len(self._paired.rows)
        if by_pairs.explained_rows / paired_rows > len(by_ids) / len(self.rows):
            return _Score(bits, by_pairs.explained_rows, paired_rows, fields, is_by_pairs=True)
        if not by_ids:  # Many short ids have added up.
            by_ids = {place for value in ids for place in self._rows_by_value[value]}
            fields = sorted({one.field for one in held})
        return _Score(bits, len(by_ids), len(self.rows), fields, is_by_pairs=False)

    def _in_one_spelling(self, bits_by_value: dict[str, float]) -> dict[str, float]:
        """A phone number that the leak has both as written and as bare digits counts once."""
        repeated = {
            value
            for value, spelling in self._other_spellings
            if spelling != value and spelling in bits_by_value
        }
        return {value: bits for value, bits in bits_by_value.items() if value not in repeated}

    def _probes_for(self, export: Export, key: Key) -> _Probes:
        kind = _Kind.of(export)
        if self._last_probes is None or self._last_probes[0] != kind:
            self._last_probes = None
            probes: list[_Probe] = []
            words = bytearray()
            for name in kind.fields:
                of_field = FieldFingerprints(key, export.tenant, export.scene, name)
                for some, fingerprints in self._probes_of(of_field, name == kind.paired_field):
                    probes += some
                    words += fingerprints
            table = as_words(bytes(words)).to_frame("word").with_row_index("probe").sort("word")
            self._last_probes = (kind, _Probes(probes, table))
        return self._last_probes[1]

    def _probes_of(
        self, of_field: FieldFingerprints, is_paired: bool
    ) -> Iterator[tuple[list[_Probe], bytes]]:
        name = of_field.field
        as_found = [_Probe(name, value) for value in self._values]
        yield as_found, of_field.of_exact(self._values)
        yield as_found, of_field.of_loose(self._values)
        respelled = [_Probe(name, value) for value, _ in self._other_spellings]
        spellings = [spelling for _, spelling in self._other_spellings]
        yield respelled, of_field.of_exact(spellings)
        yield respelled, of_field.of_loose(spellings)
        if is_paired:
            pairs = list(self._paired.places)
            yield [_Probe(name, *pair) for pair in pairs], of_field.of_pairs(pairs)
            predictable = [_Probe(name, *pair, is_predictable=True) for pair in pairs]
            yield predictable, of_field.of_pairs(pairs, predictable=True)
            common = list(product({companion for _, companion in pairs}, RARITIES))
            asking = [_Probe(name, value, rarity=rarity) for value, rarity in common]
            yield asking, of_field.of_common(common)

    @cached_property
    def _other_spellings(self) -> list[tuple[str, str]]:
        """Phone numbers and e-mail addresses of the leak, each with a plainer form of it."""
        return list(sought_forms(pl.Series(self._values, dtype=pl.String)).iter_rows())


def _bits_by_id(held: Iterable[_Probe], export: Export) -> dict[str, float]:
    limits = export.marks.get("most_id_bits", {})
    ids: dict[str, float] = {}
    for one in held:
        bits = min(bits_of_id(one.value, export.row_count), limits.get(one.field, math.inf))
        ids[one.value] = max(bits, ids.get(one.value, 0))
    return ids


def _finding(export: Export, score: _Score) -> Finding:
    detail = Message(
        "trace.in_ledger_with_cells" if score.is_by_pairs else "trace.in_ledger",
        held=score.explained_rows,
        rows=score.tried_rows,
        fields=score.fields,
    )
    return Finding(
        task_id=export.id,
        layer="ledger",
        detail=detail,
        explained_rows=score.explained_rows,
        tried_rows=score.tried_rows,
    )
