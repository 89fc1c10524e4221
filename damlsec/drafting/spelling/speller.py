"""Values and conditions of one summary, as expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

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
    and_,
    conjuncts,
    eq,
    not_,
    weighted,
)
from damlsec.claims.specs import types
from damlsec.claims.specs.types import BOOL, DATE, TIME, head, scale_of
from damlsec.drafting.spelling import idioms, natives
from damlsec.drafting.spelling.measured import Measured
from damlsec.drafting.spelling.numbers import Loops, Numbers
from damlsec.drafting.spelling.places import Loop, Places, is_in_key, is_member, rank
from damlsec.drafting.spelling.shapes import (
    is_form_test,
    is_joined,
    is_range_check,
    is_text,
    mentions,
    sides_of,
    tested_id,
    tightened,
)
from damlsec.drafting.spelling.text import (
    CannotSay,
    Level,
    Text,
    joined,
    label,
    name_of,
    quoted,
    record,
    text,
)
from damlsec.engine.commands.summary import Summary
from damlsec.engine.values import measures
from damlsec.engine.values.data import Erased, embed
from damlsec.engine.values.origins import Aspect, Source, origin_of
from damlsec.lf.syntax import TCon, Type

Known = Callable[[Bool, Bool, Loops], bool | None]
"""A condition's value, if it has the same one in all the runs described in which a second holds."""
_MAX_STEPS = 3_000
_OPPOSITE = {"==": "/=", "<=": ">", "<": ">="}


def _sought(
    body: Bool, loop: Loop, is_it: Callable[[Int, Loop], bool] = is_member
) -> tuple[Term, Int] | None:
    """The member of a collection and the value that it is compared with, if that is all a search does."""
    if (sides := sides_of(body)) is None:
        return None
    for member, other in (sides, sides[::-1]):
        if isinstance(member, Term) and is_it(member, loop) and not mentions(other, [loop.index]):
            return member, other
    return None


def _reads_better_last(a: Int, b: Term) -> bool:
    """An equation has what is tested on the left, and a constant or the contract's own term on the right."""
    return b.op is not TEXT and (not isinstance(a, Term) or a.op is TEXT or rank(a) < rank(b))


def _test(words: Text, is_negated: bool) -> Text:
    return text(f"not {words.words}", Level.NOT) if is_negated else words


class Speller:
    """Spells scalars and conditions. `is_noise` marks what a weaker condition may leave out."""

    def __init__(self, summary: Summary, known: Known) -> None:
        self.world, self.known = summary.world, known
        self.places: Places = Places(
            summary,
            self._key_of,
            lambda term, type_: self.scalar(term, type_, self.places.around(term)),
            lambda term: self._measured.of(term),
            lambda index, items: self._measured.found(index, items),
        )
        self.numbers = Numbers(self.places, self.choose, self.condition, self._call)
        self._measured: Measured = Measured(self.numbers, self.value)
        self.is_noise: Callable[[Bool], bool] = lambda _: False
        self.slackened: set[Term] = set()
        """The parts of conditions that had no words."""
        self.steps = 0
        self._path: Bool = True
        """What the `if`s around the present place have tested."""

    def begin(self, is_noise: Callable[[Bool], bool]) -> None:
        """Start on another expression. Terms share their parts, so one could take for ever to write out."""
        self.steps, self.is_noise = 0, is_noise

    def _step(self) -> None:
        self.steps += 1
        if self.steps > _MAX_STEPS:
            raise CannotSay

    def _where(self, condition: Bool, spell: Callable[[], Text]) -> Text:
        outer, self._path = self._path, and_(self._path, condition)
        try:
            return spell()
        finally:
            self._path = outer

    def choose(self, condition: Bool, a: Callable[[], Text], b: Callable[[], Text], around: Loops) -> Text:
        self._step()
        test = self.condition(condition, around)
        if isinstance(test, bool):
            return a() if test else b()
        if (then := self._where(condition, a)) == (otherwise := self._where(not_(condition), b)):
            return then
        return text(f"if {test.at(Level.OR)} then {then.at(Level.OR)} else {otherwise.words}", Level.OPEN)

    # Scalars

    def value(self, term: Erased, type_: Type, around: Loops) -> Text:
        """A scalar or a Boolean."""
        if type_ != BOOL:
            return self.scalar(term, type_, around)
        found = self.condition(term, around)
        return Text(str(found)) if isinstance(found, bool) else found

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
        if term.op is ITE and term not in self.places.ids:
            condition, a, b = term.args
            return self.choose(
                condition,
                lambda: self.scalar(a, type_, around),
                lambda: self.scalar(b, type_, around),
                around,
            )
        if head(type_) == "CONTRACT_ID":
            return Text(self.places.id_of(term).words)
        if not self.places.names(term):
            return self._text(term, around)
        place = self.places.of(term)
        if (place.type, type_) == (types.TEXT, types.PARTY):
            return text(f"parseParty({place.words}).Some")
        is_shown = (place.type, type_) == (types.PARTY, types.TEXT)
        return text(f"partyToText({place.words})") if is_shown else Text(place.words)

    def _call(self, term: Term, around: Loops) -> Text:
        return natives.call(term, lambda operand, type_: self.scalar(operand, type_, around))

    def _constant(self, number: int, type_: Type) -> Text:
        if isinstance(type_, TCon) and 0 <= number < len(members := self.world.members(type_)):
            return Text(label(members[number][0]))
        if head(type_) == "CONTRACT_ID":
            return Text(self.places.id_of(number).words)
        if type_ == types.TEXT and number == 0:
            return quoted("")
        raise CannotSay

    def _text(self, term: Term, around: Loops) -> Text:
        if term.op is TEXT:
            return quoted(term.data)
        if term is embed(""):
            return quoted("")
        if is_joined(term):
            return joined([self.scalar(part, types.TEXT, around) for part in term.args], "++", Level.SUM)
        return self._call(term, around)

    def _key_of(self, search: Term, type_: Type) -> Text:
        """The key that a search of a map compares each entry's with."""
        loop = self.places.loop(search.args[0], search.args[1], around := self.places.around(search))
        if (found := _sought(measures.bodies_at(search, loop.index)[0], loop, is_in_key)) is None:
            raise CannotSay
        return self._wrapped(found[1], type_, around)

    def _wrapped(self, term: Int, type_: Type, around: Loops) -> Text:
        """A scalar, in the records of one field that its type puts around it."""
        self._step()
        if not isinstance(type_, TCon) or self.world.data_type(type_.name).kind != "record":
            return self.scalar(term, type_, around)
        if len(members := self.world.members(type_)) != 1:
            raise CannotSay
        ((name, inner),) = members
        return record([(name, self._wrapped(term, inner, around))])

    # Conditions

    def condition(self, term: Bool, around: Loops) -> Text | bool:
        """One that holds exactly where the term does, in the runs that are being described."""
        known = None if self.numbers.is_in_product else self.known(term, self._path, around)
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
            known = self.known(term, self._path, around) if slack is None else slack
            if known is None:
                raise
            if slack is not None:
                self.slackened.add(term)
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
        if slack is not None and origin_of(core).source is Source.HAS_KEY:
            words = natives.key_test(self.places, core, lambda part, type_: self.scalar(part, type_, around))
            return _test(words, is_negated)
        if slack is not None and natives.mixes_templates(self.places, core):
            return is_negated
        return self._atom(core, is_negated, around)

    def _junction(self, core: Term, is_or: bool, around: Loops, slack: bool | None) -> Text | bool:
        found: dict[Text, bool] = {}
        # Two sums, or two products, are shown equal at once only if they have the same shape.
        is_exact_body = (bool(around) or self.numbers.is_in_product) and slack is None
        terms = conjuncts(core) if is_exact_body else tightened(conjuncts(core))
        for each in terms:
            part = not_(each) if is_or else each
            words = (
                self.condition(part, around)
                if slack is None and not around
                else self.formula(part, around, slack)
            )
            if words is is_or:
                return is_or
            if isinstance(words, Text):
                found[words] = is_form_test(part)
        parts = sorted(found, key=lambda part: (not found[part], len(part.words), part.words))
        if not parts:
            return not is_or
        return joined(parts, "or", Level.OR) if is_or else joined(parts, "and", Level.AND)

    def _quantified(self, core: Term, is_all: bool, around: Loops, slack: bool | None) -> Text | bool:
        if (distinct := idioms.has_no_repeats(self.places, core)) is not None:
            return _test(distinct, not is_all)
        loop = self.places.loop(core.args[0], core.args[1], around)
        items, body = loop.collection, measures.bodies_at(core, loop.index)[0]
        if (sought := _sought(body, loop)) is not None:
            value = self.scalar(sought[1], self.places.of(sought[0]).type, around)
            return text(f"{value.at(Level.SUM)} {'not in' if is_all else 'in'} {items}", Level.COMPARISON)
        inner = self.formula(not_(body) if is_all else body, (*around, loop), slack)
        if isinstance(inner, bool):
            return is_all if inner is is_all else text(f"{'not ' * inner}null({items})", Level.NOT)
        return text(f"{'forall' if is_all else 'exists'} {loop.source}. {inner.words}", Level.OPEN)

    def _other_constructor(self, core: Term) -> Bool:
        """The test of the other constructor, if this is the test of one of two. Otherwise False."""
        match sides_of(core):
            case Term() as tag, int() as number if origin_of(tag).aspect is Aspect.CONSTRUCTOR:
                return (tag.lo, tag.hi) == (0, 1) and eq(tag, 1 - number)
        return False

    def _atom(self, core: Term, is_negated: bool, around: Loops) -> Text:
        if is_negated and isinstance(other := self._other_constructor(core), Term) and other.op is EQ:
            core, is_negated = other, False
        if core.op in (EQ, LE):
            left, relation, right = self._comparison(core, around)
            if relation == "is" and is_negated:
                return text(f"not {left.at(Level.SUM)} is {right.words}", Level.NOT)
            relation = _OPPOSITE[relation] if is_negated else relation
            return text(f"{left.at(Level.SUM)} {relation} {right.at(Level.SUM)}", Level.COMPARISON)
        if not self.places.names(core):
            return _test(self._call(core, around), is_negated)
        place = self.places.of(core)
        if origin_of(core).aspect is Aspect.IS_SOME:
            return text(f"{place.words} is {'None' if is_negated else 'Some'}", Level.COMPARISON)
        if place.type != BOOL:
            raise CannotSay
        return _test(Text(place.words), is_negated)

    def _template_test(self, core: Term, id_: Int) -> tuple[Text, str, Text]:
        found = [name for name in self.world.templates if eq(core.args[0], self.world.tag(name)) is core]
        if not found:
            raise CannotSay
        return Text(self.places.id_of(id_).words), "is", Text(name_of(self.world, found[0]))

    def _sides(self, core: Term) -> tuple[Int, Int, bool]:
        """Two terms with no negative part, and whether the comparison of them is strict."""
        factors, bound = core.data
        is_strict = core.op is LE and bound % 10 == 9
        bound += is_strict
        left = weighted([(a, c) for a, c in zip(core.args, factors, strict=True) if c > 0], max(-bound, 0))
        right = weighted([(a, -c) for a, c in zip(core.args, factors, strict=True) if c < 0], max(bound, 0))
        if min(factors) > 0:
            left, right = weighted(zip(core.args, factors, strict=True)), bound
        if core.op is EQ and isinstance(right, Term) and _reads_better_last(left, right):
            left, right = right, left
        return left, right, is_strict

    def _sorts(self, core: Term) -> Iterator[Type]:
        for atom in core.args:
            if is_text(atom):
                yield types.TEXT
            elif atom in self.places.ids or (
                atom.op is APP and not atom.args and not self.places.names(atom)
            ):
                yield self.places.id_of(atom).type
            elif (sort := self.numbers.sort(atom)) is not None:
                yield sort

    def _comparison(self, core: Term, around: Loops) -> tuple[Text, str, Text]:
        if (id_ := tested_id(core)) is not None:
            return self._template_test(core, id_)
        left, right, is_strict = self._sides(core)
        relation = "==" if core.op is EQ else "<" if is_strict else "<="
        sorts = sorted(self._sorts(core), key=lambda sort: (scale_of(sort) is not None, sort == types.TEXT))
        sort = sorts[0] if sorts else types.INT
        if sort == types.PARTY and types.TEXT in sorts and all(atom.op is not TEXT for atom in core.args):
            sort = types.TEXT
        if sort in (TIME, DATE) and max(map(abs, core.data[0])) == 1:
            with suppress(CannotSay):
                return self.scalar(left, sort, around), relation, self.scalar(right, sort, around)
        if scale_of(sort) is not None or sort in (TIME, DATE):
            scale = max(self.numbers.scale(side, around) for side in (left, right))
            return (
                self.numbers.number(left, scale, around),
                relation,
                self.numbers.number(right, scale, around),
            )
        if core.op is LE:
            if sort not in (types.TEXT, types.PARTY):
                raise CannotSay
            return self.scalar(left, types.TEXT, around), relation, self.scalar(right, types.TEXT, around)
        if isinstance(sort, TCon) and isinstance(right, int):
            relation = "is"
        elif isinstance(sort, TCon) and self.world.data_type(sort.name).kind != "enum":
            raise CannotSay
        return self.scalar(left, sort, around), relation, self.scalar(right, sort, around)
