"""Values with a fixed meaning in every stage."""

UNKNOWN = "unknown"
UNRATED = "unrated"

OUTCOMES = CORRECT, WRONG, UNPARSED, ERROR = "correct", "wrong", "unparsed", "error"

OPTION_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
