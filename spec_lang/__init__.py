"""The syntax of specs. It knows nothing of packages or of the engine."""
