"""The audit's verdicts: a check per threshold."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from evalstrata.audit.statements import NO_PAIRS, review_statement
from evalstrata.core.config.audit import AuditConfig, CheckName
from evalstrata.core.errors import listed

Json = dict[str, Any]


class Check(NamedTuple):
    name: CheckName
    # None where it could not be measured.
    passed: bool | None
    message: str


def run_checks(report: Json, config: AuditConfig) -> list[Json]:
    """Judge the sections of an audit report. All but agreement are about the release."""
    checks = [
        *_agreement_checks(report["labels"], config.agreement.min_alpha),
        *_coverage_checks(report["coverage"], report["long_tail"], config),
        *_timeliness_checks(report["timeliness"], report["queue"]),
    ]
    return [
        {
            "name": name,
            "status": {True: "pass", False: "fail", None: "unknown"}[passed],
            "blocks": name in config.block and not passed,
            "message": message,
        }
        for name, passed, message in checks
    ]


def _verdict(name: CheckName, faults: list[str], bad: str, good: str) -> Check:
    return Check(name, not faults, f"{bad}: {listed(faults)}." if faults else good)


def _agreement_checks(questions: list[Json], least: float) -> Iterator[Check]:
    overall = {each["label"]: each["strata"][0] for each in questions if each["strata"][0]["n"]}
    within = {
        f"{each['label']} in {stratum['stratum']}": stratum
        for each in questions
        for stratum in each["strata"][1:]
        if stratum["n"]
    }
    yield _alpha_check("agreement", overall, least, NO_PAIRS)
    yield _alpha_check("agreement_by_stratum", within, least, "No stratum has labelled items.")

    contrasts = {each["label"]: gap for each in questions if (gap := each["hard_against_easy"])}
    worse = [
        f"{label} (alpha {-gap['difference']:.2f} lower in {gap['hard']} than in {gap['easy']})"
        for label, gap in contrasts.items()
        if gap["hard_less_reliable"]
    ]
    if contrasts:
        bad = "Hard items are labelled significantly less reliably than easy ones"
        yield _verdict("hard_less_reliable", worse, bad, "Hard items are not shown to fare worse.")
    else:
        yield Check("hard_less_reliable", None, "Fewer than two strata have an alpha to compare.")


def _alpha_check(name: CheckName, strata: dict[str, Json], least: float, absent: str) -> Check:
    alphas = {place: stratum["krippendorff"]["value"] for place, stratum in strata.items()}
    low = [
        f"{at} ({alpha:.3f})" for at, alpha in alphas.items() if alpha is not None and alpha < least
    ]
    undefined = [place for place, alpha in alphas.items() if alpha is None]
    if not low and (undefined or not alphas):
        return Check(
            name, None, f"Alpha is undefined for {listed(undefined)}." if alphas else absent
        )
    return _verdict(name, low, f"Alpha is below {least:g}", f"Alpha is at least {least:g}.")


def _coverage_checks(fields: Json, tail: Json, config: AuditConfig) -> Iterator[Check]:
    ratios = [
        f"{field} ({each['release']['ratio']:.1f} to 1)"
        for field, each in fields.items()
        if each["release"]["unbalanced"]
    ]
    even = f"No value has {config.coverage.max_ratio:g} times the items of another."
    if any(each["release"]["values"] for each in fields.values()):
        yield _verdict("balance", ratios, "The release is unbalanced", even)
    else:
        yield Check("balance", None, "No released item names a domain, task, skill or language.")

    if config.coverage.domains:
        bad, good = "Declared domains have no released item", "Every declared domain is released."
        yield _verdict("declared_domains", fields["domain"]["missing"], bad, good)
    else:
        yield Check("declared_domains", None, "audit.coverage.domains lists none.")

    few = f"under {config.coverage.min_cell} released items"
    kinds: list[tuple[CheckName, str, str]] = [
        ("empty_cells", "empty", "no released item"),
        ("thin_cells", "thin", few),
    ]
    for name, state, meaning in kinds:
        count = sum(each[state]["count"] for each in fields.values())
        cells = [
            f"{field} {cell['value']} at {cell['level']}"
            for field, each in fields.items()
            for cell in each[state]["cells"]
        ]
        message = f"Cells with {meaning}: {count:,}, such as {listed(cells[:3])}."
        yield Check(name, not count, message if count else f"No cell is {state}.")

    if tail["measured"]:
        missed = [
            f"around {region['examples'][0]} ({region['pool_share']:.1%} of the pool)"
            for region in tail["regions"]
            if region["region"] in tail["missed_regions"]
            and region["pool_share"] >= config.coverage.min_region
        ]
        bad, good = (
            "The sample misses regions",
            "The sample reaches every large region of the pool.",
        )
        yield _verdict("missed_regions", missed, bad, good)
    else:
        yield Check("missed_regions", None, tail["note"])


def _timeliness_checks(timeliness: Json, queue: Json) -> Iterator[Check]:
    release = timeliness["release"]
    undated = release["time_sensitive_without_expiry"]
    message = f"Released items that ask about the present with no date or valid_until: {undated:,}."
    yield Check("time_sensitive", not undated, message)
    text, missing = review_statement(timeliness)
    yield Check("review", False if release["overdue"] else None if missing else True, text)
    doubted = sum(queue["release"].values())
    yield Check("doubtful_keys", not doubted, f"Released items in the review queue: {doubted:,}.")
