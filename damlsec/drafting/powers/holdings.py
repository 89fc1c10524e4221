"""Candidate effects on the holdings of one asset, the narrowest first."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice, product

from certs.terms import le
from damlsec.claims.paths import Path
from damlsec.drafting.powers.accounts import Accounts, Slack
from damlsec.drafting.powers.holding_words import HoldingWords
from damlsec.drafting.powers.lines import Allowance, Candidate, Stage
from damlsec.drafting.powers.relays import legs_of
from damlsec.drafting.powers.tables import entry_changes
from damlsec.drafting.powers.writes import Write, Writes, is_together
from damlsec.drafting.spelling.text import CannotSay


def _mints_and_burns(candidates: Sequence[Candidate]) -> int:
    return sum(effect.startswith(("mints ", "burns ")) for each in candidates for effect in each.effects)


class Holdings:
    def __init__(self, writes: Writes, own: Sequence[Write]) -> None:
        self._writes, self._scene, self._own = writes, writes.scene, own
        self._taken = [write for write in own if not write.is_made]
        self._given = [write for write in own if write.is_made]
        self._has_table = any(write.counting.table is not None for write in own)

    def bounded_stages(self) -> list[Stage]:
        return [
            *self._by_kinds(),
            self._one_by_one(islice(self._wordings(), 1), Slack.NONE),
            self._one_by_one(islice(self._wordings(), 1, None), Slack.NONE),
            self._netted(self._wordings(), [Slack.CEILING, Slack.ANY]),
            self._netted([HoldingWords(self._writes, is_linear=True)], [Slack.CEILING, Slack.ANY]),
        ]

    def _by_kinds(self) -> list[Stage]:
        """What is left in the end can look like a burn and a mint, where each exercise only moves."""
        netted, relayed = self._netted(self._wordings(), [Slack.NONE]), self._relayed()
        first = list(islice(netted, 1))
        if _mints_and_burns(first) < 2:
            return [chain(first, netted), relayed]
        by_legs = list(relayed)
        stages: list[Stage] = [chain(first, netted), iter(by_legs)]
        return stages[::-1] if _mints_and_burns(by_legs) < _mints_and_burns(first) else stages

    def moving_stages(self) -> list[Stage]:
        return [self._any_moves(may_burn=False), self._any_moves(may_burn=True)]

    def open_stages(self) -> list[Stage]:
        return [self._one_by_one(self._wordings(), Slack.ANY), self._any_at_all()]

    def allowances(self) -> list[Allowance]:
        """What the power may have to allow, the least first."""
        is_credit = not self._has_table and all(
            self._scene.is_shown(le(0, write.amount), write.site) for write in self._own
        )
        if not is_credit:
            return list(Allowance)
        may_take_less_than_nothing = self._given and not any(write.site.loops for write in self._own)
        return [Allowance.NONE, Allowance.DEBTS] if may_take_less_than_nothing else [Allowance.NONE]

    # Bounded amounts

    @cached_property
    def _unspelt(self) -> frozenset[Path]:
        found = [self._writes.settings(given, list(given.kind)) for given in self._given]
        return frozenset([slot for each in found for slot, words in each.items() if words is None])

    def _wordings(self) -> Iterator[HoldingWords]:
        """With every slot given. Then without those that have no words, and without lists and the like."""
        structured = {slot for given in self._given for slot in given.kind if not given.is_scalar(slot)}
        instrument = {slot for given in self._given for slot in given.counting.instrument}
        yield HoldingWords(self._writes)
        hard = self._unspelt.union(*[self._writes.intricate(each, list(each.kind)) for each in self._given])
        for left in dict.fromkeys([each - instrument for each in (self._unspelt, hard, hard | structured)]):
            if left:
                yield HoldingWords(self._writes, left)

    def _netted(self, wordings: Iterable[HoldingWords], slacks: Sequence[Slack]) -> Stage:
        """The effects as changes to the totals of kinds. A map's are those of its entries."""
        for words in wordings:
            for slack, trusting in product(slacks, (True, False)):
                with suppress(CannotSay):
                    own = entry_changes(self._writes, self._own) if self._has_table else self._own
                    accounts = Accounts(words, own, slack, trusting=trusting)
                    yield Candidate(accounts.effects(), accounts.regrouped)

    def _relayed(self) -> Stage:
        """The effects of each nested exercise in turn."""
        legs = [] if self._has_table else legs_of(self._writes, self._own[0].counting.asset)
        with suppress(CannotSay):
            accounts = [Accounts(HoldingWords(self._writes), leg, Slack.NONE, trusting=False) for leg in legs]
            if effects := [effect for each in accounts for effect in each.effects()]:
                yield Candidate(effects, is_likely=True)

    def _mint(self, words: HoldingWords, given: Write) -> str:
        counting, range_ = given.counting, words.range(given.site)
        if counting.table is not None:
            slots = [slot for slot in counting.types if slot != counting.key_slot]
            return f"mints {words.pattern(given, slots)}{range_.words}"
        amount = words.amount(given.amount, given, given.site)
        return f"mints {range_.bound}{amount} of {words.pattern(given)}{range_.words}"

    def _give(self, words: HoldingWords, given: Write, taken: list[Write]) -> str:
        """If the new holding is an old one changed, that one leaves `taken`."""
        range_ = words.range(given.site)
        alike = [each for each in taken if each.counting is given.counting]
        same = [each for each in alike if is_together(each.site, given.site, self._scene)]
        if not same or not range_.is_exact:
            return self._mint(words, given)
        old = min(same, key=lambda each: len(words.differences(each, given)))
        effect = words.change(old, given) + range_.words
        taken.remove(old)
        return effect

    def _burn(self, words: HoldingWords, old: Write) -> str:
        range_ = words.range(old.site)
        return f"burns {range_.bound}{words.named(old)}{range_.words}"

    def _one_by_one(self, wordings: Iterable[HoldingWords], slack: Slack) -> Stage:
        """Each archived holding burned, and each new one minted, unless it is the old one changed."""

        def say(write: Write, effect: Callable[[], str]) -> str:
            try:
                return effect()
            except CannotSay:
                if slack is Slack.NONE:
                    raise
                return self._any_of(write)

        for words in wordings:
            taken = list(self._taken)
            with suppress(CannotSay):
                gifts = [say(given, partial(self._give, words, given, taken)) for given in self._given]
                yield Candidate([say(old, partial(self._burn, words, old)) for old in taken] + gifts)

    # Any amount

    def _described(self, write: Write, *, keeps: bool = True) -> str:
        """The target of a move `keeps` the source's other fields, unless they are set to `any`."""
        settings = self._writes.fixed(write, [slot for slot in write.kind if write.is_scalar(slot)])
        if not keeps:
            named = {*settings, *write.counting.instrument, write.counting.key_slot}
            settings = {**settings, **{slot: None for slot in write.kind if slot not in named}}
        return self._writes.template(write.counting) + self._writes.braces(write, settings)

    def _any_of(self, write: Write) -> str:
        verb = "mints" if write.is_made else "burns"
        return f"{verb} any {self._described(write)}{self._writes.only_if(write.site)}"

    def _all_described(self, writes: Sequence[Write]) -> list[str]:
        return list(dict.fromkeys(map(self._described, writes)))

    def _any_moves(self, *, may_burn: bool) -> Stage:
        """These say that nothing is minted."""
        sources = self._all_described(self._taken)
        targets = list(dict.fromkeys([self._described(write, keeps=False) for write in self._given]))
        if sources and targets:
            pairs = [(sources[0], each) for each in targets] + [(each, targets[0]) for each in sources[1:]]
            moves = [f"moves any {source} to {target}" for source, target in pairs]
            yield Candidate(moves + [f"burns any {each}" for each in sources if may_burn])

    def _any_at_all(self) -> Stage:
        burns = [f"burns any {each}" for each in self._all_described(self._taken)]
        yield Candidate(burns + list(dict.fromkeys(map(self._any_of, self._given))))
        yield Candidate(burns + [f"mints any {each}" for each in self._all_described(self._given)])
