"""Every form of corpus file gives the same verdict, or an error that names it."""

import bz2
import gzip
import io
import json
import lzma
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from evalstrata.api.contamination import contamination
from evalstrata.core.errors import InputError
from evalstrata.overlap.contamination import corpus, corpus_text
from evalstrata.overlap.contamination.json_field import field_of_lines

QUESTION = "佐维亚的 Ouse 河流经哪几座城市？"
ITEMS = pd.DataFrame({"prompt": [QUESTION]})
RECORDS = [{"text": "First record."}, {"text": "Second record."}, {"text": f"See {QUESTION}"}]
TURNS = [{"role": "user", "content": text} for text in ("Hello.", "Hello!", QUESTION)]


def lines(records, end="\n", **options):
    return "".join(json.dumps(record, **options) + end for record in records).encode()


def parquet(records, **options):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), stream, **options)
    return stream.getvalue()


def check(folder, name, content, **options):
    (folder / name).write_bytes(content)
    return contamination(ITEMS, folder / name, **options)


PLAIN = lines(RECORDS)
GOOD = {
    "escaped.jsonl": PLAIN,
    "windows.JSONL": b"\xef\xbb\xbf" + lines(RECORDS, "\r\n", ensure_ascii=False).rstrip(),
    "blank-line.jsonl": lines(RECORDS[:1]) + b"\n" + lines(RECORDS[2:]),
    "irregular.jsonl": lines([{"text": None}, {"text": "\ud83d \u2028"}, RECORDS[2]]),
    "a.jsonl.gz": gzip.compress(PLAIN[:30], mtime=0) + gzip.compress(PLAIN[30:], mtime=0),
    "a.jsonl.zst": zstandard.compress(PLAIN[:30]) + zstandard.compress(PLAIN[30:]),
    "a.jsonl.bz2": bz2.compress(PLAIN),
    "a.jsonl.xz": lzma.compress(PLAIN),
    "lines.json.gz": gzip.compress(PLAIN, mtime=0),
    "array.json": json.dumps(RECORDS, indent=2).encode(),
    "part-00000": PLAIN,
    "a.parquet": parquet(RECORDS, row_group_size=2),
    "bytes.parquet": parquet([{"text": record["text"].encode()} for record in RECORDS]),
    "a.txt": f"one\ntwo\n{QUESTION[:4]}\n{QUESTION[4:]}".encode(),
    "a.md.gz": gzip.compress(f"# One\n\n{QUESTION}".encode(), mtime=0),
    "chat.jsonl": lines([*RECORDS[:2], {"messages": TURNS}]),
    "parts.jsonl": lines(
        [{}, {}, {"messages": [{"content": [{"type": "text", "text": QUESTION}]}]}]
    ),
    "sharegpt.jsonl": lines([{}, {}, {"conversations": [{"from": "human", "value": QUESTION}]}]),
    "chat.parquet": parquet([{"messages": TURNS[:1]}, {"messages": []}, {"messages": TURNS}]),
}
BAD = {
    "cut.jsonl.gz": (gzip.compress(PLAIN)[:-9], "cannot be read"),
    "cut.jsonl.zst": (zstandard.compress(PLAIN)[:-4], "cannot be read"),
    "cut.jsonl.xz": (lzma.compress(PLAIN)[:-9], "cannot be read"),
    "cut.parquet": (parquet(RECORDS)[:-20], "cannot be read"),
    "cut.jsonl": (PLAIN[:-9], "row 3: not valid JSON"),
    "deep.jsonl": (PLAIN + b'{"text": ' + b"[" * 200_000, "row 4: not valid JSON"),
    "deep-aside.jsonl": (b'{"text": "a", "x": ' + b"[" * 900_000, "row 1: not valid JSON"),
    "torn.jsonl": (PLAIN[:15] + PLAIN, "row 1: not valid JSON"),
    "gbk.jsonl": (PLAIN + f'{{"text": "{QUESTION}"}}'.encode("gbk"), "row 4: not UTF-8"),
    "gbk.txt": (f"one\n{QUESTION}".encode("gbk"), "row 2: not UTF-8"),
    "wide.txt": ("Plain words".encode("utf-16-le"), "not UTF-8"),
    "archive.zip": (b"PK\x03\x04\x00\x00", "not UTF-8"),
    "field.jsonl": (lines([{"body": QUESTION}]), "no text in 'text'.*body"),
    "mixed.jsonl": (PLAIN + lines([{"body": QUESTION}]), "row 4: has no text"),
    "field.parquet": (parquet([{"body": QUESTION}]), "no text in 'text'.*body"),
    "empty.jsonl": (b"", "holds no text"),
    "blank.jsonl": (lines([{"text": " "}]), "holds no text"),
    "pointer.jsonl": (b"version 1\noid sha256:00\n", "not valid JSON"),
}


@pytest.mark.parametrize("name", GOOD)
def test_every_form_gives_the_same_finding(tmp_path, name):
    [row] = check(tmp_path, name, GOOD[name]).to_dict("records")
    assert (row["status"], row["record"]) == ("question", 3)
    assert row["file"].endswith(name)
    assert row["match"].replace("\n", "") == QUESTION.rstrip("？")


@pytest.mark.parametrize("name", BAD)
def test_a_bad_shard_is_named(tmp_path, name):
    content, message = BAD[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        check(tmp_path, name, content)


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_several_fields_are_joined(tmp_path, name):
    content = (lines if name == "a.jsonl" else parquet)([{"q": QUESTION[:5], "a": QUESTION[5:]}])
    assert check(tmp_path, name, content, text_field=["q", "a"])["status"][0] == "question"


def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus_text, "MAX_RECORD_BYTES", 2**20)
    with pytest.raises(InputError, match="row 4: past the limit of 1 MB"):
        check(tmp_path, "a.jsonl", PLAIN + lines([{"text": "a" * 2**22}]))


def test_linked_folders_are_followed_and_a_broken_link_is_named(tmp_path):
    for folder in ("corpus", "elsewhere"):
        (tmp_path / folder).mkdir()
    (tmp_path / "elsewhere/a.jsonl").write_bytes(PLAIN)
    (tmp_path / "corpus/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "corpus/.DS_Store").write_bytes(b"\0")
    assert contamination(ITEMS, tmp_path / "corpus")["file"][0].endswith("corpus/linked/a.jsonl")
    (tmp_path / "corpus/gone.jsonl").symlink_to(tmp_path / "nowhere")
    with pytest.raises(InputError, match="cannot be read"):
        contamination(ITEMS, tmp_path / "corpus")


@given(st.lists(st.text("ab河\n", max_size=30), min_size=1), st.integers(1, 90), st.integers(1, 90))
def test_pieces_hold_every_record_once(texts, piece_bytes, block_bytes):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus_text, "BLOCK_BYTES", block_bytes)
        records = [{"text": text} for text in texts]
        Path(folder, "a.jsonl").write_bytes(lines(records)[: -(len(texts) % 2) or None])
        Path(folder, "a.parquet").write_bytes(parquet(records, row_group_size=3))
        for shard in corpus.list_shards([folder], Path(folder)):
            patch.setattr(corpus, "PIECE_BYTES", max(piece_bytes, shard.size // 40))
            batches = [
                b
                for piece in corpus.split(shard)
                for b in corpus_text.read_piece(piece, ["text"], len)
            ]
            assert [text for batch in batches for text in batch.texts.to_pylist()] == texts


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.txt"])
def test_splitting_a_shard_changes_nothing(tmp_path, monkeypatch, name):
    prompts = [f"第{n}号渡船从佐维亚港开往哪座灯塔？" for n in range(120)]
    records = [{"text": prompt} for prompt in prompts * 2]
    content = {
        "a.jsonl": lines(records),
        "a.parquet": parquet(records, row_group_size=7),
        "a.txt": "\n".join(prompts * 2).encode(),
    }
    (tmp_path / name).write_bytes(content[name])
    monkeypatch.setattr(corpus_text, "WINDOW_BYTES", 250)
    monkeypatch.setattr(corpus_text, "OVERLAP_BYTES", 100)
    whole = contamination(pd.DataFrame({"prompt": prompts}), tmp_path)
    assert whole["record"].tolist() == list(range(1, 121))
    monkeypatch.setattr(corpus, "PIECE_BYTES", 500)
    assert len(corpus.split(corpus.list_shards([name], tmp_path)[0])) > 10
    pd.testing.assert_frame_equal(whole, contamination(pd.DataFrame({"prompt": prompts}), tmp_path))


@given(st.sampled_from(sorted(GOOD)), st.integers(0, 400), st.binary(max_size=4))
def test_damage_gives_a_verdict_or_a_message(name, at, junk):
    with tempfile.TemporaryDirectory() as folder:
        try:
            result = check(Path(folder), name, GOOD[name][:at] + junk + GOOD[name][at + 1 :])
        except InputError as error:
            assert name in str(error)
        else:
            assert result["status"][0] in ("clean", "question")


KEYS = st.sampled_from(["text", "tex", "meta"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text('text"\\{]:\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
)


@given(st.lists(st.tuples(VALUES, st.text(min_size=1), VALUES), min_size=1), st.booleans())
def test_the_quick_reader_agrees_with_a_json_parser(rows, escaped):
    rows = [*rows, (None, "é河😀/\t", None)]
    block = lines([{"a": a, "text": text, "b": b} for a, text, b in rows], ensure_ascii=escaped)
    assert field_of_lines(block, len(rows), "text").to_pylist() == [text for _, text, _ in rows]


def test_the_quick_reader_accepts_no_cut_line():
    line = lines([{"meta": {"text": "no"}, "text": 'a "😀" \\', "n": [1]}]).rstrip()
    assert all(field_of_lines(line[:end] + b"\n", 1, "text") is None for end in range(len(line)))
