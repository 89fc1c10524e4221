"""The power series of DA.Math: unknown functions, of which the domains and signs are known.

None of them divides by zero. Any may overflow.
"""

from __future__ import annotations

from certs.terms import Bool, le, lt
from damlsec.engine.builtins.table import uninterpreted
from damlsec.engine.failures import Cause
from damlsec.engine.library.table import Call, summarizes
from damlsec.engine.vague import may_fail_by
from damlsec.engine.values import MAX_NUMERIC, Numeric, Value


def _series(call: Call, is_defined: Bool, least: int, *operands: Numeric) -> Value:
    def value() -> Value:
        may_fail_by(call.m, Cause.OVERFLOW)
        units = uninterpreted(f"series {call.code.digest}", *operands, lo=least, hi=MAX_NUMERIC)
        return Numeric(units, operands[0].scale)

    return call.m.branch(is_defined, value, lambda: call.real(*[Numeric(-1, x.scale) for x in operands]))


summarizes("DA.Math:sqrt")(lambda call, x: _series(call, le(0, x.units), 0, x))
summarizes("DA.Math:exp")(lambda call, x: _series(call, True, 0, x))
summarizes("DA.Math:log")(lambda call, x: _series(call, lt(0, x.units), -MAX_NUMERIC, x))
