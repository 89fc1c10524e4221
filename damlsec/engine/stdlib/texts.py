"""The inspection of text: unknown functions, but ones that cannot fail."""

from __future__ import annotations

from certs.terms import and_, eq, ite, not_
from damlsec.engine.builtins.table import uninterpreted
from damlsec.engine.stdlib.table import Call, summarizes
from damlsec.engine.values.data import MAX_INT64, Erased, Text, Value, embed
from damlsec.engine.values.inputs import TEXT, Inputs
from damlsec.lf.syntax import TBuiltin, Type

_BOOL = TBuiltin("BOOL")


def _unknown(call: Call, result: Type, *operands: Text) -> Erased:
    return Inputs(call.m.world, call.m.bound).value(result, call.symbol, tuple(map(embed, operands)))


def _define(result: Type, unary: str = "", binary: str = "") -> None:
    summarizes(*[f"DA.Text:{name}" for name in unary.split()])(lambda call, a: _unknown(call, result, a))
    summarizes(*[f"DA.Text:{name}" for name in binary.split()])(
        lambda call, a, b: _unknown(call, result, a, b)
    )


_define(TEXT, "trim reverse asciiToLower asciiToUpper", "take drop dropPrefix dropSuffix")
_define(_BOOL, binary="isPrefixOf isSuffixOf isInfixOf")
_define(TBuiltin("OPTIONAL", (TEXT,)), binary="stripPrefix stripSuffix")
_define(TBuiltin("LIST", (TEXT,)), "words lines", "splitOn")


@summarizes("DA.Text:length")
def _length(call: Call, text: Text) -> Value:
    return ite(eq(embed(text), 0), 0, uninterpreted(call.symbol, text, lo=1, hi=MAX_INT64))


@summarizes(*[f"DA.Text:is{kind}" for kind in ("Space", "Upper", "Lower", "Digit", "Alpha", "AlphaNum")])
def _is_all(call: Call, text: Text) -> Value:
    return and_(not_(eq(embed(text), 0)), _unknown(call, _BOOL, text))


@summarizes("GHC.Show.Text:showsPrecText")
def _quoted(call: Call, _: Value, text: Text, rest: Value) -> Value:
    return uninterpreted(call.symbol, text, rest, lo=1)
