"""Prompts, and the rules that judge a reply against a key."""
