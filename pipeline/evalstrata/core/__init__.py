"""Params, schemas, errors, digests and the project's layout."""
