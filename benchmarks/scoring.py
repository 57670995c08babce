"""Agreement of our scorers with ZeroEval's verdicts on whole replies, and the speed of judging.

Usage: python benchmarks/scoring.py [RESULTS]   (default 600,000; public data from ../shared/data)
"""

import ast
import gzip
import json
import re
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from timing import seconds_for

from evalstrata.commands.pilot_import import import_results
from evalstrata.core.project import Project
from evalstrata.core.yaml import dump_yaml
from evalstrata.evidence.runs import Reading
from evalstrata.scoring.scorers import score_reply
from evalstrata.stages.build import run_stage
from evalstrata.stages.evidence import load_responses
from evalstrata.text.escape import markdown_table

DATA = Path(__file__).resolve().parents[2] / "shared/data"
SETS = {
    "gsm8k": ("test_with_ids.jsonl", "number", lambda item: item["answer"].split("#### ")[1]),
    "cruxeval": ("cruxeval.jsonl", "literal", lambda item: item["output"]),
}
OURS = "not shown to be their fault"


def whole_replies(name):
    """Each reply, with its key and ZeroEval's answer and verdict."""
    file, _, key_of = SETS[name]
    items = [json.loads(line) for line in (DATA / name / file).read_bytes().splitlines()]
    theirs = pd.read_csv(DATA / name / "results.csv.gz", dtype=str, keep_default_na=False)
    theirs = theirs.set_index(["model", "item_id"]).to_dict("index")
    for path in sorted((DATA / name / "raw_replies").glob("*.json.gz")):
        for record in json.loads(gzip.decompress(path.read_bytes())):
            item = items[int(record["session_id"].partition("#")[2])]
            result = theirs[path.name.removesuffix(".json.gz"), item["id"]]
            yield record["output"][0], key_of(item), result["answer"], result["correct"] == "1"


def their_fault(scorer, key, answer, passed):
    """Why their verdict is wrong, shown from their own extracted answer without our scorers."""
    if passed:
        return None
    if scorer == "number":
        result = re.fullmatch(r".+= ?\$?([\d.]+)", answer)
        if result and float(result[1]) == float(key.replace(",", "")):
            return "they took the first number of a calculation that ends in the key"
        return None
    if answer == ast.literal_eval(key):
        return "they compared a string with its escaped spelling"
    with suppress(ValueError, SyntaxError):
        if ast.literal_eval(answer.strip()) == ast.literal_eval(key):
            return "they compared text; Python finds the values equal (spacing, quotes, order)"
    return None


def agreement(name):
    scorer, kinds, total = SETS[name][1], Counter(), 0
    for reply, key, answer, passed in whole_replies(name):
        total += 1
        if (score_reply(reply, key, scorer).outcome == "correct") != passed:
            kinds[their_fault(scorer, key, answer, passed) or OURS] += 1
    excused = kinds.total() - kinds[OURS]
    yield f"{name}: agreement on {total:,} replies", f"{1 - kinds.total() / total:.2%}", ""
    yield f"{name}: without their faults", f"{1 - kinds[OURS] / (total - excused):.2%}", "≥ 99%"
    yield from ((f"{name}: {kind}", count, "") for kind, count in kinds.most_common())


def against_math_verify():
    from math_verify import parse, verify

    replies = [(reply, key) for reply, key, *_ in whole_replies("gsm8k")]
    ours = seconds_for(lambda: [score_reply(reply, key, "number") for reply, key in replies])
    theirs = seconds_for(lambda: [verify(parse(key), parse(reply)) for reply, key in replies])
    yield "GSM8K replies a second: ours", f"{len(replies) / ours:,.0f}", ""
    yield "GSM8K replies a second: Math-Verify", f"{len(replies) / theirs:,.0f}", ""
    yield "ours against Math-Verify", f"{theirs / ours:.1f}×", "≥ 2×"


def simulated_panel(root, size, models=50):
    """Items with number keys, and models that get 70% right and err in one of five ways."""
    random, keys = np.random.default_rng(0), np.arange(max(size // models, 1))
    (root / "data/sources").mkdir(parents=True)
    items = pd.DataFrame(
        {"id": keys, "prompt": [f"Count to {key}." for key in keys], "answer": keys}
    )
    items.to_csv(root / "data/sources/s.csv", index=False)
    release = {"name": "b", "version": "1", "date": "2027-01-01", "reason": "Benchmark."}
    params = {"release": release, "sources": {"s": {"path": "data/sources/s.csv"}}}
    (root / "params.yaml").write_text(dump_yaml(params))
    ids = np.tile(keys, models)
    errors = random.integers(1, 6, len(ids)) * (random.random(len(ids)) > 0.7)
    results = {"item_id": ids, "model": np.repeat(range(models), len(keys)), "answer": ids + errors}
    pd.DataFrame(results).to_csv(root / "results.csv", index=False)
    run_stage(Project(root), "ingest")
    return Project(root)


def at_scale(size):
    with tempfile.TemporaryDirectory() as folder:
        project = simulated_panel(Path(folder), size)
        table = [project.root / "results.csv"]
        seconds = seconds_for(lambda: import_results(project, table, Reading(), facts={}))
        yield f"import {size:,} simulated results", f"{seconds:.1f} s", ""
        seconds = seconds_for(lambda: load_responses(project, project.table("ingest")))
        yield "load and judge them", f"{seconds:.1f} s", "seconds"


if __name__ == "__main__":
    # The race goes first, while no cache holds these replies.
    race = list(against_math_verify())
    rows = [row for name in SETS for row in agreement(name)]
    rows += [*race, *at_scale(int(sys.argv[1]) if sys.argv[1:] else 600_000)]
    print(markdown_table(["Measure", "Figure", "Target"], rows))
