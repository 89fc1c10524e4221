"""The detector `ignored-input`: an argument or a stored field that looks like a check, and is never read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

from certs.terms import APP, EQ, LE, Bool, Term, all_, and_, not_, or_, subterms
from damlsec.claims.paths import NUMBERS, Leaf, Path
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe, guards
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.states import State, plain, states, writers
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.uses import Use, uses_in
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import scalars
from damlsec.drafting.queries import overlap
from damlsec.engine.core.effects import Contract
from damlsec.engine.values import measures
from damlsec.engine.values.data import List
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import any_of, non_empty
from damlsec.histories.values import changed
from damlsec.lf.syntax import Name


def _shape(term: Term) -> Hashable:
    """The same for a comparison of stored fields, whichever contract it is of."""
    return term.op in (EQ, LE) and (term.op, term.data, *[t.data if t.op is APP else t for t in term.args])


@fact
def _consulted(facts: Facts, template: Name) -> set[Path]:
    """The places that some choice branches on, computes with or hands on. `ensure` does not count."""
    origins, flows = (
        facts.session.origins,
        [flow for flow in facts.session.flows.values() if template in flow.used],
    )
    if any(entry not in facts.session.flows for entry in facts.choices(template)):
        return {leaf.path for leaf in facts.leaves(template)}
    ensured = set(map(_shape, subterms([f.summary.loaded for f in flows if f.root == template]))) - {False}
    roots = [each for f in flows for each in (f.summary.ok, *guards(f.summary.effects), *f.actors)]
    for made in [each.contract for flow in flows for each in flow.creations]:
        written = [
            each for each in scalars(made.payload) if made.template != template or not origins.places(each)
        ]
        roots += [*written, *scalars(made.signatories)]
    seen: set[Term] = set()
    while terms := [root for root in roots if isinstance(root, Term)]:
        new = list(subterms(terms, lambda term: term in seen or _shape(term) in ensured))
        seen.update(new)
        roots = [body for term in new if (meaning := measures.definition(term)) for body in meaning.bodies]
    return {
        path[: n + 1] for name, path in origins.sources(seen) if name == template for n in range(len(path))
    }


def _unread(use: Use, leaf: Leaf, is_grave: bool, outcome: str, holds: Callable[[Run], Bool]) -> Suspicion:
    place = f"{use.template.name}.{plain(leaf)}"
    return Suspicion(
        "warning" if is_grave else "note",
        f"No choice consults {place}, so this one goes ahead {outcome}.",
        f"{place} is checked",
        lambda run: and_(use.matters(run), holds(run)),
        key=place,
        cause=place,
        fix=f"Check {place} here.",
    )


def _unread_list(probe: Probe, use: Use, left_out: State) -> Iterator[Suspicion]:
    """The choice adds its own controller to a roll, or acts for some party that a filter might leave out."""
    run, leaf, setters = probe.run, left_out.leaf, writers(probe.facts, use.template, left_out.leaf)

    def is_repeat(run: Run) -> Bool:
        return any_of(use.contracts(run), lambda old: overlap(run.at(old, [leaf.path]), run.controllers))

    actors = {field for field in probe.copied(run.controllers) if field.leaf != leaf}
    listed = [
        f for c in probe.created if c.template == use.template for f in probe.copied(run.at(c, [leaf.path]))
    ]
    is_audience = any(f.leaf == leaf for c in (run.this, *probe.used) for f in probe.copied(c.stakeholders))
    is_filter = not is_audience and use.entry not in setters and "." not in plain(leaf)
    if actors.intersection(listed) and use.entry in setters:
        yield _unread(use, leaf, True, "for a party who is in it already", is_repeat)
    elif is_filter and not actors.issuperset(probe.copied(run.named_in_argument)):
        is_grave = bool(setters) or vocabulary.within(leaf.path, vocabulary.ROLL)
        yield _unread(use, leaf, is_grave, f"when {use.say(left_out)}", partial(use.meets, left_out))


def _unread_fields(probe: Probe, use: Use) -> Iterator[Suspicion]:
    """A flag counts if choices set it, or if it is in evidence that this choice only reads."""
    facts, template = probe.facts, use.template
    read, is_shown = _consulted(facts, template), bool(facts.world.template(template).instances)
    is_evidence = (
        not use.is_own and template not in {c.template for c in probe.created} | facts.holders.keys()
    )
    for state in [s for s in reversed(states(facts, template, "is", "lists")) if s.leaf.path not in read]:
        leaf, setters = state.leaf, writers(facts, template, state.leaf)
        is_set = bool(setters) and (
            setters != [use.entry] or any(c.template != template for c in probe.created)
        )
        is_bad = leaf.kind == "ENUM" or state.value == vocabulary.says(leaf.path, vocabulary.STOP)
        if state.test == "lists" and not state.value:
            yield from _unread_list(probe, use, state)
        elif state.test == "is" and is_bad and (is_set or is_evidence) and len(leaf.path) < 3:
            is_verdict = (leaf.kind, len(leaf.path)) == ("BOOL", 1) or vocabulary.says(
                leaf.path, vocabulary.STATUS
            )
            yield _unread(
                use,
                leaf,
                (is_set or is_verdict) and not is_shown,
                f"when {use.say(state)}",
                partial(use.meets, state),
            )
    for leaf in [each for each in facts.leaves(template) if each.kind in NUMBERS and each.path not in read]:
        setters, is_limit = writers(facts, template, leaf), vocabulary.within(leaf.path, vocabulary.BOUND)
        is_setting = (
            use.is_own and len(leaf.path) == 1 and setters and any(f.is_number for f in probe.arguments)
        )
        if (
            leaf.path == leaf.field
            and len(leaf.path) < 3
            and use.entry not in setters
            and (is_limit or is_setting)
        ):
            yield _unread(use, leaf, is_limit and not is_shown, "whatever it says", use.binds)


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
    read, leaves = _consulted(probe.facts, own.template), probe.facts.leaves(own.template)
    paths = [leaf.path for leaf in leaves if leaf.path in read or not leaf.in_map]

    def stays(run: Run) -> Bool:
        def is_same(new: Contract) -> Bool:
            return all_([equal(List(run.at(new, [path])), List(run.at(run.this, [path]))) for path in paths])

        return or_(not_(run.consumes_this), any_of(run.successors, is_same))

    is_idle = not probe.nodes and not own.is_consumed and not list(scalars(probe.summary.result))
    is_undoing = vocabulary.mentions(vocabulary.UNDO, vocabulary.verb(own.entry)) and (
        own.is_consumed or is_idle
    )
    if is_undoing and probe.cannot(not_(stays(probe.run))):
        message = f"The {own.template.name} is as usable after the choice as before it."
        yield Suspicion(
            "warning",
            message,
            "the choice has some effect",
            stays,
            "effect",
            fix="Archive the contract, or set a status that its choices check.",
        )


@detector("ignored-input", "Use the argument, or remove it.")
def ignored_input(probe: Probe) -> Iterator[Suspicion]:
    """An argument or a stored field looks as if it mattered, but changes nothing.

    Choices keep up a flag, a status, a limit or a list of parties, and none consults it: past voters vote
    again, a pause stops nothing, or a review counts whatever its verdict. Or a revocation leaves the contract
    usable. Or a number, party or id in the argument affects no guard and no action.

    An argument is a note unless the result repeats it or its name promises a check, as `minAmountOut` does.
    It is quiet for texts and metadata, for lists of observers, and for the parameters of an interface.
    """
    for use in uses_in(probe):
        if use.template.package == probe.entry.template.package and probe.created:
            yield from _unread_fields(probe, use)
        if use.is_own and vocabulary.is_exit(use.entry):
            yield from _undoes_nothing(probe, use)
    if not probe.entry.interface and probe.is_last and probe.created:
        yield from _unread_arguments(probe)
