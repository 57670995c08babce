"""Ingest against pandas merely reading the same file, each in a new process.

Usage: python benchmarks/ingest.py [ROWS]
"""

import csv
import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import timed

TARGET = 3
WORDS = ("the", "of", "a", "how", "many", "what", "train", "garden", "price", "each", "more")
HAN = "小明有个苹果每天买了多少元还剩下列说法正确的是一共需要几种方案"
RELEASE = {"name": "bench", "version": "1", "date": "2027-01-02", "reason": "Timing."}
LETTERS = ["A", "B", "C", "D"]
VALIDATE = """
from evalstrata.core.project import Project
from evalstrata.stages.ingest import read_pool
read_pool(Project.find())
"""
WORK = {
    "Read and validate": ("-c", VALIDATE),
    "Ingest stage, with Parquet and digests": ("-m", "evalstrata", "stage", "ingest"),
}


def items(count: int) -> Iterator[dict[str, object]]:
    """Half English and half Chinese; half with options; half with no id."""
    draw = random.Random(17)
    for number in range(count):
        stock, space = (WORDS, " ") if number % 2 else (HAN, "")
        with_options = number % 4 < 2
        yield {
            "id": f"q{number}" if number % 8 < 4 else None,
            "prompt": f"{space.join(draw.choices(stock, k=draw.randint(15, 60)))} {number}?",
            "choices": [space.join(draw.choices(stock, k=4)) for _ in LETTERS] * with_options,
            "answer": draw.choice(LETTERS) if with_options else draw.randint(0, 9999),
            "task_type": draw.choice(["math", "planning", "extraction"]),
            "reasoning_steps": draw.randint(1, 6),
            "origin": f"batch {number % 50}",
        }


def write_jsonl(path: Path, count: int) -> dict[str, object]:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(item, ensure_ascii=False) + "\n" for item in items(count))
    return {}


def write_csv(path: Path, count: int) -> dict[str, object]:
    with path.open("w", encoding="utf-8", newline="") as file:
        names = [name for name in next(items(1)) if name != "choices"]
        writer = csv.DictWriter(file, [*names, *LETTERS], extrasaction="ignore")
        writer.writeheader()
        for item in items(count):
            writer.writerow(item | dict(zip(LETTERS, item["choices"], strict=False)))
    return {"fields": {"choices": LETTERS}}


def main(count: int) -> None:
    print("| Measure | Figure | Target |\n|---|---|---|")
    for name, write, read in (
        ("items.jsonl", write_jsonl, "read_json({!r}, lines=True)"),
        ("items.csv", write_csv, "read_csv({!r})"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            root, path = Path(folder), f"data/sources/{name}"
            (root / path).parent.mkdir(parents=True)
            source = {"path": path, **write(root / path, count)}
            params = {"release": RELEASE, "sources": {"bench": source}}
            (root / "params.yaml").write_text(json.dumps(params))
            reading = f"import pandas; pandas.{read.format(path)}"
            theirs, _ = timed(sys.executable, "-c", reading, cwd=root, repeats=2)
            for work, arguments in WORK.items():
                ours, peak = timed(sys.executable, *arguments, cwd=root, repeats=2)
                print(
                    f"| {work}, {count:,} rows of {name} | {ours:.1f} s, {peak:.1f} GB; "
                    f"{ours / theirs:.2f}× pandas ({theirs:.1f} s) | ≤ {TARGET}×, ≤ 4 GB |"
                )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
