"""Commands that read models' results on a release."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from evalstrata.cli.errata import ErrataOption, errata
from evalstrata.cli.output import JsonFlag, print_json
from evalstrata.cli.pilot import (
    CellsOption,
    EncodingOption,
    FilterOption,
    MetaOption,
    MetricOption,
    PassMarkOption,
    TrustIdsOption,
)
from evalstrata.cli.reporting import HtmlOption, MarkdownFlag, show
from evalstrata.core.console import say, warn
from evalstrata.core.errors import InputError
from evalstrata.core.project import Project


class Verdicts(StrEnum):
    IMPORTED = "imported"
    OURS = "ours"


Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FILE]...",
        help="Tables, harness logs or folders; NAME=FILE names the model. Default: saved results.",
    ),
]
ReleaseOption = Annotated[
    str | None, typer.Option("--release", help="A version or a release folder. Default: the draft.")
]
ModelsOption = Annotated[
    list[str] | None,
    typer.Option("--model", help="A model to take, or a name if the files give none. Repeatable."),
]
ByOption = Annotated[
    list[str] | None,
    typer.Option("--by", help="Slice by this field only, such as level or domain. Repeatable."),
]
DetectOption = Annotated[
    float, typer.Option("--detect", help="Say how many items this difference needs.")
]
VerdictsOption = Annotated[
    Verdicts | None,
    typer.Option(help="Which counts, given a reply and a verdict. Default: scoring.prefer."),
]
AsPublishedFlag = Annotated[bool, typer.Option("--as-published", help="Apply no errata.")]


def score(
    files: Files = None,
    release: ReleaseOption = None,
    model: ModelsOption = None,
    by: ByOption = None,
    save: Annotated[bool, typer.Option("--save", help="Keep bundles in data/results.")] = False,
    meta: MetaOption = None,
    facts: Annotated[
        Path | None, typer.Option("--models", help="A table of such facts, with a `model` column.")
    ] = None,
    compact: Annotated[
        Path | None, typer.Option(help="Estimate the pool's score from this compact set.")
    ] = None,
    detect: DetectOption = 0.05,
    verdicts: VerdictsOption = None,
    errata_file: ErrataOption = None,
    as_published: AsPublishedFlag = False,
    metric: MetricOption = None,
    filter_: FilterOption = None,
    pass_mark: PassMarkOption = None,
    cells: CellsOption = None,
    encoding: EncodingOption = "utf-8",
    trust_ids: TrustIdsOption = False,
    as_json: JsonFlag = False,
    markdown: MarkdownFlag = False,
    html: HtmlOption = None,
) -> None:
    """Score models overall and by level, task type, skill, language and source, with intervals.

    A plain table has item_id, model, and answer or correct or both. An unparsed reply is not
    correct; errors and missing items are counted apart.

    \b
    Example:
      evalstrata score results.csv --release 1.0.0 --save
      evalstrata score lm-eval-output/ --release pulled/my-eval --html scores.html
    """
    from evalstrata.commands import score as work
    from evalstrata.commands.pilot_import import meta_pairs, model_facts, with_facts
    from evalstrata.commands.result_inputs import Inputs, read_runs
    from evalstrata.commands.result_sets import find_errata, open_set, preferring
    from evalstrata.commands.versions import project_here
    from evalstrata.evidence.runs import Reading

    if compact and (save or release or by):
        raise InputError(
            "A compact set gives one overall estimate. Drop --save, --release and --by."
        )
    if not files and (save or compact):
        raise InputError("Name the result files: evalstrata score FILE...")
    project, models = project_here(), model or []
    reading = Reading(None, metric or (), filter_ or (), pass_mark, cells, encoding)
    about, common = model_facts(facts) if facts else {}, meta_pairs(meta or ())
    runs = read_runs(files or (), reading, models)
    runs = [with_facts(run, about.get(run.model, {}), common) for run in runs]
    inputs = Inputs(runs, models, trust_ids)
    entries = [] if as_published else find_errata(project, errata_file)
    if compact:
        from evalstrata.commands.compact import read_compact, report_estimates

        drawn = read_compact(compact)
        analysis = work.analyse(project, preferring(drawn.itemset, verdicts), inputs, entries)
        report = report_estimates(analysis, drawn)
    else:
        analysis = work.analyse(project, open_set(project, release, verdicts), inputs, entries)
        report = work.report_scores(analysis, by or (), detect)
    folder = work.save_results(project, analysis) if save else None
    show(report, as_json, markdown, html)
    if folder:
        warn(f"Saved in {project.relative(folder) if project else folder}")


def compare(
    files: Files = None,
    release: ReleaseOption = None,
    model: ModelsOption = None,
    by: ByOption = None,
    earlier: Annotated[
        str | None, typer.Option("--from", help="Split each total's change since this version.")
    ] = None,
    before: Annotated[
        list[str] | None,
        typer.Option(help="Results on that version. Default: its saved ones, or else FILE."),
    ] = None,
    detect: DetectOption = 0.05,
    verdicts: VerdictsOption = None,
    errata_file: ErrataOption = None,
    as_published: AsPublishedFlag = False,
    metric: MetricOption = None,
    filter_: FilterOption = None,
    pass_mark: PassMarkOption = None,
    cells: CellsOption = None,
    encoding: EncodingOption = "utf-8",
    trust_ids: TrustIdsOption = False,
    as_json: JsonFlag = False,
    markdown: MarkdownFlag = False,
    html: HtmlOption = None,
) -> None:
    """Set two models side by side, rank a panel with ties, or explain a change between versions.

    \b
    Example:
      evalstrata compare results.csv --model new-model --model old-model
      evalstrata compare --release 1.0.0 --by level
      evalstrata compare results.csv --from 1.0.0 --release 1.1.0
    """
    from evalstrata.commands.compare_versions import compare_versions
    from evalstrata.commands.result_inputs import Inputs, read_runs
    from evalstrata.commands.result_sets import find_errata, open_set
    from evalstrata.commands.score import analyse, report_comparison
    from evalstrata.commands.versions import project_here
    from evalstrata.evidence.runs import Reading

    if before and not earlier:
        raise InputError("--before needs the version that those results are on: --from VERSION")
    if earlier and (by or errata_file):
        raise InputError("Versions are compared in total, as published. Drop --by and --errata.")
    project, models = project_here(), model or []
    reading = Reading(None, metric or (), filter_ or (), pass_mark, cells, encoding)
    itemset = open_set(project, release, verdicts)
    inputs = Inputs(read_runs(files or (), reading, models), models, trust_ids)
    if earlier:
        old_inputs = Inputs(read_runs(before or (), reading, models), models, trust_ids)
        old = open_set(project, earlier, verdicts)
        report = compare_versions(project, old, itemset, old_inputs, inputs)
    else:
        entries = [] if as_published else find_errata(project, errata_file)
        report = report_comparison(analyse(project, itemset, inputs, entries), by or (), detect)
    show(report, as_json, markdown, html)


def compact(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Results to spread by. Default: data/evidence."),
    ] = None,
    release: Annotated[
        str | None, typer.Option(help="Draw from this release, not from every eligible candidate.")
    ] = None,
    size: Annotated[int, typer.Option(help="How many items to draw.")] = 100,
    seed: Annotated[int, typer.Option(help="Another seed gives another draw.")] = 17,
    evidence: Annotated[bool, typer.Option(help="Use models' results to spread the draw.")] = True,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Default: data/compact/<size>-<seed>.jsonl"),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Draw a small weighted set whose results estimate the whole pool's score.

    \b
    Example:
      evalstrata compact --size 100 -o compact.jsonl
      evalstrata score results.csv --compact compact.jsonl
    """
    from evalstrata.commands import compact as work
    from evalstrata.commands.result_inputs import Inputs, read_runs
    from evalstrata.commands.result_sets import open_set
    from evalstrata.commands.versions import project_here
    from evalstrata.evidence.runs import Reading

    project = project_here()
    itemset = open_set(project, release) if release else work.pool_set(Project.find())
    inputs = Inputs(read_runs(files or (), Reading(), ()))
    panel, simulated = work.pilot_panel(project, itemset, inputs) if evidence else ({}, False)
    drawn = work.make_compact(itemset, panel, size, seed, simulated=simulated)
    path = output or (project.root if project else Path()) / f"data/compact/{size}-{seed}.jsonl"
    work.write_compact(path, drawn)
    shown = project.relative(path) if project else str(path)
    if as_json:
        print_json({"file": shown, **drawn.about})
    else:
        say(f"Wrote {shown}: {work.describe(drawn.about)}")
        say(f"Ask a model each `input`, and then: evalstrata score FILE --compact {shown}")


COMMANDS = {"score": score, "compare": compare, "errata": errata, "compact": compact}
