"""The builtin functions. Each is a `Native`: it takes the machine and all its operands."""

from __future__ import annotations

from certs.pools import pool_cache
from damlsec.engine.builtins import bignumeric, collections, crypto, numbers, parsing, texts
from damlsec.engine.builtins.table import BUILTINS
from damlsec.engine.core.functions import Closure, Code
from damlsec.engine.core.machine import Machine
from damlsec.engine.values.data import EMPTY_MAP, Numeric, Value, Values
from damlsec.engine.values.limits import Unsupported

__all__ = ["bignumeric", "builtin", "collections", "crypto", "numbers", "parsing", "texts"]

_LEGACY = "_LEGACY"


@pool_cache
def builtin(name: str, major: int) -> Value:
    """A builtin as a value.

    An operation such as MUL_NUMERIC first takes a number that has the scale of its result. Its legacy form
    in LF 1 takes the scale itself, which is turned into such a number here.
    """
    if name in ("GENMAP_EMPTY", "TEXTMAP_EMPTY"):
        return EMPTY_MAP
    found = BUILTINS.get(name.removesuffix(_LEGACY))

    def unsupported(m: Machine, _: Values) -> Value:
        raise Unsupported("construct", f"the builtin {name} is not supported", m.location)

    if found is None:
        return Closure(Code(1, unsupported, operation=name), (), 1)
    arity, run = found

    def legacy(m: Machine, operands: Values) -> Value:
        return run(m, (Numeric(10 ** operands[0], operands[0]), *operands[1:]))

    return Closure(Code(arity, legacy if name.endswith(_LEGACY) else run, operation=name), (), arity)
