"""Seeded random formulas, and z3's opinion of them. Nothing here shares code with the provers."""

import random

import pytest

from certs import terms as t
from damlsec.prover.smt.models import Model

z3 = pytest.importorskip("z3")


class _RandomTable(dict):
    def __init__(self, chance):
        self.chance = chance

    def get(self, point):
        function = point[0]
        lo, hi = -6 if function.lo is None else function.lo, 6 if function.hi is None else function.hi
        value = self.chance.random() < 0.5 if function.is_bool else self.chance.randint(lo, hi)
        return self.setdefault(point, value)


class Formulas:
    """Small formulas over few symbols, so that about half of their conjunctions are satisfiable."""

    def __init__(self, seed, nonlinear=False, texts=True):
        self.random = random.Random(seed)
        self.nonlinear, self.texts = nonlinear, texts
        ranges = [(None, None), (None, None), (0, None), (0, 2), (-5, 40)]
        self.leaves = [t.app(t.symbol(f"x{i}", lo=lo, hi=hi)) for i, (lo, hi) in enumerate(ranges)]
        self.functions = [t.symbol("f", 1), t.symbol("g", 2), t.symbol("h", 1, lo=0, hi=3)]
        self.arithmetic = self.random.choice([0.0, 0.3, 0.6])

    def integer(self, depth):
        r = self.random
        if depth <= 0 or r.random() < 0.25:
            roll = r.random()
            if roll < 0.06 and self.texts:
                return t.text(r.choice("abc"))
            return r.randint(-3, 5) if roll < 0.2 else r.choice(self.leaves)
        if r.random() >= self.arithmetic:
            if r.random() < 0.3:
                return t.ite(self.formula(depth - 1), self.integer(depth - 1), self.integer(depth - 1))
            function = r.choice(self.functions)
            return t.app(function, tuple(self.integer(depth - 1) for _ in range(function.arity)))
        a, b = self.integer(depth - 1), self.integer(depth - 1)
        if self.nonlinear and r.random() < 0.4:
            return r.choice([t.mul, t.mul, t.div, t.round_div])(a, b)
        if r.random() < 0.2:
            return r.choice([t.div, t.round_div])(a, r.randint(2, 6))
        return t.weighted([(a, r.randint(-4, 4)), (b, r.randint(-3, 3))], r.randint(-2, 2))

    def formula(self, depth):
        r = self.random
        roll = r.random()
        if depth > 0 and roll < 0.4:
            return r.choice([t.and_, t.or_, t.or_, t.iff])(self.formula(depth - 1), self.formula(depth - 1))
        if roll > 0.95:
            atom = t.app(t.symbol(r.choice("ab"), is_bool=True))
        elif roll > 0.88:
            atom = t.app(t.symbol("p", 1, is_bool=True), (self.integer(depth - 1),))
        else:
            relate = t.le if r.random() < self.arithmetic else t.eq
            atom = relate(self.integer(depth), self.integer(depth - 1))
        return atom if r.random() < 0.6 else t.not_(atom)

    def model(self):
        return Model(_RandomTable(self.random), {"a": 1, "b": 2, "c": 4})

    def several(self):
        return [self.formula(2) for _ in range(self.random.randint(4, 14))]


def z3_quotient(op, a, b):
    floor = a / b
    if op is t.DIV:
        return z3.If(b > 0, floor, 0)
    twice = 2 * (a - b * floor)
    return z3.If(b > 0, z3.If(z3.Or(twice > b, z3.And(twice == b, floor % 2 == 1)), floor + 1, floor), 0)


def to_z3(roots):
    """The roots as z3 expressions, and the facts that ranges and the order of texts add."""
    done, facts, texts = {}, [], {}

    def get(value):
        if isinstance(value, t.Term):
            return done[value]
        return z3.BoolVal(value) if isinstance(value, bool) else z3.IntVal(value)

    for term in t.subterms(roots):
        args, op, data = [get(arg) for arg in term.args], term.op, term.data
        if op is t.APP:
            sorts = [z3.IntSort()] * len(args) + [z3.BoolSort() if term.is_bool else z3.IntSort()]
            made = z3.Function(f"{data.name} {data.lo} {data.hi}", *sorts)(*args)
            facts += [made >= data.lo] if data.lo is not None else []
            facts += [made <= data.hi] if data.hi is not None else []
        elif op is t.TEXT:
            made = texts[data] = z3.Int(f"text {data}")
        elif op in (t.SUM, t.LE, t.EQ):
            total = z3.Sum([c * arg for c, arg in zip(data[0], args, strict=True)])
            made = total + data[1] if op is t.SUM else total <= data[1] if op is t.LE else total == data[1]
        elif op in (t.DIV, t.ROUND):
            made = z3_quotient(op, *args)
        else:
            made = {t.MUL: z3.Product, t.ITE: z3.If, t.NOT: z3.Not, t.AND: z3.And}[op](*args)
        done[term] = made
    order = [0, *(texts[string] for string in sorted(texts))]
    return [get(root) for root in roots], facts + [order[i] < order[i + 1] for i in range(len(texts))]


def satisfiable(formulas):
    """z3's answer, or None if it has none."""
    roots, facts = to_z3(formulas)
    solver = z3.SimpleSolver()
    solver.set("timeout", 2000)
    solver.add(*roots, *facts)
    return {"sat": True, "unsat": False}.get(str(solver.check()))


def model_of(values):
    """The model in which these symbols, which take no operands, have these values."""
    return Model({(term.data, ()): value for term, value in values.items()})
