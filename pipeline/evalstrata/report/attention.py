"""What needs attention: what blocks publishing, what to look at, and what nobody measured."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from evalstrata.core.names import UNKNOWN, UNRATED
from evalstrata.report.built import Built, Json
from evalstrata.report.words import Words

SEVERITIES = BLOCKS, LOOK, UNMEASURED = "blocks", "look", "unmeasured"
_FLAGS = (
    *("repeated_options", "blank_option", "date_typed_option"),
    *("date_typed_answer", "spreadsheet_error", "no_key"),
)
# A bad key in the release spoils every score, so these lead their kind.
_KEYS = ("unusable_keys", "doubtful_keys")
# Below this, unread replies hardly move a pass rate.
_UNPARSED = 0.1
# With more of the release unrated, gaps by level only repeat that it is unrated.
_HARDLY_RATED = 0.9


class Concern(NamedTuple):
    severity: str
    section: str
    key: str
    """Its entry under `concern` in words.toml."""
    values: dict[str, Any]
    simulated: bool = False


def concerns(built: Built, words: Words) -> list[Concern]:
    """The gravest first."""
    found = [*_gates(built), *_items(built), *_levels(built), *_audit(built, words)]
    return sorted(found, key=lambda each: (SEVERITIES.index(each.severity), each.key not in _KEYS))


def _counted(severity: str, section: str, key: str, n: int, **values: Any) -> list[Concern]:
    return [Concern(severity, section, key, {"n": n, **values})] if n else []


def _gates(built: Built) -> Iterator[Concern]:
    checks = built.manifests["freeze"]["checks"]
    if not built.manifests["sample"]["counts"]["selected"]:
        yield Concern(BLOCKS, "funnel", "empty", {})
    yield from _counted(BLOCKS, "funnel", "rejected", checks["rejected_rows"])
    yield from _counted(BLOCKS, "levels", "shortfalls", len(checks["shortfalls"]))
    unusable = checks["unusable_keys"]
    yield from _counted(LOOK, "queue", "unusable_keys", len(unusable), ids=unusable)
    unpiloted = sum(stratum["new_items"] for stratum in checks["unpiloted_strata"])
    yield from _counted(BLOCKS, "pass-rates", "unpiloted", unpiloted)


def _items(built: Built) -> Iterator[Concern]:
    repeats, flags = built.manifests["dedup"]["counts"], built.manifests["ingest"]["flags"]
    yield from _counted(LOOK, "duplicates", "duplicates", repeats["duplicate"])
    yield from _counted(LOOK, "duplicates", "conflicts", repeats["conflict"])
    # Only a draw of everything is smaller for leaving look-alikes out.
    if built.rules["sample"]["size"] == "all":
        left_out = built.manifests["sample"]["reasons"].get("same_family", 0)
        yield from _counted(LOOK, "duplicates", "same_family", left_out)
    for flag in filter(flags.get, _FLAGS):
        yield from _counted(LOOK, "queue", flag, flags[flag], ids=built.flagged(flag))
    if built.leaked is None:
        yield Concern(UNMEASURED, "leaks", "no_corpus", {})
        return
    spread = built.manifests["freeze"]["distributions"]["contamination_status"]
    released = sum(n for status, n in spread.items() if status not in ("clean", "unchecked"))
    key = "leaks_released" if released else "leaks"
    for concern in _counted(LOOK, "leaks", key, built.leaked, released=released):
        yield concern._replace(simulated=built.simulated_corpus)
    unchecked = built.manifests["contamination"]["counts"]["unchecked"]
    yield from _counted(UNMEASURED, "leaks", "unchecked", unchecked)


def _levels(built: Built) -> Iterator[Concern]:
    pilot = built.manifests["calibrate"]
    unrated = built.manifests["sample"]["levels"].get(UNRATED, 0)
    yield from _counted(UNMEASURED, "levels", "unrated", unrated)
    outdated = [each["id"] for each in pilot["decisions"]["outdated"]]
    yield from _counted(LOOK, "boundaries", "outdated", len(outdated), ids=outdated)
    aside = sum(problem["count"] for problem in pilot["evidence_problems"].values())
    yield from _counted(LOOK, "pass-rates", "set_aside", aside)
    if not pilot["counts"]["piloted"]:
        yield Concern(UNMEASURED, "pass-rates", "no_pilot", {})
        return
    for concern in _pilot(pilot):
        yield concern._replace(simulated=bool(built.simulated_models))


def _pilot(pilot: Json) -> Iterator[Concern]:
    if (verdict := pilot["separation"]["verdict"]) != "separate":
        yield Concern(UNMEASURED if verdict == "too_thin" else LOOK, "pass-rates", verdict, {})
    backwards = [
        each["task_type"]
        for each in pilot["comparisons"]
        if each["separation"]["verdict"] == "reversed" != verdict
    ]
    yield from _counted(LOOK, "pass-rates", "reversed_tasks", len(backwards), names=backwards)
    unread = sorted(
        {e["model"] for e in pilot["outcomes"] if (e["unparsed_rate"] or 0) > _UNPARSED}
    )
    yield from _counted(LOOK, "pass-rates", "unparsed", len(unread), names=unread, over=_UNPARSED)
    suggested = pilot["counts"]["suggestions"]
    yield from _counted(LOOK, "boundaries", "moves", suggested.get("move", 0))


def _audit(built: Built, words: Words) -> Iterator[Concern]:
    """The audit's failed checks in our own words, as it stores its messages in English."""
    told = {**_agreement(built, words), **_coverage(built, words), **_timeliness(built)}
    levels = built.manifests["sample"]["levels"]
    hardly_rated = levels.get(UNRATED, 0) > _HARDLY_RATED * sum(levels.values())
    for check in built.audit["checks"]:
        name, severity = check["name"], BLOCKS if check["blocks"] else LOOK
        if hardly_rated and name in ("empty_cells", "thin_cells") and not check["blocks"]:
            continue
        section, values = told.get(name, ("attention", None))
        if check["status"] == "fail" and values:
            simulated = section == "agreement" and built.simulated_labels
            simulated |= section == "queue" and bool(built.simulated_models)
            yield Concern(severity, section, name, values, simulated)
        elif check["status"] == "fail" or check["blocks"]:
            key = "failed_check" if check["status"] == "fail" else "unknown_check"
            yield Concern(severity, section, key, {"check": name, "message": check["message"]})
    sections = {"agreement": "agreement", "coverage": "coverage", "last_review": "timeliness"}
    for topic, section in sections.items():
        if built.audit["statements"][topic]["missing"]:
            yield Concern(UNMEASURED, section, f"no_{topic}", {})


def _agreement(built: Built, words: Words) -> dict[str, tuple[str, Json]]:
    least, questions = built.rules["audit"]["agreement"]["min_alpha"], built.audit["labels"]

    def low(strata: slice) -> Json:
        names = [
            words.plain("concern.alpha", at=f"{each['label']}{where}", value=alpha)
            for each in questions
            for stratum in each["strata"][strata]
            for where in [f" · {words.name(stratum['stratum'])}" if strata.start else ""]
            if (alpha := stratum["krippendorff"]["value"]) is not None and alpha < least
        ]
        return {"least": least, "names": names}

    gaps = {each["label"]: each["hard_against_easy"] for each in questions}
    worse = [label for label, gap in gaps.items() if gap and gap["hard_less_reliable"]]
    return {
        "agreement": ("agreement", low(slice(0, 1))),
        "agreement_by_stratum": ("agreement", low(slice(1, None))),
        "hard_less_reliable": ("agreement", {"names": worse}),
    }


def _coverage(built: Built, words: Words) -> dict[str, tuple[str, Json]]:
    fields, config = built.audit["coverage"], built.rules["audit"]["coverage"]
    tail = built.audit["long_tail"]
    ratios = [
        words.plain(
            "concern.ratio",
            at=words.term("field", field),
            value=each["release"]["ratio"],
            largest=next(value for value in each["counts"] if value != UNKNOWN),
        )
        for field, each in fields.items()
        if each["release"]["unbalanced"]
    ]
    missed = [each for each in tail["regions"] if each["region"] in tail["missed_regions"]]
    large = sum(each["pool_share"] >= config["min_region"] for each in missed)
    cells = {
        kind: sum(each[kind]["count"] for each in fields.values()) for kind in ("empty", "thin")
    }
    return {
        "balance": ("coverage", {"names": ratios}),
        "declared_domains": ("coverage", {"names": fields["domain"].get("missing", [])}),
        "empty_cells": ("coverage", {"n": cells["empty"]}),
        "thin_cells": ("coverage", {"n": cells["thin"], "least": config["min_cell"]}),
        "missed_regions": ("coverage", {"n": large}),
    }


def _timeliness(built: Built) -> dict[str, tuple[str, Json]]:
    release, queued = built.audit["timeliness"]["release"], built.queued
    return {
        "time_sensitive": ("timeliness", {"n": release["time_sensitive_without_expiry"]}),
        "review": ("timeliness", {"n": release["overdue"]}),
        "doubtful_keys": ("queue", {"n": queued["release"], "pool": queued["pool"]}),
    }
