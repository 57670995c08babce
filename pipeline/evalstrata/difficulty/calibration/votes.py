"""Replies as votes on an item's key, with each family of models counted once."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from evalstrata.core.errors import InputError, listed
from evalstrata.core.names import CORRECT, ERROR, UNPARSED, WRONG


def voter_names(models: Iterable[str], families: Mapping[str, list[str]]) -> dict[str, str]:
    """Each model's family, or its own name if it is in none."""
    voters = {}
    for model in sorted(models):
        found = [
            family
            for family, patterns in families.items()
            if model in patterns or any(fnmatchcase(model.lower(), p.lower()) for p in patterns)
        ]
        if len(found) > 1:
            raise InputError(
                f"{model} is in several families: {listed(found)}. Narrow the patterns.",
                file="params.yaml",
                field="calibrate.model_families",
            )
        voters[model] = found[0] if found else model
    return voters


def cast_votes(responses: pd.DataFrame, voters: Mapping[str, str]) -> pd.DataFrame:
    """Add `voter`, `vote` and `side` to responses.

    A family's one vote on an item is shared among its models, and a model's among its repeats.
    The side is `key`, `rival` (the commonest other answer), `other`, or null with no answer.
    """
    model, names = pd.factorize(responses["model"], sort=True)
    voter_of, voter_list = pd.factorize(pd.array([voters[name] for name in names], dtype="str"))
    item = responses["item"].to_numpy(np.int64)
    replied = (responses["outcome"] != ERROR).to_numpy()
    share = _shares(item * len(names) + model, replied.astype(float))
    vote = _shares(item * len(names) + voter_of[model], share)

    # A harness that rejects the key's own value has a scorer fault, not a rival answer.
    for_key = ((responses["outcome"] == CORRECT) | (responses["ours"] == CORRECT)).to_numpy()
    against = (responses["outcome"] == WRONG).to_numpy() & ~for_key
    dissent = pd.DataFrame({"item": item, "answer": responses["extracted"], "vote": vote})[against]
    totals = dissent.groupby(["item", "answer"])["vote"].sum().round(9).reset_index()
    rivals = totals.sort_values("vote", ascending=False, kind="stable").drop_duplicates("item")
    for_rival = np.zeros(len(item), bool)
    for_rival[against] = dissent["answer"] == dissent["item"].map(
        rivals.set_index("item")["answer"]
    )
    side = np.select([for_key & replied, for_rival, against], [0, 1, 2], -1)
    return responses.assign(
        voter=voter_list.take(voter_of[model]),
        vote=vote,
        side=pd.array(["key", "rival", "other"], dtype="str").take(side, allow_fill=True),
    )


def tally(votes: pd.DataFrame) -> pd.DataFrame:
    """By item that any model replied to: its independent voters, rival answer and their shares."""
    replied = votes.loc[votes["outcome"] != ERROR, ["item", "voter", "vote", "side", "outcome"]]
    item, answered = replied["item"], replied["side"].notna()
    sums = (
        pd.DataFrame(
            {
                "replied": 1.0,
                "answered": answered,
                "rival": replied["side"] == "rival",
                "unparsed": replied["outcome"] == UNPARSED,
            }
        )
        .mul(replied["vote"], axis=0)
        .groupby(item)
        .sum()
    )
    rivals = votes.loc[votes["side"] == "rival", ["item", "extracted"]].drop_duplicates("item")
    voters = replied["voter"][answered].groupby(item[answered]).nunique()
    return pd.DataFrame(
        {
            "n_voters": voters.reindex(sums.index, fill_value=0),
            "rival": rivals.set_index("item")["extracted"].reindex(sums.index),
            "rival_share": (sums["rival"] / sums["answered"]).round(6),
            "unparsed_share": (sums["unparsed"] / sums["replied"]).round(6),
        }
    )


def _shares(groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    codes, _ = pd.factorize(groups)
    totals = np.bincount(codes, weights)[codes]
    return np.divide(weights, totals, out=np.zeros(len(codes)), where=totals > 0)
