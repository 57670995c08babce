"""Why annotators disagree: a knowledge gap, unclear instructions, or subjectivity.

Gaps are looked for first, and their ratings set aside, so that one person's mix-up of two labels
is not blamed on the instructions. What neither pattern explains is put down to subjectivity.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from evalstrata.core.columns import Mask
from evalstrata.core.errors import listed
from evalstrata.core.names import UNKNOWN
from evalstrata.stats.agreement import Ratings
from evalstrata.stats.agreement_distances import (
    Floats,
    Ints,
    cells_of,
    pairs_within,
    renumber,
    sum_by,
)

UNCLEAR, GAP, SUBJECTIVE = "unclear_instructions", "knowledge_gap", "subjectivity"
REMEDIES = {
    UNCLEAR: "Sharpen the guideline where labels meet, with examples, and label those items again.",
    GAP: "Give these items to annotators who know the domain, or train those named.",
    SUBJECTIVE: "Add annotators and keep the spread of labels, or leave disputed items out.",
    UNKNOWN: "Have more items labelled by at least two people.",
}
MIN_DISPUTED = 10
# The chance of finding a pattern of one kind where there is none, over all places looked in.
_FALSE_ALARM = 0.01
# With many items any difference is significant, so a pattern must also be large.
_MIN_EXCESS = 0.15
_MIN_LEAD = 1.5
_MOST_NAMED = 20
_MOST_PAIRS = 3


@dataclass(frozen=True)
class Names:
    """What the codes stand for."""

    annotators: Sequence[str]
    labels: Sequence[str]
    domains: Sequence[str]


@dataclass(frozen=True)
class Finding:
    cause: str
    # The disputed items that it accounts for.
    items: Ints
    evidence: str
    facts: list[dict[str, Any]]


def explain(ratings: Ratings, domain: Ints, names: Names) -> list[Finding]:
    """Give each disputed item a cause, the likeliest overall first. `domain` is by item code."""
    ratings = ratings.where(ratings.panel > 1)
    disputed = _disputed(ratings, len(domain))
    if disputed.sum() < MIN_DISPUTED:
        evidence = f"Fewer than {MIN_DISPUTED} items are disputed, too few to show a pattern."
        return [Finding(UNKNOWN, np.flatnonzero(disputed), evidence, [])] if disputed.any() else []

    findings = []
    in_gap, gaps = _personal_gaps(ratings, domain, names)
    if not gaps:
        in_gap, gaps = _shared_gaps(ratings, domain, names)
    if gaps:
        ratings = ratings.where(~in_gap)
        remaining = _disputed(ratings, len(domain))
        findings.append(Finding(GAP, np.flatnonzero(disputed & ~remaining), _tell_gaps(gaps), gaps))
        disputed = remaining
    if confusion := _confusion(ratings, names):
        findings.append(confusion)
        disputed[confusion.items] = False
    findings.sort(key=lambda finding: -len(finding.items))

    if disputed.any():
        evidence = "These disputes gather on no annotator, domain or pair of labels."
        if len(np.unique(ratings.label)) == 2:
            evidence = (
                "These disputes gather on no annotator or domain. With only two labels, an unclear "
                "line between them would look the same."
            )
        findings.append(Finding(SUBJECTIVE, np.flatnonzero(disputed), evidence, []))
    return findings


def _disputed(ratings: Ratings, items: int) -> Mask:
    return np.bincount(cells_of(ratings.item, ratings.label).group, minlength=items) > 1


def _critical_z(tests: int) -> float:
    return -NormalDist().inv_cdf(_FALSE_ALARM / tests)


def _personal_gaps(ratings: Ratings, domain: Ints, names: Names) -> tuple[Mask, list[Any]]:
    """Annotators who differ from the others more than those differ among themselves.

    If annotators were alike, any of an item's ratings could have been theirs. That permutation
    gives the variance. It takes three ratings of an item to tell who is the odd one out.
    """
    item, panel, dissent = ratings.item, ratings.panel, ratings.dissent()
    total = sum_by(item, dissent)[item]
    among_others = (total - 2 * dissent) / np.maximum(panel - 2, 1)
    telling = panel > 2
    excess = (dissent - among_others) * telling
    variance = sum_by(item, excess**2)[item] / panel

    in_gap, gaps = np.zeros(len(item), bool), []
    # First within each domain, then across what is left, for those who are off everywhere.
    for by_domain in (True, False):
        cells = cells_of(ratings.annotator, domain[item] * by_domain)
        counted = telling & ~in_gap
        size, own, others, spread = (
            np.bincount(cells.of_rating, values * counted)
            for values in (1.0, dissent, among_others, variance)
        )
        significant = own - others > _critical_z(len(size)) * np.sqrt(spread) + 1e-9
        found = significant & (own - others >= _MIN_EXCESS * size)
        in_gap |= found[cells.of_rating]
        for cell in np.flatnonzero(found):
            place = names.domains[cells.label[cell]] if by_domain else UNKNOWN
            rates = own[cell] / size[cell], others[cell] / size[cell]
            gaps.append(_gap(names.annotators[cells.group[cell]], place, size[cell], *rates))
    return in_gap, sorted(gaps, key=lambda gap: gap["baseline"] - gap["rate"])[:_MOST_NAMED]


def _shared_gaps(ratings: Ratings, domain: Ints, names: Names) -> tuple[Mask, list[Any]]:
    """Domains with twice the disagreement of the rest, where nobody can be singled out."""
    items, item = renumber(ratings.item)
    rate = sum_by(item, ratings.dissent() / ratings.panel)
    size = np.bincount(domain[items])
    rest = np.maximum(len(rate) - size, 1)
    inside = np.bincount(domain[items], rate) / np.maximum(size, 1)
    outside = (rate.sum() - inside * size) / rest
    error = rate.std() * np.sqrt(1 / np.maximum(size, 1) + 1 / rest)
    found = (inside - outside > np.maximum(_critical_z(len(size)) * error, _MIN_EXCESS)) & (
        (inside >= 2 * outside) & (np.minimum(size, rest) >= MIN_DISPUTED)
    )
    found &= np.array(names.domains[: len(size)]) != UNKNOWN
    gaps = [
        _gap(None, names.domains[each], size[each], inside[each], outside[each])
        for each in np.flatnonzero(found)[:_MOST_NAMED]
    ]
    return found[domain[ratings.item]], gaps


def _gap(annotator: str | None, domain: str, n: float, rate: float, base: float) -> dict[str, Any]:
    return {
        "annotator": annotator,
        "domain": None if domain == UNKNOWN else domain,
        "n": int(n),
        "rate": round(float(rate), 4),
        "baseline": round(float(base), 4),
    }


def _tell_gaps(gaps: list[dict[str, Any]]) -> str:
    def tell(gap: dict[str, Any]) -> str:
        place = f" in {gap['domain']}" if gap["domain"] else ""
        figures = f"{gap['rate']:.0%} of the time{place} ({gap['n']:,} items)"
        if gap["annotator"] is None:
            return f"Annotators differ {figures}, against {gap['baseline']:.0%} elsewhere."
        return (
            f"{gap['annotator']} differs from the others {figures}; "
            f"they differ {gap['baseline']:.0%} among themselves."
        )

    return " ".join(map(tell, gaps[:3]))


def _confusion(ratings: Ratings, names: Names) -> Finding | None:
    """Pairs of labels that take far more of the disputes than their frequency would give them."""
    cells, width = cells_of(ratings.item, ratings.label), len(names.labels)
    batches = list(pairs_within(cells.group))
    if not batches:
        return None
    left, right = (np.concatenate(side) for side in zip(*batches, strict=True))
    item = cells.group[left]
    # Each disputed item has one vote, which its pairs of differing ratings share.
    weight = cells.size[left] * cells.size[right]
    keys, pair = renumber(cells.label[left] * width + cells.label[right])
    votes = sum_by(pair, weight / sum_by(item, weight)[item])
    pairs = np.column_stack(np.divmod(keys, width))
    usual = _usual_shares(ratings, *pairs.T)
    if not len(confused := _outstanding(votes, usual, pairs)):
        return None

    involved = np.isin(pair, confused)
    items = np.setdiff1d(item[involved], item[~involved])
    facts: list[dict[str, Any]] = [
        {
            "labels": [names.labels[code] for code in pairs[each]],
            "share": round(float(votes[each] / votes.sum()), 4),
            "expected": round(float(usual[each]), 4),
            "annotators": _annotators_of(ratings, item[pair == each]),
        }
        for each in confused
    ]
    evidence = " ".join(
        f"The pair {listed(map(repr, fact['labels']))} makes {fact['share']:.0%} of the "
        f"disagreement among {fact['annotators']} annotators, where its frequency would give "
        f"{fact['expected']:.0%}."
        for fact in facts
    )
    return Finding(UNCLEAR, items, evidence, facts)


def _annotators_of(ratings: Ratings, items: Ints) -> int:
    return len(np.unique(ratings.annotator[np.isin(ratings.item, items)]))


def _usual_shares(ratings: Ratings, first: Ints, second: Ints) -> Floats:
    """Each pair's share of diffuse disputes: slips go to any label, or follow their frequency."""
    counts = np.bincount(ratings.label)
    share = counts / counts.sum()
    to_any = (share[first] + share[second]) / (np.count_nonzero(counts) - 1)
    by_frequency = 2 * share[first] * share[second] / (1 - share @ share)
    return np.maximum(to_any, by_frequency)


def _outstanding(votes: Floats, usual: Floats, pairs: Ints) -> Ints:
    """The top pair, or a few with no label in common, if clear of chance and of the runner-up.

    On an ordered scale all neighbours beat chance. Only one that also beats its fellows is a sign.
    """
    total = votes.sum()
    z = (votes - total * usual) / np.sqrt(total * usual * np.maximum(1 - usual, 1e-9))
    order = np.argsort(-(votes - total * usual).round(9), kind="stable")

    def leads(pair: int, rival: int, times: float) -> bool:
        both, fair = votes[pair] + votes[rival], usual[pair] / (usual[pair] + usual[rival])
        lead = (votes[pair] - both * fair) / np.sqrt(both * fair * (1 - fair))
        large = votes[pair] / usual[pair] >= times * votes[rival] / usual[rival]
        return large and lead > _critical_z(1)

    for count, pair in enumerate(order[:_MOST_PAIRS], 1):
        apart = len(np.unique(pairs[order[:count]])) == 2 * count
        if not (apart and votes[pair] >= MIN_DISPUTED and z[pair] > _critical_z(len(votes))):
            break
        if count == len(order) or leads(pair, order[count], _MIN_LEAD * count):
            return order[:count]
    return order[:0]
