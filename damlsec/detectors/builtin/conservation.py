"""The detector `conservation`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from certs.terms import Bool, Int, all_, and_, eq, ite, lt, not_, or_, sub
from damlsec.claims.assets import Asset, Holding, change, same_instrument
from damlsec.claims.paths import NUMBERS, show_path
from damlsec.detectors.probes import Probe, is_scaled
from damlsec.detectors.runs import Run
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import TIMES, Trait
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.inference import CARRIER
from damlsec.drafting.queries import apart, is_consuming, keep, overlap, same
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments, units
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves, length, non_empty, total_of

DUST = 10
"""So many last digits are a matter of rounding."""


def rise(h: Holding, moved: Segments, ignored: frozenset[int] = frozenset()) -> Int:
    return change(moved, partial(same_instrument, h, ignored=ignored))


def _has(moved: Segments, sign: int) -> Bool:
    return any_of(moved, lambda h: h.sign == sign)


def _size(number: Int) -> Int:
    return ite(lt(number, 0), sub(0, number), number)


class Movement:
    """What a choice does with one asset."""

    def __init__(self, probe: Probe, asset: Asset, ignored: frozenset[int]) -> None:
        self.probe, self.asset, self.rise = probe, asset, partial(rise, ignored=ignored)
        amounts = [h.amount for h in leaves(probe.run.moved[asset]) if h.sign > 0]
        self.is_scaled = is_scaled(amounts)
        self.sources = probe.mentioned(amounts)
        self.is_single = all(probe.facts.leaf(h.template, h.amount).is_single for h in asset.holders)
        """A list of amounts tends to have an invariant that the state in a counterexample may break."""
        moving = {h.contract.template for h in leaves(probe.run.moved[asset])}
        holder = min([h for h in asset.holders if h.template in moving], key=lambda h: h.evidence == CARRIER)
        self.name = f"{holder.template.name}.{show_path(holder.amount)}"
        held = {f"{h.template}.{show_path(h.amount)}" for h in asset.holders}
        self.is_pure = all(probe.qualified(f) in held for f in self.sources if f.is_stored and f.is_number)
        """Whether no stored number but the holdings' own goes into the new amounts."""

    def some(self, run: Run, sign: int, holds: Callable[[Holding, Segments], Bool]) -> Bool:
        moved = run.moved.get(self.asset, ())
        return any_of(moved, lambda h: h.sign == sign and holds(h, moved))

    def others(self, contracts: Segments) -> Segments:
        return keep(contracts, lambda contract: contract.template not in self.asset.templates)

    def regroups(self, moved: Segments) -> Bool:
        """A split or a merge must balance even if the issuer acts, who may otherwise set any amount."""
        return self.is_pure and lt(2, length(moved))

    def is_unbacked(self, run: Run, h: Holding, gain: Int) -> Bool:
        """Whether a gain is more than the issuer's vouchers that the run consumes could be worth."""
        spent = run.consumed + keep((run.this,), lambda _: run.consumes_this)
        vouchers = keep(self.others(spent), lambda contract: overlap(contract.signatories, h.issuers))

        def worth(contract: Contract) -> Int:
            return total_of(run.all_in(contract, *NUMBERS), lambda number: _size(units(number)))

        is_capped = any(
            field.is_stored and field.is_number for _, fields in self.probe.comparisons for field in fields
        )
        is_chosen = any(field.is_number and not field.is_stored for field in self.sources)
        if self.is_scaled or not (is_chosen and is_capped):
            return and_(lt(DUST if self.is_scaled else 0, gain), not_(non_empty(vouchers)))
        return lt(total_of(vouchers, worth), gain)

    def inflates(self, run: Run) -> Bool:
        def gains(h: Holding, moved: Segments) -> Bool:
            from_holding = or_(_has(moved, -1), run.this.template in self.asset.templates)
            return all_(
                [
                    from_holding,
                    apart(h.issuers, run.controllers),
                    self.is_unbacked(run, h, self.rise(h, moved)),
                ]
            )

        return self.some(run, 1, gains)

    def anyone_mints(self, run: Run) -> Bool:
        if all(field.is_stored for field in self.probe.copied(self.probe.run.controllers)):
            return False
        known = flat_map((run.this, *run.used), run.named)

        def mints(h: Holding, moved: Segments) -> Bool:
            is_stranger = apart(run.controllers, known + h.issuers)
            return all_([non_empty(h.issuers), is_stranger, self.is_unbacked(run, h, self.rise(h, moved))])

        return self.some(run, 1, mints)

    def miscounts(self, run: Run) -> Bool:
        def gains(h: Holding, moved: Segments) -> Bool:
            is_asked = not any(f.is_number and not f.is_stored for f in self.sources)
            by_others = or_(is_asked, not_(subset(run.controllers, h.issuers)))
            return all_(
                [
                    self.regroups(moved),
                    _has(moved, -1),
                    by_others,
                    self.is_unbacked(run, h, self.rise(h, moved)),
                ]
            )

        return self.some(run, 1, gains)

    def balances(self, run: Run) -> Bool:
        return self.some(run, 1, lambda h, moved: and_(lt(0, h.worth), eq(self.rise(h, moved), 0)))

    def is_recorded(self, run: Run) -> Bool:
        """Whether some other new contract has a number that could stand for what is gone."""
        return any_of(self.others(run.created), lambda contract: non_empty(run.all_in(contract, *NUMBERS)))

    def loses_change(self, run: Run) -> Bool:
        """A loss that is just a number in the argument or in another contract is a burn or a fee."""
        stated = run.values_of([field for field in self.probe.arguments if field.is_number])
        remade = {contract.template for contract in self.probe.created}
        spent = keep(
            (run.this, *run.used),
            lambda c: c.template not in remade or c.template not in self.asset.templates,
        )
        stated += flat_map(spent, lambda c: run.all_in(c, *NUMBERS))

        def loses(h: Holding, moved: Segments) -> Bool:
            loss = sub(0, self.rise(h, moved))
            whole = any_of(moved, lambda other: other.sign > 0 and same_instrument(h, other))
            whole = and_(whole, or_(self.regroups(moved), apart(h.issuers, run.controllers)))
            is_unstated = all_of(stated, lambda number: not_(eq(units(number), loss)))
            return all_(
                [whole, lt(0, loss), is_unstated, all_of(moved, lambda other: eq(other.worth, other.amount))]
            )

        return and_(self.some(run, -1, loses), not_(self.is_recorded(run)))

    def destroys(self, run: Run) -> Bool:
        def loses(h: Holding, moved: Segments) -> Bool:
            concerned = h.owners + h.issuers

            def unasked(node: object) -> Bool:
                ends = is_consuming(node) and same(node.contract, h.contract)  # type: ignore[attr-defined]
                return ends is not False and and_(ends, apart(node.controllers, concerned))  # type: ignore[attr-defined]

            is_taken = and_(apart(concerned, run.controllers), any_of(run.summary.actions, unasked))
            return all_([non_empty(h.owners), lt(0, h.worth), is_taken])

        return and_(self.some(run, -1, loses), not_(non_empty(run.created)))


def _doubtful_texts(probe: Probe, asset: Asset) -> dict[int, str]:
    """The texts that may or may not tell instruments apart, unless their names say that they are remarks."""
    holder = asset.holders[0]
    texts = {leaf.path for leaf in probe.facts.leaves(holder.template) if leaf.kind == "TEXT"}
    return {
        slot: show_path(path)
        for slot, path in enumerate(holder.instrument)
        if slot in asset.doubtful and isinstance(path, tuple) and path in texts
        if not vocabulary.mentions(vocabulary.LABEL, *path)
    }


@detector(
    "conservation",
    "Make the outputs add up to the inputs for each issuer and instrument, and archive every input.",
    Trait.CHOICE,
    "supply",
)
def conservation(probe: Probe) -> Iterator[Suspicion]:
    """A choice creates or destroys value.

    For each issuer and instrument, what a choice creates is compared with what it consumes. A gain that the
    issuer did not ask for is inflation, and a loss that nobody asked for is lost change.

    It is quiet for an issuer's mint or burn, a minter that the issuer names, a faucet behind a flag, a fee,
    an owner's own burn, and a coupon that is redeemed.
    """
    for asset in probe.run.moved:
        it = Movement(probe, asset, asset.doubtful)
        gain = partial(
            Suspicion, property=f"created {it.name} <= consumed {it.name}", key=f"gain of {it.name}"
        )
        loss = partial(
            Suspicion, property=f"created {it.name} >= consumed {it.name}", key=f"loss of {it.name}"
        )
        more = f"The choice can create more {it.name} than it consumes"
        yield gain("error", f"{more}, without the issuer.", shows=it.inflates)
        yield gain("error", f"Anyone can create {it.name} in the issuer's name.", shows=it.anyone_mints)
        if texts := _doubtful_texts(probe, asset):
            strict = Movement(probe, asset, asset.doubtful.difference(texts))
            message = (
                f"The choice can rewrite the {' or '.join(texts.values())} of a holding, without the issuer."
            )
            yield gain("warning", message, shows=strict.inflates)
        is_meant = vocabulary.mentions(vocabulary.SUPPLY, vocabulary.verb(probe.entry))
        if not it.is_scaled and not is_meant and all(field.leaf.kind not in TIMES for field in it.sources):
            absent = it.some(probe.run, 1, lambda h, _: apart(h.issuers, probe.run.controllers))
            if (
                probe.can(it.miscounts(probe.run))
                and probe.cannot(absent)
                and probe.can(it.balances(probe.run))
            ):
                yield gain("warning", f"{more}, though it can also balance.", shows=it.miscounts)
            yield loss(
                "error" if it.is_single else "note",
                f"The choice can create less {it.name} than it consumes, and the rest goes nowhere.",
                shows=it.loses_change,
            )
        yield loss(
            "error",
            f"The choice destroys {it.name} though neither its owner nor its issuer acts.",
            shows=it.destroys,
        )
