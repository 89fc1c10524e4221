"""From specs to a policy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from certs.certificate import SpecText
from damlsec.conditions.claims import Policy
from damlsec.conditions.session import Session
from damlsec.errors import BadInput
from damlsec.lf.syntax import Name
from damlsec.lf.world import World


def spelling(world: World, name: Name) -> str:
    """How a spec names a template or an interface."""
    return str(name)


def policy_of(
    session: Session, texts: Sequence[SpecText], params: Mapping[str, str], *, by_author: bool
) -> Policy:
    if texts:
        raise BadInput("specs are not supported")
    return Policy()
