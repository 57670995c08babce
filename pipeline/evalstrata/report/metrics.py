"""Headline figures and plot data for DVC. They live in Git, so they hold no item text."""

from collections.abc import Sequence

from evalstrata.report.built import Built, Json
from evalstrata.report.funnel import funnel
from evalstrata.report.sizing import Size

FORMAT = 1
_MOST_QUESTIONS, _MOST_DOMAINS = 5, 30


def metrics(built: Built, sizes: Sequence[Size]) -> Json:
    """A figure that was not measured is left out, which DVC shows as a dash and not as 0."""
    read, repeats = built.manifests["ingest"]["counts"], built.manifests["dedup"]["counts"]
    sample, pilot = built.manifests["sample"], built.manifests["calibrate"]
    domains = built.audit["coverage"]["domain"]["release"]
    figures = {
        "format": FORMAT,
        "pool": {
            "rows_read": read["rows_read"],
            "rejected": read["rejected"],
            "duplicates": repeats["duplicate"],
            "conflicts": repeats["conflict"],
            "leaked": built.leaked,
            "unchecked": built.manifests["contamination"]["counts"]["unchecked"],
            "piloted": pilot["counts"]["piloted"],
            "to_review": built.queued["pool"],
        },
        "release": {
            "items": sample["counts"]["selected"],
            "levels": {level: sample["levels"].get(level, 0) for level in built.levels},
            "unmet_quotas": len(sample["shortfalls"]),
            "to_review": built.queued["release"],
            "domain_evenness": domains["evenness"],
            "domain_ratio": domains["ratio"],
        },
        _marked("pass_rate", bool(built.simulated_models)): {
            each["level"]: each["pass_rate"] for each in pilot["levels"]
        },
        _marked("alpha", built.simulated_labels): {
            question["label"]: {
                each["stratum"]: each["krippendorff"]["value"] for each in question["strata"]
            }
            for question in built.audit["labels"][:_MOST_QUESTIONS]
        },
        _marked("detectable", _rests_on_simulation(built, sizes)): {
            size.level or "all": size.detectable and round(size.detectable, 4) for size in sizes
        },
    }
    return _known(figures)


def plots(built: Built, sizes: Sequence[Size]) -> dict[str, list[Json]]:
    """The rows of each plot that core/dag.py defines."""
    sample = built.manifests["sample"]
    simulated, sized = bool(built.simulated_models), _rests_on_simulation(built, sizes)
    domains = list(built.audit["coverage"]["domain"]["counts"].items())[:_MOST_DOMAINS]
    pass_rates = [
        {"level": _said(each["level"], simulated)}
        | {name: each[name] for name in ("pass_rate", "low", "high", "n")}
        for each in built.manifests["calibrate"]["levels"]
    ]
    alphas = [
        {"stratum": _said(f"{question['label']}: {each['stratum']}", built.simulated_labels)}
        | {"alpha": each["krippendorff"]["value"]}
        | {name: each["krippendorff"][name] for name in ("low", "high", "n")}
        for question in built.audit["labels"][:_MOST_QUESTIONS]
        for each in question["strata"]
    ]
    detectable = [
        {"level": _said(size.level or "all", sized), "difference": round(size.detectable, 4)}
        for size in sizes
        if size.detectable
    ]
    # DVC cannot draw a file with no rows, so one row says that there is nothing to draw.
    return {
        "funnel": [{"outcome": step.reason, "rows": step.lost} for step in funnel(built)]
        + [{"outcome": "released", "rows": sample["counts"]["selected"]}],
        "levels": [
            {"level": name, "items": sample["levels"].get(name, 0)} for name in built.levels
        ],
        "pass_rates": pass_rates or [{"level": "no pilot results", "pass_rate": None}],
        "agreement": alphas or [{"stratum": "no labels", "alpha": None}],
        "domains": [{"domain": name, "items": count["release"]} for name, count in domains],
        "detectable": detectable or [{"level": "too few items", "difference": None}],
    }


def _rests_on_simulation(built: Built, sizes: Sequence[Size]) -> bool:
    return bool(built.simulated_models) and any(size.piloted for size in sizes)


def _marked(name: str, simulated: bool) -> str:
    return f"simulated_{name}" if simulated else name


def _said(label: str, simulated: bool) -> str:
    return f"{label} (simulated)" if simulated else label


def _known(figures: Json) -> Json:
    nested = {
        key: _known(each) if isinstance(each, dict) else each for key, each in figures.items()
    }
    return {key: each for key, each in nested.items() if each not in (None, {})}
