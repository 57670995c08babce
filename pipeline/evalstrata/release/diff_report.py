"""A diff as titled tables, for the terminal and for Markdown."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from evalstrata.release.diff import Diff, Setting, TextChange
from evalstrata.release.items import CONTENT_COLUMNS, rows_by_id
from evalstrata.text.escape import markdown_table, markdown_text

_TITLES = {
    "added": "Added",
    "removed": "Removed",
    "edited": "Edited",
    "rekeyed": "Re-keyed",
    "moved": "Moved between levels",
    "relabelled": "Other fields changed",
}
_SHOWN_WHOLE = ("prompt", "context", "choices", "answer")
_UNCHECKED = "may have changed; only the data can tell"
_DERIVED = ("input", "question_hash")


@dataclass
class Section:
    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = field(default_factory=list)
    note: str = ""


def text_changes(diff: Diff, before: pa.Table | None, after: pa.Table | None) -> list[TextChange]:
    """The values that differ, for each item that the diff names."""
    ids = sorted({name for kind in _TITLES for name in getattr(diff.items, kind)})
    old, new = ({} if side is None else rows_by_id(side, ids) for side in (before, after))
    changes = []
    for name in ids:
        was, now = old.get(name, {}), new.get(name, {})
        fields = [key for key in CONTENT_COLUMNS if key not in _DERIVED] if was and now else None
        differing = [key for key in fields or _SHOWN_WHOLE if was.get(key) != now.get(key)]
        changes += [TextChange(name, k, was.get(k), now.get(k)) for k in differing or ["input"]]
    return changes


def sections(diff: Diff, limit: int) -> list[Section]:
    """The diff as tables of at most `limit` rows each."""
    shown = [section for section in _sections(diff) if section.rows or section.note]
    for section in shown:
        if len(section.rows) > limit:
            section.note = f"{len(section.rows) - limit:,} more; raise --limit, or use --json."
            section.rows = section.rows[:limit]
    facts = [(key, diff.before[key], diff.after[key]) for key in diff.after]
    brief = [(k, *(str(v)[:12] if k == "digest" and v else v for v in rest)) for k, *rest in facts]
    rows = [["-" if cell is None else cell for cell in row] for row in brief]
    return [Section("Release", ["", "before", "after"], rows), *shown]


def markdown(parts: Sequence[Section]) -> str:
    blocks = []
    for section in parts:
        blocks.append(f"### {markdown_text(section.title)}")
        blocks += [markdown_table(section.header, section.rows)] if section.rows else []
        blocks += [markdown_text(section.note)] if section.note else []
    return "\n\n".join(blocks)


def _sections(diff: Diff) -> Iterator[Section]:
    verdict = diff.comparable.verdict.replace("_", " ")
    yield Section(f"Scores stay comparable: {verdict}", note=diff.comparable.explanation)
    yield _settings("Scoring rules and protocol", diff.rules)
    yield _settings("Params", diff.params)
    for kind, count in diff.items.counts().items():
        title, changed = f"{_TITLES[kind]} ({count:,})", getattr(diff.items, kind)
        if kind == "removed":
            yield Section(title, ["id", "reason"], list(changed.items()))
        elif kind == "moved":
            yield Section(title, ["id", "from", "to"], [(k, *v) for k, v in changed.items()])
        elif kind == "edited" and diff.keys_unchecked:
            unchecked = set(diff.keys_unchecked)
            keys = [(name, _UNCHECKED if name in unchecked else "the same") for name in changed]
            yield Section(title, ["id", "key"], keys)
        else:
            yield Section(title, ["id"], [(name,) for name in changed])
    for name, values in diff.distributions.items():
        if len(values) == 1:
            continue
        totals = [sum(side) for side in zip(*values.values(), strict=True)]
        rows = [
            (value, *map(_share, counts, totals), f"{counts[1] - counts[0]:+,}")
            for value, counts in values.items()
        ]
        yield Section(f"Items by {name}", [name, "before", "after", "change"], rows)
    texts = [(each.id, each.field, _json(each.before), _json(each.after)) for each in diff.text]
    yield Section("Item text", ["id", "field", "before", "after"], texts)


def _settings(title: str, changes: list[Setting]) -> Section:
    rows = [(each.name, _json(each.before), _json(each.after)) for each in changes]
    return Section(title, ["name", "before", "after"], rows)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})" if total else "0"
