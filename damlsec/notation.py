"""Terms as formulas that a Daml developer can read."""

from __future__ import annotations

import json
from collections.abc import Sequence

from certs.terms import (
    AND,
    APP,
    DIV,
    EQ,
    ITE,
    LE,
    MUL,
    NOT,
    ROUND,
    SUM,
    TEXT,
    VAR,
    Scalar,
    Term,
    not_,
    variable,
)
from damlsec.claims.hints import Invariant, round_number
from damlsec.engine.builtins.texts import numeric_text
from damlsec.engine.ledger.contracts import template_of
from damlsec.engine.values import measures
from damlsec.engine.values.data import MAX_NUMERIC, Erased, Numeric, Repeat, Segments, When
from damlsec.engine.values.measures import Kind
from damlsec.engine.values.origins import Aspect, Item, Member, Source, origin_of
from damlsec.lf.pretty import displayed

_ASPECTS = {
    Aspect.LENGTH: "length",
    Aspect.IS_SOME: "isSome",
    Aspect.CONSTRUCTOR: "constructor",
    Aspect.IS_PRESENT: "has",
}
_SEARCHES = {Kind.ANY: "any", Kind.FIRST: "first", Kind.LAST: "last"}
_INDICES = "ijklmn"


class Notation:
    """Gives up on detail, with `...`, after about `budget` symbols."""

    def __init__(self, budget: int = 60) -> None:
        self._budget: float = budget
        self._names: dict[Term, str] = {round_number(): "n"}

    def show(self, value: Scalar) -> str:
        if not isinstance(value, Term):
            return str(value)
        self._budget -= 1 if value.op is APP else 0.05
        if self._budget < 0:
            return "..."
        if value.op is NOT:
            return self._negation(value.args[0])
        if value.op in (LE, EQ):
            return self._relation(value, "<=" if value.op is LE else "==")
        if value.op is AND:
            return " && ".join([self._enclosed(part) for part in value.args])
        if value.op is SUM:
            return self._sum(
                list(zip(value.args, value.data[0], strict=True)), value.data[1], _is_decimal(value)
            )
        if value.op is ITE:
            return "if {} then {} else {}".format(*[self.show(part) for part in value.args])
        if value.op in (MUL, DIV, ROUND):
            return self._product(value)
        if value.op is TEXT:
            return json.dumps(value.data)
        return self._names.get(value, "_") if value.op is VAR else self._application(value)

    def _enclosed(self, value: Scalar) -> str:
        text = self.show(value)
        loose = isinstance(value, Term) and (
            value.op in (ITE, SUM) or (value.op is NOT and value.args[0].op is AND)
        )
        return f"({text})" if loose else text

    def _negation(self, term: Term) -> str:
        if term.op in (LE, EQ):
            return self._relation(term, ">" if term.op is LE else "/=")
        if term.op is AND:
            return " || ".join([self._enclosed(not_(part)) for part in term.args])
        return f"not {self.show(term)}"

    def _product(self, term: Term) -> str:
        a, b = term.args
        if term.op is ROUND and isinstance(a, Term) and a.op is MUL and b == 10**10:
            return self.show(a)
        if term.op is ROUND and isinstance(a, Term) and a.op is SUM and a.data == ((10**10,), 0):
            a = a.args[0]
        return f"{self._enclosed(a)} {'*' if term.op is MUL else '/'} {self._enclosed(b)}"

    def _relation(self, term: Term, sign: str) -> str:
        coefficients, bound = term.data
        if term.op is EQ and len(term.args) == 1 and term.args[0].data is template_of(0).data:
            is_active = "is" if sign == "==" else "is not"
            return f"{self.show(term.args[0].args[0])} {is_active} active and of the expected template"
        if bound == -1 and sign in ("<=", ">"):
            sign, bound = "<" if sign == "<=" else ">=", 0
        pairs, decimal = list(zip(term.args, coefficients, strict=True)), _is_decimal(term)
        left = self._sum([(atom, c) for atom, c in pairs if c > 0], 0, decimal)
        return f"{left} {sign} {self._sum([(atom, -c) for atom, c in pairs if c < 0], bound, decimal)}"

    def _sum(self, pairs: Sequence[tuple[Term, int]], constant: int, decimal: bool) -> str:
        parts = [
            ("-" if c < 0 else "+", f"{abs(c)} * " * (abs(c) != 1) + self._enclosed(atom))
            for atom, c in sorted(pairs, key=lambda pair: pair[1] < 0)
        ]
        if constant or not parts:
            whole, fraction = divmod(abs(constant), 10**10)
            digits = (
                f"{whole}.{str(fraction).zfill(10).rstrip('0') or '0'}" if decimal else str(abs(constant))
            )
            parts.append(("-" if constant < 0 else "+", digits))
        return " ".join([f"{sign} {text}" for sign, text in parts]).removeprefix("+ ")

    def _application(self, term: Term) -> str:
        meaning = measures.definition(term)
        if meaning is None:
            return self._input(term)
        if meaning.kind is Kind.STATE:
            which = measures.states_at(term, term.args[0]).index(term)
            return f"state{which} after {self._enclosed(term.args[0])}"
        i = variable()
        name = self._names[i] = _INDICES[(len(self._names) - 1) % len(_INDICES)]
        body = self.show(measures.bodies_at(term, i)[0])
        lo, hi = (0, term.args[0]) if meaning.kind is Kind.SUM else term.args[:2]
        start = "" if lo == 0 else f"{self.show(lo)} <= "
        return f"{_SEARCHES.get(meaning.kind, 'sum')}({body} for {start}{name} < {self.show(hi)})"

    def _input(self, term: Term) -> str:
        origin, args = origin_of(term), [self.show(arg) for arg in term.args]
        if origin.source is Source.PAYLOAD:
            contract = args.pop(0)
            text = "this" if contract == "self" else contract
        else:
            text = origin.subject if origin.source is Source.FRESH else origin.root
        # The last operands are the indices of the path's items, and any before them are the source's.
        own = len(args) - origin.path.count(Item())
        indices = iter(args[own:])
        if own:
            text += f"({', '.join(args[:own])})"
        for step in origin.path:
            if isinstance(step, Member):
                text += f".{step.label}"
            elif isinstance(step, Item):
                text += f"[{next(indices) if step.position is None else step.position}]"
        return displayed(f"{_ASPECTS[origin.aspect]}({text})" if origin.aspect in _ASPECTS else text)


def _is_decimal(term: Term) -> bool:
    """Constants beside Numeric fields are shown at Decimal's scale."""
    return any(atom.hi is not None and atom.hi >= MAX_NUMERIC for atom in term.args)


def show(value: Scalar | str, budget: int = 60, scale: int = 0) -> str:
    """`scale` is that of a Numeric whose units these are."""
    if isinstance(value, str):
        return json.dumps(value)
    return (
        numeric_text(Numeric(value, scale))
        if scale and isinstance(value, int)
        else Notation(budget).show(value)
    )


def show_invariant(invariant: Invariant) -> str:
    return f"after n of {show(invariant.hi)} rounds: {show(invariant.holds)}"


def show_parties(parties: Segments, budget: int = 12) -> str:
    """Those that are there on some branches only, or once for each item of a list, are marked so."""

    def each(item: Erased) -> str:
        if type(item) is When:
            return f"({show_parties(item.items, budget)} if {show(item.guard, budget)})"
        return f"each {show_parties(item.body, budget)}" if type(item) is Repeat else show(item, budget)

    return ", ".join(dict.fromkeys(map(each, parties))) or "nobody"
