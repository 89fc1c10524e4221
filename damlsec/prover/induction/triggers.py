"""At which indices a measure's definition is worth stating: where its body meets a known term."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from certs.pools import pool_cache
from certs.terms import APP, VAR, Int, Symbol, Term, linear, mul, sub, subterms, variable
from damlsec.engine.values import measures
from damlsec.engine.values.measures import Definition, Kind

Trigger = tuple[Symbol, int]
"""A symbol and the position of one of its operands."""


def _is_sum(function: Symbol) -> bool:
    return isinstance(function.origin, Definition) and function.origin.kind is Kind.SUM


def _own_positions(term: Term) -> range:
    """The operands of a measure that are indices in their own right."""
    meaning = measures.definition(term)
    if meaning is None:
        return range(len(term.args))
    return range(1 if meaning.kind in (Kind.SUM, Kind.STATE) else 0)


def _operands(term: Term) -> Iterator[tuple[Trigger, Int]]:
    """Each operand of an application with its place, and the places that a measure's body passes it to."""
    if term.op is not APP:
        return
    for position in _own_positions(term):
        yield (term.data, position), term.args[position]
    if (meaning := measures.definition(term)) is not None:
        first = len(term.args) - meaning.captured
        offset = 1 + (len(meaning.bodies) if meaning.kind is Kind.STATE else 0)
        for parameter, trigger in _uses(meaning):
            if parameter >= offset:
                yield trigger, term.args[first + parameter - offset]


@pool_cache
def _uses(meaning: Definition) -> tuple[tuple[int, Trigger], ...]:
    """The parameters that a definition passes, as they are, to symbols."""
    found = [
        (-1 - operand.data, trigger)
        for term in subterms(meaning.bodies)
        for trigger, operand in _operands(term)
        if isinstance(operand, Term) and operand.op is VAR
    ]
    return tuple(dict.fromkeys(found))


@pool_cache
def _patterns(measure: Term) -> list[tuple[Trigger, int, Int]]:
    i = variable()
    found: dict[tuple[Trigger, int, Int], None] = {}
    for term in subterms(measures.bodies_at(measure, i), lambda term: not term.vars):
        for trigger, operand in _operands(term):
            sign = linear(operand)[0].get(i, 0)
            if abs(sign) == 1 and not measures.depends(offset := sub(operand, mul(sign, i)), i):
                found[trigger, sign, offset] = None
    # A running total is met at the round after each round, and would lead on for ever.
    items = [pattern for pattern in found if not _is_sum(pattern[0][0])]
    return items or list(found)


class Triggers:
    """Each measure's patterns: the operands in its body of the form `sign * index + offset`."""

    patterns = staticmethod(_patterns)

    def positions(self, measure: Term, ground: dict[Trigger, dict[Int, None]]) -> Iterator[Int]:
        for trigger, sign, offset in self.patterns(measure):
            for operand in ground.get(trigger, ()):
                yield operand if sign == 1 and offset == 0 else mul(sign, sub(operand, offset))


def ground_operands(terms: Iterable[Term]) -> dict[Trigger, dict[Int, None]]:
    ground: dict[Trigger, dict[Int, None]] = {}
    for term in terms:
        for trigger, operand in _operands(term):
            ground.setdefault(trigger, {})[operand] = None
    return ground
