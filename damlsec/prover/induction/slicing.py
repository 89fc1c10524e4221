"""Weaker, smaller views of the facts, in which most claims can still be shown.

A slice keeps only the conjuncts that mention chosen symbols, and may treat products and quotients
as unknown functions. What follows from the weakened facts follows from the real ones.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from certs.terms import (
    AND,
    APP,
    DIV,
    EQ,
    LE,
    MUL,
    NOT,
    ROUND,
    Bool,
    Scalar,
    Symbol,
    Term,
    all_,
    and_,
    app,
    eq,
    implies,
    le,
    lt,
    not_,
    or_,
    rebuild,
    subterms,
    symbol,
    variable,
)
from damlsec.engine.values import measures
from damlsec.engine.values.data import MAX_INT64, MAX_TIME, MIN_TIME
from damlsec.engine.values.measures import Kind
from damlsec.engine.values.origins import Aspect, Item, Origin, origin_of
from damlsec.prover.smt.models import Model

Symbols = frozenset[Symbol]
NONLINEAR = (MUL, DIV, ROUND)
_LIMITS = (MAX_INT64, MAX_TIME, -MIN_TIME)
_FORMS = (Aspect.IS_SOME, Aspect.CONSTRUCTOR, Aspect.LENGTH)
_NONE: Symbols = frozenset()


def _gives_form(function: Symbol) -> bool:
    """Whether a symbol gives the form of a value. Inside a loop, everything mentions those."""
    return isinstance(function.origin, Origin) and function.origin.aspect in _FORMS


def _picks_a_branch(formula: Term) -> bool:
    """Whether it tests the constructor of a list's item. Without it, an item could pass as another kind."""
    test = formula.args[0] if formula.op is NOT else formula
    tested = test.args[0] if test.op is EQ and len(test.args) == 1 else test
    return tested.op is APP and _gives_form(tested.data) and Item() in origin_of(tested).path


def _checks_overflow(term: Term) -> bool:
    bound = abs(term.data[1]) if term.op is LE else 0
    return bound > 10**27 or any(abs(bound - limit) < 10**6 for limit in _LIMITS)


class Subjects:
    """The symbols that a term is about: not those of ids and indices, which only say where to look."""

    def __init__(self, skips_overflow: bool, compared: Symbols = _NONE) -> None:
        self._skips_overflow, self._compared = skips_overflow, compared
        self._known: dict[Term, Symbols] = {}
        self._inside: dict[Symbol, Symbols] = {}

    def of(self, value: Scalar) -> Symbols:
        if not isinstance(value, Term):
            return _NONE
        if value not in self._known:
            self._known[value] = self._find(value)
        return self._known[value]

    def _is_form(self, function: Symbol) -> bool:
        """A form that items are `compared` by is a subject like any other."""
        return _gives_form(function) and function not in self._compared

    def _union(self, values: Sequence[Scalar]) -> Symbols:
        found = _NONE
        for value in values:
            inner = self.of(value)
            found = found if inner <= found else inner if found <= inner else found | inner
        return found

    def _find(self, term: Term) -> Symbols:
        if term.op is not APP:
            return _NONE if self._skips_overflow and _checks_overflow(term) else self._union(term.args)
        meaning = measures.definition(term)
        if meaning is None:
            return (
                _NONE
                if self._is_form(term.data) and Item() in origin_of(term).path
                else frozenset((term.data,))
            )
        if term.data not in self._inside:
            self._inside[term.data] = self._union(meaning.bodies) | {term.data}
        operands = self._union(term.args[1 + (meaning.kind not in (Kind.SUM, Kind.STATE)) :])
        return frozenset([each for each in self._inside[term.data] | operands if not self._is_form(each)])


class Slice:
    """Keeps the conjuncts about the `relevant` symbols, or all if that is None.

    If `is_linear`, products and quotients become unknown functions, and `axioms` gives their signs, and
    that the order of factors does not matter.
    """

    def __init__(self, subjects: Subjects, relevant: Symbols | None, is_linear: bool) -> None:
        self.subjects, self.relevant, self.is_linear = subjects, relevant, is_linear
        self._weakened: dict[Term, Bool] = {}
        self._linear: dict[Scalar, Scalar] = {}
        self.axioms: list[Bool] = []

    def matters(self, formula: Bool) -> bool:
        return self.relevant is None or not self.relevant.isdisjoint(self.subjects.of(formula))

    def weaken(self, formula: Bool) -> Bool:
        """Drop the conjuncts that do not matter. Such a disjunct stays, since it guards the others."""
        if self.relevant is None or not isinstance(formula, Term):
            return formula
        if formula not in self._weakened:
            result: Bool = formula
            if not self.matters(formula):
                result = formula if _picks_a_branch(formula) else True
            elif formula.op is AND:
                result = all_([self.weaken(part) for part in formula.args])
            elif formula.op is NOT and formula.args[0].op is AND:
                options = [not_(part) for part in formula.args[0].args]
                result = not_(all_([not_(self.weaken(o) if self.matters(o) else o) for o in options]))
            self._weakened[formula] = result
        return self._weakened[formula]

    def wider(self, hypotheses: Sequence[Bool]) -> Symbols:
        """The chosen symbols, and those that the kept conjuncts relate them to."""
        assert self.relevant is not None
        found, seen = set(self.relevant), set[Term]()
        pending = [self.weaken(hypothesis) for hypothesis in hypotheses]
        while pending:
            formula = pending.pop()
            if not isinstance(formula, Term) or formula in seen:
                continue
            seen.add(formula)
            atom = formula.args[0] if formula.op is NOT else formula
            meaning = measures.definition(atom)
            parts = list(atom.args) if atom.op is AND else []
            if meaning is not None and meaning.kind is Kind.ANY:
                parts = measures.bodies_at(atom, variable())
            if parts:
                signed = [part if atom is formula else not_(part) for part in parts]
                pending += [self.weaken(part) if self.matters(part) else part for part in signed]
            else:
                found |= self.subjects.of(atom)
        return frozenset(found)

    def linear(self, value: Scalar) -> Any:
        if not self.is_linear or not isinstance(value, Term):
            return value
        done = self._linear
        if value in done:
            return done[value]
        for term in subterms((value,), done.__contains__):
            args = tuple([done.get(arg, arg) if type(arg) is Term else arg for arg in term.args])
            if term.op in NONLINEAR:
                done[term] = result = app(symbol(term.op.name, 2), args)
                self.axioms += _signs(term, result, *args)
            else:
                done[term] = (
                    term if all(a is b for a, b in zip(args, term.args, strict=True)) else rebuild(term, args)
                )
        return done[value]

    def model(self, model: Model) -> Model:
        return _LinearModel(self, model) if self.is_linear else model


class _LinearModel(Model):
    """A model of the linear terms, read as one of the terms that they stand for."""

    def __init__(self, slice_: Slice, model: Model) -> None:
        self._slice, self._model = slice_, model

    def __call__(self, value: Scalar) -> object:
        return self._model(self._slice.linear(value))


def _signs(term: Term, result: Term, a: Scalar, b: Scalar) -> list[Bool]:
    if term.op is MUL:
        return [
            implies(and_(le(0, a), le(0, b)), le(0, result)),
            implies(and_(lt(0, a), lt(0, b)), lt(0, result)),
            implies(or_(eq(a, 0), eq(b, 0)), eq(result, 0)),
            eq(result, app(result.data, (b, a))),
        ]
    return [implies(le(0, a), le(0, result)), implies(le(a, 0), le(result, 0))]


def lemma_slice(own: Sequence[Bool], fields: Sequence[Term]) -> Slice:
    """What is said of a lemma's own symbols, and of the fields by which its items are compared."""
    compared = frozenset(measures.all_symbols(fields))
    return Slice(Subjects(True, compared), compared | measures.all_symbols(own), True)


def whole_slice() -> Slice:
    return Slice(Subjects(False), None, False)


def narrow_slices(own: Sequence[Bool], hypotheses: Sequence[Bool], about_overflow: bool) -> Iterator[Slice]:
    """Ever wider slices, starting from the symbols of the claim's own formulas."""
    subjects = Subjects(not about_overflow)
    slice_ = Slice(subjects, frozenset(measures.all_symbols(own)), True)
    yield slice_
    for _ in range(2):
        wider = slice_.wider(hypotheses)
        if wider == slice_.relevant:
            break
        yield (slice_ := Slice(subjects, wider, True))
