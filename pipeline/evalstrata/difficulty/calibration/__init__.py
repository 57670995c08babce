"""Testing the levels against pilot results."""
