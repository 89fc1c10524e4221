"""Candidate effects on the holdings of one asset, the narrowest first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from certs.terms import Int, Substitution, add, eq, ite, le, linear, sub, variable, weighted
from damlsec.claims.paths import Path
from damlsec.claims.policy.things import shared_slots
from damlsec.claims.specs.types import numeric
from damlsec.drafting.powers.contracts import changed, is_scalar
from damlsec.drafting.powers.scene import Site
from damlsec.drafting.powers.tables import entry_changes
from damlsec.drafting.powers.writes import Settings, Write, Writes, is_together, is_within
from damlsec.drafting.spelling.text import CannotSay, Level
from damlsec.engine.values import measures
from damlsec.engine.values.data import Erased, Numeric


@dataclass(eq=False)
class _Account:
    """A kind that the run takes from. `left` is what has been taken and is not yet accounted for."""

    write: Write
    words: str
    left: Int
    returns: list[Write] = field(default_factory=list)
    is_pooled: bool = False
    """Whether several holdings of the kind are archived."""

    @property
    def site(self) -> Site:
        return self.write.site


def _total(amount: Int, inner: Site, outer: Site) -> Int:
    """What happens at the inner site, added up over each time that the outer one is reached."""
    amount = amount if inner.guard is outer.guard else ite(inner.guard, amount, 0)
    for loop in reversed(inner.loops[len(outer.loops) :]):
        index = variable()
        amount = measures.total(index, loop.lo, loop.hi, Substitution({loop.index: index})(amount))
    return amount


class Holdings:
    def __init__(self, writes: Writes, own: Sequence[Write]) -> None:
        self._writes, self._scene, self._own = writes, writes.scene, own
        self._taken = [write for write in own if not write.is_made]
        self._given = [write for write in own if write.is_made]
        self._left_open: set[Path] = set()
        self.regrouped: list[Write] = []
        """The holdings whose kind is that of another, which a `regroups` then says."""

    # Words

    def _amount(self, amount: Int, write: Write, site: Site) -> str:
        form, constant = linear(amount)
        named = weighted([(self._scene.best(atom), factor) for atom, factor in form.items()], constant)
        for candidate in dict.fromkeys([named, amount]):
            scale = write.counting.scale
            if (words := self._scene.spell(Numeric(candidate, scale), numeric(scale), site)) is not None:
                return words.at(Level.SUM)
        raise CannotSay

    def _range(self, site: Site) -> tuple[str, str]:
        """`at most` where the guard has no words, and then the `for` and the `if`."""
        if (found := self._writes.range_of(site)) is None:
            raise CannotSay
        return "" if found[1] else "at most ", found[0]

    def _named(self, write: Write) -> str:
        if (name := self._writes.named(write)) is None:
            raise CannotSay
        key = write.counting.key_slot
        if key is None or key not in write.slots:
            return name
        return name + self._writes.braces(write, self._all_of(write, [key]))

    def _all_of(self, write: Write, slots: Sequence[Path]) -> Settings:
        settings = self._writes.settings(write, slots)
        if None in settings.values():
            raise CannotSay
        return settings

    def _settings(self, write: Write, slots: Sequence[Path]) -> Settings:
        settings = self._writes.settings(write, slots)
        return {**settings} | dict.fromkeys(self._left_open.intersection(write.counting.kind_slots))

    def _pattern(self, write: Write) -> str:
        settings = self._settings(write, write.counting.kind_slots)
        given = {slot: words for slot, words in settings.items() if words is not None}
        return self._writes.template(write.counting) + self._writes.braces(write, given)

    def _differences(self, source: Write, target: Write) -> list[Path]:
        """The slots of the target's kind that are not the source's."""
        kept, is_same = dict(shared_slots(source.counting, target.counting)), self._scene.is_same
        ours, theirs = self._kind(target), self._kind(source)
        return [
            slot
            for slot in ours
            if not (slot in kept and is_same(ours[slot], theirs.get(kept[slot]), self._asking(target, slot)))
        ]

    def _kind(self, write: Write) -> dict[Path, Erased]:
        return dict(zip(write.counting.kind_slots, write.counting.kind(write.slots), strict=True))

    def _asking(self, write: Write, slot: Path) -> Site | None:
        """The prover is asked about new holdings only where an answer matters most."""
        counting = write.counting
        matters = (
            not write.is_made
            or write.site.loops
            or slot in counting.instrument
            or slot == counting.holder.owner
        )
        return write.site if matters or any(each.site.loops for each in self._taken) else None

    def _destination(self, source: Write, target: Write) -> str:
        braces = self._writes.braces(target, self._settings(target, self._differences(source, target)))
        if target.counting is source.counting:
            return braces.strip() or "{}"
        return self._writes.template(target.counting) + braces

    # Which holding pays for which

    def _is_of_kind(self, write: Write, other: Write) -> bool:
        if write.counting is not other.counting or not is_within(write.site, other.site, self._scene):
            return False
        ours, theirs = self._kind(write), self._kind(other)
        return all(self._scene.is_same(ours[slot], theirs[slot], self._asking(write, slot)) for slot in ours)

    def _can_pay(self, source: Write, target: Write) -> bool:
        if not is_within(target.site, source.site, self._scene):
            return False
        pairs = zip(source.counting.instrument, target.counting.instrument, strict=True)
        return all(self._scene.is_same(source.slots[a], target.slots[b], target.site) for a, b in pairs)

    def _anchor(self, taken: Write) -> _Account | None:
        """The kind of a loop's holdings, where a new holding shows that they all have one."""
        for given in [each for each in self._given if not each.site.loops and taken.site.loops]:
            anchor = replace(given, site=Site())
            if (
                self._is_of_kind(taken, anchor)
                and None not in self._writes.settings(anchor, given.counting.kind_slots).values()
            ):
                return _Account(anchor, self._pattern(anchor), 0, is_pooled=True)
        return None

    def _accounts(self) -> tuple[list[_Account], list[Write]]:
        """The kinds that are taken from, and the new holdings that are of none of them."""
        accounts: list[_Account] = []
        for taken in sorted(self._taken, key=lambda write: len(write.site.loops)):
            home = next((each for each in accounts if self._is_of_kind(taken, each.write)), None)
            if home is None and (home := self._anchor(taken)) is not None:
                accounts.append(home)
            if home is None:
                accounts.append(_Account(taken, self._named(taken), taken.amount))
            else:
                home.left, home.is_pooled = add(home.left, _total(taken.amount, taken.site, home.site)), True
                self.regrouped.append(taken)
        new = []
        for given in self._given:
            if (home := self._home(given, accounts)) is None:
                new.append(given)
            else:
                home.left = sub(home.left, _total(given.amount, given.site, home.site))
                home.returns.append(given)
        return accounts, new

    def _home(self, given: Write, accounts: Sequence[_Account]) -> _Account | None:
        return next((each for each in accounts if self._is_of_kind(given, each.write)), None)

    def _whole(self, account: _Account, given: Write) -> str | None:
        """The effect, if one new holding takes the place of the one that was archived."""
        taken = account.write
        if account.returns or account.is_pooled or not is_together(account.site, given.site, self._scene):
            return None
        if account.left is not taken.amount and account.left != taken.amount:
            return None
        if not self._scene.is_same(given.amount, taken.amount) or not self._can_pay(taken, given):
            return None
        bound, range_ = self._range(given.site)
        owner = given.counting.holder.owner
        if given.counting is taken.counting and owner not in self._differences(taken, given) and not bound:
            return self._change(taken, given) + range_
        return f"moves {bound}{account.words} to {self._destination(taken, given)}{range_}"

    def _change(self, taken: Write, given: Write) -> str:
        counting = given.counting
        slots = [
            slot for slot in counting.types if slot not in counting.unchecked and slot != counting.key_slot
        ]
        settings = self._settings(given, changed(self._writes, taken, given, slots))
        return f"changes {self._named(taken)}{self._writes.braces(given, settings) or ' {}'}"

    def _pay(self, given: Write, accounts: Sequence[_Account]) -> str:
        for account in accounts:
            if (effect := self._whole(account, given)) is not None:
                account.left = 0
                return effect
        bound, range_ = self._range(given.site)
        amount = self._amount(given.amount, given, given.site)
        payers = [each for each in accounts if self._can_pay(each.write, given) and each.left != 0]
        if not payers:
            return f"mints {bound}{amount} of {self._pattern(given)}{range_}"
        atoms = linear(given.amount)[0].keys()
        payer = min(
            payers,
            key=lambda each: (
                atoms.isdisjoint(linear(each.left)[0]),
                len(self._differences(each.write, given)),
            ),
        )
        payer.left = sub(payer.left, _total(given.amount, given.site, payer.site))
        return f"moves {bound}{amount} of {payer.words} to {self._destination(payer.write, given)}{range_}"

    def _settle(self, accounts: Sequence[_Account], *, trusting: bool) -> list[str]:
        """What is left goes to an account that gains, or is burned. `trusting` takes a sum for 0."""

        def is_open(account: _Account) -> bool:
            has_sum = any(map(measures.definition, linear(account.left)[0]))
            return not (trusting and has_sum) and not self._scene.holds(eq(account.left, 0), account.site)

        open_ = list(filter(is_open, accounts))
        gaining = [each for each in open_ if each.returns and self._scene.holds(le(each.left, 0), each.site)]
        if len(open_) == 2 and not gaining and self._scene.holds(eq(add(open_[0].left, open_[1].left), 0)):
            gaining = [each for each in reversed(open_) if each.returns][:1]
        effects = []
        for loser in [each for each in open_ if each not in gaining]:
            effects += self._lose(loser, gaining)
        for gainer in [each for each in gaining if is_open(each)]:
            bound, range_ = self._range(gainer.site)
            amount = self._amount(sub(0, gainer.left), gainer.write, gainer.site)
            effects.append(f"mints {bound}{amount} of {gainer.words}{range_}")
        return effects

    def _lose(self, loser: _Account, gaining: Sequence[_Account]) -> list[str]:
        effects = []
        for gainer in gaining:
            if (
                gainer.site.loops != loser.site.loops
                and self._can_pay(loser.write, gainer.write)
                and gainer.left != 0
            ):
                amount, (bound, range_) = sub(0, gainer.left), self._range(gainer.site)
                words = self._amount(amount, gainer.write, gainer.site)
                effects.append(f"moves {bound}{words} of {loser.words} to {gainer.words}{range_}")
                loser.left, gainer.left = sub(loser.left, _total(amount, gainer.site, loser.site)), 0
        if effects and self._scene.holds(eq(loser.left, 0), loser.site):
            return effects
        bound, range_ = self._range(loser.site)
        is_all = not loser.returns and not loser.is_pooled and loser.left == loser.write.amount
        part = (
            loser.words if is_all else f"{self._amount(loser.left, loser.write, loser.site)} of {loser.words}"
        )
        payee = next(
            (each for each in gaining if each.left != 0 and self._can_pay(each.write, loser.write)), None
        )
        if payee is None:
            return [*effects, f"burns {bound}{part}{range_}"]
        payee.left = add(payee.left, _total(loser.left, loser.site, payee.site))
        return [*effects, f"moves {bound}{part} to {payee.words}{range_}"]

    def _regroups(self, account: _Account, *, is_idle: bool) -> list[str]:
        is_split = len(account.returns) > 1 or any(
            each.site.loops != account.site.loops for each in account.returns
        )
        if not (is_split or account.is_pooled or is_idle):
            return []
        thing = "" if account.words == "this" else f" {account.words}"
        return [f"regroups{thing}{self._range(account.site)[1]}"]

    def _net(self, *, trusting: bool) -> list[str]:
        """The effects as changes to the totals of kinds."""
        self.regrouped = []
        accounts, new = self._accounts()
        effects = [self._pay(given, accounts) for given in new]
        effects += self._settle(accounts, trusting=trusting)
        for account in accounts:
            is_idle = not any(f" {account.words} " in f"{effect} " for effect in effects)
            effects = self._regroups(account, is_idle=is_idle) + effects
        return effects

    def _entries(self) -> list[str]:
        """The effects on a map of amounts whose contract is replaced, entry by entry."""
        taken, given, others = entry_changes(self._writes, self._own)
        inner = Holdings(self._writes, [*taken, *given, *others])
        return inner._net(trusting=True)

    def _raw(self) -> list[str]:
        """Each archived holding burned, and each new one minted, unless it is the old one changed."""
        self.regrouped, effects, taken = [], [], list(self._taken)
        for given in self._given:
            bound, range_ = self._range(given.site)
            same = [
                each
                for each in taken
                if each.counting is given.counting and is_together(each.site, given.site, self._scene)
            ]
            if same and not bound:
                old = min(same, key=lambda each: len(self._differences(each, given)))
                taken.remove(old)
                effects.append(self._change(old, given) + range_)
            elif given.counting.table is not None:
                slots = [slot for slot in given.counting.types if slot != given.counting.key_slot]
                settings = {slot: words for slot, words in self._settings(given, slots).items() if words}
                braces = self._writes.braces(given, settings)
                effects.append(f"mints {self._writes.template(given.counting)}{braces}{range_}")
            else:
                amount = self._amount(given.amount, given, given.site)
                effects.append(f"mints {bound}{amount} of {self._pattern(given)}{range_}")
        return [
            f"burns {self._range(old.site)[0]}{self._named(old)}{self._range(old.site)[1]}" for old in taken
        ] + effects

    # Any amount

    def _described(self, write: Write, *, described: bool) -> str:
        slots = [slot for slot in write.counting.kind_slots if slot in write.slots and is_scalar(write, slot)]
        settings = self._writes.fixed(write, slots) if described else {}
        return self._writes.template(write.counting) + self._writes.braces(write, settings)

    def _any(self, *, described: bool) -> Iterator[list[str]]:
        self.regrouped = []
        sources = list(dict.fromkeys([self._described(write, described=described) for write in self._taken]))
        targets = list(dict.fromkeys([self._described(write, described=described) for write in self._given]))
        burns, mints = [f"burns any {each}" for each in sources], [f"mints any {each}" for each in targets]
        if sources and targets:
            pairs = [(sources[0], each) for each in targets] + [(each, targets[0]) for each in sources[1:]]
            moves = [f"moves any {source} to {target}" for source, target in pairs]
            yield moves
            yield moves + burns
        yield burns + mints

    @cached_property
    def _unspelt(self) -> set[Path]:
        found = [
            self._writes.settings(given, [s for s in given.counting.kind_slots if s in given.slots])
            for given in self._given
        ]
        return {slot for settings in found for slot, words in settings.items() if words is None}

    def _bounded(self) -> Iterator[list[str]]:
        has_table = any(write.counting.table is not None for write in self._own)
        has_loops = any(write.site.loops for write in self._own)
        ways = [self._entries] if has_table else [lambda: self._net(trusting=True)]
        ways += [lambda: self._net(trusting=False)] * (has_loops and not has_table)
        for way in [*ways, self._raw]:
            try:
                yield way()
            except CannotSay:
                continue

    def candidates(self) -> Iterator[list[str]]:
        yield from self._bounded()
        structured = {
            s
            for given in self._given
            for s in given.counting.kind_slots
            if s in given.slots and not is_scalar(given, s)
        }
        for left in (self._unspelt, self._unspelt | structured):
            self._left_open = left - {slot for given in self._given for slot in given.counting.instrument}
            yield from self._bounded() if self._left_open else ()
        yield from self._any(described=True)
        yield from self._any(described=False)

    def allowances(self) -> list[str]:
        """What the power may have to allow, the least first."""
        signed = [
            w
            for w in self._own
            if w.counting.table is not None or not self._scene.holds(le(0, w.amount), w.site)
        ]
        return (
            ["", "allows debts", "allows overdrafts"]
            if signed
            else ["", "allows debts"][: 1 + bool(self._given)]
        )
