"""Overlap among items (dedup) and with training text (contamination)."""
