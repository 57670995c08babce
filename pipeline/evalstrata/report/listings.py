"""The lists of items that the page shows, each cut to a fixed length with the gravest first."""

import re
from collections import Counter
from difflib import SequenceMatcher
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Column
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.report.built import LEAKS, Built, Json
from evalstrata.report.words import clipped

MOST = {"queue": 1000, "boundaries": 400, "duplicates": 200, "leaks": 200, "dated": 50}
MOST_REJECTED = 50
_LENGTHS = {"context": 300, "prompt": 600, "answer": 120, "evidence": 600, "suggested_prompt": 300}
_OPTION_LENGTH, _OPTIONS = 120, 10
# Doubtful keys follow the other changes, as the review queue has them too.
_SUGGESTIONS = pa.array(["move", "drop", "check_key", "keep"])
# A word in a spaced script, or else one character.
_PIECE = re.compile(r"[A-Za-zÀ-ӿ0-9]+|.", re.DOTALL)

Marked = list[tuple[str, bool]]


class Listing(NamedTuple):
    rows: list[Json]
    total: int
    path: str
    """The table that has them all."""


def listings(built: Built) -> dict[str, Listing]:
    pool, rejected = built.pool, built.tables["rejected"]
    leaked = pc.is_in(pool["leak"], pa.array(LEAKS))
    # Within a grade of suspicion, what is released comes first.
    doubts = [("suspicion", "descending"), ("selected", "descending")]
    leaks = [("selected", "descending"), ("leak", "descending"), ("share", "descending")]
    dated = pool["suggested_prompt"].is_valid()
    return {
        "queue": _first(built, "queue", "audit", pool["finding"].is_valid(), doubts),
        "leaks": _first(built, "leaks", "contamination", leaked, leaks),
        "dated": _first(built, "dated", "audit", dated, [("selected", "descending")]),
        "duplicates": _duplicates(built),
        "boundaries": _boundaries(built),
        "rejected": Listing(
            rejected[:MOST_REJECTED].to_pylist(), len(rejected), _path("ingest", "rejected")
        ),
    }


def _path(stage: str, name: str = "items") -> str:
    return f"data/build/{stage}/{name}.parquet"


def _first(
    built: Built, name: str, stage: str, among: Column, order: list[tuple[str, str]]
) -> Listing:
    found = built.pool.select(["id", *(column for column, _ in order)]).filter(among)
    ids = found.sort_by(order)["id"][: MOST[name]].to_pylist()
    rows = built.rows(ids)
    return Listing([_shown(rows[each]) for each in ids], len(found), _path(stage))


def _duplicates(built: Built) -> Listing:
    """Conflicts, then the least alike: those are the verdicts most worth a second look."""
    repeats = built.pool.select(["id", "match_id", "dedup_status", "similarity"])
    repeats = repeats.filter(pc.not_equal(repeats["dedup_status"], "kept"))
    # Two items in conflict name each other, and make one pair.
    later = pc.greater(repeats["id"], repeats["match_id"])
    partner = repeats["match_id"].take(pc.index_in(repeats["match_id"], value_set=repeats["id"]))
    mirrored = pc.and_(later, pc.equal(partner, repeats["id"])).fill_null(False)
    repeats = repeats.filter(pc.invert(mirrored))
    first = repeats.sort_by([("dedup_status", "ascending"), ("similarity", "ascending")])
    pairs = first[: MOST["duplicates"]].to_pylist()
    rows = built.rows([pair[side] for pair in pairs for side in ("id", "match_id")])
    for pair in pairs:
        pair["sides"] = _contrasted(_shown(rows[pair["match_id"]]), _shown(rows[pair["id"]]))
        pair["selected"] = any(side["selected"] for side in pair["sides"])
    return Listing(pairs, len(repeats), _path("dedup"))


def _boundaries(built: Built) -> Listing:
    records = built.tables["boundaries"]
    ranks = {
        "suggestion": pc.index_in(records["suggestion"], _SUGGESTIONS),
        "plain": records["shortcuts"].is_null(),
    }
    order = pc.sort_indices(pa.table(ranks), [(name, "ascending") for name in ranks])
    first = records.take(order[: MOST["boundaries"]]).to_pylist()
    rows = built.rows([record["id"] for record in first])
    shown = [_shown(rows[record["id"]]) | record for record in first]
    return Listing(shown, len(records), _path("calibrate", "boundaries"))


def _shown(row: Json) -> Json:
    """An item with its texts cut to length, in pieces that can be marked."""
    item = row | {name: _ends(row[name] or "", length) for name, length in _LENGTHS.items()}
    choices, key = row["choices"] or [], row["answer"] or ""
    uses = Counter(choice.strip() for choice in choices)
    options = [
        {
            "letter": letter,
            "text": [(clipped(choice, _OPTION_LENGTH), False)],
            "is_key": letter in key and not key.strip(f"{OPTION_LETTERS}, "),
            "faulty": uses[choice.strip()] > 1 or not choice.strip(),
        }
        for letter, choice in zip(OPTION_LETTERS, choices[:_OPTIONS], strict=False)
    ]
    texts = {name: [(item[name], False)] if item[name] else [] for name in ("context", "prompt")}
    return item | texts | {"options": options, "more_options": len(choices) - len(options)}


def _ends(text: str, length: int) -> str:
    """Cut from the middle, since a long question does its asking at the end."""
    return text if len(text) <= length else f"{text[: length // 2]} […] {text[-length // 2 :]}"


def _contrasted(left: Json, right: Json) -> tuple[Json, Json]:
    """Mark what each of two items has and the other lacks. Options may come in any order."""
    for name in ("context", "prompt"):
        texts = ("".join(text for text, _ in side[name]) for side in (left, right))
        left[name], right[name] = differences(*texts)
    options = [{option["text"][0][0] for option in side["options"]} for side in (left, right)]
    for option in (*left["options"], *right["options"]):
        text = option["text"][0][0]
        option["text"] = [(text, text not in options[0] & options[1])]
    return left, right


def differences(left: str, right: str) -> tuple[Marked, Marked]:
    """Each text in pieces, which are marked where the other text differs."""
    if left == right:
        same = [(left, False)] if left else []
        return same, same
    ours, theirs = _PIECE.findall(left), _PIECE.findall(right)
    steps = SequenceMatcher(None, ours, theirs).get_opcodes()
    return (
        [("".join(ours[i:j]), kind != "equal") for kind, i, j, _, _ in steps if i < j],
        [("".join(theirs[i:j]), kind != "equal") for kind, _, _, i, j in steps if i < j],
    )
