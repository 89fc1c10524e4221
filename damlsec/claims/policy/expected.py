"""What a power's effects say of one run, as tallies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from certs.terms import Bool, Int, any_, eq, ite, le, lt, not_, sub
from damlsec.claims.paths import Path
from damlsec.claims.policy.actual import Actual, whole
from damlsec.claims.policy.counting import Counting, Slots, debt_in
from damlsec.claims.policy.effect_lines import is_whole
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Bound, Each, Effect, Power, Thing, Verb
from damlsec.claims.policy.tallies import Limits, Role, Share, Tally, agree
from damlsec.claims.specs import stored
from damlsec.claims.specs.core import Core
from damlsec.claims.specs.evaluation import Evaluation
from damlsec.engine.values.data import ContractId, Segments, Value, Values
from damlsec.engine.values.merging import when
from damlsec.engine.values.sequences import all_of, any_of, flat_map

_ROLES = {Verb.REGROUPS: Role.REGROUP, Verb.MOVES: Role.MOVE}


def _negated(limit: Int | None) -> Int | None:
    return None if limit is None else sub(0, limit)


@dataclass(frozen=True, slots=True)
class Expected:
    """`env` holds the ids of the contracts that the power uses."""

    evaluation: Evaluation
    holders: Holders
    power: Power
    env: Values
    _amounts: dict[Core, Int] = field(default_factory=dict)
    """Those of the effects that range over no list."""

    def each(self, effect: Effect, give: Callable[[Values], Segments]) -> Segments:
        """What `give` makes of the variables, each time that the effect happens."""

        def after(done: int, env: Values) -> Segments:
            if done == len(effect.steps):
                return give(env)
            step = effect.steps[done]
            if isinstance(step, Each):
                items = self.evaluation.value(step.items, env).items
                return flat_map(items, lambda item: after(done + 1, (*env, item)))
            holds = self.evaluation.value(step.condition, env)
            return () if holds is False else when(holds, after(done + 1, env))

        return after(0, self.env)

    def slots(self, thing: Thing, env: Values, source: Slots | None = None) -> dict[Path, Value]:
        assert thing.template is not None
        found: dict[Path, Value] = {}
        if thing.id is not None:
            payload = stored.payload(
                self.evaluation.run, thing.template, self.evaluation.stored_id(thing.id, env)
            )
            found = self.holders.counting(thing.template).read(payload)
        if source is not None:
            found |= {own: source.get(theirs) for own, theirs in thing.kept}
        return found | {
            slot: self.evaluation.value(core, env) if core else None for slot, core in thing.fields
        }

    def _ends(self, effect: Effect, env: Values) -> tuple[Slots | None, Slots | None]:
        source = self.slots(effect.source, env) if effect.source else None
        return source, self.slots(effect.target, env, source) if effect.target else None

    def _counting(self, thing: Thing) -> Counting:
        assert thing.template is not None
        return self.holders.counting(thing.template)

    def _amount(self, effect: Effect, env: Values, source: Slots | None, target: Slots | None) -> Int:
        """Of a bounded effect. A whole contract has its own."""
        if effect.amount is None:
            return self._counting(effect.things[0]).amount(source or target or {})
        known = self._amounts if env is self.env else {}
        if effect.amount not in known:
            known[effect.amount] = self.evaluation.value(effect.amount, env).units
        return known[effect.amount]

    def _net(self, bound: Bound, amount: Int) -> tuple[Int | None, Int | None]:
        """The least and the most that is given."""
        if bound is Bound.ANY:
            return None if self.power.debts else 0, None
        if bound is Bound.EXACT:
            return amount, amount
        return (sub(0, debt_in(amount)), ite(lt(amount, 0), 0, amount)) if self.power.debts else (0, amount)

    def _debt(self, bound: Bound, amount: Int, sign: int) -> Int | None:
        """The most by which the debt may grow."""
        if self.power.overdrafts:
            return None
        if not self.power.debts or (sign < 0 and bound is not Bound.EXACT):
            return 0
        if bound is Bound.ANY:
            return None
        return debt_in(amount) if sign > 0 else sub(0, debt_in(amount))

    def _count(self, effect: Effect, thing: Thing, sign: int) -> tuple[int | None, int | None]:
        """A part that is taken may empty its holding, and what is given may join one."""
        if effect.bound is Bound.ANY:
            return None, None
        if sign < 0:
            return -1, -1 if is_whole(effect) and effect.bound is Bound.EXACT else 0
        if effect.verb is Verb.CHANGES:
            return 1, 1
        return 0, 0 if thing.id is not None and not thing.fields and effect.amount is not None else 1

    def _tally(self, effect: Effect, thing: Thing, slots: Slots, amount: Int, sign: int) -> Tally:
        counting, role = self._counting(thing), _ROLES.get(effect.verb, Role.OTHER)
        if counting.table is not None and is_whole(effect):
            return whole(counting, slots, sign, role)
        least, most = (0, 0) if effect.verb is Verb.REGROUPS else self._net(effect.bound, amount)
        if sign < 0:
            least, most = _negated(most), _negated(least)
        fewest, most_contracts = self._count(effect, thing, sign)
        debt = self._debt(effect.bound, amount, sign)
        high: Limits = (most, debt, most_contracts)
        exact = Share.WHOLE if is_whole(effect) else Share.EXACT
        return Tally(
            counting.kind(slots),
            (least, None, fewest),
            high,
            role,
            sign=0 if effect.verb is Verb.REGROUPS else sign,
            share=exact if effect.bound is Bound.EXACT else Share.LOOSE,
        )

    def sides(self, effect: Effect, env: Values) -> list[tuple[Thing, Slots, Int, int]]:
        """What is taken and what is given, each with its amount and its sign."""
        source, target = self._ends(effect, env)
        is_table = self._counting(effect.things[0]).table is not None and is_whole(effect)
        amount = 0 if effect.bound is Bound.ANY or is_table else self._amount(effect, env, source, target)
        sides = []
        if effect.source is not None and source is not None:
            sides.append((effect.source, source, amount, -1))
        if effect.target is not None and target is not None:
            if effect.verb is Verb.CHANGES and not is_table:
                amount = self._counting(effect.target).amount(target)
            sides.append((effect.target, target, amount, 1))
        return sides

    def tallies(self, counting: Counting) -> Segments:
        """On one template. If it holds no asset, only what is given: `ends` goes by ids."""

        def is_wanted(thing: Thing, sign: int) -> bool:
            is_own = thing.template is not None and self._counting(thing) is counting
            return is_own and (sign > 0 or counting.asset is not None)

        def of(effect: Effect, thing: Thing | None, sign: int) -> Segments:
            """Each end of a move is listed apart, so that its sums are like those of the run."""

            def give(env: Values) -> Segments:
                return tuple(
                    [self._tally(effect, *side) for side in self.sides(effect, env) if side[3] == sign]
                )

            return self.each(effect, give) if thing and is_wanted(thing, sign) else ()

        return tuple([s for e in self.power.effects for s in (*of(e, e.source, -1), *of(e, e.target, 1))])

    def second_number(self, counting: Counting, verbs: Sequence[Verb]) -> Segments:
        """What some verbs do to a number that a later line counts. It goes with whole contracts."""

        def tally(effect: Effect, slots: Slots, sign: int) -> Tally:
            if effect.bound is Bound.EXACT and all(slots.get(s) is not None for s in counting.amount_slots):
                return whole(counting, slots, sign, Role.OTHER)
            low, high = (0, None) if sign > 0 else (None, 0)
            return Tally(counting.kind(slots), (low, None, None), (high, high, None), Role.OTHER)

        def of(effect: Effect) -> Segments:
            def give(env: Values) -> Segments:
                ends = zip((effect.source, effect.target), self._ends(effect, env), (-1, 1), strict=True)
                own = [(s, sign) for thing, s, sign in ends if thing and thing.template == counting.template]
                return tuple([tally(effect, slots or {}, sign) for slots, sign in own])

            is_new = effect.verb is Verb.MINTS and effect.things[0].id is None
            return (
                self.each(effect, give) if effect.verb in verbs and (effect.amount is None or is_new) else ()
            )

        return tuple([segment for effect in self.power.effects for segment in of(effect)])

    def takes_from(
        self, effects: Sequence[Effect], counting: Counting, cid: ContractId, slots: Slots
    ) -> Bool:
        """Whether a stored contract is the source of one of some effects, or fits its description."""

        def fits(effect: Effect) -> Bool:
            source = effect.things[0]

            def give(env: Values) -> Segments:
                if source.id is not None and not source.fields:
                    return (eq(self.evaluation.value(source.id, env).id, cid.id),)
                return (agree(counting.kind(self.slots(source, env)), counting.kind(slots)),)

            return source.template == counting.template and any_of(self.each(effect, give), lambda it: it)

        return any_(list(map(fits, effects)))

    def whole_sources(self, counting: Counting) -> Segments:
        """The ids of the whole holdings that are taken. Each must itself be archived."""

        def of(effect: Effect) -> Segments:
            id_ = effect.things[0].id
            assert id_ is not None
            return self.each(effect, lambda env: (self.evaluation.value(id_, env).id,))

        exact = [each for each in self.power.effects if is_whole(each) and each.bound is Bound.EXACT]
        return tuple([s for e in exact if e.source and e.source.template == counting.template for s in of(e)])

    def is_proper(self, effect: Effect) -> Bool:
        """That no amount is negative unless the power allows debts, and that a move keeps its instrument."""

        def instrument(thing: Thing, slots: Slots) -> Values:
            return tuple([slots.get(slot) for slot in self._counting(thing).instrument])

        def give(env: Values) -> Segments:
            sides = self.sides(effect, env)
            holds = [self.power.debts or le(0, amount) for _, _, amount, _ in sides]
            if effect.verb is Verb.MOVES:
                holds.append(agree(*[instrument(thing, slots) for thing, slots, _, _ in sides]))
            return tuple(holds)

        return all_of(self.each(effect, give), lambda holds: holds)

    def _fits_its_type(self, thing: Thing, cid: ContractId, actual: Actual) -> Bool:
        """Code can coerce an id, and a later version can declare it otherwise."""
        if thing.template is not None:
            return stored.is_of(self.evaluation.run, thing.template, cid)
        return thing.interface is None or not_(actual.archives_outside(thing.interface, cid))

    def ended(self, effect: Effect, actual: Actual) -> Segments:
        """The tallies, by id, of an effect that ends one stored contract that holds no asset."""
        source = effect.things[0]

        def give(env: Values) -> Segments:
            assert source.id is not None
            cid = self.evaluation.value(source.id, env)
            least, most = (
                int(effect.bound is Bound.EXACT),
                ite(self._fits_its_type(source, cid, actual), 1, 0),
            )
            return (Tally((cid.id,), (least, None, None), (most, None, None), Role.OTHER),)

        return self.each(effect, give)
