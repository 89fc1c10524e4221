"""Finding concrete runs: counterexamples and witnesses."""
