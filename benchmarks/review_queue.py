"""How well the review queue finds known bad items: python benchmarks/review_queue.py [DATA].

Projects are built with default params. The labels are opened only afterwards, to measure.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from public_panels import PUBLIC_DATA, build, public_project
from sklearn.metrics import average_precision_score

from evalstrata.text.escape import markdown_table

# Each set's labels, the column and value that mean sound, and the target for the top 50.
LABELS = {
    "gsm8k": ("platinum.csv", "status", "kept", 0.80),
    "mmlu_redux": ("errors.csv", "error_type", "ok", 0.45),
}
TOP = 50


def plain_consensus(results: Path) -> pd.Series:
    """The share of models on the commonest wrong answer, straight from the published table."""
    table = pd.read_csv(results, dtype=str, keep_default_na=False)
    answer = table["answer"].str.replace(",", "").str.extract(r"(-?\d+\.?\d*|^[A-D]$)")[0]
    answer = pd.to_numeric(answer, errors="coerce").astype(object).fillna(answer)
    wrong = table[table["correct"] == "0"].assign(answer=answer.astype("str"))
    commonest = wrong.groupby(["item_id", "answer"]).size().groupby("item_id").max()
    return (commonest / table.groupby("item_id").size()).fillna(0)


def top_precision(bad: np.ndarray, score: np.ndarray) -> float:
    """The share of the top that is bad. A tie across its edge counts in proportion."""
    edge = np.sort(score)[-TOP]
    above = score > edge
    return (bad[above].sum() + (TOP - above.sum()) * bad[score == edge].mean()) / TOP


def measure(name: str, data: Path) -> list[tuple[str, str, str]]:
    with TemporaryDirectory() as folder:
        project = public_project(Path(folder), data, [name], sample={"size": "all"})
        queue = build(project, "audit").table("audit", ["id", "suspicion"]).to_pandas()
    ids = queue["id"].str.removeprefix(f"{name}/")
    file, column, sound, target = LABELS[name]
    bad = (pd.read_csv(data / name / file).set_index("item_id")[column] != sound)[ids].to_numpy()
    ours = queue["suspicion"].to_numpy()
    plain = plain_consensus(data / name / "results.csv.gz")[ids].to_numpy()
    precision, baseline = (average_precision_score(bad, score) for score in (ours, plain))
    return [
        (f"{name}: average precision", f"{precision:.3f} (consensus {baseline:.3f})", ""),
        (f"{name}: times plain consensus", f"{precision / baseline:.2f}", "1.2"),
        (
            f"{name}: bad share of the top {TOP}",
            f"{top_precision(bad, ours):.2f} (consensus {top_precision(bad, plain):.2f})",
            f"{target:.2f}",
        ),
    ]


if __name__ == "__main__":
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else PUBLIC_DATA
    rows = [row for name in LABELS for row in measure(name, data)]
    print(markdown_table(["Measure", "Figure", "Target"], rows))
