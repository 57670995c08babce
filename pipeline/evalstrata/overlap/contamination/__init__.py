"""Finding items in training text."""
