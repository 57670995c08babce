"""The DAG: the one source of dvc.yaml, and of the params that each stage answers to."""

from dataclasses import dataclass

CODE_LINK = ".evalstrata/code"
STAMPS = "data/build/params"


@dataclass(frozen=True)
class Stage:
    summary: str
    params: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    # Outputs beyond data/build/<stage> and its manifest, which hold no item text and live in Git.
    public: tuple[str, ...] = ()


STAGES = {
    "ingest": Stage(
        "Read and validate the candidate items",
        params=("sources",),
        inputs=("data/sources", "data/errata.yaml"),
    ),
    "dedup": Stage(
        "Find repeats, conflicts and families",
        params=("dedup", "release.parent"),
        after=("ingest",),
    ),
    "contamination": Stage(
        "Look for the items in training text",
        params=("contamination",),
        after=("ingest",),
        inputs=("data/corpora",),
    ),
    "tag": Stage(
        "Give each item a level by rule",
        params=("difficulty",),
        after=("ingest", "dedup"),
        inputs=("data/evidence",),
    ),
    "calibrate": Stage(
        "Test the levels against pilot results, and apply decisions",
        params=("calibrate", "difficulty", "scoring"),
        after=("ingest", "dedup", "tag"),
        inputs=("data/evidence", "data/decisions.yaml"),
    ),
    "sample": Stage(
        "Draw a balanced sample",
        params=("sample", "release.date", "release.parent"),
        after=("ingest", "dedup", "contamination", "tag", "calibrate"),
    ),
    "audit": Stage(
        "Measure agreement, coverage and timeliness, and rank doubtful items",
        params=("audit", "release.date"),
        after=("ingest", "dedup", "contamination", "tag", "calibrate", "sample"),
        inputs=("data/annotations", "data/decisions.yaml"),
        public=("reports/audit.json",),
    ),
    "freeze": Stage(
        "Write the draft release",
        params=("release", "scoring", "pilot"),
        after=("ingest", "dedup", "contamination", "tag", "calibrate", "sample", "audit"),
        inputs=("data/decisions.yaml", "data/errata.yaml", "data/manifests/releases"),
    ),
    "report": Stage(
        "Write the report and the metrics",
        params=("report",),
        after=("ingest", "dedup", "contamination", "tag", "calibrate", "sample", "audit", "freeze"),
    ),
}

# The bar charts of `dvc plots`: a title, the field with the figure, and the one that names a bar.
PLOTS = {
    "funnel": ("What became of the rows read", "rows", "outcome"),
    "levels": ("Released items by level", "items", "level"),
    "domains": ("Released items by domain", "items", "domain"),
    "pass_rates": ("Pilot pass rate by level", "pass_rate", "level"),
    "agreement": ("Krippendorff's alpha by stratum", "alpha", "stratum"),
    "detectable": ("Smallest detectable difference by level", "difference", "level"),
}


def pipeline(code: str = CODE_LINK) -> dict[str, object]:
    """The content of dvc.yaml. `code` is the path at which DVC can see the tool's code.

    DVC refuses a tracked key that params.yaml leaves out, and never sees a misspelt one. So the
    `params` stage tracks the whole file and leaves each stage a stamp of its params and the code.
    """
    deps: list[object] = ["data/manifests/releases"]
    outs: list[object] = [STAMPS]
    if code == CODE_LINK:
        # DVC fails on a missing dependency, as the link is in a clone. A missing or changed
        # output reruns the stage just as well.
        outs.append({code: {"cache": False, "persist": True}})
    else:
        deps.append(code)
    stages: dict[str, object] = {
        "params": {
            "desc": "Validate params.yaml, and note what each stage depends on",
            "cmd": "evalstrata stage params",
            "deps": deps,
            "params": [{"params.yaml": None}],
            "outs": outs,
        }
    }
    stages |= {name: _definition(name, stage) for name, stage in STAGES.items()}
    return {"stages": stages}


def _definition(name: str, stage: Stage) -> dict[str, object]:
    deps = [f"{STAMPS}/{name}.json", *stage.inputs]
    for earlier in stage.after:
        deps += [f"data/build/{earlier}", f"data/manifests/{earlier}.json"]
        deps += STAGES[earlier].public
    definition: dict[str, object] = {
        "desc": stage.summary,
        "cmd": f"evalstrata stage {name}",
        "deps": deps,
    }
    in_git = [{path: {"cache": False}} for path in (f"data/manifests/{name}.json", *stage.public)]
    if name != "report":
        return definition | {"outs": [f"data/build/{name}", *in_git]}
    return definition | {
        "outs": ["reports/index.html", *in_git],
        "metrics": [{"reports/metrics.json": {"cache": False}}],
        "plots": [_plot(name, *parts) for name, parts in PLOTS.items()],
    }


def _plot(name: str, title: str, figure: str, category: str) -> dict[str, object]:
    drawn = {"template": "bar_horizontal_sorted", "x": figure, "y": category, "title": title}
    return {f"reports/plots/{name}.json": {"cache": False, **drawn}}
