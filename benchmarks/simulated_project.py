"""A project of simulated items, results, labels and training text, at any size."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.yaml import dump_yaml

TASKS = ["extraction", "planning", "code", "maths", "format", "tools"]
WORDS = {"short": (15, 45), "long": (100, 200)}
MODELS = 6


def texts(random: np.random.Generator, count: int, language: str, length: str) -> pa.Array:
    """Words of Zipf-like frequency, with numbers and punctuation among them."""
    if language == "zh":
        vocabulary = [chr(0x4E00 + n) for n in range(5000)]
    else:
        syllables = [c + v for c in "bcdfghklmnprstvw" for v in "aeiou"]
        spelling = np.random.default_rng(0).integers(len(syllables), size=(30_000, 3))
        vocabulary = ["".join(syllables[s] for s in word[: 2 + word[0] % 2]) for word in spelling]
    vocabulary[3::40] = [
        f"{n + 2} " if language == "zh" else str(n + 2) for n in range(len(vocabulary[3::40]))
    ]
    vocabulary[0] = "，" if language == "zh" else "and,"
    weights = 1 / (np.arange(len(vocabulary)) + 3)
    lottery = random.choice(len(vocabulary), 2**20, p=weights / weights.sum()).astype(np.int32)
    ends = np.cumsum([0, *random.integers(*WORDS[length], count)])
    words = pa.array(vocabulary).take(
        lottery[random.integers(2**20, size=ends[-1], dtype=np.int32)]
    )
    sentences = pa.ListArray.from_arrays(ends.astype(np.int32), words)
    return pc.binary_join(sentences, "" if language == "zh" else " ")


def write_inputs(root: Path, size: int, language: str, length: str, seed: int) -> None:
    """1% of items repeat and 0.1% leak; 2% have results and 1% have labels."""
    random = np.random.default_rng(seed)
    original = np.arange(size)
    original[random.choice(size, size // 100, replace=False)] = random.integers(
        size, size=size // 100
    )
    items = pd.DataFrame(
        {
            "prompt": texts(random, size, language, length).to_pandas(),
            "answer": random.integers(1000, size=size).astype(str),
            "task_type": random.choice(TASKS, size),
            "domain": np.char.add("domain-", random.integers(20, size=size).astype(str)),
            "reasoning_steps": random.integers(1, 6, size),
            "hard_constraints": random.integers(0, 4, size),
            "distractor_count": random.integers(0, 3, size),
        }
    ).iloc[original]
    items = items.reset_index(drop=True).assign(id=[f"q{n}" for n in range(size)])
    with (root / "data/sources/pool.jsonl").open("w", encoding="utf-8") as file:
        for start in range(0, size, 100_000):
            part = items[start : start + 100_000]
            file.write(part.to_json(orient="records", lines=True, force_ascii=False))

    documents = texts(random, size // 10, language, "long").to_pylist()
    for at, prompt in enumerate(items["prompt"][::1000]):
        documents[at] += f"\n{prompt}"
    lines = (json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in documents)
    (root / "data/corpora/simulated.jsonl").write_text("".join(lines), "utf-8")

    asked = items[::50].merge(pd.DataFrame({"ability": range(MODELS)}), how="cross")
    passes = random.logistic(asked["ability"] / 2 + 1 - asked["reasoning_steps"] / 2) > 0
    results = {
        "item_id": asked["id"],
        "model": "simulated-" + asked["ability"].astype(str),
        "answer": asked["answer"].where(passes, random.integers(1000, size=len(asked)).astype(str)),
    }
    pd.DataFrame(results).to_csv(root / "results.csv", index=False)

    rated = items[::100].merge(pd.DataFrame({"annotator": list("abc")}), how="cross")
    slips = random.random(len(rated)) < 0.2
    label = rated["distractor_count"].mask(slips, random.integers(3, size=len(rated)))
    labels = {"item_id": rated["id"], "annotator": rated["annotator"], "label": label}
    pd.DataFrame(labels).to_csv(root / "data/annotations/simulated.csv", index=False)

    params = {
        "release": {"name": "bench", "version": "1", "date": "2027-01-02", "reason": "Timing."},
        "sources": {"pool": {"path": "data/sources/pool.jsonl", "license": "MIT"}},
        "sample": {
            "size": max(300, size // 100),
            "levels": "equal",
            "balance": {"task_type": "equal", "length_band": "proportional"},
        },
    }
    (root / "params.yaml").write_text(dump_yaml(params), "utf-8")
