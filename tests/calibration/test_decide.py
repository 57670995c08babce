import csv
import datetime
import json
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.panel_support import answer, item, names
from evalstrata.commands.decide import Request, decide_from_sheet, decide_one
from evalstrata.commands.decide_sheet import write_sheet
from evalstrata.core.errors import InputError
from evalstrata.evidence.decisions import read_decisions
from evalstrata.evidence.review_sheet import read_sheet, sheet_bytes
from evalstrata.files.ledger import append_entries
from release import faults

ITEMS = [
    item("a", prompt="=1+1", answer="0042", scorer="exact"),
    item("b", prompt="七加二等于几？\x1b[31m"),
    item("c", choices=["oak", "elm", "ash"], answer="A"),
    item("d"),
]


@pytest.fixture
def pool(workspace):
    return workspace.source("s", ITEMS).set(sample={"size": "all"})


@pytest.fixture
def queued(pool):
    said = {"a": "3/8", "b": "9", "c": "B", "d": "7"}
    return answer(pool, [(n, m, said[n]) for n in said for m in names(4)]).build("audit")


def decide(workspace, name, action, reason="Checked.", **more):
    return decide_one(workspace.project, name, Request(action, reason, **more))


def log(workspace):
    return [(each.id, each.action) for each in read_decisions(workspace.project.decisions)]


def fill(path, **by_id):
    book = openpyxl.load_workbook(path)
    header = [cell.value for cell in book.active[1]]
    for row in book.active.iter_rows(min_row=2):
        for name, value in by_id.get(row[0].value[2:], {}).items():
            row[header.index(name)].value = value
    book.save(path)


def test_decisions_reach_the_draft_and_a_new_key_rescores_replies(queued):
    queued.cli("decide", "b", "rekey", "--answer", "9", "--reason", "The sum is off.")
    decide(queued, "b", "move", level="Hard")
    decide(queued, "c", "rekey", answer="(b)", also_accepted=["c"])
    decide(queued, "d", "drop")

    rows = queued.build("freeze").by_id("calibrate")

    assert (rows["s/b"]["decision"], rows["s/b"]["pass_rate"]) == ("rekey", 1)
    assert rows["s/c"]["flags"] == []
    draft = queued.by_id("freeze")
    assert (draft["s/b"]["answer"], draft["s/b"]["level"]) == ("9", "hard")
    assert (draft["s/c"]["answer"], draft["s/c"]["also_accepted"]) == ("B", ["C"])
    assert "s/d" not in draft
    applied = queued.manifest("calibrate")["decisions"]["applied"]
    assert applied[0]["reason"] == "The sum is off."
    assert not any({"answer", "was", "key_hash"} & each.keys() for each in applied)


def test_a_later_decision_lifts_a_drop_and_keep_undoes_no_correction(pool):
    decide(pool, "b", "rekey", answer="9")
    decide(pool, "b", "drop")
    decide(pool, "b", "keep")

    row = pool.build("calibrate").by_id("calibrate")["s/b"]

    assert (row["decision"], row["answer"]) == ("rekey", "9")


@pytest.mark.parametrize(
    ("change", "answer_now", "why"),
    [
        ({"prompt": "Something else?"}, "7", ["question_changed"] * 2),
        ({"answer": "8"}, "8", ["key_changed"]),
        ({"answer": "9"}, "9", []),
        ({"id": "renamed"}, "7", ["item_missing"] * 2),
        ({"domain": "sums"}, "9", []),
    ],
)
def test_a_decision_about_a_changed_item_is_reported(pool, capsys, change, answer_now, why):
    decide(pool, "d", "rekey", answer="9")
    decide(pool, "d", "move", level="hard")

    pool.source("s", [item("d") | change]).build("calibrate")

    assert pool.rows("calibrate")[0]["answer"] == answer_now
    assert [each["why"] for each in pool.manifest("calibrate")["decisions"]["outdated"]] == why
    assert ("no longer apply" in capsys.readouterr().err) == bool(why)


@pytest.mark.parametrize(
    ("name", "request_", "message"),
    [
        ("b", Request("drop", " "), "needs a reason"),
        ("b", Request("dorp", "x"), "Did you mean 'drop'"),
        ("b", Request("move", "x"), "needs a new level"),
        ("b", Request("move", "x", level="hrad"), "Did you mean 'hard'"),
        ("b", Request("keep", "x", answer="9"), "no other action"),
        ("b", Request("rekey", "x", answer="oak"), "cannot use 'oak'"),
        ("c", Request("rekey", "x", answer="D"), "a letter from A, B, C"),
        ("c", Request("rekey", "x", answer="AB"), "cannot use 'AB'"),
        ("zz", Request("drop", "x"), "no item 'zz'"),
    ],
)
def test_a_bad_decision_is_refused(pool, name, request_, message):
    with pytest.raises(InputError, match=message):
        decide_one(pool.project, name, request_)
    assert log(pool) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format: 2\nrulings: {}", "newer evalstrata"),
        ("decisions: [{id: s/b, action: drop}]", "reason.*missing"),
        ("decisions: [{id: s/b, action: rekey, answer: 010, reason: x}]", "in quotes"),
        ("decisions: [{id: s/b, action: move, level: vast, reason: x}]", "not a level"),
        ("decisions: [{id: s/c, action: rekey, answer: elm, reason: x}]", "letters from ABC"),
    ],
)
def test_a_badly_typed_log_stops_the_build(pool, text, message):
    pool.write("data/decisions.yaml", text)

    with pytest.raises(InputError, match=message):
        pool.build("calibrate")


TYPED = "{id: s/a, action: keep, reason: x, date: 2027-01-01}"


@pytest.mark.parametrize(
    "text",
    [
        "# one\n# two",
        "# one\nformat: 1\ndecisions: []  # two\n",
        "format: 1\ndecisions: []\n# one\n# two\n",
        "format: 1  # one\ndecisions:\n  # two\n",
        f"\ufeffdecisions:\r\n# one\r\n- {TYPED}  # two\r\n",
        f"decisions:\n    - {TYPED}\n    # one\nformat: 1\n# two\n",
    ],
)
def test_comments_survive(pool, text):
    path = pool.write("data/decisions.yaml", text)

    decide(pool, "b", "drop")
    decide(pool, "c", "drop")

    assert log(pool) == [("s/a", "keep")] * (TYPED in text) + [("s/b", "drop"), ("s/c", "drop")]
    written = path.read_text(encoding="utf-8")
    assert written.count("# one") == written.count("# two") == 1


def test_a_decision_only_adds_lines_and_twice_adds_none(pool):
    decide(pool, "b", "drop", "理由：" + "long " * 60)
    before = pool.project.decisions.read_bytes()

    decide(pool, "c", "drop")

    assert pool.project.decisions.read_bytes().startswith(before)
    assert "理由".encode() in before
    assert decide(pool, "c", "drop").already_held == 1


@given(
    st.text().filter(str.strip) | st.sampled_from(["no", "1e3", "010", "~", "a\x85b", "=", "<<"])
)
def test_any_text_survives_the_log(text):
    entry = {
        "id": "s/a",
        "action": "rekey",
        "answer": text,
        "also_accepted": [text],
        "reason": text,
    }
    with TemporaryDirectory() as folder:
        path = Path(folder) / "decisions.yaml"
        for _ in range(2):
            append_entries(path, "decisions", [entry], format_number=1)

        assert [each.model_dump(exclude_none=True) for each in read_decisions(path)] == [entry] * 2


def test_a_workbook_goes_out_and_comes_back(queued):
    queued.cli("decide", "--write-sheet", "review.xlsx")
    path = queued.root / "review.xlsx"
    cells = [cell for row in openpyxl.load_workbook(path).active.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ("=1+1", "0042")} == {"s"}
    assert {cell.number_format for cell in cells if cell.value is None} == {"@"}
    fill(
        path,
        a={"action": "rekey", "new_answer": "3/8", "reason": "A fraction."},
        c={"action": " Move", "new_level": "hard", "reason": "看过了", "reviewer": "r2"},
    )

    done = queued.cli("decide", "--sheet", "review.xlsx", "--reviewer", "r1", "--json")

    added = {each["id"]: each for each in json.loads(done.stdout)["added"]}
    assert (added["s/a"]["was"], added["s/a"]["answer"]) == ("0042", "3/8")
    assert {name: each["reviewer"] for name, each in added.items()} == {"s/a": "r1", "s/c": "r2"}
    assert decide_from_sheet(queued.project, path).added == []


def test_a_csv_sheet_runs_no_formula_and_comes_back_with_semicolons(queued):
    path = queued.root / "review.csv"
    assert write_sheet(queued.project, path, 200, draft_only=False) == (3, 3)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    assert (rows["s/a"]["question"], rows["s/a"]["key"]) == ("'=1+1", "'0042")
    rows["s/a"] |= {"action": "rekey", "new_answer": "007", "reason": "补零"}
    with path.open("w", encoding="gbk", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [rows["s/a"], *(r.values() for r in rows.values())]
        )

    (added,) = decide_from_sheet(queued.project, path, encoding="gbk").added

    assert (added.answer, added.reason) == ("007", "补零")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"action": "drop"}, r"row \d: .*needs a reason"),
        ({"reason": "Forgot the action."}, "action is blank"),
        ({"action": "rekey", "new_answer": datetime.date(2027, 3, 8), "reason": "x"}, "a date"),
        ({"id": "s/b", "fingerprint": None, "action": "keep", "reason": "x"}, "decides s/b too"),
    ],
)
def test_one_mistake_in_a_sheet_records_nothing(queued, cells, message):
    path = queued.root / "review.xlsx"
    write_sheet(queued.project, path, 200, draft_only=False)
    fill(path, a=cells, b={"action": "drop", "reason": "x"})

    with pytest.raises(InputError, match=message):
        decide_from_sheet(queued.project, path)
    assert log(queued) == []


def test_an_old_sheet_decides_no_changed_item_and_undoes_nothing(queued):
    path = queued.root / "review.xlsx"
    write_sheet(queued.project, path, 200, draft_only=False)
    fill(path, a={"action": "drop", "reason": "x"}, b={"action": "drop", "reason": "x"})
    queued.source("s", [ITEMS[0] | {"answer": "mended"}, *ITEMS[1:]])

    assert "s/a has changed" in decide_from_sheet(queued.project, path).notes[0]
    decide(queued, "b", "keep")
    assert "another decision since" in decide_from_sheet(queued.project, path).notes[1]

    assert log(queued) == [("s/b", "drop"), ("s/b", "keep")]


def test_a_sheet_overwrites_nothing_and_stays_out_of_dvcs_way(queued):
    mine = queued.write("review.csv", "half done")

    for path, message in [(mine, "exists"), (queued.root / "data/build/audit/r.csv", "overwrite")]:
        with pytest.raises(InputError, match=message):
            write_sheet(queued.project, path, 200, draft_only=False)
    assert mine.read_text() == "half done"


@given(st.text(), st.sampled_from([".csv", ".xlsx"]))
def test_any_text_fits_a_sheet(text, suffix):
    data = sheet_bytes([{"id": "1/2", "action": "drop", "question": text}], ["easy"], suffix)
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"sheet{suffix}"
        path.write_bytes(data)
        assert [row.cells for row in read_sheet(path, "utf-8")] == [{"id": "1/2", "action": "drop"}]


@given(st.text("ab,;\"\n\r' ", max_size=40))
def test_any_rows_are_read_or_refused_plainly(rows):
    with TemporaryDirectory() as folder, suppress(InputError):
        path = Path(folder) / "sheet.csv"
        path.write_bytes(f"id,action,reason\n{rows}".encode())
        assert all(row.cells.keys() & {"action", "reason"} for row in read_sheet(path, "utf-8"))


def test_a_log_that_cannot_be_added_to_is_left_alone(pool):
    path = pool.write("data/decisions.yaml", f"decisions: [{TYPED}]\n")

    with pytest.raises(InputError, match="with a dash"):
        decide(pool, "b", "drop")
    assert path.read_text() == f"decisions: [{TYPED}]\n"


@pytest.mark.parametrize("fault", [faults.kill, faults.fill_disk])
def test_a_kill_or_full_disk_loses_nothing_and_running_again_finishes(pool, fault):
    decide(pool.build("ingest"), "a", "keep")
    before, request = pool.project.decisions.read_bytes(), Request("drop", "x")
    for step in count():
        pool.write("data/decisions.yaml", before)
        process = faults.start(
            decide_one, pool.project, "b", request, fault=fault, step=step, under=pool.root
        )
        if faults.outcome(process) == faults.FINISHED:
            break
        assert pool.project.decisions.read_bytes().startswith(before)
        decide_one(pool.project, "b", request)
        assert log(pool) == [("s/a", "keep"), ("s/b", "drop")]
    assert step >= 3


def test_several_at_once_are_all_recorded(pool):
    project = pool.build("ingest").project
    running = [faults.start(decide_one, project, name, Request("drop", "x")) for name in "abcda"]

    assert {faults.outcome(process) for process in running} == {faults.FINISHED}
    assert sorted(log(pool)) == [(f"s/{name}", "drop") for name in "abcd"]
