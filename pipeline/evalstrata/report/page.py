"""The report as one HTML file. Its templates are in pages/templates/report/."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256

from markupsafe import Markup

from evalstrata.core.config.report import ReportConfig
from evalstrata.pages.plots import Mark, points
from evalstrata.pages.render import render
from evalstrata.report.attention import Concern
from evalstrata.report.built import Built
from evalstrata.report.coverage import grid, pool_map
from evalstrata.report.funnel import funnel
from evalstrata.report.listings import listings
from evalstrata.report.sizing import Size
from evalstrata.report.summary import next_steps
from evalstrata.report.words import Words, clipped

SECTIONS = (
    *("attention", "funnel", "levels", "pass-rates", "size", "agreement", "coverage"),
    *("timeliness", "duplicates", "leaks", "boundaries", "queue"),
)


def page(
    built: Built, concerns: Sequence[Concern], sizes: Sequence[Size], config: ReportConfig
) -> str:
    style, script = render("report/report.css"), render("report/report.js")
    # The browser applies this style and runs this script, and nothing else that the file may hold.
    policy = (
        f"default-src 'none'; style-src {_fingerprint(style)}; script-src {_fingerprint(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return render(
        "report/page.html",
        t=Words(config.language),
        policy=Markup(policy),
        style=Markup(style),
        script=Markup(script),
        sections=SECTIONS,
        built=built,
        audit=built.audit,
        **{stage: built.manifests[stage] for stage in built.manifests if stage != "audit"},
        concerns=concerns,
        steps=next_steps(built, concerns),
        funnel=funnel(built),
        sizes=sizes,
        differences=config.differences,
        grids={field: grid(built, field) for field in built.audit["coverage"]},
        pool_map=pool_map(built),
        lists=listings(built),
        clipped=clipped,
        points=points,
        Mark=Mark,
    )


def _fingerprint(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
