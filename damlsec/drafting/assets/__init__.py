"""Guessing which numbers bear value."""
