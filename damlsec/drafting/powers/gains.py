"""What a payer gains by a payment, such as rewards less fees. It is read off the amount of their change."""

from __future__ import annotations

from collections.abc import Sequence

from certs.terms import ITE, Int, Substitution, Term, add, eq, ite, linear, sub, subterms, variable, weighted
from damlsec.drafting.powers.glances import has_kind
from damlsec.drafting.powers.writes import Write
from damlsec.engine.values import measures
from damlsec.engine.values.origins import Aspect, origin_of


def _tag_tested_by(body: Int, index: Term) -> Term | None:
    """The constructor of a list's item, if that is the first thing that a round goes by."""
    if not isinstance(body, Term) or body.op is not ITE:
        return None
    tags = [each for each in subterms(body.args[:1]) if origin_of(each).aspect is Aspect.CONSTRUCTOR]
    return next((tag for tag in tags if measures.depends(tag, index)), None)


def _by_constructor(term: Term) -> Int:
    """A sum over variants as one sum for each constructor, which has far shorter words than its `case`."""
    if not has_kind(term, measures.Kind.SUM):
        return term
    index = variable()
    (body,) = measures.bodies_at(term, index)
    if (tag := _tag_tested_by(body, index)) is None or tag.hi is None:
        return term
    cases = [ite(eq(tag, n), Substitution({tag: n})(body), 0) for n in range(tag.hi + 1)]
    return weighted([(measures.total(index, 0, term.args[0], each), 1) for each in cases])


def gain(change: Write, others: Sequence[Write]) -> Int:
    """The change, without what the `others` take from the payer and pay out. It is only a guess.

    A sum that reads the amounts of a loop's holdings is taken to be their total.
    """
    amount = change.amount
    for write in [each for each in others if not each.site.loops]:
        amount = add(amount, write.amount) if write.is_made else sub(amount, write.amount)
    form, constant = linear(amount)
    amount = weighted([(_by_constructor(atom), factor) for atom, factor in form.items()], constant)
    in_loops = {
        atom.data
        for each in others
        if each.site.loops
        for atom in linear(each.amount)[0]
        if origin_of(atom).aspect is Aspect.VALUE
    }
    form, constant = linear(amount)
    own = [(atom, n) for atom, n in form.items() if in_loops.isdisjoint(measures.all_symbols((atom,)))]
    return weighted(own, constant)
