"""Which holding pays for which: the writes of one asset as moves, with what is left minted or burned."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from certs.terms import Int, Substitution, add, eq, ite, le, linear, sub, variable
from damlsec.drafting.powers.glances import has_measure
from damlsec.drafting.powers.holding_words import HoldingWords
from damlsec.drafting.powers.scene import TOP, Site
from damlsec.drafting.powers.writes import Write, is_together, is_within
from damlsec.drafting.spelling.text import CannotSay
from damlsec.engine.values import measures


class Slack(Enum):
    """What is said of an amount that has no words."""

    NONE = "nothing, so there is no candidate"
    CEILING = "that it is at most what its payer had"
    ANY = "that it is any amount"


@dataclass(eq=False)
class _Account:
    """A kind that the run takes from. `gross` is all that is taken, and `left` what is not accounted for."""

    write: Write
    words: str
    gross: Int
    left: Int
    returns: list[Write] = field(default_factory=list)
    is_pooled: bool = False
    """Whether several holdings of the kind are archived."""
    is_said: bool = False
    """Whether an effect names the kind, in every run that takes from it."""

    @property
    def site(self) -> Site:
        return self.write.site

    def pool(self, taken: Write) -> None:
        amount = _total(taken.amount, taken.site, self.site)
        self.gross, self.left, self.is_pooled = add(self.gross, amount), add(self.left, amount), True


def _total(amount: Int, inner: Site, outer: Site) -> Int:
    """What happens at the inner site, added up over each time that the outer one is reached."""
    amount = amount if inner.guard is outer.guard else ite(inner.guard, amount, 0)
    for loop in reversed(inner.loops[len(outer.loops) :]):
        index = variable()
        amount = measures.total(index, loop.lo, loop.hi, Substitution({loop.index: index})(amount))
    return amount


class Accounts:
    """With `trusting`, a remainder that has a sum in it is taken for 0. The proof then decides."""

    def __init__(self, words: HoldingWords, own: Sequence[Write], slack: Slack, *, trusting: bool) -> None:
        self._words, self._scene, self._slack, self._trusting = words, words.writes.scene, slack, trusting
        self._taken = [write for write in own if not write.is_made]
        self._given = [write for write in own if write.is_made]
        self._accounts: list[_Account] = []
        self._effects: list[str] = []
        self.regrouped: list[Write] = []
        """The holdings whose kind is that of another, which a `regroups` then says."""

    def effects(self) -> list[str]:
        """May raise `CannotSay`."""
        for taken in sorted(self._taken, key=lambda write: len(write.site.loops)):
            self._take(taken)
        for given in [each for each in self._given if not self._returns(each)]:
            self._pay(given)
        self._settle()
        return [*filter(None, map(self._regroups, self._accounts)), *self._effects]

    # Kinds

    def _is_of_kind(self, write: Write, other: Write) -> bool:
        if write.counting is not other.counting or not is_within(write.site, other.site, self._scene):
            return False
        return all(self._scene.is_same(v, other.kind[slot], write.site) for slot, v in write.kind.items())

    def _can_pay(self, outer: Write, inner: Write) -> bool:
        """Whether two holdings are of one instrument, and the first is there whenever the second is."""
        if not is_within(inner.site, outer.site, self._scene):
            return False
        pairs = zip(outer.counting.instrument, inner.counting.instrument, strict=True)
        return all(self._scene.is_same(outer.slots[a], inner.slots[b], inner.site) for a, b in pairs)

    def _has_same_owner(self, outer: Write, inner: Write) -> bool:
        owners = [each.slots.get(each.counting.holder.owner or ()) for each in (outer, inner)]
        return self._scene.is_same(owners[0], owners[1], inner.site)

    def _home(self, write: Write) -> _Account | None:
        return next((each for each in self._accounts if self._is_of_kind(write, each.write)), None)

    # What is taken

    def _take(self, taken: Write) -> None:
        if (home := self._home(taken)) is not None:
            home.pool(taken)
            self.regrouped.append(taken)
        elif (hub := self._hub(taken)) is not None:
            self._gather(taken, hub)
        else:
            self._accounts.append(_Account(taken, self._words.named(taken), taken.amount, taken.amount))

    def _hub(self, taken: Write) -> Write | None:
        """The kind in which a loop's holdings are gathered: the change's, or the only new one's."""
        if not taken.site.loops:
            return None
        outside = [replace(each, site=TOP) for each in self._given if not each.site.loops]
        payable = [each for each in outside if self._can_pay(each, taken) and self._words.is_spelt(each)]
        if same := [each for each in payable if self._is_of_kind(taken, each)]:
            return same[0]
        if any(self._can_pay(taken, given) for given in self._given if given.site.loops):
            return None  # Each one pays for what its own round gives.

        def rank(hub: Write) -> tuple[bool, int]:
            return not has_measure(hub.amount), len(self._words.differences(taken, hub))

        fitting = [each for each in payable if len(self._given) == 1 or self._has_same_owner(each, taken)]
        return min(fitting, key=rank, default=None)

    def _gather(self, taken: Write, hub: Write) -> None:
        if (account := self._home(hub)) is None:
            self._accounts.append(account := _Account(hub, self._words.pattern(hub), 0, 0))
        account.pool(taken)
        if self._is_of_kind(taken, hub):
            self.regrouped.append(taken)
        elif taken.site.guard is not True:
            raise CannotSay  # Both ends of such a move share one sum, which is too hard to take apart.
        else:
            range_, to = self._words.range(taken.site), self._words.destination(taken, hub)
            self._effects.append(f"moves {range_.bound}{self._words.named(taken)} to {to}{range_.words}")

    # What is given

    def _returns(self, given: Write) -> bool:
        """Whether a new holding is of a kind that is taken from, which it then goes back to."""
        if (home := self._home(given)) is not None:
            home.left = sub(home.left, _total(given.amount, given.site, home.site))
            home.returns.append(given)
        return home is not None

    def _replaces(self, given: Write, account: _Account) -> bool:
        """Whether one new holding takes the place of the one that was archived."""
        taken = account.write
        if taken.is_passing or account.returns or account.is_pooled or account.left != taken.amount:
            return False
        is_alike = self._scene.is_same(given.amount, taken.amount) and self._can_pay(taken, given)
        return is_alike and is_together(account.site, given.site, self._scene)

    def _replace(self, given: Write, account: _Account) -> None:
        taken, range_ = account.write, self._words.range(given.site)
        keeps_owner = given.counting.holder.owner not in self._words.differences(taken, given)
        if given.counting is taken.counting and keeps_owner and range_.is_exact:
            effect = self._words.change(taken, given)
        else:
            effect = f"moves {range_.bound}{account.words} to {self._words.destination(taken, given)}"
        self._effects.append(effect + range_.words)
        account.left, account.is_said = 0, True

    def _pay(self, given: Write) -> None:
        if (old := next((each for each in self._accounts if self._replaces(given, each)), None)) is not None:
            self._replace(given, old)
            return
        atoms = linear(given.amount)[0].keys()

        def rank(payer: _Account) -> tuple[bool, int]:
            return atoms.isdisjoint(linear(payer.left)[0]), len(self._words.differences(payer.write, given))

        payers = [each for each in self._accounts if each.left != 0 and self._can_pay(each.write, given)]
        if not payers:
            self._say("mints", given.amount, given, None, self._words.pattern(given))
            return
        payer = min(payers, key=rank)
        to = self._words.destination(payer.write, given)
        self._say("moves", given.amount, given, payer, f"{payer.words} to {to}")
        payer.left = sub(payer.left, _total(given.amount, given.site, payer.site))

    def _say(self, verb: str, amount: Int, write: Write, payer: _Account | None, things: str) -> None:
        """An effect that happens where a write does."""
        range_ = self._words.writes.range_of(write.site)
        try:
            share = f"{self._words.range(write.site).bound}{self._share(amount, write, payer)}"
        except CannotSay:
            if self._slack is Slack.NONE:
                raise
            share = self._ceiling(payer if range_ else None)
        self._effects.append(f"{verb} {share}{things}{range_.words if range_ else ''}")
        if payer is not None and is_within(payer.site, write.site, self._scene):
            payer.is_said = True

    def _share(self, amount: Int, write: Write, payer: _Account | None) -> str:
        """A whole holding needs no amount."""
        is_whole = payer is not None and payer.write is write and not (payer.returns or payer.is_pooled)
        if is_whole and amount == write.amount and not write.is_passing:
            return ""
        return f"{self._words.amount(amount, write, write.site)} of "

    def _ceiling(self, payer: _Account | None) -> str:
        if payer is None or self._slack is Slack.ANY:
            return "any "
        try:
            return f"at most {self._words.amount(payer.gross, payer.write, payer.site)} of "
        except CannotSay:
            return "any "

    # What is left

    def _is_open(self, account: _Account) -> bool:
        if self._trusting and has_measure(account.left):
            return False
        return not self._scene.is_shown(eq(account.left, 0), account.site)

    def _settle(self) -> None:
        """What is left goes to an account that gains, or is burned. A gain with no payer is minted."""
        scene, open_ = self._scene, list(filter(self._is_open, self._accounts))
        if any(has_measure(each.left, [measures.Kind.STATE]) for each in open_):
            raise CannotSay  # Whether a recursion gains or loses is more than a short search can tell.
        gaining = [each for each in open_ if each.returns and scene.is_shown(le(each.left, 0), each.site)]
        if len(open_) == 2 and not gaining and scene.is_shown(eq(add(open_[0].left, open_[1].left), 0)):
            gaining = [each for each in reversed(open_) if each.returns][:1]
        for loser in [each for each in open_ if each not in gaining]:
            if not self._shares_out(loser, gaining):
                self._lose(loser, gaining)
        for gainer in filter(self._is_open, gaining):
            self._say("mints", sub(0, gainer.left), gainer.write, None, gainer.words)
            gainer.is_said = True

    def _shares_out(self, loser: _Account, gaining: Sequence[_Account]) -> bool:
        """Pay the accounts that gain in a loop. True if that leaves nothing."""
        in_loops = [each for each in gaining if each.site.loops != loser.site.loops and each.left != 0]
        payees = [each for each in in_loops if self._can_pay(loser.write, each.write)]
        for payee in payees:
            amount = sub(0, payee.left)
            self._say("moves", amount, payee.write, loser, f"{loser.words} to {payee.words}")
            loser.left = sub(loser.left, _total(amount, payee.site, loser.site))
            payee.left, payee.is_said = 0, True
        return bool(payees) and self._scene.is_shown(eq(loser.left, 0), loser.site)

    def _lose(self, loser: _Account, gaining: Sequence[_Account]) -> None:
        payees = [each for each in gaining if each.left != 0 and self._can_pay(each.write, loser.write)]
        if not payees:
            self._say("burns", loser.left, loser.write, loser, loser.words)
            return
        payee = payees[0]
        self._say("moves", loser.left, loser.write, loser, f"{loser.words} to {payee.words}")
        payee.left = add(payee.left, _total(loser.left, loser.site, payee.site))
        payee.is_said = payee.is_said or is_within(payee.site, loser.site, self._scene)

    def _regroups(self, account: _Account) -> str | None:
        returns = account.returns
        is_split = len(returns) > 1 or any(each.site.loops != account.site.loops for each in returns)
        if account.is_said and not (is_split or account.is_pooled):
            return None
        thing = "" if account.words == "this" else f" {account.words}"
        return f"regroups{thing}{self._words.range(account.site).words}"
