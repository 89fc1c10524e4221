"""Drafting the narrowest power that can be proved of one choice."""
