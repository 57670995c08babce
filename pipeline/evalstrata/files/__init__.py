"""Readers of users' files, and writes that survive a crash."""
