"""The review queue: every item's suspicion, with a finding and its evidence."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.audit import queue_truth as truth
from evalstrata.audit.queue_text import AMBIGUOUS, SCORER_FAULT, STALE, WRONG_KEY, text_faults
from evalstrata.core.columns import Mask, mask
from evalstrata.core.config.review import ReviewConfig
from evalstrata.core.names import CORRECT, UNPARSED
from evalstrata.stats.intervals import Floats
from evalstrata.stats.irt import logistic

_CONSENSUS_FLAG = "suspected_wrong_key"
_SETTLING = pa.array(["keep", "rekey", "drop"])
_PRIOR_ODDS = np.log(truth.FAULT_RATE / (1 - truth.FAULT_RATE))
# How many wrong answers a question without options is taken to have.
_OPEN_WAYS = 50
# Bounds the model's memory; far fewer items already settle what it learns.
_ITEMS_PER_FIT = 50_000
_ANSWER_LENGTH = 60
_PILOTED_COLUMNS = [
    *("source", "task_type", "domain", "scorer", "answer", "rival", "rival_share", "n_voters"),
    *("unparsed_share", "flags"),
]


def rank_items(pool: pa.Table, responses: pa.Table, config: ReviewConfig) -> pa.Table:
    """`suspicion`, `finding` and `evidence` for each row of the pool. Most have no finding.

    `responses` is calibrate's table. Suspicion runs from 0 to 1, and is the usual rate of faults
    for an item of which nothing is known. It ranks items, and overstates the chance of a fault.
    """
    piloted = _weigh_answers(pool, responses)
    from_answers = np.zeros(len(pool))
    from_answers[piloted.index] = piloted["log_odds"] - _PRIOR_ODDS
    from_text, notes = np.zeros(len(pool)), []
    for fault in text_faults(pool):
        from_text[fault.items] += np.log(fault.suspicion / (1 - fault.suspicion)) - _PRIOR_ODDS
        rows = np.flatnonzero(fault.items)
        said = {"weight": fault.suspicion, "finding": fault.finding, "evidence": fault.evidence}
        notes.append(pd.DataFrame(said, index=rows))
    # Models that agree with the key do not clear a fault that anyone can read.
    from_answers = np.where(from_text > 0, np.maximum(from_answers, 0), from_answers)
    suspicion = logistic(_PRIOR_ODDS + from_text + from_answers)

    answered = _answer_notes(piloted, config)
    suspicion[answered.index] = np.maximum(suspicion[answered.index], answered["weight"])
    suspicion[mask(pc.is_in(pool["decision"], _SETTLING))] = 0
    queue = _gather(pd.concat([answered, *notes]), pool).assign(suspicion=pd.Series(suspicion))
    queue = _without_duplicates(queue[queue["suspicion"] >= config.min_suspicion], pool)
    suspicion[queue.index] = queue["suspicion"]

    places = np.full(len(pool), -1)
    places[queue.index] = np.arange(len(queue))
    texts = {
        name: pa.array(queue[name], pa.string()).take(pa.array(places, mask=places < 0))
        for name in ("finding", "evidence")
    }
    return pa.table({"suspicion": suspicion.round(6), **texts})


def _weigh_answers(pool: pa.Table, responses: pa.Table) -> pd.DataFrame:
    """The piloted items, by pool row, with what their answers say of each."""
    votes = responses.filter(pc.greater(responses["vote"], 0)).to_pandas()
    codes, ids = pd.factorize(votes["id"], sort=True)
    rows = np.flatnonzero(mask(pc.is_in(pool["id"], pa.array(ids, pa.string()))))
    chosen = pool.select(["id", "choices", *_PILOTED_COLUMNS]).take(rows)
    items = chosen.drop_columns("choices").to_pandas().set_axis(rows)
    votes["item"] = rows[pd.Index(items["id"]).get_indexer(ids)][codes]
    options = pc.list_value_length(chosen["choices"]).fill_null(0).to_numpy().astype(float)
    ways = np.where(items["scorer"] == "multi_select", 2**options - 2, options - 1)
    items["wrong_ways"] = np.where(options > 1, ways, _OPEN_WAYS)

    judged = votes["imported"].notna() & votes["ours"].notna()
    differ = judged & ((votes["imported"] == CORRECT) != (votes["ours"] == CORRECT))
    weights = votes["vote"].groupby(votes["item"])
    items["disputed"] = (votes["vote"] * differ).groupby(votes["item"]).sum() / weights.sum()
    items["voters"] = weights.sum().round()

    odds = pd.DataFrame(np.zeros((len(items), 4)), items.index)
    # Sources differ in panel and in difficulty, so each is modelled alone.
    part = items.groupby("source").cumcount() // _ITEMS_PER_FIT
    fits = items.groupby(["source", part]).ngroup()
    for fit, cast in votes.groupby(votes["item"].map(fits)):
        own = items[fits == fit]
        odds.loc[own.index] = truth.weigh_accounts(_as_votes(own, cast)).T
    faulty: Floats = odds.to_numpy()[:, truth.WRONG_KEY :]
    return items.assign(
        log_odds=np.logaddexp.reduce(faulty, axis=1),
        account=faulty.argmax(axis=1) + truth.WRONG_KEY,
    )


def _as_votes(items: pd.DataFrame, votes: pd.DataFrame) -> truth.Votes:
    item, (model, names) = items.index.get_indexer(votes["item"]), pd.factorize(votes["model"])
    side = np.select([votes["side"] == "key", votes["side"] == "rival"], [0, 1], 2)
    sides = np.zeros((3, len(items), len(names)))
    np.add.at(sides, (side, item, model), votes["vote"].to_numpy())
    # Giving no answer is an answer here: models do it when a question has none.
    answer = votes["extracted"].mask(votes["outcome"] == UNPARSED, "\0")
    others = votes["vote"][side == 2].groupby([item[side == 2], answer[side == 2]]).sum()
    return truth.Votes(
        sides[0],
        sides[1],
        sides[2],
        others.index.get_level_values(0).to_numpy(np.int64),
        others.to_numpy(),
        items["wrong_ways"].to_numpy(),
        items.groupby(["task_type", "domain"]).ngroup().to_numpy(),
    )


def _answer_notes(items: pd.DataFrame, config: ReviewConfig) -> pd.DataFrame:
    """A finding for each item whose answers alone earn it a place in the queue."""
    consensus: Mask = np.array([_CONSENSUS_FLAG in flags for flags in items["flags"]], bool)
    # A scorer that fails on one reply in three says little, and on most of many says a lot.
    trouble = np.maximum(items["disputed"], items["unparsed_share"])
    trouble = (trouble * items["voters"] / (items["voters"] + 1)).where(trouble > 0.5, 0) / 2
    weight = np.maximum(logistic(items["log_odds"]), trouble)
    weight = weight.mask(consensus, np.maximum(weight, max(config.min_suspicion, 0.5)))
    queued = items.assign(weight=weight, consensus=consensus)[weight >= config.min_suspicion]
    found = [_explain(item) for item in queued.to_dict("records")]
    notes = pd.DataFrame(found, queued.index, ["finding", "evidence"], "str")
    return notes.assign(weight=queued["weight"])


def _explain(item: dict[str, Any]) -> tuple[str, str]:
    if item["disputed"] > 0.5:
        said = f"Our scorer and the imported verdict differ on {item['disputed']:.0%} of the votes."
        return SCORER_FAULT, said
    if item["unparsed_share"] > 0.5:
        return (
            SCORER_FAULT,
            f"No answer could be read in {item['unparsed_share']:.0%} of the votes.",
        )
    scattered = "Able models fail it about as often as weak ones."
    if pd.isna(item["rival"]) or pd.isna(item["answer"]):
        return AMBIGUOUS, scattered
    rival, key = item["rival"], item["answer"]
    said = (
        f"{item['rival_share']:.0%} of {item['n_voters']} independent models answer "
        f"“{rival[:_ANSWER_LENGTH]}”; the key is “{key[:_ANSWER_LENGTH]}”."
    )
    if _same_but_for_form(rival, key):
        return SCORER_FAULT, f"{said} The two differ only in form, rounding or scale."
    if item["consensus"] or item["account"] == truth.WRONG_KEY:
        return WRONG_KEY, said
    split = "The choice between the two owes little to ability."
    return AMBIGUOUS, f"{said} {split if item['account'] == truth.TWO_ANSWERS else scattered}"


def _same_but_for_form(rival: str, key: str) -> bool:
    try:
        ours, theirs = (float(text.replace(",", "")) for text in (key, rival))
    except ValueError:
        ours_bare, theirs_bare = (re.sub(r"[\s.,'\"`。，]", "", t).lower() for t in (key, rival))
        return ours_bare == theirs_bare
    rounded = any(np.round(theirs, n) == ours or np.round(ours, n) == theirs for n in range(5))
    return rounded or bool(np.isclose([ours * 100, ours / 100], theirs, atol=0).any())


def _gather(notes: pd.DataFrame, pool: pa.Table) -> pd.DataFrame:
    """One finding an item, from its weightiest note, and the evidence of them all."""
    notes = notes.sort_values("weight", ascending=False, kind="stable")
    notes["evidence"] = notes["evidence"].astype("str")
    place = notes.groupby(level=0).cumcount()
    queue = notes.loc[place == 0, ["finding", "evidence"]].sort_index()
    for later in range(1, int(place.max()) + 1 if len(place) else 0):
        more = notes["evidence"][place == later]
        queue.loc[more.index, "evidence"] += " " + more
    about = pool.select(["time_sensitive", "status", "match_id"]).take(queue.index.to_numpy(int))
    about = about.to_pandas().set_axis(queue.index)
    conflict = about["status"] == "conflict"
    queue["evidence"] += (" See " + about["match_id"] + ".").where(conflict).fillna("")
    # Models may be as stale as the key, so on a dated question their consensus proves less.
    queue.loc[about["time_sensitive"] & (queue["finding"] == WRONG_KEY), "finding"] = STALE
    return queue


def _without_duplicates(queue: pd.DataFrame, pool: pa.Table) -> pd.DataFrame:
    """Hand a duplicate's place to the item that was kept, which is the one released."""
    about = pool.select(["id", "status", "match_id"]).take(queue.index.to_numpy(int))
    copy = mask(pc.equal(about["status"], "duplicate"))
    if not copy.any():
        return queue
    copies, about = queue[copy], about.filter(copy)
    kept = pc.index_in(about["match_id"], value_set=pool["id"]).to_numpy()
    whose = "On its duplicate " + about["id"].to_pandas().set_axis(copies.index) + ": "
    handed = copies.assign(evidence=whose + copies["evidence"]).set_axis(kept)
    handed = handed[~mask(pc.is_in(pool["decision"].take(kept), _SETTLING))]
    merged = pd.concat(
        [queue[~copy], handed.sort_values("suspicion", ascending=False, kind="stable")]
    )
    return merged[~merged.index.duplicated()]
