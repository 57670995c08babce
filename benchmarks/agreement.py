"""Agreement on simulated labels: interval coverage, naming of causes, and speed.

Usage: python benchmarks/agreement.py [--items 100000] [--trials 2000] [--only speed]
"""

import argparse
import time
from itertools import product

import krippendorff as peer
import numpy as np
import pandas as pd

from evalstrata.api.agreement import agreement
from evalstrata.audit.disagreement import GAP, SUBJECTIVE, UNCLEAR, Names, explain
from evalstrata.stats.agreement import Ratings, cohen, fleiss, krippendorff
from evalstrata.stats.agreement_bootstrap import Bootstrap
from evalstrata.text.escape import markdown_table

RESAMPLES = 2000
SKEWED, FIVE = [0.5, 0.3, 0.2], [0.1, 0.2, 0.4, 0.2, 0.1]
# Statistic, its option, annotators, label shares, true agreement, share of ratings missing.
DESIGNS = [
    (cohen, ["none"], 2, [0.5, 0.5], 0.6, 0),
    (cohen, ["none"], 2, [0.85, 0.15], 0.7, 0),
    (cohen, ["none"], 3, SKEWED, 0.85, 0),
    (cohen, ["linear"], 2, FIVE, 0.6, 0),
    (cohen, ["quadratic"], 2, FIVE, 0.5, 0),
    (fleiss, [], 5, SKEWED, 0.3, 0),
    (krippendorff, ["nominal"], 5, [0.25] * 4, 0.8, 0.3),
    (krippendorff, ["ordinal"], 3, FIVE, 0.7, 0.15),
    (krippendorff, ["interval"], 3, FIVE, 0.7, 0.15),
    (krippendorff, ["ratio"], 4, FIVE, 0.5, 0.15),
]


def simulate(random, items, annotators, shares, truth, missing):
    """Two ratings share a draw with chance `truth`, which is then every coefficient's value."""
    draws = random.choice(len(shares), (items, annotators + 1), p=shares)
    grid = np.where(random.random((items, annotators)) < truth**0.5, draws[:, :1], draws[:, 1:])
    return np.where(random.random(grid.shape) < missing, -1, grid)


def ratings_of(grid, labels):
    item, annotator = np.nonzero(grid >= 0)
    return Ratings(item, annotator, grid[item, annotator], np.arange(1.0, labels + 1))


def coverage(trials):
    random = np.random.default_rng(1)
    for statistic, option, annotators, shares, truth, missing in DESIGNS:
        rates = []
        for items in (30, 100, 500):
            hits = []
            for trial in range(trials):
                grid = simulate(random, items, annotators, shares, truth, missing)
                ratings = ratings_of(grid, len(shares))
                low, high = statistic(ratings, *option, Bootstrap(RESAMPLES, trial)).interval
                hits += [] if low is None else [low <= truth <= high]
            rates.append(f"{np.mean(hits):.1%}")
        design = f"{' '.join([statistic.__name__, *option])}, {annotators} annotators, true {truth}"
        yield f"Coverage on 30, 100, 500 items: {design}", ", ".join(rates), "93-97%"


def disputed_labels(random, cause):
    """A study of random design, with slips everywhere and one source of disagreement on top."""
    items, annotators = random.integers(200, 600), random.integers(2, 9)
    labels, domains = random.integers(3, 7), random.integers(3, 7)
    shares = random.dirichlet(np.full(labels, 8))
    truth, domain = random.choice(labels, (items, 1), p=shares), random.integers(0, domains, items)
    shape = (items, annotators)
    slip = np.full(
        shape, random.uniform(0.2, 0.5) if cause == SUBJECTIVE else random.uniform(0, 0.1)
    )
    if cause == GAP:
        weak = random.permutation(annotators)[: random.integers(1, max(annotators // 2, 1) + 1)]
        slip[np.ix_(domain == 0, weak)] = random.uniform(0.6, 1)
    strays = [
        random.integers(0, labels, shape),
        random.choice(labels, shape, p=shares),
        (truth + random.choice([-1, 1], shape)).clip(0, labels - 1),
    ][random.integers(3 if cause == SUBJECTIVE else 2)]
    grid = np.where(random.random(shape) < slip, strays, truth)
    if cause == UNCLEAR:
        pair = random.permutation(labels)[:2]
        swap = np.isin(grid, pair) & (random.random(shape) < random.uniform(0.25, 0.5))
        grid = np.where(swap, pair.sum() - grid, grid)
    grid[random.random(shape) < random.uniform(0, 0.2)] = -1
    names = Names(*([str(code) for code in range(n)] for n in (annotators, labels, domains)))
    return ratings_of(grid, labels), domain, names


def causes(trials):
    random = np.random.default_rng(2)
    for cause in (UNCLEAR, GAP, SUBJECTIVE):
        named = [explain(*disputed_labels(random, cause))[0].cause for _ in range(trials)]
        yield f"Named as the main cause: {cause}", f"{named.count(cause) / trials:.1%}", "≥ 90%"


def speed(largest):
    """From a long DataFrame to intervals, against alpha alone from counts made beforehand."""
    random = np.random.default_rng(3)
    for items, scale in product(sorted({1000, largest}), ("nominal", "ordinal")):
        grid = simulate(random, items, 3, FIVE, 0.7, 0.15)
        item, annotator = np.nonzero(grid >= 0)
        frame = pd.DataFrame({"item_id": item, "annotator": annotator, "label": grid[grid >= 0]})
        counts = (grid[..., None] == np.arange(len(FIVE))).sum(axis=1)
        agreement(frame[:100], scale=scale)
        start = time.perf_counter()
        agreement(frame, scale=scale, resamples=RESAMPLES)
        ours = time.perf_counter() - start
        # The peer's cost is per resample, so on large inputs a part is timed and scaled.
        timed, start = min(RESAMPLES, max(20, 2_000_000 // items)), time.perf_counter()
        for _ in range(timed):
            resample = counts[random.integers(0, items, items)]
            peer.alpha(value_counts=resample, level_of_measurement=scale)
        theirs = (time.perf_counter() - start) * RESAMPLES / timed
        figure = f"{theirs / ours:.0f}× ({ours:.3f} s against {theirs:.2f} s)"
        yield f"Speed-up over krippendorff: {scale}, {items:,} items", figure, "≥ 10×"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--only", choices=["coverage", "causes", "speed"])
    given = parser.parse_args()
    parts = {
        "coverage": coverage(given.trials),
        "causes": causes(given.trials),
        "speed": speed(given.items),
    }
    rows = [row for name, part in parts.items() if given.only in (None, name) for row in part]
    print(markdown_table(["Measure", "Figure", "Target"], rows))


if __name__ == "__main__":
    main()
