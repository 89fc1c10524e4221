"""No run that a script makes may break a claim that `certify` proves.

Every claim is evaluated on every run. Only one that some run breaks can be wrongly proved, so
only those go to the prover. A run that succeeds breaks the claim that its choice is vacuous.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from damlsec.claims.claim import Claim, goal_of, vacuity
from damlsec.claims.small_inputs import is_small_scenario
from damlsec.drafting.draft import draft_policy
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.engine.commands.codec import Codec
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import nodes
from damlsec.lf.syntax import TCon
from damlsec.lf.world import Entry
from damlsec.prover.attempts import Limits
from damlsec.prover.certification import Task, certify_choice
from damlsec.verification.plan import Plan, Request
from damlsec.verification.verdicts import Verdict

SHOWN = (Verdict.PROVED, Verdict.CONDITIONAL, Verdict.VACUOUS)
_LIMITS = Limits(bound=1)
"""The bound is only on the search for counterexamples. Proofs get their usual effort."""


@dataclass
class Broken:
    """A claim, and the first run that breaks it."""

    claim: Claim
    where: str
    verdict: Verdict | None = None


@dataclass
class _Chosen:
    """A plan with other claims."""

    plan: Plan
    chosen: list[Claim] = field(default_factory=list)

    def claims(self, _: Entry) -> list[Claim]:
        return self.chosen

    own_claims = claims

    def __getattr__(self, name: str) -> object:
        return getattr(self.plan, name)


class Claims:
    def __init__(self, session: GuessingSession) -> None:
        drafted = draft_policy(GuessingPlan(session, Request()), solvers=False)
        self._plan = Plan(session, Request(), (drafted.spec,))
        self._broken: dict[tuple[Entry, str], Broken] = {}
        self._succeeded: dict[Entry, str] = {}

    def evaluate(self, where: str, run: Summary) -> int:
        """Note what an `unchecked_run` breaks, and say how many claims were evaluated."""
        claims = self._plan.claims(run.entry)
        for claim in claims:
            holds = goal_of(claim, run, ())
            assert type(holds) is bool, f"{claim.name} is not a constant on {where}"
            if not holds and (not claim.small_inputs or self._is_small(run)):
                self._broken.setdefault((run.entry, claim.identity), Broken(claim, where))
        if run.success is True:
            self._succeeded.setdefault(run.entry, where)
        return len(claims)

    def _is_small(self, run: Summary) -> bool:
        world = self._plan.world
        used = [node.contract for node in nodes(run.effects) if hasattr(node, "contract")]
        inputs = [
            (world.argument_type(run.entry), run.argument),
            *[(TCon(c.template), c.payload) for c in used],
        ]
        return is_small_scenario([Codec(world).write(*each) for each in inputs])

    def verdicts(self) -> Iterator[Broken]:
        """Each broken claim, with what `certify` says of it. Vacuity is given only if it is proved."""
        for broken in self._broken.values():
            broken.verdict = self._verdict(broken.claim)
            yield broken
        for entry, where in self._succeeded.items():
            always = Claim("true", "true", entry, False, lambda *_: True)
            if self._verdict(always) is Verdict.VACUOUS:
                yield Broken(vacuity(always), where, Verdict.VACUOUS)

    def _verdict(self, claim: Claim) -> Verdict:
        plan = _Chosen(self._plan, [claim])
        return certify_choice(plan, Task(claim.entry, _LIMITS, {}))[1][0].verdict
