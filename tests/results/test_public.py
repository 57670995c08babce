"""Real panels: ZeroEval's results on GSM8K and CRUXEval, and GSM8K-Platinum's keys."""

import json

import pandas as pd
import pytest

from evalstrata.api.results import score
from release.helpers import contents, release
from results.helpers import invoke, invoke_json


def gsm8k(shared):
    items = pd.read_json(shared / "data/gsm8k/test_with_ids.jsonl", lines=True, dtype=False)
    keys = items["answer"].str.split("#### ").str[-1]
    return pd.DataFrame({"id": items["id"], "prompt": items["question"], "answer": keys})


def cruxeval(shared):
    items = pd.read_json(shared / "data/cruxeval/cruxeval.jsonl", lines=True, dtype=False)
    asked = {"prompt": items["input"] + "?", "context": items["code"], "answer": items["output"]}
    return pd.DataFrame({"id": items["id"], **asked, "scorer": "literal"})


@pytest.mark.parametrize("items", [gsm8k, cruxeval])
def test_published_accuracies_are_reproduced(shared, items):
    folder = shared / "data" / items.__name__
    published = pd.read_csv(folder / "models.csv", index_col="model")["published_acc"]
    table = score(folder / "results.csv.gz", items(shared), by="overall").set_index("model")
    assert set(table.index) == set(published.index)
    assert (100 * table["score"] - published).abs().max() <= 0.25


def test_platinum_keys_rescore_the_panel(shared, workspace):
    folder = shared / "data/gsm8k"
    workspace.init().source("gsm", gsm8k(shared).to_dict("records"), set={"scorer": "number"})
    release(workspace.set(sample={"size": "all"}))
    invoke(workspace.root, "score", folder / "results.csv.gz", "--save")
    keys = ("--column", "platinum_answer", "--reason", "GSM8K-Platinum")
    invoke(workspace.root, "errata", "import", folder / "platinum.csv", *keys)
    rows = pd.DataFrame(invoke_json(workspace.root, "errata", "rescore")["rows"]).set_index("model")

    revised = pd.read_csv(folder / "platinum.csv", index_col="item_id").query("status == 'revised'")
    results = pd.read_csv(folder / "results.csv.gz")
    key = results["item_id"].map(revised["platinum_answer"].astype(float))
    said = results["answer"].str.split("=").str[-1].astype("str")
    said = said.str.replace(",", "").str.extract(r"(-?\d+\.?\d*)")[0].astype(float)
    expected = (
        results["correct"].where(key.isna(), (said == key) * 1).groupby(results["model"]).mean()
    )
    assert len(invoke_json(workspace.root, "errata", "list")) == 10
    assert len(rows) == 44
    assert rows["after"].to_dict() == pytest.approx(expected.to_dict())
    assert rows["rank_after"].to_dict() == expected.rank(method="min", ascending=False).to_dict()
    assert (rows["rank_before"] != rows["rank_after"]).any()
    invoke(workspace.root, "verify", "data/releases/1.0.0")


def test_harness_logs_are_scored_and_saved(shared, workspace):
    formats = shared / "formats"
    workspace.write("data/sources/s.jsonl", (formats / "dataset/items.jsonl").read_bytes())
    source = {"path": "data/sources/s.jsonl", "fields": {"prompt": "question"}}
    workspace.set(sources={"s": source}, sample={"size": "all"}).build("freeze")
    logs = sorted(formats.glob("inspect/json/*"))
    assert logs
    for log in logs:
        scored = json.loads(log.read_bytes())["results"]["scores"][0]
        options = ("--metric", scored["name"], "--save")
        direct = invoke_json(workspace.root, "score", f"m={log}", *options)
        assert direct[0]["score"] == pytest.approx(scored["metrics"]["accuracy"]["value"])
        assert invoke_json(workspace.root, "score") == direct
    assert b"DUMMY-NOT-A-KEY" not in b"".join(contents(workspace.root / "data/results").values())
