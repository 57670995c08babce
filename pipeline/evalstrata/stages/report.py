"""The report stage: the HTML report, the metrics and plots for DVC, and the build's last words."""

from evalstrata.core.console import say
from evalstrata.files.atomic import replacing, write_json
from evalstrata.pages.document import Document, Section
from evalstrata.stages.build import Build


def run(build: Build) -> None:
    reports, freeze = build.project.root / "reports", build.project.manifest("freeze")
    levels = freeze["distributions"]["level"]
    section = Section("Levels", header=["level", "items"], rows=list(levels.items()))
    with replacing(reports / "index.html") as partial:
        page = Document(freeze["name"], freeze["version"], [section]).html()
        partial.write_text(page, encoding="utf-8")
    write_json(reports / "metrics.json", freeze["counts"])
    write_json(reports / "plots/levels.json", [{"level": k, "items": n} for k, n in levels.items()])
    build.finish(counts=freeze["counts"])
    say("report: reports/index.html")
