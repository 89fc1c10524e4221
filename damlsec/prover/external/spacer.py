"""z3's Spacer, for an invariant of a loop that none of our own candidates describes."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from typing import NamedTuple

from certs.terms import (
    APP,
    DIV,
    MUL,
    ROUND,
    TEXT,
    Bool,
    Int,
    Substitution,
    Term,
    all_,
    and_,
    app,
    eq,
    subterms,
    symbol,
)
from damlsec.prover.external.smtlib import Script

_OPAQUE = (APP, TEXT, MUL, DIV, ROUND)


class Moment(NamedTuple):
    """Some facts, and what the loop's numbers are where they hold."""

    facts: Bool
    numbers: Sequence[Int]


def find_invariant(
    names: Sequence[Int], entry: Moment, before: Moment, after: Sequence[Int], exit_: Moment, seconds: float
) -> Bool | None:
    """A formula over `names` that is true at `entry`, kept from `before` to `after`, and false at `exit_`.

    Spacer takes no functions, so each application and product is an unknown constant to it.
    """
    if find_spec("z3") is None:
        return None
    from damlsec.prover.external.child import child
    from damlsec.prover.external.lemmas import translate
    from damlsec.prover.external.worker import Core, Request

    now, then = ([app(symbol(f"{when} {n}")) for n in range(len(names))] for when in ("now", "then"))
    clauses = [and_(moment.facts, all_(map(eq, now, moment.numbers))) for moment in (entry, before, exit_)]
    clauses[1] = and_(clauses[1], all_(map(eq, then, after)))
    opaque = [term for term in subterms(clauses) if term.op in _OPAQUE and term not in (*now, *then)]
    constants = Substitution(
        {term: app(symbol(f"c {n}", is_bool=term.is_bool)) for n, term in enumerate(opaque)}
    )
    clauses = [constants(clause) for clause in clauses]
    script = Script([*clauses, *[eq(each, 0) for each in (*now, *then)]])
    texts = "\n".join(script.lines), list(map(script, clauses)), list(map(script, [*now, *then]))
    reply = child().ask(Request("spacer", *texts, seconds))
    found = (
        translate(reply, {str(n): name for n, name in enumerate(names)}) if isinstance(reply, Core) else []
    )
    return found[0] if found and isinstance(found[0], Term) else None
