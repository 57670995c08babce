"""Reading models' results on a set of items: scores, comparisons and their explanation."""
