"""Rows of users' files to validated items."""
