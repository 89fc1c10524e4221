"""The built-in functions on text."""

from __future__ import annotations

from damlsec.claims.specs import types
from damlsec.claims.specs.calls import Call, defines
from damlsec.claims.specs.core import Core, constant, make
from damlsec.claims.specs.native import NATIVES, PARSE_NUMERIC, SHOWN, SHOWN_NUMERIC
from damlsec.claims.specs.types import (
    PARTY,
    TEXT,
    describe,
    head,
)
from spec_lang.syntax import Node

MAX_NUMERIC_SCALE = 37


@defines(*NATIVES, arity=(1, 2, 3))
def _native(call: Call, *operands: Node) -> Core:
    native = NATIVES[call.name]
    if len(operands) != (arity := len(native.operands)):
        raise call.node.error(f"{call.name} takes {arity} operand{'s' * (arity > 1)}")
    values = [call.e.typed(each, call.scope, t) for each, t in zip(operands, native.operands, strict=True)]
    return make("builtin", native.result, *values, data=native.builtin)


@defines("parseNumeric", arity=(2,))
def _parse_numeric(call: Call, operand: Node, digits: Node) -> Core:
    if digits.text not in map(str, range(MAX_NUMERIC_SCALE + 1)):
        raise digits.error(f"a number of decimal places, at most {MAX_NUMERIC_SCALE}, is needed here")
    result = types.optional(types.numeric(int(digits.text)))
    text, places = call.e.typed(operand, call.scope, TEXT), constant(types.INT, int(digits.text))
    return make("builtin", result, text, places, data=PARSE_NUMERIC)


@defines("partyToText")
def _party_to_text(call: Call, operand: Node) -> Core:
    return make("builtin", TEXT, call.e.typed(operand, call.scope, PARTY), data="PARTY_TO_TEXT")


@defines("show")
def _show(call: Call, operand: Node) -> Core:
    value = call.value(operand)
    builtin = SHOWN_NUMERIC if head(value.type) == "NUMERIC" else SHOWN.get(value.type)
    if builtin is None:
        raise operand.error(f"a number, a date or a time is needed here, not {describe(value.type)}")
    return make("builtin", TEXT, value, data=builtin)
