"""How much of a sample is replaced when 1% of a simulated pool is removed or added.

Usage: python benchmarks/sampling.py
"""

import numpy as np
import pandas as pd

import evalstrata
from evalstrata.text.escape import markdown_table

VALUES = {"level": 3, "task_type": 6, "language": 2, "length_band": 3, "source": 5}
EQUAL = {"task_type": "equal", "language": "equal"}
BALANCES = {
    "Two equal": EQUAL,
    "Four equal": EQUAL | {"length_band": "equal", "source": "equal"},
    "Two equal, two proportional": EQUAL
    | {"length_band": "proportional", "source": "proportional"},
}
POOLS = 10


def pool(size: int, seed: int) -> pd.DataFrame:
    """The nth value of each field is 1/n as common as the first."""
    random, columns = np.random.default_rng(seed), {"id": [f"{seed}/{n}" for n in range(size)]}
    for name, count in VALUES.items():
        weights = 1 / np.arange(1, count + 1)
        columns[name] = random.choice(count, size, p=weights / weights.sum())
    return pd.DataFrame(columns)


def replaced(items: int, size: int, balance: dict[str, str]) -> str:
    def drawn(frame: pd.DataFrame) -> set[str]:
        return set(evalstrata.sample(frame, size=size, levels="equal", balance=balance)["id"])

    shares = []
    for seed in range(POOLS):
        frame = pool(items, seed)
        before, added = drawn(frame), pd.concat([frame, pool(items // 100, POOLS + seed)])
        shares += [len(before - drawn(other)) / size for other in (frame[items // 100 :], added)]
    return f"{np.mean(shares):.1%}, at most {max(shares):.1%}"


if __name__ == "__main__":
    sizes = [(3000, 300), (20_000, 1000)]
    rows = [[name, *(replaced(*s, balance) for s in sizes)] for name, balance in BALANCES.items()]
    print(markdown_table(["Margins", *(f"{size:,} of {items:,}" for items, size in sizes)], rows))
