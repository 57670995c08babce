"""The scoring rules as manifests record them."""

from collections.abc import Iterable
from typing import Any

from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.scoring.scorers import find_rule


def scoring_rules(scorer_names: Iterable[str], config: ScoringConfig) -> dict[str, dict[str, Any]]:
    """Each named scorer's rule, version and options. Raises InputError on an unknown name."""
    # A misspelt name in params would otherwise leave its settings unused, in silence.
    for name in config.scorers:
        find_rule(name, config.scorers)
    rules = {name: find_rule(name, config.scorers) for name in sorted(set(scorer_names))}
    return {
        name: {"rule": rule.name, "version": rule.scorer.version, "options": dict(rule.settings)}
        for name, rule in rules.items()
    }
