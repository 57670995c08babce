"""Faults that an item shows without any model's answer."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Column, Mask, has_label, mask, matches, whole

WRONG_KEY, STALE, AMBIGUOUS = "wrong_key", "possibly_stale", "ambiguous"
SCORER_FAULT = "scorer_fault"

# Suspicion from a fault alone, in three fixed grades.
_CERTAIN, _LIKELY, _POSSIBLE = 0.95, 0.6, 0.15

_PICTURE = "figure|diagram|picture|image|graph|chart|map|drawing|illustration|photo(?:graph)?"
_MISSING_PICTURE = (
    rf"\b(?:{_PICTURE}) (?:above|below|shown|(?:at|on|to) the (?:right|left))\b"
    rf"|\b(?:above|following|accompanying) (?:{_PICTURE})\b|\b(?:in|see) fig(?:ure|\.) ?\d"
    r"|\b(?:shown|pictured) in the (?:figure|diagram|picture)\b"
    r"|如[下上左右]图|如图[所，,、：:\s\d]|[下右左]图[中所是为]"
)
_MISSING_PASSAGE = (
    r"\b(?:according to|based on|in|of) (?:the|this) (?:passage|excerpt|article|table)\b[,?.]"
    r"|\b(?:passage|text|table) above\b|\bthe above (?:passage|text|table)\b|根据[上短本]文|上表中"
)
_OUTSIDE = (
    r"\b(?:previous|preceding|last) (?:question|problem|exercise)\b|\bin (?:question|problem) \d"
    r"|\b(?:this|the last) (?:chapter|lecture)\b|\bchapter \d{1,2}\b[,?.]|\bin lecture\b"
    r"|\b(?:according to|in) (?:the|your) text(?:book)?\b[,?.]|\byour (?:text|textbook|author)\b"
    r"|\b(?:discussed|learned|mentioned|studied) in class\b|上一?题|本章|课本[中上]"
)
# A picture can travel as markup or code, and a long question can hold its own passage.
_EMBEDDED = r"\[asy\]|\\begin\{|<img|<svg|!\[|```"
_SELF_CONTAINED_LENGTH = 400
_GARBLED = r"\x{FFFD}|â€|Ã[\x{80}-\x{BF}]|锟斤拷|[\x{E000}-\x{F8FF}]"
# What a spreadsheet makes of an option such as 3/4 or -x.
_MANGLED = (
    r"^\s*(?:#(?:NAME\?|VALUE!|REF!|ERROR!)"
    r"|\d\d?-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec))\s*$"
)


class Fault(NamedTuple):
    """A kind of fault, and the items that have it."""

    suspicion: float
    finding: str
    evidence: str
    items: Mask


def text_faults(pool: pa.Table) -> list[Fault]:
    """`pool` has prompt, context, choices, ingest_flags, status and time_sensitive."""

    def flagged(flag: str) -> Mask:
        return has_label(pool["ingest_flags"], flag)

    picture, passage, outside, garbled = _prompt_faults(pool)
    garbled |= _any_entry(pool["choices"], f"{_GARBLED}|{_MANGLED}")
    conflict = mask(pc.equal(pool["status"], "conflict"))
    return [
        Fault(_CERTAIN, WRONG_KEY, "The same question appears with another key.", conflict),
        Fault(_CERTAIN, AMBIGUOUS, "Two options are the same.", flagged("repeated_options")),
        Fault(_LIKELY, AMBIGUOUS, "It refers to a picture that it lacks.", picture),
        Fault(_LIKELY, AMBIGUOUS, "It refers to a passage or table that it lacks.", passage),
        Fault(_LIKELY, AMBIGUOUS, "It refers to a course, a book or another question.", outside),
        Fault(_LIKELY, AMBIGUOUS, "Its text was garbled by an encoding or spreadsheet.", garbled),
        Fault(_LIKELY, WRONG_KEY, "Its key was typed as a date.", flagged("date_typed_answer")),
        Fault(_POSSIBLE, AMBIGUOUS, "An option is blank.", flagged("blank_option")),
        Fault(_POSSIBLE, STALE, "Its wording depends on the date.", mask(pool["time_sensitive"])),
    ]


def _prompt_faults(pool: pa.Table) -> Mask:
    patterns = (_MISSING_PICTURE, _MISSING_PASSAGE, _OUTSIDE, _GARBLED)
    # One pass over the pool finds the few prompts that are worth a closer look.
    rows = np.flatnonzero(_matches(pool["prompt"], "|".join(patterns[:3]) + f"|(?-i:{_GARBLED})"))
    prompts, contexts = pool["prompt"].take(rows), pool["context"].take(rows).fill_null("")
    bare = ~_matches(contexts, r"\S") & ~_matches(prompts, _EMBEDDED)
    short = mask(pc.less(pc.binary_length(prompts), _SELF_CONTAINED_LENGTH))
    found = np.zeros((len(patterns), len(pool)), bool)
    found[:, rows] = [
        _matches(prompts, _MISSING_PICTURE) & bare,
        _matches(prompts, _MISSING_PASSAGE) & bare & short,
        _matches(prompts, _OUTSIDE) & bare & short,
        _matches(prompts, f"(?-i:{_GARBLED})"),
    ]
    return found


def _matches(texts: Column, pattern: str) -> Mask:
    return matches(texts, f"(?i){pattern}")


def _any_entry(lists: Column, pattern: str) -> Mask:
    lists = whole(lists)
    found = np.zeros(len(lists), bool)
    hits = matches(lists.flatten(), pattern)
    found[pc.list_parent_indices(lists).to_numpy()[hits]] = True
    return found
