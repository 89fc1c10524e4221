"""Specs, as the claims and assumptions that they stand for. The parser loads only if there is one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from certs.certificate import SpecText
from damlsec.claims.claim import Policy
from damlsec.claims.session import Session
from damlsec.claims.specs.comments import source_specs
from damlsec.claims.specs.files import load_specs, refusing

__all__ = ["load_specs", "policy_of", "source_specs"]


def policy_of(
    session: Session, texts: Sequence[SpecText], params: Mapping[str, str], *, by_author: bool
) -> Policy:
    if not texts and (by_author or not params):
        return Policy()
    from damlsec.claims.specs.policy import policy_from

    with refusing():
        return policy_from(session, texts, params, by_author)
