"""The required claims: that every create and archive, in every run, is accounted for by a line."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from certs.terms import Bool, all_, and_, any_, implies, not_, or_
from damlsec.claims.builtin import CONSENT, CUSTODY, SUPPLY, UNCHECKED, only_archives
from damlsec.claims.paths import field_of, select
from damlsec.claims.policy import unchecked
from damlsec.claims.policy.actual import Actual
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import (
    AssetLine,
    Grant,
    Line,
    Power,
    PowerLine,
    Signing,
    TemplateLine,
    View,
)
from damlsec.claims.policy.matching import NOTHING, Match, matches
from damlsec.claims.specs.core import Core
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.types import Kind
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Unknown, is_write, nodes
from damlsec.engine.ledger import keys
from damlsec.engine.values.data import Erased, Segments
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.sequences import non_empty
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import CREATE, Entry

Use: TypeAlias = tuple[Line, str]
"""A line that a claim rests on, and the key of the part of it that does."""


class Policy:
    """Some lines, by what they speak of."""

    def __init__(self, reader: Reader, lines: Iterable[Line]) -> None:
        self.reader, self.world, self.lines = reader, reader.world, tuple(lines)
        self.holders = Holders(self.world, [line for line in self.lines if isinstance(line, AssetLine)])
        self.grants: dict[Entry, dict[str, tuple[PowerLine, Grant]]] = {}
        self._signings: dict[Name, dict[str, tuple[TemplateLine, Signing]]] = {}
        self._asset_lines: dict[Name, list[AssetLine]] = {}
        self._shown: dict[Name, set[Name]] = {}
        for line in self.lines:
            self._index(line)
        self.has_unchecked = any(holder.unchecked for line in self.holders.lines for holder in line.holders)

    def _index(self, line: Line) -> None:
        match line:
            case PowerLine():
                for grant in line.grants:
                    self.grants.setdefault(grant.entry, {}).setdefault(grant.key, (line, grant))
            case TemplateLine():
                for key, signing in zip(line.keys, line.signings, strict=True):
                    self._signings.setdefault(signing.template, {}).setdefault(key, (line, signing))
            case AssetLine():
                for holder in line.holders:
                    self._asset_lines.setdefault(holder.template, []).append(line)
                for view in line.views:
                    self._shown.setdefault(view.interface, set()).add(view.template)

    def _newest(self, template: Name) -> Name:
        return self.world.versions(template)[-1]

    def signings(self, template: Name) -> dict[str, tuple[TemplateLine, Signing]]:
        return self._signings.get(self._newest(template), {})

    def asset_lines(self, template: Name) -> list[AssetLine]:
        return self._asset_lines.get(self._newest(template), [])

    def names_choice(self, entry: Entry) -> bool:
        return any(grant.is_named for _, grant in self.grants.get(entry, {}).values())

    def hides_a_view(self, template: Name) -> bool:
        """Whether it implements a view that shows an asset, and no asset line says what it shows there."""
        newest = self._newest(template)
        return any(
            newest not in shown and self.world.instance(template, name) for name, shown in self._shown.items()
        )

    def asset_uses(self, summary: Summary) -> list[Use]:
        """The lines that count what a choice may create or archive."""
        writes = [node for node in nodes(summary.effects) if is_write(node) and type(node) is not Unknown]
        templates = dict.fromkeys([node.contract.template for node in writes if node.contract.template])
        return list(
            dict.fromkeys([(line, line.key) for name in templates for line in self.asset_lines(name)])
        )

    def names(self, entry: Entry) -> list[str]:
        """The required claims about a choice or a create."""
        about_assets = [SUPPLY, CUSTODY] if entry.choice != CREATE else [SUPPLY]
        has_assets = self.asset_lines(entry.template) if entry.choice == CREATE else self.holders.lines
        return [*about_assets * bool(has_assets), CONSENT, *[UNCHECKED] * self.has_unchecked]

    def is_implied(self, name: str, entry: Entry) -> bool:
        """Whether this is `supply`, and follows from `custody`, as where every power only spends."""
        powers = [grant.power for _, grant in self.grants.get(entry, {}).values()]
        counts_once = all(self.holders.main(n) == each for n, each in enumerate(self.holders.countings))

        def only_spends(power: Power) -> bool:
            named = [(e.spends, e.things[0].template) for e in power.effects]
            assets = {(spends, self.holders.counting(t).asset) for spends, t in named if t is not None}
            return any(spends for spends, _ in assets) and all(
                n is None or (True, n) in assets for _, n in assets
            )

        return name == SUPPLY and counts_once and bool(powers) and all(map(only_spends, powers))

    def about(self, entry: Entry) -> OnCreate | OnChoice:
        if entry.choice == CREATE:
            return OnCreate(self, entry.template)
        return OnChoice(self, entry, tuple(self.grants.get(entry, {}).values()))

    def holds(self, name: str, summary: Summary) -> Bool:
        if summary.success is False:
            return True
        if name == UNCHECKED:
            return unchecked.affect_nothing(self.holders, summary)
        return implies(summary.success, self.about(summary.entry).holds(name, summary))

    def uses(self, name: str, summary: Summary) -> list[Use]:
        if name != UNCHECKED:
            return self.about(summary.entry).uses(name, summary)
        lines = self.holders.lines if unchecked.meets_unchecked(self.holders, summary) else ()
        return [(line, line.key) for line in lines if line.holders[0].unchecked]

    def speaks(self, name: str, summary: Summary) -> bool:
        """False if the choice does nothing that the claim is about."""
        if name == UNCHECKED:
            return unchecked.meets_unchecked(self.holders, summary)
        return self.about(summary.entry).speaks(name, summary)


@dataclass(frozen=True, slots=True)
class OnCreate:
    """Every contract passes its template's `ensure`, so what is proved of a create is true of them all."""

    policy: Policy
    template: Name

    def _this(self, summary: Summary, kind: Kind | None = None) -> tuple[Erased, Bool]:
        versions = self.policy.world.versions(self.template)
        return self.policy.reader.run(summary).this(kind or Kind(TCon(versions[-1]), tuple(versions)), False)

    def _parties(self, summary: Summary, lists: Sequence[Core]) -> Segments:
        evaluation, this = self.policy.reader.evaluation(summary), self._this(summary)[0]
        return tuple([segment for core in lists for segment in evaluation.value(core, (this,)).items])

    def _answers(self, summary: Summary, interface: Name, method: str, said: Core) -> Bool:
        outcome = self.policy.reader.run(summary).method(interface, method)
        if outcome.ok is False:
            return True
        value = self.policy.reader.evaluation(summary).value(said, (self._this(summary)[0],))
        return implies(outcome.ok, equal(outcome.value, value))

    def shows(self, summary: Summary, view: View) -> Bool:
        """A view or a method that cannot be computed shows nothing."""
        if self.policy.world.instance(self.template, view.interface) is None:
            return True
        answers = [self._answers(summary, view.interface, *each) for each in view.methods]
        return all_([self._is_viewed(summary, view), *answers])

    def _is_viewed(self, summary: Summary, view: View) -> Bool:
        world = self.policy.world
        kind = Kind(
            world.interface(view.interface).view, world.implementations(view.interface), view.interface
        )
        shown, readable = self._this(summary, kind)
        if readable is False:
            return True
        evaluation, this = self.policy.reader.evaluation(summary), self._this(summary)[0]
        agree = [
            equal(field_of(shown["fields"], path), evaluation.value(core, (this,)))
            for path, core in view.fields
        ]
        return implies(readable, all_(agree))

    def _is_observed(self, summary: Summary, signing: Signing) -> Bool:
        """A signatory sees the contract anyway, so it may be among the observers or not."""
        assert summary.this is not None
        if signing.observers is None:
            return True
        said = self._parties(summary, signing.observers)
        contract = summary.this
        return and_(
            subset(said, contract.stakeholders), subset(contract.observers, said + contract.signatories)
        )

    def _is_keyed(self, summary: Summary, signing: Signing) -> Bool:
        assert summary.this is not None
        if signing.key is None:
            return True
        world, reader = self.policy.world, self.policy.reader
        own = world.template(self.template).key
        if own is None or (signing.is_unique and not keys.is_unique(world, self.template)):
            return False
        said = reader.evaluation(summary).value(signing.key, (self._this(summary)[0],))
        is_key = equal(reader.run(summary).upgraded(summary.this.key, own.type, signing.key.type), said)
        if signing.maintainers is None:
            return is_key
        named, maintainers = self._parties(summary, signing.maintainers), summary.this.maintainers
        return all_([is_key, subset(named, maintainers), subset(maintainers, named)])

    def is_signed(self, summary: Summary, signing: Signing) -> Bool:
        assert summary.this is not None
        evaluation, this = self.policy.reader.evaluation(summary), self._this(summary)[0]
        signers = self._parties(summary, signing.signers)
        signatories = summary.this.signatories
        return all_(
            [
                subset(signers, signatories),
                non_empty(signers) if signing.others else subset(signatories, signers),
                *[evaluation.value(fact, (this,)) for fact in signing.facts],
                *[self.shows(summary, view) for view in signing.views],
                self._is_observed(summary, signing),
                self._is_keyed(summary, signing),
            ]
        )

    def _issuers_sign(self, summary: Summary, line: AssetLine) -> Bool:
        assert summary.this is not None
        payload, parts = self._this(summary)[0]["fields"], []
        for holder in line.holders:
            if holder.template in self.policy.world.versions(self.template) and holder.issuers:
                issuers = tuple([party for path in holder.issuers for party in select(payload, path)])
                parts += [non_empty(issuers), subset(issuers, summary.this.signatories)]
        views = [view for view in line.views if view.template in self.policy.world.versions(self.template)]
        return all_([*parts, *[self.shows(summary, view) for view in views]])

    def holds(self, name: str, summary: Summary) -> Bool:
        if name == SUPPLY:
            return all_(
                [self._issuers_sign(summary, line) for line in self.policy.asset_lines(self.template)]
            )
        signings = [signing for _, signing in self.policy.signings(self.template).values()]
        if not signings or self.policy.hides_a_view(self.template):
            return False
        return all_([self.is_signed(summary, signing) for signing in signings])

    def uses(self, name: str, _: Summary) -> list[Use]:
        if name == SUPPLY:
            return [(line, line.key) for line in self.policy.asset_lines(self.template)]
        return [(line, key) for key, (line, _) in self.policy.signings(self.template).items()]

    def speaks(self, name: str, summary: Summary) -> bool:
        return True


@dataclass(frozen=True, slots=True)
class OnChoice:
    """`custody` holds a run to its power's effects on assets, and `consent` to the others."""

    policy: Policy
    entry: Entry
    grants: Sequence[tuple[PowerLine, Grant]]

    @property
    def _powers(self) -> list[Power]:
        return [grant.power for _, grant in self.grants]

    def _has_effects(self, *, on_assets: bool) -> bool:
        things = [effect.things[0] for power in self._powers for effect in power.effects]
        has_own = not on_assets and any(power.own for power in self._powers)
        return has_own or any(
            self.policy.holders.holds_asset(thing.template) == on_assets for thing in things
        )

    def _is_in_charge(self, name: str) -> bool:
        """Whether this claim tests who acts and the conditions. `custody` or `consent` always does."""
        if name != CONSENT:
            return self._has_effects(on_assets=True)
        return self._has_effects(on_assets=False) or (
            bool(self.grants) and not self._has_effects(on_assets=True)
        )

    def _needs_no_power(self, actual: Actual) -> Bool:
        if self.policy.names_choice(self.entry):
            return False
        return or_(not_(non_empty(actual.writes)), only_archives(actual.run.summary))

    def _some_power(self, actual: Actual, powers: Sequence[Power], holds: Callable[[Match], Bool]) -> Bool:
        def applies(match: Match) -> Bool:
            return (applies := match.applies()) is not False and and_(applies, holds(match))

        return any_(
            [matches(self.policy.reader, self.policy.holders, actual, power, applies) for power in powers]
        )

    def _consents(self, match: Match) -> Bool:
        """Where several powers or contracts might fit, the effects on assets must be of the same one."""
        is_ambiguous = len(self.grants) > 1 or any(power.uses for power in self._powers)
        return and_(match.others(), not is_ambiguous or match.holdings())

    def holds(self, name: str, summary: Summary) -> Bool:
        actual = Actual(self.policy.reader.run(summary), self.policy.holders)
        powers = self._powers if self._is_in_charge(name) else []
        test: Callable[[Match], Bool]
        if name == SUPPLY:
            is_free = only_archives(summary)
            powers, test = [NOTHING, *powers], Match.supply
        else:
            is_free = self._needs_no_power(actual)
            test = Match.holdings if name == CUSTODY else self._consents if powers else Match.others
        matched = is_free is True or or_(is_free, self._some_power(actual, powers or [NOTHING], test))
        return and_(not_(actual.runs_unknown_code), matched)

    def uses(self, name: str, summary: Summary) -> list[Use]:
        """`consent` also rests on who signs the root, since they may archive it."""
        powers: list[Use] = [(line, grant.key) for line, grant in self.grants if self._is_in_charge(name)]
        if name != CONSENT:
            return [*self.policy.asset_uses(summary), *powers]
        return [*powers, *OnCreate(self.policy, self.entry.template).uses(name, summary)]

    def speaks(self, name: str, summary: Summary) -> bool:
        writes = [node for node in nodes(summary.effects) if is_write(node)]
        holds_asset = self.policy.holders.holds_asset
        is_about = [
            type(node) is Unknown or holds_asset(node.contract.template) == (name != CONSENT)
            for node in writes
        ]
        return self._is_in_charge(name) or any(is_about)
