"""Runs that look like bugs, for which no power is drafted."""

from damlsec.drafting.harms.search import Harm, harmful_run

__all__ = ["Harm", "harmful_run"]
