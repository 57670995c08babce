"""What changed between two releases, from their manifests alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from evalstrata.core.project import Manifest
from evalstrata.release.facts import NOT_IN_SOURCES
from evalstrata.release.fingerprints import Fingerprint
from evalstrata.release.items import KEY_COLUMNS, rows_by_id

NO_RELEASE: Manifest = {
    **dict.fromkeys(("name", "version", "date", "reason", "parent", "digest")),
    **{key: {} for key in ("rules", "scoring", "protocol", "distributions", "items")},
    "removed": {},
    "left_out": {},
}
_FACTS = ("name", "version", "date", "reason", "parent", "digest")


@dataclass
class ItemChanges:
    """Ids by kind of change. One item may be moved, edited and re-keyed at once."""

    added: list[str] = field(default_factory=list)
    removed: dict[str, str] = field(default_factory=dict)
    edited: list[str] = field(default_factory=list)
    rekeyed: list[str] = field(default_factory=list)
    moved: dict[str, tuple[str, str]] = field(default_factory=dict)
    relabelled: list[str] = field(default_factory=list)

    def counts(self) -> dict[str, int]:
        return {kind: len(ids) for kind, ids in vars(self).items()}


@dataclass
class Setting:
    name: str
    before: Any
    after: Any


@dataclass
class TextChange:
    id: str
    field: str
    before: Any
    after: Any


@dataclass
class Comparability:
    """`verdict` is `yes`, `overall_only`, `shared_items_only` or `no`."""

    verdict: str
    shared_items: int
    explanation: str


@dataclass
class Diff:
    """Everything that differs between two releases.

    `distributions` holds counts as [before, after]. `text` is empty unless it was asked for.
    `keys_unchecked` names the edited items whose key may have changed too.
    """

    before: dict[str, Any]
    after: dict[str, Any]
    comparable: Comparability
    params: list[Setting]
    rules: list[Setting]
    items: ItemChanges
    distributions: dict[str, dict[str, list[int]]]
    keys_unchecked: list[str]
    text: list[TextChange] = field(default_factory=list)


def diff_manifests(before: Manifest, after: Manifest, reasons: Mapping[str, str] = {}) -> Diff:
    """Compare two manifests. `reasons` adds to what `after` knows of why items are absent."""
    items = _item_changes(before, after, reasons)
    rules = [
        change
        for key in ("scoring", "protocol")
        for change in _settings(key, before[key], after[key])
    ]
    params = list(_settings("", before["rules"], after["rules"]))
    first = before["digest"] is None or after["digest"] is None
    return Diff(
        before=_facts(before),
        after=_facts(after),
        comparable=_comparability(before, after, items),
        params=[] if first else params,
        rules=[] if first else rules,
        items=items,
        distributions=_shifts(before["distributions"], after["distributions"]),
        keys_unchecked=[name for name in items.edited if _key(before, name) != _key(after, name)],
    )


def check_keys(diff: Diff, before: pa.Table, after: pa.Table) -> None:
    """Settle `keys_unchecked` from the items, since a manifest hashes a key with its question."""
    columns = ["id", *KEY_COLUMNS]
    old, new = (rows_by_id(side.select(columns), diff.keys_unchecked) for side in (before, after))
    rekeyed = [name for name in diff.keys_unchecked if old[name] != new[name]]
    diff.items.rekeyed, diff.keys_unchecked = sorted([*diff.items.rekeyed, *rekeyed]), []


def _key(manifest: Manifest, name: str) -> str:
    return Fingerprint.parse(manifest["items"][name]).key


def _facts(manifest: Manifest) -> dict[str, Any]:
    return {key: manifest.get(key) for key in _FACTS} | {"items": len(manifest["items"])}


def _item_changes(before: Manifest, after: Manifest, reasons: Mapping[str, str]) -> ItemChanges:
    old, new = before["items"], after["items"]
    gone = [name for name in old if name not in new]
    changes = ItemChanges(
        added=[name for name in new if name not in old], removed=_reasons(gone, after, reasons)
    )
    same_protocol = before["protocol"] == after["protocol"]
    for name in (name for name, entry in new.items() if old.get(name, entry) != entry):
        was, now = Fingerprint.parse(old[name]), Fingerprint.parse(new[name])
        if was.level != now.level:
            changes.moved[name] = (was.level, now.level)
        # The hashes are chained, so only the first that differs says anything.
        if was.question != now.question:
            changes.edited.append(name)
        elif was.key != now.key:
            changes.rekeyed.append(name)
        elif was.input != now.input:
            changes.edited += [name] * same_protocol
        elif was.level == now.level:
            changes.relabelled.append(name)
    return changes


def _reasons(ids: list[str], after: Manifest, others: Mapping[str, str]) -> dict[str, str]:
    groups = after["left_out"]
    counted = [reason for reason, group in groups.items() if isinstance(group, int)]
    listed = {name: why for why, group in groups.items() if why not in counted for name in group}
    known = {**others, **listed, **after["removed"]}
    # Where the manifest only counts, every reason that could apply is named.
    possible = " or ".join([*counted, NOT_IN_SOURCES])
    applied = after["decisions"]["applied"]
    drops = {each["id"]: f": {each['reason']}" for each in applied if each["action"] == "drop"}
    return {name: known.get(name, possible) + drops.get(name, "") for name in ids}


def _settings(name: str, before: Any, after: Any) -> Iterator[Setting]:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        if before != after:
            yield Setting(name, before, after)
        return
    for key in before | after:
        yield from _settings(f"{name}.{key}".lstrip("."), before.get(key), after.get(key))


def _shifts(
    before: dict[str, dict[str, int]], after: dict[str, dict[str, int]]
) -> dict[str, dict[str, list[int]]]:
    pairs = ((name, before.get(name, {}), after.get(name, {})) for name in after | before)
    return {
        name: {value: [old.get(value, 0), new.get(value, 0)] for value in new | old}
        for name, old, new in pairs
        if old != new
    }


def _comparability(before: Manifest, after: Manifest, items: ItemChanges) -> Comparability:
    shared = len(after["items"]) - len(items.added) - len(items.edited) - len(items.rekeyed)
    scorers = before["scoring"].keys() & after["scoring"].keys()
    if not shared:
        verdict, why = "no", "No item is asked and keyed alike in both."
    elif before["protocol"] != after["protocol"]:
        verdict, why = "no", "The protocol changed, so models must be asked again."
    elif any(before["scoring"][name] != after["scoring"][name] for name in scorers):
        verdict, why = "no", "A scoring rule changed, so replies must be scored again."
    elif items.added or items.removed or items.edited or items.rekeyed:
        verdict = "shared_items_only"
        why = f"The items changed. Compare on the {shared:,} that are asked and keyed alike."
    elif items.moved:
        verdict, why = "overall_only", "Items moved, so scores by level do not compare."
    elif items.relabelled:
        verdict, why = "yes", "Only labels and notes changed; slices by those labels may shift."
    else:
        verdict, why = "yes", "The items, scoring rules and protocol are the same."
    return Comparability(verdict, shared, why)
