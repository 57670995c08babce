"""What the lm-eval task beside this file calls."""

from pathlib import Path
from runpy import run_path
from typing import Any

import datasets

# By path: a harness may load several exports, whose modules have the same names.
export = run_path(str(Path(__file__).with_name("exported.py")))


def load(**_: Any) -> dict[str, datasets.Dataset]:
    system = export["TASK"]["protocol"]["system"] or ""
    rows = [
        export["carried"](item)
        | {"input": item["input"], "target": item["target"], "system": system}
        for item in export["ITEMS"].values()
    ]
    return {"test": datasets.Dataset.from_list(rows)}


def judge(doc: dict[str, str], results: list[str]) -> dict[str, float]:
    return {"acc": float(export["judge"](doc["item_id"], results[0]).outcome == "correct")}
