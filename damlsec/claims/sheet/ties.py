"""What a power's conditions tie down.

Only an equation that must hold by itself ties anything. One inside an `or` or an `if` does not.
"""

from __future__ import annotations

from collections.abc import Iterable

from damlsec.claims.sheet.terms import SELF, Expr, conjuncts, negated, rewritten

_MAX_VALUE = 40
"""The size of the largest expression that stands in for a field wherever that is mentioned."""


def _rank(term: Expr) -> int:
    """Of two equal terms, the one with the lower rank stands for both."""
    if "item" in term.ops:
        return 4
    if term.is_free:
        return 2 if term.place[0].op == "stored" else 3
    return int(any(each.op == "stored" and each.args[0] != SELF for each in term.walk()))


def _can_replace(term: Expr, value: Expr) -> bool:
    """A field of another contract is described with that contract, and an argument needs no mention."""
    root, path = term.place
    start = root.args[0].place[0] if root.op == "item" else root
    if not path or not (start.op == "arg" or (root.op == "stored" and root.args[0] != SELF)):
        return False
    # A value that mentions a field twice could double in size with each rule.
    is_field = value.place[0].op in ("stored", "arg", "item") and all(len(t.args) < 2 for t in value.walk())
    is_fixed = _rank(value) < min(2, _rank(term))
    return value.size <= _MAX_VALUE and (is_field or is_fixed) and term not in value.walk()


def _unguarded(condition: Expr) -> tuple[Expr | None, Expr]:
    """Of "if this id is of that template, then ...": the contract, and what is said of it.

    That the id is of no other template follows, so a guard that says so too changes nothing.
    """
    if condition.op != "not" or condition.args[0].op != "and":
        return None, condition
    *guards, last = conjuncts(condition.args[0]) or [condition]
    tests = [each for each in guards if each.op == "is of"]
    if len(tests) != 1:
        return None, condition
    template, ids = tests[0].data, tests[0].args
    others = [negated(each) for each in guards if each is not tests[0]]
    if all(each.op == "is of" and each.args == ids and each.data != template for each in others):
        return Expr("stored", template, ids), negated(last)
    return None, condition


class Ties:
    """`rules` give the value of each field that is tied, and `rest` are the other conditions."""

    def __init__(self, conditions: Iterable[Expr]) -> None:
        self.rules: dict[Expr, Expr] = {}
        parts = [part for condition in conditions for part in conjuncts(condition)]
        # An equation between ids is smaller than one about their fields, and must come first.
        left = {part: self._left_of(part) for part in sorted(parts, key=lambda part: part.size)}
        self.rest = list(dict.fromkeys([self.value(each) for part in parts for each in left[part]]))

    def value(self, term: Expr) -> Expr:
        return rewritten(term, self.rules)

    def _left_of(self, condition: Expr) -> list[Expr]:
        """What remains to be said of a condition, once its equations are taken."""
        if condition.op == "not" and condition.args[0].op == "any":
            item, body = condition.args[0].args
            left = [each for each in conjuncts(negated(body)) if not self._takes(each, item)]
            return [negated(Expr("any", None, (item, negated(each)))) for each in left]
        return [] if self._takes(condition, None) else [condition]

    def _takes(self, condition: Expr, item: Expr | None) -> bool:
        """What is said of each `item` of a list ties only that item, since the list may be empty."""
        contract, condition = _unguarded(condition)
        if condition.op != "equal":
            return False
        value, term = sorted(map(self.value, condition.args), key=lambda side: (_rank(side), side.size))
        if term == value:
            return True
        if item is not None and self.value(item) not in term.walk():
            return False
        if not _can_replace(term, value) or (contract is not None and term.place[0] != self.value(contract)):
            return False
        self.rules[term] = value
        return True
