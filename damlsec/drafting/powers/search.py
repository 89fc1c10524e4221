"""The powers of one choice: each part is the narrowest of its candidates that can be proved."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import product, takewhile

from certs.terms import Bool, Term, conjuncts, not_, subterms
from damlsec.claims.builtin import only_archives
from damlsec.claims.policy.counting import Counting
from damlsec.claims.policy.matching import Match
from damlsec.drafting.powers import parties, spending
from damlsec.drafting.powers.answers import answers
from damlsec.drafting.powers.contracts import Contracts
from damlsec.drafting.powers.glances import has_measure
from damlsec.drafting.powers.guards import Conditions
from damlsec.drafting.powers.holdings import Holdings
from damlsec.drafting.powers.lines import Allowance, Candidate, Drafted, Stage, widest
from damlsec.drafting.powers.scene import Outcome, Scene, Site
from damlsec.drafting.powers.spending import Proves, Spending
from damlsec.drafting.powers.trial import FAILURES, Trial
from damlsec.drafting.powers.work import PER_TERM, Work
from damlsec.drafting.powers.writes import Write, Writes
from damlsec.drafting.spelling.shapes import is_nonlinear
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Create, Unknown, is_write
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.data import Numeric
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.measures import Kind
from damlsec.engine.values.origins import Source, origin_of
from damlsec.engine.values.sequences import has_repeat, leaves

_QUICK, _THOROUGH, _SPARING = 150_000, 3_000_000, 800_000
"""The steps for one candidate: with no loop, with one, and once they have run out on a loop of actions."""
_LIKELY = 3_000_000
"""Those for one that is likely to be true."""
_LARGE = 12
"""A choice with more possible actions than these, and many writes, gets fewer steps for a candidate."""
_MAX_MISSES = 3
"""After so many conditions on which the steps run out, the others get only a glance."""
_MAX_HARD_STAGES = 2
"""After so many stages on which the steps run out, only those with `any` amounts are left to try."""
_HUGE, _MAX_WRITES_TO_COMPARE = 100, 4
"""With so many actions, writes in a loop are too dear to compare, as are more than these with lists."""
_FOR_CONDITIONS = 6_000_000
"""The steps of a choice's allowance that its effects leave."""
_BY_PURSE, _EXACT_PURSE = 5_000_000, 3_000_000
"""The steps for a candidate that spends, once it is proved of short lists, and for all that bound a gain."""
_FOR_LARGE_PART, _FOR_HUGE_CONDITIONS = 9_000_000, 600_000
"""The most that a large choice may spend on one asset or template, and a huge one on conditions."""
_MAX_SHORT = 2
_MAX_CASES = 4
_MAX_WRITES_TO_SPLIT = 12

_NOBODY = " observed by nobody"

Holds = Callable[[Match], Bool]
Way = Callable[[Spending, Proves], list[str] | None]


def _observed(trial: Trial, scene: Scene, power: Drafted) -> str:
    if (candidates := parties.onlookers(scene)) == [()]:
        return _NOBODY
    for some in candidates:
        words = f" observed by {', '.join(some)}" if some else _NOBODY
        tried = Drafted(uses=power.uses, observed=words)
        if scene.proves(trial.formula(tried, scene.summary, Match.applies), _QUICK).is_proved:
            return words
    return ""


def _with_actors(trial: Trial, scene: Scene, power: Drafted) -> Drafted:
    """A list may be empty, so they are tried together, then without each one, and then one by one."""

    def is_proved(actors: tuple[str, ...], *, alone: bool) -> bool:
        tried = Drafted(actors, power.uses, alone=alone, observed=observed * alone)
        return scene.proves(trial.formula(tried, scene.summary, Match.applies), _QUICK).is_proved

    observed, found = _observed(trial, scene, power), tuple(parties.actors(scene))
    tries = [found, *[found[:n] + found[n + 1 :] for n in range(len(found))], *product(found)]
    for some in filter(None, dict.fromkeys(tries)):
        if is_proved(some, alone=False):
            power = replace(power, actors=some, alone=is_proved(some, alone=True))
            break
    return replace(power, observed="" if power.alone and observed == _NOBODY else observed)


def _spends(power: Drafted) -> bool:
    return any(effect.startswith("spends ") for effect in power.effects)


class _Case:
    """The runs in which `assumed` holds."""

    def __init__(self, trial: Trial, summary: Summary, assumed: Sequence[Bool], work: Work) -> None:
        self._trial, self._summary, self.assumed, self._work = trial, summary, assumed, work
        self.scene = Scene(summary, assumed, work)
        self.writes = Writes(self.scene, trial.actual(summary), trial.holders)
        self._blank = Drafted(uses=tuple(self.writes.uses))
        has_sums = any(
            has_measure(write.amount) for write in self.writes.all if write.counting.asset is not None
        )
        self._has_products = any(is_nonlinear(write.amount) for write in self.writes.all)
        self._size = sum(1 for _ in leaves(summary.actions))
        self._is_large = self._size > _LARGE and len(self.writes.all) > spending.FEW_WRITES
        with_loops = _SPARING if self._is_large else _THOROUGH
        fields = [value for write in self.writes.all if write.is_made for value in write.slots.values()]
        plain = (
            _SPARING if any(has_measure(each.units) for each in fields if type(each) is Numeric) else _QUICK
        )
        self._steps = with_loops if has_repeat(summary.actions) or has_sums else plain
        self._is_hard = self._size > _HUGE and has_repeat(summary.actions)
        self._may_spend = True
        self._run_outs = 0
        self._tried: set[tuple[str, ...]] = set()
        self._regrouped: list[Write] = []

    def _formula(self, power: Drafted, holds: Holds) -> Bool:
        formula = self._trial.formula(power, self._summary, holds)
        self._work.spend(PER_TERM * sum(1 for _ in subterms((formula,))))
        return formula

    # Effects

    def _outcome(self, power: Drafted, holds: Holds) -> Outcome:
        formula = self._formula(power, holds)
        outcome = self.scene.proves(formula, _QUICK)
        if not any(outcome) and self._has_products and not has_measure(formula):
            outcome = self.scene.proves(formula, _SPARING)  # The products get only a part of the steps.
        elif outcome.ran_out and self._steps > _QUICK:
            short = self._on_short_lists(power, holds) if has_measure(formula) else outcome
            outcome = self.scene.proves(formula, self._steps) if any(short) else short
        if outcome.ran_out and has_repeat(self._summary.actions):
            self._is_hard, self._steps = True, _SPARING
        self._run_outs += outcome.ran_out
        return outcome

    def _first(self, stage: Stage, allowances: Sequence[Allowance], holds: Holds) -> Drafted | None:
        """The most that may be allowed is the easiest to prove, so it is tried first."""
        for candidate in takewhile(lambda _: not self._work.is_spent, stage):
            effects = tuple(map(self.scene.speller.places.with_positions, candidate.effects))
            if effects in self._tried:
                continue
            self._tried.add(effects)
            if candidate.is_likely:
                return self._likely(effects, allowances, holds)
            *narrower, power = [replace(self._blank, effects=effects, allowance=each) for each in allowances]
            if (outcome := self._outcome(power, holds)).is_proved:
                self._regrouped += candidate.regrouped
                while narrower and self._outcome(narrower[-1], holds).is_proved:
                    power = narrower.pop()
                return power
            if outcome.ran_out:
                break
        return None

    def _likely(
        self, effects: tuple[str, ...], allowances: Sequence[Allowance], holds: Holds
    ) -> Drafted | None:
        """It gets more steps at once, and the least allowance first."""
        for allowance in allowances:
            power = replace(self._blank, effects=effects, allowance=allowance)
            outcome = self.scene.proves(self._formula(power, holds), _LIKELY)
            if any(outcome):
                return power if outcome.is_proved else None
        return None

    def _first_of(
        self, stages: Iterable[Stage], source: Contracts | Holdings, holds: Holds
    ) -> Drafted | None:
        allowances = source.allowances()
        return next(filter(None, (self._first(stage, allowances, holds) for stage in stages)), None)

    def _bounded(self, source: Contracts | Holdings, holds: Holds) -> Drafted | None:
        enough = self._run_outs + _MAX_HARD_STAGES
        stages = takewhile(lambda _: self._run_outs < enough or not self._is_large, source.bounded_stages())
        return self._first_of(stages, source, holds)

    def _of_contracts(self, own: Sequence[Write]) -> Drafted | None:
        source, holds = Contracts(self.writes, own), partial(Match.template, counting=own[0].counting)
        return self._bounded(source, holds) or self._first_of(source.open_stages(), source, holds)

    @cached_property
    def _short(self) -> Scene | None:
        """With the shortest lists on which the choice can succeed. To look up two keys, it needs two."""
        for bound in range(1, _MAX_SHORT + 1):
            scene = Scene(self._trial.session.summary(self._summary.entry, bound), self.assumed, self._work)
            if scene.premise is not False:
                return scene
        return None

    def _on_short_lists(self, power: Drafted, holds: Holds) -> Outcome:
        """A false candidate soon fails here, whereas it would use up a search for invariants.

        A case or an invariant is said of lists of any length, and cannot be assumed of these.
        """
        if all(origin_of(each).source is Source.CLOSED for each in subterms(self.assumed)):
            with suppress(Unsupported):
                if (short := self._short) is not None:
                    return short.proves(self._trial.formula(power, short.summary, holds), _SPARING)
        return Outcome(True, False)

    def _by_purse(self, own: Sequence[Write], asset: int, way: Way, steps: int) -> Drafted | None:
        def power_of(effects: Sequence[str]) -> Drafted:
            return replace(self._blank, effects=tuple(map(self.scene.speller.places.with_positions, effects)))

        def proves(effects: Sequence[str]) -> bool:
            power, holds = power_of(effects), partial(Match.asset, asset=asset)
            if self._work.is_spent or not self._on_short_lists(power, holds).is_proved:
                return False
            return self.scene.proves(self._formula(power, holds), steps).is_proved

        if not self._may_spend:
            return None
        first = self._trial.holders.countings[asset][0]
        found = spending.by_purse(self.writes, own, first, lambda each: way(each, proves))
        if found is None:
            return None
        self._is_hard = has_repeat(self._summary.actions)
        return power_of(found)

    def _of_holdings(self, own: Sequence[Write], asset: int) -> Drafted | None:
        """Where a large choice takes holdings in a loop, only the totals of purses are within reach."""
        source, holds = Holdings(self.writes, own), partial(Match.asset, asset=asset)

        def by_purse() -> Drafted | None:
            loosely = partial(Spending.narrowest, may_mint=self._is_large)
            with self._work.at_most(_EXACT_PURSE):
                found = self._by_purse(own, asset, Spending.exact, _EXACT_PURSE)
            return found or self._by_purse(own, asset, loosely, _BY_PURSE)

        tries: list[Callable[[], Drafted | None]] = [
            partial(self._bounded, source, holds),
            lambda: self._first_of(source.moving_stages(), source, holds),
            lambda: self._first_of(source.open_stages(), source, holds),
        ]
        takes_many = any(write.site.loops and not write.is_made for write in own)
        tries.insert((0 if takes_many else 1) if self._is_large else 2, by_purse)
        with self._work.keeping(_SPARING):
            found = next(filter(None, (each() for each in tries)), None)
        found = found or self._by_purse(own, asset, Spending.whose, _SPARING)
        return found or self._first(iter([Candidate(self._widest(own).effects)]), [Allowance.NONE], holds)

    def _narrowest(self, own: Sequence[Write]) -> Drafted | None:
        """Of the writes of one asset, or of one template that holds none."""
        asset = own[0].counting.asset
        return self._of_contracts(own) if asset is None else self._of_holdings(own, asset)

    def _is_too_dear(self, own: Sequence[Write]) -> bool:
        is_flat = all(write.is_scalar(slot) for write in own for slot in write.kind)
        are_many = len(own) > _MAX_WRITES_TO_COMPARE and not is_flat
        return self._size > _HUGE and (are_many or any(write.site.loops for write in own))

    def _widest(self, own: Sequence[Write]) -> Drafted:
        taken = [write.counting for write in own if not write.is_made]
        return widest(self.scene.world, taken, [write.counting for write in own if write.is_made])

    def _part(self, own: Sequence[Write]) -> Drafted:
        """It leaves steps for the other parts."""
        share = _FOR_LARGE_PART if self._is_large else self._work.left
        with suppress(*FAILURES), evaluating(self.scene.world), self._work.at_most(share):
            is_within_reach = not self._work.is_spent and not self._is_too_dear(own)
            if is_within_reach and (found := self._narrowest(own)) is not None:
                return found
        return self._widest(own)

    def _effects(self) -> Drafted:
        groups: dict[int | Counting, list[Write]] = {}
        for write in sorted(self.writes.all, key=lambda write: write.counting.asset is None):
            counting = write.counting
            groups.setdefault(counting if counting.asset is None else counting.asset, []).append(write)
        parts = list(map(self._part, groups.values()))
        if any(part.allowance for part in parts) and any(map(_spends, parts)):
            self._may_spend, self._tried = False, set()  # A power that spends allows no debts.
            pairs = zip(groups.values(), parts, strict=True)
            parts = [self._part(own) if _spends(part) else part for own, part in pairs]
        allowance = max([Allowance.NONE, *[part.allowance for part in parts]], key=list(Allowance).index)
        effects = tuple([effect for part in parts for effect in part.effects])
        of_assets = [part for key, part in zip(groups, parts, strict=True) if isinstance(key, int)]
        on_holdings = sum(len(part.effects) for part in of_assets)
        return replace(self._blank, effects=effects, allowance=allowance, on_holdings=on_holdings)

    # When

    def _with_conditions(self, power: Drafted) -> Drafted:
        """Those that hold, but not of every run whatever.

        Where the effects were hard to prove, so is a condition about lists that is no plain fact.
        """
        self.scene.speller.places.new_ids_have_words = False
        archived = [write for write in self.writes.all if not write.is_made]
        conditions = Conditions(self.scene, self._trial.session.program, archived, self._regrouped)
        found, misses, promises = [], 0, [*parties.cosigners(self.scene), *answers(self.writes)]
        unproved = 0
        anywhere = Scene(self._summary, (), self._work, succeeds=False)
        for words in [*conditions.candidates(), *promises]:
            if self._work.is_spent:
                unproved += words not in promises
                continue
            formula = self._formula(replace(self._blank, conditions=(words,)), Match.applies)
            is_a_burden = self._is_hard and has_measure(self.scene.simplified(formula))
            is_shown = not is_a_burden and self.scene.holds_throughout(formula)
            if not is_shown and not is_a_burden and misses < _MAX_MISSES:
                is_shown, ran_out = self.scene.proves(formula, _QUICK)
                misses += ran_out
            if is_shown and (words in promises or not anywhere.holds_throughout(formula)):
                found.append(words)
            unproved += not is_shown and words not in promises
        return replace(power, conditions=tuple(found), left_out=conditions.left_out + unproved)

    def power(self) -> Drafted:
        with self._work.keeping(_FOR_CONDITIONS):
            power = self._effects()
        power = _with_actors(self._trial, self.scene, power)
        with self._work.at_most(_FOR_HUGE_CONDITIONS if self._size > _HUGE else self._work.left):
            return self._with_conditions(power)

    # Cases

    def _has_no_words(self, write: Write) -> bool:
        is_unnamed = not write.is_made and self.writes.named(write) is None
        return is_unnamed or self.scene.spell_guard(write.site) is None

    def unspelt_guard(self) -> Term | None:
        """A condition that decides what the run does, and that has no words: as whether a key is found.

        One that tests an amount is left to the effects.
        """
        if len(self.writes.all) > _MAX_WRITES_TO_SPLIT:
            return None
        for write in self.writes.all:
            parts = [part for part in conjuncts(write.site.guard) if isinstance(part, Term)]
            if parts and not write.site.loops and self._has_no_words(write):
                unspelt = [part for part in parts if self.scene.spell_guard(Site((), part)) is None]
                guard = min(unspelt or parts, key=lambda part: sum(1 for _ in subterms((part,))))
                if not has_measure(guard, [Kind.SUM]):
                    return guard
        return None


def _cases(trial: Trial, summary: Summary, assumed: Sequence[Bool], work: Work) -> list[_Case]:
    """One for each way that the guards with no words can go, if there are few."""
    first = _Case(trial, summary, assumed, work)
    done, pending = [], [first]
    while pending:
        case = pending.pop(0)
        if (guard := case.unspelt_guard()) is None:
            done.append(case)
        elif len(done) + len(pending) + 2 > _MAX_CASES:
            return [first]
        else:
            pending += [_Case(trial, summary, [*case.assumed, side], work) for side in (guard, not_(guard))]
    return done


def _narrow_powers(trial: Trial, summary: Summary, assumed: Sequence[Bool], work: Work) -> list[Drafted]:
    powers = list(dict.fromkeys([case.power() for case in _cases(trial, summary, assumed, work)]))
    is_plain = summary.entry.choice == "Archive" and len(powers) == 1 and not powers[0].conditions
    return [] if is_plain and Scene(summary, assumed).holds(only_archives(summary)) else powers


def widest_power(trial: Trial, summary: Summary, assumed: Sequence[Bool]) -> Drafted:
    taken: list[Counting] = []
    given: list[Counting] = []
    for node in filter(is_write, leaves(summary.actions)):
        if type(node) is not Unknown and node.contract.template is not None:
            (given if type(node) is Create else taken).append(trial.holders.counting(node.contract.template))
    power = widest(summary.world, taken, given)
    with suppress(*FAILURES), evaluating(summary.world):
        return _with_actors(trial, Scene(summary, assumed), power)
    return power


def powers_of(trial: Trial, summary: Summary, assumed: Sequence[Bool], work: Work) -> list[Drafted]:
    """None for a choice that cannot succeed, or for an `Archive` that its signatories may use at will.

    Whatever goes wrong in the search costs precision alone. A choice that no line can name has no power.
    """
    if summary.success is False:
        return []
    with suppress(*FAILURES), evaluating(summary.world):
        powers = _narrow_powers(trial, summary, assumed, work)
        if all(trial.power(each, summary) is not None for each in powers):
            return powers
    power = widest_power(trial, summary, assumed)
    return [] if trial.power(power, summary) is None else [power]
