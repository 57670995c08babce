"""Whether scores can be trusted, and how long they take: python benchmarks/scores.py [PART...].

The parts are simulation, published, compact and speed. All are seeded. The simulation and the
speed test use simulated results; the others use the public panels.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import chdir
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from public_panels import PUBLIC_DATA, build, make_project, public_project
from scipy.special import ndtri

from evalstrata.api import results as api
from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.results.compact import draw_compact, estimate
from evalstrata.results.comparison import BETTER, WORSE, compare_pair, rank_panel
from evalstrata.results.itemset import ItemSet
from evalstrata.results.slices import cut
from evalstrata.results.tally import Tally
from evalstrata.stats.intervals import difference_interval, mean_interval
from evalstrata.text.escape import markdown_table

Row = tuple[str, str, str]

LEVELS = {"easy": 0.95, "medium": 0.65, "hard": 0.2}
FAMILIES = [
    [1] * 30,
    [5] * 6,
    [10] + [1] * 20,
    [8, 5, 4, 3, 2, 2] + [1] * 6,
    [10] * 4 + [1] * 60,
]
# The share of a model's luck on an item that the item's whole family has in common.
# Each comes with a number of repeats.
DEPENDENCE = ((0, 1), (0.5, 1), (1, 1), (0.5, 3))
RATES = (0.02, 0.3, 0.5, 0.9)
PANELS = ("gsm8k", "cruxeval", "mmlu_redux")


def outcomes(random, families, correlation, rate, repeats, trials) -> np.ndarray:
    """A row of item scores per trial, from a probit model whose mean is `rate`."""
    shared = random.normal(size=(trials, families.max() + 1))[:, families]
    luck = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * random.normal(
        size=shared.shape
    )
    if repeats > 1:
        luck = np.sqrt(0.7) * luck + np.sqrt(0.3) * random.normal(size=(repeats, *luck.shape))
    return (luck < ndtri(rate)).reshape(-1, *shared.shape).mean(axis=0)


def simulation(options: argparse.Namespace) -> Iterator[Row]:
    random, trials = np.random.default_rng(0), options.trials
    covered, paired, pairs, panels = [], [], [], []
    for sizes, (correlation, repeats) in product(FAMILIES, DEPENDENCE):
        families = np.repeat(np.arange(len(sizes)), sizes)
        for rate in RATES:
            one, two = (
                outcomes(random, families, correlation, r, repeats, trials) for r in (rate, 0.8)
            )
            covered.append(coverage((mean_interval(s, families) for s in one), rate))
            if repeats == 1:
                found = (difference_interval(d, families) for d in one - two)
                paired.append(coverage(found, rate - 0.8))
        pair, panel = false_alarms(random, families, correlation, repeats, trials // 4)
        pairs, panels = [*pairs, pair], [*panels, panel]
    yield f"Coverage of a score, worst of {len(covered)} cases", f"{min(covered):.1%}", "≥ 93%"
    yield f"Coverage of a difference, worst of {len(paired)}", f"{min(paired):.1%}", "≥ 93%"
    yield (
        f"Two equal models differ in any slice, worst of {len(pairs)}",
        f"{max(pairs):.1%}",
        "≤ 5%",
    )
    yield (
        f"Four equal models are not all tied, worst of {len(panels)}",
        f"{max(panels):.1%}",
        "≤ 5%",
    )


def coverage(intervals, truth: float) -> float:
    return float(np.mean([each.low <= truth <= each.high for each in intervals]))


def false_alarms(random, families, correlation, repeats, trials) -> tuple[float, float]:
    """How often equal models are told apart, on three levels that each have these families."""
    every = np.concatenate([families + k * len(families) for k in range(len(LEVELS))])
    levels = np.repeat(list(LEVELS), len(families))
    labels = {"task_type": every % 3, "language": every % 2, "family": every, "level": levels}
    itemset = ItemSet(pa.table(labels), list(LEVELS), ScoringConfig(), "simulated")
    slices = cut(itemset.items, ("level", "task_type", "language"))
    rates, ones = np.repeat(list(LEVELS.values()), len(families)), np.ones(len(every), np.int32)
    models = {name: outcomes(random, every, correlation, rates, repeats, trials) for name in "abcd"}
    pairs, panels = [], []
    for trial in range(trials):
        panel = {name: Tally(own[trial], ones * 0, ones * 0, ones) for name, own in models.items()}
        records = compare_pair(itemset, {name: panel[name] for name in "ab"}, slices, 0.05)
        pairs.append(any(record["verdict"] in (BETTER, WORSE) for record in records))
        panels.append(any(record["rank"] > 1 for record in rank_panel(itemset, panel, slices[:1])))
    return float(np.mean(pairs)), float(np.mean(panels))


def published(options: argparse.Namespace) -> Iterator[Row]:
    for name in PANELS[:2]:
        with TemporaryDirectory() as root:
            project = public_project(Path(root), options.data, [name], sample={"size": "all"})
            draft = build(project, "freeze").build("freeze")
            table = api.score(options.data / name / "results.csv.gz", draft, by=["overall"])
        theirs = pd.read_csv(options.data / name / "models.csv", index_col="model")["published_acc"]
        gap = (100 * table.set_index("model")["score"] - theirs).abs().max(skipna=False)
        yield f"{name}: largest gap from {len(theirs)} published accuracies", f"{gap:.2f}", "≤ 0.25"


def compact(options: argparse.Namespace) -> Iterator[Row]:
    """A quarter of the models are held out. A random 100's squared error is known exactly."""
    ratios = []
    for name in PANELS:
        results = pd.read_csv(options.data / name / "results.csv.gz", lineterminator="\n")
        table = results.pivot_table(index="item_id", columns="model", values="correct")
        for strongest in (False, True):
            ratio, covered, error = held_out(table, options.draws, strongest)
            ratios += [] if strongest else [ratio]
            who = "strongest" if strongest else "random"
            yield f"{name}, {who} held out: MSE over a random 100's", f"{ratio:.2f}", "≤ 1"
            yield (
                "… coverage; mean absolute error in points",
                f"{covered:.1%}; {error:.1f}",
                "≥ 93%",
            )
    yield "Mean of the three, random held out", f"{np.mean(ratios):.2f}", "≤ 0.5"


def held_out(table: pd.DataFrame, draws: int, strongest: bool) -> tuple[float, float, float]:
    scores, size = table.to_numpy(float), len(table)
    items = pa.table({"id": table.index, "level": ["unrated"] * size, "task_type": ["any"] * size})
    # Only a run that is whole has a true score to be held against.
    whole = np.flatnonzero(~np.isnan(scores).any(axis=0))
    random, errors, chance, covered = np.random.default_rng(2027), [], [], []
    for seed in range(draws):
        order = np.argsort(
            -scores[:, whole].mean(axis=0) if strongest else random.random(len(whole))
        )
        held = whole[order[: scores.shape[1] // 4]]
        rows, weights = draw_compact(items, np.delete(scores, held, axis=1), 100, seed)
        for own in scores[:, held].T:
            found = estimate(own[rows], weights, size)
            errors.append(found.value - own.mean())
            chance.append(own.var(ddof=1) / 100 * (1 - 100 / size))
            covered.append(found.low <= own.mean() <= found.high)
    ratio = np.mean(np.square(errors)) / np.mean(chance)
    return float(ratio), float(np.mean(covered)), 100 * float(np.mean(np.abs(errors)))


def speed(options: argparse.Namespace) -> Iterator[Row]:
    seconds = [timings(size) for size in (options.size // 10, options.size)]
    for name, large in seconds[1].items():
        figure = f"{large:.2f} s, {large / seconds[0][name]:.1f}× a tenth's"
        yield f"{name}, {options.size:,} items and two models", figure, "≤ 12×"


def timings(size: int) -> dict[str, float]:
    random, numbers = np.random.default_rng(0), np.arange(size)
    words = (pd.Series(random.integers(0, 2**40, size)).map("{:x} ".format) for _ in range(6))
    items = pd.DataFrame(
        {"id": numbers, "prompt": sum(words, pd.Series(["Count "] * size)), "answer": numbers % 997}
    )
    replies = (items["answer"] + (random.random(size) < rate) for rate in (0.3, 0.4))
    results = pd.concat(
        pd.DataFrame({"item_id": numbers, "model": model, "answer": said})
        for model, said in zip("ab", replies, strict=True)
    )
    calls = {
        "score": lambda: api.score("results.csv"),
        "compare": lambda: api.compare("results.csv"),
        "compare --from": lambda: api.compare_versions("draft", "draft", "results.csv"),
        "compact": lambda: api.compact("draft", "results.csv"),
    }
    with TemporaryDirectory() as root, chdir(root):
        Path("data/sources").mkdir(parents=True)
        items.assign(task_type=numbers % 5).to_csv("data/sources/items.csv", index=False)
        results.to_csv("results.csv", index=False)
        sources = {"made": {"path": "data/sources/items.csv"}}
        build(make_project(Path.cwd(), sources, sample={"size": "all"}), "freeze")
        seconds = {}
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            seconds[name] = time.perf_counter() - start
    return seconds


PARTS = {part.__name__: part for part in (simulation, published, compact, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), metavar="PART")
    parser.add_argument("--trials", type=int, default=1200, help="per simulated case")
    parser.add_argument("--draws", type=int, default=400, help="compact sets per panel")
    parser.add_argument("--size", type=int, default=100_000, help="items in the speed test")
    parser.add_argument("--data", type=Path, default=PUBLIC_DATA)
    given = parser.parse_args()
    rows = [row for name in given.parts for row in PARTS[name](given)]
    print(markdown_table(["measure", "figure", "target"], rows))
