"""The evaluator: from a choice to a summary of all its runs."""
