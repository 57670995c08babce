"""Dedup's accuracy on public benchmarks, which are read from a folder outside the repository.

    python benchmarks/dedup_accuracy.py ../shared/data [--embeddings]

Every removal that is not a copy, letter for letter, is printed for reading.
"""

import argparse
import csv
import json
import random
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from evalstrata.api.dedup import dedup
from evalstrata.api.items import as_items
from evalstrata.core.console import say
from evalstrata.overlap.dedup.fingerprints import fingerprint
from evalstrata.overlap.dedup.minhash import similar_groups
from evalstrata.text.escape import markdown_table
from evalstrata.text.tokens import tokenize


def lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def pools(data: Path) -> dict[str, pd.DataFrame]:
    mmlu = []
    for path in sorted(data.glob("mmlu/test/*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            subject = path.stem.removesuffix("_test")
            mmlu += [(f"{subject}#{n}", r[0], r[1:5], r[5]) for n, r in enumerate(csv.reader(file))]
    svamp = json.loads((data / "svamp/SVAMP.json").read_bytes())
    bbh = [json.loads(path.read_bytes())["examples"] for path in sorted(data.glob("bbh/*.json"))]
    gsm = lines(data / "gsm8k/test.jsonl") + lines(data / "gsm8k/train.jsonl")
    pairs = {
        "SVAMP": [(f"{row['Body']} {row['Question']}", row["Answer"]) for row in svamp],
        "CMATH": [(row["input"], row["golden"]) for row in lines(data / "cmath/distractor.jsonl")],
        "BBH": [(row["input"], row["target"]) for task in bbh for row in task],
        "GSM8K": [(row["question"], row["answer"].split("#### ")[-1]) for row in gsm],
    }
    return {"MMLU": pd.DataFrame(mmlu, columns=["id", "prompt", "choices", "answer"])} | {
        name: pd.DataFrame(rows, columns=["prompt", "answer"]) for name, rows in pairs.items()
    }


def removals(name: str, frame: pd.DataFrame, data: Path):
    result = dedup(frame, answer_is="letter" if name == "MMLU" else None).set_index("id")
    texts = {
        item: "".join(filter(str.isalnum, row["prompt"] + str(sorted(row.get("choices", [])))))
        for item, row in zip(result.index, frame.to_dict("records"), strict=True)
    }
    matches = result["match_id"].dropna()
    near = [(a, b) for a, b in matches.items() if texts[a].lower() != texts[b].lower()]
    for one, other in near:
        say(f"{name}: {texts[one]}\n  matched {texts[other]}")
    figure = f"{len(matches)} of {len(frame):,}; {len(near)} differ in a letter or digit"
    yield f"{name}: removed or held back", figure, "no distinct question"
    yield f"{name}: largest family", result["family"].value_counts().max(), ""
    if name == "MMLU":
        known = pd.read_csv(data / "mmlu/exact_duplicates.csv").groupby("group")["item_id"]
        found = sum(b == matches.get(a) or a == matches.get(b) for a, b in known.agg(list))
        yield "MMLU: identical pairs found", f"{found} of {known.ngroups}", "all"


def recall(name: str, prompts: list[str], threshold: float = 0.8):
    """Add a copy of each text with a few tokens replaced, and compare with all pairs."""
    draw = random.Random(1)
    texts = [tokenize(prompt) for prompt in prompts]
    for tokens in texts[:]:
        places = draw.sample(range(len(tokens)), round(len(tokens) * draw.uniform(0.03, 0.07)))
        texts.append([draw.choice(tokens) if n in places else t for n, t in enumerate(tokens)])
    counter = CountVectorizer(analyzer=lambda each: list(pairwise(["", *each, ""])), binary=True)
    sets = counter.fit_transform(texts)
    sizes = np.diff(sets.indptr)
    items = as_items(pd.DataFrame({"prompt": [" ".join(tokens) for tokens in texts]}))
    shingles = fingerprint(items).shingles
    # Brute force knows nothing of instructions.
    shingles.own[:] = True
    labels, _ = similar_groups(shingles, threshold, crowd=60)
    found = []
    for first in range(0, len(texts), 1000):
        shared = (sets[first : first + 1000] @ sets.T).toarray()
        similar = shared / (sizes[first : first + 1000, None] + sizes - shared) >= threshold
        left, right = np.nonzero(np.triu(similar, first + 1))
        found += (labels[left + first] == labels[right]).tolist()
    figure = f"{np.mean(found):.4f} of {len(found):,} pairs"
    yield f"{name}: recall against brute force", figure, "≥ 0.999"


def near_copies(name: str, frame: pd.DataFrame, idle: list[str]):
    """Copy each item with a word that no list knows put in, or a letter dropped, anywhere."""
    draw, gaps = random.Random(1), r"(?<=[a-z] )(?=[a-z])|(?<=[一-鿿])(?=[一-鿿])"
    edits = {"a word added": (gaps, idle), "a typo": (r"(?<=\b[a-z]{3})[a-z](?=[a-z])", [""])}
    frame = frame.assign(id=[f"a{n}" for n in range(len(frame))])
    for kind, (pattern, words) in edits.items():
        copies = []
        for row in frame.to_dict("records"):
            if places := list(re.finditer(pattern, text := row["prompt"])):
                start, end = draw.choice(places).span()
                edited = text[:start] + draw.choice(words) + text[end:]
                ours, theirs = (set(pairwise(["", *tokenize(t), ""])) for t in (text, edited))
                if len(ours & theirs) >= 0.8 * len(ours | theirs):
                    copies.append(row | {"id": f"b{row['id']}", "prompt": edited})
        if copies:
            status = dedup(pd.concat([frame, pd.DataFrame(copies)]))["status"][len(frame) :]
            figure = f"{(status == 'duplicate').mean():.3f} of {len(copies):,}"
            yield f"{name}: copies with {kind} removed", figure, ""


def rephrasings(gsm: pd.DataFrame, data: Path):
    texts = [row["text"].removeprefix("Question:") for row in lines(data / "gsm8k/rephrased.jsonl")]
    chinese = (data / "mgsm/mgsm_zh.tsv").read_text("utf-8").splitlines()
    copies = {
        "GSM8K rephrasings": [(t.split("Answer:")[0], t.split("####")[-1].strip()) for t in texts],
        "MGSM translations": [line.split("\t") for line in chinese],
    }
    frames = {name: pd.DataFrame(rows, columns=gsm.columns) for name, rows in copies.items()}
    pool = pd.concat({"originals": gsm[: len(texts)], **frames})
    # A few published rephrasings are blank. They count as missed.
    result = dedup(pool[pool["prompt"].str.strip() != ""], embeddings=True)
    family = result["family"].reindex(pool.index)
    originals = family["originals"]
    for name, rows in copies.items():
        yield f"{name} joined", f"{(family[name] == originals[: len(rows)]).mean():.3f}", "≥ 0.95"
    yield "Distinct GSM8K items joined", f"{originals.duplicated(keep=False).mean():.2%}", "≤ 1%"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--embeddings", action="store_true", help="needs the embeddings extra")
    options = parser.parse_args()
    frames = pools(options.data)
    rows = [row for name, frame in frames.items() for row in removals(name, frame, options.data)]
    rows += recall("GSM8K", frames["GSM8K"]["prompt"].tolist())
    rows += recall("CMATH", frames["CMATH"]["prompt"].tolist())
    rows += near_copies("GSM8K", frames["GSM8K"][:1319], ["honestly ", "somehow ", "nice "])
    cmath = pd.DataFrame(lines(options.data / "cmath/cmath_dev.jsonl"))[["input", "golden"]]
    rows += near_copies(
        "CMATH", cmath.set_axis(["prompt", "answer"], axis=1), ["悄悄", "顺利", "干脆", "索性"]
    )
    if options.embeddings:
        rows += rephrasings(frames["GSM8K"], options.data)
    print(markdown_table(["Measure", "Figure", "Target"], rows))


if __name__ == "__main__":
    main()
