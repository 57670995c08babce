"""From a table of items to each one's status and family."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import mask, whole
from evalstrata.core.config.dedup import DedupConfig
from evalstrata.overlap.dedup import minhash
from evalstrata.overlap.dedup.comparing import PERMUTATIONS
from evalstrata.overlap.dedup.families import look_alikes, passages, widen
from evalstrata.overlap.dedup.fingerprints import Fingerprints, fingerprint
from evalstrata.overlap.dedup.groups import (
    Rows,
    combined,
    first_alike,
    group_sizes,
    leaders,
    merged,
)
from evalstrata.overlap.dedup.repeats import DUPLICATE, STATUSES, Repeats, find_repeats
from evalstrata.overlap.dedup.rephrasings import rephrasings

COLUMNS = [
    *("id", "source", "prompt", "context", "choices"),
    *("answer", "also_accepted", "difficulty_signals", "language"),
]


class Deduplicated(NamedTuple):
    verdicts: pa.Table
    """id, status, match_id, similarity and family, in the items' order."""
    families: dict[str, int]
    """Counts of the families in which more than one item stays."""


def deduplicate(
    items: pa.Table, config: DedupConfig, published: Collection[str] = ()
) -> Deduplicated:
    """Find duplicates, conflicts and families among items with unique ids.

    The copy that survives is a published one, else that of the best source, else the first by id.
    Row order changes nothing.
    """
    ids = whole(items["id"])
    if not pc.all(pc.less(ids[:-1], ids[1:]), min_count=0).as_py():
        order = pc.sort_indices(ids).to_numpy()
        verdicts, families = _deduplicate(items.select(COLUMNS).take(order), config, published)
        return Deduplicated(verdicts.take(np.argsort(order)), families)
    return _deduplicate(items.select(COLUMNS), config, published)


def method(config: DedupConfig) -> dict[str, Any]:
    """What a manifest records of how candidates were found."""
    bands, width = minhash.banding(config.threshold)
    return {
        "shingle_tokens": 2,
        "scheme": minhash.SCHEME,
        "seed": minhash.SEED,
        "permutations": PERMUTATIONS,
        "bands": bands,
        "band_width": width,
    }


def _deduplicate(items: pa.Table, config: DedupConfig, published: Collection[str]) -> Deduplicated:
    prints = fingerprint(items)
    wording = first_alike(prints.wording)
    distinct = leaders(wording)

    def for_all(labels: Rows) -> Rows:
        """Spread labels from one item of each wording to the rest."""
        spread = np.empty(len(items), np.int64)
        spread[distinct] = distinct[labels]
        return spread[wording]

    shingles = prints.shingles.take(distinct)
    groups, templated = look_alikes(shingles, config)
    similar, content = for_all(groups), first_alike(prints.content)
    ranking = _ranking(items, config, published)
    twins = _template_twins(items, prints, distinct[templated])[wording]
    suspect = (group_sizes(similar) > 1) | (group_sizes(content) > 1) | (group_sizes(twins) > 1)
    rows = ranking[suspect[ranking]]
    found = _judge(items, prints, np.stack([similar, twins]), rows, config.threshold)

    matched = np.flatnonzero(found.match >= 0)
    families = merged(content, matched, found.match[matched])
    questions = families == np.arange(len(items))
    kinds_of_kin = [passages(prints.passage[distinct], config.max_family), groups]
    if config.embeddings and len(distinct) > 1:
        kinds_of_kin.append(rephrasings(items.take(distinct), shingles, config.embeddings))
    for kin in kinds_of_kin:
        families = widen(families, for_all(kin), questions, config.max_family)

    sizes = np.bincount(families[found.status != DUPLICATE])
    counts = {
        "count": int((sizes > 1).sum()),
        "items": int(sizes[sizes > 1].sum()),
        "largest": int(sizes.max(initial=0)),
        "templated_items": int(templated.sum()),
    }
    return Deduplicated(_verdicts(whole(items["id"]), found, families, ranking), counts)


def _template_twins(items: pa.Table, prints: Fingerprints, rows: Rows) -> Rows:
    """Label the `rows` that share numbers and key. In a template, likeness alone says nothing."""
    rows = rows[prints.numbers[rows] != 0]
    # Shuffling options changes a key's letter.
    keys = pc.if_else(items["choices"].is_null(), items["answer"], "").take(rows)
    codes = whole(keys).fill_null("").dictionary_encode().indices.to_numpy()
    labels = np.arange(len(items))
    labels[rows] = rows[first_alike(combined(prints.numbers[rows], codes))]
    return labels


def _ranking(items: pa.Table, config: DedupConfig, published: Collection[str]) -> Rows:
    """The rows, which are in order of id, from the best survivor to the worst."""
    priority = pc.index_in(items["source"], pa.array(config.priority, pa.string()))
    is_published = mask(pc.is_in(items["id"], pa.array(list(published), pa.string())))
    return np.lexsort((priority.fill_null(len(config.priority)).to_numpy(), ~is_published))


def _judge(
    items: pa.Table, prints: Fingerprints, groups: Rows, rows: Rows, threshold: float
) -> Repeats:
    """Judge `rows`, and keep all others."""
    found = Repeats.none(len(items))
    if len(rows):
        judged = find_repeats(items.take(rows), prints.take(rows), groups[:, rows], threshold)
        found.status[rows], found.similarity[rows] = judged.status, judged.similarity
        found.match[rows] = np.where(judged.match >= 0, rows[judged.match], -1)
    return found


def _verdicts(ids: pa.Array, found: Repeats, families: Rows, ranking: Rows) -> pa.Table:
    # A family is named after its best member, so that a published name lasts.
    best = np.full(len(ids), len(ids))
    np.minimum.at(best, families[ranking], np.arange(len(ids)))
    unmatched = found.match < 0
    return pa.table(
        {
            "id": ids,
            "status": pa.array(STATUSES).take(found.status),
            "match_id": ids.take(pa.array(found.match, mask=unmatched)),
            "similarity": pa.array(found.similarity.round(4), mask=unmatched),
            "family": ids.take(ranking[best[families]]),
        }
    )
