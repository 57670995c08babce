"""Time the freeze stage, `verify` and `diff` on made-up items, all of which are released.

Usage: python benchmarks/releases.py [ITEMS]
"""

import json
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import timed

from evalstrata.core.dag import STAGES
from evalstrata.core.yaml import dump_yaml
from evalstrata.text.escape import markdown_table

SMALL = 2_000
TOOL = [sys.executable, "-m", "evalstrata"]
# The peer: pandas only writes the same items as JSONL and Parquet, and hashes the JSONL.
PLAIN_SCRIPT = """
import hashlib, pandas
items = pandas.read_parquet("data/build/freeze/items.parquet")
lines = items.to_json(orient="records", lines=True, force_ascii=False).encode()
open("plain.jsonl", "wb").write(lines)
items.to_parquet("plain.parquet")
hashlib.sha256(lines).hexdigest()
"""


def write_project(root: Path, size: int) -> None:
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghiklmnoprstu", k=5)) for _ in range(5000)]
    characters = [chr(0x4E00 + n) for n in range(2500)]
    (root / "data/sources").mkdir(parents=True)
    with (root / "data/sources/made_up.jsonl").open("w", encoding="utf-8") as file:
        for n in range(size):
            prompt = (
                " ".join(rng.choices(words, k=30))
                if n % 2
                else "".join(rng.choices(characters, k=50))
            )
            item = {"id": n, "prompt": prompt, "answer": str(rng.randrange(1000))}
            if n % 3 == 0:
                item |= {"choices": rng.sample(words, 4), "answer": rng.choice("ABCD")}
            item["difficulty_signals"] = {"reasoning_steps": rng.randrange(1, 10)}
            file.write(json.dumps(item, ensure_ascii=False) + "\n")
    params = {
        "release": {"name": "made-up", "version": "1", "date": "2027-01-02", "reason": "Timing."},
        "sources": {"made_up": {"path": "data/sources/made_up.jsonl", "license": "MIT"}},
    }
    (root / "params.yaml").write_text(dump_yaml(params), encoding="utf-8")


def main(size: int) -> None:
    small = size <= SMALL
    repeats = 5 if small else 1
    with TemporaryDirectory() as folder:
        root = Path(folder)
        write_project(root, size)
        for stage in STAGES["freeze"].after:
            timed(*TOOL, "stage", stage, cwd=root)
        importing, _ = timed(sys.executable, "-c", "import pandas", repeats=5)
        commands = {
            "freeze": ([*TOOL, "stage", "freeze"], "≤ 2× importing" if small else "≤ 4 GB"),
            "pandas writing the items": ([sys.executable, "-c", PLAIN_SCRIPT], "peer"),
            "verify": ([*TOOL, "verify", "draft"], "≤ 3× importing" if small else ""),
            "diff": ([*TOOL, "diff", "draft", "draft"], ""),
        }
        rows = []
        for name, (command, target) in commands.items():
            seconds, memory = timed(*command, cwd=root, repeats=repeats)
            figure = (
                f"{seconds:.2f} s, {seconds / importing:.1f}× importing pandas, {memory:.2f} GB"
            )
            rows.append((f"{name}, {size:,} items", figure, target))
    print(markdown_table(["Measure", "Figure", "Target"], rows))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else SMALL)
