"""How the contracts of one template are told apart and counted.

A *slot* is a field that is reached through records alone and is no record itself. Two holdings are of
one *kind* if they have the same template and agree on every slot but the amount and the unchecked ones.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TypeAlias

from certs.terms import Int, ite, lt, mul, sub
from damlsec.claims.assets import Holder, amount_of
from damlsec.claims.paths import MAX_PARTS, NUMBERS, Path, field_of, select, template_leaves
from damlsec.claims.specs.types import PARTY, args, describe, scale_of
from damlsec.engine.values.data import (
    Erased,
    Node,
    Numeric,
    Optional,
    Record,
    Value,
    Values,
    Variant,
    forced,
    layout,
    units_at,
)
from damlsec.engine.values.inputs import TEXT
from damlsec.engine.values.sequences import has_repeat, leaves, total_of
from damlsec.errors import BadInput
from damlsec.lf.syntax import TBuiltin, TCon, Type
from damlsec.lf.world import World

Slots: TypeAlias = Mapping[Path, Erased]
"""A value for some slots. One that is missing, or None, is open."""


def slot_types(world: World, type_: Type) -> dict[Path, Type]:
    """A record that holds itself, or one of many nested uses of a record type, is a slot as it is."""
    found: dict[Path, Type] = {}
    stack: list[tuple[Path, Type, tuple[TCon, ...]]] = [((), type_, ())]
    for _ in range(MAX_PARTS):
        if not stack:
            return found
        path, part, inside = stack.pop()
        is_nested = isinstance(part, TCon) and (
            part in inside or [t.name for t in inside].count(part.name) > 2
        )
        if isinstance(part, TCon) and world.data_type(part.name).kind == "record" and not is_nested:
            stack += [((*path, label), t, (*inside, part)) for label, t in reversed(world.members(part))]
        else:
            found[path] = part
    raise BadInput(f"{describe(type_)} has more than {MAX_PARTS:,} parts")


def debt_in(amount: Int) -> Int:
    return ite(lt(amount, 0), sub(0, amount), 0)


def starts(path: Path, prefix: Path) -> bool:
    return path[: len(prefix)] == prefix


def counts_by(holder: Holder, field: Path) -> bool:
    counted = [*holder.numbers, *holder.issuers, *holder.instrument, holder.owner]
    return any(isinstance(each, tuple) and (starts(each, field) or starts(field, each)) for each in counted)


def _without_amount(value: Value, path: Path) -> Value:
    """The same Optional or variant with zero for the number at a path. A list or a map stays as it is."""
    value = forced(value)
    if type(value) is Optional:
        return value if value.value is None else Optional(value.present, _without_amount(value.value, path))
    if type(value) is Record:
        return Record(value.layout, _in_part(value.fields, value.layout.positions[path[0]], path[1:]))
    if type(value) is Variant:
        payloads = _in_part(value.payloads, value.layout.positions[path[0]], path[1:])
        return Variant(value.layout, value.tag, payloads)
    if type(value) is Numeric:
        return Numeric(0, value.scale)
    return value if isinstance(value, Node) else 0


def _in_part(parts: Values, place: int, path: Path) -> Values:
    if parts[place] is None:
        return parts
    return (*parts[:place], _without_amount(parts[place], path), *parts[place + 1 :])


def nested(slots: Slots) -> Erased:
    """The record that has these slots."""
    if () in slots:
        return slots[()]
    labels = tuple(dict.fromkeys([path[0] for path in slots]))
    fields = [nested({p[1:]: v for p, v in slots.items() if p[0] == label}) for label in labels]
    return Record(layout(None, labels), tuple(fields))


class Counting:
    """A template that holds no asset is counted as one whose contracts are each worth 1.

    `asset` numbers the holder's asset, and is None for such a template. Amounts are in units of ten to the
    minus `scale`, which is the finest among the asset's holders.
    """

    def __init__(self, world: World, holder: Holder, asset: int | None = None, scale: int = 0) -> None:
        template_leaves(world, holder.template)  # It refuses a type with too many fields.
        self.holder, self.template, self.asset, self.scale = holder, holder.template, asset, scale
        self.types = slot_types(world, TCon(holder.template))
        self.table: Path | None = None
        """The slot of a map whose entries are holdings apart. Their keys then have a slot of their own."""
        match self.types.get(holder.amount[:-1]):
            case TBuiltin("GENMAP" | "TEXTMAP", (*key, TBuiltin(item))) if item in NUMBERS:
                if holder.amount[-1] == "value" and len(holder.numbers) == 1:
                    self.table = holder.amount[:-1]
                    self.types[(*self.table, "key")] = key[0] if key else TEXT

    @property
    def own_scale(self) -> int:
        """That of the amounts in a `table`."""
        return scale_of(args(self.types[self.table or ()])[-1]) or 0

    @property
    def key_slot(self) -> Path | None:
        return None if self.table is None else (*self.table, "key")

    def slots_at(self, path: Path) -> list[Path]:
        """The slots under a field, or else the one that a longer path goes into."""
        if path in self.types:
            return [path]
        return [s for s in self.types if s != self.key_slot and (starts(s, path) or starts(path, s))]

    @cached_property
    def amount_slots(self) -> list[Path]:
        """Those that the amount is computed from."""
        return list(dict.fromkeys([slot for path in self.holder.numbers for slot in self.slots_at(path)]))

    @cached_property
    def unchecked(self) -> list[Path]:
        return [slot for path in self.holder.unchecked for slot in self.slots_at(path)]

    @cached_property
    def kind_slots(self) -> tuple[Path, ...]:
        """A map's key comes last."""
        aside = {self.holder.amount, self.table, *self.unchecked}
        return tuple([slot for slot in self.types if slot not in aside])

    def _instrument(self) -> Iterator[Path]:
        for path in (*self.holder.issuers, *self.holder.instrument):
            assert isinstance(path, tuple)
            yield from self.slots_at(path)

    @cached_property
    def instrument(self) -> tuple[Path, ...]:
        """The slots of the issuers, and then of `per`."""
        return tuple([slot for slot in self._instrument() if slot in self.kind_slots])

    @cached_property
    def purse(self) -> tuple[Path, ...] | None:
        """The slots of the instrument and of the owner, if a holding is one number of one party.

        A list of amounts could hide a debt beside a credit.
        """
        owner, numbers = self.holder.owner, self.holder.numbers
        is_plain = len(numbers) <= 1 and all(
            path in self.types and scale_of(self.types[path]) is not None for path in numbers
        )
        if not is_plain or owner is None or self.types.get(owner) != PARTY:
            return None
        return (*self.instrument, owner)

    def read(self, payload: Value) -> dict[Path, Value]:
        return {slot: field_of(payload, slot) for slot in self.types if slot != self.key_slot}

    def kind(self, slots: Slots) -> Values:
        def value(slot: Path) -> Value:
            found, amount = slots.get(slot), self.holder.amount
            holds_amount = found is not None and starts(amount, slot)
            return _without_amount(found, amount[len(slot) :]) if holds_amount else found

        return tuple([value(slot) for slot in self.kind_slots])

    def _numbers(self, slots: Slots) -> Value:
        return nested({slot: slots[slot] for slot in self.amount_slots}) if self.amount_slots else None

    def debt(self, slots: Slots) -> Int:
        """Several amounts in one contract are taken one by one, so that credit hides no debt."""
        amounts = select(self._numbers(slots), self.holder.amount) if len(self.holder.numbers) == 1 else ()
        if not has_repeat(amounts) and len(list(leaves(amounts))) < 2:
            return debt_in(self.amount(slots))
        return total_of(amounts, lambda amount: debt_in(units_at(amount, self.scale)))

    def amount(self, slots: Slots) -> Int:
        """The slots must include `amount_slots`."""
        payload = self._numbers(slots)
        amount, _, scale = amount_of(self.holder, payload)
        return mul(amount, 10 ** (self.scale - scale))
