"""The long tail: items with few neighbours in an embedding space, and regions left unsampled.

A bounded draw of the pool is the reference, so the cost does not grow with the pool. Vectors are
rounded to small whole numbers: their products are then exact, whichever BLAS adds them up.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import Mask, counts
from evalstrata.core.config.audit import CoverageConfig

MIN_ITEMS = 20
MAX_DRAWN = 3000
TEXT_COLUMNS = ["prompt", "choices", "context"]
_NEIGHBOURS = 10
_MAX_REGIONS = 64
_ROUNDS = 10
_EDGE_CHARACTERS = 160
_DIMENSIONS = 1024
_LENGTH = 2048

Vectors = NDArray[np.float32]
Rows = NDArray[np.int64]


@dataclass(frozen=True)
class LongTail:
    summary: dict[str, Any]
    # One row per measured item: id, x, y, region, density, sparse, selected, in_draw.
    points: pa.Table


def draw_rows(items: pa.Table, selected: Mask) -> tuple[Rows, Mask]:
    """The rows to measure, and which of them stand for the pool; the rest add to the release.

    Items rank by their question's digest, so neither row order nor other items move them.
    """
    keys = items.select(["question_hash", "id"])
    order = [(name, "ascending") for name in keys.column_names]

    def first(rows: Rows) -> Rows:
        if not len(rows):
            return rows
        return rows[pc.select_k_unstable(keys.take(rows), MAX_DRAWN, order).to_numpy()]

    pool, release = first(np.arange(len(items))), first(np.flatnonzero(selected))
    rows = np.concatenate([pool, release[~np.isin(release, pool)]])
    return rows, np.arange(len(rows)) < len(pool)


def measure_long_tail(items: pa.Table, selected: Mask, config: CoverageConfig) -> LongTail:
    """Density is the mean cosine to an item's nearest neighbours in the reference."""
    rows, in_draw = draw_rows(items, selected)
    if len(rows) < MIN_ITEMS:
        rows, in_draw = rows[:0], in_draw[:0]
        note = f"Undefined, because the pool has fewer than {MIN_ITEMS} items."
        shares = dict.fromkeys(("pool_share", "release_share"))
        summary: dict[str, Any] = {
            "note": note,
            "measured": 0,
            **shares,
            "regions": [],
            "missed_regions": [],
        }
        nothing = _points(items["id"][:0], np.zeros((0, 2)), rows, rows * 1.0, *[in_draw] * 3)
        return LongTail(summary, nothing)

    drawn, reference = items.select(["id", "language", "domain", *TEXT_COLUMNS]).take(rows), in_draw
    vectors = _vectors(drawn, reference, config)
    density = _density(vectors, int(reference.sum()))
    sparse = _sparse(density, drawn["language"], reference, config.sparse_share)
    centres = _centres(vectors[reference], density[reference])
    nearness = vectors @ centres.T
    region, released = nearness.argmax(axis=1), selected[rows]

    regions = [
        _describe(number, drawn, members, nearness[members, number], reference, released, sparse)
        for number in range(len(centres))
        if reference[members := np.flatnonzero(region == number)].any()
    ]
    reached = set(region[released].tolist())
    partial = reference.sum() < len(items)
    summary = {
        "note": f"Estimated from a draw of {MAX_DRAWN:,} items." if partial else None,
        "measured": len(rows),
        "pool_share": _share(sparse[reference]),
        "release_share": _share(sparse[released]),
        "regions": regions,
        "missed_regions": [each["region"] for each in regions if each["region"] not in reached],
    }
    places = _flatten(vectors, centres)
    return LongTail(
        summary, _points(drawn["id"], places, region, density, sparse, released, in_draw)
    )


def _vectors(items: pa.Table, reference: Mask, config: CoverageConfig) -> Vectors:
    texts = [
        " ".join([item["prompt"], *(item["choices"] or []), item["context"] or ""])
        for item in items.select(TEXT_COLUMNS).to_pylist()
    ]
    if config.embeddings is None:
        return _whole_numbers(_ngram_vectors(texts, reference))
    from evalstrata.text.embeddings import embed

    return _whole_numbers(embed(texts, config.embeddings.model, config.embeddings.revision))


def _ngram_vectors(texts: list[str], reference: Mask) -> NDArray[Any]:
    """TF-IDF of character pairs and triples, folded by signed hashing. It needs no word breaks."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    # Both ends, since either may be an instruction that every item shares.
    edge = _EDGE_CHARACTERS
    clipped = [text[:edge] + text[edge:][-edge:] for text in texts]
    hasher = HashingVectorizer(analyzer="char", ngram_range=(2, 3), alternate_sign=False, norm=None)
    grams = hasher.transform(clipped)
    weights = TfidfTransformer(sublinear_tf=True).fit(grams[reference]).transform(grams).tocoo()
    cell = weights.row.astype(np.int64) * _DIMENSIONS + weights.col % _DIMENSIONS
    signed = np.where(weights.col & _DIMENSIONS, weights.data, -weights.data)
    return np.bincount(cell, signed, len(texts) * _DIMENSIONS).reshape(len(texts), -1)


def _whole_numbers(vectors: NDArray[Any]) -> Vectors:
    """Rows of length `_LENGTH`. No partial sum of a product of two then outgrows a float32."""
    vectors = vectors.astype(np.float64, copy=False)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return np.rint(vectors * (_LENGTH / np.maximum(lengths, 1e-12))).astype(np.float32)


def _density(vectors: Vectors, references: int) -> NDArray[np.float64]:
    """The first `references` vectors are the reference, and none is its own neighbour."""
    cosines = vectors @ vectors[:references].T
    cosines[np.diag_indices(references)] = -np.inf
    cosines.partition(-_NEIGHBOURS, axis=1)
    return cosines[:, -_NEIGHBOURS:].mean(axis=1, dtype=np.float64) / _LENGTH**2


def _sparse(density: NDArray[np.float64], languages: Any, reference: Mask, share: float) -> Mask:
    """Each language has its own bar: Chinese shares far fewer n-grams than English does."""
    bar = np.full(len(density), np.quantile(density[reference], share))
    for language, size in counts(languages.filter(reference)).items():
        if size >= MIN_ITEMS:
            speaks = np.array(pc.equal(languages, language), bool)
            bar[speaks] = np.quantile(density[speaks & reference], share)
    return density < bar


def _centres(vectors: Vectors, density: NDArray[np.float64]) -> Vectors:
    """Spherical k-means, started from dense items far apart, so that small topics get a region."""
    starts, taken, floor = [], np.zeros(len(vectors)), max(np.median(density) / 10, 1e-9)
    for _ in range(min(_MAX_REGIONS, int(1.5 * np.sqrt(len(vectors))))):
        starts.append(int(np.argmax(density / (taken + floor))))
        taken = np.maximum(taken, vectors @ vectors[starts[-1]] / _LENGTH**2)
    centres = vectors[list(dict.fromkeys(starts))]
    for _ in range(_ROUNDS):
        region = (vectors @ centres.T).argmax(axis=1)
        members = (region == np.unique(region)[:, None]).astype(np.float32)
        centres = _whole_numbers(members @ vectors)
    return centres


def _flatten(vectors: Vectors, centres: Vectors) -> NDArray[np.float64]:
    """Coordinates on the two principal axes of the regions' centres."""
    middle = centres.mean(axis=0, dtype=np.float64)
    _, spread, axes = np.linalg.svd(centres - middle, full_matrices=False)
    plane = np.zeros((2, len(middle)))
    for index, axis in enumerate(axes[:2][spread[:2] > 1e-6]):
        plane[index] = axis * np.sign(axis[np.abs(axis).round(9).argmax()])
    return (vectors @ plane.T - middle @ plane.T) / _LENGTH


def _describe(
    number: int,
    items: pa.Table,
    members: Rows,
    nearness: Vectors,
    reference: Mask,
    released: Mask,
    sparse: Mask,
) -> dict[str, Any]:
    typical = members[np.argsort(-nearness, kind="stable")[:3]]
    in_pool = members[reference[members]]
    commonest = {}
    for field in ("domain", "language"):
        found = counts(items[field].take(in_pool))
        commonest[field] = max(found, key=found.__getitem__)
    return {
        "region": number,
        "pool_share": round(len(in_pool) / int(reference.sum()), 4),
        "release_share": round(int(released[members].sum()) / max(int(released.sum()), 1), 4),
        "sparse_share": _share(sparse[in_pool]),
        **commonest,
        "examples": items["id"].take(typical).to_pylist(),
    }


def _share(truths: Mask) -> float | None:
    return round(float(truths.mean()), 4) if len(truths) else None


def _points(ids: Any, places: Any, region: Rows, density: Any, *masks: Mask) -> pa.Table:
    x, y = places.round(4).T + 0.0
    columns = {"id": ids, "x": x, "y": y, "region": region, "density": density.round(4)}
    flags = dict(zip(("sparse", "selected", "in_draw"), masks, strict=True))
    return pa.table(columns | flags).sort_by("id")
