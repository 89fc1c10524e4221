"""Assets: the numbers that bear value, whose they are, and which of them add up."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from certs.terms import Bool, Int, all_, and_, ite, lt, mul, not_, sub
from damlsec.claims.paths import Path, field_of, select, show_path
from damlsec.engine.core.effects import Contract, Create, Exercise, nodes
from damlsec.engine.loops import shapes
from damlsec.engine.summary import Summary
from damlsec.engine.values.data import Node, Numeric, Segments, Value
from damlsec.engine.values.measures import is_bool
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.sequences import flat_map, has_repeat, is_plain, leaves, total_of
from damlsec.lf.syntax import Location, Name

Slot = Path | str | None
"""Where a holder keeps one part of the instrument: in a field, as a constant text, or nowhere."""


@dataclass(frozen=True)
class Holder:
    """A template that holds some of an asset: `amount`, less what `paid_out` says is gone.

    `paid_out` is a number, or a flag beside each amount in a list.
    """

    template: Name
    amount: Path
    issuers: tuple[Path, ...] = ()
    owner: Path | None = None
    instrument: tuple[Slot, ...] = ()
    paid_out: Path | None = None
    evidence: str = "declared"

    def __str__(self) -> str:
        """As a spec declares it."""
        fields = [
            show_path(slot)
            for slot in self.instrument
            if isinstance(slot, tuple) and slot not in self.issuers
        ]
        return "".join(
            [
                f"{self.template}.{show_path(self.amount)}",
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
    A consumed contract that its issuers did not sign is worth 0, since anyone could have made it.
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


def _units(number: Value) -> Int:
    return number.units if type(number) is Numeric else number


def _positive(amount: Int) -> Int:
    return ite(lt(0, amount), amount, 0)


def _unflagged(payload: Value, amount: Path, flag: Path) -> Segments:
    def left(item: Value) -> Segments:
        return when(not_(field_of(item, flag[-1:])), select(item, amount[len(flag) - 1 :]))

    return flat_map(select(payload, flag[:-1]), left)


def holding_of(holder: Holder, contract: Contract, sign: int, location: Location | None = None) -> Holding:
    payload = contract.payload
    numbers, gone = (
        select(payload, holder.amount),
        select(payload, holder.paid_out) if holder.paid_out else (),
    )
    if holder.paid_out and any(type(each) is not Numeric and is_bool(each) for each in leaves(gone)):
        numbers, gone = _unflagged(payload, holder.amount, holder.paid_out), ()
    amount = sub(total_of(numbers, _units), total_of(gone, _units))
    worth = _positive(amount) if gone else total_of(numbers, lambda number: _positive(_units(number)))
    scale = next((number.scale for number in leaves(numbers) if type(number) is Numeric), 0)
    issuers = tuple([party for path in holder.issuers for party in select(payload, path)])
    if sign < 0:
        worth = ite(subset(issuers, contract.signatories), worth, 0)
    instrument = [field_of(payload, slot) if isinstance(slot, tuple) else slot for slot in holder.instrument]
    owners = select(payload, holder.owner) if holder.owner else ()
    return Holding(sign, contract, amount, worth, scale, issuers, owners, tuple(instrument), location)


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
        return tuple([holding_of(holder, node.contract, sign, node.location) for holder in holders])

    found = flat_map(summary.actions, of)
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
