"""Which numbers bear value in their own right.

Evidence only adds: one choice that splits, merges or transfers a number makes it an asset,
whatever other choices do to it. Names decide only where the code gives weaker signs.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from certs.terms import not_
from damlsec.claims.paths import Path
from damlsec.drafting import vocabulary as names
from damlsec.drafting.assets.flows import Creation, Flow
from damlsec.drafting.assets.profiles import Profile, Survey
from damlsec.drafting.vocabulary import is_just, says

KINDS = VIEW, SPLIT, TRANSFER, HANDED_ON, CHANGE, PAYOUT, NAMES = (
    "its holding view",
    "a split or merge",
    "a transfer",
    "a transfer through another contract",
    "a credit or debit",
    "a payment out of it",
    "its field names",
)
"""The strongest first."""


@dataclass(slots=True)
class Evidence:
    kinds: set[str] = field(default_factory=set)
    handed_over: set[Path] = field(default_factory=set)
    """The party fields that a transfer replaces."""
    given_away: set[Path] = field(default_factory=set)
    """Those of them whose party controls that transfer."""
    controllers: set[Path] = field(default_factory=set)
    moves: list[Creation] = field(default_factory=list)
    """What its splits, merges, transfers, credits and debits create."""

    @property
    def rank(self) -> int:
        return min(map(KINDS.index, self.kinds))


def evidence_of(survey: Survey, profile: Profile) -> dict[Path, Evidence]:
    return _Search(survey, profile).run() if profile.numbers else {}


def is_amount(path: Path) -> bool:
    return says(path, names.AMOUNT) and not says(path, names.TERMS)


class _Search:
    def __init__(self, survey: Survey, profile: Profile) -> None:
        self.survey, self.profile, self.name = survey, profile, profile.template
        self.recreations = survey.recreations(self.name)
        self.found: dict[Path, Evidence] = {}

    def run(self) -> dict[Path, Evidence]:
        profile, found = self.profile, self.found
        for path in [path for view in profile.views for path in view.amounts]:
            self._note(path, VIEW)
        for path in profile.numbers:
            for flow, made in self.recreations:
                if self._divides(path, flow, made):
                    self._note(path, SPLIT, flow, made)
        is_paperwork = says((self.name.name,), names.PAPERWORK) or ("spender",) in profile.parties
        held = profile.numbers if not is_paperwork and self._is_held() else ()
        for path in held:
            for flow, made in self.recreations:
                if self._changes(path, made):
                    self._note(path, CHANGE, flow, made)
        for path in self._transferable():
            self._transfers(path)
        for path in held:
            if payout := next(self._payouts(path), None):
                self._note(path, PAYOUT, payout)
        if not is_paperwork and self._is_named_a_holding():
            is_shown = any(VIEW in each.kinds or is_amount(path) for path, each in found.items())
            main = [] if is_shown else list(filter(self._is_main, profile.numbers))
            for path in main:
                self._note(path, NAMES)
        return found

    def _note(
        self, path: Path, kind: str, flow: Flow | None = None, made: Creation | None = None
    ) -> Evidence:
        found = self.found.setdefault(path, Evidence())
        found.kinds.add(kind)
        found.controllers |= self._controllers(flow) if flow else set()
        found.moves += [made] if made else []
        return found

    def _controllers(self, flow: Flow) -> set[Path]:
        return {path for template, path in flow.controllers if template == self.name}

    def _is_held(self) -> bool:
        """Whether one party signs and another may be the owner."""
        parties = self.profile.parties
        return len(parties) > 1 and bool(self.profile.signatories)

    def _is_main(self, path: Path) -> bool:
        return is_just(path, names.MAIN_AMOUNT) and self.profile.leaves[path].is_single and len(path) == 1

    def _is_named_a_holding(self) -> bool:
        profile = self.profile
        if not any(map(self._is_main, profile.numbers)):
            return False
        owners = {path for path in profile.parties if is_just(path, names.OWNER)}
        issuers = {path for path in profile.signatories if is_just(path, names.ISSUER)}
        users = {path for flow, _ in self.recreations for path in self._controllers(flow)}
        return bool((owners and set(profile.signatories) - owners) or (issuers and users - issuers))

    def _divides(self, path: Path, flow: Flow, made: Creation) -> bool:
        """A merge adds up several contracts. A split makes several, and their numbers follow from the old."""
        if made.keeps(path):
            return False
        place, number = (self.name, path), made.numbers[path]
        is_counter = says(path, names.COUNTER) and not is_amount(path)
        if len(self.profile.parties) < 2 and not is_just(path, names.AMOUNT):
            return False
        if place in number.merged and self.profile.leaves[path].is_single:
            return not is_counter
        beside = [other for other in flow.creations if other.guards.isdisjoint(map(not_, made.guards))]
        several = made.repeats or sum(other.template == self.name for other in beside) > 1
        if not (several or self._given(flow, made)):
            return False
        if (
            place in number.added
            and number.is_reduced
            and not self.profile.leaves[path].in_map
            and not (is_counter and number.is_stepped)
        ):
            return several or not says(path, names.TERMS | names.COUNTER)
        is_simple = self.profile.leaves[path].is_single or len(path) == 1
        is_own = flow.root == self.name or flow.consumed == {self.name}
        if is_counter or says(path, names.TERMS) or number.is_stepped or not (is_simple and is_own):
            return False
        is_scaled = place not in number.added and path in made.depends_on(path)
        return is_amount(path) or is_scaled or bool(flow.compared_with(place))

    def _points(self) -> bool:
        """A number may only mirror the holdings that its contract points to, as a pool's reserves do."""
        return any(leaf.kind == "CONTRACT_ID" for leaf in self.profile.leaves.values())

    def _changes(self, path: Path, made: Creation) -> bool:
        number = made.numbers[path]
        if (self.name, path) not in number.added or number.terms < 2:
            return False
        if path in self.found or is_just(path, names.MAIN_AMOUNT):
            return True
        if self._points() or says(path, names.COUNTER | names.TERMS):
            return False
        return is_amount(path) or says(path, names.PAID_OUT) or number.is_reduced

    def _transferable(self) -> list[Path]:
        """Of the numbers that go along with a transfer, the likeliest to be what is transferred."""
        numbers = self.profile.numbers
        main = [path for path in numbers if path in self.found or is_just(path, names.AMOUNT)]
        named = [path for path in numbers if is_amount(path)]
        plain = [path for path in numbers if not says(path, names.COUNTER | names.TERMS)]
        return main or named or plain or numbers

    def _replaced(self, made: Creation) -> list[Path]:
        """A party deep inside a variant or a list is a term of the contract, not its owner."""
        parties = [
            path for path in self.profile.parties if self.profile.leaves[path].is_single or len(path) < 3
        ]
        return [path for path in parties if made.values[path] and not made.keeps(path)]

    def _given(self, flow: Flow, made: Creation) -> set[Path]:
        return self._controllers(flow).intersection(self._replaced(made))

    def _transfers(self, path: Path) -> None:
        """The number comes back, directly or from a wrapper, with a party replaced."""
        for flow, made in self.survey.creations[self.name]:
            number = made.numbers[path]
            is_whole = number.terms <= 1 and not number.is_stepped
            is_sole = len(self.profile.numbers) == 1 and not says(path, names.COUNTER)
            goes_along = made.keeps(path) or (is_sole and (self.name, path) in number.added)
            if flow.root == self.name and made.keeps(path) and self._copies(flow, made):
                self._note(path, SPLIT, flow, made)
            if self.name in flow.exercised and (goes_along or made in self._moves(path)):
                for party in self._replaced(made):
                    is_single = self.profile.leaves[party].is_single and not names.within(party, names.STATE)
                    takes = (
                        is_single
                        and not made.copies[party]
                        and not set(flow.actors).isdisjoint(made.values[party])
                    )
                    if says(party, names.OWNER) or party in self._controllers(flow) or takes:
                        self._hand_over(path, TRANSFER, party, flow, made)
            sources = sorted(number.added) if is_whole else []
            for source, inner in sources:
                if source != self.name and source in flow.exercised:
                    for first, wrapped in self.survey.creations[source]:
                        if self.name in first.exercised and (self.name, path) in wrapped.numbers[inner].added:
                            self._through(path, first, wrapped, made)

    def _copies(self, flow: Flow, made: Creation) -> bool:
        """Whether a party who does not sign a contract can get two for one."""
        others = [each for each in flow.creations if each.template == self.name and each is not made]
        is_extra = self.name not in flow.consumed or any(each.guards <= made.guards for each in others)
        controllers = self._controllers(flow)
        return is_extra and bool(controllers) and controllers.isdisjoint(self.profile.signatories)

    def _moves(self, path: Path) -> list[Creation]:
        return self.found[path].moves if path in self.found else []

    def _through(self, path: Path, flow: Flow, wrapped: Creation, back: Creation) -> None:
        for party in self.profile.parties:
            sources = [p for template, p in back.copies[party] if template == wrapped.template]
            moved = party in back.others or any((self.name, party) not in wrapped.copies[p] for p in sources)
            if (
                moved
                and back.values[party]
                and (party in self._controllers(flow) or says(party, names.OWNER))
            ):
                self._hand_over(path, HANDED_ON, party, flow, None)

    def _hand_over(self, path: Path, kind: str, party: Path, flow: Flow, made: Creation | None) -> None:
        found = self._note(path, kind, flow, made)
        found.handed_over.add(party)
        found.given_away |= {party} & self._controllers(flow)

    def _payouts(self, path: Path) -> Iterator[Flow]:
        """Items of a list, such as an escrow's milestones, become contracts of an issuer that signs both."""
        if self.profile.leaves[path].is_single or not is_amount(path) or self._points():
            return
        issuers = {(self.name, party) for party in self.profile.signatories if says(party, names.ISSUER)}
        for flow in self.survey.uses[self.name]:
            if flow.root != self.name or self.name not in flow.consumed:
                continue
            for made in flow.creations:
                other = self.survey.profile(made.template)
                pays = [inner for inner, number in made.numbers.items() if (self.name, path) in number.added]
                if any(other.leaves[inner].is_single for inner in pays) and any(
                    issuers & made.copies[party] for party in other.signatories
                ):
                    yield flow
