"""Labels as people and their tools save them."""

import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstrata.audit.label_tables import unfold
from evalstrata.core.config.audit import AgreementConfig, LabelsFile
from evalstrata.core.errors import InputError
from evalstrata.files.raw import RawTable
from evalstrata.stages.labels import load_labels

EXPECTED = {("s/1", "ann"): "a", ("s/1", "bo"): "a", ("s/2", "ann"): "b", ("s/2", "bo"): "a"}
LONG = "item_id,annotator,label\n1,ann,a\n1,bo,a\n2,ann,b\n2,bo,a\n"


def load(workspace, contents, pool=("s/1", "s/2"), **agreement):
    for name, content in contents.items():
        workspace.write(f"data/annotations/{name}", content)
    workspace.source("s", []).set(audit={"agreement": agreement})
    return load_labels(workspace.project, pa.array(pool, pa.string()))


def answers(loaded):
    ids = loaded.labels.ids.to_pylist()
    return {
        each.name: {
            (ids[item], each.annotators[who]): each.values[label].lower()
            for item, who, label in zip(
                each.ratings.item, each.ratings.annotator, each.ratings.label, strict=True
            )
        }
        for each in loaded.labels.questions
    }


@pytest.mark.parametrize(
    "contents",
    [
        {"x.csv": LONG, "README.md": "# Guide"},
        {"x.csv": "Round 1\n\nItem ID;Rater;Label\n 1 ;ann;A\ns/1;bo;a \n2;ann;b\n2;bo;a\n2;cy;\n"},
        {"x.csv": "item_id,ann,bo\n2,b,a\n1,a,a\n"},
        {"x.csv": "item_id,ann,bo,Remarks\n1.0,a.,a,fine\n2.0,b,a,\nTotal,a,a,\n"},
        {"x.csv": ",item_id,question,ann,bo,notes\n0,1,Why?,a,a,\n1,2,How?,b,a,odd\n"},
        {"x.csv": "item_id,question,annotator,label\n1,W?,ann,a\n1,W?,bo,a\n2,H?,ann,b\n2,H?,bo,a"},
        {"x.csv": "题号,标注员,标签\n1,ann,a\n1,bo,a\n2,ann,b\n2,bo,a\n"},
        {"x.csv": "题号,标注员,标签,耗时\n1,ann,a,3\n1,bo,a,4\n2,ann,b,5\n2,bo,a,9\n"},
        {"x.csv": LONG + "1,cy,NaN\n2,cy,#N/A\n"},
        {"ann.csv": "item_id,label\n1,a\n2,b\n", "bo.tsv": "label\titem_id\na\t2\na\t1\n"},
        {"x.jsonl": '{"id":1,"ann":"a","bo":"a"}\n{"id":2,"ann":"b","bo":"a"}\n'},
    ],
)
def test_every_shape_gives_the_same_ratings(workspace, contents):
    assert answers(load(workspace, contents)) == {"label": EXPECTED}


def test_a_folder_per_annotator_and_two_spellings_of_truth(workspace):
    files = {"ann/x.csv": "item_id,label\n1,TRUE\n2,false\n", "bo/x.csv": "item_id,label\n1,1\n2,0"}
    assert answers(load(workspace, files))["label"] == {
        (item, who): label
        for item, label in (("s/1", "1"), ("s/2", "0"))
        for who in ("ann/x", "bo/x")
    }


@pytest.mark.parametrize(
    "content",
    [
        "item_id,annotator,tone,fit\n1,ann,a,a\n1,bo,a,a\n2,ann,b,b\n2,bo,a,a\n",
        "item_id,tone:ann,tone:bo,fit:ann,fit:bo\n1,a,a,a,a\n2,b,a,b,a\n",
        "item_id,question,ann,bo\n1,tone,a,a\n2,tone,b,a\n1,fit,a,a\n2,fit,b,a\n",
        "item_id,annotator,label,criterion\n"
        + "".join(f"{row},{name}\n" for row in LONG.split()[1:] for name in ("tone", "fit")),
    ],
)
def test_several_questions(workspace, content):
    assert answers(load(workspace, {"x.csv": content})) == {"fit": EXPECTED, "tone": EXPECTED}


def test_hints_name_columns_rows_source_and_encoding(workspace):
    rows = "".join(f"{row},{turn}\n" for row in LONG.split()[1:] for turn in (1, 2))
    hints = {
        "fields": {"item_id": "编号", "annotator": "谁", "label": "判断"},
        "where": {"轮": 2},
        "source": "s",
        "encoding": "gbk",
        "name": "tone",
    }
    contents = {"x.csv": f"编号,谁,判断,轮\n{rows}".encode("gbk")}
    loaded = load(workspace, contents, ["s/1", "s/2", "t/1"], files={"x.csv": hints})
    assert answers(loaded) == {"tone": EXPECTED}


def test_numbers_match_however_written_and_na_among_them_is_blank(workspace):
    loaded = load(workspace, {"x.csv": "item_id,ann,bo,cy\n1,1,1.0,NA\n2,-0,0,１\n3,1,1,0"})
    assert loaded.labels.questions[0].values == ["0", "1"]
    assert len(loaded.labels.questions[0].ratings.item) == 8


def test_none_among_words_is_a_label_unless_declared_blank(workspace):
    contents = {"x.csv": LONG.replace(",b\n", ",None\n")}
    assert answers(load(workspace, contents))["label"]["s/2", "ann"] == "none"
    loaded = load(workspace, contents, labels={"label": {"blank": ["none"]}})
    assert len(answers(loaded)["label"]) == 3


@pytest.mark.parametrize(("repeats", "label"), [("first", "a"), ("last", "c")])
def test_one_person_rating_twice_is_reported_and_counts_once(workspace, repeats, label):
    loaded = load(workspace, {"x.csv": LONG + "s/1,bo,b\n1,bo,c\n"}, repeats=repeats)
    assert answers(loaded)["label"] == EXPECTED | {("s/1", "bo"): label}
    repeated = loaded.labels.questions[0].repeats.to_pylist()
    assert repeated == [{"id": "s/1", "annotator": "bo"}] * 2


@pytest.mark.parametrize(
    ("content", "params", "message"),
    [
        ("a,b\nx,y\n", {}, "x.csv: has no item_id column"),
        ("item_id,who,label\n1,ann,a\n1,bo,a\n", {}, "repeats items, but has no annotator"),
        ("item_id,ann,bo,topic\n1,a,a,law\n2,b,a,art\n", {}, "topic"),
        (LONG + "3,,a\n", {}, "row 6, field 'annotator'"),
        (LONG + "3,bo,a,b\n", {}, "row 6"),
        (LONG, {"files": {"y.csv": {}}}, "no file in data/annotations matches 'y.csv'"),
        (LONG, {"labels": {"lable": {}}}, "Did you mean 'label'"),
        (LONG, {"labels": {"label": {"scale": "interval"}}}, "x.csv, row 2.*is no number"),
        (LONG, {"files": {"x.csv": {"where": {"annotator": "cy"}}}}, "no row has the value"),
    ],
)
def test_what_cannot_be_understood_is_refused_with_its_place(workspace, content, params, message):
    with pytest.raises(InputError, match=message):
        load(workspace, {"x.csv": content}, **params)


@pytest.mark.parametrize(
    "name",
    [
        "export.json",
        "export_all_tasks.json",
        "export_snapshot.json",
        "export_min.json",
        "export_min_all_tasks.json",
        "export.csv",
        "export.tsv",
    ],
)
def test_every_label_studio_export_gives_what_was_submitted(workspace, shared, name):
    folder, expected = shared / "formats/label-studio", {}
    for task in json.loads((folder / "export.json").read_text()):
        for annotation in task["annotations"]:
            for result in [] if annotation["was_cancelled"] else annotation["result"]:
                value = result["value"]
                label = " + ".join(sorted(value.get("choices", []))) or str(value.get("rating", ""))
                if label:
                    key = task["data"]["item_id"], str(annotation["completed_by"])
                    expected.setdefault(result["from_name"], {})[key] = label
    loaded = load(workspace, {name: (folder / name).read_bytes()}, strata={"by": "lead_time"})
    assert set(expected) == {"difficulty", "flags", "quality"}
    assert answers(loaded) == expected
    assert loaded.labels.score[loaded.labels.ids.to_pylist().index("gen-007")] == 4.5


def test_label_studios_task_numbers_are_not_item_ids(workspace):
    rows = [
        {"id": 1, "annotator": who, "annotation_id": who, "lead_time": 1, "tone": label}
        for who, label in ((1, "a"), (2, "b"))
    ]
    assert list(load(workspace, {"x.json": json.dumps(rows)}).labels.pool_row) == [-1]


def test_argilla_drafts_and_discards_are_left_out_where_the_export_marks_them(workspace, shared):
    found = []
    for name in ("records.json", "records_flat.json"):
        loaded = load(workspace, {"x.json": (shared / "formats/argilla" / name).read_bytes()})
        found.append(answers(loaded))
        assert "draft" in loaded.notes[0]
    nested, flat = (each["difficulty"] for each in found)
    assert flat.items() < nested.items()
    assert {item for item, _ in nested.keys() - flat.keys()} == {"gen-001", "mc-003"}
    assert set(found[1]["flags"].values()) == {"ambiguous", "ambiguous + wrong_answer"}


NAMES = st.sampled_from(
    [
        *("id", "item_id", "annotator", "label", "question", "a", "b", "a:b", "q.responses.users"),
        *("annotation_id", "lead_time", "result", "value", "type", "completed_by", "choices"),
    ]
)
NESTED = st.recursive(
    st.none() | st.integers(0, 2) | NAMES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=6,
)
CELLS = st.none() | st.sampled_from(["", " ", "1", "x", "[", "{"]) | NESTED.map(json.dumps)


@pytest.mark.parametrize(
    "always",
    [["id"], ["id", "annotations", "data"], ["id", "responses", "fields"], ["id", "q.responses"]],
)
@given(data=st.data())
def test_any_table_is_read_or_refused(always, data):
    names = dict.fromkeys(always + data.draw(st.lists(NAMES, max_size=5)))
    columns = {name: data.draw(st.lists(CELLS, min_size=3, max_size=3)) for name in names}
    table = pa.table(columns, pa.schema(dict.fromkeys(names, pa.string())))
    try:
        ratings, _ = unfold(RawTable(table, np.arange(3)), LabelsFile(), AgreementConfig(), "me")
    except InputError:
        return
    assert all(row["item_id"] and row["annotator"] and row["value"] for row in ratings.to_pylist())


@pytest.mark.parametrize(
    ("contents", "hints"),
    [
        (
            {"tone.csv": LONG, "fit.csv": LONG.replace(",b\n", ",a\n")},
            {"tone.csv": {"name": "tone"}, "fit.csv": {"name": "fit"}},
        ),
        (
            {"ann.csv": "id,tone,fit\n1,a,a\n2,b,a\n", "bo.csv": "id,tone,fit\n1,a,a\n2,a,b\n"},
            {"*": {"questions": ["tone", "fit"]}},
        ),
    ],
)
def test_files_about_different_questions_are_not_merged(workspace, contents, hints):
    with pytest.raises(InputError, match="different labels of the same items"):
        load(workspace, contents)
    assert answers(load(workspace, contents, files=hints))["tone"] == EXPECTED
