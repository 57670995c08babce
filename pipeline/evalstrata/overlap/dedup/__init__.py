"""Duplicates, conflicts and families among items. `verdicts` is the way in."""
