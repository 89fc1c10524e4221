"""Proving invariants as the checker would have them, and finding out which others each one rests on."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from certs.certificate import Proof, SpecText
from damlsec.claims.claim import Claim
from damlsec.claims.closed import closed_world
from damlsec.claims.session import NO_SUMMARY, Session
from damlsec.drafting.invariants.candidates import Candidate
from damlsec.drafting.spelling.text import name_of
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry, World
from damlsec.prover.abilities.search import RouteSearch
from damlsec.prover.attempts import QUICK, Attempt, Limits
from damlsec.verification.judging import assumed_by
from damlsec.verification.plan import Plan, Request


class Needed(NamedTuple):
    """Invariants that are inductive together, if these interfaces are `closed`."""

    invariants: tuple[Candidate, ...] = ()
    closed: tuple[Name, ...] = ()

    @staticmethod
    def together(parts: Sequence[Needed]) -> Needed:
        invariants = dict.fromkeys([each for part in parts for each in part.invariants])
        return Needed(tuple(invariants), tuple([each for part in parts for each in part.closed]))


def lines_of(world: World, invariants: Iterable[Candidate], taken: Collection[str] = ()) -> list[str]:
    """Each has a name of its own, which is none of those `taken`."""
    lines, names = [], set(taken)
    for each in invariants:
        words = re.findall(r"[A-Z]?[a-z][a-z0-9]*|[A-Z]+", " ".join([each.template.name, *each.stem]))
        name = stem = "_".join(words).lower()
        for number in range(2, len(names) + 3):
            name = f"{stem}_{number}" if name in names else name
        names.add(name)
        lines.append(f"invariant {name} on {name_of(world, each.template)} {each.words}")
    return lines


class Steps:
    """The invariants of an author's plan and some candidates, each known by its line.

    One is tried only when a proof has used it. If it fails, the proofs that used it are made again.
    """

    def __init__(
        self, session: Session, candidates: Sequence[Candidate], authors: Plan | None = None
    ) -> None:
        taken = [rule.name for rule in authors.authors.rules] if authors else []
        lines = lines_of(session.world, candidates, taken)
        own = SpecText("candidates", "\n".join(lines))
        request = authors.request if authors else Request()
        self._plan = Plan(session, request, (*(authors.author_specs if authors else ()), own))
        self._candidates = dict(zip(lines, candidates, strict=True))
        self._claims: dict[str, list[Claim]] = {}
        for claim in [each for each in self._plan.authors.rules if each.is_step]:
            self._claims.setdefault(claim.text, []).append(claim)
        self._failed: set[str] = set()
        self._used: dict[Claim, list[str]] = {}

    def _proof_uses(self, claim: Claim) -> list[str] | None:
        """The lines that a quick proof assumes. It can assume them only if some run meets them."""
        plan = self._plan
        try:
            attempt = Attempt(plan, claim, plan.summary(claim), Limits(solvers=False))
            if attempt.goal is True:
                return []
            offered = [
                each for each in attempt.assumptions() if not each.gap and each.text not in self._failed
            ]
            offered.sort(key=lambda each: each.text not in self._candidates)
            found = attempt.prove(offered, QUICK)
        except NO_SUMMARY:
            return None
        if not isinstance(found, Proof):
            return None
        assumed = assumed_by(plan, claim, found.assumes) or []
        return None if assumed and attempt.witness(assumed) is None else [each.text for each in assumed]

    def _rests_on(self, line: str) -> list[str] | None:
        for claim in self._claims.get(line, ()):
            if claim not in self._used or not self._failed.isdisjoint(self._used[claim]):
                if (used := self._proof_uses(claim)) is None:
                    self._failed.add(line)
                    return None
                self._used[claim] = used
        return [each for claim in self._claims.get(line, ()) for each in self._used[claim]]

    def _closure(self, line: str) -> list[str] | None:
        """None if one of them fails."""
        lines = [line]
        for each in lines:
            if (used := self._rests_on(each)) is None:
                return None
            lines += [other for other in dict.fromkeys(used) if other not in lines]
        return lines

    def has_run(self, entry: Entry, candidate: Candidate) -> bool:
        """Whether a run of the choice is found that meets it. Without one, no proof may use it."""
        plan, claim = self._plan, Claim("", "", entry, True, lambda _: True)
        assumed = [each for each in plan.usable(claim) if self._candidates.get(each.text) == candidate]
        return Attempt(plan, claim, plan.summary(claim), Limits(solvers=False)).witness(assumed) is not None

    def for_ability(self, claim: Claim) -> Needed | None:
        """What a `can` rule of the author's needs. None if it is not proved even so."""
        plan = self._plan
        for line in self._candidates:
            self.support(line)
        offered = [each for each in plan.usable(claim) if each.text not in self._failed]
        proof = RouteSearch(plan, claim, Limits(solvers=False)).proof_under(offered)
        supports = [self.support(plan.assumptions[key].text) for key in proof.assumes] if proof else [None]
        return None if None in supports else Needed.together(list(filter(None, supports)))

    def support(self, wanted: Candidate | str) -> Needed | None:
        """The candidates that one of them, or a line of the author's, needs. None if it is not proved."""
        line = next((text for text, each in self._candidates.items() if each == wanted), str(wanted))
        while line not in self._failed:
            if (lines := self._closure(line)) is not None:
                world = self._plan.world
                closed = [name for name in world.interfaces if closed_world(world, name).text in lines]
                return Needed(
                    tuple([self._candidates[t] for t in lines if t in self._candidates]), tuple(closed)
                )
        return None
