"""What a reader might miss in a power: who bears it without acting, and which bounds it lacks.

A policy is an upper bound. So a caution says what "may" or "need not" be, and never what a package does.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from damlsec.claims.assets import Holder
from damlsec.claims.paths import Path, numbers_in
from damlsec.claims.policy.counting import starts
from damlsec.claims.policy.cuts import are_kept_apart
from damlsec.claims.policy.lines import Bound, Verb
from damlsec.claims.sheet import limits
from damlsec.claims.sheet.effects import Effects, stated_slots
from damlsec.claims.sheet.english import listed
from damlsec.claims.sheet.phrases import Phrases, a, field_name, sentence
from damlsec.claims.sheet.scenes import Action, Scene, Side
from damlsec.claims.sheet.terms import Expr, slot
from damlsec.lf.world import World


class Weight(IntEnum):
    """How far up the sheet something stands."""

    NONE, NOTE, SIGNATURE, AGREED, UNPAID, UNBOUNDED, UNAGREED, INFLATION, ANYONE, UNPROVED = range(10)


class Caution(NamedTuple):
    """`side` is what it concerns, and `of_signers` that it concerns those who sign that, not its owner."""

    weight: Weight
    words: str
    side: Side
    of_signers: bool = False


def other_numbers(world: World, holder: Holder) -> list[Path]:
    """The numbers of a holding that are neither its amount nor a part of its instrument."""
    counted = [each for each in (*holder.numbers, *holder.instrument) if isinstance(each, tuple)]
    numbers = numbers_in(world, holder.template)
    return [path for path in numbers if not any(starts(path, each) for each in counted)]


def _shifts_value(action: Action) -> bool:
    """All effects on a holding do, but for a change that keeps its owner, amount and instrument."""
    counting = action.sides[0].counting
    if action.verb is not Verb.CHANGES or counting is None:
        return True
    return action.altered != action.restated or not set(counting.instrument).isdisjoint(action.altered)


class Cautions:
    def __init__(self, scene: Scene, phrases: Phrases) -> None:
        self._scene, self._phrases, self._by_anyone = scene, phrases, limits.is_for_anyone(scene)
        self._noun = Effects(scene, phrases).noun

    def all(self) -> list[Caution]:
        found = [each for action in self._scene.actions for each in self._of(action)]
        found += [each for side in self._scene.others for each in self._untied(side)]
        return [*found, *self._of_views(), *self._of_strangers(), *self._of_amounts()]

    def _takes(self, action: Action) -> bool:
        is_taking = action.source is not None and action.verb is not Verb.REGROUPS
        return is_taking and not self._is_spent_by_actors(action)

    def _of(self, action: Action) -> Iterator[Caution]:
        source, target = action.source, action.target
        if source is not None and self._takes(action):
            yield from self._taking(action, source)
        if action.verb is Verb.MINTS and target is not None:
            yield from self._minting(target)
        elif action.altered and target is not None and target.asset is not None:
            yield from self._revaluing(action)
        if target is not None:
            yield from self._signatures(action, target)
        if source is not None and source.asset is not None:
            yield from self._of_kinds(action, source)
            yield from self._of_the_same_kind(action, source)
            yield from self._left_behind(action, source)
            yield from self._skipped(action, source)

    def _is_spent_by_actors(self, action: Action) -> bool:
        """Beside `spends`, an effect that names no owner can take only what is spent, or paid to someone."""
        source = action.sides[0]
        actions = [each for each in self._scene.actions if each.sides[0].asset == source.asset]
        if not any(each.spends for each in actions):
            return False
        owners = [each.sides[0].owner for each in actions if each.spends]
        owners += [each.target.owner for each in actions if each.target and each.bound is Bound.EXACT]
        is_open = source.owner is not None and source.owner.op == "open"
        return is_open and all(each and self._scene.acts(each) for each in owners)

    def _parties(self, parties: list[Expr]) -> str:
        return listed(["any party" if each.op == "open" else self._phrases.operand(each) for each in parties])

    def _idle(self, parties: list[Expr]) -> list[Expr]:
        return [each for each in parties if not self._scene.acts(each)]

    def _unless(self, *terms: Expr) -> str:
        return "unless the conditions rule it out, " * any(map(self._scene.is_conditioned, terms))

    # What is taken

    def _agreement(self, party: Expr, source: Side) -> str | None:
        """A contract that the party has signed, other than a holding that is merely picked to be taken."""
        scene = self._scene
        taken = {
            action.source.id for action in scene.actions if action.source and action.source.asset is not None
        }
        others = [side for side in scene.others if side.id not in taken and side.id != source.id]
        signed = [side for side in (scene.root, *others) if party in scene.signers(side)]
        return self._noun(signed[0]) if signed else None

    def _is_sure(self, payment: Action, taking: Action) -> bool:
        """Whether a payment comes with each taking, in an amount that the caller cannot simply set to 0."""
        amount = payment.amount
        if amount is not None and amount.place[0].op == "arg":
            floors = [v for relation, v in self._scene.comparisons(amount) if relation in (">", ">=", "==")]
            if all(map(self._scene.is_open, floors)) and amount != taking.amount:
                return False
        return payment.bound is Bound.EXACT and payment.steps in ((), taking.steps)

    def _return(self, party: Expr, taking: Action) -> str | None:
        """What is lacking in the return that a party gets, if anything is."""
        given = [(each, each.target) for each in self._scene.actions if each.target and each is not taking]
        paid = [
            each
            for each, side in given
            if side.owner == party
            and each.verb is not Verb.CHANGES
            and not (each.source and each.source.owner == party)
        ]
        if any(self._is_sure(each, taking) for each in paid):
            return None
        made = [side for each, side in given if each.verb is Verb.MAKES and party in side.slots.values()]
        if paid:
            return "may get as little as nothing in return"
        names = listed([a(self._phrases.names(side.template)) for side in made])
        return f"is promised nothing in return but {names}" if made else "is promised nothing in return"

    def _taking(self, action: Action, source: Side) -> Iterator[Caution]:
        scene, noun, owner = self._scene, self._noun(source), source.owner
        if owner is not None and scene.acts(owner):
            if action.verb is Verb.BURNS and (lack := self._return(owner, action)):
                yield Caution(Weight.AGREED, sentence(f"{self._parties([owner])} {lack}"), source)
            return
        if owner is not None:
            yield self._loss(action, source, owner)
        elif source.asset is not None:
            yield Caution(Weight.UNAGREED, f"The policy names no owner of {noun}, so none need act.", source)
        idle = self._idle(scene.signers(source))
        if action.verb is Verb.ENDS and idle and not self._is_strange(source):
            words = f"{self._parties(idle)} signed {noun}, and need not act"
            yield Caution(Weight.SIGNATURE, sentence(words), source)

    def _is_strange(self, side: Side) -> bool:
        """Whether neither its owner nor any of its signatories need act."""
        return not any(map(self._scene.acts, filter(None, [side.owner, *self._scene.signers(side)])))

    def _of_strangers(self) -> Iterator[Caution]:
        taken = [each.sides[0] for each in self._scene.actions if self._takes(each)]
        if sides := list(filter(self._is_strange, taken)):
            ties = [f"{'own or ' * (side.asset is not None)}sign {self._noun(side)}" for side in sides]
            words = f"{self._whoever()} need not {' or '.join(dict.fromkeys(ties))}."
            yield Caution(Weight.ANYONE if self._by_anyone else Weight.AGREED, words, sides[0])

    def _whoever(self) -> str:
        if not self._by_anyone:
            return "Whoever acts"
        if limits.is_caller_conditioned(self._scene):
            return "Only the conditions limit who acts, and they"
        return "The policy does not limit who acts, and they"

    def _leavers(self, action: Action, source: Side) -> list[Expr]:
        """Those who sign a holding that is taken, and neither own nor sign what it becomes."""
        if action.verb not in (Verb.MOVES, Verb.BURNS) or source.asset is None:
            return []
        staying = [source.owner, *[source.slots[each] for each in source.issuer_slots]]
        if action.target is not None:
            staying += [action.target.owner, *self._scene.signers(action.target)]
        return [each for each in self._scene.signers(source) if each not in staying]

    def _left_behind(self, action: Action, source: Side) -> Iterator[Caution]:
        """`owned by` is the author's word. Any other signatory may have as much at stake."""
        for party in self._leavers(action, source):
            who, noun = self._parties([party]), self._noun(source)
            words = f"{who} signed {noun}, and may stop being a party to the value"
            if self._scene.acts(party):
                yield Caution(Weight.NOTE, sentence(words), source)
                continue
            lack = self._return(party, action)
            words += f" without acting{f', and {lack}' * bool(lack)}"
            yield Caution(Weight.UNPAID if lack else Weight.AGREED, sentence(words), source, of_signers=True)

    def _loss(self, action: Action, source: Side, owner: Expr) -> Caution:
        who = "any owner" if owner.op == "open" else self._phrases.operand(owner)
        who, signed = self._unless(owner) * owner.is_free + who, self._agreement(owner, source)
        having = f"having signed {signed}" if signed else "or signing for this"
        without = f"without acting{',' * bool(signed)} {having}"
        if action.target is not None and action.target.owner == owner:
            weight = Weight.SIGNATURE if signed else Weight.UNBOUNDED
            return Caution(weight, sentence(f"{who} may have a holding altered {without}"), source)
        lack = self._return(owner, action)
        weight = Weight.UNAGREED if not signed else Weight.UNPAID if lack else Weight.AGREED
        return Caution(
            weight, sentence(f"{who} may lose value {without}{f', and {lack}' * bool(lack)}"), source
        )

    def _skipped(self, action: Action, source: Side) -> Iterator[Caution]:
        """A payment under a test that the caller has a say in, beside an effect that is under none."""
        scene, payee = self._scene, action.target.owner if action.target else None
        if source.is_root or payee is None or scene.acts(payee) or payee == source.owner:
            return
        is_optional = any(not is_loop and scene.is_open(test, source) for is_loop, test in action.steps)
        payments = [each for each in scene.actions if each.target and each.target.owner == payee]
        has_more = any(each.is_certain and each.verb is not Verb.REGROUPS for each in scene.actions)
        if is_optional and has_more and payments == [action]:
            words = (
                f"The caller may be able to have the rest without the payment to {self._parties([payee])}."
            )
            yield Caution(Weight.UNPAID, words, scene.root, of_signers=True)

    # What is made

    def _issuers_do_not(self, side: Side) -> tuple[Weight, str]:
        issuers = [side.slots[each] for each in side.issuer_slots]
        if idle := self._idle(issuers):
            return Weight.INFLATION, f" in the name of {self._parties(idle)}, who need not act"
        return (Weight.NOTE, "") if issuers else (Weight.INFLATION, ", which no issuer stands behind")

    def _minting(self, target: Side) -> Iterator[Caution]:
        weight, words = self._issuers_do_not(target)
        if words:
            yield Caution(weight, f"This may make new value{words}.", target)

    def _revaluing(self, action: Action) -> Iterator[Caution]:
        source, target = action.sides
        counted = [
            c
            for asset in self._scene.policy.holders.countings
            for c in asset
            if c.template == target.template
        ]
        roles = {
            "amount": [each for c in counted for each in c.amount_slots],
            "issuer": target.issuer_slots,
            "instrument": [each for c in counted for each in c.instrument if each not in target.issuer_slots],
        }
        altered = [role for role, slots in roles.items() if set(slots) & set(action.altered)]
        weight, words = self._issuers_do_not(target)
        if altered and action.verb is Verb.CHANGES:
            said = f"This may alter the {listed(altered)} of a holding{words}"
            yield Caution(
                max(weight, Weight.AGREED), f"{said}: no line says that value is conserved.", source
            )
        elif action.restated and words:
            fields = listed(map(field_name, action.restated))
            said = f"No issuer need agree to the new {fields}, which the policy does not count as value."
            yield Caution(Weight.AGREED, said, source)

    def _signatures(self, action: Action, target: Side) -> Iterator[Caution]:
        """A move carries over the signatures of what it takes, and issuers are spoken of apart."""
        scene, name = self._scene, self._phrases.names(target.template)
        signers, known = scene.signers(target), list[Expr]()
        if action.verb in (Verb.MINTS, Verb.CHANGES):
            known = [target.slots[each] for each in target.issuer_slots]
        if action.source is not None:
            before = scene.signers(action.source)
            known = before if action.verb is Verb.MOVES else known
            told = [action.source.owner, *self._leavers(action, action.source)]
            if lost := self._idle([p for p in before if p not in signers and p not in told]):
                words = f"the new {name} need not carry the signature of {self._parties(lost)}"
                yield Caution(Weight.AGREED, sentence(words), action.source)
        idle = self._idle([each for each in signers if each not in known])
        words = f"the {'changed' if action.verb is Verb.CHANGES else 'new'} {name}"
        if idle:
            words += f" may be signed for {self._parties(idle)}, who need not act"
            yield Caution(Weight.UNAGREED if self._by_anyone else Weight.SIGNATURE, sentence(words), target)
        elif scene.has_unnamed_signers(target):
            yield Caution(Weight.SIGNATURE, sentence(f"{words} may be signed for others, unnamed"), target)

    # Missing bounds

    def _is_untied(self, side: Side, path: Path) -> bool:
        assert side.counting is not None and side.id is not None
        value = side.slots[path]
        is_own = value == slot(side.counting.template, side.id, path, side.counting.types[path])
        is_fixed = any(
            r == "==" and not self._scene.is_open(v, side) for r, v in self._scene.comparisons(value)
        )
        return not is_fixed and (is_own or self._scene.is_open(value, side))

    def _any_amount(self, side: Side) -> list[str]:
        """Of a holding that is taken whole, or whose amount is used."""
        scene = self._scene
        assert side.counting is not None
        is_whole = any(each.is_whole and each.source and each.source.id == side.id for each in scene.actions)
        untied = [each for each in side.counting.amount_slots if self._is_untied(side, each)]
        if not (is_whole and untied):
            return []
        signs = {r[0] for r, v in scene.comparisons(side.slots[untied[0]]) if not scene.is_open(v, side)}
        lacking = [word for sign, word in ((">", "small"), ("<", "large")) if sign not in signs]
        return [f"any amount, however {listed(lacking, 'or')}"] if lacking else []

    def _untied(self, side: Side) -> Iterator[Caution]:
        scene, counting, noun = self._scene, side.counting, self._noun(side)
        is_taken = any(action.source and action.source.id == side.id for action in scene.actions)
        is_only_read = all(each.id != side.id for action in scene.actions for each in action.sides)
        if side.id is not None and side.id.is_free and is_only_read and not scene.vouchers(side):
            words = f"the caller may have made up {noun}: no condition asks that another party signed that"
            yield Caution(Weight.UNBOUNDED, sentence(words), side)
        if counting is None or not is_taken:
            return
        untied = [s for s in counting.kind_slots if s != counting.key_slot and self._is_untied(side, s)]
        if counting.asset is None:
            if len(untied) == len(counting.kind_slots) and side.id is not None and side.id.is_free:
                yield Caution(
                    Weight.UNBOUNDED, sentence(f"{self._unless(side.id)}{noun} may be any one at all"), side
                )
            return
        yield from self._untied_holding(side, counting.instrument, untied)

    def _of_views(self) -> Iterator[Caution]:
        """A view may name any party, whoever signed the contract behind it."""
        for view in self._scene.chosen_views:
            shown = f"what {self._phrases.contract(view.args[0], view.data)} shows"
            words = f"The caller may have made up {shown}, unless the conditions fix its template and signer."
            yield Caution(Weight.UNBOUNDED, words, self._scene.root, of_signers=True)

    def _untied_holding(
        self, side: Side, instrument: Sequence[Path], untied: list[Path]
    ) -> Iterator[Caution]:
        """For a holding that is taken, and whose `untied` slots no condition fixes."""
        assert side.counting is not None
        noun = self._noun(side)
        untied = [each for each in untied if not self._scene.acts(side.slots[each])]
        words_for = {each: f"any {field_name(each)}" for each in (*instrument, side.owner_slot) if each}
        words_for |= dict.fromkeys(side.issuer_slots, "any issuer, even the payer")
        if gaps := [*[words_for[each] for each in untied if each in words_for], *self._any_amount(side)]:
            unless = self._unless(*[side.slots[each] for each in (*untied, *side.counting.amount_slots)])
            words = f"{unless}{noun} may be of {'; of '.join(dict.fromkeys(gaps))}"
            yield Caution(Weight.UNBOUNDED, sentence(words), side)
        if rest := [each for each in untied if each not in words_for]:
            unless = self._unless(*[side.slots[each] for each in rest])
            words = f"{unless}{noun} may have any {listed(map(field_name, side.grouped(rest)))}"
            yield Caution(Weight.NOTE, sentence(words), side)

    def _of_kinds(self, action: Action, source: Side) -> Iterator[Caution]:
        assert source.counting is not None
        counting, name = source.counting, self._phrases.names(source.template)
        is_split = action.verb is Verb.REGROUPS or (action.verb is Verb.MOVES and not action.is_whole)
        numbers = other_numbers(self._scene.policy.world, counting.holder)
        if is_split and (copied := [field_name(each) for each in numbers if each not in action.altered]):
            words = f"If this splits {a(name)}, each part may get a full copy of {listed(copied)}."
            yield Caution(Weight.AGREED, words, source)
        opened = [s for s in stated_slots(source, action) if source.slots[s].op == "open"]
        opened = [each for each in opened if each not in counting.instrument and each != counting.key_slot]
        if action.verb is Verb.MOVES and opened and not action.spends:
            fields = listed(map(field_name, source.grouped(opened)))
            words = f"What arrives need not have the {fields} of what was taken."
            yield Caution(Weight.UNBOUNDED, words, source)

    def _of_the_same_kind(self, action: Action, source: Side) -> Iterator[Caution]:
        """A contract that is not taken whole stands for its kind. An owner who acts has the choice anyway."""
        is_pinned = action.is_whole and action.bound is Bound.EXACT
        if not source.is_stored or is_pinned or action.spends or not self._takes(action):
            return
        if source.owner is None or not self._scene.acts(source.owner):
            others = f"any {self._phrases.names(source.template)} that differs from {self._noun(source)}"
            yield Caution(Weight.AGREED, f"The value may also be taken from {others} only in amount.", source)

    def _of_amounts(self) -> Iterator[Caution]:
        power = self._scene.power
        on_assets = [each for each in self._scene.actions if each.sides[0].asset is not None]
        if on_assets and power.overdrafts:
            words = "Amounts may be negative, and more may be taken than there is, which leaves a debt."
            yield Caution(Weight.UNBOUNDED, words, on_assets[0].sides[0])
        elif power.debts and any(map(_shifts_value, on_assets)):
            words = (
                "Amounts may be negative: the policy does not stop a debt from being passed off as a payment."
            )
            yield Caution(Weight.UNPAID, words, on_assets[0].sides[0])
        elif on_assets and power.debts:
            yield Caution(Weight.NOTE, "The holding's amount may be negative.", on_assets[0].sides[0])
        yield from self._pooled()

    def _pooled(self) -> Iterator[Caution]:
        holders, power = self._scene.policy.holders, self._scene.power
        for side in {each.sides[0].asset: each.sides[0] for each in reversed(self._scene.actions)}.values():
            if side.asset is not None and not are_kept_apart(
                holders, power, holders.effects_on(power, side.asset)
            ):
                words = "These amounts are pooled: what is taken in one place may go to any of the others."
                yield Caution(Weight.UNPAID, words, side)
