"""Policies, built-in claims and rules, as formulas over a summary."""
