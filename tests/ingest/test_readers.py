"""Files as people save them, against the standard library's writers and parsers."""

import bz2
import csv
import gzip
import hashlib
import io
import json
import lzma
import zipfile
from contextlib import suppress
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstrata.core.errors import InputError
from evalstrata.files import nested, raw
from evalstrata.files.tables import find_column, read_json, read_json_lines, read_table

ROWS = [{"q": "天空, 什么颜色?", "a": "0042"}, {"q": 'Say "hi"\ntwice', "a": "None"}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
CSV = 'q,a\n"天空, 什么颜色?",0042\n"Say ""hi""\ntwice",None\n'
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def run(name, content, reader=read_table, **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return reader(folder / name, **options)

    return run


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.jsonl", "\ufeff\n" + LINES.replace("\n", "\r\n\r\n").rstrip()),
        ("a.jsonl", json.dumps(ROWS)),
        ("a.json", LINES),
        ("a.json", json.dumps(ROWS, indent=2)),
        ("a.json", json.dumps({"note": "x", "meta": {"v": 1}, "examples": ROWS}, indent=1)),
        ("a.jsonl.gz", gzip.compress(LINES.encode())),
        ("a.jsonl.bz2", bz2.compress(LINES.encode())),
        ("a.jsonl.xz", lzma.compress(LINES.encode())),
        ("a.csv.zst", zstandard.compress(CSV.encode())),
        ("A.CSV", "\ufeff" + CSV),
        ("a.csv", CSV.replace("\n", "\r\n")),
        ("a.csv", CSV.replace("\n", "\r")),
        ("a.csv", CSV.encode("utf-16")),
        ("a.csv", "Question bank,\n,\n" + CSV + "\n,\n"),
        ("a.csv", "Question bank\n\n" + CSV),
        ("a.csv", 'sep=;\nq;a\n天空, 什么颜色?;0042\n"Say ""hi""\ntwice";None'),
        ("a.csv", ' q ;a;\n天空, 什么颜色?;0042;\n"Say ""hi""\ntwice";None;'),
        ("a.csv", 'q, a\n"天空, 什么颜色?", "0042"\n"Say ""hi""\ntwice", None\n'),
        ("a.tsv", 'q\ta\n天空, 什么颜色?\t0042\n"Say ""hi""\ntwice"\tNone\n'),
    ],
    ids=lambda value: value if str(value).lower().startswith("a.") else "",
)
def test_every_way_of_saving_gives_one_table(read, name, content):
    found = read(name, content)
    assert (found.table.to_pylist(), found.bad_rows, found.warnings) == (ROWS, [], [])
    stored = content.encode() if isinstance(content, str) else content
    assert found.digest == hashlib.sha256(stored).hexdigest()


def test_parquet_and_sheets_give_it_too(read, workbook):
    pq.write_table(pa.Table.from_pylist(ROWS), data := io.BytesIO())
    assert read("a.parquet", data.getvalue()).table.to_pylist() == ROWS
    sheet = read("a.xlsx", workbook(s=[["Title"], [], ["q", "a"], *(r.values() for r in ROWS)]))
    assert (sheet.table.to_pylist(), list(sheet.rows), sheet.title_rows) == (ROWS, [4, 5], 1)


def test_typed_parquet_becomes_text(read):
    columns = {"n": [2**60], "f": pa.array([0.1], pa.float32()), "l": [["é", None]]}
    pq.write_table(pa.table(columns | {"d": [date(2031, 3, 9)]}), data := io.BytesIO())
    assert read("a.parquet", data.getvalue()).table.to_pylist() == [
        {"n": str(2**60), "f": "0.1", "l": '["é", null]', "d": "2031-03-09"}
    ]


def test_a_declared_encoding_is_read_and_an_undeclared_one_is_named(read):
    assert read("a.csv", CSV.encode("gbk"), encoding="gbk").table.to_pylist() == ROWS
    with pytest.raises(InputError, match=r"a\.csv: line 2 is not utf-8.*encoding: gbk"):
        read("a.csv", CSV.encode("gbk"))


@pytest.mark.parametrize(
    ("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstandard)]
)
def test_a_download_that_was_cut_short_is_refused(read, suffix, codec):
    whole = codec.compress("".join(f'{{"q": {n}}}\n' for n in range(30_000)).encode())
    assert len(read(f"a.jsonl.{suffix}", whole * 2).rows) == 60_000
    with pytest.raises(InputError, match="not a whole"):
        read(f"a.jsonl.{suffix}", whole[:-20])


def test_damaged_sheets_and_parquet_are_read_or_refused(read, workbook):
    pq.write_table(pa.Table.from_pylist(ROWS), parquet := io.BytesIO())
    book = workbook(s=[["q", "a"], ["x", (0.5, "0%")]])
    for name, whole in {"a.parquet": parquet.getvalue(), "a.xlsx": book}.items():
        for at in range(len(whole) - 1, len(whole) - 600, -3):
            with suppress(InputError):
                found = read(name, whole[:at] + b"\x80" + whole[at + 1 :])
                assert len(found.table) == len(found.rows)


def test_bad_lines_are_set_aside_by_number(read):
    lines = ['{"q": "a\u2028b"}', r'{"q": "\ud83d"}', "", '{"q": ', "[1]", '{"q": 1, "q": 2}']
    found = read("a.jsonl", "\n".join([*lines, r'{"q": "\ud83d\ude00"}']))
    assert found.table["q"].to_pylist() == ["a\u2028b", "😀"]
    assert list(found.rows) == [1, 7]
    reasons = dict(found.bad_rows)
    assert list(reasons) == [2, 4, 5, 6]
    for row, words in {2: "half", 4: "not valid JSON", 5: "object", 6: "twice"}.items():
        assert words in reasons[row]


def test_two_line_cells_survive_in_a_file_of_many_blocks(read):
    cell = "x" * 900 + "\n" + "y" * 100
    found = read("a.csv", "q,a\n" + f'"{cell}",1\n' * 20_000)
    assert found.table["q"].unique().to_pylist() == [cell]
    assert list(found.rows) == list(range(2, 20_002))


def test_quotes_in_a_tsv_do_not_swallow_rows(read):
    text = 'q\ta\n"Hi\t1\nmid\t2\nBye"\t3\n'
    for options in ({}, {"quoting": False}):
        assert read("a.tsv", text, **options).table["q"].to_pylist() == ['"Hi', "mid", 'Bye"']
    merged = read("a.tsv", text, quoting=True)
    assert len(merged.rows) == 1
    assert "join several lines into row 2" in merged.warnings[0]


def test_an_open_quote_is_named(read):
    with pytest.raises(InputError, match="line 3 opens with a quote"):
        read("a.csv", 'q,a\nfine,1\n"open,2\nlost,3\n')


def test_ragged_rows_never_shift_columns(read):
    found = read("a.csv", "q,a\nSky?,blue,\n\nSea?,green\nshort\nq,a\nx\r,1\n", expect=["q"])
    assert found.table.to_pylist() == [{"q": "Sea?", "a": "green"}, {"q": "x\r", "a": "1"}]
    assert (list(found.rows), [bad.row for bad in found.bad_rows]) == ([4, 7], [2, 5, 6])


def test_rows_of_data_are_never_taken_for_a_title(read):
    found = read("a.csv", "Frage,Antwort\none,1\ntwo,2\nprompt,3\nfour,4\n", expect=["prompt"])
    assert (found.table.column_names, len(found.rows)) == (["Frage", "Antwort"], 4)


def test_cells_of_a_sheet_are_as_shown(read, workbook):
    cells = [True, 1, (0.35, "0%"), (42, "0000"), (2.5, "0.00"), (2.125, "0.0"), 0.1 + 0.2, 1e-7]
    found = read("a.xlsx", workbook(s=[["a"], *([cell] for cell in cells), [date(2027, 3, 8)]]))
    shown = ["TRUE", "1", "35%", "0042", "2.50", "2.125", "0.3", "0.0000001", "2027-03-08"]
    assert (found.table["a"].to_pylist(), found.dates) == (shown, {"a": [10]})


def test_a_merged_cell_speaks_for_its_rows(read, workbook):
    rows = [["kind", "q"], ["math", "one"], [None, "two"], [None, "three"]]
    found = read("a.xlsx", workbook(merge=["A2:A3"], s=rows))
    assert found.table["kind"].to_pylist() == ["math", "math", None]


def test_no_sheet_or_list_is_passed_over_in_silence(read, workbook):
    book = workbook(notes=[["Read me"]], one=[["q"], ["x"]], two=[["q"], ["y"]])
    with pytest.raises(InputError, match=r"several sheets with data \(one, two\)"):
        read("a.xlsx", book, expect=["q"])
    assert read("a.xlsx", book, sheet="two").table["q"].to_pylist() == ["y"]
    lists = json.dumps({"train": ROWS[:1], "test": ROWS[1:]})
    with pytest.raises(InputError, match="records: train"):
        read("a.json", lists)
    assert read("a.json", lists, records="test").table.to_pylist() == ROWS[1:]


def test_records_keyed_by_name_are_found_at_any_depth(read):
    tree = {"x": {"one": {"q": "1"}}, "y": {"z": {"two": {"q": "2"}}}}
    assert read("a.json", json.dumps(tree), expect=["q"]).table.to_pylist() == [
        {"q": "1", "$key": "x/one"},
        {"q": "2", "$key": "y/z/two"},
    ]


def test_logs_are_read_as_python_values(read):
    assert read("a.json", json.dumps({"a": ROWS}), read_json) == {"a": ROWS}
    assert read("a.jsonl", "\n" + LINES, read_json_lines) == [(2, ROWS[0]), (3, ROWS[1])]
    with pytest.raises(InputError, match="line 3: not valid JSON"):
        read("a.jsonl", LINES + "{", read_json_lines)


def test_columns_are_found_whatever_their_case_and_spacing():
    assert find_column(["Item ID", "label"], "id", "item_id") == "Item ID"
    assert find_column(["Answer", "answer"], "answer") == "answer"


def test_input_past_a_limit_is_refused(read, workbook, monkeypatch):
    deep = '{"q": ' + "[" * 100_000 + "]" * 100_000 + "}"
    assert "64 levels" in read("a.jsonl", LINES + deep).bad_rows[0].reason
    with pytest.raises(InputError, match="64 levels"):
        read("a.json", deep, read_json)
    long = "x" * (raw.MAX_RECORD_BYTES + 1)
    for name, text in {"a.jsonl": f'{LINES}{{"q": "{long}"}}', "a.csv": f"{CSV}{long},1\n"}.items():
        with pytest.raises(InputError, match="16 MB"):
            read(name, text)
    with pytest.raises(InputError, match="200 times its size"):
        read("a.jsonl.zst", zstandard.compress(b"\n" * 2**20) * 4000)
    with pytest.raises(InputError, match="2,000 columns"):
        read("a.jsonl", "".join(f'{{"{n}": 1}}\n' for n in range(3_000)))
    source, far = zipfile.ZipFile(io.BytesIO(workbook(s=[["q"], ["x"]]))), io.BytesIO()
    with zipfile.ZipFile(far, "w") as archive:
        for part in source.namelist():
            archive.writestr(part, source.read(part).replace(b'r="A2"', b'r="XFD1048576"'))
    with pytest.raises(InputError, match="stray cells"):
        read("a.xlsx", far.getvalue())
    monkeypatch.setattr("evalstrata.files.sheets.MAX_SHEET_BYTES", 1000)
    with pytest.raises(InputError, match="limit for a spreadsheet"):
        read("a.xlsx", workbook(s=[["q"], ["x"]]))


@pytest.mark.parametrize("scanner", [lambda _: nested._interpreted, lambda _: nested._compiled()])
@settings(max_examples=150)
@given(values=st.lists(VALUES), escape=st.booleans(), indent=st.sampled_from([None, 1]))
def test_the_scanner_agrees_with_the_json_module(scanner, values, escape, indent):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nested, "_scanner", scanner)
        found = nested.members(pa.array([json.dumps(values, ensure_ascii=escape, indent=indent)]))
    spelt = [v if isinstance(v, str | None) else json.dumps(v, ensure_ascii=False) for v in values]
    assert found.lists().to_pylist() == [spelt]


PIECES = [*'[]{},:"\\ -+.019eEu\né', "true", "null", "NaN", "Infinity", '"a"', "\\u00e9", "\\ud83d"]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), st.sampled_from(["[]", "{}"]))
def test_the_scanner_accepts_what_the_json_module_does(inside, ends):
    text, valid = ends[0] + inside + ends[1], False
    with suppress(ValueError):
        valid = bool(json.dumps(json.loads(text), ensure_ascii=False).encode())
    # Interpreted, a read or write out of bounds raises.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nested, "_scanner", lambda _: nested._interpreted)
        assert (nested.members(pa.array([text])).faults[0] == 0) == valid


CELL = st.text('ab题,;"\n \t', min_size=1).filter(str.strip)


@given(st.lists(st.tuples(CELL, CELL), max_size=6), st.sampled_from(",;|"))
def test_what_the_csv_module_writes_comes_back(read, rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("q", "key"), *rows])
    found = read("a.csv", text.getvalue(), expect=["q"])
    assert [tuple(row.values()) for row in found.table.to_pylist()] == rows


@settings(max_examples=400)
@given(
    st.sampled_from([".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet", ".csv.gz"]),
    st.binary(max_size=30) | st.lists(st.sampled_from([*PIECES, "\t", "\r", "{}"])).map("".join),
)
def test_junk_is_read_or_refused_without_a_crash(read, suffix, content):
    with suppress(InputError):
        found = read(f"junk{suffix}", content)
        assert len(found.table) == len(found.rows)
        found.table.validate(full=True)


def test_a_damaged_parquet_file_gives_text_or_a_message(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"prompt": ["a"]}), path)
    data, refused = path.read_bytes(), 0
    for at in range(len(data)):
        path.write_bytes(data[:at] + b"\x80" + data[at + 1 :])
        try:
            read_table(path).table.to_pylist()
        except InputError:
            refused += 1
    assert refused
