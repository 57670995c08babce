"""Dated model results and reviewers' decisions."""
