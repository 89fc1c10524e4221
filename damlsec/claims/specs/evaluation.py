"""The value of a core in a run. In a concrete run it is a constant."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Protocol

from certs.terms import (
    SUM,
    Bool,
    Int,
    add,
    all_,
    and_,
    any_,
    app,
    bounds,
    eq,
    ite,
    le,
    mul,
    not_,
    or_,
    round_div,
    sub,
    symbol,
    term_count,
)
from damlsec.claims.specs import engine_calls, stored
from damlsec.claims.specs.coerced_ids import Ties, is_coerced
from damlsec.claims.specs.core import STORED_VIEW, Core
from damlsec.claims.specs.ledger import Before
from damlsec.claims.specs.native import DAY
from damlsec.claims.specs.runs import Run, set_of
from damlsec.claims.specs.types import Kind
from damlsec.engine.builtins import numbers, texts
from damlsec.engine.commands.codec import Codec, Json
from damlsec.engine.loops.folds import fold
from damlsec.engine.values import maps, ordering
from damlsec.engine.values.data import (
    EMPTY_MAP,
    NIL,
    NONE,
    OPAQUE,
    UNIT,
    ContractId,
    Erased,
    List,
    Map,
    Numeric,
    Optional,
    Record,
    Segments,
    Value,
    Values,
    construct,
    forced,
    layout,
    units,
)
from damlsec.engine.values.limits import MAX_TERMS, Unsupported
from damlsec.engine.values.measures import within
from damlsec.engine.values.merging import merge_all, when
from damlsec.engine.values.sequences import (
    any_of,
    find,
    flat_map,
    is_plain,
    leaves,
    length,
    non_empty,
    numbered,
    repeat_of,
    reverse,
    total_of,
)
from damlsec.engine.values.stable_packages import struct

MAX_BITS = 4_096


class Ledger(Protocol):
    """The active contracts at some moment."""

    def every(self, kind: Kind) -> Segments: ...

    def active(self, kind: Kind, cid: ContractId) -> Segments: ...


@dataclass(slots=True)
class Evaluation:
    """`given` holds the values of the leaves that a clause's owner supplies, by operation and data."""

    run: Run
    limit: int
    given: Mapping[tuple[str, Any], Value] = field(default_factory=dict)
    steps: int = 0
    terms: int = field(default_factory=term_count)
    ledger: Ledger | None = None
    """What an invariant reads."""
    ties: Ties = field(default_factory=Ties)

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.limit or term_count() - self.terms > MAX_TERMS:
            raise Unsupported("limit", f"a rule takes more than {self.limit:,} steps to evaluate")

    def value(self, core: Core, env: Values = ()) -> Erased:
        self.spend(1)
        if core.op in _FORMS:
            found = _FORMS[core.op](self, core, env)
        elif core.op in _OPERATIONS:
            operands = [self.value(operand, env) for operand in core.operands]
            cost = 1
            for operand in operands * (1 + (core.op in ("distinct", "keys", "entries"))):
                cost *= max(1, _size(operand))
            self.spend(cost if core.op != "append" else sum(map(_size, operands)))
            found = _OPERATIONS[core.op](core.data, *operands)
        else:
            found = self.given[core.op, core.data]
        if found is None or found is OPAQUE:
            raise Unsupported("construct", "a rule reads a value that the summary does not follow")
        return found

    def stored_id(self, core: Core, env: Values) -> ContractId:
        """An id, for reading the contract that had it before the run."""
        return stored.from_before(self.run, core, self.value(core, env))

    def view_fails(self, core: Core, env: Values = ()) -> Bool:
        """That evaluating a core comes to an `active` contract whose view fails, or whose id is coerced."""
        if STORED_VIEW not in core.reads:
            return False
        self.spend(1)
        if core.op in ("and", "when"):
            return self.view_fails_in_turn(core.operands, env)
        if core.op == "case":
            return self._view_fails_in_arms(core.operands, env)
        if core.op in ("any", "flat"):
            source, body = core.operands
            items = self.value(source, env).items
            inside = any_of(items, lambda item: self.view_fails(body, (*env[: core.data], item)))
            return or_(self.view_fails(source, env), inside)
        own = core.op == "active" and self._read_fails(core, self.value(core.operands[0], env))
        inputs = core.operands[:2] if core.op == "fold" else core.operands
        return any_([own, *[self.view_fails(operand, env) for operand in inputs]])

    def _read_fails(self, active: Core, cid: ContractId) -> Bool:
        view = active.data.interface is not None and self.run.active(active.data, cid)[1]
        return or_(view, active.is_as_declared and is_coerced(self.run, self.ties, active.data, cid))

    def _view_fails_in_arms(self, arms: Sequence[Core], env: Values) -> Bool:
        """`arms` are a test and its result, and so on."""
        fails = self.view_fails_in_turn(arms[:2], env)
        if len(arms) == 2 or (holds := self.value(arms[0], env)) is True:
            return fails
        return or_(fails, and_(not_(holds), self._view_fails_in_arms(arms[2:], env)))

    def view_fails_in_turn(self, cores: Sequence[Core], env: Values = ()) -> Bool:
        """The same of several cores, each of which is evaluated only where those before it are true."""
        first, *rest = cores
        fails = self.view_fails(first, env)
        if not any(STORED_VIEW in core.reads for core in rest) or (holds := self.value(first, env)) is False:
            return fails
        return or_(fails, and_(holds, self.view_fails_in_turn(rest, env)))


def _size(value: Value) -> int:
    items = value.items if type(value) is List else value.writes if type(value) is Map else ()
    return sum(1 for _ in leaves(items))


# Forms, which decide what to evaluate. A payload is read only after the test of its constructor.


def _and(e: Evaluation, core: Core, env: Values) -> Bool:
    parts = []
    for operand in core.operands:
        parts.append(e.value(operand, env))
        if parts[-1] is False:
            return False
    return all_(parts)


def _case(e: Evaluation, core: Core, env: Values) -> Erased:
    arms = []
    for test, result in zip(core.operands[::2], core.operands[1::2], strict=True):
        if (holds := e.value(test, env)) is not False:
            arms.append((holds, e.value(result, env)))
        if holds is True:
            break
    return merge_all(arms)


def _when(e: Evaluation, core: Core, env: Values) -> List:
    holds = e.value(core.operands[0], env)
    return NIL if holds is False else List(when(holds, e.value(core.operands[1], env).items))


def _body(e: Evaluation, core: Core, env: Values) -> Callable[[Value], Erased]:
    """An expanded operand keeps the levels of where it was written, and uses no variable beyond them."""
    return lambda item: e.value(core.operands[1], (*env[: core.data], item))


def _any(e: Evaluation, core: Core, env: Values) -> Bool:
    return any_of(e.value(core.operands[0], env).items, _body(e, core, env))


def _flat(e: Evaluation, core: Core, env: Values) -> List:
    body = _body(e, core, env)

    def expand(item: Value) -> Segments:
        found = body(item)
        e.spend(_size(found))
        return found.items  # type: ignore[no-any-return]

    return List(flat_map(e.value(core.operands[0], env).items, expand))


def _active(e: Evaluation, core: Core, env: Values) -> List:
    e.spend(1_000)
    cid = e.value(core.operands[0], env)
    return List(e.ledger.active(core.data, cid) if e.ledger else e.run.active(core.data, cid)[0])


def _all(e: Evaluation, core: Core, _: Values) -> List:
    e.spend(1_000)
    return List((e.ledger or Before(e.run)).every(core.data))


def _builtin(e: Evaluation, core: Core, env: Values) -> Erased:
    operands = tuple([e.value(operand, env) for operand in core.operands])
    e.spend(100 + sum([len(each) for each in operands if type(each) is str]) // 100)
    return engine_calls.builtin(e.run, core, operands)


def _key_taken(e: Evaluation, core: Core, env: Values) -> Bool:
    e.spend(1_000)
    return engine_calls.is_key_taken(e.run, core.data, e.value(core.operands[0], env))


def _range(e: Evaluation, core: Core, env: Values) -> List:
    """The numbers from the first operand up to the second, but for those below 0."""
    start, stop = [e.value(operand, env) for operand in core.operands]
    if e.run.is_cut and not (isinstance(start, int) and isinstance(stop, int)):
        lo = ite(le(0, start), start, 0)
        return List(repeat_of(lo, ite(le(lo, stop), stop, lo), lambda i: (i,)))
    least, most = max(bounds(start)[0] or 0, 0), bounds(stop)[1]
    e.spend(e.limit + 1 if most is None else max(most - least, 0))
    return List(tuple([s for n in range(least, most or 0) for s in when(within(start, n, stop), (n,))]))


def _fold(e: Evaluation, core: Core, env: Values) -> Erased:
    """The engine folds, so that a loop of the code and the same loop of a spec give the same term."""
    source, start, body = core.operands
    items, initial = e.value(source, env).items, e.value(start, env)

    def step(so_far: Value, item: Value) -> Erased:
        return e.value(body, (*env[: core.data], item, so_far))

    outcome = e.run.evaluate(lambda m: fold(m, items, initial, step))
    if outcome.ok is not True:
        raise Unsupported("construct", "a fold of a rule cannot be followed")
    folded: Erased = outcome.value
    return folded


def _view(e: Evaluation, core: Core, env: Values) -> Erased:
    e.spend(1_000)
    return stored.view(e.run, core.data, e.stored_id(core.operands[0], env))


def _signers(e: Evaluation, core: Core, env: Values) -> Erased:
    (view,) = core.operands
    e.spend(1_000)
    return stored.signers(e.run, view.data, e.stored_id(view.operands[0], env))


def _write_all(e: Evaluation, core: Core, env: Values) -> Erased:
    """Of two writes to one key, the later wins."""
    table, items = [e.value(operand, env) for operand in core.operands]

    def write(item: Erased) -> Segments:
        if core.op == "delete all":
            return ((item, NONE),)
        key, value = (item, UNIT) if core.data == "keys" else forced(item).fields
        return ((key, Optional(True, value)),)

    writes = flat_map(items.items, write)
    e.spend(_size(items) * (1 + _size(items) + _size(table)))
    if not is_plain(writes):
        return Map(reverse(writes) + table.writes)
    return reduce(lambda so_far, each: maps.write(so_far, *each), writes, table)


def _item_at(e: Evaluation, core: Core, env: Values) -> Erased:
    items, position = [e.value(operand, env) for operand in core.operands]
    e.spend(_size(items))
    return stored.item(e.run, core, items, position)


class _UnknownIds(Codec):
    """Nobody knows which contract a ledger gives an id to. It may be one that the run creates."""

    def read_id(self, json: Json) -> ContractId:
        return ContractId(app(symbol(f"contract id {super().read_id(json).id}")))


def _decoded(e: Evaluation, core: Core, _: Values) -> Erased:
    type_, text = core.data
    codec = _UnknownIds(e.run.world) if e.run.is_cut else Codec(e.run.world)
    return codec.read(type_, json.loads(text))


_FORMS: dict[str, Callable[[Evaluation, Core, Values], Value]] = {
    "variable": lambda _, core, env: env[core.data],
    "decoded": _decoded,
    "and": _and,
    "case": _case,
    "when": _when,
    "any": _any,
    "flat": _flat,
    "view": _view,
    "signers": _signers,
    "insert all": _write_all,
    "delete all": _write_all,
    "range": _range,
    "fold": _fold,
    "item at": _item_at,
    "new id": lambda e, core, env: e.value(core.operands[0], env),
    "active": _active,
    "all": _all,
    "builtin": _builtin,
    "key taken": _key_taken,
    "stored": lambda e, core, env: stored.payload(e.run, core.data, e.stored_id(core.operands[0], env)),
    "created": lambda e, core, _: stored.created(e.run, core.data),
    "consumed": lambda e, core, _: stored.consumed(e.run, core.data),
    "is of": lambda e, core, env: stored.is_of(e.run, core.data, e.stored_id(core.operands[0], env)),
    "content": lambda e, core, env: stored.content(e.run, core, e.value(core.operands[0], env)),
}


# Operations, which are given their data and the values of their operands


def _update(label: str, record: Value, value: Value) -> Record:
    record = forced(record)
    place = record.layout.positions[label]
    return Record(record.layout, (*record.fields[:place], value, *record.fields[place + 1 :]))


def _is(label: str, value: Erased) -> Bool:
    if type(value) is Optional:
        present = value.value is not None and value.present
        return present if label == "Some" else not_(present)
    tag = value.layout.positions[label]
    return value.payloads[tag] is not None and eq(value.tag, tag)


def _payload(label: str, value: Erased) -> Erased:
    if type(value) is Optional:
        return value.value if label == "Some" else UNIT
    return value.payloads[value.layout.positions[label]]


def _multiply(_: None, a: Int, b: Int) -> Int:
    product = mul(a, b)
    factors = product.data[0] if getattr(product, "op", None) is SUM else ()  # type: ignore[union-attr]
    if any(abs(n or 0).bit_length() > MAX_BITS for n in (*bounds(product), *factors)):
        raise Unsupported("limit", f"a rule computes a number of more than {MAX_BITS:,} bits")
    return product


def _quotient(_: None, a: Int, b: Int) -> Int:
    return numbers.signed_quotient(a, b, round_div)


def _keys(use: str, table: Erased) -> List:
    if use == "repeats":
        return List(flat_map(maps.unsorted_entries(table), lambda pair: pair[:1]))
    return List(maps.keys(table) if use == "order" else maps.key_set(table))


def _entries(use: str, table: Erased) -> List:
    pairs = {"order": maps.entries, "repeats": maps.unsorted_entries, "members": maps.entry_set}[use](table)
    return List(flat_map(pairs, lambda pair: (struct(_1=pair[0], _2=pair[1]),)))


def _tuple(_: None, *parts: Value) -> Record:
    return Record(layout(None, tuple([f"_{n + 1}" for n in range(len(parts))])), parts)


_OPERATIONS: dict[str, Callable[..., Value]] = {
    "constant": lambda value: value,
    "field": lambda label, record: forced(record)[label],
    "cast": lambda _, id_: id_,
    "update": _update,
    "tuple": _tuple,
    "empty map": lambda _: EMPTY_MAP,
    "none": lambda _: NONE,
    "some": lambda _, value: Optional(True, value),
    "construct": lambda data, *payload: construct(layout(*data[:2]), data[1].index(data[2]), *payload),
    "is": _is,
    "payload": _payload,
    "not": lambda _, a: not_(a),
    "equal": lambda _, a, b: ordering.equal(a, b),
    "less": lambda _, a, b: ordering.less(a, b),
    "units": lambda _, number: number.units,
    "numeric": lambda scale, units: Numeric(units, scale),
    "add": lambda _, a, b: add(a, b),
    "subtract": lambda _, a, b: sub(a, b),
    "multiply": _multiply,
    "quotient": _quotient,
    "truncated": lambda _, a, b: numbers.signed_quotient(a, b, numbers.truncated),
    "date": lambda _, time: numbers.signed_quotient(time, DAY, numbers.truncated),
    "since epoch": lambda _, point: point,
    "join": lambda _, a, b: texts.append(a, b),
    "record": lambda data, *fields: Record(layout(*data), fields),
    "insert": lambda _, table, key, value=UNIT: maps.write(table, key, Optional(True, value)),
    "delete": lambda _, table, key: maps.write(table, key, NONE),
    "list": lambda _, *items: List(items),
    "append": lambda _, a, b: List(a.items + b.items),
    "optional items": lambda _, a: NIL if a.value is None else List(when(a.present, (a.value,))),
    "indexed": lambda _, a: List(flat_map(numbered(a.items), lambda pair: (_tuple(None, *pair),))),
    "reverse": lambda _, a: List(reverse(a.items)),
    "first": lambda _, a: find(a.items, lambda _: True),
    "last": lambda _, a: find(reverse(a.items), lambda _: True),
    "keys": _keys,
    "entries": _entries,
    "lookup": lambda _, table, key: maps.lookup(table, key),
    "set": lambda _, a: set_of(a.items),
    "subset": lambda _, a, b: ordering.subset(a.items, b.items),
    "same members": lambda _, a, b: and_(
        ordering.subset(a.items, b.items), ordering.subset(b.items, a.items)
    ),
    "distinct": lambda _, a: not_(maps.has_duplicate(a.items, ordering.equal)),
    "null": lambda _, a: not_(non_empty(a.items)),
    "count": lambda _, a: length(a.items),
    "total": lambda _, a: total_of(a.items, units),
}
