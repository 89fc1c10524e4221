"""The power series of DA.Math: unknown functions, of which the domains and signs are known.

None of them divides by zero. Any may overflow.
"""

from __future__ import annotations

from certs.terms import Bool, le, lt
from damlsec.engine.builtins.table import uninterpreted
from damlsec.engine.core.exceptions import any_exception
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.havoc import may_fail_by
from damlsec.engine.stdlib.table import Call, summarizes
from damlsec.engine.values.data import MAX_NUMERIC, Numeric, Value


def _series(call: Call, is_defined: Bool, least: int, x: Numeric) -> Value:
    """Outside its domain a function throws or, in old versions, never ends."""
    may_fail_by(call.m, Cause.OVERFLOW)
    call.m.require(is_defined, Cause.THROW, "", any_exception() if call.m.tries else None)
    return Numeric(uninterpreted(call.symbol, x, lo=least, hi=MAX_NUMERIC), x.scale)


summarizes("DA.Math:sqrt")(lambda call, x: _series(call, le(0, x.units), 0, x))
summarizes("DA.Math:exp")(lambda call, x: _series(call, True, 0, x))
summarizes("DA.Math:log")(lambda call, x: _series(call, lt(0, x.units), -MAX_NUMERIC, x))
