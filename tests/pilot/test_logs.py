import json
import zipfile
from contextlib import suppress
from copy import deepcopy

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalstrata.core.errors import InputError
from evalstrata.evidence.judging import judge_tied
from evalstrata.evidence.logs import read_results
from evalstrata.evidence.runs import Reading
from evalstrata.evidence.tying import Problems, tie_runs
from evalstrata.stages.ingest import current_items

FUZZED = settings(max_examples=120, suppress_health_check=list(HealthCheck))
TREES = {"prompt": "Which keeps its needles?", "choices": ["oak", "elm", "yew"], "answer": "C"}
HEADER = {
    "eval": {"task": "t", "task_id": "x1", "created": "2027-01-02", "model": "mockllm/model"},
    "plan": {"steps": [{"solver": "generate"}], "config": {"temperature": 0.5}},
}
SAMPLE = {
    "id": "q0",
    "epoch": 1,
    "input": "What is 0 plus 100?",
    "target": "100",
    "messages": [{"role": "user", "content": [{"type": "text", "text": "What is 0 plus 100?"}]}],
    "output": {"completion": "100", "choices": [{"stop_reason": "stop"}]},
    "scores": {"match": {"value": "C"}},
}
LINE = {
    "doc": {"id": "q1", "question": TREES["prompt"], "choices": TREES["choices"]},
    "target": "2",
    "arguments": {
        f"gen_args_{n}": {"arg_0": TREES["prompt"], "arg_1": f" {tree}"}
        for n, tree in enumerate(TREES["choices"])
    },
    "resps": [[["-3.5", "False"]], [["-1.5", "False"]], [["-2.5", "False"]]],
    "filtered_resps": [["-3.5", "False"], ["-1.5", "False"], ["-2.5", "False"]],
    "metrics": ["acc"],
    "acc": 0.0,
}


@pytest.fixture
def formats(pool, shared):
    pool.write("data/sources/s.jsonl", (shared / "formats/dataset/items.jsonl").read_bytes())
    source = {"path": "data/sources/s.jsonl", "fields": {"prompt": "question"}}
    pool.set(sources={"s": source})
    return shared / "formats"


def accuracy(pool, path, **reading):
    report = pool.take(path, **reading)
    assert report["added"] == report["read"] and not report["problems"]
    assert pool.take(path, **reading)["added"] == 0
    passed = (pool.evidence().responses["outcome"] == "correct").mean()
    for name in report["files"]:
        assert b"DUMMY-NOT-A-KEY" not in (pool.root / name).read_bytes()
        (pool.root / name).unlink()
    return pytest.approx(passed)


def test_lm_eval_samples_give_the_harness_scores(pool, formats):
    checked = 0
    for totals in formats.glob("lm-eval/*/*/results_*.json"):
        for task, scores in json.loads(totals.read_text())["results"].items():
            [samples] = totals.parent.glob(f"samples_{task}_*")
            for name in (name for name in scores if "," in name and "stderr" not in name):
                metric, chosen = name.split(",")
                assert scores[name] == accuracy(pool, samples, metrics=[metric], filters=[chosen])
                checked += 1
    assert checked == 5


def test_inspect_logs_give_the_harness_scores(pool, formats):
    from zstandard import ZstdDecompressor

    checked = 0
    for log in (*formats.glob("inspect/eval/*"), *formats.glob("inspect/json/*")):
        data = log.read_bytes()
        if log.suffix == ".eval":
            with zipfile.ZipFile(log) as archive:
                start = data.index(
                    b"\x28\xb5\x2f\xfd", archive.getinfo("header.json").header_offset
                )
            data = ZstdDecompressor().decompressobj().decompress(data[start:])
        for score in json.loads(data)["results"]["scores"]:
            expected = score["metrics"]["accuracy"]["value"]
            assert expected == accuracy(pool, log, metrics=[score["name"]])
            checked += 1
    assert checked == 6


def test_lighteval_details_give_the_harness_scores(pool, formats):
    checked = 0
    for totals in formats.glob("lighteval/*/results/*/*/*.json"):
        for task, scores in json.loads(totals.read_text())["results"].items():
            for details in totals.parents[3].glob(f"details/*/*/*/details_{task}_*"):
                for metric in (name for name in scores if "stderr" not in name):
                    assert scores[metric] == accuracy(pool, details, metrics=[metric])
                    checked += 1
    assert checked == 6


def test_a_log_with_several_scores_asks_for_a_choice(pool, formats):
    with pytest.raises(InputError, match=r"strict-match, flexible-extract.*--filter"):
        pool.take(formats / "lm-eval/hf")
    with pytest.raises(InputError, match=r"acc, acc_norm.*--metric"):
        pool.take(formats / "lm-eval/hf", filters=["strict-match"])
    [totals] = formats.glob("lighteval/0.13.0/results/*/*/*.json")
    assert pool.take(totals, metrics=["em"])["added"] == 12
    assert {run["model"] for run in pool.evidence().runs} == {"HuggingFaceTB/SmolLM2-135M-Instruct"}


def test_logs_without_our_ids_are_joined_by_question(pool, formats):
    items = [
        json.loads(line) for line in (formats / "dataset/items.jsonl").read_text().splitlines()
    ]
    pool.source("s", [item | {"id": None} for item in items], fields={"prompt": "question"})
    logs = [formats / name for name in ("lm-eval/hf", "inspect/eval", "lighteval/0.10.0")]
    report = pool.take(*logs, metrics=["acc", "match", "em"], filters=["strict-match"])
    assert (report["added"], report["problems"]) == (48, {})


def inspect_log(pool, *samples):
    return pool.write("log.json", json.dumps(HEADER | {"samples": [SAMPLE | s for s in samples]}))


def test_inspect_errors_numbering_and_shuffled_options(pool):
    shuffled = {
        "id": 1,
        "input": TREES["prompt"],
        "messages": [],
        "choices": ["yew", "oak", "elm"],
        "target": "A",
        "output": {"completion": "ANSWER: B"},
        "scores": {"match": {"value": "I"}},
    }
    failed = {"id": 2, "error": {"message": "planted"}, "scores": None}
    pool.sums(q1=TREES, q2={"id": "1"}).take(inspect_log(pool, shuffled, failed))
    assert pool.outcomes() == "q0:error q1:wrong"
    assert pool.evidence().runs[0]["simulated"]
    assert pool.sums(q1=TREES | {"answer": "A"}).outcomes() == "q0:error q1:correct"


def test_a_log_of_other_content_is_caught(pool):
    longer = {"id": "q1", "input": "What is 1 plus 1000?", "messages": []}
    inside = {"id": "else", "input": "What is 2 plus 100? Double it.", "messages": []}
    problems = pool.take(inspect_log(pool, {}, longer, inside))["problems"]
    assert (problems["other_content"]["ids"], problems["unknown_id"]["ids"]) == (["s/q1"], ["else"])


def test_log_likelihoods_are_rescored_after_a_correction(pool):
    pool.sums(q1=TREES).take(pool.write("samples_t.jsonl", json.dumps(LINE)), model="m")
    assert pool.outcomes() == "q1:wrong"
    assert pool.sums(q1=TREES | {"answer": "B"}).outcomes() == "q1:correct"


def archive_bytes(pool):
    with zipfile.ZipFile(path := pool.root / "log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json", json.dumps(HEADER))
        archive.writestr("samples/q0_epoch_1.json", json.dumps(SAMPLE))
    return path.read_bytes()


def test_an_unfinished_deflated_archive_is_read(pool):
    pool.take(pool.write("log.eval", archive_bytes(pool)))
    assert pool.outcomes() == "q0:correct"


@FUZZED
@given(st.integers(0, 10_000), st.binary(max_size=3), st.booleans())
def test_a_damaged_archive_is_explained_or_unharmed(pool, place, junk, cut):
    data = archive_bytes(pool)
    place %= len(data)
    path = pool.write("bad.eval", data[:place] + junk + data[place + len(junk) :] * (not cut))
    with suppress(InputError):
        assert read_results([path])[0].rows["reply"].tolist() == ["100"]


@FUZZED
@given(st.integers(0, 10_000), st.binary(min_size=1, max_size=3))
def test_damaged_details_are_explained_or_read(pool, place, junk):
    doc = {"query": "Why?", "choices": ["a", "b"], "gold_index": 1, "specific": {"item_id": "q0"}}
    row = {"doc": doc, "metric": {"acc": 1}, "model_response": {"text": ["b"]}}
    pq.write_table(pa.Table.from_pylist([row]), path := pool.root / "details_t.parquet")
    assert read_results([path], Reading(model="m"))[0].rows["reply"].tolist() == ["b"]
    data = path.read_bytes()
    place %= len(data)
    path.write_bytes(data[:place] + junk + data[place + len(junk) :])
    with suppress(InputError):
        assert len(read_results([path], Reading(model="m"))[0].rows) == 1


JUNK = st.sampled_from(
    [None, "", "C", -1, 10**30, 0.5, float("nan"), True, [], {}, [[]], ["["], {"a": None}, [None]]
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("log", [LINE, HEADER | {"samples": [SAMPLE]}], ids=["lm-eval", "inspect"])
def test_a_log_with_any_value_changed_is_explained_or_read(pool, log):
    items = current_items(pool.sums(q1=TREES).project)

    @FUZZED
    @given(st.integers(0, len([*places(log)]) - 1), JUNK)
    def check(place, junk):
        holder, key = [*places(changed := deepcopy(log))][place]
        holder[key] = junk
        with suppress(InputError):
            runs = read_results([pool.write("log.json", json.dumps(changed))], Reading(model="m"))
            scoring, problems = pool.project.params.scoring, Problems()
            tied = tie_runs(runs, items, scoring, problems)
            judged = judge_tied(tied, runs, items, scoring, problems)
            assert len(judged.responses) == 1 or judged.problems
            json.dumps(judged.runs, allow_nan=False)

    check()
