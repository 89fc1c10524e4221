"""Routes are learnt from states: find a state in which those so far all fail, and see what works there."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from certs.certificate import Counterexample, Proof, Record
from certs.errors import Rejected
from certs.proofs import encode
from certs.terms import Bool, not_
from damlsec.claims.claim import Assumption, Claim, goal_of, premise_of
from damlsec.claims.specs.abilities import Can
from damlsec.claims.specs.routes import MAX_ROUTES, Route, Walk
from damlsec.engine.commands.codec import Codec, Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.failures import Cause
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.syntax import TBuiltin
from damlsec.lf.world import Entry
from damlsec.prover.abilities.guesses import Guesses
from damlsec.prover.abilities.openings import Openings
from damlsec.prover.attempts import QUICK, THOROUGH, Attempt, Limits, Note
from damlsec.prover.induction.turns import Stuck
from damlsec.prover.runs.model_to_scenario import longest_list
from damlsec.prover.runs.search import Found, NoRun, Undecided, find_run
from damlsec.verification.judging import as_proved, assumed_by, granted_for
from damlsec.verification.plan import Plan

_MOST_TRIALS, _MOST_WORDINGS, _MOST_ROUNDS = 600, 4, 10
_NO_WORDS = Stuck(
    "route", "no sequence of choices was found that works from every state, and none is ruled out"
)


def _via(routes: Sequence[str]) -> str:
    return "via " + " or ".join(routes) if routes else ""


class RouteSearch:
    """`routes` are the texts of those learnt so far.

    A state is passed about as a scenario that archives its contract, since a scenario needs a command.
    """

    def __init__(self, plan: Plan, claim: Claim, limits: Limits) -> None:
        assert isinstance(claim.ability, Can)
        self.plan, self.claim, self.can, self.limits = plan, claim, claim.ability, limits
        self.granted = granted_for(plan, claim)
        self.routes: list[str] = []
        self._trials = 0

    def _routed(self, routes: Sequence[str]) -> Claim:
        return self.can.along(self.claim, _via(routes))

    def carrier(self, bound: int) -> Summary:
        entries = self.plan.world.entries(self.claim.entry.template)
        if not entries:
            raise Unsupported("construct", "the template has no choice")
        return self.plan.session.summary(min(entries, key=lambda entry: entry.choice != "Archive"), bound)

    def _concrete(self, scenario: Json) -> Summary:
        return self.can.base(replay(self.plan.session.program, scenario)[0])

    def _state_where(self, claim: Claim, holds: Callable[[Summary], Bool]) -> Found | NoRun | Undecided:
        plan, ability = self.plan, claim.ability
        assert ability is not None
        found: Found | NoRun | Undecided = NoRun()
        for bound in range(1, max(1, self.limits.bound) + 1):
            state = plan.summary(claim, bound)
            ids = zip(self.can.words, self.can.ids(state), strict=True)
            found = find_run(
                *(plan.session.program, self.carrier(bound), holds(state)),
                lambda scenario: holds(ability.state(self._concrete(scenario))) is True,
                self.limits.effort(),
                [(word, TBuiltin("CONTRACT_ID"), cid) for word, cid in ids],
            )
            if isinstance(found, Found):
                break
        return found

    def fails_everywhere(self, bound: int) -> Bool:
        """That a state meets the rule's conditions, and that no route so far works from it."""
        claim = self._routed(self.routes)
        return not_(goal_of(claim, self.plan.summary(claim, bound), self.granted))

    def is_unserved(self, scenario: Json) -> bool:
        """The same of a concrete state."""
        claim = self._routed(self.routes)
        assert claim.ability is not None
        return goal_of(claim, claim.ability.state(self._concrete(scenario)), self.granted) is False

    def _unserved(self, routes: Sequence[str]) -> Found | NoRun | Undecided:
        claim = self._routed(routes)
        return self._state_where(claim, lambda state: not_(goal_of(claim, state, self.granted)))

    def _follow(self, state: Summary, route: Route) -> tuple[Walk, bool]:
        start = self.can.start(state)
        walk = self.can.follow(state, start, route, [state.now] * len(route))
        return walk, self.can.reaches(state, start, walk, "") is True

    def _tried(self, state: Summary, done: str, entries: Sequence[Entry]) -> Iterator[tuple[str, Walk, bool]]:
        """Each guess at the last of some choices, after the steps that are `done`."""
        for step in Guesses(self.can, entries[:-1]).steps(entries[-1]):
            self._trials += 1
            if self._trials > _MOST_TRIALS:
                return
            with suppress(Rejected, Unsupported):
                text = f"{done} then {step}" if done else step
                yield text, *self._follow(state, self.can.read(_via([text]))[0])

    def _wordings(
        self, state: Summary, entries: Sequence[Entry], done: str = "", count: int = 1
    ) -> Iterator[str]:
        """The routes through these choices that reach the goal from the state."""
        for text, walk, is_reached in self._tried(state, done, entries[:count]):
            if count == len(entries) and is_reached:
                yield text
            elif count < len(entries) and walk.succeeds is True:
                yield from self._wordings(state, entries, text, count + 1)

    def learn(self, scenario: Json) -> bool | None:
        """Add a route that works from the state. False if there is none, and None if that is not known."""
        if self.can.is_fixed:
            return False
        state, self._trials = self._concrete(scenario), 0
        bound = max(1, self.limits.bound, longest_list(dict(enumerate(scenario["contracts"]))))
        openings, seen = Openings(self.can, state, self.plan.session.summary(self.claim.entry, bound)), set()
        for entries in openings.sequences():
            texts = [] if entries in seen else list(islice(self._wordings(state, entries), _MOST_WORDINGS))
            seen.add(entries)
            if texts:
                whole = next((text for text in texts if isinstance(self._unserved([text]), NoRun)), None)
                self.routes = [whole] if whole else [*self.routes[1 - MAX_ROUTES :], texts[0]]
                return True
        return False if openings.is_exhaustive and not seen and openings.fail_past_the_bound() else None

    def _known_routes(self) -> tuple[Route, ...]:
        return self.can.routes or (self.can.read(_via(self.routes)) if self.routes else ())

    def _likeliest(self, state: Summary) -> Walk | None:
        """What the parties would try: a route that works elsewhere, or else a choice of their own."""

        def rank(walk: Walk) -> tuple[bool, bool]:
            failure = walk.runs[-1].first_failure
            is_refused = failure is not None and failure.cause is Cause.AUTHORITY
            is_refused |= walk.runs[0].this is None
            return is_refused, walk.runs[0].entry.choice == "Archive"

        self._trials, entries = 0, self.plan.world.entries(self.claim.entry.template)
        walks = [self._follow(state, route)[0] for route in self._known_routes()]
        walks += [
            walk
            for e in entries
            if not self.can.is_fixed
            for _, walk, _ in islice(self._tried(state, "", [e]), 3)
        ]
        return min([walk for walk in walks if walk.runs], key=rank, default=None)

    def _scenario(self, scenario: Json, state: Summary, walk: Walk) -> Json:
        world, actors = self.plan.world, list(dict.fromkeys(self.can.start(state).actors))
        commands = []
        for run in walk.runs:
            entry = run.entry
            assert run.target is not None
            command: Json = {"templateId": world.exact_name(entry.template), "choice": entry.choice}
            command |= {"interfaceId": world.exact_name(entry.interface)} if entry.interface else {}
            command["contractId"] = f"#{run.target.id}"
            command["argument"] = Codec(world).write(world.argument_type(entry), run.argument)
            commands.append(command | {"actAs": actors, "ledgerTime": scenario["commands"][0]["ledgerTime"]})
        return scenario | {"commands": commands}

    def failure(self, scenario: Json) -> Json | None:
        """A state from which nothing works, with the commands that the parties would try."""
        state = self._concrete(scenario)
        walk = self._likeliest(state)
        return walk and self._scenario(scenario, state, walk)

    def explore(self) -> Json | Stuck | None:
        """A state that is stuck, or None if the routes serve every state within the bound."""
        for _ in range(_MOST_ROUNDS):
            found = self._unserved(self.routes)
            if not isinstance(found, Found):
                return None
            is_learnt = self.learn(found.scenario)
            if not is_learnt:
                return _NO_WORDS if is_learnt is None else found.scenario
        return _NO_WORDS

    def _witness(self, assumed: Sequence[Assumption]) -> Json | None:
        claim = self._routed(self.routes)
        found = self._state_where(claim, lambda state: premise_of(claim, state, assumed))
        if not isinstance(found, Found):
            return None
        state = self._concrete(found.scenario)
        walks = [self._follow(state, route) for route in self._known_routes()]
        return next((self._scenario(found.scenario, state, walk) for walk, works in walks if works), None)

    def _attempt(self, claim: Claim) -> Attempt:
        return Attempt(self.plan, claim, self.plan.summary(claim), self.limits)

    def _proof(self) -> Proof | Stuck:
        for route in self.routes[:]:
            others = [each for each in self.routes if each != route]
            if others and isinstance(self._unserved(others), NoRun):
                self.routes = others
        attempt = self._attempt(self._routed(self.routes))
        assumed = attempt.assumptions()
        found = attempt.prove(assumed, QUICK)
        found = found if isinstance(found, Proof) else attempt.prove(assumed, THOROUGH)
        if isinstance(found, Stuck):
            return found
        witness = self._witness(assumed_by(self.plan, self.claim, found.assumes) or [])
        steps = found.steps or encode(True, [])
        return replace(found, steps=steps, route=_via(self.routes), witness=witness and json.dumps(witness))

    def proof_under(self, assumed: Sequence[Assumption]) -> Proof | None:
        """A proof that may rest on what the verifier has not granted."""
        search = RouteSearch(self.plan, self.claim, self.limits)
        search.granted = list(assumed)
        found = search._proof() if search.explore() is None else None
        return found if isinstance(found, Proof) else None

    def _reused(self, earlier: Sequence[Record]) -> Record | None:
        for record in [each for each in earlier if isinstance(each, Proof)]:
            with suppress(Rejected):
                if self._attempt(as_proved(self.claim, record)).reused([record]):
                    return record
        return None

    def record(self, earlier: Sequence[Record]) -> Record:
        if known := self._reused(earlier):
            return known
        attempt, found = self._attempt(self.claim), self.explore()
        offered = [each for each in self.plan.usable(self.claim) if not each.switch]
        if found is None:
            found = self._proof()
        elif not all(map(self.plan.is_granted, offered)) and (proof := self.proof_under(offered)):
            found = proof
        elif not isinstance(found, Stuck):
            failure = self.failure(found)
            found = Counterexample(*attempt.filing(), run=json.dumps(failure)) if failure else _NO_WORDS
        if not isinstance(found, Stuck):
            return found
        tried = f"; it was tried {_via(self.routes)}" if self.routes else ""
        return attempt.left_open(Note(found.kind, found.message + tried, self.limits))
