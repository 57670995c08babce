"""Seeded, balanced draws."""
