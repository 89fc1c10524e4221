"""Folds and recursion at any length, as sums, searches and recurrences."""
