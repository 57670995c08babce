"""Grouping different questions that stand or fall together, without following templates."""

import numpy as np

from evalstrata.core.columns import Mask
from evalstrata.core.config.dedup import DedupConfig
from evalstrata.overlap.dedup.groups import Hashes, Rows, first_alike, group_sizes, merged
from evalstrata.overlap.dedup.minhash import Shingles, jaccard, similar_groups

# Fewer shingles than this beside a template are a value in a slot, and say nothing of kinship.
_FEWEST_SHINGLES = 6
# Among many items even ordinary phrases recur, so a template must also be this common.
_TEMPLATE_SHARE = 0.001


def look_alikes(shingles: Shingles, config: DedupConfig) -> tuple[Rows, Mask]:
    """Label groups of similar rows, and flag the rows of a template.

    A group too big for a family comes from a template. Its rows are compared again on what is left
    without the shingles that many of them share.
    """
    labels, templated = _small_groups(shingles, config)
    rows = np.flatnonzero(templated)
    if len(rows):
        rest = _without_template(shingles.take(rows), config.max_family)
        enough = np.flatnonzero(rest.ends - rest.starts >= _FEWEST_SHINGLES)
        rows = rows[enough]
        labels[rows] = rows[_small_groups(rest.take(enough), config)[0]]
    return labels, templated


def _small_groups(shingles: Shingles, config: DedupConfig) -> tuple[Rows, Mask]:
    labels, crowded = similar_groups(shingles, config.threshold, 2 * config.max_family)
    sizes = group_sizes(labels)
    # A large group that holds together only through chains of pairs is a template too.
    rows = np.flatnonzero((sizes > max(config.max_family // 3, 5)) & (sizes <= config.max_family))
    strays = rows[jaccard(shingles, rows, labels[rows]) < config.threshold]
    templated = (sizes > config.max_family) | np.isin(
        labels, labels[np.r_[strays, np.flatnonzero(crowded)]]
    )
    return np.where(templated, np.arange(len(labels)), labels), templated


def _without_template(shingles: Shingles, most: int) -> Shingles:
    # Counters are shared by hash, so there are enough to keep chance counts far below the limit.
    slots = 1 << max(16, int((shingles.ends - shingles.starts).sum() // 4).bit_length())
    counts = np.zeros(slots, np.int32)
    for block in shingles.blocks():
        np.add.at(counts, block.values[_places(block)] & slots - 1, np.int32(1))
    rare = counts <= max(most, _TEMPLATE_SHARE * len(shingles.starts))
    kept, lengths = [], []
    for block in shingles.blocks():
        places = _places(block)
        values = block.values[places]
        keep = np.flatnonzero(rare[values & slots - 1] & block.own[places])
        kept.append(values[keep])
        lengths.append(np.diff(keep.searchsorted(np.cumsum(block.ends - block.starts)), prepend=0))
    values, sizes = np.concatenate(kept), np.concatenate(lengths)
    ends = np.cumsum(sizes)
    return Shingles(values, np.ones(len(values), bool), ends - sizes, ends)


def _places(shingles: Shingles) -> Rows:
    sizes = shingles.ends - shingles.starts
    return np.arange(sizes.sum()) + np.repeat(shingles.ends - np.cumsum(sizes), sizes)


def passages(passage: Hashes, most: int) -> Rows:
    """Label the rows on one passage. What more than `most` share is an instruction."""
    labels = np.arange(len(passage))
    rows = np.flatnonzero(passage)
    groups = first_alike(passage[rows])
    labels[rows] = np.where(group_sizes(groups) <= most, rows[groups], rows)
    return labels


def widen(families: Rows, kin: Rows, counted: Mask, most: int) -> Rows:
    """Join each row's family to its `kin`'s, unless that chains more than `most` counted rows."""
    wider = merged(families, np.arange(len(kin)), kin)
    return np.where(
        np.bincount(wider[counted], minlength=len(wider))[wider] <= most, wider, families
    )
