"""The agreement audit: each question overall, by stratum and by pair, and why it falls short."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.audit.disagreement import REMEDIES, Finding, Names, explain
from evalstrata.audit.labels import Labels, Question
from evalstrata.audit.strata import Strata, of_labelled, stratify
from evalstrata.core.columns import whole
from evalstrata.core.config.audit import AgreementConfig
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.ids import find_id
from evalstrata.core.names import UNKNOWN, UNRATED
from evalstrata.stats.agreement import Estimate, cohen, fleiss, krippendorff, raw_agreement
from evalstrata.stats.agreement_bootstrap import Bootstrap
from evalstrata.stats.agreement_distances import Ints

ALL = "all"
STATISTICS = ("cohen", "fleiss", "krippendorff")
MIN_STRATUM = 10
_MOST_ANNOTATORS_PAIRED = 20
DISPUTES = pa.schema(
    [("label", pa.string()), ("id", pa.string()), ("cause", pa.string()), ("overruled", pa.bool_())]
)
PROBLEMS = pa.schema([(name, pa.string()) for name in ("label", "id", "annotator", "problem")])

Json = dict[str, Any]


@dataclass(frozen=True)
class Reliability:
    # One entry per question. It names annotators and labels, and holds no item's text or id.
    questions: list[Json]
    disputes: pa.Table
    problems: pa.Table

    @property
    def figures(self) -> list[Json]:
        return [
            {"label": question["label"], "stratum": stratum["stratum"], "statistic": statistic}
            | {key: stratum[statistic][key] for key in ("value", "low", "high", "n")}
            for question in self.questions
            for stratum in question["strata"]
            for statistic in STATISTICS
        ]


NO_LABELS = Reliability([], DISPUTES.empty_table(), PROBLEMS.empty_table())


def measure_reliability(
    labels: Labels, pool: pa.Table, levels: Sequence[str], config: AgreementConfig
) -> Reliability:
    """`pool` has `level` and `domain`, and any field that the strata are cut from."""
    names = [question.name for question in labels.questions]
    for verdict in config.overrule:
        if verdict.label not in names:
            problem = f"no file has a question {verdict.label!r}. {suggest(verdict.label, names)}"
            raise InputError(problem, field="audit.agreement.overrule")
    strata = stratify(labels, pool, levels, config.strata)
    domain = whole(of_labelled(pool["domain"], labels)).fill_null(UNKNOWN)
    domains = domain.unique().sort()
    domain_of = np.array(pc.index_in(domain, value_set=domains), np.int64)

    questions, disputes, problems = [], [NO_LABELS.disputes], [NO_LABELS.problems]
    for question in labels.questions:
        bootstrap = Bootstrap(config.resamples, config.seed).named(question.name)
        coded = Names(question.annotators, question.values, domains.to_pylist())
        findings = explain(question.ratings, domain_of, coded)
        disputes.append(_disputes(question.name, findings, labels.ids, config))
        problems.append(_problems(question, labels))
        questions.append(
            _outline(question, labels)
            | _by_stratum(question, strata, bootstrap)
            | {"pairs": _pairs(question, bootstrap)}
            | {"disagreement": _disagreement(question.name, findings, disputes[-1], config)}
        )
    return Reliability(questions, pa.concat_tables(disputes), pa.concat_tables(problems))


def _outline(question: Question, labels: Labels) -> Json:
    rated = np.bincount(question.ratings.item, minlength=len(labels.ids)) > 0
    return {
        "label": question.name,
        "scale": question.scale,
        "weights": question.weights,
        "annotators": len(question.annotators),
        "items": int(rated.sum()),
        "ratings": len(question.ratings.item),
        "repeated_ratings": len(question.repeats),
        "items_outside_pool": int((rated & (labels.pool_row < 0)).sum()),
        "notes": question.notes,
    }


def _by_stratum(question: Question, strata: Strata, bootstrap: Bootstrap) -> Json:
    everything = question.ratings
    groups = {ALL: everything} | {
        name: everything.where(strata.of_item[everything.item] == place)
        for place, name in enumerate(strata.names)
    }
    entries, alphas = [], {}
    for name, ratings in groups.items():
        own = bootstrap.named(name)
        estimates = {
            "cohen": cohen(ratings, question.weights, own),
            "fleiss": fleiss(ratings, own),
            "krippendorff": krippendorff(ratings, question.scale, own),
        }
        if name != ALL:
            estimates = {key: _if_enough(estimate) for key, estimate in estimates.items()}
        alpha = estimates["krippendorff"]
        if name not in (ALL, UNRATED) and alpha.draws is not None:
            alphas[name] = alpha
        entries.append(
            {"stratum": name, "n": alpha.n, "range": strata.ranges.get(name)}
            | {"raw_agreement": _rounded(raw_agreement(ratings))}
            | {key: _figure(estimate) for key, estimate in estimates.items()}
        )
    return {"strata": entries, "hard_against_easy": _hard_against_easy(alphas)}


def _if_enough(estimate: Estimate) -> Estimate:
    if estimate.n >= MIN_STRATUM:
        return estimate
    note = f"Undefined, because it has {estimate.n} usable items and needs {MIN_STRATUM}."
    return Estimate(estimate.n, note=note)


def _hard_against_easy(alphas: dict[str, Estimate]) -> Json | None:
    """Alpha in the hardest stratum that has one, less that in the easiest."""
    if len(alphas) < 2:
        return None
    (easy, first), *_, (hard, last) = alphas.items()
    assert first.value is not None and last.value is not None
    assert first.draws is not None and last.draws is not None
    low, high = np.quantile(last.draws - first.draws, [0.025, 0.975])
    return {
        "easy": easy,
        "hard": hard,
        "difference": _rounded(last.value - first.value),
        "low": _rounded(low),
        "high": _rounded(high),
        "hard_less_reliable": bool(high < 0),
    }


def _pairs(question: Question, bootstrap: Bootstrap) -> list[Json]:
    ratings = question.ratings.paired()
    load = np.bincount(ratings.annotator)
    busiest = np.sort(np.argsort(-load, kind="stable")[:_MOST_ANNOTATORS_PAIRED])
    rows = {who: np.flatnonzero(ratings.annotator == who) for who in busiest}
    pairs = []
    for first, second in combinations(busiest, 2):
        shared = ratings.where(np.concatenate([rows[first], rows[second]])).paired()
        if len(shared.item):
            pairs.append(
                {"annotators": [question.annotators[first], question.annotators[second]]}
                | {"raw_agreement": _rounded(raw_agreement(shared))}
                | _figure(cohen(shared, question.weights, bootstrap.named(ALL)))
            )
    return pairs


def _disputes(name: str, findings: list[Finding], ids: pa.Array, config: AgreementConfig) -> Any:
    causes = list(REMEDIES)
    cause, overruled = np.full(len(ids), -1), np.zeros(len(ids), bool)
    for finding in findings:
        cause[finding.items] = causes.index(finding.cause)
    # A verdict on one item outranks one on the whole question.
    for verdict in sorted(config.overrule, key=lambda verdict: verdict.item is not None):
        if verdict.label == name:
            items = cause >= 0
            if verdict.item is not None:
                items &= np.arange(len(ids)) == find_id(verdict.item, ids)
            cause[items], overruled[items] = causes.index(verdict.cause), True
    rows = np.flatnonzero(cause >= 0)
    columns = [pa.repeat(name, len(rows)), ids.take(rows), pa.array(causes).take(cause[rows])]
    return pa.table([*columns, overruled[rows]], schema=DISPUTES)


def _disagreement(
    name: str, findings: list[Finding], disputes: pa.Table, config: AgreementConfig
) -> Json:
    verdicts = [each for each in config.overrule if each.label == name and each.item is None]
    inferred = findings[0].cause if findings else None
    cause = verdicts[-1].cause if verdicts else inferred
    return {
        "disputed": len(disputes),
        "cause": cause,
        "remedy": REMEDIES[cause] if cause else None,
        "overruled": {"inferred": inferred, "reason": verdicts[-1].reason} if verdicts else None,
        "findings": [
            {"cause": each.cause, "items": len(each.items), "evidence": each.evidence}
            | {"remedy": REMEDIES[each.cause], "facts": each.facts}
            for each in findings
        ],
    }


def _problems(question: Question, labels: Labels) -> pa.Table:
    def rows(ids: Any, annotators: Any, problem: str) -> pa.Table:
        name, kind = pa.repeat(question.name, len(ids)), pa.repeat(problem, len(ids))
        return pa.table([name, ids, annotators, kind], schema=PROBLEMS)

    def strays(items: Ints, problem: str) -> pa.Table:
        return rows(labels.ids.take(items), pa.nulls(len(items), pa.string()), problem)

    outside = np.unique(question.ratings.item[labels.pool_row[question.ratings.item] < 0])
    ambiguous = labels.ambiguous[outside]
    return pa.concat_tables(
        [
            rows(question.repeats["id"], question.repeats["annotator"], "rated_again"),
            strays(outside[ambiguous], "ambiguous_id"),
            strays(outside[~ambiguous], "not_in_pool"),
        ]
    )


def _figure(estimate: Estimate) -> Json:
    low, high = estimate.interval
    figures = {"value": estimate.value, "low": low, "high": high}
    rounded = {key: _rounded(value) for key, value in figures.items()}
    return rounded | {"n": estimate.n, "note": estimate.note}


def _rounded(value: float | None) -> float | None:
    # Adding zero turns -0.0 into 0.0.
    return None if value is None else round(round(float(value), 10), 4) + 0.0
