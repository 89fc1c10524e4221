"""Finding a run of a choice that one of the rules holds of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter

from certs.terms import EQ, LE, Bool, Term, all_, lt, not_, subterms
from damlsec.claims.assets import Asset
from damlsec.drafting.assets.flows import Flow
from damlsec.drafting.harms.habits import Habits, habits_of
from damlsec.drafting.harms.reading import inputs
from damlsec.drafting.harms.rules import RULES, Rule
from damlsec.drafting.harms.scene import Scene
from damlsec.drafting.session import GuessingSession
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Create, Exercise, Fetch, Unknown
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.data import MAX_INT64, MAX_NUMERIC
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.merging import slots
from damlsec.engine.values.origins import Aspect, Source, origin_of
from damlsec.engine.values.sequences import any_of, has_repeat, leaves
from damlsec.lf.world import Entry
from damlsec.prover.decide import Effort
from damlsec.prover.runs.search import Found, find_run

Allowed = Callable[[str, Summary], Bool]
"""For a claim, a formula that holds of the runs that the author has waived."""
_LONGEST_LIST = 64
_STEPS = 400_000
MAX_CONTRACTS = 60
"""In a summary, on all its branches together. The rules compare each with each, several levels deep."""


@dataclass(frozen=True, slots=True)
class Harm:
    """`words` say what looks wrong with the choice, and `scenario` has been replayed."""

    claim: str
    words: str
    scenario: Json


def nothing_allowed(_claim: str, _summary: Summary) -> Bool:
    return False


def rules_for(habits: Habits, entry: Entry) -> list[Rule]:
    flow = habits.session.flows.get(entry)
    return [rule for rule in RULES if flow and rule.concerns(flow, frozenset(habits.holder))]


def has_positive_numbers(rule: Rule, scene: Scene, formula: Bool) -> Bool:
    """That the stored numbers which a formula reads are as choices tend to make them."""
    debts = tuple([holding.amount for holding in leaves(scene.taken)]) if rule.of_debts else ()
    numbers = sorted(filter(_is_stored_number, inputs(formula) - inputs(debts)), key=attrgetter("order"))
    return all_([lt(0, number) for number in numbers])


def harmful_run(
    session: GuessingSession,
    assets: Sequence[Asset],
    entry: Entry,
    allowed: Allowed = nothing_allowed,
    solvers: bool = True,
) -> Harm | None:
    """None is no proof: lists are short, and a choice with very many actions is not searched."""
    habits = habits_of(session, tuple(assets))
    rules = [rule for rule in rules_for(habits, entry) if rule.is_sure]
    if not rules:
        return None
    search = _Search(habits, allowed, Effort(_STEPS, solvers))
    with suppress(Unsupported):
        if _is_far_too_large(session.summary(entry)):
            return None
        for bound in (1, 2):
            scene = Scene(habits, session.summary(entry, bound))
            if has_repeat(scene.summary.actions) or scene.size > MAX_CONTRACTS:
                break
            if harm := next(filter(None, (search.run(rule, scene) for rule in rules)), None):
                return harm
            may_grow = scene.summary.success is False or _has_lists(scene)
            if not may_grow or 2 * scene.size > MAX_CONTRACTS:
                break
        if bound := _length_that_matters(habits.session.flows[entry]):
            scene = Scene(habits, session.summary(entry, bound))
            if not has_repeat(scene.summary.actions) and scene.size <= MAX_CONTRACTS:
                return next(filter(None, (search.run(rule, scene) for rule in rules)), None)
    return None


def _is_far_too_large(summary: Summary) -> bool:
    """With each loop counted once. Summarising such a choice again on short lists would take long."""
    acted_on = [node.contract for node in leaves(summary.actions) if type(node) in (Create, Exercise, Fetch)]
    return len({(each.template, each.id.id) for each in acted_on if each.template}) > 2 * MAX_CONTRACTS


def _length_that_matters(flow: Flow) -> int:
    """Enough items to pass each constant that a list's length is held against, if it is more than two."""
    if has_repeat(flow.summary.actions):
        return 0
    guards = [guard for guard, _ in slots(flow.summary.actions)]
    tests = [
        term for term in subterms([flow.summary.ok, *guards]) if term.op in (EQ, LE) and len(term.args) == 1
    ]
    lengths = [abs(term.data[1]) + 1 for term in tests if origin_of(term.args[0]).aspect is Aspect.LENGTH]
    return max([length for length in lengths if 2 < length <= _LONGEST_LIST], default=0)


def _has_lists(scene: Scene) -> bool:
    return any(origin_of(term).aspect is Aspect.IS_PRESENT for term in scene.reading.tested | scene.amounts)


def _is_stored_number(term: Term) -> bool:
    return origin_of(term).source is Source.PAYLOAD and term.hi in (MAX_INT64, MAX_NUMERIC)


@dataclass(frozen=True, slots=True)
class _Search:
    habits: Habits
    allowed: Allowed
    effort: Effort

    def _formula(self, rule: Rule, scene: Scene) -> Bool:
        summary = scene.summary
        with naming("harms/"), evaluating(summary.world):
            if summary.success is False or (holds := rule.holds(scene)) is False:
                return False
            is_known = not_(any_of(summary.actions, lambda node: type(node) is Unknown))
            return all_([holds, summary.success, is_known, not_(self.allowed(rule.claim, summary))])

    def run(self, rule: Rule, scene: Scene) -> Harm | None:
        program, formula = self.habits.session.program, self._formula(rule, scene)
        if formula is False:
            return None

        def confirm(scenario: Json) -> bool:
            run = replay(program, scenario)[-1]
            return run.success is True and self._formula(rule, Scene(self.habits, run)) is True

        goal = all_([formula, has_positive_numbers(rule, scene, formula)])
        found = find_run(program, scene.summary, goal, confirm, self.effort)
        return Harm(rule.claim, f"It {rule.does}.", found.scenario) if isinstance(found, Found) else None
