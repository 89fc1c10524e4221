"""A small goal that needs an invariant: a sum is at most the sum of its positive items."""

from certs.terms import app, implies, ite, le, lt, sub, symbol, variable
from damlsec.claims.hints import Instance, Invariant, round_number
from damlsec.engine.values.measures import total

LENGTH = app(symbol("length", lo=0))


def item(index):
    return app(symbol("item", 1), (index,))


def sums(end):
    """Of the items before `end`, and of their positive parts."""
    i = variable()
    return total(i, 0, end, item(i)), total(i, 0, end, ite(lt(0, item(i)), item(i), 0))


TRUE_GOAL = le(*sums(LENGTH))
FALSE_GOAL = implies(lt(0, LENGTH), le(*reversed(sums(LENGTH))))


def induction(holds):
    """The hints for proving `holds(round)` of every round."""
    invariant = Invariant(holds(round_number()), 0, LENGTH)
    first = invariant.first_failure()
    return [invariant, *[Instance(each, at) for each in sums(first) for at in (None, sub(first, 1))]]
