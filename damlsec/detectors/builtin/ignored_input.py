"""The detector `ignored-input`: an argument or a stored field that looks like a check, and is never read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

from certs.pools import pool_cache
from certs.terms import APP, EQ, LE, Bool, Term, all_, and_, not_, or_, subterms
from damlsec.claims.paths import NUMBERS, Leaf, Path
from damlsec.detectors.agreed_terms import outweighed_terms, replaced_terms
from damlsec.detectors.endings import uncounted
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe, guards, terms_at
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.stages import enters, lifts
from damlsec.detectors.states import State, is_collection, plain, states, writers
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.uses import Use, can, pays_out, uses_in
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import Flow, scalars
from damlsec.drafting.queries import overlap
from damlsec.drafting.session import GuessingSession
from damlsec.engine.core.effects import Contract
from damlsec.engine.values import measures
from damlsec.engine.values.data import List
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.origins import Aspect, origin_of
from damlsec.engine.values.sequences import any_of, flat_map, leaves, non_empty
from damlsec.histories.values import changed
from damlsec.lf.syntax import Name

_PRICE = frozenset({"price", "cost"})


def _shape(term: Term) -> Hashable:
    """The same for a comparison of stored fields, whichever contract it is of. A status has none."""
    is_comparison = term.op in (EQ, LE) and origin_of(term.args[0]).aspect is not Aspect.CONSTRUCTOR
    return is_comparison and (term.op, term.data, *[t.data if t.op is APP else t for t in term.args])


@pool_cache
def _ensured(session: GuessingSession) -> set[Hashable]:
    return set(map(_shape, subterms([flow.summary.loaded for flow in session.flows.values()]))) - {False}


@pool_cache
def _read_by(session: GuessingSession, flow: Flow) -> dict[Name, set[Path]]:
    """What a choice branches on, computes with or hands on. `ensure` does not count."""
    origins, ensured = session.origins, _ensured(session)
    roots = [flow.summary.ok, *guards(flow.summary.effects), *flow.actors]
    for made in [each.contract for each in flow.creations]:
        for each in scalars(made.payload):
            if all(name != made.template for name, _ in origins.places(each)):
                roots.append(each)
        roots += scalars(made.signatories)
    seen: set[Term] = set()
    while terms := [root for root in roots if isinstance(root, Term)]:
        new = list(subterms(terms, lambda term: term in seen or _shape(term) in ensured))
        seen.update(new)
        roots = [body for term in new if (meaning := measures.definition(term)) for body in meaning.bodies]
    found: dict[Name, set[Path]] = {}
    for name, path in origins.sources(seen):
        found.setdefault(name, set()).update(path[: n + 1] for n in range(len(path)))
    return found


@fact
def _consulted(facts: Facts, template: Name) -> set[Path]:
    """The places of a template that some choice reads."""
    session = facts.session.whole
    if any(entry not in session.flows for entry in facts.choices(template)):
        return {leaf.path for leaf in facts.leaves(template)}
    read = [_read_by(session, flow) for flow in session.survey.uses[template]]
    return {path for each in read for path in each.get(template, ())}


def _unread(
    use: Use, leaf: Leaf, is_grave: bool, outcome: str, holds: Callable[[Run], Bool], is_marked: bool = False
) -> Suspicion:
    place = f"{use.template.name}.{plain(leaf)}"
    return Suspicion(
        "warning" if is_grave else "note",
        f"No choice consults {place}, so this one goes ahead {outcome}.",
        f"{place} is checked",
        lambda run: and_(is_marked or use.matters(run), holds(run)),
        key=place,
        cause=place,
        fix=f"Check {place} here.",
    )


def _is_audience(probe: Probe, leaf: Leaf) -> bool:
    return any(f.leaf == leaf for c in (probe.run.this, *probe.used) for f in probe.copied(c.stakeholders))


def _unread_roll(probe: Probe, use: Use, leaf: Leaf) -> Iterator[Suspicion]:
    """The choice adds a name to a list, and takes one that is there already.

    Former owners, observers and remarks may repeat, and so may those who bring an amount.
    """
    run, facts = probe.run, probe.facts
    listed = [run.at(new, [leaf.path]) for new in probe.created if new.template == use.template]
    added = [field for field in probe.copied(sum(listed, ())) if field.leaf.is_single]
    owners = [each for each in facts.leaves(use.template) if each.kind == "PARTY" and each.is_single]
    if not added or any(use.entry in writers(facts, use.template, each) for each in owners):
        return

    def is_repeat(run: Run) -> Bool:
        return any_of(use.contracts(run), lambda old: overlap(run.at(old, [leaf.path]), run.values_of(added)))

    has_amount = (
        any(f.is_number for f in probe.arguments) or run.any_holding(-1, lambda *_: True) is not False
    )
    is_roll = leaf.kind == "PARTY" and (
        added[0] in probe.copied(run.controllers) or not _is_audience(probe, leaf)
    )
    is_spent_id = leaf.kind != "PARTY" and (leaf.in_map or pays_out(use.template, run) is not False)
    if is_roll or is_spent_id:
        is_grave = not has_amount or (is_spent_id and leaf.in_map)
        yield _unread(use, leaf, is_grave, f"when it has {added[0]} already", is_repeat)


def _unread_filter(probe: Probe, use: Use, leaf: Leaf) -> Iterator[Suspicion]:
    """The choice acts for a party that the list leaves out. A controller is `open-actor`'s concern."""

    def is_for_stranger(run: Run) -> Bool:
        subjects = run.named_in_argument + flat_map(run.used, run.named)
        return any_of(use.contracts(run), lambda c: not_(subset(subjects, run.named(c) + run.controllers)))

    is_named = vocabulary.within(leaf.path, vocabulary.ROLL)
    if is_named or not _is_audience(probe, leaf):
        is_grave = is_named or bool(writers(probe.facts, use.template, leaf))
        yield _unread(use, leaf, is_grave, "for a party who is not in it", is_for_stranger)


def _is_decision(facts: Facts, use: Use, leaf: Leaf) -> bool:
    """Whether another's choice is told what to put in a flag, and is told no number and no party."""
    for maker in facts.probes(
        [entry for entry in facts.creators(use.template) if entry.template != use.template]
    ):
        given = [
            f
            for new in maker.created
            if new.template == use.template
            for f in maker.copied(maker.run.at(new, [leaf.path]))
        ]
        if any(not f.is_stored for f in given) and not any(
            f.is_number or f.leaf.kind == "PARTY" for f in maker.arguments
        ):
            return True
    return False


def _marks(probe: Probe, leaf: Leaf) -> bool:
    """Whether the choice writes a constant into its own contract, as it makes another."""
    marks = [each for new in leaves(probe.run.successors) for each in terms_at(new.payload, leaf)]
    return 0 < len(marks) < len(probe.created) and not any(isinstance(mark, Term) for mark in marks)


def _unread_flag(probe: Probe, use: Use, state: State) -> Iterator[Suspicion]:
    """A flag counts if it is a switch, a mark of use, or a verdict that the choice relies on."""
    facts, template, leaf = probe.facts, use.template, state.leaf
    setters, flows = [e for e in writers(facts, template, leaf) if e != use.entry], facts.session.flows
    is_marked = use.is_own and leaf.kind == "BOOL" and _marks(probe, leaf)
    is_evidence = not use.is_own and template not in [*facts.holders, *[c.template for c in probe.created]]
    is_switch = len(setters) > 1 and all(
        flows[e].controllers != flows[use.entry].controllers for e in setters
    )
    is_decision = (is_evidence or leaf.kind == "BOOL") and _is_decision(facts, use, leaf)
    is_verdict = is_decision or (is_evidence and (leaf.kind, len(leaf.path)) == ("BOOL", 1))
    is_grave = (
        is_marked
        or is_switch
        or is_verdict
        or vocabulary.says(leaf.path, vocabulary.STOP | vocabulary.STATUS)
    )

    def holds(run: Run) -> Bool:
        return and_(use.meets(state, run), leaf.kind == "ENUM" or is_evidence or use.binds(run))

    if setters or is_marked or is_evidence or is_decision:
        is_shown = bool(facts.world.template(template).instances)
        yield _unread(use, leaf, is_grave and not is_shown, f"when {use.say(state)}", holds, is_marked)


def _unread_fields(probe: Probe, use: Use) -> Iterator[Suspicion]:
    """Names pick which value of a flag the run shows."""
    facts, template = probe.facts, use.template
    read = _consulted(facts, template)
    unread = [leaf for leaf in facts.leaves(template) if leaf.path not in read]
    for state in [state for state in reversed(states(facts, template, "is")) if state.leaf in unread]:
        is_bad = state.leaf.kind == "ENUM" or state.value == vocabulary.says(state.leaf.path, vocabulary.STOP)
        if is_bad and len(state.leaf.path) < 3:
            yield from _unread_flag(probe, use, state)
    for leaf in [each for each in unread if "." not in plain(each) and is_collection(facts, template, each)]:
        if use.entry in writers(facts, template, leaf):
            yield from _unread_roll(probe, use, leaf)
        elif leaf.kind == "PARTY":
            yield from _unread_filter(probe, use, leaf)
    takes_number = use.is_own and any(field.is_number for field in probe.arguments)
    for leaf in [each for each in unread if each.kind in NUMBERS and each.path == each.field[:2]]:
        setters, is_limit = writers(facts, template, leaf), vocabulary.within(leaf.path, vocabulary.BOUND)
        is_setting = leaf.path[-1] == "microseconds" or (takes_number and setters and not leaf.path[1:])
        if use.entry not in setters and (is_limit or is_setting):
            is_grave = is_limit and not facts.world.template(template).instances
            yield _unread(use, leaf, is_grave, "whatever it says", use.binds)
        elif use.is_own and use.entry not in setters and vocabulary.says(leaf.path, _PRICE):
            yield _unread(use, leaf, not vocabulary.is_exit(use.entry), "with nothing paid", _gets_for_free)


def _gets_for_free(run: Run) -> Bool:
    is_paid = any_of(
        run.scene.taken,
        lambda h: h.contract.template != run.this.template and overlap(h.owners, run.controllers),
    )
    is_given = any_of(run.scene.given, lambda h: overlap(h.owners, run.controllers))
    return all_([non_empty(run.lent), not_(non_empty(run.successors)), is_given, not_(is_paid)])


def _literals(flow: Flow, leaf: Leaf) -> set[Any]:
    """The constants that a choice writes into a field of its own contract."""
    values = [
        each for made in flow.creations if made.template == flow.root for each in made.values[leaf.path]
    ]
    return {each for each in values if not isinstance(each, Term)}


def _overwritten(probe: Probe, use: Use) -> Iterator[Suspicion]:
    """Choices write stages that none consults, so any follows any other. Two values may be a switch."""
    facts, name, flows = probe.facts, use.template, probe.facts.session.flows
    stages = [s for s in states(facts, name, "is") if s.leaf.kind != "BOOL" and len(s.leaf.path) < 3]
    stages.sort(key=lambda state: not vocabulary.mentions(vocabulary.STOP, str(state.value)))
    for state in [each for each in stages if each.leaf.path not in _consulted(facts, name)]:
        setters = [e for e in writers(facts, name, state.leaf) if e.template == name]
        setters = [entry for entry in setters if _literals(flows[entry], state.leaf)]
        is_status = len(setters) > 2 or vocabulary.says(state.leaf.path, vocabulary.STATUS)
        if use.entry in setters and any(
            can(facts, e, partial(enters, state)) for e in setters if e != use.entry
        ):
            leaves_it = partial(lifts, state)
            yield _unread(use, state.leaf, is_status, f"when {use.say(state)}", leaves_it, True)


def _is_given(field: Field, run: Run) -> Bool:
    return non_empty(run.values(field))


def _unread_arguments(probe: Probe) -> Iterator[Suspicion]:
    passed = [(n.contract.id, getattr(n, "argument", ())) for n in probe.nodes if hasattr(n, "contract")]
    acting = (
        probe.run.controllers,
        *passed,
        *[c.payload for c in probe.created],
        probe.summary.effects[0].observers,
    )
    terms: list[Term] = []

    def noted(term: Any) -> Any:
        terms.append(term)
        return term

    changed(acting, noted, noted)
    used = {probe.origins.get(term) for term in (*probe.terms, *subterms(terms))}
    for field in [f for f in probe.arguments if len(f.path) == 1 and f not in used]:
        if field.leaf.kind in (*NUMBERS, "PARTY", "CONTRACT_ID"):
            is_promised = field in probe.copied(probe.summary.result) or vocabulary.says(
                field.path, vocabulary.BOUND
            )
            message, shows = f"{field} affects no guard and no action.", partial(_is_given, field)
            yield Suspicion(
                "warning" if is_promised else "note", message, f"{field} has some effect", shows, str(field)
            )


def _undoes_nothing(probe: Probe, own: Use) -> Iterator[Suspicion]:
    """The contract stays, or comes back with no change that any choice or stakeholder could act on."""
    facts, name = probe.facts, own.template
    shown = {field.leaf for field in probe.copied(probe.run.this.stakeholders)}
    paths = [
        f.path for f in facts.leaves(name) if not f.in_map or f in shown or f.path in _consulted(facts, name)
    ]

    def stays(run: Run) -> Bool:
        def is_same(new: Contract) -> Bool:
            return all_([equal(List(run.at(new, [path])), List(run.at(run.this, [path]))) for path in paths])

        return or_(not_(run.consumes_this), any_of(run.successors, is_same))

    is_idle = not probe.nodes and not own.is_consumed and not list(scalars(probe.summary.result))
    is_undoing = vocabulary.mentions(vocabulary.UNDO, vocabulary.verb(own.entry))
    is_idle = is_idle or (own.is_consumed and len(probe.created) == 1)
    if is_idle and (is_undoing or stays(probe.run) is True) and probe.cannot(not_(stays(probe.run))):
        message, wanted = (
            f"The {own.template.name} is as usable after the choice as before it.",
            "it has an effect",
        )
        fix = "Archive the contract, or set a status that its choices check."
        yield Suspicion("warning" if is_undoing else "note", message, wanted, stays, "effect", fix=fix)


@detector("ignored-input", "Use the argument, or remove it.")
def ignored_input(probe: Probe) -> Iterator[Suspicion]:
    """An argument or a stored field looks as if it mattered, but changes nothing.

    Choices keep up a flag, a status, a limit or a list of parties, and none consults it: past voters vote
    again, a pause stops nothing, or a review counts whatever its verdict. Or a revocation leaves the contract
    usable. Or a poll is acted on whatever its count, or a constant takes the place of an agreed number. Or a
    number, party or id in the argument affects no guard and no action.

    An argument is a note unless the result repeats it or its name promises a check, as `minAmountOut` does.
    It is quiet for texts and metadata, for lists of observers, and for the parameters of an interface.
    """
    for use in uses_in(probe):
        if use.template.package == probe.entry.template.package and probe.created:
            yield from _unread_fields(probe, use)
        if use.is_own and (probe.created or vocabulary.is_exit(use.entry)):
            yield from _undoes_nothing(probe, use)
        if use.is_own and probe.created:
            yield from _overwritten(probe, use)
            yield from replaced_terms(probe)
            yield from uncounted(probe)
        elif probe.created and use.template not in (probe.entry.template, *probe.facts.holders):
            yield from outweighed_terms(probe, use)
    if not probe.entry.interface and probe.is_last and probe.created:
        yield from _unread_arguments(probe)
