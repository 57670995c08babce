"""The report stage: the HTML report, metrics and plots for DVC, and the build's last words."""

import json
from collections import Counter

from evalstrata.core.console import say
from evalstrata.core.dag import STAGES
from evalstrata.core.digests import json_digest
from evalstrata.files.atomic import write_json, write_text
from evalstrata.report.attention import SEVERITIES, concerns
from evalstrata.report.built import POOL_COLUMNS, TABLES, Built
from evalstrata.report.metrics import metrics, plots
from evalstrata.report.page import page
from evalstrata.report.sizing import sizes
from evalstrata.report.summary import summary
from evalstrata.report.words import Words
from evalstrata.stages.build import Build


def run(build: Build) -> None:
    config, reports = build.params.report, build.project.reports
    built, words = _read(build), Words(config.language)
    found, sized = concerns(built, words), sizes(built, config.differences)

    write_text(reports / "index.html", page(built, found, sized, config))
    drawn = {f"plots/{name}.json": rows for name, rows in plots(built, sized).items()}
    for name, content in {"metrics.json": metrics(built, sized), **drawn}.items():
        write_json(reports / name, content)
        build.note_output(reports / name, json_digest(content))
    severities = Counter(concern.severity for concern in found)
    build.finish(
        counts={severity: severities[severity] for severity in SEVERITIES},
        attention={concern.values.get("check", concern.key): concern.severity for concern in found},
    )
    say("\n".join(["", *summary(built, found, words), ""]))


def _read(build: Build) -> Built:
    manifests = {stage: build.project.manifest(stage) for stage in STAGES["report"].after}
    path = build.project.reports / "audit.json"
    audit = json.loads(path.read_bytes())
    build.note_input(path, json_digest(audit))
    tables = {name: build.table(stage, name=name) for name, stage in TABLES.items()}
    return Built(manifests, audit, build.pool(**POOL_COLUMNS), tables)
