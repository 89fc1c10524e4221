"""`can` rules: from every state that meets the invariants, some parties alone can reach a goal.

The claim is filed under the template's `(can)`, whose summary only has an active contract. A *state* is that
summary with the other contracts that the routes use, so that invariants speak of those too.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

from certs.errors import Rejected
from certs.terms import Bool, Int, Term, all_, and_, any_, eq, implies, le, not_
from damlsec.claims.claim import Claim
from damlsec.claims.specs import coercion, types
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import WITNESSES, Core, make, parts_of
from damlsec.claims.specs.elaboration import Elaborator, Scope
from damlsec.claims.specs.evaluation import Evaluation
from damlsec.claims.specs.functions import FUNCTIONS, Actions
from damlsec.claims.specs.ledger import Before
from damlsec.claims.specs.names import Names, Unbound, whole
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.routes import MAX_STEPS, Route, Step, Walk, routes_of
from damlsec.claims.specs.runs import Run
from damlsec.claims.specs.subjects import scope_of
from damlsec.claims.specs.types import Kind
from damlsec.engine.commands.codec import Codec
from damlsec.engine.commands.scenarios import submit
from damlsec.engine.commands.summary import Mode, Summary
from damlsec.engine.core.effects import Create, Exercise, Fetch, nodes
from damlsec.engine.eval.program import evaluating
from damlsec.engine.ledger import keys
from damlsec.engine.ledger.loading import with_contract
from damlsec.engine.values import maps
from damlsec.engine.values.data import MAX_TIME, MIN_TIME, UNIT, ContractId, List, Segments, Value, Values
from damlsec.engine.values.fresh import fresh, naming
from damlsec.engine.values.merging import merge_all, slots, when
from damlsec.engine.values.origins import Origin, Source
from damlsec.engine.values.sequences import any_of, flat_map, non_empty
from damlsec.errors import BadInput
from damlsec.lf.syntax import Name, TBuiltin, Type
from damlsec.lf.world import CAN, Entry
from spec_lang.syntax import Node, SpecError

_LONGEST = 3
_ID = TBuiltin("CONTRACT_ID")
_NOW = "now", types.TIME


@dataclass(frozen=True, slots=True)
class Demand:
    """What a rule says. `kinds` are those of `this` and of the contracts that it is `given`."""

    kinds: tuple[Kind, ...]
    actors: tuple[Core, ...]
    requires: tuple[Core, ...]
    goals: tuple[Core, ...]
    disclosed: tuple[Name, ...]
    longest: int


@dataclass(frozen=True, slots=True)
class Start:
    """Where the contracts that a rule names are all there, `env` has them and `actors` are who acts."""

    is_there: Bool
    env: Values = ()
    actors: Segments = ()


def _parsed(clauses: str) -> list[Node]:
    from spec_lang.parser import parse

    return parse("route", f"can r on T {clauses}")


def _net(whole_run: Summary, actions: Actions, items: Segments) -> Segments:
    """A contract that is created and then archived has got nobody anything, and has cost nothing."""
    if actions.verb not in ("created", "consumed"):
        return items

    def undoes(node: Any, item: Any) -> Bool:
        is_opposite = (
            type(node) is Exercise and node.consuming if actions.verb == "created" else type(node) is Create
        )
        return is_opposite and eq(node.contract.id.id, item["id"].id)

    return flat_map(
        items, lambda item: when(not_(any_of(whole_run.actions, lambda n: undoes(n, item))), (item,))
    )


@dataclass(frozen=True, eq=False)
class Can:
    """A rule with the `routes` to try, of which one must work. `is_fixed` if the rule itself gives them.

    `words` are what the rule calls the ids of its contracts, `self` first. `scope` is that of a route.
    """

    reader: Reader
    names: Names
    template: Name
    demand: Demand
    words: tuple[str, ...]
    scope: Scope
    routes: tuple[Route, ...] = ()
    is_fixed: bool = False
    _reached: WeakKeyDictionary[Summary, Bool] = field(default_factory=WeakKeyDictionary, init=False)

    def ids(self, state: Summary) -> list[ContractId]:
        assert state.target is not None
        if state.mode is Mode.CONCRETE:
            return [
                state.target,
                *[Codec(state.world).read(_ID, state.params[word]) for word in self.words[1:]],
            ]
        places = range(1, len(self.words))
        return [
            state.target,
            *[ContractId(Origin(Source.PARAMETER, f" given {n}").term(lo=0)) for n in places],
        ]

    def start(self, state: Summary) -> Start:
        if state.this is None or state.loaded is False:
            return Start(False)
        run, (kind, *kinds) = self.reader.run(state), self.demand.kinds
        given = [run.active(each, cid)[0] for each, cid in zip(kinds, self.ids(state)[1:], strict=True)]
        if not all(map(slots, given)):
            return Start(False)
        env = (run.this(kind, False)[0], *[merge_all(slots(each)) for each in given])
        evaluation = self.reader.evaluation(state)
        actors = tuple([evaluation.value(each, env) for each in self.demand.actors])
        return Start(all_([state.loaded, *map(non_empty, given)]), env, actors)

    def _requires(self, state: Summary, start: Start, time: Int) -> Bool:
        evaluation = self.reader.evaluation(state)
        evaluation = replace(evaluation, given={_NOW: time}, ledger=Before(evaluation.run))
        return all_([evaluation.value(each, start.env) for each in self.demand.requires])

    def premise(self, state: Summary) -> Bool:
        start = self.start(state)
        return start.is_there is not False and and_(start.is_there, self._requires(state, start, state.now))

    def holds(self, state: Summary) -> Bool:
        return implies(self.premise(state), self._reached.get(state, False))

    def walk(self, state: Summary, start: Start) -> Walk:
        return Walk(self.reader, state, start.actors, frozenset(self.demand.disclosed))

    def reaches(self, state: Summary, start: Start, walk: Walk, prefix: str) -> Bool:
        """That the commands succeed and meet the goal. Unknown values are named after the `prefix`."""
        if walk.succeeds is False:
            return False
        whole_run, reader = replace(state, effects=walk.effects), self.reader
        run = Run(reader.session.program, reader.digests, whole_run, {}, prefix)
        reads = frozenset[Any]().union(*[goal.reads for goal in self.demand.goals])
        given: dict[Any, Value] = {_NOW: state.now}
        unreadable = []
        for actions in sorted([each for each in reads if isinstance(each, Actions)], key=reader.digests.of):
            items, fails = run.actions(actions, WITNESSES in reads)
            given["actions", actions] = List(_net(whole_run, actions, items))
            unreadable.append(fails)
        ties = reader.ties.for_claim(self.demand.goals)
        evaluation = Evaluation(run, reader.evaluation(state).limit, given, ties=ties)
        unreadable += [evaluation.view_fails(goal, start.env) for goal in self.demand.goals]
        met = [evaluation.value(goal, start.env) for goal in self.demand.goals]
        return all_([walk.succeeds, not_(any_(unreadable)), *met])

    def follow(
        self, state: Summary, start: Start, route: Route, times: Sequence[Int], other: Walk | None = None
    ) -> Walk:
        """The parties must see each contract whose fields the route reads. `other` is the route before."""
        walk, evaluation = self.walk(state, start), self.reader.evaluation(state)
        if other is not None:
            walk.avoid_ids_of(other)
        for step, time in zip(route, times, strict=True):
            walk.follow(step, evaluation, start.env, time)
        parts = [part for step in route for core in (step.target, step.argument) for part in parts_of(core)]
        read = {part.data for part in parts if part.op == "variable"}
        for level, (kind, contract) in enumerate(zip(self.demand.kinds, start.env, strict=True)):
            if level in read:
                is_seen = walk.sees(kind.templates[-1], maps.key_set(contract["stakeholders"]))
                walk.succeeds = and_(walk.succeeds, is_seen)
        return walk

    def _times(self, base: Summary, route: Route) -> list[Int]:
        """A proof lets any time pass between the steps. A search for runs lets none."""
        if base.mode is not Mode.CUT:
            return [base.now] * len(route)
        return [base.now, *[fresh("time", lo=MIN_TIME, hi=MAX_TIME) for _ in route[1:]]]

    def _is_held(self, state: Summary, template: Name, is_taken: Term, holder: Int) -> Bool:
        """That a key which is taken is that of an active contract. Other versions may not load it."""
        if len(state.world.versions(template)) > 1:
            return True
        run = self.reader.run(state)
        loaded = run.evaluate(lambda m: with_contract(m, ContractId(holder), template, lambda each: each.key))
        return implies(
            is_taken,
            loaded.ok is not False and and_(loaded.ok, keys.is_asked_key(is_taken, loaded.value)),
        )

    def _state(self, base: Summary, routes: Sequence[Route]) -> Summary:
        if (start := self.start(base)).is_there is False:
            return base
        timed = [(route, self._times(base, route)) for route in routes]
        walks: list[Walk] = []
        for route, times in timed:
            walks.append(self.follow(base, start, route, times, *walks[-1:]))
        used = [n.contract for walk in walks for n in nodes(walk.effects) if type(n) in (Exercise, Fetch)]
        given = zip(self.demand.kinds, self.ids(base), strict=True)
        mentions = [(kind.templates[-1], cid.id) for kind, cid in given]
        mentions += [(each.template, each.id.id) for each in used if each.template]
        asked = list(keys.asked_keys(base.world, all_([walk.succeeds for walk in walks])))
        mentions += [(template, holder) for template, _, holder in asked]
        state, outcomes = replace(base, mentions=tuple(mentions)), []
        for number, (walk, (_, times)) in enumerate(zip(walks, timed, strict=True)):
            pairs = [(a, b) for a, b in pairwise(times) if a is not b]
            in_time = all_([and_(le(a, b), self._requires(state, start, b)) for a, b in pairs])
            outcomes.append(implies(in_time, self.reaches(state, start, walk, f"route {number} ")))
        self._reached[state] = implies(all_([self._is_held(state, *each) for each in asked]), any_(outcomes))
        return state

    def state(self, base: Summary) -> Summary:
        with naming("can/"), evaluating(base.world):
            return self._state(base, self.routes)

    def _constant(self, type_: Type, value: Value) -> Core:
        return make("decoded", type_, data=(type_, json.dumps(Codec(self.reader.world).write(type_, value))))

    def base(self, first: Summary) -> Summary:
        """The ledger that a replayed command started from. Its scenario's `params` name the contracts."""
        if type(first.params) is not dict or set(first.params) != set(self.words):
            raise BadInput(f"a run must give the ids of {', '.join(self.words)}")
        assert first.before is not None
        cid, entry = Codec(first.world).read(_ID, first.params[self.words[0]]), Entry(self.template, CAN)
        base = submit(self.reader.session.program, first.before, (), entry, cid, UNIT)
        return replace(base, before=first.before, params=first.params)

    def replayed(self, runs: Sequence[Summary]) -> Summary | None:
        """Unless the rule has routes of its own, the commands are taken for the route."""
        if not runs or any(run.target is None for run in runs):
            return None
        world = self.reader.world
        commands = [
            Step(
                r.entry,
                self._constant(_ID, r.target),
                self._constant(world.argument_type(r.entry), r.argument),
            )
            for r in runs
        ]
        with naming("can/"), evaluating(world):
            return self._state(self.base(runs[0]), self.routes if self.is_fixed else [tuple(commands)])

    def read(self, text: str) -> tuple[Route, ...]:
        """The routes in a `via` clause. They can use no definition, since the verifier may lack it."""
        try:
            (node,) = _parsed(text)
            (via,) = [clause for clause in node.parts[2:] if clause.kind == "via" and clause.text == text]
            e = Elaborator(self.names, FUNCTIONS)
            return routes_of(e, via, self.scope, self.template, self.demand.longest)
        except (SpecError, Unbound, ValueError):
            raise Rejected("its sequence of choices cannot be read") from None

    def along(self, claim: Claim, route: str) -> Claim:
        if self.is_fixed or not route:
            return claim
        routed = replace(self, routes=self.read(route))
        shown = _parsed(route)[0].parts[2].line
        return replace(claim, holds=routed.holds, ability=routed, text=f"{claim.text}\n  {shown}")


def _kind(names: Names, word: Node) -> Kind:
    return names.kind_for(whole(word, names.template(word))[-1], word)


def _clauses(node: Node) -> dict[str, list[Node]]:
    found: dict[str, list[Node]] = {}
    for clause in node.parts[2:]:
        found.setdefault(clause.kind, []).append(clause)
    for kind, word in (("submitters", "by PARTY"), ("reaches", "reaches GOAL")):
        if kind not in found:
            raise node.parts[0].error(f"this needs `{word}`")
    for clause in [each for kind in ("submitters", "within", "via") for each in found.get(kind, [])[1:]]:
        raise clause.error("a `can` rule has this clause only once")
    return found


def _longest(clauses: dict[str, list[Node]]) -> int:
    if "within" not in clauses:
        return MAX_STEPS if "via" in clauses else _LONGEST
    number = clauses["within"][0].parts[0]
    if not number.text.isdigit() or not 1 <= int(number.text) <= MAX_STEPS:
        raise number.error(f"a number from 1 to {MAX_STEPS} is needed here")
    return int(number.text)


def _variables(kinds: Sequence[Kind], given: Sequence[Node]) -> dict[str, Core]:
    this, *others = [make("variable", types.contract_of(k, False), data=n) for n, k in enumerate(kinds)]
    variables = {"this": this, "self": make("field", types.id_of(this.type), this, data="id")}
    for word, core in zip(given, others, strict=True):
        if word.text in (*variables, "now", "result"):
            raise word.error(f"the name {word.text} is taken")
        variables[word.text] = core
    return variables


def declare_can(context: Context, node: Node) -> None:
    e, names, (name, template), clauses = context.elaborator, context.names, node.parts[:2], _clauses(node)
    given = [clause.parts for clause in clauses.get("given", [])]
    kinds = (_kind(names, template), *[_kind(names, word) for _, word in given])
    variables, now = _variables(kinds, [word for word, _ in given]), make("now", types.TIME, data=types.TIME)
    missing = scope_of("this part of a `can` rule speaks of its contracts alone").missing
    plain = Scope(variables, missing, len(kinds))
    timed = replace(plain, variables=variables | {"now": now})
    of_goal = replace(timed, missing={"result": "a goal speaks of the contracts that all the choices touch"})
    deadlines = [(each, e.typed(each.parts[0], plain, types.TIME)) for each in clauses.get("after", [])]
    conditions = [each.parts[0] for each in clauses.get("requires", [])]
    demand = Demand(
        kinds,
        tuple([e.typed(each, plain, types.PARTY) for each in clauses["submitters"][0].parts[0].parts]),
        (
            *[coercion.compare(names, ">", now, deadline, each) for each, deadline in deadlines],
            *[e.condition(each, replace(timed, sees_ledger=True)) for each in conditions],
        ),
        tuple([e.condition(each.parts[0], of_goal) for each in clauses["reaches"]]),
        tuple(
            [
                t
                for c in clauses.get("disclosed", [])
                for word in c.parts
                for t in _kind(names, word).templates
            ]
        ),
        _longest(clauses),
    )
    via = clauses.get("via", [None])[0]
    routes = {t: routes_of(e, via, plain, t, demand.longest) if via else () for t in kinds[0].templates}
    context.refuse_params(node)
    identity = f"can {context.reader.digests.of(demand, list(routes.values()))}"
    if context.is_repeat(identity, name.text):
        return
    words = ("self", *[word.text for word, _ in given])
    for version, own in routes.items():
        can = Can(context.reader, names, version, demand, words, plain, own, via is not None)
        entry, text = Entry(version, CAN), "\n".join(node.lines)
        context.rules.append(
            Claim(name.text, identity, entry, True, can.holds, premise=can.premise, text=text, ability=can)
        )
