"""Guessing the invariants that a narrower power needs, and keeping those that are inductive."""
