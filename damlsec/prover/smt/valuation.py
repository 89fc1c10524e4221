"""Values for the active terms, once every obligation is met, and lemmas against wrong ones."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from operator import mul
from typing import Any, TypeAlias

from certs.proofs import Rule
from certs.terms import APP, SUM, TEXT, Int, Term, equation, text
from damlsec.prover.smt.models import TEXT_SPACING, Model
from damlsec.prover.smt.theory import Theory

Values: TypeAlias = dict[Any, int]


def value_of(values: Values, value: Int) -> int:
    return values[value] if isinstance(value, Term) else value


def total(values: Values, term: Term) -> int:
    """The weighted sum of the atoms of a sum or a comparison."""
    return sum(map(mul, term.data[0], map(values.__getitem__, term.args)))


def _order_texts(theory: Theory, strings: list[str]) -> bool:
    """Hand the texts to the simplex, with their order. Say whether that is news."""
    texts: list[Any] = [text(string) for string in strings]
    theory.activate(tuple(texts))
    fresh = [term for term in texts if term not in theory.numeric]
    for term in fresh:
        theory.make_numeric(term)
    lemmas = [theory.lemma(Rule.TEXT_ORDER, a, b) for a, b in pairwise(texts)]
    return bool(fresh) or any(lemmas)


def _unused(members: list[Any], start: int, used: set[int]) -> int | None:
    """A value that is in all the members' ranges and that no other class has."""
    lo, hi = members[0].lo, members[0].hi
    for term in members[1:]:
        lo = lo if term.lo is None or (lo is not None and lo > term.lo) else term.lo
        hi = hi if term.hi is None or (hi is not None and hi < term.hi) else term.hi
    value, step = start if lo is None else max(start, lo), 1
    if hi is not None and value > hi:
        value, step = hi, -1
    while value in used:
        value += step
    return value if (lo is None or lo <= value) and (hi is None or value <= hi) else None


def _spread(theory: Theory) -> None:
    """Give different values to the classes that would otherwise need a case split to tell apart."""
    classes, simplex = theory.classes, theory.simplex
    taken = {atom.data[1] for atom in theory.unequal}
    crowded = []
    for root, anchor in classes.anchors.items():
        if (classes.uses.get(root) or classes.apart.get(root)) and classes.root.get(root, root) is root:
            x = simplex.atoms[anchor]
            value = x.value // x.scale
            if value in taken:
                crowded.append(x)
            taken.add(value)
    for x in crowded:
        value = above = below = x.value // x.scale
        while above in taken:
            above += 1
        while below in taken:
            below -= 1
        theory.budget.steps -= 5
        for target in (above, below):
            if simplex.shift(x, target - value):
                taken.add(target)
                break


def _decided_values(theory: Theory, roots: Iterable[Int], texts: dict[str, int]) -> dict[Int, int]:
    """The value of each class that has a constant, a member that the simplex knows, or a text."""
    anchors, decided = theory.classes.anchors, dict[Int, int]()
    for root in roots:
        if not isinstance(root, Term):
            decided[root] = root
        elif root in anchors:
            x = theory.simplex.atoms[anchors[root]]
            decided[root] = x.value // x.scale
        elif root.op is TEXT:
            decided[root] = texts[root.data]
    return decided


def _class_values(theory: Theory, groups: dict[Int, list[Term]], texts: dict[str, int]) -> Values | None:
    """One value for each class, and a new one where nothing decides it.

    None if some term would be out of its range. The simplex is then told to choose its value.
    """
    decided = _decided_values(theory, groups, texts)
    used = {*decided.values(), *[atom.data[1] for atom in theory.unequal]}
    values: Values = {}
    stuck, fresh = [], 1
    for root, members in groups.items():
        value = decided.get(root)
        if value is None:
            while fresh in used:
                fresh += 1
            value = _unused(members, fresh, used)
            if value is None:
                stuck += members
                continue
            used.add(value)
        for term in members:
            values[term] = value
            if (term.lo is not None and value < term.lo) or (term.hi is not None and value > term.hi):
                stuck.append(term)
    for term in stuck:
        theory.make_numeric(term)
    return None if stuck else values


def assign_values(theory: Theory, known_texts: dict[str, None]) -> tuple[Values, dict[str, int]] | None:
    """A value for each active integer term and each text, or None if there is more to do first."""
    classes = theory.classes
    _spread(theory)
    groups: dict[Int, list[Term]] = {}
    sums, ordered = [], False
    for term in theory.active:
        if term.op is SUM:
            sums.append(term)
        elif not term.is_bool:
            root = classes.root.get(term, term)
            groups.setdefault(root, []).append(term)
            if term.op is TEXT:
                known_texts[term.data] = None
                ordered = ordered or root is not term or root in classes.anchors
    theory.budget.spend(2 * len(theory.active))
    strings = sorted(known_texts)
    if ordered and _order_texts(theory, strings):
        return None
    texts = {string: (rank + 1) * TEXT_SPACING for rank, string in enumerate(strings)}
    values = _class_values(theory, groups, texts)
    if values is None:
        return None
    for term in sums:
        values[term] = total(values, term) + term.data[1]
    return values, {string: values[text(string)] for string in strings} if ordered else texts


def split_disequalities(theory: Theory, values: Values) -> bool:
    broken = [atom for atom in theory.unequal if total(values, atom) == atom.data[1]]
    lemmas = [theory.lemma(Rule.TRICHOTOMY, atom) for atom in broken]
    return any(lemmas)


def tabulate(theory: Theory, values: Values, texts: dict[str, int]) -> Model | None:
    """The model, or None after a lemma for each function that got two values at one point."""
    model, first, is_function = Model(texts=texts), {}, True
    for term in list(theory.active):
        if term.op is APP:
            point = (term.data, tuple([values.get(arg, arg) for arg in term.args]))
            value = term in theory.true if term.is_bool else values[term]
            if point not in model.table:
                model.table[point], first[point] = value, term
            elif model.table[point] != value:
                twin = first[point]
                for a, b in zip(term.args, twin.args, strict=True):
                    if isinstance(equality := equation(a, b), Term):
                        theory.agenda.append(equality)
                links = [arg for pair in zip(term.args, twin.args, strict=True) for arg in pair]
                if theory.lemma(Rule.CONGRUENCE, term, twin, *links, term, twin):
                    is_function = False
    return model if is_function else None
