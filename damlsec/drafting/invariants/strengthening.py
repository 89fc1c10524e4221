"""What a spec takes for granted: that there is one pool, or that no two escrows share a holding."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from certs.terms import not_
from damlsec.claims.claim import Claim, goal_of
from damlsec.claims.paths import NUMBERS, field_of
from damlsec.claims.session import NO_SUMMARY
from damlsec.claims.specs.files import declarations_of
from damlsec.claims.specs.names import Names
from damlsec.drafting.invariants.candidates import Candidate, Place, ids_of, read_of, scalars_of, targets_of
from damlsec.drafting.invariants.induction import induction_of
from damlsec.drafting.invariants.steps import Needed, Steps
from damlsec.drafting.session import GuessingPlan
from damlsec.drafting.spelling.text import name_of
from damlsec.engine.values.sequences import leaves
from damlsec.lf.syntax import Name
from damlsec.lf.world import CREATE, Entry
from damlsec.prover.abilities.search import RouteSearch
from damlsec.prover.attempts import Limits
from damlsec.prover.decide import Effort, Solver, Unsat
from spec_lang.syntax import Node

_EFFORT = Effort(100_000, solvers=False)


def _parts(node: Node, definitions: Mapping[str, Node]) -> list[Node]:
    """With those of the definitions that it names, which see the same `this`."""
    found, unseen = list(node.walk()), dict(definitions)
    for each in found:
        if each.kind == "variable" and each.text in unseen:
            found += unseen.pop(each.text).parts[2].walk()
    return found


def _calls(parts: Sequence[Node], *functions: str) -> list[Node]:
    return [each for each in parts if each.kind == "call" and each.parts[0].text in functions]


class _Guesses:
    def __init__(self, plan: GuessingPlan, template: Name, parts: Sequence[Node]) -> None:
        self._plan, self._world, self._template, self._parts = plan, plan.world, template, parts
        self._own = scalars_of(plan.world, template, "this")

    def _count(self, template: Name, pairs: Sequence[tuple[Place, Place]]) -> str:
        tests = [f"other{theirs.words.removeprefix('this')} == {ours.words}" for theirs, ours in pairs]
        return f"count(other for other in all({name_of(self._world, template)}) if {' and '.join(tests)})"

    def _signers(self, template: Name) -> list[Place]:
        this = self._plan.session.summary(Entry(template, CREATE)).this
        signatories = list(leaves(this.signatories)) if this else []
        parties = [each for each in scalars_of(self._world, template, "this") if each.type.name == "PARTY"]
        return [each for each in parties if this and field_of(this.payload, each.path) in signatories]

    def _is_total(self, call: Node) -> bool:
        """Whether it adds up contracts, and reads no variable that is bound outside it."""
        parts = list(call.walk())
        outer = {each.text for each in self._parts if each.kind == "binder" and each not in parts}
        own = {each.text for each in parts if each.kind == "binder"}
        return bool(_calls(parts, "all")) and all(
            p.text not in outer - own for p in parts if p.kind == "variable"
        )

    def of_totals(self) -> Iterator[Candidate]:
        """A total that some field keeps track of, for the one contract that has these parties and names."""
        for total in filter(self._is_total, _calls(self._parts, "sum", "count")):
            for number in [each for each in self._own if each.type.name in NUMBERS]:
                for relation in ("==", "<="):
                    body = f"{total.line} {relation} {number.words}"
                    yield Candidate(self._template, (*number.path, "total"), "", body)
        read = {each.text for each in self._parts if each.kind == "field"}
        keys = [
            (each, each) for each in self._own if each.words in read and each.type.name in ("PARTY", "TEXT")
        ]
        if keys and _calls(self._parts, "all"):
            yield Candidate(self._template, ("unique",), "", f"{self._count(self._template, keys)} == 1")

    def _holders(self, target: Name) -> list[tuple[Name, Place]]:
        world = self._world
        newest = dict.fromkeys([world.versions(each)[-1] for each in world.templates])
        ids = [(template, id_) for template in newest for id_ in ids_of(world, template) if not id_.sources]
        return [(template, id_) for template, id_ in ids if target in targets_of(world, id_.type)]

    def _sole_holder(self, template: Name, id_: Place, holders: Sequence[tuple[Name, Place]]) -> Candidate:
        """Among the contracts of the same signatories, since a stranger can store any id."""
        ours, counts = self._signers(template), []
        for other, theirs in holders:
            pairs = [(b, a) for a in ours for b in self._signers(other) if a.path == b.path]
            counts += [self._count(other, [*pairs, (theirs, id_)])] if pairs else []
        return Candidate(template, (*id_.path, "unshared"), "", f"{' + '.join(counts) or 1} == 1")

    def of_links(self) -> Iterator[Candidate]:
        """That nothing else holds an id that it follows, and that the same is so of the other holders."""
        for id_ in [each for each in ids_of(self._world, self._template) if not each.sources]:
            for target in targets_of(self._world, id_.type):
                holders = self._holders(target)
                for template, theirs in holders:
                    yield self._sole_holder(template, theirs, holders)
                    exists = f"not null({read_of(self._world, theirs, target)})"
                    yield Candidate(template, (*theirs.path, "is", "active"), "", exists)
                    yield from induction_of(self._plan.session).likely(template)


def _may_fail(plan: GuessingPlan, claim: Claim) -> bool:
    """Whether a small ledger seems to break a step, though it meets all of the author's invariants."""
    try:
        goal = goal_of(claim, plan.summary(claim, 1), plan.usable(claim))
    except NO_SUMMARY:
        return False
    solver = Solver(_EFFORT)
    solver.add(not_(goal))
    return not isinstance(solver.check(exact=False), Unsat)


def _for_invariants(plan: GuessingPlan) -> Needed:
    """What the author's invariants need to be inductive, for those that then are."""
    steps = [claim for claim in plan.authors.rules if claim.is_step]
    weak = {claim.text for claim in steps if _may_fail(plan, claim)}
    if not weak:
        return Needed()
    declarations, names = declarations_of(plan.author_specs), Names(plan.world)
    definitions = {n.parts[0].text: n for n in declarations if n.kind == "def" and n.parts[1] is None}
    nodes = [node for node in declarations if node.kind == "invariant" and node.line in weak]
    candidates: list[Candidate] = []
    for node in nodes:
        parts = _parts(node, definitions)
        guesses = _Guesses(plan, names.template(node.parts[1]).versions[-1], parts)
        candidates += [*guesses.of_totals(), *(guesses.of_links() if _calls(parts, "active") else ())]
    proofs = Steps(plan.session, list(dict.fromkeys(candidates)), plan)
    return Needed.together(list(filter(None, [proofs.support(node.line) for node in nodes])))


def _for_ability(plan: GuessingPlan, claim: Claim) -> Needed | None:
    """A way out mostly needs the contracts whose ids are stored to be there."""
    template, induction = plan.world.versions(claim.entry.template)[-1], induction_of(plan.session)
    if not induction.comes_from_choices(template):
        return None
    if RouteSearch(plan, claim, Limits(solvers=False)).explore() is None:
        return None
    candidates = [*_Guesses(plan, template, ()).of_links(), *induction.likely(template)]
    return Steps(plan.session, list(dict.fromkeys(candidates)), plan).for_ability(claim)


def strengthened(plan: GuessingPlan) -> Needed:
    """What the author's invariants and `can` rules leave unsaid."""
    found = [_for_ability(plan, claim) for claim in plan.authors.rules if claim.ability]
    return Needed.together([_for_invariants(plan), *filter(None, found)])
