"""Models' scores on a release, and comparisons between them."""
