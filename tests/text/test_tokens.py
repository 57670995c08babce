import os
import re
import sys
import textwrap
import unicodedata
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstrata.text import characters, scanner
from evalstrata.text.characters import character_table, fold
from evalstrata.text.tokens import Tokenizer, count_tokens, tokenize
from support import REPO, run

GRAMMAR = re.compile(
    r"(?P<word>w[w~]*)|(?P<cjk>c)|(?P<sign>s|=|!=)"
    r"|(?P<number>(?:d{1,3}(?:,ddd(?!d))+|d+|(?<![wcd.e])(?=\.d))(?:\.d+)*)|(?P<mark>[m.e,!])"
)
PIECES = [*"aZé19 0.,，．。、!=-（²ﬁß中７Ａ𠀀😀\n\u200b\u0301_'", "000", "...", "Quizzed", "@[`{"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8")).map("".join)
BYTES = st.lists(TEXTS.map(str.encode) | st.binary(max_size=4)).map(b"".join)


def letter_for(character):
    code = ord(character)
    if 0xDC80 <= code < 0xDD00:
        return " "
    if code > 0xFFFF:
        return "w" if code < 0x1F000 else "c" if 0x20000 <= code < 0x40000 else "s"
    letter = "wcdsm., ~"[int(character_table()[code]) & 0xFFFF]
    special = {"!": "!", "=": "=", ".": "e"}
    return special.get(fold(character), letter) if letter in "ms" else letter


def reference(data):
    """Tokens by Python's decoder and a regular expression over character classes."""
    text = data.decode(errors="surrogateescape")
    # A word's invisible characters belong to it.
    letters = re.sub(r"w[w~]*", lambda word: "w" * len(word[0]), "".join(map(letter_for, text)))

    def offset(place):
        return len(text[:place].encode(errors="surrogateescape"))

    return [
        (offset(found.start()), offset(found.end()), GRAMMAR.groupindex[found.lastgroup])
        for found in GRAMMAR.finditer(letters)
        if found[0]
    ]


def scanned(tokens, text=0, shift=0):
    span = slice(*tokens.bounds[text : text + 2])
    groups = np.array([1, 2, 4, 3, 5])[tokens.kinds[span]]
    columns = (tokens.starts[span] - shift, tokens.ends[span] - shift, groups)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def hashes(text):
    return Tokenizer()(text.encode()).hashes.tolist()


@settings(max_examples=400)
@given(BYTES, st.data())
def test_any_bytes_cut_anywhere_match_the_reference(data, draws):
    cut = draws.draw(st.integers(0, len(data)))
    tokens = Tokenizer(marks=True)(data, np.array([0, cut, len(data)]))
    assert scanned(tokens) == reference(data[:cut])
    assert scanned(tokens, 1, cut) == reference(data[cut:])


def test_fuzzing_reads_nothing_out_of_bounds(tmp_path):
    test = f"{Path(__file__)}::test_any_bytes_cut_anywhere_match_the_reference"
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = run(sys.executable, "-m", "pytest", "-q", test, cwd=REPO, env=os.environ | checked)
    assert "1 passed" in done.stdout


@given(TEXTS)
def test_hashes_are_equal_just_where_tokens_are(text):
    pairs = set(zip(tokenize(text), hashes(text), strict=True))
    assert len(pairs) == len(dict(pairs)) == len({code for _, code in pairs})


@given(st.text("abzAZé", min_size=1, max_size=20))
def test_a_word_hashes_alike_wherever_it_stands(word):
    endings = ["", " " * 9, "，" * 9, "\u200b" * 9]
    assert len({hashes(word + ending)[0] for ending in endings}) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Who's there, Ann?", "who s there ann"),
        ("小明有3.5kg米。", "小 明 有 3.5 kg 米"),
        ("-4,200.50 + .5%", "- 4200.50 + .5 %"),
        ("1,2 and 1,2345 and 100、200", "1 2 and 1 2345 and 100 200"),
        ("It ends.5 more", "it ends 5 more"),
        ("3² x₁ ½", "3 ² x ₁ ½"),
        ("a != (b−c)", "a ≠ ( b - c )"),
        ("？！…", ""),
    ],
)
def test_tokens(text, expected):
    assert tokenize(text) == expected.split()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Straße ΔΈΛΤΑ Привет", "STRASSE δέλτα привет"),
        ("（Ａｂ＋１２．５）？", "(ab+12.5)?"),
        ("café Việt", unicodedata.normalize("NFD", "café Việt")),
        ("ﬁnal so\u00adfa", "final sofa"),
        ("a well-known 例子 here", textwrap.fill("a well-known 例子 here", 7)),
    ],
)
def test_spellings_of_one_text_hash_alike(one, other):
    assert hashes(one) == hashes(other)


def test_counts_cover_nulls_slices_chunks_and_batches():
    texts = ["a b", None, "", "一二三", "x " * 700_000, "7+8"]
    assert count_tokens(texts).tolist() == [2, 0, 0, 3, 700_000, 3]
    chunked = pa.chunked_array([pa.array(texts)[3:], pa.array([], pa.string()), pa.array([""])])
    assert count_tokens(chunked).tolist() == [3, 700_000, 3, 0]
    assert count_tokens([]).tolist() == []


@pytest.mark.parametrize("offsets", [[0, 4], [2, 1], [-1, 2]])
def test_offsets_outside_the_buffer_are_refused(offsets):
    with pytest.raises(ValueError, match="Offsets"):
        Tokenizer()(b"abc", np.array(offsets))


def test_the_kernel_and_the_table_number_classes_alike():
    for name in ("WORD", "CJK", "NUMBER", "SIGN", "MARK", "POINT", "COMMA", "SPACE", "SILENT"):
        assert getattr(scanner, name) == getattr(characters, name)


def test_the_table_is_the_same_under_every_python():
    assert int(character_table().sum()) == 11500658739136229453
