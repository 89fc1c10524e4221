"""One power on one template, as the parties and contracts that take part in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from damlsec.claims.paths import Path
from damlsec.claims.policy.counting import Counting, starts
from damlsec.claims.policy.lines import Bound, Each, Effect, Power, Thing, Verb
from damlsec.claims.policy.power_lines import MAX_USES
from damlsec.claims.policy.required import Policy
from damlsec.claims.sheet.phrases import membership
from damlsec.claims.sheet.terms import (
    NOW,
    SELF,
    Expr,
    Reading,
    conjuncts,
    members,
    rewritten,
    sifted,
    slot,
    source_of,
)
from damlsec.claims.sheet.ties import Ties
from damlsec.claims.specs import types
from damlsec.lf.syntax import Name

_ANY = Expr("some contract")
_LONG, _SUMS = 200, ("add", "total")


@dataclass(frozen=True, eq=False)
class Side:
    """Some contracts, and the value of each of their slots. `given` are the slots that the line sets.

    They are the stored contract `id`, or like it but for what is given. `counting` is None if the line does
    not say of which template they are.
    """

    counting: Counting | None
    id: Expr | None
    slots: Mapping[Path, Expr]
    given: tuple[Path, ...] = ()

    @property
    def template(self) -> Name | None:
        return self.counting.template if self.counting else None

    @property
    def asset(self) -> int | None:
        return self.counting.asset if self.counting else None

    @property
    def is_stored(self) -> bool:
        """Whether it is the very contract `id`, or one entry of its map."""
        key = self.counting.key_slot if self.counting else None
        return self.id is not None and all(each == key for each in self.given)

    @property
    def is_root(self) -> bool:
        return self.is_stored and self.id == SELF

    def at(self, *paths: Path | str | None) -> list[Path]:
        """The slots that hold some places of an `asset` line."""
        if self.counting is None:
            return []
        return [each for path in paths if isinstance(path, tuple) for each in self.counting.slots_at(path)]

    def grouped(self, slots: Collection[Path]) -> list[Path]:
        """The same slots, with a record in place of its fields if they are all there."""
        every = self.counting.types if self.counting else {}

        def outermost(path: Path) -> Path:
            starts_ = [path[:length] for length in range(1, len(path) + 1)]
            return next(p for p in starts_ if all(s in slots for s in every if starts(s, p)) or p == path)

        return list(dict.fromkeys(map(outermost, slots)))

    @property
    def owner_slot(self) -> Path | None:
        return next(iter(self.at(self.counting.holder.owner)), None) if self.counting else None

    @property
    def owner(self) -> Expr | None:
        return self.slots[self.owner_slot] if self.owner_slot else None

    @property
    def issuer_slots(self) -> list[Path]:
        return self.at(*self.counting.holder.issuers) if self.counting else []


@dataclass(frozen=True, eq=False)
class Action:
    """An effect. Each of its `steps` is the item of a `for`, or else the condition of an `if`."""

    verb: Verb
    bound: Bound
    amount: Expr | None
    source: Side | None
    target: Side | None
    steps: tuple[tuple[bool, Expr], ...]
    spends: bool = False

    @property
    def sides(self) -> list[Side]:
        return [side for side in (self.source, self.target) if side is not None]

    @property
    def is_certain(self) -> bool:
        """Whether every use of the power has this effect, in full."""
        return self.bound is Bound.EXACT and not self.steps

    @property
    def is_whole(self) -> bool:
        return self.amount is None and self.bound is not Bound.ANY

    @property
    def restated(self) -> list[Path]:
        """Those of `altered` that say neither whose a holding is nor how much it is."""
        side = self.sides[0]
        counted = [side.owner_slot, *side.counting.amount_slots] if side.counting else []
        return [each for each in self.altered if each not in counted]

    @property
    def altered(self) -> list[Path]:
        """The slots in which what is given differs from what is taken, of the same template."""
        if self.source is None or self.target is None or self.source.counting is not self.target.counting:
            return []
        counting = self.source.counting
        assert counting is not None
        slots = self.target.given if self.verb is Verb.CHANGES else counting.kind_slots
        return [each for each in slots if self.source.slots[each] != self.target.slots[each]]


class Scene:
    """Every term is given by its value under the power's conditions, so equal parties compare equal."""

    def __init__(self, policy: Policy, template: Name, power: Power) -> None:
        self.policy, self.power, self._numbers = policy, power, count()
        self._vouched: dict[tuple[Name, Expr], bool] = {}
        self.template = policy.world.versions(template)[-1]
        picked = {n: Expr("picked", (n, name)) for n, name in enumerate(power.uses)}
        self._reading = Reading(policy.world, picked)
        conditions = [each for core in power.conditions for each in conjuncts(self._reading.term(core))]
        self.ties = Ties([each for each in conditions if "result" not in each.ops])
        self.answers = [self.ties.value(each) for each in conditions if "result" in each.ops]
        """What the line says of the choice's result."""
        seers = [each for core in power.observers or () for each in members(self._reading.term(core))]
        self.observers = [self.ties.value(each) for each in seers]
        self.root = self.stored(self.template, SELF)
        actions = [self._action(effect) for effect in power.effects]
        # A power on many templates may end `this`, but `ends` never covers a holding.
        self.actions = [each for each in actions if each.verb is not Verb.ENDS or each.sides[0].asset is None]
        named = [each for core in power.actors for each in members(self._reading.term(core))]
        tested = [found for found in map(membership, self.ties.rest) if found]
        named += [party for party, among in tested if among.op == "controllers"]
        self.actors = list(dict.fromkeys([self.ties.value(each) for each in named]))

    def _open(self, type_: object) -> Expr:
        return Expr("open", next(self._numbers), (), types.PARTY if type_ == types.PARTY else types.UNIT)

    def stored(self, template: Name | None, id_: Expr) -> Side:
        if template is None:
            return Side(None, id_, {})
        counting = self.policy.holders.counting(template)
        slots = {
            path: self._open(type_)
            if path == counting.key_slot
            else self.ties.value(slot(counting.template, id_, path, type_))
            for path, type_ in counting.types.items()
        }
        return Side(counting, id_, slots)

    def _side(self, thing: Thing, reading: Reading, source: Side | None, *, keeps_all: bool = False) -> Side:
        id_ = self.ties.value(reading.term(thing.id)) if thing.id else None
        template = thing.template or (self.template if id_ == SELF else None)
        if template is None:
            return Side(None, id_, {})
        counting = self.policy.holders.counting(template)
        slots = {path: self._open(type_) for path, type_ in counting.types.items()}
        if id_ is not None:
            slots |= self.stored(template, id_).slots
        for own, theirs in thing.kept:
            # What is open in the source may differ in the target, but a move keeps its instrument.
            if source and (keeps_all or source.slots[theirs].op != "open" or own in counting.instrument):
                slots[own] = source.slots[theirs]
        for path, core in thing.fields:
            slots[path] = self.ties.value(reading.term(core)) if core else self._open(counting.types[path])
        return Side(counting, id_, slots, tuple([path for path, _ in thing.fields]))

    def _action(self, effect: Effect) -> Action:
        reading, level, steps = self._reading, MAX_USES, list[tuple[bool, Expr]]()
        for step in effect.steps:
            if isinstance(step, Each):
                item, reading = reading.bound(level, reading.term(step.items))
                level += 1
                steps.append((True, self.ties.value(item)))
            else:
                steps.append((False, self.ties.value(reading.term(step.condition))))
        source = self._side(effect.source, reading, None) if effect.source else None
        target = (
            self._side(effect.target, reading, source, keeps_all=effect.spends) if effect.target else None
        )
        amount = self.ties.value(reading.term(effect.amount)) if effect.amount else None
        return Action(effect.verb, effect.bound, amount, source, target, tuple(steps), effect.spends)

    @cached_property
    def terms(self) -> list[Expr]:
        """All that the line mentions."""
        found = [*self.actors, *self.ties.rest, *self.ties.rules, *self.ties.rules.values()]
        for action in self.actions:
            found += [term for _, term in action.steps] + ([action.amount] if action.amount else [])
            found += [side.slots[each] for side in action.sides for each in side.given]
        return found

    @cached_property
    def _parts(self) -> Counter[Expr]:
        """How often the line mentions each expression."""
        return Counter([each for term in self.terms for each in term.walk()])

    @cached_property
    def others(self) -> list[Side]:
        """The stored contracts that the line names, but for the one that it is about."""
        named = [(side.template, side.id) for action in self.actions for side in action.sides if side.id]
        named += [(t.data, t.args[0]) for t in self._parts if t.op == "stored"]
        named += [(each.data[1], each) for each in self._reading.variables.values()]
        aside = {SELF, None, *map(sifted, self._parts)}
        return [self.stored(name, id_) for name, id_ in dict.fromkeys(named) if id_ and id_ not in aside]

    @cached_property
    def chosen_views(self) -> list[Expr]:
        """The views that the line reads of contracts which the caller picks."""
        return [each for each in self._parts if each.op == "view" and each.args[0].is_free]

    @cached_property
    def reads(self) -> set[tuple[Name, Path]]:
        """The fields that the line mentions, of any contract."""
        places = [each.place for each in self._parts]
        return {(root.data, path) for root, path in places if root.op == "stored"}

    @cached_property
    def own_templates(self) -> list[Name]:
        """Those of which `allows own contracts` may create or end some contract."""
        world = self.policy.world
        every = [each for each in world.templates if self.power.own and each == world.versions(each)[-1]]
        return [each for each in every if not self.policy.holders.holds_asset(each)]

    @cached_property
    def ended_by_interface(self) -> list[Name]:
        """The templates whose contracts it may end through the id of an interface."""
        world = self.policy.world
        named = [
            thing.interface for effect in self.power.effects for thing in effect.things if thing.interface
        ]
        return [world.versions(each)[-1] for name in named for each in world.implementations(name)]

    @cached_property
    def repeated(self) -> Expr | None:
        """The largest of the long numbers that the line mentions more than once."""
        found = [t for t, count in self._parts.items() if count > 1 and t.size > _LONG and t.op in _SUMS]
        return max(found, key=lambda term: term.size, default=None)

    @cached_property
    def one_acts(self) -> dict[Expr, Expr]:
        """The conditions that someone in a list acts, each with that list, if the caller cannot fill it."""
        found = {}
        for condition in self.ties.rest:
            if condition.op == "any" and condition.args[0].args[0].op == "controllers":
                party, among = membership(condition.args[1]) or (None, NOW)
                if party == condition.args[0] and not self.is_open(among):
                    found[condition] = among
        return found

    def is_any(self, value: Expr) -> bool:
        """Whether a field's value is open, or is an argument that the line says nothing else of."""
        return value.op == "open" or (value.place[0].op == "arg" and self._parts[value] == 1)

    def signers(self, side: Side) -> list[Expr]:
        """Those whom the `template` lines prove to sign."""
        if side.counting is None:
            return []
        template, kinds = side.counting.template, side.counting.types
        reading = Reading(self.policy.world, {0: Expr("contract", template, (_ANY,))})
        values = {slot(template, _ANY, path, kinds[path]): value for path, value in side.slots.items()}
        cores = [core for _, each in self.policy.signings(template).values() for core in each.signers]
        return list(
            dict.fromkeys([each for c in cores for each in members(rewritten(reading.term(c), values))])
        )

    def has_unnamed_signers(self, side: Side) -> bool:
        signings = self.policy.signings(side.template).values() if side.template else ()
        return all(signing.others for _, signing in signings)

    def acts(self, party: Expr) -> bool:
        all_sign = Expr("parties", "signatories", (SELF,)) in self.actors
        is_one_who_acts = party.op == "item" and party.args[0].op == "controllers"
        return is_one_who_acts or party in self.actors or (all_sign and party in self.signers(self.root))

    def vouchers(self, side: Side) -> list[Expr]:
        """The signers of a contract that the caller has no say in, and that do not act."""
        signers = [p for p in self.signers(side) if p.type == types.PARTY]
        tests = source_of(side.id)[1] if side.id and side.id.op == "item" else []
        equal = [each.args for each in tests if each.op == "equal"]
        signers += [p for pair in equal if not set(pair).isdisjoint(signers) for p in pair]
        return [p for p in dict.fromkeys(signers) if not p.is_free and not self.acts(p)]

    def _is_vouched_for(self, items: Expr) -> bool:
        """Whether a list keeps only contracts that the caller cannot make up, from one with no repeats."""
        if sifted(items) is None or items.args[0].args[0].op not in ("consumed", "lookup"):
            return False
        item = Expr("item", None, (items,))
        templates = {
            each.data for each in items.walk() if each.op == "stored" and each.args == items.args[:1]
        }
        return any(self._has_voucher(template, item) for template in templates)

    def _has_voucher(self, template: Name, id_: Expr) -> bool:
        if (template, id_) not in self._vouched:
            self._vouched[template, id_] = bool(self.vouchers(self.stored(template, id_)))
        return self._vouched[template, id_]

    def is_open(self, term: Expr, besides: Side | None = None) -> bool:
        """Whether the caller can give it any value. They cannot make up what someone else signs."""
        root = term.place[0]
        if self._is_vouched_for(term):
            return False
        if root.op == "stored" and root.is_free:
            is_aside = besides is not None and besides.id == root.args[0]
            return is_aside or not self._has_voucher(root.data, root.args[0])
        if not term.args:
            return term.is_free
        return any(self.is_open(each, besides) for each in term.args)

    def comparisons(self, term: Expr) -> Iterator[tuple[str, Expr]]:
        """The conditions that compare a term with something else: `<`, `<=`, `==`, `>=` or `>`, and that."""
        for condition in self.ties.rest:
            holds = condition.op != "not"
            test = condition if holds else condition.args[0]
            if term not in test.args or not (test.op == "less" or (test.op == "equal" and holds)):
                continue
            is_left = test.args[0] == term
            other = test.args[is_left]
            if term not in other.walk():
                relation = ((">=", "<="), ("<", ">"))[holds][not is_left]
                yield "==" if test.op == "equal" else relation, other

    def is_conditioned(self, term: Expr) -> bool:
        """Whether a condition that ties nothing down by itself mentions a term, and so may limit it."""
        tests = [test for action in self.actions for is_loop, test in action.steps if not is_loop]
        return any(term in condition.walk() for condition in (*self.ties.rest, *tests))

    def may_be_capped(self, amount: Expr) -> bool:
        """Whether a condition other than a plain floor mentions something that the caller puts into it."""
        chosen = {each for each in amount.walk() if each.is_free and each.place[1]}
        floors = [other for relation, other in self.comparisons(amount) if relation in (">", ">=")]
        return sum(not chosen.isdisjoint(each.walk()) for each in self.ties.rest) > len(floors)

    def ceiling(self, amount: Expr, source: Side | None) -> Expr | None:
        """An amount's upper limit, if there is one that is not the caller's to choose."""
        limits = [other for relation, other in self.comparisons(amount) if relation in ("<", "<=", "==")]
        return next((each for each in limits if not self.is_open(each, source)), None)
