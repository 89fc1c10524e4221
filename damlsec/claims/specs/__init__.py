"""Specs, as the claims and assumptions that they stand for. The parser loads only if there is one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from certs.certificate import SpecText
from damlsec.claims.claim import Policy
from damlsec.claims.session import Session
from damlsec.claims.specs.files import load_specs, refusing, source_specs
from damlsec.claims.specs.review import check_file, policy_text, policy_text_of, unless
from damlsec.lf.syntax import Name
from damlsec.lf.world import World

__all__ = [
    "check_file",
    "load_specs",
    "policy_of",
    "policy_text",
    "policy_text_of",
    "source_specs",
    "spelling",
    "unless",
]


def spelling(world: World, name: Name) -> str:
    """How a spec names a template or an interface: with its package only if it must."""
    namesakes = [other for other in (*world.templates, *world.interfaces) if other[1:] == name[1:]]
    return world.lineage(name) if len({*map(world.lineage, namesakes)}) > 1 else str(name)


def policy_of(
    session: Session, texts: Sequence[SpecText], params: Mapping[str, str], *, by_author: bool
) -> Policy:
    if not texts and (by_author or not params):
        return Policy()
    from damlsec.claims.specs.policy import policy_from

    with refusing():
        return policy_from(session, texts, params, by_author)
