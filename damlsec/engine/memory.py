"""Freeing what one world's analysis has built, before the next."""

from __future__ import annotations

from certs.terms import forget_terms
from damlsec.engine.values.measures import forget_definitions


def forget() -> None:
    """No summary, plan or term from before may be used afterwards."""
    forget_definitions()
    forget_terms()
