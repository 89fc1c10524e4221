"""The values that a concrete ledger and command give to the symbols of a summary."""

from __future__ import annotations

from functools import cache

from certs.terms import Int, Scalar, Symbol, Term, app, conjuncts, symbol, variable
from damlsec.engine.builtins import builtin
from damlsec.engine.commands.summary import Summary, self_id
from damlsec.engine.core.machine import Machine
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger import actions, contracts, keys, upgrades
from damlsec.engine.loops.shapes import segments_of
from damlsec.engine.values import ordering
from damlsec.engine.values.data import (
    ContractId,
    Numeric,
    Optional,
    Record,
    Repeat,
    Value,
    Variant,
    forced,
    units,
)
from damlsec.lf.syntax import Name, TCon
from tests.support.valuation import Texts

_ID = variable()
_CONCRETE_ID = symbol("concrete id of", 1)
_TOO_LONG = object()

_BUILTINS = {
    **{name: (name, "i") for name in ("INT64_TO_TEXT", "DATE_TO_TEXT", "TIMESTAMP_TO_TEXT")},
    **{name: (name, "t") for name in ("PARTY_TO_QUOTED_TEXT", "SHA256_TEXT", "TEXT_TO_INT64")},
    **{name: (name, "t") for name in ("KECCAK256_TEXT", "SHA256_HEX", "TEXT_TO_HEX", "HEX_TO_TEXT")},
    "APPEND_TEXT": ("APPEND_TEXT", "tt"),
    "EXP_INT64": ("EXP_INT64", "ii"),
    "NUMERIC_TO_TEXT": ("NUMERIC_TO_TEXT", "n"),
    "TEXT_TO_NUMERIC": ("TEXT_TO_NUMERIC", "st"),
    "is a Numeric": ("TEXT_TO_NUMERIC", "st"),
    "is an Int64": ("TEXT_TO_INT64", "t"),
    "is a party": ("TEXT_TO_PARTY", "t"),
}
"""The builtin behind each uninterpreted symbol, and its operands: Int64, Text, Numeric or a scale."""


class TooLong(Exception):
    """The summary looks at the end of a list that is longer than its bound."""


def concrete_id(id_: Int) -> Term:
    """The id that the ledger gave to the contract that a summary knows by a negative one."""
    return app(_CONCRETE_ID, (id_,))


@cache
def _stored_payload(program: Program, name: Name, bound: int | None) -> Value:
    return contracts.stored_payload(Machine(program, bound=bound), name, _ID)


class Meanings:
    """Inputs are read off the engine's own symbolic values, so nothing here depends on their names."""

    def __init__(
        self, program: Program, store: Store, summary: Summary, cid: ContractId | None, argument: Value
    ) -> None:
        self._program, self._store, self._bound = program, store, summary.bound
        self.texts = Texts()
        self._facts: dict[tuple[str, tuple[int, ...]], object] = {('""', ()): 0}
        self._unread = {
            id_: contract
            for id_, contract in store.active.items()
            if contract.template.package in program.world.packages
        }
        self._is_closed = len(self._unread) == len(store.active)
        self._new_ids = 0
        self.cut_short = ""
        """A list that is longer than the bound, or that may be, such as the pieces of a text."""
        self._bind(actions.now(), store.time, {})
        self._bind(self_id(), cid.id if cid else 0, {})
        self._bind(summary.argument, argument, {})

    def __call__(self, function: Symbol, args: tuple[int, ...]) -> Scalar | None:
        if args and args[0] in self._unread:
            self._read(args[0])
        fact = self._facts.get((function.name, args))
        if fact is _TOO_LONG:
            raise TooLong(function.name)
        return self._derived(function, args) if fact is None else fact

    def _derived(self, function: Symbol, args: tuple[int, ...]) -> Scalar | None:
        name = function.name
        if function is _CONCRETE_ID or function is ordering.place_of(0).data:
            return args[0] if args[0] >= 0 else None if function is _CONCRETE_ID else concrete_id(args[0])
        if function is contracts.template_of(0).data:
            return 0 if args[0] >= 0 else None
        if name.startswith("new contract!"):
            self._new_ids += 1
            self._facts[name, args] = function.hi - self._new_ids
            return function.hi - self._new_ids
        if self._bound and name.endswith(end := f"[{self._bound - 1}]#present"):
            self.cut_short = name.removesuffix(end)
        if name.startswith("closed "):
            return self._is_closed
        if name.startswith("protocol version >= "):
            return self._store.protocol >= int(name.split()[-1])
        if name.endswith((" has key", " with key")):
            for id_ in list(self._unread):
                self._read(id_)
            return self._facts.get((name, args), False if function.is_bool else None)
        return self._builtin(function, args)

    def _builtin(self, function: Symbol, args: tuple[int, ...]) -> Scalar | None:
        """A number that stands for no string, and a call that fails, leave the symbol free."""
        label = function.name.rstrip("0123456789").rstrip()
        if function.name not in _BUILTINS and label not in _BUILTINS:
            return None
        name, sorts = _BUILTINS.get(function.name) or _BUILTINS[label]
        scale = 0 if function.name in _BUILTINS else int(function.name[len(label) :])
        operands = [
            self.texts.strings.get(arg) if sort == "t" else arg if sort == "i" else Numeric(arg, scale)
            for sort, arg in zip(sorts, (0, *args)[-len(sorts) :], strict=True)
        ]
        if None in operands:
            return None
        m = Machine(self._program, store=self._store)
        result = m.scope(True, lambda: m.apply(builtin(name, 2), tuple(operands))).value
        if type(result) is Optional:
            result = result.present if function.is_bool else result.value
        return units(result)

    def _read(self, id_: int) -> None:
        contract, world = self._unread.pop(id_), self._program.world
        self._bind(contracts.template_of(id_), world.tag(contract.template), {})
        m = Machine(self._program, store=self._store)
        for name in world.versions(contract.template):
            payload = contract.payload
            if name != contract.template:
                payload = m.scope(True, lambda: upgrades.convert(m, contract.payload, TCon(name))).value  # noqa: B023
            if payload is not None:
                self._bind(_stored_payload(self._program, name, self._bound), payload, {_ID: id_})
            if (key := world.template(name).key) is not None:
                converted, fits = upgrades.try_convert(world, contract.key, key.type)
                if fits and (holder := keys._holder(m, name, converted)):
                    self._bind(holder, (True, id_), {})

    def _point(self, leaf: Term, indices: dict[Term, int]) -> tuple[str, tuple[int, ...]]:
        def number(arg: Int) -> int:
            if type(arg) is not Term:
                return arg
            return indices[arg] if arg.vars else self.texts.number(arg.data if type(arg.data) is str else "")

        return leaf.data.name, tuple([number(arg) for arg in leaf.args])

    def _bind(self, symbolic: Value, value: Value, indices: dict[Term, int]) -> None:
        symbolic, kind = forced(symbolic), type(value)
        if type(symbolic) is Term:
            self._facts[self._point(symbolic, indices)] = value
        elif kind is tuple or kind is Record:
            for pair in zip(*[getattr(each, "fields", each) for each in (symbolic, value)], strict=True):
                self._bind(*pair, indices)
        elif kind is Numeric:
            self._bind(symbolic.units, value.units, indices)
        elif kind is ContractId:
            self._bind(symbolic.id, value.id, indices)
        elif kind is Variant:
            self._bind(
                (symbolic.tag, symbolic.payloads[value.tag]), (value.tag, value.payloads[value.tag]), indices
            )
        elif kind is Optional:
            self._bind(symbolic.present, value.present, indices)
            if value.present:
                self._bind(symbolic.value, value.value, indices)
        elif kind not in (int, bool):
            self._bind_items(segments_of(symbolic), segments_of(value), indices)

    def _bind_items(self, segments: Value, items: Value, indices: dict[Term, int]) -> None:
        if type(run := segments[0]) is Repeat:
            self._bind(run.hi, len(items), indices)
            for position, item in enumerate(items):
                self._bind(run.body[0], item, {**indices, run.index: position})
            return
        earlier: list[Term] = []
        for position, segment in enumerate(segments):
            (present,) = [part for part in conjuncts(segment.guard) if part not in earlier]
            earlier.append(present)
            self._bind(present, position < len(items), indices)
            if position < len(items):
                self._bind(segment.items[0], items[position], indices)
        if len(items) > len(segments):
            self._bind(earlier[-1], _TOO_LONG, indices)
            self.cut_short = earlier[-1].data.name
