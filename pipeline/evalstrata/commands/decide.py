"""The work behind `decide`: recording reviewers' decisions, singly or from a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.errors import InputError, listed, suggest
from evalstrata.core.ids import find_id, resolve_ids
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.core.project import Project
from evalstrata.evidence import decisions
from evalstrata.evidence.decisions import HASH_LENGTH, REKEY, Decision, key_hash
from evalstrata.evidence.review_sheet import read_sheet
from evalstrata.files.atomic import locked
from evalstrata.files.ledger import append_entries
from evalstrata.scoring.scorers import find_rule
from evalstrata.stages.ingest import current_items

_MOST_PROBLEMS_SHOWN = 20


@dataclass
class Recorded:
    added: list[Decision] = field(default_factory=list)
    already_held: int = 0
    # On sheet rows that were passed over, and on decisions that will have no effect.
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    """A decision as a person typed it."""

    action: str
    reason: str = ""
    level: str | None = None
    answer: str | None = None
    also_accepted: Sequence[str] = ()
    reviewer: str | None = None


def fingerprint(item: dict[str, Any]) -> str:
    """Names the question and key that a reviewer saw. Its letters keep it from being a number."""
    key = key_hash(item["answer"], item["also_accepted"])
    return f"q{item['question_hash'][:HASH_LENGTH]}-k{key}"


def decide_one(project: Project, item_id: str, request: Request) -> Recorded:
    items = current_items(project)
    item = items.slice(find_id(item_id, items["id"]), 1).to_pylist()[0]
    decision = _decision(project, item, request)
    with locked(project.scratch, "decisions"):
        earlier = [
            each for each in decisions.read_decisions(project.decisions) if each.id == item["id"]
        ]
        if earlier and _gist(earlier[-1]) == _gist(decision):
            return Recorded(already_held=1)
        _append(project, [decision])
    return Recorded([decision], notes=_on_duplicates(project, [decision]))


def decide_from_sheet(
    project: Project, path: Path, *, reviewer: str | None = None, encoding: str = "utf-8"
) -> Recorded:
    """Record a sheet's new decisions. One mistake in it, and none is recorded."""
    recorded = Recorded()
    wanted = _sheet_decisions(project, path, reviewer, encoding, recorded.notes)
    with locked(project.scratch, "decisions"):
        log = decisions.read_decisions(project.decisions)
        held, latest = {_gist(each) for each in log}, {each.id: _gist(each) for each in log}
        for _, decision in wanted:
            if _gist(decision) not in held:
                held.add(_gist(decision))
                latest[decision.id] = _gist(decision)
                recorded.added.append(decision)
            else:
                recorded.already_held += 1
        # A sheet is read again as it fills up, and must not undo what was decided in between.
        recorded.notes += [
            f"Row {number}: {last.id} has had another decision since this one was recorded. "
            "To go back to it, give a new reason."
            for number, last in {row[1].id: row for row in wanted}.values()
            if latest[last.id] != _gist(last)
        ]
        if recorded.added:
            _append(project, recorded.added)
    recorded.notes += _on_duplicates(project, recorded.added)
    return recorded


def _sheet_decisions(
    project: Project, path: Path, reviewer: str | None, encoding: str, notes: list[str]
) -> list[tuple[int, Decision]]:
    rows, items = read_sheet(path, encoding), current_items(project)
    ids = pa.array([row.cells.get("id", "") for row in rows], pa.string())
    places = resolve_ids(ids, items["id"]).index
    found = items.take(pa.array(places, mask=places < 0)).to_pylist()
    wanted: list[tuple[int, Decision]] = []
    problems: list[str] = []
    for (number, cells), item in zip(rows, found, strict=True):
        seen = cells.get("fingerprint")
        if seen and "id" in cells and (item["id"] is None or seen != fingerprint(item)):
            notes.append(
                f"Row {number}: {cells['id']} has changed or gone since the sheet was written. "
                "Review it again."
            )
            continue
        try:
            if item["id"] is None:
                find_id(cells.get("id", ""), items["id"])
            wanted.append((number, _decision(project, item, _request(cells, reviewer))))
        except InputError as error:
            problems.append(str(InputError(str(error), file=path, row=number)))
        if len(problems) == _MOST_PROBLEMS_SHOWN:
            break
    if problems := problems or _contradictions(wanted, path):
        raise InputError("\n".join([*problems, "Nothing was recorded."]))
    return wanted


def _request(cells: dict[str, str], reviewer: str | None) -> Request:
    return Request(
        action=cells.get("action", ""),
        reason=cells.get("reason", ""),
        level=cells.get("new_level"),
        answer=cells.get("new_answer"),
        also_accepted=[key for key in cells.get("also_accepted", "").splitlines() if key.strip()],
        reviewer=cells.get("reviewer", reviewer),
    )


def _contradictions(wanted: list[tuple[int, Decision]], path: Path) -> list[str]:
    """Two rows may move and rekey one item. Otherwise sorting the sheet would change the result."""
    earlier: dict[str, list[tuple[int, Decision]]] = {}
    problems = []
    for number, decision in wanted:
        for other_number, other in earlier.setdefault(decision.id, []):
            combine = {other.action, decision.action} == {decisions.MOVE, REKEY}
            if not combine and _gist(other) != _gist(decision):
                problem = f"row {other_number} decides {decision.id} too. Keep one of the two."
                problems.append(str(InputError(problem, file=path, row=number)))
        earlier[decision.id].append((number, decision))
    return problems[:_MOST_PROBLEMS_SHOWN]


def _decision(project: Project, item: dict[str, Any], request: Request) -> Decision:
    action = _one_of("action", request.action, decisions.ACTIONS)
    levels, rekeys = project.params.difficulty.level_names, action == REKEY

    def key(text: str) -> str:
        return _key(project, item, text.strip()) if rekeys else text

    values = {
        "id": item["id"],
        "action": action,
        "was": item["answer"] if rekeys else None,
        "level": _one_of("level", request.level, levels) if request.level else None,
        "answer": key(request.answer) if request.answer else None,
        "also_accepted": list(map(key, request.also_accepted)) or None,
        "reason": request.reason.strip(),
        "reviewer": request.reviewer,
        "date": date.today().isoformat(),
        "question_hash": item["question_hash"][:HASH_LENGTH],
        "key_hash": key_hash(item["answer"], item["also_accepted"]),
    }
    try:
        return Decision.checked(**values)
    except InputError as error:
        raise InputError(f"For {item['id']}, {error}") from error


def _one_of(what: str, given: str, names: Sequence[str]) -> str:
    by_lower = {name.lower(): name for name in names}
    if name := given if given in names else by_lower.get(given.strip().lower()):
        return name
    problem = f"There is no {what} {given!r}." if given else f"The {what} is blank."
    raise InputError(f"{problem} {suggest(given, names)}")


def _key(project: Project, item: dict[str, Any], text: str) -> str:
    """A key as ingest would store it, if the item's scorer can use it."""
    key = _option_letters(item, text) if item["choices"] else text
    rule = find_rule(item["scorer"], project.params.scoring.scorers)
    if item["scorer"] != "imported" and rule.read_key(key) is None:
        raise InputError(
            f"The scorer {item['scorer']} cannot use {text!r} as the key of {item['id']}. "
            f"Give one of the same kind as {item['answer']!r}."
        )
    return key


def _option_letters(item: dict[str, Any], text: str) -> str:
    """Letters only: an option's text could itself be a letter or a number."""
    options = zip(OPTION_LETTERS, item["choices"], strict=False)
    offered = [letter for letter, option in options if option.strip()]
    letters = sorted(re.sub(r"[\s,;()、，（）]", "", text).upper())
    if not letters or letters != [letter for letter in offered if letter in letters]:
        raise InputError(
            f"{item['id']} has options, so give its key as a letter from "
            f"{listed(offered, len(offered))}, not {text!r}."
        )
    return "".join(letters)


def _on_duplicates(project: Project, added: Sequence[Decision]) -> list[str]:
    if not (project.build("dedup") / "items.parquet").is_file():
        return []
    built = project.table("dedup", ["id", "status", "match_id"])
    decided = pc.is_in(built["id"], pa.array([each.id for each in added], pa.string()))
    return [
        f"{row['id']} is a duplicate, and is never released. Decide on {row['match_id']} too."
        for row in built.filter(decided).to_pylist()
        if row["status"] == "duplicate"
    ]


def _gist(decision: Decision) -> str:
    return decision.model_dump_json(exclude={"date", "reviewer", "was"})


def _append(project: Project, added: Sequence[Decision]) -> None:
    entries = [each.model_dump(exclude_none=True) for each in added]
    append_entries(project.decisions, "decisions", entries, format_number=decisions.FORMAT)
