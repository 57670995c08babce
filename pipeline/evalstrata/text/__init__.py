"""Tokens, shingles and escaping."""
