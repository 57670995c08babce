"""The contamination scan's accuracy in each language, and its speed and memory beside decon.

    apt-get install dict-gcide linux-doc manpages-zh
    python3.12 -m venv .venv-decon && .venv-decon/bin/pip install decontaminate
    python benchmarks/contamination.py accuracy --data ../shared/data
    python benchmarks/contamination.py speed --data ../shared/data --decon .venv-decon --mb 2000
    python benchmarks/contamination.py template --items 1000000

`--data` holds the public benchmarks. Leaks are simulated: items are planted in Debian's manuals and
dictionary. Timed runs are whole processes, with kernels already compiled.
"""

import argparse
import csv
import gzip
import json
import os
import random
import re
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd
from timing import timed

from evalstrata.api.contamination import contamination
from evalstrata.core.yaml import dump_yaml
from evalstrata.text.escape import markdown_table

Item = dict[str, Any]
Row = tuple[str, str, str]
LEAKED = ("question", "question_and_answer")
# A Chinese word is taken to be two characters.
WORDS = {"en": re.compile(r"\S+"), "zh": re.compile(r"[一-鿿]{1,2}|[0-9A-Za-z.]+")}
OTHER_WORDS = {
    "en": ["lantern", "quietly", "orchard", "seldom"],
    "zh": ["灯笼", "悄悄", "果园", "偶尔"],
}
FULL_WIDTH = str.maketrans(",?:;()!，？：；（）！", "，？：；（）！,?:;()!")
DECON = """
import sys, decon
decon.detect(decon.Config(*sys.argv[1:]))
"""


def read_lines(path: Path) -> list[Item]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write_lines(path: Path, records: Iterable[Item]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def gsm8k(path: Path) -> list[Item]:
    rows = read_lines(path)
    return [{"prompt": row["question"], "answer": row["answer"].split("#### ")[1]} for row in rows]


def public_sets(data: Path) -> dict[str, tuple[str, list[Item]]]:
    mmlu = [
        {"prompt": row[0], "choices": row[1:5], "answer": row[5]}
        for path in sorted((data / "mmlu/test").glob("*.csv"))
        for row in csv.reader(path.open(encoding="utf-8", newline=""))
    ]
    cmath = read_lines(data / "cmath/cmath_dev.jsonl")
    mgsm = [
        line.split("\t") for line in (data / "mgsm/mgsm_zh.tsv").read_text("utf-8").splitlines()
    ]
    gaokao = [
        {
            "prompt": row["question"],
            "choices": [each[3:] for each in row["options"]],
            "answer": row["label"],
        }
        for name in ("biology", "mathqa")
        for row in read_lines(data / f"agieval/gaokao-{name}.jsonl")
        if row["label"] in list("ABCD")
    ]
    return {
        "MMLU": ("en", mmlu),
        "GSM8K": ("en", gsm8k(data / "gsm8k/test.jsonl")),
        "CMATH": ("zh", [{"prompt": row["input"], "answer": row["golden"]} for row in cmath]),
        "MGSM": ("zh", [{"prompt": prompt, "answer": answer} for prompt, answer in mgsm]),
        "Gaokao": ("zh", gaokao),
    }


def background() -> dict[str, list[str]]:
    """Documents of about 4,000 characters."""
    share = Path("/usr/share")
    english = [
        share / "dictd/gcide.dict.dz",
        *share.glob("doc/linux-doc/Documentation/**/*.rst.gz"),
    ]
    documents: dict[str, list[str]] = {"en": [], "zh": []}
    for language, paths in {"en": english, "zh": share.glob("man/zh_CN/*/*.gz")}.items():
        for path in sorted(filter(Path.is_file, paths)):
            text = gzip.decompress(path.read_bytes()).decode(errors="ignore")
            documents[language] += [text[at : at + 4000] for at in range(0, len(text), 4000)]
    return documents


def asked(item: Item, prompt: str | None = None) -> str:
    options = zip("ABCDEFGH", item.get("choices", []), strict=False)
    return "\n".join([prompt or item["prompt"], *(f"{letter}. {text}" for letter, text in options)])


def with_two_words_changed(item: Item, language: str, draw: random.Random) -> str | None:
    prompt = item["prompt"]
    words = list(WORDS[language].finditer(prompt))
    if len(words) < 20:
        return None
    for word in sorted(draw.sample(words, 2), key=re.Match.start, reverse=True):
        prompt = prompt[: word.start()] + draw.choice(OTHER_WORDS[language]) + prompt[word.end() :]
    return asked(item, prompt)


PLANTINGS: dict[str, tuple[float, Callable[[Item, str, random.Random], str | None]]] = {
    "verbatim": (0.99, lambda item, *_: f"{asked(item)}\nAnswer: {item['answer']}"),
    "re-wrapped": (0.99, lambda item, _, draw: textwrap.fill(asked(item), draw.randint(20, 80))),
    "re-cased": (0.99, lambda item, *_: asked(item).upper().translate(FULL_WIDTH)),
    "question only": (0.99, lambda item, *_: asked(item)),
    "two words changed": (0.95, with_two_words_changed),
    "stem without its options": (
        0.99,
        lambda item, *_: ("choices" in item and item["prompt"]) or None,
    ),
}


def check(items: list[Item], texts: Iterable[str]) -> pd.DataFrame:
    frame = pd.DataFrame(items).assign(id=range(len(items)))
    return contamination(frame, iter(texts), answer_is="letter" if "choices" in frame else None)


def share(hits: pd.Series) -> str:
    return f"{hits.mean():.4f} ({hits.sum():,} of {len(hits):,})"


def accuracy(options: argparse.Namespace) -> Iterator[Row]:
    documents = background()
    for name, (language, items) in public_sets(options.data).items():
        status = check(items, [*documents["en"], *documents["zh"]])["status"]
        yield f"{name}: flagged by unrelated text", share(status.isin(LEAKED)), "≤ 0.002"
        yield f"{name}: unchecked", share(status == "unchecked"), "≤ 0.03"
        for kind, (target, plant) in PLANTINGS.items():
            draw = random.Random(f"{name} {kind}")
            copies = {
                row: copy for row, item in enumerate(items) if (copy := plant(item, language, draw))
            }
            if not copies:
                continue
            hosts = zip(copies.values(), cycle(documents[language]))
            texts = (f"{host[:1000]}\n{copy}\n{host[1000:2000]}" for copy, host in hosts)
            status = check(items, texts)["status"][list(copies)]
            if (unchecked := status == "unchecked").any():
                yield f"{name}: {kind}, unchecked", share(unchecked), "≤ 0.03"
            status = status[~unchecked]
            yield f"{name}: {kind}", share(status.isin(LEAKED)), f"≥ {target}"
            if kind in ("verbatim", "question only"):
                right = status == LEAKED[kind == "verbatim"]
                yield f"{name}: {kind}, right about the answer", share(right), ""
    train = (
        f"{row['question']}\n{row['answer']}"
        for row in read_lines(options.data / "gsm8k/train.jsonl")
    )
    status = check(gsm8k(options.data / "gsm8k/test.jsonl"), train)["status"]
    yield "GSM8K test flagged by GSM8K train", share(status.isin(LEAKED)), "≤ 0.002"


def make_project(root: Path, items: list[Item]) -> None:
    write_lines(
        root / "data/sources/items.jsonl", ({"id": n, **item} for n, item in enumerate(items))
    )
    release = {"name": "bench", "version": "1", "date": "2027-01-01", "reason": "Benchmark."}
    source = {"path": "data/sources/items.jsonl", "answer_is": "letter"}
    (root / "params.yaml").write_text(dump_yaml({"release": release, "sources": {"items": source}}))
    timed(sys.executable, "-m", "evalstrata", "stage", "ingest", cwd=root)


def scan(root: Path) -> tuple[float, float]:
    for finished in root.glob(".evalstrata/contamination/*"):
        finished.unlink()
    return timed(sys.executable, "-m", "evalstrata", "stage", "contamination", cwd=root)


def write_corpus(folder: Path, documents: list[str], megabytes: int) -> None:
    """Sixteen shards, since decon works on one file a thread. The documents repeat as needed."""
    endless = cycle(documents)
    size = sum(len(json.dumps({"text": d}, ensure_ascii=False).encode()) + 1 for d in documents)
    count = int(megabytes * 1e6 / 16 * len(documents) / size)
    for shard in range(16):
        write_lines(folder / f"{shard}.jsonl", ({"text": next(endless)} for _ in range(count)))


def speed(options: argparse.Namespace) -> Iterator[Row]:
    sets, documents = public_sets(options.data), [d for some in background().values() for d in some]
    items = [*sets["CMATH"][1], *sets["GSM8K"][1], *sets["MMLU"][1]][:15_000]
    documents += [f"{asked(item)}\nAnswer: {item['answer']}" for item in items[::30]]
    random.Random(1).shuffle(documents)
    with tempfile.TemporaryDirectory() as folder:
        root, corpus = Path(folder), Path(folder, "data/corpora")
        make_project(root, items)
        write_corpus(corpus, documents, options.mb // 10)
        scan(root)
        _, small_peak = scan(root)
        write_corpus(corpus, documents, options.mb)
        os.sync()
        seconds, peak = scan(root)
        what = f"{options.mb:,} MB for {len(items):,} items"
        yield what, f"{seconds:.1f} s ({options.mb / seconds:.0f} MB/s)", ""
        yield "Peak memory; with a tenth of it", f"{peak:.2f} GB; {small_peak:.2f} GB", "flat"
        if options.decon:
            write_lines(root / "evals/items.jsonl", map(for_decon, enumerate(items)))
            python = options.decon.absolute() / "bin/python"
            theirs, peak = timed(
                python, "-c", DECON, corpus, root / "evals", root / "out", cwd=root
            )
            yield "decon, on its defaults", f"{theirs:.1f} s, {peak:.2f} GB", ""
            yield "Speed against decon", f"{theirs / seconds:.1f}×", "≥ 10×"


def for_decon(numbered: tuple[int, Item]) -> Item:
    number, item = numbered
    answer = item["choices"]["ABCD".index(item["answer"])] if "choices" in item else item["answer"]
    place = {
        "eval_key": "items",
        "split": "test",
        "eval_instance_index": number,
        "doc_id": number + 1,
    }
    return {**place, "question": item["prompt"], "answer": answer, "fingerprint": str(number)}


def template(options: argparse.Namespace) -> Iterator[Row]:
    """A tenth of the items is planted, among as many siblings as there are items."""
    from dedup import TEMPLATE

    for size in (options.items // 10, options.items):
        drawn = random.Random(1).sample(range(1000**3), 2 * size)
        numbers = [(each // 1000**2, each // 1000 % 1000, each % 1000) for each in drawn]
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            make_project(
                root, [{"prompt": TEMPLATE.format(*n), "answer": sum(n)} for n in numbers[:size]]
            )
            texts = ({"text": TEMPLATE.format(*n)} for n in numbers[size - size // 10 :])
            write_lines(root / "data/corpora/siblings.jsonl", texts)
            scan(root)
            seconds, peak = scan(root)
            counts = json.loads((root / "data/manifests/contamination.json").read_text())["counts"]
        yield f"{size:,} items from one template", f"{seconds:.1f} s, {peak:.2f} GB", "< 4 GB"
        yield "Flagged", f"{sum(counts[status] for status in LEAKED):,}", f"{size // 10:,}"


def main() -> None:
    measures = {measure.__name__: measure for measure in (accuracy, speed, template)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--decon", type=Path, help="a virtual environment that has decontaminate")
    parser.add_argument("--mb", type=int, default=2000, help="the corpus's size for `speed`")
    parser.add_argument("--items", type=int, default=1_000_000, help="how many for `template`")
    options = parser.parse_args()
    rows = [row for name in options.measures for row in measures[name](options)]
    print(markdown_table(["Measure", "Figure", "Target"], rows))


if __name__ == "__main__":
    main()
