"""Chance-corrected agreement: Cohen's and Fleiss' kappa, and Krippendorff's alpha.

Each is 1 - observed / expected disagreement. They differ in which two ratings chance would pair:
any two (Fleiss 1971), two distinct ones (Krippendorff), or those of two annotators (Cohen 1960
and 1968; for more than two annotators this is Conger's 1980 kappa).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evalstrata.core.config.audit import Scale, Weights
from evalstrata.stats.agreement_bootstrap import Bootstrap
from evalstrata.stats.agreement_distances import Distance, Floats, Ints, renumber, sum_by


@dataclass(frozen=True)
class Ratings:
    """One rating a row, as codes, and at most one by an annotator of an item."""

    item: Ints
    annotator: Ints
    label: Ints
    # Where each label lies on its scale, in rising order.
    positions: Floats

    def where(self, keep: NDArray[np.bool_] | Ints) -> Self:
        return replace(
            self, item=self.item[keep], annotator=self.annotator[keep], label=self.label[keep]
        )

    @property
    def panel(self) -> Ints:
        """For each rating, how many ratings its item has."""
        return np.bincount(self.item)[self.item]

    def paired(self) -> Self:
        """The items with two ratings or more, numbered from 0."""
        kept = self.where(self.panel > 1)
        return replace(kept, item=renumber(kept.item)[1])

    def dissent(self) -> Floats:
        """For each paired rating, the share of its item's other ratings that differ from it."""
        return Distance("none", self.positions).sums(self.item, self.label) / (self.panel - 1)


@dataclass(frozen=True)
class Estimate:
    """A coefficient on `n` items, with bootstrap draws. `note` says why it is None, or partial."""

    n: int
    value: float | None = None
    draws: Floats | None = None
    note: str | None = None

    @property
    def interval(self) -> tuple[float, float] | tuple[None, None]:
        if self.value is None or self.draws is None:
            return None, None
        low, high = np.quantile(self.draws, [0.025, 0.975])
        return min(max(float(low), -1.0), self.value), max(min(float(high), 1.0), self.value)


def raw_agreement(ratings: Ratings) -> float | None:
    """The chance that two ratings of one item are the same, averaged over items."""
    ratings = ratings.paired()
    if not len(ratings.item):
        return None
    return 1 - float(np.average(ratings.dissent(), weights=1 / ratings.panel))


def cohen(ratings: Ratings, weights: Weights, bootstrap: Bootstrap) -> Estimate:
    ratings = ratings.paired()
    distance = Distance(weights, ratings.positions)
    return _estimate(ratings, distance, bootstrap, never_paired=ratings.annotator)


def fleiss(ratings: Ratings, bootstrap: Bootstrap) -> Estimate:
    """Fleiss' kappa needs equal panels, so it takes the items with the commonest size."""
    sizes = np.bincount(np.bincount(ratings.item), minlength=3)
    size = len(sizes) - 1 - int(sizes[:1:-1].argmax())
    kept = ratings.where(ratings.panel == size).paired()
    estimate = _estimate(kept, Distance("none", ratings.positions), bootstrap)
    if not (left_out := sizes[1:].sum() - sizes[size]) or not estimate.n:
        return estimate
    note = f"Uses the items with {size} ratings, and excludes {left_out:,} with another number."
    return replace(estimate, note=" ".join(filter(None, [estimate.note, note])))


def krippendorff(ratings: Ratings, scale: Scale, bootstrap: Bootstrap) -> Estimate:
    ratings = ratings.paired()
    if scale == "ordinal":
        counts = np.bincount(ratings.label, minlength=len(ratings.positions))
        distance = Distance("quadratic", np.cumsum(counts) - counts / 2)
    elif scale == "nominal":
        distance = Distance("none", ratings.positions)
    else:
        distance = Distance("ratio" if scale == "ratio" else "quadratic", ratings.positions)
    itself = np.arange(len(ratings.item))
    return _estimate(ratings, distance, bootstrap, never_paired=itself, ranked=scale == "ordinal")


def _estimate(
    ratings: Ratings,
    distance: Distance,
    bootstrap: Bootstrap,
    *,
    never_paired: Ints | None = None,
    ranked: bool = False,
) -> Estimate:
    """Chance pairs any two ratings, but for those that share a code in `never_paired`."""
    item, label = ratings.item, ratings.label
    if not len(item):
        return Estimate(0, note="Undefined, because no item has two ratings.")
    items = int(item.max()) + 1
    if label.min() == label.max():
        return Estimate(items, note="Undefined, because every rating is the same label.")

    observed = distance.sums(item, label) / (ratings.panel - 1)
    apart, partners = distance.sums(np.zeros_like(item), label), np.full(len(item), len(item))
    if never_paired is not None:
        apart -= distance.sums(never_paired, label)
        partners -= np.bincount(never_paired)[never_paired]
    chance = apart.sum() / partners.sum()
    ratio = float(observed.mean() / chance)
    if items == 1:
        return Estimate(items, 1 - ratio)

    # Each rating's part in the expected disagreement, to first order in its weight. A resample
    # is then a ratio of two sums, whatever the number of labels and annotators.
    expected = chance + 2 * (apart - chance * partners) / partners.mean()
    if ranked:
        expected -= _rank_influence(ratings, distance.positions, ratio)
    ratios = bootstrap.ratios(sum_by(item, observed), sum_by(item, expected))
    return Estimate(items, 1 - ratio, 1 - ratios)


def _rank_influence(ratings: Ratings, ranks: Floats, ratio: float) -> Floats:
    """A rating also lifts the ranks above it. This is that effect on the ratio, to first order."""
    rank, panel = ranks[ratings.label], ratings.panel
    if not ratio:
        return np.zeros(len(rank))
    item_mean = sum_by(ratings.item, rank)[ratings.item] / panel
    pull = (rank - item_mean) * panel / (panel - 1) / ratio - (rank - rank.mean())
    slope = 4 * sum_by(ratings.label, pull)
    influence = (slope.sum() - np.cumsum(slope) + slope / 2)[ratings.label]
    return influence - influence.mean()
