"""Agreement, coverage, timeliness and the review queue."""
