"""Grouping rows by 64-bit fingerprints. A group's label is its lowest row."""

import numpy as np
from numpy.typing import NDArray

from evalstrata.overlap.dedup.comparing import unite

Hashes = NDArray[np.uint64]
Rows = NDArray[np.int64]


def combined(*columns: NDArray[np.generic]) -> Hashes:
    """One fingerprint for each row of several columns."""
    state = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        state = (state ^ column.astype(np.uint64)) * np.uint64(0xFF51AFD7ED558CCD)
        state ^= state >> np.uint64(31)
    return state


def summed(values: Hashes, offsets: NDArray[np.integer]) -> Hashes:
    """One fingerprint for each list of fingerprints, whatever their order."""
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(values, dtype=np.uint64)])
    return np.diff(running[offsets])


def first_alike(keys: Hashes) -> Rows:
    """For each row, the first row with its key."""
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=~keys[order[:1]]))
    labels = np.empty(len(keys), np.int64)
    labels[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(keys)))
    return labels


def leaders(labels: Rows) -> Rows:
    return np.flatnonzero(labels == np.arange(len(labels)))


def group_sizes(labels: Rows) -> Rows:
    """For each row, how many rows have its label."""
    return np.bincount(labels)[labels]


def merged(labels: Rows, left: Rows, right: Rows) -> Rows:
    """The labels after joining each pair's groups."""
    labels = labels.copy()
    unite(labels, np.ascontiguousarray(left), np.ascontiguousarray(right))
    return labels


def pairs_within(keys: Hashes, most: int) -> tuple[Rows, Rows]:
    """Pair each row with the earlier rows of its key, but only the first `most` of them."""
    labels = first_alike(keys)
    order = np.argsort(labels, kind="stable")
    start = np.searchsorted(labels[order], labels[order])
    partners = np.minimum(np.arange(len(keys)) - start, most)
    nth = np.arange(partners.sum()) - np.repeat(np.cumsum(partners) - partners, partners)
    return order[np.repeat(start, partners) + nth], np.repeat(order, partners)
