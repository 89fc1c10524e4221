"""What a power does, in words."""

from __future__ import annotations

from collections.abc import Iterable

from damlsec.claims.paths import Path
from damlsec.claims.policy.lines import Bound, Verb
from damlsec.claims.sheet.english import listed
from damlsec.claims.sheet.phrases import AS_ALLOWED, Phrases, a, field_name, sentence
from damlsec.claims.sheet.scenes import Action, Scene, Side
from damlsec.claims.sheet.terms import SELF, Expr
from damlsec.lf.syntax import Name

_OWN = "optionally create and end contracts that hold no asset and that only those who act sign"


def stated_slots(side: Side, action: Action) -> list[Path]:
    """Those that say what a contract is like: not the unchecked ones, nor an amount that the effect gives."""
    if side.counting is None:
        return []
    own = side.counting.amount_slots if action.is_whole and action.verb is not Verb.MOVES else []
    aside = side.counting.key_slot if action.is_whole else None
    return [each for each in dict.fromkeys([*own, *side.counting.kind_slots]) if each != aside]


class Effects:
    def __init__(self, scene: Scene, phrases: Phrases) -> None:
        self._scene, self._phrases = scene, phrases

    def settings(self, side: Side, slots: Iterable[Path], lead: str = "with") -> str:
        values = {each: side.slots[each] for each in slots}
        opened = [each for each, value in values.items() if self._scene.is_any(value)]
        parts = [
            f"{field_name(s)} = {self._phrases.operand(v)}" for s, v in values.items() if s not in opened
        ]
        if opened:
            parts.append(f"no limit on {listed(map(field_name, side.grouped(opened)))}")
        return f" ({lead} {', '.join(parts)})" if parts else ""

    def noun(self, side: Side) -> str:
        """A short name, for what has been described already."""
        if side.is_stored and side.id is not None:
            return self._contract(side.id, side.template)
        return f"any such {self._phrases.names(side.template)}"

    def _contract(self, id_: Expr, template: Name | None) -> str:
        """Beside another contract, "it" would seem to be the one that was named last."""
        if id_ == SELF and self._scene.others:
            return f"this {self._phrases.names(self._scene.template)}"
        return self._phrases.contract(id_, template)

    def _described(self, side: Side, action: Action, article: str = "any") -> str:
        name = self._phrases.names(side.template)
        if side.id is None:
            slots = side.given if action.verb is Verb.ENDS else stated_slots(side, action)
            return f"{a(name) if article == 'a' else f'{article} {name}'}{self.settings(side, slots)}"
        like = self._contract(side.id, side.template)
        if not side.is_stored:
            noun = a(name) if article == "a" else f"{article} {name}"
            return f"{noun} like {like}{self.settings(side, side.given, 'but with')}"
        key = side.counting.key_slot if side.counting else None
        if key is not None and not action.is_whole and action.verb is not Verb.REGROUPS:
            entry = f"the entry for {self._phrases.operand(side.slots[key])}" if side.given else "any entry"
            return f"{entry} in {like}"
        if side is action.source or action.verb is Verb.MOVES:
            return like
        return f"a copy of {like}" if action.is_whole or side.asset is None else f"new value in {like}"

    def _amount(self, amount: Expr, source: Side | None) -> str:
        words = self._phrases.operand(amount)
        if not amount.is_free:
            return words
        if (limit := self._scene.ceiling(amount, source)) is not None:
            return f"{words} (at most {self._phrases.operand(limit)})"
        if not self._scene.is_open(amount, source):
            return words
        return f"any amount{AS_ALLOWED * self._scene.may_be_capped(amount)} ({self._phrases.of(amount)})"

    def _share(self, action: Action, thing: str) -> str:
        if action.bound is Bound.ANY:
            return f"any amount of {thing}"
        at_most = action.bound is Bound.AT_MOST
        if action.amount is None:
            return f"all, part or none of {thing}" if at_most else thing
        return f"{'up to ' * at_most}{self._amount(action.amount, action.source)} of {thing}"

    def _party(self, party: Expr) -> str:
        is_anyone = self._scene.is_open(party) and not self._scene.acts(party) and party.op != "open"
        words, proviso = self._phrases.operand(party), AS_ALLOWED * self._scene.is_conditioned(party)
        return "anyone" if party.op == "open" else f"anyone{proviso} ({words})" if is_anyone else words

    def _destination(self, action: Action) -> str:
        source, target = action.sides
        if target.id is not None:
            return f"to {self._described(target, action, 'a')}"
        if source.counting is target.counting:
            slots, into = action.restated, ""
        else:
            kept = {id(value) for value in source.slots.values()}
            slots = [
                s
                for s in stated_slots(target, action)
                if s in target.given or id(target.slots[s]) not in kept
            ]
            into = f"into {a(self._phrases.names(target.template))} "
        rest = self.settings(target, [each for each in slots if each != target.owner_slot])
        if target.owner is None:
            return f"{into.strip() or 'to a new one'}{rest}"
        # "Owner" is the word of the policy's author, so across templates the party goes by its own field.
        is_same = target.owner == source.owner and (not into or target.owner.op == "open")
        same = "the same owner" if is_same else self._party(target.owner)
        return f"{into}{'for' if into else 'to'} {same}{rest}"

    def _changes(self, action: Action) -> str:
        source, target = action.sides
        noun = self.noun(source)
        whose = "its" if source.is_root else f"{noun}'s"
        parts = [f"{whose} {field_name(each)} to {self._value(target.slots[each])}" for each in target.given]
        return f"set {listed(parts)}" if parts else f"replace {noun} with a copy"

    def _value(self, value: Expr) -> str:
        is_given = value.place[0].op == "arg" and self._scene.ceiling(value, None) is None
        words = self._phrases.operand(value)
        return f"anything{AS_ALLOWED * self._scene.is_conditioned(value)} ({words})" if is_given else words

    def _spends(self, action: Action) -> str:
        source, target = action.sides
        if source.id is None:
            named = self.settings(source, source.given)
            what = f"any number of {self._phrases.names(source.template)}{named}"
        else:
            what = self._described(source, action)
        assert target.counting is not None
        rest = [each for each in stated_slots(target, action) if each not in (target.counting.purse or ())]
        free = f" (with no limit on {listed(map(field_name, target.grouped(rest)))})" * bool(rest)
        into = self._phrases.names(target.template)
        return f"optionally turn {what} into {into} of the same owner and value{free}"

    def _plain(self, action: Action) -> str:
        side = action.sides[0]
        may = "optionally " * (action.bound is Bound.AT_MOST)
        match action.verb:
            case Verb.MOVES if action.spends:
                return self._spends(action)
            case Verb.REGROUPS if side.is_stored:
                return f"split {self.noun(side)}, or merge with others that differ only in amount"
            case Verb.REGROUPS:
                return f"split or merge {self._described(side, action)}, changing no total"
            case Verb.MOVES:
                return (
                    f"move {self._share(action, self._described(side, action))} {self._destination(action)}"
                )
            case Verb.BURNS:
                return f"destroy {self._share(action, self._described(side, action))}"
            case Verb.MINTS:
                return f"create {self._share(action, self._described(side, action, 'a new'))}"
            case Verb.CHANGES:
                return self._changes(action)
            case Verb.MAKES:
                article = "any number of" if action.bound is Bound.ANY else "a"
                return f"{may}create {self._described(side, action, article)}"
        return f"{may}end {self._described(side, action)}"

    def all(self) -> list[str]:
        """An `if` or a `for` covers one effect, and must not seem to cover the next."""
        said, is_after_steps = [], False
        for action in self._scene.actions:
            is_set_apart = is_after_steps and not action.steps
            said.append("in any case, " * is_set_apart + self._with_steps(action))
            is_after_steps = bool(action.steps)
        return said + ["in any case, " * is_after_steps + _OWN] * self._scene.power.own

    def _with_steps(self, action: Action) -> str:
        steps = [
            f"for each {self._phrases.each(term)}, " if is_loop else f"if {self._phrases.clause(term)}, "
            for is_loop, term in action.steps
        ]
        return "".join([*steps, self._plain(action)])

    def about(self, side: Side) -> str | None:
        """Where another contract comes from, and which of its fields the conditions tie."""
        assert side.id is not None
        phrases, name = self._phrases, self.noun(side)
        tied = [
            f"{field_name(path)} = {phrases.operand(self._scene.ties.value(value))}"
            for term, value in self._scene.ties.rules.items()
            for root, path in [term.place]
            if root.op == "stored" and (root.args[0], root.data) == (side.id, side.template)
        ]
        is_picked = side.id.op in ("picked", "item") or side.id.place[0].op == "arg"
        origin = "" if is_picked else f" ({phrases.of(side.id)})"
        if tied:
            return sentence(f"{name}{origin} must have {', '.join(tied)}")
        return sentence(f"{name} is {phrases.operand(side.id)}") if origin else None
