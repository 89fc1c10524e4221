"""An expert's loop invariants. They only reach the prover, so a wrong one cannot make a proof.

`loop on C over xs keeps p` says that `p` would hold if `xs` ended after any of its items.
"""

from __future__ import annotations

from certs.terms import APP, Substitution, Term, sub, subterms
from damlsec.claims.claim import Loop
from damlsec.claims.hints import Hint, Instance, Invariant, round_number
from damlsec.engine.commands.summary import Summary
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values import measures
from damlsec.engine.values.data import Repeat
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.merging import slots
from damlsec.verification.plan import Plan

_COUNTED = (measures.Kind.SUM, measures.Kind.STATE)


def _induction(statement: Term, length: Term) -> list[Hint]:
    """The invariant, and what it counts, defined at the entry and at the step that would break it."""
    holds = Substitution({length: round_number()})(statement)
    if not isinstance(holds, Term) or not holds.vars:
        return []
    invariant = Invariant(holds, 0, length)
    first = invariant.first_failure()
    hints: list[Hint] = [invariant]
    for term in subterms((holds,)):
        meaning = measures.definition(term)
        if meaning and meaning.kind in _COUNTED and term.args[0] is round_number():
            start, broken = (Substitution({round_number(): place})(term) for place in (0, first))
            hints += [Instance(start, None), Instance(broken, None), Instance(broken, sub(first, 1))]
    return hints


def _hints(loop: Loop, summary: Summary) -> list[Hint]:
    with naming("loop/"), evaluating(summary.world):
        items, statement = loop.read(summary) or ((), True)
    if not isinstance(statement, Term):
        return []
    lengths = [item.hi for _, item in slots(items) if type(item) is Repeat]
    free = [length for length in lengths if isinstance(length, Term) and length.op is APP]
    return [hint for length in free for hint in _induction(statement, length)]


def suggested(plan: Plan, summary: Summary) -> list[Hint]:
    """The hints that the specs' `loop` declarations make for one choice."""
    loops = [loop for loop in (*plan.verifiers.loops, *plan.authors.loops) if loop.entry == summary.entry]
    return list(dict.fromkeys([hint for loop in loops for hint in _hints(loop, summary)]))
