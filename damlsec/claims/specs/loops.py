"""An expert's loop invariants. They only reach the prover, so a wrong one cannot make a proof.

`loop on C over xs keeps p` says that `p` would hold if `xs` ended after any of its items.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from certs.terms import APP, Substitution, Term, sub, subterms
from damlsec.claims.hints import Hint, Instance, Invariant, round_number
from damlsec.claims.specs.coercion import Use
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import Core
from damlsec.claims.specs.reading import Params, Reader
from damlsec.claims.specs.rules import has_subject
from damlsec.claims.specs.subjects import subjects_of
from damlsec.engine.eval.program import evaluating
from damlsec.engine.summary import Summary
from damlsec.engine.values import measures
from damlsec.engine.values.data import Repeat
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.merging import slots
from spec_lang.syntax import Node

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


def _hints(reader: Reader, cores: Sequence[Core], params: Params, summary: Summary) -> list[Hint]:
    if not has_subject(summary) or summary.success is False:
        return []
    with naming("loop/"), evaluating():
        reading = reader.read(summary, cores, params)
        if reading.evaluation is None:
            return []
        items, statement = reading.values(cores)
    lengths = [item.hi for _, item in slots(items.items) if type(item) is Repeat]
    free = [length for length in lengths if isinstance(length, Term) and length.op is APP]
    return [hint for length in free if isinstance(statement, Term) for hint in _induction(statement, length)]


def declare_loop(context: Context, node: Node) -> None:
    e, (targets, over, statement) = context.elaborator, node.parts
    for subject in subjects_of(context.names, targets):
        cores = e.items(over, subject.scope, Use.REPEATS), e.condition(statement, subject.scope)
        suggest = partial(_hints, context.reader, cores, tuple(context.params))
        context.suggestions += [(entry, suggest) for entry in subject.entries]
