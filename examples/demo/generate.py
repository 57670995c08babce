"""Write the repository's own dataset into a project: python examples/demo/generate.py [DIR]"""

import csv
import json
import subprocess
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pool
import simulate
from wording import Item

SEED = 2027


def write_jsonl(path: Path, rows: list[Item]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode())


def write_csv(path: Path, rows: list[Item]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main(root: Path) -> None:
    random = Random(SEED)
    items = pool.generated(random)
    write_jsonl(root / "data/sources/submitted.jsonl", pool.submitted(items, random))
    write_jsonl(root / "data/corpora/simulated-web.jsonl", pool.corpus(items, random))
    labels = simulate.labels(random.sample(items, 240), random)
    write_csv(root / "data/annotations/simulated-labels.csv", labels)
    replies = simulate.replies([item for item in items if int(item["id"][-3:]) <= 30], random)

    [miskeyed] = (item for item in items if item["id"] == pool.WRONG_KEY)
    for reply in replies:
        if reply["item_id"] == pool.WRONG_KEY:
            reply["answer"] = miskeyed["answer"]
    miskeyed["answer"] = str(int(miskeyed["answer"]) + 100)
    write_jsonl(root / "data/sources/generated.jsonl", items)

    with TemporaryDirectory() as scratch:
        table = Path(scratch, "simulated-pilot.csv")
        write_csv(table, replies)
        command = [sys.executable, "-m", "evalstrata", "pilot", "import", "--simulated", str(table)]
        subprocess.run(command, cwd=root, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
