"""Made-up items and results."""

import json
import os
from contextlib import chdir

import pandas as pd
from typer.testing import CliRunner

from evalstrata.cli import make_app
from evalstrata.core.digests import json_digest

STEPS = {"easy": 1, "medium": 3, "hard": 9}


def sums(count=60):
    """Item `qNN` has the key NN, and words of its own, so that it has no look-alike."""
    items = []
    for n in range(count):
        words = " ".join(json_digest([n, k])[:7] for k in range(8))
        level = list(STEPS)[n % 3]
        items.append(
            {
                "id": f"q{n:02}",
                "prompt": f"Count {words}.",
                "answer": str(n),
                "scorer": "number",
                "task_type": ("math", "规划")[n % 2],
                "skills": ["counting", "sorting"][: n % 3],
                "language": "en",
                "difficulty_signals": {"reasoning_steps": STEPS[level]},
            }
        )
    return items


def answers(model, right, count=60):
    """A model that gives the key where `right(n)` holds, and -1 elsewhere."""
    rows = [(f"q{n:02}", model, str(n) if right(n) else "-1") for n in range(count)]
    return pd.DataFrame(rows, columns=["item_id", "model", "answer"])


def frame(count=60):
    return pd.DataFrame(sums(count)).assign(level=[list(STEPS)[n % 3] for n in range(count)])


def save(workspace, *tables, name="results.csv"):
    return workspace.write(name, pd.concat(tables).to_csv(index=False))


def invoke(folder, *arguments):
    """Run a command in this process. A refusal is raised as it is."""
    with chdir(folder):
        done = CliRunner().invoke(make_app(), [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def invoke_json(folder, *arguments):
    return json.loads(invoke(folder, *arguments, "--json").stdout)


def command(root, *arguments):
    """Run a command as the whole work of a child process."""
    os.chdir(root)
    make_app()(list(arguments), standalone_mode=False)


def row(records, model, field="overall", value="all"):
    (found,) = (r for r in records if (r["model"], r["slice"], r["value"]) == (model, field, value))
    return found
