"""The bound on inputs under which `no-overflow` is claimed and findings are sought."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import Any

from certs.terms import Bool, Term, all_, and_, implies, le, subterms
from damlsec.engine.values.data import MAX_DATE, MAX_INT64, MAX_NUMERIC, MAX_TIME
from damlsec.engine.values.origins import Aspect, Source, origin_of

LIMIT = 10**12
MAX_LENGTH = 10**6
_DAYS_TO_2200 = 84_006
_RANGES = {
    MAX_INT64: (-LIMIT, LIMIT),
    MAX_DATE: (0, _DAYS_TO_2200 - 1),
    MAX_TIME: (0, _DAYS_TO_2200 * 86_400 * 10**6 - 1),
}
_INPUTS = (Source.ARGUMENT, Source.NOW, Source.PARAMETER, Source.PAYLOAD)
_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{0,40})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T.*)?")


def small_range(term: Term) -> tuple[int, int] | None:
    """None for what is no input, such as a parsed number or the result of a function that is not followed."""
    origin = origin_of(term)
    if origin.source not in _INPUTS:
        return None
    if origin.aspect is Aspect.LENGTH:
        return 0, MAX_LENGTH
    if term.hi == MAX_NUMERIC:
        return -LIMIT * 10**origin.scale, LIMIT * 10**origin.scale
    return _RANGES.get(term.hi or 0)


def is_small(term: Term) -> Bool:
    """That an input is within the bound. A field of a contract made in the transaction is no input."""
    if (limits := small_range(term)) is None:
        return True
    lo, hi = limits
    return implies(not term.args or le(0, term.args[0]), and_(le(lo, term), le(term, hi)))


def all_small(formula: Bool) -> Bool:
    return all_([is_small(term) for term in subterms((formula,))])


def is_small_scenario(json: Any) -> bool:
    if isinstance(json, dict | list):
        return all(map(is_small_scenario, json.values() if isinstance(json, dict) else json))
    if isinstance(json, str) and _NUMBER.fullmatch(json):
        return abs(Fraction(json)) <= LIMIT
    return not (isinstance(json, str) and _DATE.fullmatch(json)) or "1970" <= json[:4] < "2200"
