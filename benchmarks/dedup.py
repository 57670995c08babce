"""Dedup's speed and memory on simulated items, beside rensa and datasketch.

    pip install rensa
    python benchmarks/dedup.py 1000000

Each measure runs in a process of its own, with kernels already compiled. Peers use the same number
of permutations and the same pairs of tokens, and only propose candidates: they verify nothing.
Accuracy on public benchmarks is in dedup_accuracy.py.
"""

import argparse
import multiprocessing
import re
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.feather as feather
from timing import seconds_for

from evalstrata.core.config.dedup import DedupConfig
from evalstrata.core.schemas import TEXT_MAP, TEXTS
from evalstrata.overlap.dedup.fingerprints import fingerprint
from evalstrata.overlap.dedup.minhash import PERMUTATIONS, similar_groups
from evalstrata.overlap.dedup.verdicts import deduplicate
from evalstrata.text.escape import markdown_table
from evalstrata.text.tokens import count_tokens

THRESHOLD = 0.8
TOKEN = re.compile(r"[a-z]+|[\u3400-\u9fff]|\d+(?:\.\d+)*|[-+*/=<>^%$()]")
TEMPLATE = (
    "A depot outside the old town holds {} crates of pears and {} crates of plums. Each morning a "
    "driver loads the van, checks it with the keeper, and takes {} crates along the river road "
    "to the market. How many crates are left in the depot after the first trip?"
)


def as_table(prompts: pa.Array, answers: pa.Array) -> pa.Table:
    size = len(prompts)
    return pa.table(
        {
            "id": pc.utf8_lpad(pa.array(np.arange(size)).cast(pa.string()), 8, "0"),
            "source": pa.repeat("simulated", size),
            "prompt": prompts,
            "context": pa.nulls(size, pa.string()),
            "choices": pa.nulls(size, TEXTS),
            "answer": answers.cast(pa.string()),
            "also_accepted": pa.repeat(pa.scalar([], TEXTS), size),
            "difficulty_signals": pa.repeat(pa.scalar([], TEXT_MAP), size),
            "language": pa.repeat("unknown", size),
        }
    )


def simulated(kind: str, size: int) -> pa.Table:
    """Items of 20 to 80 tokens by Zipf's law: 5% are copies, and 5% copies with a token changed."""
    random = np.random.default_rng(1)
    if kind == "one template":
        numbers = random.integers(2, 1000, (size, 3))
        prompts = pa.array([TEMPLATE.format(*row) for row in numbers.tolist()])
        return as_table(prompts, pa.array(numbers @ [1, 1, -1]))
    if kind == "Chinese":
        words = [chr(code) for code in random.permutation(np.arange(0x4E00, 0x6000))]
    else:
        letters = list("abcdefghijklmnopqrstuvwxyz")
        words = ["".join(random.choice(letters, random.integers(2, 8))) for _ in range(30_000)]
    words[5:5] = [",", "."]
    shares = 1 / np.arange(3, len(words) + 3)
    urn = random.choice(len(words), 1 << 22, p=shares / shares.sum()).astype(np.int32)
    offsets = np.concatenate([[0], np.cumsum(random.integers(20, 80, size))]).astype(np.int32)
    tokens = pa.ListArray.from_arrays(offsets, urn[random.integers(len(urn), size=offsets[-1])])
    origin = np.where(random.random(size) < 0.1, random.integers(size, size=size), np.arange(size))
    tokens = tokens.take(origin)
    changed = np.flatnonzero((origin != np.arange(size)) & (random.random(size) < 0.5))
    values = np.array(tokens.values)
    values[tokens.offsets.to_numpy()[changed] + 4] = random.integers(len(words), size=len(changed))
    texts = pa.ListArray.from_arrays(tokens.offsets, pa.array(words).take(values))
    prompts = pc.binary_join(texts, "" if kind == "Chinese" else " ")
    return as_table(prompts, pa.array(origin % 1000))


def python_shingles(text: str) -> list[str]:
    """Pairs of the tokens that we compare: words, numbers, CJK characters and signs."""
    return [f"{one} {other}" for one, other in pairwise(TOKEN.findall(text.lower()))]


def crude_shingles(text: str) -> list[str]:
    """The quickest way, which leaves punctuation in: split at spaces, or else take characters."""
    return [
        f"{one} {other}" for one, other in pairwise(text.lower().split() if " " in text else text)
    ]


def ours(items: pa.Table) -> float:
    return seconds_for(lambda: deduplicate(items, DedupConfig()))


def ours_candidates(items: pa.Table) -> float:
    return seconds_for(lambda: similar_groups(fingerprint(items).shingles, THRESHOLD, crowd=60))


def tokeniser(items: pa.Table) -> float:
    start = time.process_time()
    count_tokens(items["prompt"])
    return time.process_time() - start


def rensa_parts(shingle, items: pa.Table) -> tuple[float, float]:
    """Seconds of shingling, and of rensa's batch signatures and candidates."""
    from rensa import RMinHash, RMinHashLSH

    texts, shingling, hashing = items["prompt"].to_pylist(), 0.0, 0.0
    index = RMinHashLSH(THRESHOLD, PERMUTATIONS, 16)
    for first in range(0, len(texts), 2000):
        start = time.perf_counter()
        sets = [shingle(text) for text in texts[first : first + 2000]]
        middle = time.perf_counter()
        matrix = RMinHash.digest_matrix_from_token_sets(sets, PERMUTATIONS, 1)
        index.insert_matrix_and_query_duplicate_flags(matrix, first)
        shingling, hashing = shingling + middle - start, hashing + time.perf_counter() - middle
    return shingling, hashing


def datasketch(items: pa.Table) -> float:
    from datasketch import MinHash, MinHashLSH

    def work() -> None:
        index = MinHashLSH(THRESHOLD, PERMUTATIONS)
        texts = items["prompt"].to_pylist()
        sets = ([shingle.encode() for shingle in python_shingles(text)] for text in texts)
        for row, sketch in enumerate(MinHash.generator(sets, num_perm=PERMUTATIONS)):
            if not index.query(sketch):
                index.insert(row, sketch)

    return seconds_for(work)


def _in_child(measure, path: Path):
    items = feather.read_table(path).combine_chunks()
    measure(pa.concat_tables([items.slice(0, 200)] * 2).combine_chunks())
    result = measure(items)
    status = Path("/proc/self/status")
    # On Linux, getrusage would count the parent's peak too.
    peak = (
        int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) * 1024 if status.exists() else 0
    )
    return result, (peak or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss) / 1e9


def run(measure, items: pa.Table):
    """What `measure` returns, and its process's peak memory in GB."""
    with tempfile.TemporaryDirectory() as folder:
        feather.write_feather(items, path := Path(folder, "items"), compression="uncompressed")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            return child.submit(_in_child, measure, path).result()


def speed(kind: str, size: int):
    items = simulated(kind, size)
    (seconds, peak), candidates = run(ours, items), run(ours_candidates, items)[0]
    yield f"{kind}: raw text to verdicts", f"{seconds:.2f} s", ""
    yield f"{kind}: peak memory", f"{peak:.2f} GB", "under 4 GB"
    rate = items["prompt"].nbytes / 1e6 / run(tokeniser, items)[0]
    yield f"{kind}: tokeniser, per core", f"{rate:.0f} MB/s", ""
    if find_spec("rensa"):
        for shingle, target in ((crude_shingles, ""), (python_shingles, "≥ 10×")):
            shingling, hashing = run(partial(rensa_parts, shingle), items)[0]
            total, how = shingling + hashing, shingle.__name__.replace("_", " ")
            yield f"{kind}: rensa with {how}", f"{total:.1f} s, {total / seconds:.1f}×", target
        figure = f"{hashing:.2f} s against {candidates:.2f} s, {hashing / candidates:.1f}×"
        yield f"{kind}: candidates alone, rensa given shingles", figure, "≥ 2×"
    else:
        yield f"{kind}: rensa", "not installed", "≥ 10×"
    slow = run(datasketch, items)[0]
    yield f"{kind}: datasketch", f"{slow:.1f} s, {slow / seconds:.0f}×", "≥ 40×"


def template(size: int):
    (small, little), (large, much) = (
        run(ours, simulated("one template", n)) for n in (size // 10, size)
    )
    name = f"One template, {size // 10:,} then {size:,} items"
    yield f"{name}: time", f"{small:.2f} s, {large:.2f} s, {large / small:.1f}×", "≤ 12×"
    yield f"{name}: memory", f"{little:.2f} GB, {much:.2f} GB", "≤ 10×"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("size", type=int, nargs="?", default=1_000_000)
    size = parser.parse_args().size
    rows = [*speed("English", size), *speed("Chinese", size), *template(size)]
    print(markdown_table([f"Measure ({size:,} items)", "Figure", "Target"], rows))


if __name__ == "__main__":
    main()
