"""The builtin functions. Each is a `Native`: it takes the machine and all its operands."""

from __future__ import annotations

from certs.pools import pool_cache
from damlsec.engine.builtins import bignumeric, collections, crypto, numbers, parsing, texts
from damlsec.engine.builtins.table import BUILTINS
from damlsec.engine.core.functions import Closure, Code
from damlsec.engine.core.machine import Machine
from damlsec.engine.values.data import EMPTY_MAP, Erased, Numeric, Value, Values
from damlsec.engine.values.limits import Unsupported

__all__ = ["bignumeric", "builtin", "collections", "crypto", "numbers", "parsing", "texts"]

_LEGACY = "_LEGACY"
_SCALES = {
    name: count
    for count, names in {
        1: "ADD_NUMERIC SUB_NUMERIC ROUND_NUMERIC INT64_TO_NUMERIC NUMERIC_TO_INT64 TEXT_TO_NUMERIC "
        "NUMERIC_TO_TEXT BIGNUMERIC_TO_NUMERIC NUMERIC_TO_BIGNUMERIC",
        2: "CAST_NUMERIC SHIFT_NUMERIC",
        3: "MUL_NUMERIC DIV_NUMERIC",
    }.items()
    for name in names.split()
}
"""How many type parameters of a builtin are scales."""


@pool_cache
def builtin(name: str, major: int) -> Value:
    """A builtin as a value.

    In LF 1 it takes its scales before its operands. An operation such as MUL_NUMERIC first takes a number
    that has the scale of its result. Its legacy form does not, so its last scale is turned into that number.
    """
    if name in ("GENMAP_EMPTY", "TEXTMAP_EMPTY"):
        return EMPTY_MAP
    found = BUILTINS.get(name.removesuffix(_LEGACY))

    def unsupported(m: Machine, _: Values) -> Value:
        raise Unsupported("construct", f"the builtin {name} is not supported", m.location)

    if found is None:
        return Closure(Code(1, unsupported, operation=name), (), 1)
    arity, run = found
    scales = _SCALES.get(name.removesuffix(_LEGACY), 0) if major == 1 else 0
    is_legacy = name.endswith(_LEGACY)

    def scaled(m: Machine, operands: Values) -> Value:
        scale: Erased = operands[scales - 1]
        like = (Numeric(10**scale, scale),) if is_legacy else ()
        return run(m, like + operands[scales:])

    arity += scales - is_legacy
    return Closure(Code(arity, scaled if scales else run, operation=name), (), arity)
