"""Signals, the rule that turns them into levels, and its calibration."""
