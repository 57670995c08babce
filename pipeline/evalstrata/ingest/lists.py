"""Lists as people write them in one cell."""

import ast
import re
import warnings

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import matches
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.core.schemas import TEXTS
from evalstrata.files.nested import members
from evalstrata.ingest.columns import per_value, present, replaced

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_PYTHON_ENTRY = re.compile(rf"\s*+({_QUOTED}|-?\d[\d.eE+-]*+|True|False|None)\s*+,?", re.DOTALL)
_LABEL_BREAKS = re.compile(r"[,;|，；、\n]")

# (A)  A.  A)  A:  A、 and their full-width forms. Python and RE2 both read this.
LABEL = r"(?:[(（\[]([A-Za-zＡ-Ｚ])[)）\]][.．:：]?|([A-Za-zＡ-Ｚ])[.．:：、)）])"
_MARKER = re.compile(rf"(?<![A-Za-z0-9_\\(（\[]){LABEL}")
_OPTIONS_HEADING = re.compile(r"(?i)(?:\b(?:answer )?(?:options|choices)|选项)[:：]\Z")
_ANSWER_CUE = re.compile(r"(?i)\n(?:answer|答案)[:：]\Z")


def bracketed_lists(texts: pa.Array) -> pa.Array:
    """The entries of cells that are JSON, Python or numpy lists; null for other cells."""
    lists = members(texts).lists()
    rest = ~present(lists) & matches(texts, r"^\s*[\[(]")
    if not rest.any():
        return lists
    others = texts.filter(rest)
    # With no double quote or backslash in it, a Python list of strings is JSON but for its quotes.
    respelt = members(pc.replace_substring(others, "'", '"')).lists()
    hard = ~present(respelt) | matches(others, r'["\\]')
    return replaced(
        lists, rest, replaced(respelt, hard, per_value(others.filter(hard), python_list, TEXTS))
    )


def python_list(text: str) -> list[str] | None:
    """Numbers stay as written. numpy prints no commas, where Python would join the strings."""
    text = text.strip()
    if text[:1] + text[-1:] not in ("[]", "()"):
        return None
    inside, found, at = text[1:-1].rstrip(), [], 0
    while match := _PYTHON_ENTRY.match(inside, at):
        found.append(match[1])
        at = match.end()
    try:
        return [_unquoted(entry) for entry in found] if at == len(inside) else None
    except (SyntaxError, ValueError):
        return None


def _unquoted(entry: str) -> str:
    if entry[0] not in "'\"":
        return entry
    if "\\" not in entry:
        return entry[1:-1]
    with warnings.catch_warnings(action="ignore"):
        text = ast.literal_eval(entry.replace("\n", "\\n"))
    # Encoding refuses half a character.
    return text.encode().decode()


def label_lists(texts: pa.Array) -> pa.Array:
    """Tags and skills: a bracketed list, or labels between commas, semicolons, bars or 、."""
    distinct = texts.dictionary_encode()
    lists = bracketed_lists(distinct.dictionary)
    plain = ~present(lists)
    split = per_value(distinct.dictionary.filter(plain), _LABEL_BREAKS.split, TEXTS)
    return replaced(lists, plain, split).take(distinct.indices)


def letter_index(letter: str) -> int:
    """0 for A, a and Ａ."""
    return ord(letter) - ord("Ａ") if letter >= "Ａ" else OPTION_LETTERS.index(letter.upper())


def lettered_options(text: str) -> tuple[str, list[str]] | None:
    """Split a text that ends with options labelled A, B, … in one style into stem and options.

    Labels that begin lines win over those inside one, and the last run wins over earlier ones,
    which belong to the stem. A run that another label interrupts is not trusted.
    """
    text = _ANSWER_CUE.sub("", text.rstrip())
    markers = list(_MARKER.finditer(text))
    on_own_lines = [
        m
        for m in markers
        if not text[max(m.start() - 9, 0) : m.start()].rpartition("\n")[2].strip()
    ]
    after_spaces = [m for m in markers if not text[max(m.start() - 1, 0) : m.start()].strip()]
    for candidates in (on_own_lines, after_spaces, markers):
        if run := _last_run(candidates):
            ends = [marker.start() for marker in run[1:]] + [len(text)]
            options = [text[m.end() : end].strip() for m, end in zip(run, ends, strict=True)]
            following = _style(run[0]), len(run)
            if any(
                (_style(m), _place(m)) == following for m in markers if m.start() > run[-1].start()
            ):
                continue
            return _OPTIONS_HEADING.sub("", text[: run[0].start()].rstrip()).rstrip(), options
    return None


def _last_run(markers: list[re.Match[str]]) -> list[re.Match[str]]:
    runs: dict[tuple[bool, bool], list[re.Match[str]]] = {}
    for marker in markers:
        if _place(marker) == 0:
            runs[_style(marker)] = []
        if _style(marker) in runs:
            runs[_style(marker)].append(marker)
    whole = [run for run in runs.values() if [_place(m) for m in run] == list(range(len(run)))]
    return max((run for run in whole if len(run) > 1), key=lambda run: run[-1].start(), default=[])


def _place(marker: re.Match[str]) -> int:
    return letter_index(marker[1] or marker[2])


def _style(marker: re.Match[str]) -> tuple[bool, bool]:
    return marker[1] is None, marker[0].islower()
