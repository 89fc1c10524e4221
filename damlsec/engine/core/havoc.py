"""Skipping a pure function: one that is costly on symbolic values, or that cannot be summarised.

A skipped call gives an arbitrary result of its declared type, and may fail in any way that its code
can. That is sound for every pure function. So the names below only choose which calls to skip, and a
package that gives its own function such a name gains nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TypeGuard

from certs.pools import pool_cache
from certs.terms import Term
from damlsec.engine.core.exceptions import any_exception
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.functions import Closure, Code, Native
from damlsec.engine.core.machine import Machine
from damlsec.engine.values.data import (
    OPAQUE,
    Boxed,
    ContractId,
    Erased,
    Foreign,
    Lazy,
    List,
    Map,
    Node,
    Numeric,
    Opaque,
    Optional,
    Packed,
    Record,
    Repeat,
    Union,
    Value,
    Values,
    Variant,
    When,
    embed,
    units,
)
from damlsec.engine.values.fresh import fresh, fresh_origin, open_indices
from damlsec.engine.values.inputs import Inputs, Operands
from damlsec.engine.values.measures import as_int
from damlsec.engine.values.origins import Origin, Source
from damlsec.engine.values.rewriting import parts
from damlsec.engine.values.sequences import any_list_of, has_repeat, repeat_of
from damlsec.lf.syntax import Name, TBuiltin, TCon, TForall, TNat, TVar, Type
from damlsec.lf.world import World

_SHOWS = re.compile(r"\$\$(c|dm)show(sPrec|List)?\d*")
_SHOW_MODULES = ("GHC.Show", "GHC.Show.Text")
_TEXT_MODULES = ("DA.Text", "GHC.Show.Text")
_REARRANGES = ("DA.List:sortBy", "DA.List:dedupBy", "DA.List:dedupSortBy", "DA.List:groupBy")
_INSPECTS = frozenset(("EXPLODE_TEXT", "TEXT_TO_CODE_POINTS"))
_CONTAINERS = ("LIST", "OPTIONAL", "GENMAP", "TEXTMAP")
_SCALARS = ("UNIT", "BOOL", "INT64", "TEXT", "PARTY", "DATE", "TIMESTAMP", "CONTRACT_ID")
_UNKNOWN_CODE = "call_interface"
_UNSEEN = f"{_UNKNOWN_CODE} view_interface signatory_interface observer_interface ANY_EXCEPTION scenario"
_HAZARDS = {
    Cause.DIVISION_BY_ZERO: f"DIV_ MOD_ {_UNSEEN}",
    Cause.OVERFLOW: "ADD_ SUB_ MUL_ DIV_ EXP_ ROUND_ CAST_ UNIX_ INT64_TO_N NUMERIC_TO_I BIGNUMERIC_TO_N "
    f"SHIFT_R {_UNSEEN}",
    Cause.THROW: "throw ERROR FAIL_ CODE_POINTS_TO unsafe_ from_interface HEX_ SECP KECCAK SHA256_HEX "
    f"{_UNSEEN}",
    Cause.ERROR: f"EQUAL LESS GREATER GENMAP_ {_UNSEEN}",
}
"""The prefixes of the builtins and forms that can fail in each way. Comparing functions is an error."""
_HOLDERS = frozenset(
    (Numeric, Record, Variant, Optional, List, Map, When, ContractId, Packed, Foreign, Boxed, Union)
)
"""The nodes that hold nothing but their parts. An Update is not one: it may stand for a recursive call."""


def _contents(value: Value) -> Iterator[object]:
    """The terms, repeats, lazy values and functions in a value. A part that may hide more is OPAQUE."""
    stack: list[object] = [value]
    seen: set[int] = set()
    while stack:
        part = stack.pop()
        if type(part) is Term or part is OPAQUE:
            yield part
        elif type(part) is tuple and id(part) not in seen:
            seen.add(id(part))
            stack.extend(part)
        elif isinstance(part, Node) and id(part) not in seen:
            seen.add(id(part))
            if type(part) not in _HOLDERS:
                yield part if type(part) in (Closure, Repeat, Lazy) else OPAQUE
            stack.extend(part.sources if type(part) is Lazy else parts(part))


def is_symbolic(value: Value) -> bool:
    return any(type(part) is not Closure for part in _contents(value))


def _is_small(m: Machine, value: Value) -> bool:
    """Whether a value is a few scalars. Showing those makes few terms, and tells whether it can fail."""
    parts = [part for part in _contents(value) if type(part) is not Closure]
    return len(parts) <= m.program.thresholds.shown_scalars and all(type(part) is Term for part in parts)


def _operations(m: Machine, part: object) -> frozenset[str]:
    """The builtins and forms that one of a value's contents can reach."""
    if type(part) is not Closure:
        return frozenset([_UNKNOWN_CODE] if part is OPAQUE else [])
    code = part.code
    if code.source is None:
        return frozenset([code.operation or _UNKNOWN_CODE])
    return m.program.reach.operations(code.source)


def skip(m: Machine, *operands: Value) -> frozenset[str]:
    """Note that the functions in these values may run unseen. Gives the builtins and forms they reach.

    All code that is skipped goes through here, with everything that it is given.
    """
    contents = list(_contents(operands))
    found = frozenset[str]().union(*[_operations(m, part) for part in contents])
    m.skipped += [part.code.source for part in contents if type(part) is Closure and part.code.source]
    m.unseen |= dict.fromkeys([part for part in contents if isinstance(part, Term | Lazy | Opaque)])
    if any(operation.startswith(tuple(_UNSEEN.split())) for operation in found):
        m.skipped.append(None)
    return found


@pool_cache
def _hazards(operations: frozenset[str]) -> list[Cause]:
    return [
        cause
        for cause, prefixes in _HAZARDS.items()
        if any(operation.startswith(tuple(prefixes.split())) for operation in operations)
    ]


def hazards(m: Machine, operations: frozenset[str]) -> list[Cause]:
    """The ways in which code that reaches these builtins and forms can fail.

    A run that never ends breaks no claim, but in a comparison it differs from one that succeeds.
    """
    return [*_hazards(operations), Cause.ERROR] if m.program.side else _hazards(operations)


def may_fail_by(m: Machine, *causes: Cause) -> None:
    """Allow a failure by each cause. Bounded runs are replayed, so they need not allow for any."""
    if m.bound is not None:
        return
    for cause in causes:
        m.require(fresh("function returns", is_bool=True), cause)
        if m.tries and cause is not Cause.ERROR:
            m.require(fresh("function returns", is_bool=True), cause, "", any_exception())


def _split_type(type_: Type, arity: int) -> tuple[list[Type], Type] | None:
    """The types of a function's first parameters, and of what it then returns."""
    params: list[Type] = []
    while isinstance(type_, TForall) or len(params) < arity:
        if isinstance(type_, TForall):
            if any(binder.is_nat for binder in type_.binders):
                return None
            type_ = type_.body
        elif isinstance(type_, TBuiltin) and type_.name == "ARROW":
            params.append(type_.args[0])
            type_ = type_.args[1]
        else:
            return None
    return params, type_


def _is_data(world: World, type_: Type, variable: Type | None = None) -> bool:
    """Whether `Inputs` can make every value of a type."""
    if isinstance(type_, TCon):
        definition = world.data_type(type_.name)
        return definition.serializable and all(_is_data(world, arg, variable) for arg in type_.args)
    if not isinstance(type_, TBuiltin):
        return type_ == variable
    if type_.name == "NUMERIC":
        return isinstance(type_.args[0], TNat)
    inside = type_.name in _CONTAINERS and all(_is_data(world, arg, variable) for arg in type_.args)
    return inside or type_.name in _SCALARS


def _only_source(world: World, params: list[Type]) -> TVar | None:
    """The `a` of a function whose parameters are `(a -> ... -> data)` and `[a]`, such as `sortBy`.

    Such a function has no way to make an `a`, so each one in its result comes from the list.
    """
    match params:
        case [function, TBuiltin("LIST", (TVar(_, ()) as item,))]:
            while isinstance(function, TBuiltin) and function.name == "ARROW" and function.args[0] == item:
                function = function.args[1]
            return item if _is_data(world, function) else None
    return None


def _is_function(type_: Type) -> TypeGuard[TBuiltin]:
    return isinstance(type_, TBuiltin) and type_.name == "ARROW"


def _ends_in_data(world: World, type_: Type) -> bool:
    return _ends_in_data(world, type_.args[1]) if _is_function(type_) else _is_data(world, type_)


def _declared(world: World, code: Code) -> tuple[Type, bool] | None:
    """A function's declared result type, and whether the result only rearranges the list that it is given.

    None if an arbitrary value of that type cannot be made.
    """
    typed = code.owner and code.is_head and _split_type(world.value(code.owner).type, code.arity)
    if not typed:
        return None
    rearranges = _is_list_of(typed[1], _only_source(world, typed[0]))
    return (typed[1], rearranges) if rearranges or _ends_in_data(world, typed[1]) else None


def can_be_vague(m: Machine, code: Code) -> bool:
    """Whether calls of this function can be skipped."""
    if code.can_be_vague is None:
        code.can_be_vague = _declared(m.world, code) is not None
    return code.can_be_vague


def arbitrary_result(m: Machine, code: Code, args: Values) -> Erased:
    """Skip a call of a top-level function. None if its type does not allow that."""
    if code.owner is None or (declared := _declared(m.world, code)) is None:
        return None
    result, rearranges = declared
    operations = skip(m, Closure(code, (), 0), args)
    may_fail_by(m, *hazards(m, operations))
    if _is_function(result):
        return Closure(_CONTINUES, (fresh("result"), operations, result.args[1]), 1)
    if rearranges:
        return _rearranged(result, args[-1])
    return Inputs(m.world, m.bound, may_be_local=True).value(result, *_naming(m, code.owner, args))


def _continue(m: Machine, operands: Values) -> Erased:
    """Call the function that a skipped call returned. Its first operand is there to make it symbolic."""
    term, operations, result, argument = operands
    operations |= skip(m, argument)
    may_fail_by(m, *hazards(m, operations))
    if _is_function(result):
        return Closure(_CONTINUES, (term, operations, result.args[1]), 1)
    return Inputs(m.world, m.bound).any(result, "result")


_CONTINUES = Code(1, _continue)


def _is_list_of(type_: Type, item: TVar | None) -> bool:
    """Whether a type is a list of the item, or a list of such lists, and so on."""
    if not isinstance(type_, TBuiltin) or type_.name != "LIST":
        return False
    return type_.args[0] == item or _is_list_of(type_.args[0], item)


def _rearranged(type_: Type, source: List) -> Erased:
    """Lists of any length, nested as the type says, whose items are some of the source's."""
    assert isinstance(type_, TBuiltin)
    if not isinstance(type_.args[0], TBuiltin):
        return List(any_list_of(source.items))
    return List(repeat_of(0, fresh("length", lo=0), lambda _: (_rearranged(type_.args[0], source),)))


def _naming(m: Machine, name: Name, args: Values) -> tuple[Origin, Operands]:
    """The origin and operands of a skipped call's result.

    With scalar arguments the result is a function of them, so equal calls agree. Otherwise it is fresh.
    """
    scalars = [units(arg) for arg in args]
    polymorphic = isinstance(m.world.value(name).type, TForall)
    if polymorphic or not all(type(arg) in (int, bool, str, Term) for arg in scalars):
        return fresh_origin("result"), open_indices()
    return Origin(Source.RESULT, m.world.exact_name(name)), tuple([as_int(embed(arg)) for arg in scalars])


def attach(code: Code) -> None:
    """If this top-level function is one of the costly ones, make its calls on symbolic values skip it."""
    name = code.owner
    assert name is not None
    shows = name.module in _SHOW_MODULES or _SHOWS.fullmatch(name.name)
    rearranges = str(name) in _REARRANGES
    if not (shows or rearranges or name.module in (*_TEXT_MODULES, "DA.Math")):
        return
    exact: Native = code.symbolic or code.run

    def is_costly(m: Machine, args: Values) -> bool:
        if rearranges:
            return type(args[-1]) is List and has_repeat(args[-1].items)
        if name.module == "DA.Math" or (shows and not _is_small(m, args)):
            return True
        return name.module in _TEXT_MODULES and bool(_INSPECTS & m.program.reach.of(name).operations)

    def vague(m: Machine, args: Values) -> Value:
        result = arbitrary_result(m, code, args) if is_symbolic(args) and is_costly(m, args) else None
        return exact(m, args) if result is None else result

    code.symbolic = vague
