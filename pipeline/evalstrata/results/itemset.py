"""The items that results are read on, and what has changed in them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Mask, mask
from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.results.slices import Rows, family_codes


@dataclass
class ItemSet:
    """A release, a pool or a notebook's table: the item's columns, with `level` and `family`."""

    items: pa.Table
    levels: list[str]
    scoring: ScoringConfig
    title: str
    # What identifies the content: name, version, digest, parent, scoring and protocol.
    facts: dict[str, Any] = field(default_factory=dict)
    # Items whose key was corrected before this set was made, which a harness may not have seen.
    corrected: Mask | None = None
    # A release's manifest entry for each id.
    fingerprints: dict[str, str] = field(default_factory=dict)

    @cached_property
    def families(self) -> Rows | None:
        return family_codes(self.items)

    def families_of(self, rows: Rows) -> Rows | None:
        return None if self.families is None else self.families[rows]

    def ids(self, rows: Rows) -> list[str]:
        return self.items["id"].take(rows).to_pylist()


@dataclass(frozen=True)
class Overlay:
    """A set's items with errata applied, in the same order, and the items that each kind hits."""

    items: pa.Table
    rekeyed: Mask
    edited: Mask
    withdrawn: Mask

    @classmethod
    def between(cls, published: pa.Table, corrected: pa.Table, withdrawn: Mask) -> "Overlay":
        edited = differs(published, corrected, "question_hash") & ~withdrawn
        rekeyed = keys_differ(published, corrected) & ~edited & ~withdrawn
        return cls(corrected, rekeyed, edited, withdrawn)


def differs(one: pa.Table, other: pa.Table, column: str) -> Mask:
    """Row by row, whether a text column differs."""
    return mask(pc.not_equal(one[column].fill_null(""), other[column].fill_null("")))


def keys_differ(one: pa.Table, other: pa.Table) -> Mask:
    others = (pc.binary_join(table["also_accepted"], "\0") for table in (one, other))
    return np.logical_or(differs(one, other, "answer"), mask(pc.not_equal(*others)))
