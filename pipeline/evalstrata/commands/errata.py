"""The work behind `errata`: recording corrections, and rescoring saved results under them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from evalstrata.commands.result_inputs import Inputs, gather
from evalstrata.commands.result_judging import judge_results
from evalstrata.commands.result_sets import overlay_errata
from evalstrata.commands.score import Report
from evalstrata.commands.versions import DRAFT, open_version, published_versions
from evalstrata.core.errors import InputError, listed, suggest
from evalstrata.core.ids import find_id, resolve_ids
from evalstrata.core.project import Project
from evalstrata.evidence.logs.plain import COLUMNS
from evalstrata.files.atomic import locked
from evalstrata.files.ledger import append_entries
from evalstrata.files.tables import find_column, read_table
from evalstrata.pages.document import Document
from evalstrata.release.errata import FORMAT, WITHDRAWN, Erratum, apply_errata, read_errata
from evalstrata.release.folders import refuse_inside_release
from evalstrata.release.store import Release
from evalstrata.results.itemset import ItemSet
from evalstrata.results.rescoring import rank_changes
from evalstrata.results.score_sections import rescoring_sections
from evalstrata.results.tally import RERUN
from evalstrata.scoring.judge import canonical_keys

Draft = Mapping[str, Any]


class Recorded(NamedTuple):
    added: list[Erratum]
    unchanged: int


def published_release(project: Project | None, ref: str | None) -> Release:
    """The version named, or else the one that params.yaml builds or follows, if it is published."""
    if ref is None:
        project = project or Project.find()
        release, published = project.params.release, published_versions(project)
        ref = next((name for name in (release.version, release.parent) if name in published), None)
        if ref is None and published:
            raise InputError(f"Name the version with --release. Published: {listed(published)}.")
    if ref in (None, DRAFT):
        raise InputError(
            "Errata correct a published version. To correct a draft, edit its source, or use: "
            "evalstrata decide"
        )
    return open_version(project, ref)


def item_draft(release: Release, item: str, **fields: Any) -> Draft:
    return {"row": find_id(item, release.items["id"]), **fields}


def table_drafts(
    release: Release, path: Path, column: str, reason: str | None
) -> tuple[list[Draft], list[str]]:
    """A correction for each row with a key, and sentences on the rows that were passed over."""
    raw = read_table(path, expect=[*COLUMNS["id"], column])
    for row, problem in raw.bad_rows[:1]:
        raise InputError(f"{problem} Mend or remove the row.", file=path, row=row)
    names = raw.table.column_names
    id_name, key_name = find_column(names, *COLUMNS["id"]), find_column(names, column)
    if id_name is None or key_name is None:
        absent = "item_id" if id_name is None else column
        raise InputError(f"there is no column {absent!r}. {suggest(absent, names)}", file=path)
    reason_name, ids = find_column(names, "reason"), raw.table[id_name].fill_null("")
    found = resolve_ids(ids, release.items["id"])
    drafts: dict[int, Draft] = {}
    blank, outside = 0, []
    for place, (number, record) in enumerate(zip(raw.rows, raw.table.to_pylist(), strict=True)):
        row, key = int(found.index[place]), (record[key_name] or "").strip()
        why = (record.get(reason_name) or "").strip() or reason
        if not key:
            blank += 1
        elif row < 0 and not found.ambiguous[place]:
            outside.append(ids[place].as_py())
        elif row < 0 or not why or drafts.get(row, {"answer": key})["answer"] != key:
            raise InputError(_row_fault(row, why), file=path, row=int(number))
        else:
            drafts[row] = {"row": row, "answer": key, "reason": why}
    notes = [f"Passed over {blank:,} row(s) with no key."] * bool(blank)
    if outside:
        notes.append(f"Passed over rows for items outside {release.version}: {listed(outside)}.")
    return list(drafts.values()), notes


def record_errata(
    project: Project | None, path: Path, release: Release, drafts: Sequence[Draft], date: str
) -> Recorded:
    """Append the drafts that change something. One bad draft, and none is recorded."""
    refuse_inside_release(path)
    published = release.items.take(pa.array([draft["row"] for draft in drafts], pa.int64()))
    entries = [
        _entry(draft, item, release.version, date)
        for draft, item in zip(drafts, published.to_pylist(), strict=True)
    ]
    with locked(project.scratch if project else path.parent, "errata"):
        earlier = [entry for entry in read_errata(path) if entry.version == release.version]
        before = _meanings(apply_errata(published, earlier), release)
        after = _meanings(apply_errata(published, earlier + entries), release)
        added = [e for e, was, now in zip(entries, before, after, strict=True) if was != now]
        for entry, item in zip(entries, after, strict=True):
            if entry.answer is not None and item["key"] is None and item["scorer"] != "imported":
                raise InputError(
                    f"The scorer {item['scorer']} cannot use {entry.answer!r} as the key of "
                    f"{entry.id}. Give a key of the same kind as the published one."
                )
        if added:
            plain = [entry.model_dump(exclude_defaults=True) for entry in added]
            append_entries(path, "errata", plain, format_number=FORMAT)
    return Recorded(added, len(entries) - len(added))


def report_rescoring(
    project: Project | None, itemset: ItemSet, inputs: Inputs, errata: Sequence[Erratum]
) -> Report:
    """Scores and ranks as published and under the errata. No model is called."""
    tied = gather(project, itemset, inputs)
    overlay, notes = overlay_errata(itemset, errata)
    before, after = judge_results(itemset, tied), judge_results(itemset, tied, overlay)
    records = rank_changes(before.panel, after.panel)
    rerun = sorted(set(after.responses["id"][after.responses["outcome"] == RERUN]))
    notes += after.notes if overlay else [f"No erratum changes {itemset.title}.", *after.notes]
    title, subtitle = f"Errata on {itemset.title}", f"{len(records):,} model(s) rescored"
    document = Document(title, subtitle, rescoring_sections(records, rerun), notes)
    return Report({"rows": records, "rerun": rerun, "notes": notes}, document)


def _row_fault(row: int, reason: str | None) -> str:
    if row < 0:
        return "several sources have this id. Write it as <source>/<id>."
    if not reason:
        return "there is no reason. Give --reason, or fill in a `reason` column."
    return "an earlier row gives this item another key. Keep one."


def _entry(draft: Draft, item: dict[str, Any], version: str, date: str) -> Erratum:
    fields = {name: value for name, value in draft.items() if name != "row"}
    if item["choices"] and len(fields.get("answer") or "") == 1:
        fields["answer"] = fields["answer"].upper()
    if fields.get("also_accepted") and not fields.get("answer"):
        fields["also_accepted"] = list(
            dict.fromkeys(item["also_accepted"] + fields["also_accepted"])
        )
    try:
        return Erratum.checked(
            id=item["id"], question_hash=item["question_hash"], version=version, date=date, **fields
        )
    except InputError as error:
        raise InputError(f"The erratum for {item['id']}: {error}") from error


def _meanings(items: pa.Table, release: Release) -> list[dict[str, Any]]:
    """What each item asks and accepts, with its key as the scorer reads it: 2,125 is 2125."""
    keys = canonical_keys(items, release.scoring).to_pylist()
    return [
        {name: item[name] for name in ("scorer", "question_hash", "also_accepted")}
        | {"key": key, "text": key or item["answer"], WITHDRAWN: WITHDRAWN in item["flags"]}
        for item, key in zip(items.to_pylist(), keys, strict=True)
    ]
