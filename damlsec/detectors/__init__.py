"""Bugs that need no annotations to find. Nothing here is trusted: each finding is replayed."""
