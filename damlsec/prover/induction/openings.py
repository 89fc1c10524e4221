"""Invariants that the form of a goal gives away, so that the search can start with them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from certs.terms import (
    APP,
    DIV,
    EQ,
    ITE,
    MUL,
    ROUND,
    Bool,
    Int,
    Substitution,
    Term,
    add,
    all_,
    app,
    eq,
    le,
    linear,
    mul,
    not_,
    sub,
    subterms,
    variable,
)
from damlsec.claims.hints import Hint, Instance, Invariant, round_number
from damlsec.engine.values import measures
from damlsec.engine.values.measures import Kind, all_symbols
from damlsec.engine.values.origins import Source, origin_of
from damlsec.prover.induction.goals import Goal
from damlsec.prover.induction.instances import kind_of
from damlsec.prover.induction.linear_invariants import series_of


def _counts_calls(term: Term) -> bool:
    origin = origin_of(term)
    return origin.source is Source.FRESH and origin.subject.startswith("calls of ") and not term.vars


def of_every_call(goal: Goal) -> Iterator[Invariant]:
    """What is claimed of a recursion that branches, claimed of each of its calls."""
    for count in filter(_counts_calls, subterms(goal.own)):
        last = sub(count, 1)
        changes: dict[Term, Int] = {count: add(round_number(), 1)}
        for equation in goal.hypotheses:
            if isinstance(equation, Term) and equation.op is EQ and equation.data == ((1, -1), 0):
                for name, given in (equation.args, equation.args[::-1]):
                    if name.op is APP and last in name.args:
                        changes[given] = Substitution({count: changes[count]})(name)
        about_result = [part for part in goal.own if count in subterms((part,))]
        for parts in dict.fromkeys((tuple(about_result), tuple(goal.own))):
            holds = Substitution(changes)(not_(all_(parts)))
            if isinstance(holds, Term):
                yield Invariant(holds, 0, last)


class _Estimate(NamedTuple):
    """That `2 * (scale * value - exact)` is between `-below` and `above`. Only `exact` has the index."""

    scale: Int
    exact: Int
    below: Int = 0
    above: Int = 0


def _estimate(value: Int, i: Term) -> _Estimate:
    """A number as it would be with no rounding, where it is scaled by what is the same in each round."""
    form, constant = linear(value)
    if len(form) != 1 or constant or not measures.depends(value, i):
        return _Estimate(1, value)
    ((atom, factor),) = form.items()
    if factor != 1:
        return _scaled(_estimate(atom, i), factor)
    if atom.op is ITE and not measures.depends(atom.args[0], i):
        # A quotient has a case for each sign of its divisor.
        arms = [arm for arm in atom.args[1:] if isinstance(arm, Term) and arm.op is ROUND]
        positive = [arm for arm in arms if min(linear(arm.args[1])[0].values(), default=1) > 0]
        return _estimate(positive[0], i) if positive else _Estimate(1, value)
    if atom.op is MUL:
        for fixed, varying in (atom.args, atom.args[::-1]):
            if not measures.depends(fixed, i):
                return _scaled(_estimate(varying, i), fixed)
    if atom.op in (ROUND, DIV) and not measures.depends(atom.args[1], i):
        inner = _estimate(atom.args[0], i)
        scale = mul(inner.scale, atom.args[1])
        below, above = (scale, scale) if atom.op is ROUND else (mul(2, scale), 0)
        return _Estimate(scale, inner.exact, add(inner.below, below), add(inner.above, above))
    return _Estimate(1, value)


def _scaled(inner: _Estimate, factor: Int) -> _Estimate:
    errors = [mul(factor, inner.below), mul(factor, inner.above)]
    return _Estimate(inner.scale, mul(factor, inner.exact), *errors)


def with_steps(holds: Bool, count: Int) -> Iterator[Hint]:
    """An invariant, with the start of each of its sums and their step before it first fails."""
    if not isinstance(holds, Term):
        return
    yield (invariant := Invariant(holds, 0, count))
    for term in subterms((holds,)):
        if kind_of(term) is Kind.SUM and term.args[0] is round_number():
            start = app(term.data, (0, *term.args[1:]))
            yield from (Instance(start, None), Instance(start, sub(invariant.first_failure(), 1)))


def of_products(goal: Goal) -> Iterator[Hint]:
    """The sum of the indices, and how far a sum of rounded shares is from the share of the sum."""
    k, known = round_number(), None
    for total in [term for term in subterms(goal.own) if kind_of(term) is Kind.SUM]:
        i, series = variable(), series_of(total)
        body = measures.bodies_at(total, i)[0]
        if body is i:
            yield from with_steps(eq(mul(2, series), sub(mul(k, k), k)), total.args[0])
        estimate = _estimate(body, i)
        if estimate.scale == 1:
            continue
        exact = measures.total(i, 0, k, estimate.exact)
        known = known or all_symbols([*goal.own, *goal.assumptions, *goal.hypotheses])
        if all_symbols((exact,)) <= known:
            error = mul(2, sub(mul(estimate.scale, series), exact))
            yield from with_steps(le(error, mul(estimate.above, k)), total.args[0])
            yield from with_steps(le(0, add(error, mul(estimate.below, k))), total.args[0])
