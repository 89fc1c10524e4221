"""A counterexample that was stored for one version of a package, seen from a later version."""

from __future__ import annotations

from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.eval.program import Program
from damlsec.errors import BadInput
from damlsec.lf.world import CREATE

_ANY_TIME = "2030-01-01T00:00:00Z"


def starts_from_forbidden_contract(program: Program, scenario: Json) -> bool:
    """Whether a run needs a contract that has the right fields and can no longer be created.

    That is how a stricter `ensure` fixes a bug. A run that is malformed or does not fit shows no such thing.
    """

    def is_forbidden(contract: Json) -> bool:
        create = {"templateId": contract["templateId"], "choice": CREATE, "argument": contract["payload"]}
        alone = {"contracts": [], "commands": [create | {"actAs": [], "ledgerTime": _ANY_TIME}]}
        return replay(program, alone, checks_authority=False)[0].ok is not True

    try:
        return any(map(is_forbidden, scenario["contracts"]))
    except (BadInput, LookupError, TypeError):
        return False
