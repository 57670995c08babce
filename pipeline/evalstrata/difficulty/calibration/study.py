"""One calibration: from judged replies to per-item figures, flags and comparisons of levels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from evalstrata.core.config.calibrate import CalibrateConfig
from evalstrata.core.config.difficulty import DifficultyConfig
from evalstrata.core.names import UNRATED
from evalstrata.difficulty.calibration.items import (
    discrimination,
    error_overlap,
    irt_estimates,
    weak_pass_rate,
)
from evalstrata.difficulty.calibration.levels import describe_levels, separation
from evalstrata.difficulty.calibration.panels import Panel, fill_gaps, find_panels, score_matrix
from evalstrata.difficulty.calibration.predictors import predictive_signals, propose_cuts
from evalstrata.difficulty.calibration.votes import tally
from evalstrata.stats.intervals import Floats

ALL_TASKS = "all"
SUSPECT_KEY, EASY_FAILED, HARD_FLAT = FLAGS = (
    "suspected_wrong_key",
    "easy_but_often_failed",
    "hard_but_not_discriminating",
)
_PANEL_COLUMNS = {
    "panel": "str",
    **dict.fromkeys(["discrimination", "weak_pass_rate", "error_overlap"], "float64"),
    "overlap_id": "str",
    **dict.fromkeys(["irt_difficulty", "irt_difficulty_error", "irt_discrimination"], "float64"),
    "nearest_level": "str",
}


@dataclass
class Study:
    """Piloted items and what was found. `items` gains the figures, and one column per flag.

    `items` is indexed by pool row. It has id, task_type, level (final), rule_level, score, family,
    status, match_id, decision, and the numeric columns that `signals` names.
    """

    items: pd.DataFrame
    signals: dict[str, str]
    difficulty: DifficultyConfig
    config: CalibrateConfig
    # The pool's task types, which decide the param that a proposal names.
    task_types: set[str]
    panels: list[dict[str, Any]] = field(default_factory=list)
    comparisons: list[dict[str, Any]] = field(default_factory=list)

    def run(self, votes: pd.DataFrame, voters: dict[str, str]) -> None:
        models = pd.Index(list(voters), dtype="str")
        scores = score_matrix(
            votes, self.items.index, models, unparsed_as_failed=self.config.unparsed_as_failed
        )
        self._describe_items(scores, votes)
        panels = find_panels(~np.isnan(scores), pd.factorize(self.items["task_type"])[0])
        panels = [self._counted_once(panel) for panel in panels]
        panels = [panel for panel in panels if len(panel.items)]
        # An item's own figures come from the largest panel of models that holds it.
        home = np.full(len(scores), -1)
        for number in np.argsort([len(panel.models) for panel in panels], kind="stable"):
            home[panels[number].items] = number
        for number, panel in enumerate(panels):
            members = {name: voters[name] for name in models[panel.models]}
            items = self.items.iloc[panel.items].assign(at_home=home[panel.items] == number)
            self._study_panel(f"P{number + 1}", items, scores[np.ix_(*panel)], members)
        self._flag()

    def _describe_items(self, scores: Floats, votes: pd.DataFrame) -> None:
        items, config = self.items.join(tally(votes)), self.config
        items["n_models"] = (~np.isnan(scores)).sum(axis=1)
        items["pass_rate"] = np.nansum(scores, axis=1) / items["n_models"]
        open_to_doubt = ~items["decision"].isin(["keep", "rekey", "drop"])
        items[SUSPECT_KEY] = (
            open_to_doubt
            & (items["n_voters"] >= config.min_models)
            & (items["rival_share"] > config.consensus)
        )
        items["suspect"] = items[SUSPECT_KEY] | (open_to_doubt & (items["status"] == "conflict"))
        # Moves are made in sight of the results, so testing them on those results is circular.
        items["tested_level"] = items["rule_level"].mask(
            items["rule_level"] == UNRATED, items["level"]
        )
        items["family"] = pd.factorize(items["family"])[0]
        for name, kind in _PANEL_COLUMNS.items():
            items[name] = pd.Series(dtype=kind)
        self.items = items

    def _counted_once(self, panel: Panel) -> Panel:
        """Leave out dropped items, and duplicates unless one stands in for an unpiloted item."""
        items = self.items.iloc[panel.items].assign(row=panel.items)
        copy = items["status"] == "duplicate"
        items = items.assign(copy=copy, original=items["id"].mask(copy, items["match_id"]))
        first = items.sort_values("copy", kind="stable").drop_duplicates("original")
        return panel._replace(items=np.sort(first["row"][first["decision"] != "drop"]))

    def _study_panel(
        self, name: str, items: pd.DataFrame, scores: Floats, members: dict[str, str]
    ) -> None:
        filled = fill_gaps(scores)
        items = items.assign(panel=name, rate=filled.mean(axis=1), place=np.arange(len(items)))
        facts: dict[str, Any] = {"panel": name, "items": len(items), "models": list(members)}
        facts["gaps_filled"] = int(np.isnan(scores).sum())
        if items["at_home"].any():
            trusted = ~items["suspect"].to_numpy()
            estimates, facts["irt"] = irt_estimates(scores[trusted], list(members), self.config)
            found = items.assign(
                discrimination=discrimination(scores, filled),
                weak_pass_rate=weak_pass_rate(filled),
                nearest_level=self._nearest_levels(items),
                **error_overlap(scores, items["id"]),
                **{key: pd.Series(each, items.index[trusted]) for key, each in estimates.items()},
            )
            found = found.loc[items["at_home"], list(_PANEL_COLUMNS)]
            self.items.loc[found.index, found.columns] = found
        self.panels.append(facts)

        tasks = dict(list(items.groupby("task_type")))
        groups = [(ALL_TASKS, items)] if len(tasks) > 1 else []
        groups += [(task, own) for task, own in tasks.items() if own["at_home"].any() or not groups]
        for task, own in groups:
            found = self._compare(task, own, filled[own["place"]], list(members.values()))
            self.comparisons.append({"panel": name, "task_type": task, "items": len(own), **found})

    def _compare(
        self, task: str, items: pd.DataFrame, scores: Floats, voters: list[str]
    ) -> dict[str, Any]:
        levels, trusted = self.difficulty.level_names, ~items["suspect"]
        # Items under rules of their own have scores on other scales.
        scored = trusted & items["score"].notna()
        if task == ALL_TASKS:
            scored &= ~items["task_type"].isin(list(self.difficulty.rules))
            # One task family is no ground for changing every family's cut points.
            scored &= items["task_type"][scored].nunique() > 1
        common = task == ALL_TASKS or (self.task_types == {task} and not self.difficulty.rules)
        cuts = self.difficulty.levels_for(None if common else task)
        return {
            "levels": describe_levels(items, scores, levels, self.config),
            "separation": separation(items, levels, self.config),
            "signals": predictive_signals(items[trusted], self.signals, self.config),
            "cut_points": {
                "param": "difficulty.levels" if common else f"difficulty.rules.{task}.levels",
                **propose_cuts(items[scored], scores[scored], voters, cuts, self.config),
            },
        }

    def _nearest_levels(self, items: pd.DataFrame) -> pd.Series:
        """The level whose mean pass rate, in the item's task family, is nearest to its own."""
        rated = items[(items["level"] != UNRATED) & ~items["suspect"]]
        means = rated.groupby(["task_type", "level"])["rate"].mean().unstack()
        means = means.reindex(index=items["task_type"], columns=self.difficulty.level_names)
        distance = np.abs(means.to_numpy(np.float64) - items[["rate"]].to_numpy()).round(9)
        nearest = means.columns[np.nan_to_num(distance, nan=np.inf).argmin(axis=1)]
        return pd.Series(nearest, items.index, "str").where(~np.isnan(distance).all(axis=1))

    def _flag(self) -> None:
        items, config, levels = self.items, self.config, self.difficulty.level_names
        sure = items["panel"].notna() & (items["n_voters"] >= config.min_models) & ~items["suspect"]
        often_failed = items["pass_rate"] < config.easy_pass_rate
        flat = items["pass_rate"].isin([0, 1])
        flat |= items["discrimination"].round(6) < config.min_discrimination
        items[EASY_FAILED] = sure & (items["level"] == levels[0]) & often_failed
        items[HARD_FLAT] = sure & (items["level"] == levels[-1]) & flat
