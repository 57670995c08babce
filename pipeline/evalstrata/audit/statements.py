"""The three statements that a release repeats: agreement, coverage and last review."""

from typing import Any

Json = dict[str, Any]
NO_PAIRS = "No item in data/annotations has labels from two annotators."


def statements(report: Json) -> dict[str, Json]:
    said = {
        "agreement": _agreement_statement(report["labels"]),
        "coverage": _coverage_statement(report["coverage"]),
        "last_review": review_statement(report["timeliness"]),
    }
    return {topic: {"summary": text, "missing": missing} for topic, (text, missing) in said.items()}


def _agreement_statement(questions: list[Json]) -> tuple[str, bool]:
    def tell(stratum: Json) -> str:
        alpha = stratum["krippendorff"]["value"]
        value = "undefined" if alpha is None else f"{alpha:.2f}"
        return f"{stratum['stratum']} {value} (n={stratum['n']:,})"

    measured = [each for each in questions if each["strata"][0]["n"]]
    if not measured:
        return f"Agreement is missing. {NO_PAIRS}", True
    sentences = []
    for each in measured[:5]:
        overall, *strata = each["strata"]
        told = ", ".join(tell(stratum) for stratum in (overall, *strata) if stratum["n"])
        outside = each["items_outside_pool"]
        sentences.append(
            f"Krippendorff's alpha ({each['scale']}) for {each['label']!r}, {each['annotators']:,} "
            f"annotators: {told}; raw agreement {overall['raw_agreement']:.0%}"
            + (f"; {outside:,} of the labelled items are not in the pool." if outside else ".")
        )
    more = [f"reports/audit.json has {len(measured) - 5} more."] if len(measured) > 5 else []
    # Labels of other items say nothing about this set.
    elsewhere = all(each["items_outside_pool"] == each["items"] for each in measured)
    return " ".join(sentences + more), elsewhere


def _coverage_statement(fields: Json) -> tuple[str, bool]:
    domain = fields["domain"]
    release = domain["release"]
    if not release["values"]:
        return "The domain distribution is missing. No released item names a domain.", True
    shares = [f"{name} {n['release']:,}" for name, n in domain["counts"].items() if n["release"]]
    text = f"Released items by domain: {', '.join(shares[:8])}"
    if (rest := release["values"] + bool(release["unknown"]) - 8) > 0:
        text += f" and {rest:,} more domains"
    if release["values"] > 1:
        text += f"; evenness {release['evenness']:.2f}, largest to smallest {release['ratio']:.1f}"
    return text + ".", False


def review_statement(timeliness: Json) -> tuple[str, bool]:
    never, overdue = timeliness["unreviewed"], timeliness["release"]["overdue"]
    if timeliness["last_review"] is None:
        return "The last review date is missing. Set audit.timeliness.last_review.", True
    dates = f"{timeliness['last_review']}; the next review is due on {timeliness['next_review']}"
    late = f" Released items overdue on {timeliness['as_of']}: {overdue:,}." if overdue else ""
    if never:
        text = f"The last review date is missing for {never:,} released items."
        return f"{text} The others were last reviewed on or after {dates}.{late}", True
    return f"Every released item was last reviewed on or after {dates}.{late}", False
