"""Frozen releases: their content, checks, differences and exports."""
