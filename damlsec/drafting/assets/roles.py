"""Which fields of a holder are its issuers and its instrument, going by what choices do to them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from damlsec.claims.assets import Holder
from damlsec.claims.paths import Leaf, Path
from damlsec.drafting import vocabulary as names
from damlsec.drafting.assets.evidence import HANDED_ON, SPLIT, TRANSFER, VIEW
from damlsec.drafting.assets.flows import Creation, Flow
from damlsec.drafting.assets.profiles import Survey
from damlsec.drafting.vocabulary import is_just, says, within

_LABELS = ("TEXT", "INT64", "ENUM", "DATE")
_NO_ISSUER = names.ONLOOKER | names.PLATFORM | names.CUSTOMER | names.LOCK


class Roles:
    def __init__(self, survey: Survey, holder: Holder) -> None:
        self.survey, self.holder, self.name = survey, holder, holder.template
        self.profile = survey.profile(holder.template)

    @cached_property
    def successors(self) -> list[tuple[Flow, Creation]]:
        """The contracts that are made out of a stored one."""
        place = self.name, self.holder.amount
        return [
            (flow, made)
            for flow, made in self.survey.recreations(self.name)
            if flow.root == self.name or (self.holder.amount and place in made.numbers[place[1]].added)
        ]

    def rewrites(self, path: Path) -> Iterator[tuple[Flow, Creation]]:
        """The successors whose field is neither a copy of the old one nor tested to equal it."""
        for flow, made in self.successors:
            is_swapped = any(name == self.name and other != path for name, other in made.copies[path])
            is_stepped = path in made.numbers and made.numbers[path].is_stepped
            is_tested = not is_stepped and flow.compared_with((self.name, path), equal=True)
            if (path in made.others or is_swapped) and not is_tested:
                yield flow, made

    def is_fixed(self, path: Path) -> bool:
        return not any(self.rewrites(path))

    def issuers(self) -> tuple[Path, ...]:
        """Those that always sign, and of them the ones that no choice replaces."""
        holder, profile = self.holder, self.profile
        guessed = [path for path in holder.issuers if path in profile.sure_signatories]
        if guessed and holder.evidence == VIEW:
            return tuple(guessed)
        others = [
            path
            for path in profile.sure_signatories
            if path != holder.owner and profile.leaves[path].is_single and not within(path, names.LOCK)
        ]
        fixed = list(filter(self.is_fixed, guessed)) or list(filter(self.is_fixed, others))
        return tuple(fixed or guessed or self._unsigned_issuers())

    def _unsigned_issuers(self) -> list[Path]:
        """Anyone can forge a token that names an issuer who need not sign, and its line should show it."""
        holder, profile = self.holder, self.profile
        if holder.evidence not in (VIEW, SPLIT, TRANSFER, HANDED_ON):
            return []
        parties = [
            path
            for path in profile.parties
            if path != holder.owner and profile.leaves[path].is_single and self.is_fixed(path)
        ]
        named = [path for path in parties if is_just(path, names.ISSUER) or path in holder.issuers]
        is_traded = holder.evidence == SPLIT and holder.owner and not self.is_fixed(holder.owner)
        if named or not is_traded or len(parties) > 1:
            return named[:1]
        return [path for path in parties if not within(path, _NO_ISSUER) and not self._controls(path)]

    def _controls(self, party: Path) -> bool:
        return any((self.name, party) in flow.controllers for flow in self.survey.uses[self.name])

    def is_instrument(self, field: Path) -> bool:
        """Whether holdings that differ in a field are different things, and not one thing in two states."""
        inside = self.profile.fields.get(field, [])
        if any(field in view.instrument.values() for view in self.profile.views):
            return True
        if says(field, names.INSTRUMENT):
            return True
        kinds = {leaf.kind for leaf in inside}
        if kinds == {"BOOL"} or says(field, names.SERIAL | names.TERMS):
            return False
        rewrites = [each for leaf in inside for each in self.rewrites(leaf.path)]
        if self._must_match(inside):
            return not any(self._moves(made) for _, made in rewrites)
        if rewrites or not kinds.isdisjoint({"NUMERIC", "CONTRACT_ID"}):
            return False
        if self._is_outside_key(field):
            return False
        if says(field, names.UNIT | names.KIND) or self._is_part_of_a_match(field):
            return True
        return not (self._is_merged() or self._is_wired())

    def _is_part_of_a_match(self, field: Path) -> bool:
        """Whether it is in a record of labels, on another of which two contracts must agree."""
        record = [leaf for path, leaf in self.profile.leaves.items() if path[: len(field) - 1] == field[:-1]]
        is_labels = all(leaf.kind in _LABELS and leaf.path != self.holder.amount for leaf in record)
        return is_labels and self._must_match(record)

    def _is_outside_key(self, field: Path) -> bool:
        """Whether the key tells instruments apart without this field, which then only describes them."""
        labels = [path for path in self.profile.key if self.profile.leaves[path].kind == "TEXT"]
        return bool(labels) and self._is_merged() and all(path[: len(field)] != field for path in labels)

    def _is_merged(self) -> bool:
        place = self.name, self.holder.amount
        return any(place in made.numbers[self.holder.amount].merged for _, made in self.successors)

    def _is_wired(self) -> bool:
        """Whether a choice debits one stored contract and credits another. They differ in their addresses."""
        place = self.name, self.holder.amount
        sums = [(flow, made.numbers[self.holder.amount]) for flow, made in self.successors]
        own = [(flow, number) for flow, number in sums if place in number.added]
        return any(flow is same and a.minus & b.plus for flow, a in own for same, b in own if a is not b)

    def other_pockets(self) -> list[Path]:
        """The numbers that value moves to from the amount, and back, as with a reserved balance."""
        amount, leaves = self.holder.amount, self.profile.leaves

        def feeds(source: Path, target: Path) -> bool:
            return any(made.numbers[source].minus & made.numbers[target].plus for _, made in self.successors)

        if self.holder.evidence == VIEW or self.holder.paid_out or not leaves[amount].is_single:
            return []
        others = [path for path in self.profile.numbers if path != amount and leaves[path].is_single]
        return [path for path in others if feeds(amount, path) and feeds(path, amount)]

    def _moves(self, made: Creation) -> bool:
        return not all(made.keeps(path) for path in (self.holder.amount, self.holder.owner) if path)

    def _must_match(self, inside: list[Leaf]) -> bool:
        """Whether a choice, such as a merge, wants two contracts to agree on a field."""
        return any(
            (self.name, leaf.path) in self.survey.origins.places(term)
            for flow in self.survey.uses[self.name]
            for leaf in inside
            for others in flow.compared_with((self.name, leaf.path), equal=True)
            for term in others
        )
