"""Functions that are not worth running on symbolic values.

`show` and the inspection of text give an arbitrary result of their declared type, and may fail in
any way that their code can. That is true of every pure function, so the names below only choose
where to be vague, and a package that borrows one gains nothing.
"""

from __future__ import annotations

import re

from certs.terms import Term
from damlsec.engine.exceptions import any_exception
from damlsec.engine.failures import Cause
from damlsec.engine.fresh import fresh, fresh_name, open_indices
from damlsec.engine.inputs import TEXT, Inputs
from damlsec.engine.machine import Machine
from damlsec.engine.measures import as_int
from damlsec.engine.rewriting import parts
from damlsec.engine.values import Closure, Code, Lazy, Native, Node, Value, Values, embed
from damlsec.lf.syntax import TBuiltin, TForall, Type
from damlsec.lf.world import World

_SHOWS = re.compile(r"\$\$(c|dm)show(sPrec|List)?\d*")
_SHOW_MODULES = ("GHC.Show", "GHC.Show.Text")
_INSPECTS = frozenset(("EXPLODE_TEXT", "TEXT_TO_CODE_POINTS"))
_SHOWS_TYPE = TBuiltin("ARROW", (TEXT, TEXT))
_UNSEEN = ("call_interface", "view_interface", "signatory_interface", "observer_interface", "ANY_EXCEPTION")
_HAZARDS = {
    Cause.DIVISION_BY_ZERO: ("DIV_", "MOD_", *_UNSEEN),
    Cause.OVERFLOW: (
        "ADD_",
        "SUB_",
        "MUL_",
        "DIV_",
        "EXP_",
        "ROUND_",
        "CAST_",
        "UNIX_",
        "INT64_TO_N",
        "NUMERIC_TO_I",
        "BIGNUMERIC_TO_N",
        "SHIFT_R",
        *_UNSEEN,
    ),
    Cause.THROW: (
        "throw",
        "ERROR",
        "FAIL_",
        "CODE_POINTS_TO",
        "unsafe_",
        "from_interface",
        "HEX_",
        "SECP",
        "KECCAK",
        "SHA256_HEX",
        *_UNSEEN,
    ),
}


def _result_type(type_: Type, arity: int) -> Type | None:
    while isinstance(type_, TForall) or (arity and isinstance(type_, TBuiltin) and type_.name == "ARROW"):
        type_, arity = (type_.body, arity) if isinstance(type_, TForall) else (type_.args[1], arity - 1)
    return None if arity else type_


def _is_data(type_: Type) -> bool:
    plain = isinstance(type_, TBuiltin) and type_.name in ("TEXT", "BOOL", "INT64", "LIST", "OPTIONAL")
    return plain and all(_is_data(arg) for arg in type_.args)  # type: ignore[union-attr]


def attach(world: World, code: Code, arity: int) -> None:
    """Give the function at the head of a definition its vague meaning, if it is one of those."""
    name = code.owner
    assert name is not None
    shows = name.module in _SHOW_MODULES or _SHOWS.fullmatch(name.name)
    if not (shows or name.module == "DA.Text"):
        return
    result = _result_type(world.value(name).type, arity)
    if result is None or not (result in (TEXT, _SHOWS_TYPE) if shows else _is_data(result)):
        return
    exact: Native = code.symbolic or code.run

    def vague(m: Machine, args: Values) -> Value:
        codes = {code}
        if not _scan(args, codes, set()) or not (shows or _INSPECTS & m.program.reach.of(name).operations):
            return exact(m, args)
        operations = set[str]().union(
            *[m.program.reach.of(c.owner).operations if c.owner else {c.operation} for c in codes]
        )
        _may_fail(m, operations)
        if result == _SHOWS_TYPE:
            return Closure(_CONTINUES_TEXT, (fresh("shown"), frozenset(operations)), 1)
        scalars = all(type(arg) in (int, bool, str, Term) for arg in args)
        label = m.world.exact_name(name) if scalars else fresh_name("shown")
        operands = tuple([as_int(embed(arg)) for arg in args]) if scalars else open_indices()
        return Inputs(m.world, m.bound).value(result, label, operands)

    code.symbolic = vague


def _scan(value: Value, codes: set[Code], seen: set[int]) -> bool:
    """Whether a value is symbolic. Adds the code of the functions in it to `codes`."""
    kind = type(value)
    if kind is Term or kind is Lazy:
        return True
    if (kind is not tuple and not issubclass(kind, Node)) or id(value) in seen:
        return False
    seen.add(id(value))
    if kind is Closure:
        codes.add(value.code)
    return any([_scan(part, codes, seen) for part in (value if kind is tuple else parts(value))])  # noqa: C419


def _may_fail(m: Machine, operations: set[str] | frozenset[str]) -> None:
    """Bounded runs are replayed, so they need not allow for these failures."""
    for cause, prefixes in _HAZARDS.items() if m.bound is None else ():
        if any(operation.startswith(prefixes) for operation in operations):
            m.require(fresh("text function returns", is_bool=True), cause)
            if m.tries:
                m.require(fresh("text function returns", is_bool=True), cause, "", any_exception())


def _continue_text(m: Machine, operands: Values) -> Value:
    _may_fail(m, operands[1])
    return fresh("shown", lo=0)


_CONTINUES_TEXT = Code(1, _continue_text, operation="call_interface")
