"""Deciding which look-alikes are one question: duplicates and conflicts."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalstrata.core.columns import Mask
from evalstrata.overlap.dedup.edits import lightly_edited
from evalstrata.overlap.dedup.fingerprints import Fingerprints
from evalstrata.overlap.dedup.groups import Rows, combined, first_alike, leaders, pairs_within
from evalstrata.overlap.dedup.minhash import jaccard
from evalstrata.overlap.dedup.profiles import Profiles, profile, stem_words

STATUSES = ("kept", "duplicate", "conflict")
KEPT, DUPLICATE, CONFLICT = range(3)
# Of the variants of one text, each is compared with this many of the best.
_RIVALS = 32
_MOST_EDITED_TOKENS = 64


class Repeats(NamedTuple):
    status: NDArray[np.int8]
    match: Rows
    """The kept row that a duplicate repeats, or a row with a rival key; else -1."""
    similarity: NDArray[np.float64]

    @classmethod
    def none(cls, size: int) -> "Repeats":
        return cls(np.full(size, KEPT, np.int8), np.full(size, -1), np.zeros(size))


def find_repeats(items: pa.Table, prints: Fingerprints, groups: Rows, threshold: float) -> Repeats:
    """Judge items that are ordered best first. Each row of `groups` labels likely repeats."""
    profiles = profile(items)
    traits = (prints.wording, profiles.form, profiles.capitals)
    copy_of = first_alike(combined(*traits, profiles.key, profiles.signals))
    left, right = _candidates(leaders(copy_of), prints, profiles, groups)
    similarity = jaccard(prints.shingles, left, right)
    alike = (similarity >= threshold) & (profiles.form[left] == profiles.form[right])
    alike &= (profiles.capitals[left] == profiles.capitals[right]) | (
        profiles.one_case[left] | profiles.one_case[right]
    )
    left, right, similarity = left[alike], right[alike], similarity[alike]

    found = Repeats.none(len(items))
    rival = (prints.wording[left] == prints.wording[right]) & _keys_clash(profiles, left, right)
    _hold_conflicts(found, left[rival], right[rival])
    same = _same_question(items, prints, profiles, left, right)
    same[same] = _signals_agree(items, profiles, left[same], right[same])
    _remove_duplicates(found, left[same], right[same], similarity[same])

    # A copy shares the fate of its original, or else repeats it.
    status, match, closeness = (
        found.status[copy_of],
        found.match[copy_of],
        found.similarity[copy_of],
    )
    repeats = (copy_of != np.arange(len(items))) & (status == KEPT)
    status[repeats], match[repeats], closeness[repeats] = DUPLICATE, copy_of[repeats], 1
    return Repeats(status, match, closeness)


def _candidates(
    rows: Rows, prints: Fingerprints, profiles: Profiles, groups: Rows
) -> tuple[Rows, Rows]:
    """Pairs, the better row first, that share their content, or a group and a telling key."""
    size, keyed = len(profiles.key), rows[profiles.telling_key[rows]]
    kinds = [(rows, prints.content), *((keyed, combined(each, profiles.key)) for each in groups)]
    pairs = []
    for among, trait in kinds:
        left, right = pairs_within(combined(trait, profiles.form)[among], _RIVALS)
        pairs.append(among[left] * size + among[right])
    return np.divmod(np.unique(np.concatenate(pairs)), size)


def _keys_clash(profiles: Profiles, left: Rows, right: Rows) -> Mask:
    """Both have a key, and neither accepts the other's."""
    one, other = profiles.key[left], profiles.key[right]
    accepted = np.isin(combined(left, other), profiles.accepted)
    accepted |= np.isin(combined(right, one), profiles.accepted)
    return (one != other) & (one != 0) & (other != 0) & ~accepted


def _same_question(
    items: pa.Table, prints: Fingerprints, profiles: Profiles, left: Rows, right: Rows
) -> Mask:
    """The keys are equal, and only fillers differ or, if the key is telling, a few idle words."""
    same_key = profiles.key[left] == profiles.key[right]
    same = same_key & (prints.content[left] == prints.content[right])
    doubtful = same_key & ~same & profiles.telling_key[left]
    rows, pairs = np.unique([left[doubtful], right[doubtful]], return_inverse=True)
    light = np.empty(doubtful.sum(), bool)
    edited = np.empty((2, _MOST_EDITED_TOKENS), np.uint64)
    words = stem_words(items.select(["context", "prompt"]).take(rows))
    lightly_edited(words, *pairs.reshape(2, -1), edited, light)
    same[doubtful] = light
    return same


def _signals_agree(items: pa.Table, profiles: Profiles, left: Rows, right: Rows) -> Mask:
    """No signal that both items declare has two values."""
    one, other = profiles.signals[left], profiles.signals[right]
    agree = (one == other) | (one == 0) | (other == 0)
    doubtful = np.flatnonzero(~agree)
    declared = (items["difficulty_signals"].take(rows[doubtful]) for rows in (left, right))
    agree[doubtful] = [
        all(dict(ours).get(name, value) == value for name, value in theirs)
        for ours, theirs in zip(*(column.to_pylist() for column in declared), strict=True)
    ]
    return agree


def _hold_conflicts(found: Repeats, left: Rows, right: Rows) -> None:
    """Hold back both rows of each pair, each naming its best rival."""
    rows, rivals = np.concatenate([left, right]), np.concatenate([right, left])
    found.status[rows], found.match[rows], found.similarity[rows] = CONFLICT, len(found.match), 1
    np.minimum.at(found.match, rows, rivals)


def _remove_duplicates(
    found: Repeats, left: Rows, right: Rows, similarity: NDArray[np.float64]
) -> None:
    """Going down the ranking, remove each row that directly matches a row still kept."""
    status, match, closeness = found
    # The near copy of a disputed item has a disputed key too.
    for held, copy in ((left, right), (right, left)):
        spread = (status[held] == CONFLICT) & (status[copy] == KEPT)
        rows, first = np.unique(copy[spread], return_index=True)
        status[rows], match[rows] = CONFLICT, match[held[spread][first]]
        closeness[rows] = similarity[spread][first]
    order = np.lexsort((left, -similarity, right))
    gone = set(np.flatnonzero(status).tolist())
    chosen = []
    for pair, better, row in zip(*(a.tolist() for a in (order, left[order], right[order]))):  # noqa: B905
        if better not in gone and row not in gone:
            gone.add(row)
            chosen.append(pair)
    rows = right[chosen]
    status[rows], match[rows], closeness[rows] = DUPLICATE, left[chosen], similarity[chosen]
