"""Simulated items and results for a workspace."""

import csv
import hashlib
from io import StringIO

import numpy as np

from evalstrata.commands.pilot_import import import_results
from evalstrata.evidence.runs import Reading

SIGNALS = {
    "easy": {"reasoning_steps": 1},
    "medium": {"reasoning_steps": 4},
    "hard": {"reasoning_steps": 4, "hard_constraints": 3},
}


def item(name, level="easy", **fields):
    """An item unlike any other, whose key is 7."""
    words = " ".join(hashlib.sha256(f"{name}:{n}".encode()).hexdigest()[:8] for n in range(6))
    return {
        "id": name,
        "prompt": f"{words}?",
        "answer": "7",
        "task_type": "math",
        "language": "en",
        "difficulty_signals": SIGNALS[level],
        **fields,
    }


def graded_items(each=20, prefix="", **fields):
    return [item(f"{prefix}{level}{n}", level, **fields) for level in SIGNALS for n in range(each)]


def simulated_answers(items, models, seed=0, difficulty=None):
    """Rasch outcomes. No two wrong answers are alike."""
    rng = np.random.default_rng(seed)
    difficulty = difficulty or {"easy": -2.5, "medium": -0.5, "hard": 1.5}
    rows = []
    for each in items:
        level = next(name for name in SIGNALS if SIGNALS[name] == each["difficulty_signals"])
        for place, ability in enumerate(np.linspace(-1.5, 1.5, len(models))):
            passed = rng.logistic() < ability - difficulty[level]
            rows.append((each["id"], models[place], "7" if passed else str(100 + place)))
    return rows


def names(count, prefix="m"):
    return [f"{prefix}{n:02}" for n in range(count)]


def answer(workspace, rows, header=("item_id", "model", "answer"), name=None):
    text = StringIO()
    csv.writer(text).writerows([header, *rows])
    path = workspace.write("results.csv", text.getvalue())
    import_results(workspace.project, [path], Reading(), facts={}, name=name)
    return workspace
