"""Level separation, IRT against girth, and the stage's speed. Needs girth.

python benchmarks/calibration.py [ITEMS [DATA]]

ITEMS is the size of the simulated pilot, 12,000 by default; girth is timed on a fortieth of it.
"""

import json
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import girth
import numpy as np
import pandas as pd
from public_panels import PUBLIC_DATA, build, make_project, public_project

from evalstrata.commands.pilot_import import import_results
from evalstrata.core.config.calibrate import CalibrateConfig
from evalstrata.difficulty.calibration.levels import separation
from evalstrata.evidence.runs import Reading
from evalstrata.stages.build import run_stage
from evalstrata.stats.irt import fit_two_parameter, logistic
from evalstrata.text.escape import markdown_table

MODELS, TRIALS = 50, 2000
# The default rule counts at most four steps, which would leave GSM8K two levels.
BY_STEPS = {"signals": {"reasoning_steps": {}}, "levels": {"easy": 2, "medium": 4, "hard": None}}


def simulate(items: int, models: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    slope, difficulty = rng.lognormal(0, 0.4, items), rng.normal(size=items)
    ability = rng.normal(size=models)
    ability = (ability - ability.mean()) / ability.std()
    chance = logistic(slope[:, None] * (ability - difficulty[:, None]))
    return (rng.random(chance.shape) < chance).astype(int), slope, difficulty


def gsm8k_separation(data: Path) -> list[tuple[str, str, str]]:
    with TemporaryDirectory() as folder:
        project = public_project(Path(folder), data, ["gsm8k"], difficulty=BY_STEPS)
        manifest = build(project, "calibrate").manifest("calibrate")
        items = project.table("calibrate", ["level", "pass_rate"]).to_pandas()
    rates = ", ".join(f"{each['level']} {each['pass_rate']:.3f}" for each in manifest["levels"])
    items = items.assign(rate=items["pass_rate"], family=items.index, suspect=False)
    rng, config, levels = np.random.default_rng(0), CalibrateConfig(), list(BY_STEPS["levels"])
    trials = [
        separation(items.assign(tested_level=rng.permutation(items["level"])), levels, config)
        for _ in range(TRIALS)
    ]
    whole = np.mean([trial["verdict"] == "separate" for trial in trials])
    some = np.mean([any(p["verdict"] == "separate" for p in trial["pairs"]) for trial in trials])
    return [
        ("GSM8K, 44 models", f"{manifest['separation']['verdict']} ({rates})", "separate"),
        ("Shuffled levels: said to separate", f"{whole:.1%}", "5% at most"),
        ("Shuffled levels: any pair said to", f"{some:.1%}", "5% at most"),
    ]


def against_girth(items: int, models: int) -> list[tuple[str, str, str]]:
    passed, slope, difficulty = simulate(items, models, seed=0)
    start = perf_counter()
    ours = fit_two_parameter(passed.astype(float))
    middle = perf_counter()
    with warnings.catch_warnings(action="ignore"):
        theirs = girth.twopl_mml(passed)
    end = perf_counter()

    def errors(truth: np.ndarray, *estimates: np.ndarray) -> str:
        return " against ".join(f"{np.sqrt(np.mean((e - truth) ** 2)):.3f}" for e in estimates)

    shape, lower = f"{items:,} items × {models:,} models", "no more than girth"
    return [
        (f"{shape}: difficulty RMSE", errors(difficulty, ours[1], theirs["Difficulty"]), lower),
        (f"{shape}: discrimination RMSE", errors(slope, ours[0], theirs["Discrimination"]), lower),
        (f"{shape}: times girth's speed", f"{(end - middle) / (middle - start):,.0f}", "2"),
    ]


def stage_speed(items: int) -> list[tuple[str, str, str]]:
    passed, _, difficulty = simulate(items, MODELS, seed=1)
    rng = np.random.default_rng(1)
    scores = np.clip(np.rint(4.5 + 2 * difficulty + rng.normal(size=items)), 0, 9)
    pool = [
        {
            "id": f"q{n}",
            "prompt": " ".join(rng.bytes(4).hex() for _ in range(8)),
            "answer": "0",
            "difficulty_signals": {"reasoning_steps": int(score)},
        }
        for n, score in enumerate(scores)
    ]
    answers = np.where(passed, 0, rng.integers(1, 20, passed.shape))
    results = pd.DataFrame(answers, pd.Index([each["id"] for each in pool], name="item_id"))
    results = results.add_prefix("m").stack().rename_axis(["item_id", "model"]).rename("answer")
    with TemporaryDirectory() as folder:
        root, source = Path(folder), "data/sources/simulated.jsonl"
        rule = {"signals": BY_STEPS["signals"]}
        project = make_project(root, {"simulated": {"path": source}}, difficulty=rule)
        (root / source).parent.mkdir(parents=True)
        (root / source).write_text("\n".join(map(json.dumps, pool)))
        results.to_csv(root / "results.csv")
        import_results(build(project, "tag"), [root / "results.csv"], Reading(), facts={})
        start = perf_counter()
        run_stage(project, "calibrate")
        build_time = perf_counter() - start
    return [(f"The stage, {items:,} items × {MODELS} models", f"{build_time:.1f} s", "seconds")]


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 12_000
    data = Path(sys.argv[2]) if len(sys.argv) > 2 else PUBLIC_DATA
    rows = [
        *(gsm8k_separation(data) if data.is_dir() else []),
        *against_girth(max(size // 40, 20), MODELS),
        *against_girth(100, 300),
        *against_girth(30, 1000),
        *stage_speed(size),
    ]
    print(markdown_table(["Measure", "Figure", "Target"], rows))
