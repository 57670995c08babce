import csv
import io
import json

import pandas as pd
import pytest

from evalstrata.api.dedup import dedup
from evalstrata.core.errors import InputError

ITEM = {"id": "1", "prompt": "Which river crosses Zorvia?", "answer": "Ume"}


@pytest.fixture
def copies(workspace):
    for name in ("c", "b", "a"):
        workspace.source(name, [ITEM])
    return workspace


def survivors(workspace):
    return [row["id"] for row in workspace.build("dedup").rows("dedup") if row["status"] == "kept"]


def test_the_survivor_is_published_else_of_the_best_source_else_first_by_id(copies):
    assert survivors(copies) == ["a/1"]
    assert survivors(copies.set(dedup={"priority": ["b", "a"]})) == ["b/1"]
    parent = {"format": 1, "version": "0.9.0", "digest": "0", "items": {"c/1": {}}}
    copies.write("data/manifests/releases/0.9.0.json", json.dumps(parent))
    assert survivors(copies) == ["b/1"]
    assert survivors(copies.set(release={"parent": "0.9.0"})) == ["c/1"]
    assert {row["family"] for row in copies.rows("dedup")} == {"c/1"}


def test_the_manifest_counts_every_item_and_names_the_scheme(copies):
    manifest = copies.build("dedup").manifest("dedup")
    assert manifest["counts"] == {"kept": 1, "duplicate": 2, "conflict": 0}
    assert (manifest["minhash"]["scheme"], manifest["minhash"]["seed"]) == ("affine32", 1)
    assert "Zorvia" not in json.dumps(manifest)


def test_a_misspelt_priority_is_refused(copies):
    with pytest.raises(InputError, match=r"dedup\.priority.*no source 'bb'"):
        copies.set(dedup={"priority": ["bb"]}).build("dedup")


def test_mmlu_loses_its_known_repeats_and_no_distinct_question(shared):
    rows = [
        {"id": f"{path.stem.removesuffix('_test')}#{n}", "prompt": row[0], "choices": row[1:5]}
        | {"answer": row[5]}
        for path in (shared / "data/mmlu/test").glob("*.csv")
        for n, row in enumerate(csv.reader(io.StringIO(path.read_text("utf-8"))))
    ]
    result = dedup(pd.DataFrame(rows), answer_is="letter").set_index("id")
    known = (
        pd.read_csv(shared / "data/mmlu/exact_duplicates.csv").groupby("group")["item_id"].agg(list)
    )
    assert len(known) == 105
    for one, other in known:
        assert result["match_id"][one] == other or result["match_id"][other] == one

    def letters(row):
        texts = [row["prompt"], *row["choices"]]
        return sorted("".join(filter(str.isalnum, text.lower())) for text in texts)

    text = {row["id"]: letters(row) for row in rows}
    assert all(text[name] == text[match] for name, match in result["match_id"].dropna().items())


def test_deliberate_look_alikes_all_stay(shared):
    data = shared / "data"
    svamp = pd.read_json(data / "svamp/SVAMP.json")
    cmath = pd.read_json(data / "cmath/distractor.jsonl", lines=True).drop_duplicates("input")
    bbh = pd.concat(
        pd.DataFrame(json.loads(path.read_bytes())["examples"]) for path in data.glob("bbh/*.json")
    )
    for frame, fields in [
        (svamp, {"context": "Body", "prompt": "Question", "answer": "Answer"}),
        (cmath, {"prompt": "input", "answer": "golden"}),
        (bbh, {"prompt": "input", "answer": "target"}),
    ]:
        assert set(dedup(frame, fields)["status"]) == {"kept"}
