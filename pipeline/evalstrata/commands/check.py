"""Validating params and every input, without building."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date

import pyarrow as pa

from evalstrata.audit.timeliness import due_notices
from evalstrata.core.config.contamination import ContaminationConfig
from evalstrata.core.errors import InputError, listed
from evalstrata.core.project import Project
from evalstrata.difficulty.rule import tag_items
from evalstrata.evidence.decisions import apply_rulings, read_decisions, rule_on
from evalstrata.evidence.tying import describe_problems
from evalstrata.overlap.contamination.corpus import list_shards, split
from evalstrata.overlap.contamination.corpus_text import read_piece
from evalstrata.scoring.rules import scoring_rules
from evalstrata.stages.contamination import corpus_locations
from evalstrata.stages.dvc_file import missing_parts
from evalstrata.stages.evidence import load_responses, load_signals
from evalstrata.stages.ingest import Pool, describe_rejections, read_pool
from evalstrata.stages.labels import load_labels


@dataclass
class Findings:
    errors: list[str] = field(default_factory=list)
    """What would stop a build."""
    warnings: list[str] = field(default_factory=list)
    due: list[str] = field(default_factory=list)
    """What has expired or wants a review today."""
    counts: dict[str, int] = field(default_factory=dict)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Note a mistake and go on, so that one run names them all."""
        try:
            yield
        except InputError as error:
            self.errors.append(str(error))


def check_project(project: Project, today: date) -> Findings:
    found = Findings()
    with found.noting():
        if missing := missing_parts(project):
            raise InputError(f"lacks {listed(missing, 4)}. Run: evalstrata init .", file="dvc.yaml")
    with found.noting():
        # Nothing below can be judged without valid params.
        params = project.params
        with found.noting():
            project.parent_manifest()
        with found.noting():
            _check_corpus(project, params.contamination, found)
        _check_items(project, read_pool(project), today, found)
    return found


def _check_corpus(project: Project, config: ContaminationConfig, found: Findings) -> None:
    """List it, and read only its start: that shows a wrong `text_field`."""
    if not (locations := corpus_locations(project)):
        found.warnings.append("There is no corpus, so contamination stays unchecked.")
        return
    first = split(list_shards(locations, project.root)[0])[0]
    next(read_piece(first, config.text_field, lambda _: None), None)


def _check_items(project: Project, pool: Pool, today: date, found: Findings) -> None:
    params, items = project.params, pool.items
    found.counts = pool.counts
    found.warnings += [*pool.warnings, *describe_rejections(pool.rejected)]
    if len(pool.rejected):
        found.warnings.append("Rejected rows block publishing until they are fixed or waived.")
    with found.noting():
        scoring_rules(items["scorer"].unique().to_pylist(), params.scoring)
    with found.noting():
        tagged = items.append_column("level", tag_items(items, params.difficulty)["level"])
        items = _with_decisions(project, tagged, found)
    with found.noting():
        load_signals(project, items)
        found.warnings += describe_problems(load_responses(project, items).problems)
    with found.noting():
        found.warnings += load_labels(project, items["id"]).notes
    found.due = due_notices(items, params.audit.timeliness, today)
    found.errors = list(dict.fromkeys(found.errors))


def _with_decisions(project: Project, items: pa.Table, found: Findings) -> pa.Table:
    levels = project.params.difficulty.level_names
    rulings = rule_on(read_decisions(project.decisions), items, levels)
    if outdated := [decision.id for decision, _ in rulings.outdated]:
        found.warnings.append(f"Decisions that no longer apply: {listed(outdated)}.")
    decided = apply_rulings(items, rulings)
    columns = {name: part[name] for part in (items, decided) for name in part.column_names}
    return pa.table(columns)
