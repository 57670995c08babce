"""Models side by side on the same items: two in detail, or a whole panel ranked with ties."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from evalstrata.core.errors import listed
from evalstrata.results.itemset import ItemSet
from evalstrata.results.scores import Record, rounded, score_slices, size_slices
from evalstrata.results.slices import OVERALL, Rows, Slice, distinct
from evalstrata.results.tally import WITHDRAWN, Panel, Tally, best_first
from evalstrata.stats.intervals import difference_interval
from evalstrata.stats.paired import holm, sign_flip_p
from evalstrata.stats.power import ALPHA

BETTER, WORSE = "better", "worse"
TIED, UNTESTED = "no detectable difference", "no shared results"


def compare_pair(
    itemset: ItemSet, panel: Panel, slices: Sequence[Slice], wanted: float
) -> list[Record]:
    """The first of two models against the second, slice by slice, on the items both answered.

    P-values are adjusted by Holm's method and intervals by Bonferroni's, over all the slices.
    """
    (model, one), (other, two) = panel.items()
    same_as = distinct(slices)
    shared = {place: two.scored(one.scored(slices[place].rows)) for place in same_as}
    tested = {place: rows for place, rows in shared.items() if len(rows)}
    found = {place: _paired(itemset, one, two, rows, len(tested)) for place, rows in tested.items()}
    adjusted = holm([record["p"] for record in found.values()]).tolist()
    for record, p in zip(found.values(), adjusted, strict=True):
        record |= {"p_adjusted": p, "verdict": verdict(record["difference"], p)}
    figures = ("score", "other_score", "difference", "low", "high")
    untested: Record = dict.fromkeys(figures) | {"wins": 0, "losses": 0}
    untested |= {"p": None, "p_adjusted": None, "verdict": UNTESTED}
    sizes = size_slices(itemset, panel, slices, wanted)
    return [
        {"model": model, "other": other, "slice": part.field, "value": part.value}
        | {"n": len(shared[place]), "items": len(part.rows) - one.gaps(part.rows)[WITHDRAWN]}
        | found.get(place, untested)
        | size
        for part, place, size in zip(slices, same_as, sizes, strict=True)
    ]


def verdict(difference: float, adjusted_p: float) -> str:
    return TIED if adjusted_p > ALPHA else BETTER if difference > 0 else WORSE


def flipped_items(itemset: ItemSet, panel: Panel) -> list[Record]:
    """The items on which two models' scores differ."""
    one, two = panel.values()
    rows = np.flatnonzero(np.abs(one.score - two.score) > 0)
    items = itemset.items.select(["id", "level", "task_type"]).take(rows).to_pylist()
    scores = zip(one.score[rows].tolist(), two.score[rows].tolist(), strict=True)
    return [
        item | {"score": score, "other_score": other}
        for item, (score, other) in zip(items, scores, strict=True)
    ]


def plain_words(records: Sequence[Record]) -> list[str]:
    """A pair's verdicts in words, such as "better on hard, no detectable difference on easy"."""
    overall, *parts = records
    pair = f"{overall['model']} against {overall['other']}"
    sentences = [f"{pair}: {overall['verdict']} overall."]
    for field in dict.fromkeys(record["slice"] for record in parts):
        own = [record for record in parts if record["slice"] == field]
        clauses = [
            f"{finding} on {listed(values)}"
            for finding in (BETTER, WORSE, TIED, UNTESTED)
            if (values := [record["value"] for record in own if record["verdict"] == finding])
        ]
        if len(own) > 1:
            sentences.append(f"By {field.replace('_', ' ')}: {'; '.join(clauses)}.")
    return sentences


def rank_panel(itemset: ItemSet, panel: Panel, slices: Sequence[Slice]) -> list[Record]:
    """Per slice, each model's score and the ranks that the paired tests leave open to it.

    `rank` is 1 plus the number of models that beat it, so models that nothing separates share one.
    Holm's method covers every pair in every slice.
    """
    same_as, models = distinct(slices), best_first(panel)
    tests = [
        (place, *pair, *_gap(itemset, panel[pair[0]], panel[pair[1]], slices[place].rows))
        for place in dict.fromkeys(same_as)
        for pair in combinations(models, 2)
    ]
    adjusted = holm([test[-1] for test in tests])
    beats = {
        (place, one, two) if gap > 0 else (place, two, one)
        for (place, one, two, gap, _), p in zip(tests, adjusted, strict=True)
        if p <= ALPHA
    }
    scores = {
        (record["slice"], record["value"], record["model"]): record
        for record in score_slices(itemset, panel, slices)
    }
    ranked = []
    for part, place in zip(slices, same_as, strict=True):
        own = [scores[part.field, part.value, model] for model in models]
        own.sort(key=lambda record: (not record["n"], -(record["score"] or 0)))
        present = [record["model"] for record in own if record["n"]]
        ranked += [record | _ranks(record["model"], present, beats, place) for record in own]
    return ranked


def panel_words(records: Sequence[Record]) -> list[str]:
    overall = [record for record in records if record["slice"] == OVERALL]
    leaders = [record["model"] for record in overall if record["rank"] == 1]
    ending = "leads: no model beats it." if len(leaders) == 1 else "share first place."
    sentences = [f"{listed(leaders)} {ending}"] if leaders else []
    if partial := [record["model"] for record in overall if 0 < record["n"] < record["items"]]:
        sentences.append(
            f"Results are incomplete for {listed(partial)}. Each pair is tested only on the items "
            "that both answered, so a tie may rest on few."
        )
    return sentences


def _ranks(model: str, present: list[str], beats: set[tuple[int, str, str]], place: int) -> Record:
    if model not in present:
        return {"rank": None, "worst_rank": None, "tied_with": []}
    above = {other for other in present if (place, other, model) in beats}
    below = {other for other in present if (place, model, other) in beats}
    apart = {model, *above, *below}
    return {
        "rank": 1 + len(above),
        "worst_rank": len(present) - len(below),
        "tied_with": [other for other in present if other not in apart],
    }


def _gap(itemset: ItemSet, one: Tally, two: Tally, rows: Rows) -> tuple[float, float]:
    """The total difference on shared items, and its p-value."""
    differences = (one.score - two.score)[rows]
    # Items on which they agree, or that one lacks, have no bearing on the test.
    flips = np.flatnonzero(np.abs(differences) > 0)
    if not flips.size:
        return 0.0, 1.0
    p = sign_flip_p(differences[flips], itemset.families_of(rows[flips]))
    return float(differences[flips].sum()), p


def _paired(itemset: ItemSet, one: Tally, two: Tally, rows: Rows, tests: int) -> Record:
    differences, families = one.score[rows] - two.score[rows], itemset.families_of(rows)
    found = difference_interval(differences, families, 1 - ALPHA / tests)
    return {
        "score": float(one.score[rows].mean()),
        "other_score": float(two.score[rows].mean()),
        "difference": found.value,
        "low": rounded(found.low),
        "high": rounded(found.high),
        "wins": int((differences > 0).sum()),
        "losses": int((differences < 0).sum()),
        "p": sign_flip_p(differences, families),
    }
