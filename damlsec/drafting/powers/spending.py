"""Candidate effects for a choice that pays as cash is paid: it spends holdings, and makes new ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from certs.terms import Int, linear, sub
from damlsec.claims.assets import Holder
from damlsec.claims.paths import Path
from damlsec.claims.policy.counting import Counting
from damlsec.claims.specs.types import numeric
from damlsec.drafting.assets.guess import is_carrier
from damlsec.drafting.powers.gains import gain
from damlsec.drafting.powers.glances import has_kind
from damlsec.drafting.powers.holding_words import HoldingWords
from damlsec.drafting.powers.scene import TOP
from damlsec.drafting.powers.writes import Settings, Write, Writes
from damlsec.drafting.queries import is_consuming
from damlsec.drafting.session import GuessingSession
from damlsec.drafting.spelling.text import CannotSay, Level, Text, is_intricate, place
from damlsec.engine.core.effects import is_write
from damlsec.engine.values.data import Numeric, Repeat, Segments
from damlsec.engine.values.measures import Kind
from damlsec.engine.values.merging import slots as guarded
from damlsec.engine.values.sequences import leaves
from damlsec.lf.syntax import Name

FEW_WRITES = 6
_MAX_GUESSES = 3
_MAX_SUMS = 3
"""A gain of more sums takes more steps to prove than a choice has."""
Purse = tuple[str | None, ...]
"""The words for the slots of the instrument, and last for the owner. None is open."""
Proves = Callable[[Sequence[str]], bool]


def _common(purses: Sequence[Purse]) -> Purse:
    return tuple([each[0] if len(set(each)) == 1 else None for each in zip(*purses, strict=True)])


def _purse_slots(counting: Counting) -> tuple[Path, ...]:
    if counting.purse is None:
        raise CannotSay
    return counting.purse


def _takes_in_a_loop(actions: Segments, template: Name) -> bool:
    loops: Segments = tuple([item for _, item in guarded(actions) if type(item) is Repeat])
    return any(is_consuming(node) and node.contract.template == template for node in leaves(loops))


def spendable(session: GuessingSession, holders: tuple[Holder, ...]) -> tuple[Holder, ...]:
    """The holders for an asset's line, without the carriers that only copy the amount and are in the way.

    What a large choice takes in a loop can be counted only with `spends`, which needs an owner for each.
    """
    if all(each.owner for each in holders):
        return holders
    actions = [flow.summary.actions for flow in session.flows.values()]
    large = [each for each in actions if sum(map(is_write, leaves(each))) > FEW_WRITES]
    in_loops = [each for each in holders if any(_takes_in_a_loop(some, each.template) for some in large)]
    copies = [each for each in holders[1:] if is_carrier(each) and not each.inner]
    if holders[0] in in_loops and all(each.owner for each in holders if each not in copies):
        return tuple([each for each in holders if each not in copies])
    return tuple([each for each in holders if each not in copies or each not in in_loops])


class Spending:
    """`own` are the writes of one asset, and `first` is its first holder. Each method may raise `CannotSay`.

    `owner` is a guess at whose the holdings in loops are. The first in a list of candidates is the narrowest.
    """

    def __init__(self, writes: Writes, own: Sequence[Write], first: Counting, owner: str | None) -> None:
        self._writes, self._first, self._owner = writes, first, owner
        self._taken = [write for write in own if not write.is_made]
        self._given = [write for write in own if write.is_made]

    def _purse(self, write: Write) -> Purse:
        """What is spent is guessed to be of the one instrument that is given, if there is one."""
        own = self._known_purse(write)
        if write.is_made or not self._given:
            return own
        given = _common([self._known_purse(each) for each in self._given])
        return (*[a or b for a, b in zip(own[:-1], given[:-1], strict=True)], own[-1])

    def _known_purse(self, write: Write) -> Purse:
        """The words for each slot, if they are the same in every round."""
        slots = _purse_slots(write.counting)
        found = dict(self._writes.fixed(write, slots))
        if not write.site.loops:
            spelt = self._writes.settings(write, [slot for slot in slots if slot not in found])
            found |= {slot: words for slot, words in spelt.items() if words and not is_intricate(words)}
        elif self._owner is not None:
            found.setdefault(slots[-1], self._owner)
        return tuple([found.get(slot) for slot in slots])

    def likely_owners(self) -> list[str]:
        """If it is not plain whose holdings a loop takes, they are likely those of who gets the change."""
        if all(self._purse(each)[-1] for each in self._taken if each.site.loops):
            return []
        single = [each for each in self._given if each.counting is self._first and not each.site.loops]
        return list(dict.fromkeys(filter(None, [self._purse(each)[-1] for each in single])))[:_MAX_GUESSES]

    def _thing(self, counting: Counting, settings: Settings) -> str:
        parts = ", ".join([f"{place(slot)} = {words or 'any'}" for slot, words in settings.items()])
        return self._writes.template(counting) + f" {{ {parts} }}" * bool(parts)

    def _of_purse(self, counting: Counting, purse: Purse) -> str:
        pairs = zip(_purse_slots(counting), purse, strict=True)
        return self._thing(counting, {slot: words for slot, words in pairs if words})

    @cached_property
    def _payer(self) -> Purse:
        return _common([self._purse(each) for each in self._taken])

    @property
    def _source(self) -> str:
        return self._of_purse(self._first, self._payer)

    def _spends(self, taken: Write) -> str:
        name = None if taken.site.loops else self._writes.named(taken)
        if name and (range_ := self._writes.range_of(taken.site)) and range_.is_exact:
            return f"spends {name}{range_.words}"
        return f"spends {self._of_purse(taken.counting, self._purse(taken))}"

    def _target(self, given: Write, owner: str | None) -> str:
        return self._thing(given.counting, {_purse_slots(given.counting)[-1]: owner})

    def _any_move(self, given: Write, *, to_anyone: bool = False) -> str:
        *instrument, owner = self._purse(given)
        source = self._of_purse(self._first, (*instrument, self._payer[-1]))
        return f"moves any {source} to {self._target(given, None if to_anyone else owner)}"

    def _move(self, given: Write, *, is_linear: bool) -> str:
        words, slot = HoldingWords(self._writes, is_linear=is_linear), _purse_slots(given.counting)[-1]
        with suppress(CannotSay):
            range_, owner = words.range(given.site), self._writes.settings(given, [slot])[slot]
            if owner and range_.is_exact and all(self._payer):
                amount = words.amount(given.amount, given, given.site)
                return f"moves {amount} of {self._source} to {self._target(given, owner)}{range_.words}"
        return self._any_move(given)

    def _is_change(self, given: Write) -> bool:
        """What goes back into the payer's purse needs no effect."""
        owner = self._payer[-1]
        return given.counting is self._first and owner is not None and self._purse(given)[-1] == owner

    def _payments(self) -> list[list[str]]:
        """What is spent, and who is paid. A move of any amount to anyone implies those to someone."""
        spends = list(dict.fromkeys(map(self._spends, self._taken)))
        paid = [given for given in self._given if not self._is_change(given)]
        loose = list(dict.fromkeys(map(self._any_move, paid)))

        def exactly(*, is_linear: bool) -> list[str]:
            moves = [self._move(given, is_linear=is_linear) for given in paid]
            return [each for n, each in enumerate(moves) if each not in loose or each not in moves[:n]]

        to_anyone = {self._any_move(each, to_anyone=True) for each in paid}.intersection(loose)
        implied = {self._any_move(e) for e in paid if self._any_move(e, to_anyone=True) in to_anyone}
        tries = exactly(is_linear=False), exactly(is_linear=True), loose
        ways = [tuple([e for e in each if e in to_anyone or e not in implied]) for each in tries]
        return [[*spends, *each] for each in dict.fromkeys(ways)]

    def _face_values(self) -> Iterator[str]:
        """The total of each contract that is used up, holds no asset, and has just one amount."""
        used = [each for each in self._writes.all if not each.is_made and each.counting.asset is None]
        for counting, write in {each.counting: each for each in used}.items():
            values = {slot: value for slot, value in write.slots.items() if type(value) is Numeric}
            amounts = [slot for slot, value in values.items() if value.scale == self._first.scale]
            if len(amounts) == 1:
                yield f"sum(c.{place(amounts[0])} for c in consumed({self._writes.template(counting)}))"

    def _mints(self, *, any_amount: bool) -> list[list[str]]:
        faces = " + ".join(self._face_values()) if all(self._payer) else ""
        bounded = [[f"mints at most {faces} of {self._source}"]] if faces else []
        return [[], *bounded, *[[f"mints any {self._source}"]] * any_amount]

    def _spelt(self, amount: Int) -> Text | None:
        return self._writes.scene.spell(Numeric(amount, self._first.scale), numeric(self._first.scale), TOP)

    def _gains(self) -> list[list[str]]:
        """What is minted or burned, if the payer's change says how much. The code need not fix its sign."""
        changes = [each for each in self._given if self._is_change(each) and not each.site.loops]
        if len(changes) != 1 or not all(self._payer):
            return []
        (change,) = changes
        amount = gain(change, [each for each in (*self._taken, *self._given) if each is not change])
        if amount == 0 or sum(has_kind(atom, Kind.SUM) for atom in linear(amount)[0]) > _MAX_SUMS:
            return []
        more, less = self._spelt(amount), self._spelt(sub(0, amount))
        if more is None or less is None:
            return []
        of = f" of {self._source}"
        either = [
            [f"mints {bound}max(0.0, {more.words}){of}", f"burns {bound}max(0.0, {less.words}){of}"]
            for bound in ("", "at most ")
        ]
        return [[f"mints {more.at(Level.SUM)}{of}"], [f"burns {less.at(Level.SUM)}{of}"], *either]

    def exact(self, proves: Proves) -> list[str] | None:
        """With a bound on what is minted and on what is burned."""
        gains = self._gains() if self._taken else []
        paying = self._payments()[0] if gains else []
        return next(filter(proves, [paying + each for each in gains]), None)

    def narrowest(self, proves: Proves, *, may_mint: bool) -> list[str] | None:
        """The widest is the easiest to prove, so it goes first. Without `may_mint`, no mint is `any`."""
        if not self._taken:
            return None
        mints, burns = self._mints(any_amount=may_mint), [f"burns any {self._source}"]
        paying = next((each for each in self._payments() if proves([*each, *mints[-1], *burns])), None)
        if paying is None:
            return None
        for mint in mints[: len(mints) - may_mint]:
            for tail in (mint, mint + burns):
                if tail == mints[-1] + burns or proves(paying + tail):
                    return paying + tail
        return paying + mints[-1] + burns

    def whose(self, proves: Proves) -> list[str] | None:
        """Only whose holdings are taken, and that no debt is made. Its proof needs no sum."""
        spent = [f"spends {self._of_purse(each.counting, self._known_purse(each))}" for each in self._taken]
        made = [f"mints any {self._writes.template(each.counting)}" for each in self._given]
        effects = list(dict.fromkeys([*spent, *made, f"burns any {self._writes.template(self._first)}"]))
        return effects if spent and proves(effects) else None


def by_purse(
    writes: Writes, own: Sequence[Write], first: Counting, way: Callable[[Spending], list[str] | None]
) -> list[str] | None:
    """The effects with `spends` that one way of drafting them gives for the writes of one asset."""
    with suppress(CannotSay):
        for owner in [*Spending(writes, own, first, None).likely_owners(), None]:
            if found := way(Spending(writes, own, first, owner)):
                return found
    return None
