"""The bound on inputs under which `no-overflow` is claimed and findings are sought."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import Any

from certs.terms import APP, Bool, Symbol, Term, all_, and_, implies, le, subterms
from damlsec.engine.values.data import MAX_DATE, MAX_INT64, MAX_NUMERIC, MAX_TIME

LIMIT = 10**12
MAX_LENGTH = 10**6
_DAYS_TO_2200 = 84_006
_RANGES = {
    MAX_INT64: (-LIMIT, LIMIT),
    MAX_NUMERIC: (-LIMIT * 10**10, LIMIT * 10**10),
    MAX_DATE: (0, _DAYS_TO_2200 - 1),
    MAX_TIME: (0, _DAYS_TO_2200 * 86_400 * 10**6 - 1),
}
_INPUT = re.compile(r"(arg|now|param[0-9]+)\b(?! )|[^ !/:]+:[^ !/:]+:[^ !/:]+\.")
"""The start of the name of an argument, the time, a rule's parameter or a stored contract's field."""
_SCALE = re.compile(r"#scale([0-9]+)")
_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{0,40})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T.*)?")


def small_range(function: Symbol) -> tuple[int, int] | None:
    """None for what is no input, such as a parsed number or the result of a function that is not followed."""
    if not _INPUT.match(function.name):
        return None
    if scale := _SCALE.search(function.name):
        return -LIMIT * 10 ** int(scale[1]), LIMIT * 10 ** int(scale[1])
    return (0, MAX_LENGTH) if function.name.endswith("#length") else _RANGES.get(function.hi or 0)


def is_small(term: Term) -> Bool:
    """That an input is within the bound. A field of a contract made in the transaction is no input."""
    if term.op is not APP or (limits := small_range(term.data)) is None:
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
