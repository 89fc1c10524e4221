"""Candidate effects on the holdings of one asset, the narrowest first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from certs.terms import le
from damlsec.claims.paths import Path
from damlsec.drafting.powers.accounts import Accounts, Slack
from damlsec.drafting.powers.holding_words import HoldingWords
from damlsec.drafting.powers.lines import Allowance, Candidate
from damlsec.drafting.powers.tables import entry_changes
from damlsec.drafting.powers.writes import Write, Writes, is_together
from damlsec.drafting.spelling.text import CannotSay


class Holdings:
    def __init__(self, writes: Writes, own: Sequence[Write]) -> None:
        self._writes, self._scene, self._own = writes, writes.scene, own
        self._taken = [write for write in own if not write.is_made]
        self._given = [write for write in own if write.is_made]
        self._has_table = any(write.counting.table is not None for write in own)

    def candidates(self) -> Iterator[Candidate]:
        for words in self._wordings():
            yield from self._netted(words, Slack.NONE)
            with suppress(CannotSay):
                yield Candidate(self._one_by_one(words))
        for slack in (Slack.CEILING, Slack.ANY):
            for words in self._wordings():
                yield from self._netted(words, slack)
        yield from map(Candidate, self._any_amounts())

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
        for left in dict.fromkeys([self._unspelt - instrument, (self._unspelt | structured) - instrument]):
            if left:
                yield HoldingWords(self._writes, left)

    def _netted(self, words: HoldingWords, slack: Slack) -> Iterator[Candidate]:
        """The effects as changes to the totals of kinds. A map's are those of its entries."""
        for trusting in (True, False):
            with suppress(CannotSay):
                own = entry_changes(self._writes, self._own) if self._has_table else self._own
                accounts = Accounts(words, own, slack, trusting=trusting)
                yield Candidate(accounts.effects(), accounts.regrouped)

    def _mint(self, words: HoldingWords, given: Write) -> str:
        counting, range_ = given.counting, words.range(given.site)
        if counting.table is not None:
            slots = [slot for slot in counting.types if slot != counting.key_slot]
            return f"mints {words.pattern(given, slots)}{range_.words}"
        amount = words.amount(given.amount, given, given.site)
        return f"mints {range_.bound}{amount} of {words.pattern(given)}{range_.words}"

    def _one_by_one(self, words: HoldingWords) -> list[str]:
        """Each archived holding burned, and each new one minted, unless it is the old one changed."""
        effects, taken = [], list(self._taken)
        for given in self._given:
            range_ = words.range(given.site)
            alike = [each for each in taken if each.counting is given.counting]
            same = [each for each in alike if is_together(each.site, given.site, self._scene)]
            if same and range_.is_exact:
                old = min(same, key=lambda each: len(words.differences(each, given)))
                taken.remove(old)
                effects.append(words.change(old, given) + range_.words)
            else:
                effects.append(self._mint(words, given))
        ranges = {old: words.range(old.site) for old in taken}
        return [f"burns {at.bound}{words.named(old)}{at.words}" for old, at in ranges.items()] + effects

    # Any amount

    def _described(self, write: Write) -> str:
        settings = self._writes.fixed(write, [slot for slot in write.kind if write.is_scalar(slot)])
        return self._writes.template(write.counting) + self._writes.braces(write, settings)

    def _any_amounts(self) -> Iterator[list[str]]:
        """Moves alone say that nothing is minted or burned."""
        sources = list(dict.fromkeys(map(self._described, self._taken)))
        targets = list(dict.fromkeys(map(self._described, self._given)))
        burns = [f"burns any {each}" for each in sources]
        if sources and targets:
            pairs = [(sources[0], each) for each in targets] + [(each, targets[0]) for each in sources[1:]]
            moves = [f"moves any {source} to {target}" for source, target in pairs]
            yield moves
            yield moves + burns
        mints = [
            f"mints any {self._described(each)}{self._writes.only_if(each.site)}" for each in self._given
        ]
        yield burns + list(dict.fromkeys(mints))
        yield burns + [f"mints any {each}" for each in targets]
