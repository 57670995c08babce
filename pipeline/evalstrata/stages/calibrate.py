"""The calibrate stage: test the levels against pilot results, and apply reviewers' decisions."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import counts, mask, with_labels
from evalstrata.core.console import say, warn
from evalstrata.core.digests import json_digest
from evalstrata.core.errors import listed
from evalstrata.core.names import ERROR, OUTCOMES, UNPARSED, UNRATED
from evalstrata.core.schemas import TEXTS
from evalstrata.difficulty.calibration.boundaries import Mix, boundary_records
from evalstrata.difficulty.calibration.levels import TOO_THIN
from evalstrata.difficulty.calibration.study import FLAGS, Study
from evalstrata.difficulty.calibration.votes import cast_votes, voter_names
from evalstrata.evidence import decisions
from evalstrata.evidence.judging import verdict_differences
from evalstrata.evidence.summary import summarise
from evalstrata.evidence.tying import describe_problems
from evalstrata.stages.build import Build
from evalstrata.stages.evidence import ITEM_COLUMNS, load_responses

_STRATUM = ["level", "task_type", "language"]
_ITEM_FIGURES = [
    *("pass_rate", "n_models", "n_voters", "panel", "discrimination", "irt_difficulty"),
    *("irt_difficulty_error", "irt_discrimination", "error_overlap", "overlap_id", "rival"),
    *("rival_share", "unparsed_share"),
]
_IDS_SHOWN = 20
_COMPARISONS_SAID = 6
_WORRYING_UNPARSED_RATE = 0.1


def run(build: Build) -> None:
    config, difficulty = build.params.calibrate, build.params.difficulty
    pool = build.pool(
        ingest=[*ITEM_COLUMNS, "task_type", "language"],
        dedup=["status", "match_id", "family"],
        tag=["level", "level as rule_level"],
    )
    log = decisions.read_decisions(build.project.decisions)
    build.note_input(build.project.decisions, json_digest([each.model_dump() for each in log]))
    rulings = decisions.rule_on(log, pool, difficulty.level_names)
    decided = decisions.apply_rulings(pool, rulings)
    pool = pa.table(_columns(pool) | _columns(decided))

    evidence = load_responses(build.project, pool)
    for path, digest in evidence.digests.items():
        build.note_input(build.project.root / path, digest)
    voters = voter_names(evidence.responses["model"].unique(), config.model_families)
    votes = cast_votes(evidence.responses.drop(columns="reply"), voters)
    study = _study(build, pool, votes, voters)

    build.write(pa.table({"id": pool["id"], **_columns(decided), **_figures(study, len(pool))}))
    build.write(_responses(votes), "responses")
    signals, levels = list(difficulty.all_signals), difficulty.level_names
    records = boundary_records(study.items, votes, signals, levels, _mix(pool, study))
    build.write(records, "boundaries")

    strata = study.items.loc[study.items["n_models"] > 0, _STRATUM].drop_duplicates()
    manifest = build.finish(
        counts={
            "items": len(pool),
            "piloted": int((study.items["n_models"] > 0).sum()),
            "compared": int(study.items["panel"].notna().sum()),
            "models": len(voters),
            "responses": {name: int((votes["outcome"] == name).sum()) for name in OUTCOMES},
            "flags": {flag: int(study.items[flag].sum()) for flag in FLAGS},
            "suggestions": counts(records["suggestion"]),
            "decisions": counts(decided["decision"]),
        },
        **_headline(study.comparisons),
        comparisons=study.comparisons,
        panels=study.panels,
        model_families={name: voter for name, voter in voters.items() if name != voter},
        **_scorer_health(votes, pool),
        evidence=evidence.runs,
        evidence_problems=evidence.problems,
        decisions=decisions.summarise(rulings),
        piloted_strata=strata.sort_values(_STRATUM).to_dict("records"),
    )
    _announce(manifest)


def _columns(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))


def _study(build: Build, pool: pa.Table, votes: pd.DataFrame, voters: dict[str, str]) -> Study:
    """Study only the items that some model replied to."""
    difficulty = build.params.difficulty
    rows = np.unique(votes["item"][votes["outcome"] != ERROR].to_numpy(np.int64))
    named = difficulty.all_signals
    points = [f"{name}_points" for name in named]
    tagged = build.table("tag", ["score", "length", *named, *points]).take(rows).to_pandas()
    items = pool.take(rows).to_pandas()
    # Signals keep a prefix, since users may name one like any column here.
    signals = {f"signal:{name}": tagged[name] for name in tagged.columns}
    items = items.assign(score=tagged["score"], **signals).set_axis(rows)
    numeric = {
        name: name if rule.points is None else f"{name}_points" for name, rule in named.items()
    }
    columns = {name: f"signal:{column}" for name, column in numeric.items()}
    columns |= {"score": "score", "length": "signal:length"}
    tasks = set(pc.unique(pool["task_type"]).to_pylist())
    study = Study(items, columns, difficulty, build.params.calibrate, tasks)
    study.run(votes, voters)
    return study


def _figures(study: Study, size: int) -> dict[str, pa.Array]:
    """The study's columns, spread over the whole pool."""
    items = study.items
    places = np.full(size, -1)
    places[items.index] = np.arange(len(items))
    places = pa.array(places, mask=places < 0)
    figures = _columns(_as_table(items[_ITEM_FIGURES]).take(places))
    for name in ("n_models", "n_voters"):
        figures[name] = figures[name].fill_null(0)
    flags = pa.ListArray.from_arrays(np.zeros(len(items) + 1, np.int32), pa.array([], pa.string()))
    flags = with_labels(flags, {flag: items[flag].to_numpy(bool) for flag in FLAGS})
    unflagged = pa.array([[]], TEXTS)
    figures["flags"] = pa.concat_arrays([flags, unflagged]).take(places.fill_null(len(items)))
    return figures


def _responses(votes: pd.DataFrame) -> pa.Table:
    ordered = votes.sort_values(["item", "model", "run", "repeat"], kind="stable")
    return _as_table(ordered.drop(columns="item"))


def _as_table(frame: pd.DataFrame) -> pa.Table:
    table = pa.Table.from_pandas(frame.round(6), preserve_index=False)
    kinds = [pa.string() if kind == pa.large_string() else kind for kind in table.schema.types]
    return table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))


def _mix(pool: pa.Table, study: Study) -> Mix:
    if study.items.empty:
        return {}
    gone = mask(pc.equal(pool["status"], "duplicate")) | mask(pc.equal(pool["decision"], "drop"))
    cells = pool.select(_STRATUM).filter(~gone).group_by(_STRATUM).aggregate([([], "count_all")])
    return {tuple(row[key] for key in _STRATUM): row["count_all"] for row in cells.to_pylist()}


def _headline(comparisons: list[dict[str, Any]]) -> dict[str, Any]:
    """The comparison that has most to say about the levels."""
    if not comparisons:
        return {"headline": None, "levels": [], "separation": {"verdict": TOO_THIN, "pairs": []}}

    def weight(comparison: dict[str, Any]) -> tuple[bool, int]:
        rated = sum(each["n"] for each in comparison["levels"] if each["level"] != UNRATED)
        return comparison["separation"]["verdict"] != TOO_THIN, rated

    best = max(comparisons, key=weight)
    return {
        "headline": {key: best[key] for key in ("panel", "task_type")},
        **{key: best[key] for key in ("levels", "separation")},
    }


def _scorer_health(votes: pd.DataFrame, pool: pa.Table) -> dict[str, Any]:
    """Unparsed rates and disputed verdicts: scorer faults look like difficulty."""
    by_model = summarise(votes, pool)
    for entry in by_model:
        replies = sum(entry[name] for name in OUTCOMES if name != ERROR)
        entry["unparsed_rate"] = round(entry[UNPARSED] / replies, 4) if replies else None
    disputed = votes[verdict_differences(votes)]
    kinds = disputed.groupby(["imported", "ours"]).size().reset_index(name="n")
    most = disputed.groupby("id").size().sort_values(ascending=False, kind="stable")
    return {
        "outcomes": by_model,
        "verdict_differences": {
            "compared": int((votes["imported"].notna() & votes["ours"].notna()).sum()),
            "differ": len(disputed),
            "kinds": kinds.to_dict("records"),
            "most_disputed": most.index[:_IDS_SHOWN].tolist(),
        },
    }


def _announce(manifest: dict[str, Any]) -> None:
    found = manifest["counts"]
    if found["piloted"]:
        flagged = sum(found["flags"].values())
        say(f"calibrate: {found['piloted']:,} piloted, {found['models']} models, {flagged:,} flags")
    else:
        say("calibrate: no pilot results, so the levels are untested")
    for each in manifest["comparisons"][:_COMPARISONS_SAID]:
        rates = ", ".join(f"{level['level']} {level['pass_rate']:.2f}" for level in each["levels"])
        verdict = each["separation"]["verdict"].replace("_", " ")
        say(f"  {each['task_type']}, panel {each['panel']}: {rates} ({verdict})")
    for each in manifest["comparisons"]:
        if levels := each["cut_points"]["levels"]:
            cuts = json.dumps(levels, ensure_ascii=False)
            say(f"  Panel {each['panel']} suggests {each['cut_points']['param']}: {cuts}")
    if unread := [
        f"{each['model']} in {each['language']} ({each['unparsed_rate']:.0%})"
        for each in manifest["outcomes"]
        if (each["unparsed_rate"] or 0) > _WORRYING_UNPARSED_RATE
    ]:
        warn(
            f"calibrate: many replies have no readable answer: {listed(unread)}. Check the prompt, "
            "max_tokens and the scorer; they are in data/build/calibrate/responses.parquet."
        )
    for problem in describe_problems(manifest["evidence_problems"]):
        warn(f"calibrate: {problem}")
    if outdated := manifest["decisions"]["outdated"]:
        named = listed(f"{each['id']} ({each['why'].replace('_', ' ')})" for each in outdated)
        warn(f"calibrate: decisions that no longer apply: {named}. Decide again, or delete them.")
