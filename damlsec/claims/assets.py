"""Assets: the numbers that bear value, whose they are, and which of them add up."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from certs.terms import Bool, Int, all_, and_, ite, lt, mul, not_, sub
from damlsec.claims.paths import Path, field_of, select, show_path
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Contract, Create, Exercise, nodes
from damlsec.engine.loops import shapes
from damlsec.engine.values import maps
from damlsec.engine.values.data import (
    Erased,
    List,
    Map,
    Node,
    Numeric,
    Record,
    Segments,
    Value,
    forced,
    units_at,
)
from damlsec.engine.values.measures import is_bool
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.sequences import flat_map, has_repeat, is_plain, leaves, sifted, total_of
from damlsec.lf.syntax import Location, Name

Slot = Path | str | None
"""Where a holder keeps one part of the instrument: in a field, as a constant text, or nowhere."""


@dataclass(frozen=True)
class Holder:
    """A template that holds some of an asset: `amount` and the `added` numbers, less `paid_out`.

    With no `amount`, each contract is worth 1. `paid_out` is a number, or a flag beside each amount in a
    list. `inner` is where the template has a payload of the asset's first template, if it has one.
    """

    template: Name
    amount: Path
    issuers: tuple[Path, ...] = ()
    owner: Path | None = None
    instrument: tuple[Slot, ...] = ()
    paid_out: Path | None = None
    evidence: str = "declared"
    added: tuple[Path, ...] = ()
    unchecked: tuple[Path, ...] = ()
    inner: Path | None = None

    @property
    def numbers(self) -> list[Path]:
        """The places that the amount is computed from."""
        return [path for path in (self.amount, *self.added, self.paid_out) if path]

    def __str__(self) -> str:
        """As a spec declares it."""
        fields = [
            show_path(slot)
            for slot in self.instrument
            if isinstance(slot, tuple) and slot not in self.issuers
        ]
        return "".join(
            [
                show_path((str(self.template), *self.amount)),
                f" plus {', '.join(map(show_path, self.added))}" if self.added else "",
                f" less {show_path(self.paid_out)}" if self.paid_out else "",
                f" issued by {', '.join(map(show_path, self.issuers))}" if self.issuers else "",
                f" owned by {show_path(self.owner)}" if self.owner else "",
                f" per {', '.join(fields)}" if fields else "",
            ]
        )


@dataclass(frozen=True)
class Asset:
    """All holders have as many slots. `doubtful` numbers those that may be no part of the instrument.

    `shared` are end points that other assets have too. A contract of one counts only when it is
    created by a choice that consumes this asset.
    """

    holders: tuple[Holder, ...]
    doubtful: frozenset[int] = frozenset()
    shared: frozenset[Name] = frozenset()

    @cached_property
    def templates(self) -> frozenset[Name]:
        return frozenset(holder.template for holder in self.holders)


@dataclass(slots=True, eq=False)
class Holding(Node):
    """A contract that a run creates (`sign` 1) or consumes (-1).

    `amount` is in units of 10^-`scale`. `worth` is the same with negative parts counted as 0.
    """

    sign: int
    contract: Contract
    amount: Int
    worth: Int
    scale: int
    issuers: Segments
    owners: Segments
    instrument: tuple[Value, ...]
    location: Location | None


def _positive(amount: Int) -> Int:
    return ite(lt(0, amount), amount, 0)


def _unflagged(payload: Value, amount: Path, flag: Path) -> Segments:
    def left(item: Erased) -> Segments:
        return when(not_(field_of(item, flag[-1:])), select(item, amount[len(flag) - 1 :]))

    return flat_map(select(payload, flag[:-1]), left)


def _net(numbers: Segments, gone: Segments = ()) -> tuple[Int, Int, int]:
    scale = max([each.scale for each in leaves(numbers + gone) if type(each) is Numeric], default=0)
    scaled = partial(units_at, scale=scale)
    amount = sub(total_of(numbers, scaled), total_of(gone, scaled))
    return amount, _positive(amount) if gone else total_of(numbers, lambda n: _positive(scaled(n))), scale


def amount_of(holder: Holder, payload: Value) -> tuple[Int, Int, int]:
    """A contract's amount, the same with negative parts counted as 0, and the scale of both."""
    if not holder.amount:
        return 1, 1, 0
    numbers = select(payload, holder.amount)
    gone = select(payload, holder.paid_out) if holder.paid_out else ()
    if holder.paid_out and any(type(each) is not Numeric and is_bool(each) for each in leaves(gone)):
        numbers, gone = _unflagged(payload, holder.amount, holder.paid_out), ()
    return _net(numbers + tuple([each for path in holder.added for each in select(payload, path)]), gone)


def _value_at(payload: Value, path: Path) -> Value:
    """A path that goes through more than records gives the list of what is there."""
    for depth, label in enumerate(path):
        if type(payload := forced(payload)) is not Record:
            return List(select(payload, path[depth:]))
        payload = payload[label]
    return payload


def holding_of(holder: Holder, contract: Contract, sign: int, location: Location | None = None) -> Holding:
    """The whole contract, with all the entries of a map taken together."""
    payload = contract.payload
    amount, worth, scale = amount_of(holder, payload)
    issuers = tuple([party for path in holder.issuers for party in select(payload, path)])
    instrument = [_value_at(payload, slot) if isinstance(slot, tuple) else slot for slot in holder.instrument]
    owners = select(payload, holder.owner) if holder.owner else ()
    return Holding(sign, contract, amount, worth, scale, issuers, owners, tuple(instrument), location)


def _apart(holder: Holder, whole: Holding) -> Segments:
    """One holding for each entry of a map of amounts, if its keys are owners or instruments."""
    key = (*holder.amount[:-1], "key")
    if key not in (holder.owner, *holder.instrument):
        return (whole,)
    table = _value_at(whole.contract.payload, key[:-1])
    if type(table) is not Map:
        return (whole,)

    def entry(pair: Erased) -> Segments:
        amount, worth, scale = _net(pair[1:])
        slots = zip(holder.instrument, whole.instrument, strict=True)
        instrument = tuple([pair[0] if slot == key else value for slot, value in slots])
        owners = pair[:1] if holder.owner == key else whole.owners
        return (
            replace(whole, amount=amount, worth=worth, scale=scale, owners=owners, instrument=instrument),
        )

    return flat_map(maps.unsorted_entries(table), entry)


def _sign(node: Any) -> int:
    return 1 if type(node) is Create else -1 if type(node) is Exercise and node.consuming else 0


def holdings(asset: Asset, summary: Summary) -> Segments:
    """What a run creates and consumes of an asset, all in the finest unit among them."""

    own = asset.templates - asset.shared
    if asset.shared and not any(_sign(n) < 0 and n.contract.template in own for n in nodes(summary.effects)):
        asset = Asset(tuple([holder for holder in asset.holders if holder.template in own]))

    def of(node: Any) -> Segments:
        sign = _sign(node)
        counts = sign > 0 or (sign < 0 and node.contract.template in own)
        holders = [h for h in asset.holders if h.template == node.contract.template] if counts else []
        parts = [_apart(h, holding_of(h, node.contract, sign, node.location)) for h in holders]
        return tuple([segment for part in parts for segment in part])

    found = flat_map(
        sifted(summary.actions, lambda n: _sign(n) and n.contract.template in asset.templates), of
    )
    scales = {holding.scale for holding in leaves(found)}
    if len(scales) < 2:
        return found

    def rescaled(h: Holding) -> Segments:
        factor = 10 ** (max(scales) - h.scale)
        return (replace(h, amount=mul(h.amount, factor), worth=mul(h.worth, factor), scale=max(scales)),)

    return flat_map(found, rescaled)


def same_parties(a: Segments, b: Segments) -> Bool:
    """A fixed row of parties, such as an operator and a registrar, must agree place by place."""
    if len(a) == len(b) and is_plain(a) and is_plain(b):
        return equal(a, b)
    return and_(subset(a, b), subset(b, a))


def same_instrument(a: Holding, b: Holding, ignored: frozenset[int] = frozenset()) -> Bool:
    """Whether two holdings add up: they have one issuer and one instrument."""
    slots = [
        pair for slot, pair in enumerate(zip(a.instrument, b.instrument, strict=True)) if slot not in ignored
    ]
    alike = [x is y or (x is not None and y is not None and equal(x, y)) for x, y in slots]
    return all_([same_parties(a.issuers, b.issuers), *alike])


def _is_flat(shape: shapes.Shape) -> bool:
    if isinstance(shape, shapes.Parts):
        return all(map(_is_flat, shape.children))
    return shape is None or isinstance(shape, shapes.Leaf)


def same_purse(a: Holding, b: Holding) -> Bool:
    return and_(same_instrument(a, b), same_parties(a.owners, b.owners))


def any_kind(moved: Segments, *, with_owners: bool = False) -> Holding | None:
    """A holding whose issuers and instrument are fresh, and so stand for those of any of these.

    Where there are loops, it lets one sum serve every holding.
    """
    found = [h if with_owners else replace(h, owners=()) for h in leaves(moved)]
    forms = {(len(h.issuers), len(h.owners), *[slot is None for slot in h.instrument]) for h in found}
    if not has_repeat(moved) or len(forms) > 1 or not all(is_plain(h.issuers + h.owners) for h in found):
        return None
    shape = None
    for h in found:
        shape = shapes.widen(shape, (h.issuers, h.owners, h.instrument))
    if not _is_flat(shape):
        return None
    issuers, owners, instrument = shapes.arbitrary_of(shape)
    return replace(found[0], issuers=issuers, owners=owners, instrument=instrument)  # type: ignore[no-any-return]


def change(moved: Segments, counts: Callable[[Holding], Bool], *, signed: bool = False) -> Int:
    """How much the total of the holdings that count rises."""

    def part(h: Holding) -> Int:
        return mul(h.sign, ite(counts(h), h.amount if signed else h.worth, 0))

    return total_of(moved, part)
