"""Guessing which items of two sums cancel each other: the pairings that are worth a try.

A *family* is the items of one list, at any depth, and is known by the lengths of the lists around them.
Its *key* is made of the fields that the formulas compare between items.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from certs.terms import (
    AND,
    EQ,
    ITE,
    LE,
    NOT,
    VAR,
    Bool,
    Int,
    Scalar,
    Substitution,
    Term,
    add,
    all_,
    any_,
    conjuncts,
    ite,
    linear,
    mul,
    not_,
    subterms,
    variable,
    weighted,
)
from damlsec.claims.hints import MAX_ENTRIES, MAX_LEVELS, Entry, Pairing, Rounds, level
from damlsec.engine.values import measures
from damlsec.engine.values.measures import Kind
from damlsec.engine.values.origins import Aspect, origin_of
from damlsec.prover.induction.goals import Goal, has_sum
from damlsec.prover.induction.instances import FAR, is_length, kind_of

Family = tuple[Term, ...]
Weights = dict[Family, Int]
Keys = dict[Family, tuple[Int, ...]]
Field = tuple[Family, Term]
_MOST_SUMS = 6
_MOST_NESTING = 6
_MOST_KEYS = 3


class Guess(NamedTuple):
    """That in some `case` each of the `numbers` is at most 0, since its items pair off."""

    numbers: list[Int]
    case: list[Bool]
    pairings: list[list[Pairing]]
    """For each likely key, a pairing for each number. None, where a sum's sign is all that counts."""
    fields: list[Term]
    """All that are compared on the items, or on those that they are compared with, and inner lengths."""


class _Comparisons:
    """The fields that are compared from one item to another, in classes of those compared together."""

    def __init__(self, formulas: Sequence[Bool]) -> None:
        self._class_of: dict[Field, list[Field]] = {}
        self.fields: dict[Field, None] = {}
        self._seen: set[Term] = set()
        self._indices = [variable() for _ in range(_MOST_NESTING)]
        self._visit(formulas, {})

    def classes(self) -> list[list[Field]]:
        """Those that span the most families first."""
        distinct = {id(each): each for each in self._class_of.values()}.values()
        return sorted(distinct, key=lambda fields: -len({family for family, _ in fields}))

    def _visit(self, formulas: Sequence[Scalar], lengths: dict[Term, Int]) -> None:
        """`lengths` has each open index, outermost first, with the length of the list that it runs over."""
        for term in subterms(formulas, self._seen.__contains__):
            if not term.vars:
                self._seen.add(term)
            if term.op is EQ and term.data == ((1, -1), 0) and term.args[0].vars != term.args[1].vars:
                self._join([_field(side, lengths) for side in term.args])
            elif origin_of(term).aspect is Aspect.IS_SOME and (field := _field(term, lengths)):
                self.fields[field] = None
            elif kind_of(term) in (Kind.ANY, Kind.SUM) and len(lengths) < _MOST_NESTING:
                i, end = self._indices[len(lengths)], term.args[kind_of(term) is Kind.ANY]
                self._visit(measures.bodies_at(term, i), lengths | {i: lengths.get(end, end)})

    def _join(self, pair: Sequence[Field | None]) -> None:
        a, b = pair
        if a is None or b is None:
            return
        self.fields |= dict.fromkeys((a, b))
        if any(map(kind_of, subterms((a[1], b[1]), lambda term: not term.vars))):
            return  # What is looked up in a list is no key of that list's items.
        ours, theirs = self._class_of.setdefault(a, [a]), self._class_of.setdefault(b, [b])
        if ours is not theirs:
            ours += theirs
            self._class_of |= dict.fromkeys(theirs, ours)


def _field(term: Term, lengths: dict[Term, Int]) -> Field | None:
    own = [i for i in lengths if i.data in term.vars]
    if not 0 < len(own) <= MAX_LEVELS or term.op is VAR:
        return None
    renamed = Substitution({i: level(depth) for depth, i in enumerate(own)})
    return tuple([renamed(lengths[i]) for i in own]), renamed(term)


def _sums_in(value: Int, guards: tuple[Bool, ...] = ()) -> Iterator[tuple[Term, int, tuple[Bool, ...]]]:
    """Each sum or length that a number adds up, with its factor and the conditions under which it does."""
    for atom, factor in linear(value)[0].items():
        if is_length(atom) or (kind_of(atom) is Kind.SUM and isinstance(atom.args[0], Term)):
            yield atom, factor, guards
        elif atom.op is ITE and has_sum((atom,)):
            condition, a, b = atom.args
            yield from _sums_in(mul(factor, a), (*guards, condition))
            yield from _sums_in(mul(factor, b), (*guards, not_(condition)))


def _untested(value: Int) -> Int:
    """A number as it is where each of its parts passes its tests of sums."""
    form, constant = linear(value)
    parts: list[tuple[Int, int]] = []
    for atom, factor in form.items():
        if atom.op is ITE and 0 in atom.args[1:]:
            condition, arm = (
                (atom.args[0], atom.args[1]) if atom.args[2] == 0 else (not_(atom.args[0]), atom.args[2])
            )
            kept = [part for part in conjuncts(condition) if not has_sum((part,))]
            parts.append((ite(all_(kept), _untested(arm), 0), factor))
        else:
            parts.append((atom, factor))
    return weighted(parts, constant)


def _weights(value: Int, family: Family = ()) -> Weights:
    """What the items of each family add to a number.

    Each test of a sum in a round is taken to pass, as where only a zero is left out.
    """
    cases: dict[tuple[Term, int], list[Bool]] = {}
    if len(family) == MAX_LEVELS:
        return {family: value}
    for total, factor, guards in _sums_in(value):
        parts = [part for guard in guards for part in conjuncts(guard) if not has_sum((part,))]
        cases.setdefault((total, factor), []).append(all_(parts))
    found: Weights = {}
    if family:
        found[family] = Substitution({total: 0 for total, _ in cases})(_untested(value))
    for (total, factor), guards_of_total in cases.items():
        is_count = is_length(total)
        body = 1 if is_count else measures.bodies_at(total, level(len(family)))[0]
        for inner, weight in _weights(body, (*family, total if is_count else total.args[0])).items():
            found[inner] = add(found.get(inner, 0), mul(factor, ite(any_(guards_of_total), weight, 0)))
    return {each: weight for each, weight in found.items() if not isinstance(weight, int) or weight}


def _compares_sums(term: Term) -> bool:
    is_comparison = term.op in (LE, EQ) and abs(term.data[1]) < FAR
    return is_comparison and (has_sum((term,)) or sum(map(is_length, term.args)) > 1)


def _compared(formulas: Sequence[Bool]) -> dict[Int, set[int]]:
    """The numbers with sums in them that the formulas compare with a constant, overflow aside.

    Each has the signs by which it could be multiplied, so that a bound from above refutes a comparison.
    """
    found: dict[Int, set[int]] = {}
    pending, seen = [(formula, -1) for formula in formulas], set[tuple[Bool, int]]()
    while pending and len(found) < _MOST_SUMS:
        term, sign = pending.pop()
        if not isinstance(term, Term) or (term, sign) in seen:
            continue
        seen.add((term, sign))
        if term.op in (AND, NOT):
            pending += [(arg, -sign if term.op is NOT else sign) for arg in term.args]
        elif _compares_sums(term):
            number = weighted(zip(term.args, term.data[0], strict=True))
            found.setdefault(number, set()).update((1, -1) if term.op is EQ else (sign,))
    return found


def _numbers(goal: Goal) -> Iterator[tuple[Int, set[int]]]:
    """What the claim compares, alone or less what a hypothesis compares of other lists."""
    own = _compared(goal.own)
    yield from own.items()
    others = _compared([*goal.hypotheses, *goal.own]) if own else {}
    for number, other, sign in product(own, others, (1, -1)):
        if _weights(other).keys().isdisjoint(_weights(number)):
            yield add(number, mul(sign, other)), own[number]


def _keys(weights: Weights, classes: Sequence[list[Field]]) -> Iterator[Keys]:
    """Where lists are regrouped, the index. Then the compared fields, all together and each alone.

    Items that pair off by way of a third list differ in some field, so there each alone comes first.
    """
    families, weighed = list(weights), set(subterms(weights.values()))
    if len({family[-1] for family in families}) == 1 < len(families):
        yield {family: (level(len(family) - 1),) for family in families}

    def doubt(fields: list[Field]) -> tuple[bool, bool]:
        return len(dict(fields)) < len(fields), any(term in weighed for _, term in fields)

    owners = [[owner for owner, _ in fields] for fields in classes]
    shared = [f for f, each in zip(classes, owners, strict=True) if all(each.count(x) == 1 for x in families)]
    alone = [[fields] for fields in sorted(shared, key=doubt)]
    together = [shared] if len(shared) > 1 else []
    is_indirect = any(len(dict(fields)) > len(families) for fields in shared)
    choices = alone + together if is_indirect else together + alone
    for chosen in choices:
        yield {family: tuple([dict(fields)[family] for fields in chosen]) for family in families}


def _entries(weights: Weights, keys: Keys, sign: int, outer: Family = ()) -> tuple[Entry | Rounds, ...]:
    own = [Entry(mul(sign, weights[outer]), keys[outer])] if outer in weights else []
    depth = len(outer)
    counts = dict.fromkeys(family[depth] for family in weights if family[:depth] == outer != family)
    return (*own, *[Rounds(count, _entries(weights, keys, sign, (*outer, count))) for count in counts])


def _case_of(number: Int) -> tuple[list[Bool], Int]:
    """The conditions that all of a number's sums are under, and the number where they hold."""
    guards = [conjuncts(all_(each)) for _, _, each in _sums_in(number)]
    case = [part for part in guards[0] if all(part in each for each in guards)] if guards else []
    facts = {part: True for part in case if isinstance(part, Term) and not has_sum((part,))}
    return list(facts), Substitution(facts | {part.negation: False for part in facts})(
        number
    ) if facts else number


def pairings(goal: Goal) -> Iterator[Guess]:
    """The likeliest first."""
    comparisons = None
    for compared, signs in _numbers(goal):
        case, number = _case_of(compared)
        weights = _weights(number)
        if isinstance(number, Term) and kind_of(number) is Kind.SUM and len(signs) == 1:
            yield Guess([mul(min(signs), number)], case, [[]], [])
        if not 1 < sum(map(len, weights)) <= MAX_ENTRIES:
            continue
        comparisons = comparisons or _Comparisons([*goal.own, *goal.assumptions, *goal.hypotheses])
        classes, sides = comparisons.classes(), sorted(signs)
        inner = {family: weight for family, weight in weights.items() if len(family) > 1}
        if inner and not any(_keys(weights, classes)):
            weights = inner
        found = [
            [Pairing(_entries(weights, keys, sign)) for sign in sides] for keys in _keys(weights, classes)
        ]
        near = {owner for fields in classes if weights.keys() <= dict(fields).keys() for owner, _ in fields}
        near |= weights.keys()
        fields = [term for owner, term in comparisons.fields if owner in near] + [
            family[-1] for family in inner
        ]
        if found:
            sums = weighted([(atom, c) for atom, c in linear(number)[0].items() if any(_sums_in(atom))])
            yield Guess([mul(sign, sums) for sign in sides], case, found[:_MOST_KEYS], fields)
