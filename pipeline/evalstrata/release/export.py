"""A release as tasks that lm-eval, Inspect and Lighteval run with our ids, prompts and rules."""

import re
import shutil
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from ruamel.yaml.comments import TaggedScalar

from evalstrata.core.digests import canonical_json, json_digest
from evalstrata.core.yaml import dump_yaml
from evalstrata.files.atomic import json_text

FORMAT = 1
TASK_FILE = "task.json"
COLUMNS = [
    *("id", "input", "answer", "also_accepted", "choices", "scorer"),
    *("question_hash", "level", "task_type", "language"),
]

_PACKAGE = Path(__file__).resolve().parents[1]
_SCORER_FILES = (
    "__init__.py",
    "core/__init__.py",
    "core/errors.py",
    "core/names.py",
    "core/version.py",
)


def task_name(name: str, version: str) -> str:
    """Harnesses split task names at punctuation."""
    return re.sub(r"\W", "_", f"{name}_{version}")


def write_tasks(folder: Path, items: pa.Table, about: dict[str, Any]) -> None:
    """`about` has the `task` name, `scoring` rules and `protocol`.

    The Python files are copied as they are and read their data at run time, so no user's text is
    ever pasted into code or a template.
    """
    (folder / "ids").mkdir(parents=True)
    for template in (_PACKAGE / "templates/export").glob("*.py"):
        shutil.copyfile(template, folder / template.name)
    for file in (*(_PACKAGE / name for name in _SCORER_FILES), *_PACKAGE.glob("scoring/*.py")):
        copy = folder / "lib" / file.relative_to(_PACKAGE.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)

    items = items.select(COLUMNS).rename_columns({"id": "item_id", "answer": "target"})
    with (folder / "items.jsonl").open("wb") as lines:
        for batch in items.to_batches(10_000):
            lines.writelines(canonical_json(row).encode() + b"\n" for row in batch.to_pylist())
    # Lighteval loads through `datasets`, whose cache tells two folders apart only by file name.
    name = f"test-{json_digest(items['item_id'].to_pylist())[:16]}.parquet"
    pq.write_table(items.select(["item_id"]), folder / "ids" / name)
    (folder / "lm_eval_task.yaml").write_bytes(dump_yaml(_lm_eval_task(about)).encode())
    (folder / ".gitignore").write_bytes(b"# Questions and keys stay out of Git.\n*\n")
    (folder / TASK_FILE).write_bytes(json_text({"format": FORMAT, **about}).encode())


def _lm_eval_task(about: dict[str, Any]) -> dict[str, Any]:
    decoding = {k: v for k, v in about["protocol"]["decoding"].items() if v is not None}
    # lm-eval has one seed for a whole run.
    decoding.pop("seed", None)
    if "max_tokens" in decoding:
        decoding["max_gen_toks"] = decoding.pop("max_tokens")
    return {
        "task": about["task"],
        "custom_dataset": TaggedScalar("lm_eval_hooks.load", tag="!function"),
        "test_split": "test",
        "output_type": "generate_until",
        # A bare field name is looked up; anything else would be rendered as a template.
        "description": "system",
        "doc_to_text": "input",
        "doc_to_target": "target",
        "generation_kwargs": {
            "until": [],
            "do_sample": bool(decoding.get("temperature")),
            **decoding,
        },
        "process_results": TaggedScalar("lm_eval_hooks.judge", tag="!function"),
        "metric_list": [{"metric": "acc", "aggregation": "mean", "higher_is_better": True}],
        "metadata": {"version": about["version"]},
    }
