"""What the other choices of a package tell about a template."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from certs.pools import pool_cache
from certs.terms import Bool, Int, Substitution, Term, conjuncts, lt, not_
from damlsec.claims.assets import Asset, Holder
from damlsec.claims.paths import NUMBERS, Leaf, Path, field_of, type_at
from damlsec.drafting.assets.evidence import CHANGE, NAMES
from damlsec.drafting.assets.flows import Creation, Flow, Place
from damlsec.drafting.assets.guess import guess_assets, is_carrier
from damlsec.drafting.harms.reading import Inputs, Reading, comes_from, inputs
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.engine.values.data import Value
from damlsec.engine.values.origins import Aspect, Source, origin_of
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import Entry

_SAMPLE = 10**13


class Habits:
    def __init__(self, session: GuessingSession, assets: Sequence[Asset]) -> None:
        self.session, self.survey = session, session.survey
        self.assets = [self._in_all_versions(asset) for asset in assets]
        self.asset = {holder.template: asset for asset in self.assets for holder in asset.holders}
        self.holder = {holder.template: holder for asset in self.assets for holder in asset.holders}

    def _in_all_versions(self, asset: Asset) -> Asset:
        world = self.session.world

        def fits(holder: Holder) -> bool:
            paths = [*holder.numbers, holder.owner, *holder.issuers, *holder.instrument]
            return all(type_at(world, TCon(holder.template), p) for p in paths if isinstance(p, tuple))

        each = [replace(h, template=name) for h in asset.holders for name in world.versions(h.template)]
        return Asset(tuple({holder.template: holder for holder in each if fits(holder)}.values()))

    def choices(self, template: Name) -> list[Flow]:
        """The template's own, apart from `Archive`."""
        own = [flow for flow in self.survey.uses[template] if flow.root == template]
        return [flow for flow in own if flow.summary.entry.choice != "Archive"]

    def owners_choices(self, holder: Holder) -> list[Flow]:
        place = holder.template, holder.owner
        return [flow for flow in self.choices(holder.template) if place in flow.controllers]

    def usual_guards(self, holder: Holder) -> set[Bool]:
        """What a holding must meet for its owner to use it."""
        return {guard for flow in self.owners_choices(holder) for guard in conjuncts(flow.summary.ok)}

    def transfer_guards(self, holder: Holder) -> list[Bool]:
        """What a holding must meet for some choice by which its owner passes it on."""
        flows = [flow for flow in self.owners_choices(holder) if _passes_on(flow, holder)]
        return [guard for flow in flows for guard in conjuncts(flow.summary.ok)]

    def must_agree(self, holder: Holder, parties: Path) -> bool:
        """Whether the parties in a field control each choice by which an owner passes a holding on."""
        flows = [flow for flow in self.owners_choices(holder) if _passes_on(flow, holder)]
        return bool(flows) and all((holder.template, parties) in flow.controllers for flow in flows)

    def is_set_only_by_others(self, holder: Holder, path: Path) -> bool:
        """Whether some choice changes a field, and none that the owner controls alone."""
        recreations = self.survey.recreations(holder.template)
        setting = [flow for flow, made in recreations if not made.keeps(path)]
        return bool(setting) and all(
            flow.controllers != {(holder.template, holder.owner)} for flow in setting
        )

    def blocks_owner(self, holder: Holder, field: Inputs) -> bool:
        return any(_among(field, _reading(flow).tested) for flow in self.owners_choices(holder))

    def matters(self, template: Name, field: Inputs) -> bool:
        """Whether a field decides who can use a contract, or when, or for how much."""
        return any(
            _among(field, _reading(flow).tested | inputs(flow.summary.controllers))
            for flow in self.survey.uses[template]
        )

    def needs_leave_to_set(self, holder: Holder, field: Path, is_wanted: Callable[[Value], bool]) -> bool:
        """Whether each choice that does little but set a field so needs a time or another party."""
        owner = {(holder.template, holder.owner)}
        setting = [
            flow
            for flow, made in self.survey.recreations(holder.template)
            if is_wanted(field_of(made.contract.payload, field))
            and all(made.keeps(path) for path in (holder.amount, holder.owner) if path)
        ]
        free = [flow for flow in setting if flow.controllers == owner and len(flow.used) == 1]
        return all(_reading(flow).waited is not False for flow in free)

    def _places(self, value: Value) -> frozenset[Place]:
        return self.survey.origins.sources(inputs(value))

    def _tests(self, flow: Flow) -> frozenset[Place]:
        return self.survey.origins.sources(_reading(flow).tested)

    def is_counted(self, template: Name, leaf: Leaf, entry: Entry) -> bool:
        """Whether another choice compares a number, or the length of a list."""
        aspect = Aspect.VALUE if leaf.is_single else Aspect.LENGTH
        flows = [flow for flow in self.choices(template) if flow.summary.entry != entry]
        readings = [_reading(flow) for flow in flows if flow.creations]
        return any(
            (origin.source, origin.outer_labels, origin.aspect) == (Source.PAYLOAD, leaf.field, aspect)
            for reading in readings
            for origin in map(origin_of, reading.counted)
        )

    def lets_mint(self, template: Name, party: Path) -> bool:
        """Whether a choice tests a field, and then makes any amount out of nothing."""

        def is_any_amount(made: Creation) -> bool:
            amount = self.holder[made.template].amount if made.template in self.tokens else ()
            return bool(amount) and comes_from(Source.ARGUMENT, inputs(tuple(made.values[amount])))

        return any(
            any(map(is_any_amount, flow.creations)) and (template, party) in self._tests(flow)
            for flow in self.choices(template)
            if flow.used == {template}
        )

    def lapses(self, entry: Entry) -> list[Bool]:
        """When a contract is past use: another party's flag stops the same callers, or it can be cleared."""
        flows, found = self.choices(entry.template), list[Bool]()
        callers = self.session.flows[entry].controllers
        signers = {(entry.template, path) for path in self.survey.profile(entry.template).signatories}
        setters = [
            (f, made) for f, made in self.survey.recreations(entry.template) if f.controllers != callers
        ]
        flags = {(entry.template, path) for _, made in setters for path in made.others}
        for flow in flows:
            reading = _reading(flow)
            # A signatory who may withdraw from some time on has only promised to wait until then.
            is_clearing = flow.consumed == {entry.template} and flow.controllers.isdisjoint(signers)
            if is_clearing and not flow.creations and reading.waited is not False:
                found += [guard for guard in reading.guards if comes_from(Source.NOW, inputs(guard))]
            elif flags and flow.controllers == callers and flow.consumed & self.tokens:
                tests = [guard for guard in reading.guards if _is_flag(guard) or _is_flag(not_(guard))]
                found += [not_(guard) for guard in tests if self._places(guard) & flags]
        return found

    def debts(self, template: Name) -> Iterator[tuple[Path, Path]]:
        """Who pays whom in a choice that ends a contract, and does nothing else."""
        for flow in self.choices(template):
            paid = [made for made in flow.creations if made.template in self.cash]
            is_plain = len(paid) == len(flow.creations) == 1 and flow.consumed == {template, paid[0].template}
            if is_plain and template not in self.holder and len(flow.controllers) == 1:
                ((name, debtor),), holder = flow.controllers, self.holder[paid[0].template]
                payees = paid[0].copies.get(holder.owner or (), ())
                is_own = (name, debtor) in self._near(flow, lambda each: each.owner) - set(payees)
                yield from [(debtor, path) for each, path in payees if is_own and each == name == template]

    def uses_of_term(
        self, template: Name, leaf: Leaf, *, in_deals: bool
    ) -> Iterator[tuple[list[Path], list[Path]]]:
        """For each choice that pays by a number or waits for a time, who controls it, and whom it affects.

        With `in_deals`, also for each that copies the number into a contract that several parties sign.
        """
        place = template, leaf.path
        for flow in self.choices(template):
            if not flow.controllers or any(name != template for name, _ in flow.controllers):
                continue
            if leaf.kind in NUMBERS:
                deals = [made for made in flow.creations if in_deals and self._is_deal(flow, made)]
                is_agreed = any(place in made.copies.get(leaf.path, ()) for made in deals)
                is_used = is_agreed or place in self._near(flow, lambda holder: holder.amount)
            else:
                comparisons = _reading(flow).comparisons
                is_used = place in self._places(
                    tuple([tuple(c) for c in comparisons if comes_from(Source.NOW, c)])
                )
            if is_used:
                affected = self._near(flow, lambda holder: holder.owner) | self._bound_by(flow)
                if any(made.template == template for made in flow.creations):  # A payee gives up nothing.
                    affected -= {
                        (template, path) for h in self.holder.values() for path in self.payees(template, h)
                    }
                yield (
                    sorted(path for _, path in flow.controllers),
                    sorted(path for name, path in affected if name == template),
                )

    def _is_deal(self, flow: Flow, made: Creation) -> bool:
        is_joint = len(self.survey.profile(made.template).signatories) > 1
        return is_joint and made.template not in (flow.root, *self.holder)

    def sides(self, carrier: Holder, judge: Path) -> set[Path]:
        """The parties to whom a third can award a carrier's holding, and who cannot just take it."""
        name, payouts = carrier.template, self.payouts(carrier)

        def paid_by(party: Path) -> set[Path]:
            made = [each for flow, each in payouts if flow.controllers == {(name, party)}]
            owners = [each.copies.get(self.holder[each.template].owner or (), ()) for each in made]
            return {path for places in owners for template, path in places if template == name}

        sides = paid_by(judge) - {judge}
        return {side for side in sides if side not in paid_by(side)} if carrier.owner in sides else set()

    def _near(self, flow: Flow, part: Callable[[Holder], Path | None]) -> frozenset[Place]:
        """The places that one part of a choice's holdings is, is made from or is compared with."""
        paths = {name: path for name, holder in self.holder.items() if (path := part(holder))}
        taken = [(name, paths[name]) for name in flow.consumed & paths.keys()]
        made = [each.values[paths[each.template]] for each in flow.creations if each.template in paths]
        compared = [others for place in taken for others in flow.compared_with(place)]
        return self._places(tuple(map(tuple, made + compared))).union(taken)

    def _bound_by(self, flow: Flow) -> frozenset[Place]:
        """Who signs the contracts that a choice makes, other than holdings and its own again."""
        others = [made for made in flow.creations if made.template not in (flow.root, *self.holder)]
        return self._places(tuple([made.contract.signatories for made in others]))

    def can_be_filled(self, template: Name, party: Path) -> bool:
        """Whether a choice puts a new party into a field."""
        return any(
            made.values[party] and not made.keeps(party) for _, made in self.survey.recreations(template)
        )

    def can_be_given(self, holder: Holder) -> bool:
        """Whether some choice that the owner controls passes a holding on."""
        return any(_passes_on(flow, holder) for flow in self.owners_choices(holder))

    def payouts(self, carrier: Holder) -> list[tuple[Flow, Creation]]:
        """Where a carrier turns into a holding in its own right."""
        asset = self.asset[carrier.template]
        return [
            (flow, made)
            for flow in self.survey.uses[carrier.template]
            for made in flow.creations
            if carrier.template in flow.consumed and self.is_token(made.template, asset)
        ]

    @cached_property
    def tokens(self) -> frozenset[Name]:
        return frozenset(name for name, holder in self.holder.items() if not is_carrier(holder))

    @cached_property
    def cash(self) -> frozenset[Name]:
        """The tokens but for those that only a credit, a debit or their names show. These may be debts."""
        return frozenset(name for name in self.tokens if self.holder[name].evidence not in (CHANGE, NAMES))

    def payees(self, template: Name, holder: Holder) -> set[Path]:
        """The parties of a template to whom its choices give a holding."""
        made = [each for flow in self.choices(template) for each in flow.creations]
        owners = [
            each.copies.get(holder.owner or (), ()) for each in made if each.template == holder.template
        ]
        return {path for places in owners for name, path in places if name == template}

    def comes_back_as_more(self, voucher: Name, holder: Holder) -> bool:
        """Whether an amount more than doubles on its way into a template and back, at fixed rates."""

        def converted(source: Name, target: Name, paths: Sequence[Path], amount: Int) -> list[Int]:
            made = [each for flow, each in self.survey.creations[target] if flow.consumed == {source}]
            numbers = [number for each in made for path in paths for number in each.values[path]]
            scaled = [n for n in numbers if isinstance(n, Term) and len(inputs(n)) == 1]
            return [Substitution(dict.fromkeys(inputs(number), amount))(number) for number in scaled]

        paths = self.survey.profile(voucher).numbers if self.survey.creations[voucher] else []
        there = converted(holder.template, voucher, paths, _SAMPLE)
        back = [n for each in there for n in converted(voucher, holder.template, [holder.amount], each)]
        return any(lt(2 * _SAMPLE, amount) is True for amount in back)

    def is_plain(self, holder: Holder) -> bool:
        """A list of amounts tends to have an invariant that the state in a counterexample may break."""
        leaf = self.survey.profile(holder.template).leaves[holder.amount]
        return leaf.is_single or leaf.in_map

    def is_in_map(self, holder: Holder) -> bool:
        return self.survey.profile(holder.template).leaves[holder.amount].in_map

    def is_let_in_freely(self, holder: Holder, party: Path) -> bool:
        """Whether a stranger can put itself in a field, or a plain transfer leaves the former owner there."""
        name, owner = holder.template, holder.owner

        def lets_in(flow: Flow, made: Creation) -> bool:
            is_open = not flow.controllers and len(flow.used) == 1 and not flow.compared_with((name, party))
            is_left = owner in made.others and (name, owner) in made.copies[party]
            return is_left or (is_open and not set(flow.actors).isdisjoint(made.values[party]))

        return party != owner and any(lets_in(flow, made) for flow, made in self.survey.recreations(name))

    def is_made_for_anyone(self, permit: Name) -> bool:
        """Whether a choice makes a template without its signatories, and with any other parties in it."""

        def is_free(flow: Flow, made: Creation) -> bool:
            profile = self.survey.profile(permit)
            signers = [place for path in profile.signatories for place in made.copies[path]]
            others = set(profile.parties) - set(profile.signatories)
            is_tied = any(made.copies[path] or set(flow.actors) & set(made.values[path]) for path in others)
            return flow.controllers.isdisjoint(signers) and len(others) > 1 and not is_tied

        return any(is_free(flow, made) for flow, made in self.survey.creations[permit])

    def is_token(self, template: Name | None, asset: Asset) -> bool:
        return template in asset.templates and not is_carrier(self.holder[template])

    def is_spendable(self, holder: Holder) -> bool:
        """A carrier that only its issuer can turn into the asset is a mere request."""
        issuers = {(holder.template, path) for path in holder.issuers}
        return not is_carrier(holder) or any(
            flow.root == holder.template and issuers.isdisjoint(flow.controllers)
            for flow, _ in self.payouts(holder)
        )

    def is_funded(self, carrier: Holder) -> bool:
        """Whether someone gave up a holding to make it."""
        asset = self.asset[carrier.template]
        made_by = self.survey.creations[carrier.template]
        return any(self.is_token(name, asset) for flow, _ in made_by for name in flow.consumed)

    def receivers(self, carrier: Holder) -> list[Path]:
        """The parties of a carrier to whom it may pay out."""
        return sorted(
            {
                path
                for _, made in self.payouts(carrier)
                for name, path in made.copies.get(self.holder[made.template].owner or (), ())
                if name == carrier.template
            }
        )

    def is_side_effect(self, permit: Name, asset: Asset) -> bool:
        """Whether a template is only ever made by giving a holding away, and signed by the giver."""
        made_by = self.survey.creations[permit]
        direct = [(flow, made) for flow, made in made_by if flow.root != permit]
        return bool(direct) and all(self._is_beside_transfer(flow, made, asset) for flow, made in direct)

    def _is_beside_transfer(self, flow: Flow, permit: Creation, asset: Asset) -> bool:
        owner = self.holder[flow.root].owner if self.is_token(flow.root, asset) else None
        if owner is None or flow.root not in flow.consumed:
            return False
        signers = self.survey.profile(permit.template).signatories
        is_signed = any((flow.root, owner) in permit.copies[path] for path in signers)
        return is_signed and any(m.template == flow.root and owner in m.others for m in flow.creations)

    def can_overdraw(self, holder: Holder) -> bool:
        """Whether the issuer takes from a balance with no look at what is there."""
        name = holder.template
        issuers = {(name, path) for path in holder.issuers}
        return any(
            made.numbers[holder.amount].is_reduced
            and not issuers.isdisjoint(flow.controllers)
            and not flow.compared_with((name, holder.amount))
            for flow, made in self.survey.recreations(name)
        )


@pool_cache
def habits_of(session: GuessingSession, assets: tuple[Asset, ...]) -> Habits:
    return Habits(session, assets)


@pool_cache
def habits_for(plan: GuessingPlan) -> Habits:
    """With the assets that the verifier's specs declare, and those that the code suggests."""
    declared = [line.holders[0] for line in plan.demanded.holders.lines]
    return habits_of(plan.session, tuple(guess_assets(plan.session, declared)))


@pool_cache
def _reading(flow: Flow) -> Reading:
    return Reading(flow.summary)


def _is_flag(guard: Bool) -> bool:
    return isinstance(guard, Term) and origin_of(guard).source is Source.PAYLOAD


def _among(field: Inputs, read: Inputs) -> bool:
    """Whether the same field of any contract is read."""

    def fields(terms: Inputs) -> set[tuple[str, tuple[str, ...]]]:
        return {(origin.root, origin.outer_labels) for origin in map(origin_of, terms)}

    return not fields(field).isdisjoint(fields(read))


def _passes_on(flow: Flow, holder: Holder) -> bool:
    """Whether a choice makes anything but a holding of the same owner."""
    return any(
        not (made.template == holder.template and holder.owner and made.keeps(holder.owner))
        for made in flow.creations
    )
