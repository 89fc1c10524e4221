"""Values and conditions of one summary, as expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from certs.terms import (
    AND,
    APP,
    EQ,
    ITE,
    LE,
    NOT,
    TEXT,
    Bool,
    Int,
    Term,
    conjuncts,
    eq,
    not_,
    weighted,
)
from damlsec.claims.specs import types
from damlsec.claims.specs.types import BOOL, DATE, TIME, head, scale_of
from damlsec.drafting.spelling.numbers import Loops, Numbers
from damlsec.drafting.spelling.places import Places, is_named
from damlsec.drafting.spelling.text import (
    CannotSay,
    Level,
    Text,
    joined,
    label,
    name_of,
    quoted,
    text,
)
from damlsec.engine.builtins import texts
from damlsec.engine.commands.summary import Summary
from damlsec.engine.ledger.contracts import template_of
from damlsec.engine.values import measures
from damlsec.engine.values.data import MAX_DATE, MAX_TIME, MIN_DATE, MIN_TIME, embed
from damlsec.engine.values.origins import Aspect, Source, origin_of
from damlsec.lf.syntax import TCon, Type

Known = Callable[[Bool, Loops], bool | None]
"""A condition's value, if it has the same one in every run that is being described."""
_HUGE = 10**30
_EDGES = ((2**63, 10**16), (-MIN_TIME, 10**15), (MAX_TIME, 10**15), (-MIN_DATE, 1), (MAX_DATE, 1))
"""The ends of the other types' ranges, each with how far an added constant may move it."""
_MAX_STEPS = 3_000
_OPPOSITE = {"==": "/=", "<=": ">", "<": ">=", "is": "is not"}


def is_range_check(term: Term) -> bool:
    """Whether a comparison only tests that a result fits its type."""
    if term.op is not LE:
        return False
    size = abs(term.data[1])
    return size >= _HUGE or any(abs(size - edge) <= shift for edge, shift in _EDGES)


def _is_plainer(a: Text, b: Text) -> bool:
    """An equation reads best with what is tested on the left, and the contract's own term on the right."""

    def rank(side: Text) -> tuple[bool, int, str]:
        return (
            side.words[:1].islower() and not side.words.startswith("this."),
            side.words.count("."),
            side.words,
        )

    return rank(a) < rank(b)


class Speller:
    """Spells scalars and conditions. `is_noise` marks what a weaker condition may leave out."""

    def __init__(self, summary: Summary, known: Known) -> None:
        self.world, self.known = summary.world, known
        self.places = Places(summary, self._key_of)
        self.numbers = Numbers(self.places, self.choose, self.condition)
        self.is_noise: Callable[[Bool], bool] = lambda _: False
        self._steps = 0

    def begin(self) -> None:
        """Start on another expression. Terms share their parts, so one could take for ever to write out."""
        self._steps = 0

    def _step(self) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise CannotSay

    def choose(self, condition: Bool, a: Callable[[], Text], b: Callable[[], Text], around: Loops) -> Text:
        self._step()
        test = self.condition(condition, around)
        if isinstance(test, bool):
            return a() if test else b()
        if (then := a()) == (otherwise := b()):
            return then
        return text(f"if {test.at(Level.OR)} then {then.at(Level.OR)} else {otherwise.words}", Level.OPEN)

    # Scalars

    def scalar(self, term: Int | str, type_: Type, around: Loops) -> Text:
        """A value that is one integer: a number, a time, a text, a party, an id or an enum's tag."""
        self._step()
        if isinstance(term, str):
            return quoted(term)
        if (scale := scale_of(type_)) is not None:
            return self.numbers.number(term, scale, around)
        if type_ in (TIME, DATE):
            return self.numbers.point(term, type_, around)
        if not isinstance(term, Term):
            return self._constant(term, type_)
        if term.op is ITE:
            condition, a, b = term.args
            return self.choose(
                condition,
                lambda: self.scalar(a, type_, around),
                lambda: self.scalar(b, type_, around),
                around,
            )
        if head(type_) == "CONTRACT_ID":
            return Text(self.places.id_of(term).words)
        return Text(self.places.of(term).words) if is_named(term) else self._text(term, around)

    def _constant(self, number: int, type_: Type) -> Text:
        if isinstance(type_, TCon) and 0 <= number < len(members := self.world.members(type_)):
            return Text(label(members[number][0]))
        if type_ == types.TEXT and number == 0:
            return quoted("")
        raise CannotSay

    def _text(self, term: Term, around: Loops) -> Text:
        if term.op is TEXT:
            return quoted(term.data)
        if term is embed(""):
            return quoted("")
        if term.op is APP and len(term.args) == 2 and texts.append(*term.args) is term:
            return joined([self.scalar(part, types.TEXT, around) for part in term.args], "++", Level.SUM)
        raise CannotSay

    def _key_of(self, search: Term, type_: Type) -> Text:
        """The key that a search of a map compares each entry's with."""
        loop = self.places.loop(search.args[0], search.args[1], ())
        body = measures.bodies_at(search, loop.index)[0]
        if not isinstance(body, Term) or body.op is not EQ or body.data[1] != 0 or len(body.args) != 2:
            raise CannotSay
        sought = [each for each in body.args if loop.index not in each.args]
        if len(sought) != 1 or isinstance(type_, TCon):
            raise CannotSay
        return self.scalar(sought[0], type_, ())

    # Conditions

    def condition(self, term: Bool, around: Loops) -> Text | bool:
        """One that holds exactly where the term does, in the runs that are being described."""
        known = self.known(term, around)
        return self.formula(term, around, None) if known is None else known

    def formula(self, term: Bool, around: Loops, slack: bool | None) -> Text | bool:
        """A part that has no words is given the value `slack`: True weakens, and False strengthens."""
        if not isinstance(term, Term):
            return term
        if slack is not None and self.is_noise(term if slack else not_(term)):
            return slack
        try:
            self._step()
            return self._signed(term, around, slack)
        except CannotSay:
            known = self.known(term, around) if slack is None else slack
            if known is None:
                raise
            return known

    def _signed(self, term: Term, around: Loops, slack: bool | None) -> Text | bool:
        is_negated = term.op is NOT
        core: Term = term.args[0] if is_negated else term
        if core.op is AND:
            return self._junction(core, is_negated, around, slack)
        if origin_of(core).source is Source.CLOSED:
            return not is_negated
        if is_range_check(core):
            return bool(core.data[1] > 0) != is_negated
        if (meaning := measures.definition(core)) is not None and meaning.kind is measures.Kind.ANY:
            return self._quantified(core, is_negated, around, slack)
        return self._atom(core, is_negated, around)

    def _junction(self, core: Term, is_or: bool, around: Loops, slack: bool | None) -> Text | bool:
        parts: list[Text] = []
        for each in conjuncts(core):
            part = not_(each) if is_or else each
            found = self.formula(part, around, slack) if slack is not None else self.condition(part, around)
            if found is is_or:
                return is_or
            if isinstance(found, Text) and found not in parts:
                parts.append(found)
        parts.sort(key=lambda part: (" is " not in part.words, len(part.words), part.words))
        if not parts:
            return not is_or
        return joined(parts, "or", Level.OR) if is_or else joined(parts, "and", Level.AND)

    def _quantified(self, core: Term, is_all: bool, around: Loops, slack: bool | None) -> Text | bool:
        loop = self.places.loop(core.args[0], core.args[1], around)
        source, body = loop.source, measures.bodies_at(core, loop.index)[0]
        inner = self.formula(not_(body) if is_all else body, (*around, loop), slack)
        items = source.partition(" in ")[2]
        if isinstance(inner, bool):
            return is_all if inner is is_all else text(f"{'not ' * inner}null({items})", Level.NOT)
        for side in (
            f"{loop.variable} {'/=' if is_all else '=='} ",
            f" {'/=' if is_all else '=='} {loop.variable}",
        ):
            other = inner.words.removeprefix(side) if side[0] != " " else inner.words.removesuffix(side)
            if (
                inner.level is Level.COMPARISON
                and other != inner.words
                and loop.variable not in other.split(".")
            ):
                return text(f"{other} {'not in' if is_all else 'in'} {items}", Level.COMPARISON)
        return text(f"{'forall' if is_all else 'exists'} {source}. {inner.words}", Level.OPEN)

    def _atom(self, core: Term, is_negated: bool, around: Loops) -> Text:
        if core.op in (EQ, LE):
            left, relation, right = self._comparison(core, around)
            if relation == "is" and is_negated:
                return text(f"not {left.at(Level.SUM)} is {right.words}", Level.NOT)
            if (
                relation == "=="
                and left.words[:1].islower()
                and right.words[:1].islower()
                and _is_plainer(left, right)
            ):
                left, right = right, left
            relation = _OPPOSITE[relation] if is_negated else relation
            return text(f"{left.at(Level.SUM)} {relation} {right.at(Level.SUM)}", Level.COMPARISON)
        place = self.places.of(core)
        if origin_of(core).aspect is Aspect.IS_SOME:
            return text(f"{place.words} is {'None' if is_negated else 'Some'}", Level.COMPARISON)
        if place.type != BOOL:
            raise CannotSay
        return text(f"not {place.words}", Level.NOT) if is_negated else Text(place.words)

    def _template_test(self, core: Term) -> tuple[Text, str, Text] | None:
        atom = core.args[0]
        if (
            core.op is not EQ
            or atom.op is not APP
            or len(atom.args) != 1
            or template_of(atom.args[0]) is not atom
        ):
            return None
        found = [name for name in self.world.templates if eq(atom, self.world.tag(name)) is core]
        if not found:
            raise CannotSay
        return Text(self.places.id_of(atom.args[0]).words), "is", Text(name_of(self.world, found[0]))

    def _sides(self, core: Term) -> tuple[Int, Int, bool]:
        """Two terms with no negative part, and whether the comparison of them is strict."""
        factors, bound = core.data
        is_strict = core.op is LE and bound % 10 == 9
        bound += is_strict
        left = weighted([(a, c) for a, c in zip(core.args, factors, strict=True) if c > 0], max(-bound, 0))
        right = weighted([(a, -c) for a, c in zip(core.args, factors, strict=True) if c < 0], max(bound, 0))
        if min(factors) > 0:
            left, right = weighted(zip(core.args, factors, strict=True)), bound
        return left, right, is_strict

    def _sorts(self, core: Term) -> Iterator[Type]:
        for atom in core.args:
            if atom.op is TEXT or (atom.op is APP and atom is embed("")):
                yield types.TEXT
            elif atom in self.places.ids or (atom.op is APP and not atom.args and not is_named(atom)):
                yield self.places.id_of(atom).type
            elif (sort := self.numbers.sort(atom)) is not None:
                yield sort

    def _comparison(self, core: Term, around: Loops) -> tuple[Text, str, Text]:
        if (test := self._template_test(core)) is not None:
            return test
        left, right, is_strict = self._sides(core)
        relation = "==" if core.op is EQ else "<" if is_strict else "<="
        sorts = sorted(self._sorts(core), key=lambda sort: (scale_of(sort) is not None, sort == types.TEXT))
        sort = sorts[0] if sorts else types.INT
        if scale_of(sort) is not None or (sort in (TIME, DATE) and max(map(abs, core.data[0])) > 1):
            scale = max(self.numbers.scale(side, around) for side in (left, right))
            return (
                self.numbers.number(left, scale, around),
                relation,
                self.numbers.number(right, scale, around),
            )
        if core.op is LE and sort not in (TIME, DATE):
            raise CannotSay
        if isinstance(sort, TCon) and isinstance(right, int):
            relation = "is"
        elif isinstance(sort, TCon) and self.world.data_type(sort.name).kind != "enum":
            raise CannotSay
        return self.scalar(left, sort, around), relation, self.scalar(right, sort, around)
