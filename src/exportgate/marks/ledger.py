"""The ledger: which values an export held, as keyed fingerprints.

A ledger is a plain run of 8-byte fingerprints. Each is keyed for its field, so the fingerprints of
several fields can share one file, and the file of a release that covered one field reads the same.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from exportgate.keys import Key
from exportgate.marks.rows import Hasher, fingerprints, normalised

FINGERPRINT_BYTES = 8

# A phone number has from 7 to 15 digits.
_PHONE = r"^\+?(?:[ ().-]*[0-9]){7,15}[ )]*$"
_COUNTRY_CODE = r"^(?:\+ ?86|\+ ?[0-9]{1,3}[ (.-]|\(\+[0-9]{1,3}\))"
_NOT_PLAIN = r"[ ().+@-]"


@dataclass(frozen=True)
class LedgerField:
    """A field that the ledger covers, and its columns in the file. A group's member has several."""

    key: str
    columns: tuple[int, ...]


@dataclass(frozen=True)
class FieldFingerprints:
    """The fingerprints of one field of one scene and tenant."""

    key: Key
    tenant: str | None
    scene: str
    field: str

    def exact(self, values: pl.Series) -> bytes:
        return self._of(self.field, normalised(values))

    def loose(self, values: pl.Series) -> bytes:
        """Of those values that people write in several ways: phone numbers and e-mail addresses."""
        return self._of(f"{self.field} (loose)", _loose_forms(values))

    def sought(self, typed: str) -> dict[bytes, bool]:
        """The fingerprints that a typed value may have left, and for each whether it is exact."""
        value = pl.Series([typed]).str.normalize("NFKC").str.strip_chars()
        forms = pl.concat([value, _loose_forms(value)])
        cases = pl.concat([value.str.to_lowercase(), value.str.to_uppercase()])
        similar = self.exact(pl.concat([forms, cases]))
        similar += self._of(f"{self.field} (loose)", normalised(forms))
        return dict.fromkeys(_split(similar), False) | dict.fromkeys(
            _split(self.exact(value)), True
        )

    def _of(self, name: str, values: pl.Series) -> bytes:
        hasher = Hasher(self.key, self.tenant, self.scene, name)
        return fingerprints(hasher.hashes(values.drop_nulls().cast(pl.Binary).to_list()))


def covered_fields(description: Mapping[str, Any]) -> list[str]:
    """From a task's `marks`. In the first release, a ledger covered the marked field alone."""
    if "fields" in description:
        return list(description["fields"])
    return [description["field"]] if description["field"] else []


def _loose_forms(values: pl.Series) -> pl.Series:
    """A phone number's digits, with and without its country code; an address in lower case."""
    values = values.filter(values.str.contains(_NOT_PLAIN)).str.strip_chars()
    if values.is_empty():
        return values
    addresses = values.filter(values.str.contains("@", literal=True)).str.to_lowercase()
    phones = values.filter(values.str.replace(r"^\(\+", "+(").str.contains(_PHONE))
    national = phones.filter(phones.str.contains(_COUNTRY_CODE)).str.replace(_COUNTRY_CODE, "")
    digits = pl.concat([phones, national]).str.replace_all("[^0-9]", "")
    return normalised(pl.concat([digits, addresses]))


def _split(run: bytes) -> list[bytes]:
    return [run[at : at + FINGERPRINT_BYTES] for at in range(0, len(run), FINGERPRINT_BYTES)]
