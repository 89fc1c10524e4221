"""Integer terms as amounts, dates and times."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from certs.terms import DIV, ITE, MUL, ROUND, SUM, Bool, Int, Term, eq, linear, round_div, sub, weighted
from damlsec.claims.specs.core import is_library
from damlsec.claims.specs.native import DAY
from damlsec.claims.specs.types import DATE, INT, TEXT, TIME, scale_of
from damlsec.drafting.spelling import idioms, natives
from damlsec.drafting.spelling.places import Loop, Places, is_named
from damlsec.drafting.spelling.shapes import is_text
from damlsec.drafting.spelling.text import CannotSay, Level, Text, decimal, quoted, text
from damlsec.engine.builtins.numbers import signed_quotient, truncated
from damlsec.engine.builtins.texts import date_text, time_text
from damlsec.engine.values import measures
from damlsec.engine.values.data import MAX_DATE, MAX_TIME, MIN_DATE, MIN_TIME
from damlsec.engine.values.origins import Aspect, origin_of
from damlsec.lf.syntax import Type

_UNITS = {"days": DAY, "hours": 3_600 * 10**6, "minutes": 60 * 10**6, "seconds": 10**6}
_MAX_PLACES = 76
Loops = tuple[Loop, ...]


def _zeros(number: int) -> int:
    return len(str(abs(number))) - len(str(abs(number)).rstrip("0")) if number else 0


def _shift(factor: int) -> int:
    """The places by which a factor moves the decimal point, if that is all it does."""
    return _zeros(factor) if abs(factor) == 10 ** _zeros(factor) else 0


def _signed_sum(parts: list[tuple[bool, Text]]) -> Text:
    """Of parts that are added or, if marked, subtracted. Two searches for one key have the same words."""
    added, taken = (Counter([words for minus, words in parts if minus is sign]) for sign in (False, True))
    left = [(False, each) for each in (added - taken).elements()]
    left += [(True, each) for each in (taken - added).elements()]
    (is_negative, first), *rest = left or [(False, Text("0"))]
    if not rest and not is_negative:
        return first
    words = f"-{first.at(Level.ATOM)}" if is_negative else first.at(Level.SUM)
    return text(
        words + "".join([f" {'-' if minus else '+'} {p.at(Level.PRODUCT)}" for minus, p in rest]), Level.SUM
    )


def _division_in(term: Term) -> tuple[str, Int, Int] | None:
    """The function, the dividend and the divisor, if the term is how the evaluator divides."""
    if term.op in (ROUND, DIV):
        return "round" if term.op is ROUND else "truncate", term.args[0], term.args[1]
    near = list(term.args[1:]) if term.op is ITE else []
    near += [arm for each in near if isinstance(each, Term) and each.op is ITE for arm in each.args[1:]]
    for each in near:
        if isinstance(each, Term) and each.op in (ROUND, DIV):
            divide = round_div if each.op is ROUND else truncated
            if signed_quotient(each.args[0], each.args[1], divide) is term:
                return "round" if each.op is ROUND else "truncate", each.args[0], each.args[1]
    return None


def _as_length(term: Term) -> Term:
    """The symbol for the length of a text, if the term only adds to it that the empty one has none."""
    if term.op is ITE and term.args[1] == 0 and isinstance(call := term.args[2], Term):
        return call if natives.result_type(call) == INT and eq(call.args[0], 0) is term.args[0] else term
    return term


@dataclass
class Numbers:
    """`choose` spells a choice between two terms by a function that spells each."""

    places: Places
    choose: Callable[[Bool, Callable[[], Text], Callable[[], Text], Loops], Text]
    unless: Callable[[Bool, Loops], Text | bool]
    """The words for a condition, or its value if it is known."""
    call: Callable[[Term, Loops], Text]
    """The words for a builtin function's result."""
    is_in_product: bool = False
    """Within a product or a quotient, nothing is simplified: the prover could not follow."""
    _sorts: dict[Term, Type | None] = field(default_factory=dict)

    def _time_behind(self, term: Term) -> Int | None:
        """The time, if the term is its date."""
        match _division_in(term):
            case "truncate", time, bottom if bottom == DAY and self.sort(time) == TIME:
                return time
        return None

    def sort(self, term: Int) -> Type | None:
        """The type of a term, as far as its symbols show it. A computed number is an Int here."""
        if not isinstance(term, Term):
            return None
        if term not in self._sorts:
            self._sorts[term] = self._sort(term)
        return self._sorts[term]

    def _sort(self, term: Term) -> Type | None:
        if self.places.names(term):
            return INT if origin_of(term).aspect is Aspect.LENGTH else self.places.of(term).type
        if is_text(term):
            return TEXT
        if self._time_behind(term) is not None:
            return DATE
        if term.op is ITE and _division_in(term) is None:
            return self.sort(term.args[1]) or self.sort(term.args[2])
        if term.op is SUM:
            form = linear(term)[0]
            for point in (TIME, DATE):
                if sum(factor for atom, factor in form.items() if self.sort(atom) == point) == 1:
                    return point
        return natives.result_type(term) or INT

    def scale(self, term: Int, around: Loops) -> int:
        """The decimal places at which a term most likely counts."""
        if not isinstance(term, Term):
            return 0
        if self.places.names(term) or natives.result_type(term) is not None:
            return scale_of(self.sort(term) or INT) or 0
        if (division := _division_in(term)) is not None:
            top, bottom = division[1:]
            lost = self.scale(bottom, around) if isinstance(bottom, Term) else len(str(bottom - 1))
            return max(self.scale(top, around) - lost, min(self.scale(top, around), 10))
        if term.op is SUM:
            form = linear(term)[0]
            return max(self.scale(atom, around) + _shift(c) for atom, c in form.items())
        if term.op is MUL:
            return sum(self.scale(factor, around) for factor in term.args)
        if term.op is ITE:
            return max(self._scale_of_arm(arm, around) for arm in term.args[1:])
        loop, body = self._summed(term, around)
        return self.scale(body, (*around, loop))

    def _scale_of_arm(self, arm: Int, around: Loops) -> int:
        """One with no words may be one that no run takes."""
        try:
            return self.scale(arm, around)
        except CannotSay:
            return 0

    def _summed(self, term: Term, around: Loops) -> tuple[Loop, Int]:
        meaning = measures.definition(term)
        if meaning is None or meaning.kind is not measures.Kind.SUM:
            raise CannotSay
        loop = self.places.loop(0, term.args[0], around)
        return loop, measures.bodies_at(term, loop.index)[0]

    def number(self, term: Int, scale: int, around: Loops) -> Text:
        """An expression whose value is the term times ten to the minus `scale`."""
        if abs(scale) > _MAX_PLACES:
            raise CannotSay
        form, constant = linear(term)
        points = {atom: factor for atom, factor in form.items() if self.sort(atom) in (TIME, DATE)}
        parts = [
            self._times(atom, factor, scale, around) for atom, factor in form.items() if atom not in points
        ]
        if len(points) == 2 and sum(points.values()) == 0 and len(set(map(self.sort, points))) == 1:
            parts.append(self._span(points, scale, around))
        else:
            parts += [self._scaled(n, scale, self._since_epoch(atom, around)) for atom, n in points.items()]
        if constant or not parts:
            parts.append((constant < 0, Text(decimal(abs(constant), scale, point=scale > 0))))
        return _signed_sum(parts)

    def _scaled(self, factor: int, scale: int, words: Text) -> tuple[bool, Text]:
        """The words times `factor` over ten to the `scale`."""
        if (literal := decimal(abs(factor), scale)) == "1":
            return factor < 0, words
        return factor < 0, text(f"{words.at(Level.PRODUCT)} * {literal}", Level.PRODUCT)

    def _since_epoch(self, term: Term, around: Loops) -> Text:
        function, type_ = ("unixDays", DATE) if self.sort(term) == DATE else ("unixMicroseconds", TIME)
        return text(f"{function}({self.point(term, type_, around).words})")

    def _span(self, points: dict[Term, int], scale: int, around: Loops) -> tuple[bool, Text]:
        """A multiple of the distance between two times, or between two dates."""
        (late, factor), (early, _) = sorted(points.items(), key=lambda each: -each[1])
        type_ = self.sort(late) or TIME
        end, start = self.point(late, type_, around), self.point(early, type_, around)
        words = f"{end.at(Level.SUM)} - {start.at(Level.ATOM)}"
        span = text(f"microseconds({words})") if type_ == TIME else text(words, Level.SUM)
        return self._scaled(factor, scale, span)

    def _times(self, atom: Term, factor: int, scale: int, around: Loops) -> tuple[bool, Text]:
        if self.places.names(atom):
            place = self.places.of(atom)
            if origin_of(atom).aspect is Aspect.LENGTH:
                return self._scaled(factor, scale, text(f"length({place.words})"))
            if (own := scale_of(place.type)) is None or origin_of(atom).aspect is not Aspect.VALUE:
                raise CannotSay
            return self._scaled(factor, scale - own, Text(place.words))
        atom = _as_length(atom)
        if (own := scale_of(natives.result_type(atom) or TEXT)) is not None:
            return self._scaled(factor, scale - own, self.call(atom, around))
        if (counted := idioms.count_of_different(self.places, atom)) is not None:
            return self._scaled(factor, scale, counted)
        own = max(scale - _zeros(factor), 0)
        return self._scaled(factor, scale - own, self._computed(atom, own, around))

    def _computed(self, term: Term, scale: int, around: Loops) -> Text:
        outer = self.is_in_product
        self.is_in_product = outer or term.op is MUL or _division_in(term) is not None
        try:
            return self._operation(term, scale, around)
        finally:
            self.is_in_product = outer

    def _operation(self, term: Term, scale: int, around: Loops) -> Text:
        if (division := _division_in(term)) is not None:
            return self._quotient(*division, scale, around)
        if term.op is MUL:
            x, y = term.args
            own = min(self.scale(x, around), scale)
            left, right = self.number(x, own, around), self.number(y, scale - own, around)
            return text(f"{left.at(Level.PRODUCT)} * {right.at(Level.ATOM)}", Level.PRODUCT)
        if term.op is ITE:
            condition, a, b = term.args
            return self.choose(
                condition,
                lambda: self.number(a, scale, around),
                lambda: self.number(b, scale, around),
                around,
            )
        loop, body = self._summed(term, around)
        return self._sum(loop, body, scale, (*around, loop))

    def _sum(self, loop: Loop, body: Int, scale: int, inside: Loops) -> Text:
        test: Text | bool = True
        if isinstance(body, Term) and body.op is ITE and body.args[2] == 0:
            test, body = self.unless(body.args[0], inside), body.args[1]
        if test is False:
            return Text("0")
        only = "" if test is True else f" if {test.words}"
        return text(f"sum({self.number(body, scale, inside).at(Level.SUM)} for {loop.source}{only})")

    def _quotient(self, function: str, top: Int, bottom: Int, scale: int, around: Loops) -> Text:
        if isinstance(bottom, Term):
            own = self.scale(bottom, around)
            divisor = f" / {self.number(bottom, own, around).at(Level.ATOM)}"
        elif function == "round" and 10 ** len(str(bottom)) * 10**3 % bottom == 0:
            own, divisor = next(n for n in range(_MAX_PLACES) if 10**n % bottom == 0), ""
            top = weighted([(top, 10**own // bottom)])
        else:
            own, divisor = 0, f" / {bottom}"
        dividend = self.number(top, scale + own, around)
        return text(
            f"{function}({dividend.at(Level.PRODUCT) if divisor else dividend.words}{divisor}, {scale})"
        )

    def duration(self, term: Int, around: Loops) -> Text:
        """Of so many microseconds."""
        if isinstance(term, int):
            unit = next((name for name, size in _UNITS.items() if term % size == 0), None)
            return Text(f"{unit}({term // _UNITS[unit]})" if unit else f"microseconds({term})")
        whole = self.places.of(term).whole if is_named(term) else None
        if whole is not None and is_library(whole.type, "DA.Time.Types:RelTime"):
            return Text(whole.words)
        return text(f"microseconds({self.number(term, 0, around).words})")

    def point(self, term: Int, type_: Type, around: Loops) -> Text:
        """A time or a date."""
        if not isinstance(term, Term):
            lo, hi, show = (
                (MIN_TIME, MAX_TIME, time_text) if type_ == TIME else (MIN_DATE, MAX_DATE, date_text)
            )
            if not lo <= term <= hi:
                raise CannotSay
            return quoted(show(term))
        if self.places.names(term) and self.sort(term) == type_:
            return Text(self.places.of(term).words)
        if type_ == DATE and (time := self._time_behind(term)) is not None:
            return text(f"toDateUTC({self.point(time, TIME, around).words})")
        if term.op is ITE:
            condition, a, b = term.args
            return self.choose(
                condition, lambda: self.point(a, type_, around), lambda: self.point(b, type_, around), around
            )
        form = linear(term)[0] if term.op is SUM else {}
        start = next(
            (atom for atom, factor in form.items() if factor == 1 and self.sort(atom) == type_), None
        )
        if start is None:
            raise CannotSay
        rest = sub(term, start)
        is_earlier = max([*linear(rest)[0].values(), linear(rest)[1]]) <= 0
        rest = sub(0, rest) if is_earlier else rest
        span = self.duration(rest, around) if type_ == TIME else self.number(rest, 0, around)
        return _signed_sum([(False, self.point(start, type_, around)), (is_earlier, span)])
