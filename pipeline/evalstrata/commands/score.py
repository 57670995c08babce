"""The work behind `score`, and behind `compare` on one version."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evalstrata.commands.result_inputs import Inputs, Tied, gather, results_folder
from evalstrata.commands.result_judging import Scored, judge_results
from evalstrata.commands.result_sets import overlay_errata, rule_drift
from evalstrata.core.errors import InputError, listed
from evalstrata.core.project import Project
from evalstrata.core.version import __version__
from evalstrata.files.atomic import locked, write_text
from evalstrata.pages.document import Document
from evalstrata.release.errata import Erratum
from evalstrata.release.folders import refuse_inside_release
from evalstrata.results import comparison
from evalstrata.results.bundles import Bundle, release_folder, save_bundle
from evalstrata.results.change_sections import pair_sections
from evalstrata.results.itemset import ItemSet
from evalstrata.results.score_sections import score_sections, size_section
from evalstrata.results.scores import WANTED_DIFFERENCE, score_slices
from evalstrata.results.slices import FIELDS, Slice, cut


class Report(NamedTuple):
    """What a command found: as JSON-able data, and as a document for people."""

    data: Any
    document: Document


@dataclass(frozen=True)
class Analysis:
    """Results judged on a set, under its errata. Each report is drawn from one of these."""

    itemset: ItemSet
    tied: Tied
    scored: Scored
    notes: list[str]
    has_errata: bool

    @property
    def subtitle(self) -> str:
        digest = self.itemset.facts.get("digest")
        size = f"{len(self.itemset.items):,} items, {len(self.scored.panel):,} model(s)"
        size += f", digest {digest[:12]}" if digest else ""
        return size + ", with errata" * self.has_errata

    def slices(self, fields: Sequence[str]) -> list[Slice]:
        return cut(self.itemset.items, fields, self.itemset.levels)


def analyse(
    project: Project | None, itemset: ItemSet, inputs: Inputs, errata: Sequence[Erratum]
) -> Analysis:
    tied = gather(project, itemset, inputs)
    overlay, notes = overlay_errata(itemset, errata)
    scored = judge_results(itemset, tied, overlay)
    notes += [*scored.notes, *rule_drift(itemset)]
    return Analysis(itemset, tied, scored, notes, overlay is not None)


def report_scores(
    analysis: Analysis, fields: Sequence[str] = (), wanted: float = WANTED_DIFFERENCE
) -> Report:
    slices = analysis.slices(fields or FIELDS)
    records = score_slices(analysis.itemset, analysis.scored.panel, slices, _checked(wanted))
    sections = [*score_sections(records), size_section(records, wanted)]
    title = f"Scores on {analysis.itemset.title}"
    return Report(records, Document(title, analysis.subtitle, sections, analysis.notes))


def report_comparison(
    analysis: Analysis, fields: Sequence[str] = (), wanted: float = WANTED_DIFFERENCE
) -> Report:
    """Two models slice by slice; more than two as a ranking, overall unless `fields` are given."""
    itemset, panel = analysis.itemset, analysis.scored.panel
    if len(panel) < 2:
        raise InputError(
            f"These results are all of {listed(panel)}. Give a second model's, name two runs as "
            "NAME=FILE, or compare two versions with --from VERSION."
        )
    if len(panel) == 2:
        slices = analysis.slices(fields or FIELDS)
        records = comparison.compare_pair(itemset, panel, slices, _checked(wanted))
        words, flips = comparison.plain_words(records), comparison.flipped_items(itemset, panel)
        data = {"kind": "pair", "summary": words, "rows": records, "flipped": flips}
        sections = [*pair_sections(records, words, flips), size_section(records, wanted)]
        title = f"{' against '.join(panel)} on {itemset.title}"
    else:
        records = comparison.rank_panel(itemset, panel, analysis.slices(fields))
        words = comparison.panel_words(records)
        data = {"kind": "panel", "summary": words, "rows": records}
        ranges = (
            "A range of ranks is a tie: paired tests, at 95% for all pairs at once, allow each."
        )
        sections, title = score_sections(records, [*words, ranges]), f"Ranking on {itemset.title}"
    document = Document(title, analysis.subtitle, sections, analysis.notes)
    return Report(data | {"notes": analysis.notes}, document)


def save_results(project: Project | None, analysis: Analysis) -> Path:
    """Keep a bundle for each model, judged as published, so that errata stay an overlay."""
    itemset, tied, results = analysis.itemset, analysis.tied, results_folder(project)
    folder = release_folder(results, itemset.facts["digest"])
    refuse_inside_release(folder)
    responses = (judge_results(itemset, tied) if analysis.has_errata else analysis.scored).responses
    rows = tied.rows.assign(**responses[["outcome", "extracted"]])
    groups = responses.groupby("model").indices
    with locked(project.scratch if project else results, "results"):
        for model, own in groups.items():
            numbers, renumbered = np.unique(rows["run"].to_numpy()[own], return_inverse=True)
            runs = [tied.runs[number] for number in numbers]
            header = {
                "model": model,
                "release": itemset.facts,
                "verdicts": itemset.scoring.prefer,
                "tool_version": __version__,
                "runs": [{**run.described(), "run": run.name or model} for run in runs],
            }
            mine = rows.iloc[own].assign(run=renumbered).sort_values(["run", "id", "repeat"])
            save_bundle(folder, Bundle(header, mine))
    return folder


def write_page(path: Path, report: Report) -> None:
    # `--html results.csv` is an easy slip, and would overwrite the results.
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError("a page's name ends in .html, such as scores.html.", file=path)
    refuse_inside_release(path)
    write_text(path, report.document.html())


def _checked(wanted: float) -> float:
    if not 0.0001 <= wanted < 1:
        raise InputError(
            f"A wanted difference is a share, such as 0.05 for 5 points, not {wanted}."
        )
    return wanted
