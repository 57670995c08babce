"""Every stage and command, through DVC, the CLI and Python, beside plain pipelines.

    python benchmarks/whole_build.py example
    python benchmarks/whole_build.py scale --items 2000 100000 1000000 --kinds en-short zh-long
    python benchmarks/whole_build.py peer --items 1000000

Bytecode and kernels are compiled first. Pools are simulated; --seed makes new ones.
"""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Cost, timed

from evalstrata.core.dag import CODE_LINK, STAGES, pipeline
from evalstrata.core.yaml import dump_yaml

REPO = Path(__file__).resolve().parents[1]
KINDS = ["en-short", "zh-short", "en-long", "zh-long"]
PYTHON = sys.executable

# Outputs are touched so that DVC accepts the stage.
IDLE_STAGE = """
import sys, pathlib, pandas, pyarrow
for path in map(pathlib.Path, sys.argv[1:]):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(str(path))
"""
PLAIN_DEDUP = """
import pandas, datasketch
prompts = pandas.read_json("data/sources/pool.jsonl", lines=True)["prompt"]
index = datasketch.MinHashLSH(threshold=0.8, num_perm=128)
def shingles(text):
    words = text.lower().split()
    return [" ".join(pair).encode() for pair in zip(words, words[1:])]
for row, sketch in enumerate(datasketch.MinHash.generator(map(shingles, prompts), num_perm=128)):
    if not index.query(sketch):
        index.insert(row, sketch)
"""
NOTEBOOK = """
import evalstrata, pandas
columns = ["id", "prompt", "answer", "task_type"]
frame = pandas.read_parquet("data/build/ingest/items.parquet", columns=columns)
"""
PYTHON_CALLS = {
    "dedup": "evalstrata.dedup(frame)",
    "contamination": "evalstrata.contamination(frame, 'data/corpora')",
    "sample": "evalstrata.sample(frame, size=len(frame) // 100, balance={'task_type': 'equal'})",
    "agreement": "evalstrata.agreement(pandas.read_csv('data/annotations/simulated.csv'))",
    "score": "evalstrata.score(pandas.read_csv('scored.csv'), 'data/releases/1')",
}
RELEASE_RESULTS = """
import pandas
items = pandas.read_parquet("data/releases/1/items.parquet", columns=["id", "answer"])
items = items.rename(columns={"id": "item_id"})
answers = {f"m{n}": items["answer"].mask(items.index % n == 0, "0") for n in (2, 3, 5)}
runs = [items.assign(model=model, answer=answer) for model, answer in answers.items()]
pandas.concat(runs).to_csv("scored.csv", index=False)
"""


def table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def example_project(root: Path) -> Path:
    timed("evalstrata", "init", root)
    shutil.copy(REPO / "params.yaml", root)
    for name in ("sources", "corpora", "evidence", "annotations"):
        shutil.copytree(REPO / "data" / name, root / "data" / name, dirs_exist_ok=True)
    return root


def idle_project(root: Path) -> Path:
    example_project(root)
    (root / "idle.py").write_text(IDLE_STAGE)
    stages = pipeline()["stages"]
    for name, stage in stages.items():
        outputs = [out for kind in ("outs", "metrics", "plots") for out in stage.get(kind, [])]
        paths = [out if isinstance(out, str) else next(iter(out)) for out in outputs]
        inside = [f"{each}.json" for each in STAGES] if name == "params" else ["items"]
        files = [
            f"{p}/{file}" if "." not in p else p for p in paths if p != CODE_LINK for file in inside
        ]
        stage["cmd"] = " ".join(["python idle.py", *files])
    (root / "dvc.yaml").write_text(dump_yaml({"stages": stages}))
    return root


def example(scratch: Path) -> None:
    ours, idle = example_project(scratch / "ours"), idle_project(scratch / "idle")
    rows = []

    def compare(name: str, own: Cost, peer: Cost, target: str) -> None:
        ratio = f"{own.seconds / peer.seconds:.2f}×"
        rows.append([name, f"{own.seconds:.2f} s", f"{peer.seconds:.2f} s", ratio, target])

    rebuilds = [timed("dvc", "repro", "--force", cwd=root, repeats=3) for root in (ours, idle)]
    compare("Full rebuild", *rebuilds, "≤ 2×")
    no_change = [timed("dvc", "repro", cwd=root, repeats=5) for root in (ours, idle)]
    compare("`dvc repro`, nothing changed", *no_change, "≤ 1.5×")
    pandas = timed(PYTHON, "-c", "import pandas", repeats=5)
    for *command, target in (
        ("--help", "≤ 1×"),
        ("why", "maths-en-001", "≤ 3×"),
        ("verify", "data/build/freeze", "≤ 3×"),
    ):
        compare(
            f"`{command[0]}`", timed("evalstrata", *command, cwd=ours, repeats=5), pandas, target
        )
    table(["Measure", "evalstrata", "Peer", "Ratio", "Target"], rows)


def simulated(root: Path, size: int, kind: str, seed: int) -> Cost:
    """Make a project and return the cost of importing its results."""
    timed("evalstrata", "init", root)
    arguments = f"pathlib.Path({str(root)!r}), {size}, *{kind.split('-')}, {seed}"
    code = f"import pathlib, simulated_project; simulated_project.write_inputs({arguments})"
    timed(PYTHON, "-c", code, cwd=REPO / "benchmarks")
    return timed("evalstrata", "pilot", "import", "--simulated", "results.csv", cwd=root)


def every_step(root: Path, size: int, kind: str, seed: int) -> dict[str, Cost]:
    costs = {"`pilot import`": simulated(root, size, kind, seed)}

    def cli(name: str, *rest: str) -> None:
        costs[f"`{name}`"] = timed("evalstrata", *name.split(), *rest, cwd=root)

    timed("dvc", "add", "data/sources/pool.jsonl", "data/corpora/simulated.jsonl", cwd=root)
    cli("check")
    for stage in STAGES:
        cli(f"stage {stage}")
    # Or the scan would resume from the one above.
    shutil.rmtree(root / ".evalstrata")
    costs["`dvc repro`"] = timed("dvc", "repro", cwd=root)
    costs["`dvc repro`, no change"] = timed("dvc", "repro", cwd=root)
    cli("why", "q7")
    cli("pilot plan")
    timed("git", "add", "--all", cwd=root)
    cli("publish", "--waive", "Timing.")
    cli("verify", "data/releases/1")
    cli("diff", "1", "draft")
    cli("export", "--release", "1", "-o", "tasks")
    timed(PYTHON, "-c", RELEASE_RESULTS, cwd=root)
    cli("score", "scored.csv")
    cli("compare", "scored.csv")
    cli("decide", "q7", "keep", "--reason", "Timing.")
    for name, call in PYTHON_CALLS.items():
        costs[f"Python `{name}`"] = timed(PYTHON, "-c", NOTEBOOK + call, cwd=root)
    shutil.rmtree(root)
    return costs


def scale(scratch: Path, sizes: list[int], kinds: list[str], seed: int) -> None:
    for kind in kinds:
        columns = [every_step(scratch / "set", size, kind, seed) for size in sizes]
        rows = [[step, *(costs[step] for costs in columns)] for step in columns[0]]
        table([kind, *(f"{size:,} items" for size in sizes)], rows)


def peer(scratch: Path, size: int, seed: int) -> None:
    simulated(scratch, size, "en-short", seed)
    ours, plain = timed("dvc", "repro", cwd=scratch), timed(PYTHON, "-c", PLAIN_DEDUP, cwd=scratch)
    row = [f"{size:,}", ours, plain, f"{plain.seconds / ours.seconds:.2f}×", "≥ 2×"]
    table(["Items", "Whole DAG", "pandas and datasketch", "Faster by", "Target"], [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["example", "scale", "peer"])
    parser.add_argument("--items", type=int, nargs="+", default=[2000, 100_000, 1_000_000])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    timed(PYTHON, "-m", "compileall", "-q", REPO / "pipeline")
    with TemporaryDirectory() as folder:
        timed("dvc", "repro", cwd=example_project(Path(folder, "warm-up")))
        if options.part == "example":
            example(Path(folder))
        elif options.part == "scale":
            scale(Path(folder), options.items, options.kinds, options.seed)
        else:
            peer(Path(folder, "set"), max(options.items), options.seed)
