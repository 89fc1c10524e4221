"""The values of the functions in `native.py`. The engine computes them, so they are the code's own terms."""

from __future__ import annotations

from certs.terms import Bool, and_, any_, eq
from damlsec.claims.specs.core import Core
from damlsec.claims.specs.native import PARSE_NUMERIC
from damlsec.claims.specs.runs import Run
from damlsec.claims.specs.types import BOOL, DATE, TIME
from damlsec.engine import stdlib
from damlsec.engine.builtins.table import BUILTINS
from damlsec.engine.ledger import keys
from damlsec.engine.ledger.contracts import template_of
from damlsec.engine.values.data import MAX_DATE, MAX_TIME, MIN_DATE, MIN_TIME, Erased, Numeric, Value, Values
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.syntax import Name
from damlsec.lf.world import World

_RANGES = {DATE: (MIN_DATE, MAX_DATE), TIME: (MIN_TIME, MAX_TIME)}


def _library_function(world: World, label: str) -> Name:
    """Any package can borrow the name, so the function is told by its code."""
    module, function = label.split(":")
    for package in world.packages.values():
        name = Name(package.id, module, function)
        if name in package.values and stdlib.recognised(world, name):
            return name
    raise Unsupported("construct", f"the packages have no {label} of a known standard library")


def builtin(run: Run, core: Core, operands: Values) -> Erased:
    """Where the builtin aborts, the value is False or the empty text, which its symbol may also be."""
    for type_, (lo, hi) in _RANGES.items():
        if core.operands[0].type == type_ and type(operands[0]) is int and not lo <= operands[0] <= hi:
            raise Unsupported("construct", "a rule shows a date or a time that is out of range")
    if core.data == PARSE_NUMERIC:
        operands = (Numeric(0, operands[1]), operands[0])
    if core.data in BUILTINS:
        outcome = run.evaluate(lambda m: BUILTINS[core.data][1](m, operands))
    else:
        name = run.once(("library", core.data), lambda: _library_function(run.world, core.data))
        outcome = run.evaluate(lambda m: m.apply(run.program.value(m, name), operands))
        if outcome.ok is not True:
            raise Unsupported("construct", f"{core.data} may fail")
    if outcome.ok is False:
        return False if core.type == BOOL else ""
    return outcome.value


def is_key_taken(run: Run, template: Name, key: Value) -> Bool:
    """Whether a contract had this key before the run. That it is of the template tells it from the root."""
    if run.is_concrete and run.summary.before is None:
        raise Unsupported("construct", "a rule reads the ledger of a run that was not replayed")
    outcome = run.evaluate(lambda m: keys.holders(m, template, key))
    if outcome.ok is not True:
        raise Unsupported("construct", f"the keys of the versions of {template} cannot be compared")
    tag = run.world.tag(template)
    return any_([and_(has, run.is_concrete or eq(template_of(cid.id), tag)) for has, cid in outcome.value])
