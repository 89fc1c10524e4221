"""Which inputs a run looks at, going by the terms of its summary."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from certs.pools import pool_cache
from certs.terms import APP, DIV, EQ, LE, MUL, ROUND, Bool, Scalar, Term, conjuncts, not_, rebuild, subterms
from damlsec.engine.commands.summary import Summary
from damlsec.engine.values import measures
from damlsec.engine.values.data import MAX_TIME, MIN_TIME, Value
from damlsec.engine.values.merging import slots
from damlsec.engine.values.origins import Source, origin_of
from damlsec.engine.values.rewriting import terms_in

Inputs = frozenset[Term]


def inputs(value: Value) -> Inputs:
    """The symbols that a value depends on. Those that only say which contract is meant are left out."""
    return _inputs_of(frozenset(terms_in(value)))


@pool_cache
def _inputs_of(terms: Inputs) -> Inputs:
    found, seen, stack = set(), set(), list(terms)
    while stack:
        term = stack.pop()
        if type(term) is not Term or term in seen:
            continue
        seen.add(term)
        if term.op is not APP:
            stack += term.args
        elif meaning := measures.definition(term):
            stack += terms_in((*meaning.bodies, *term.args))
        elif origin_of(term).source in (Source.ARGUMENT, Source.PAYLOAD, Source.NOW):
            found.add(term)
        else:
            stack += term.args
    return frozenset(found)


def comes_from(source: Source, terms: Inputs) -> bool:
    return any(origin_of(term).source is source for term in terms)


def is_scaled(values: Iterable[Scalar]) -> bool:
    """Whether anything is multiplied or divided."""
    return any(term.op in (MUL, DIV, ROUND) for term in subterms(values))


def is_lower_bound(guard: Bool, number: Term) -> bool:
    """Whether a comparison that holds of a number holds of each greater one."""
    test = guard if isinstance(guard, Term) and guard.op is LE else not_(guard)
    if not isinstance(test, Term) or test.op is not LE:
        return False
    factors = dict(zip(test.args, test.data[0], strict=True))
    factor = factors.pop(number, 0) * (1 if test is guard else -1)
    return factor < 0 and number not in inputs(tuple(factors))


class Reading:
    """A replay has no symbols, so it seems to read nothing."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    @cached_property
    def guards(self) -> list[Bool]:
        """What success needs beyond that the root's contract exists."""
        given = set(conjuncts(self._summary.loaded))
        return [guard for guard in conjuncts(self._summary.ok) if guard not in given]

    @cached_property
    def branches(self) -> Inputs:
        """What decides which actions happen."""
        return inputs(tuple([guard for guard, _ in slots(self._summary.actions)]))

    @cached_property
    def tested(self) -> Inputs:
        return inputs(tuple(self.guards)) | self.branches

    @cached_property
    def _relations(self) -> list[tuple[Term, Inputs]]:
        """The comparisons that relate several inputs, apart from the checks for overflow."""
        found = [t for t in subterms([self._summary.ok]) if t.op in (EQ, LE) and abs(t.data[1]) < MAX_TIME]
        return [(term, related) for term in found if len(related := inputs(term)) > 1]

    @cached_property
    def comparisons(self) -> list[Inputs]:
        return [related for _, related in self._relations]

    @cached_property
    def compared(self) -> Inputs:
        return frozenset[Term]().union(*self.comparisons)

    @cached_property
    def equated(self) -> Inputs:
        """The inputs that are tested for equality with others."""
        return frozenset[Term]().union(*[related for term, related in self._relations if term.op is EQ])

    @cached_property
    def counted(self) -> Inputs:
        """The symbols that are held against a bound, lengths of lists among them."""
        tests = [*self.guards, *[guard for guard, _ in slots(self._summary.actions)]]
        bounds = [term for term in subterms(tests) if term.op is LE and abs(term.data[1]) < MAX_TIME]
        return frozenset(arg for term in bounds for arg in term.args if arg.op is APP)

    @cached_property
    def waited(self) -> Bool:
        """Whether the run needs some time to have come: it would go otherwise at the dawn of time."""
        summary = self._summary
        if comes_from(Source.NOW, self.branches):
            return True
        if not comes_from(Source.NOW, self.tested):
            return False
        early: dict[Scalar, Any] = {summary.now: MIN_TIME - 1}
        for term in subterms([summary.ok]):
            if any(arg in early for arg in term.args):
                early[term] = rebuild(term, [early.get(arg, arg) for arg in term.args])
        return not_(early.get(summary.ok, summary.ok))
