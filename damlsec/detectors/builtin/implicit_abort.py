"""The detector `implicit-abort`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from certs.terms import APP, ITE, LE, SUM, Bool, Int, Term, all_, and_, any_, eq, linear, subterms
from damlsec.claims.paths import show_path
from damlsec.detectors.aborts import by_blame, fails_by, ordinary, sites
from damlsec.detectors.builtin.dead_choice import lacks_authority, outsiders, stands_alone
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.drafting.harms.reading import is_scaled
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.core.effects import Create, Exercise
from damlsec.engine.core.failures import Cause
from damlsec.engine.values.merging import slots
from damlsec.lf.pretty import demangle

_PARTIAL = re.compile(
    r"Non-exhaustive|Irrefutable pattern|[Pp]attern match fail|fromSome: None"
    r"|: empty list|negative index|index too large"
)
_PARTIAL_FUNCTIONS = re.compile(
    r"patError|!!|fromSome$|\b(head|tail|last|init|foldl1|foldr1|minimum|maximum)$"
)
_MOST_SITES = 8


def _is_clamped(number: Int) -> bool:
    """Code that takes `max 0` of a number expects it to be zero at times."""
    choices = [
        term for term in subterms(linear(number)[0], lambda t: t.op not in (ITE, SUM)) if term.op is ITE
    ]
    return any(term.args[0].op is LE and 0 in term.args[1:] for term in choices)


def _computed_zeros(probe: Probe) -> Iterator[Suspicion]:
    """The create may fail at a location that the compiler dropped, so it is told by the zero."""
    failing = fails_by(Cause.ENSURE, probe.run)
    if failing is False:
        return
    for guard, node in slots(probe.run.children):
        if type(node) is not Create or node.contract.template is None:
            continue
        for leaf, numbers in probe.numbers(node.contract):
            number, template = numbers[0] if leaf.is_single else 0, node.contract.template
            is_computed = isinstance(number, Term) and number.op is not APP
            stored = [f for f in probe.addends(number) if f.is_stored] if is_computed else []
            if not is_scaled([number]) and len(stored) < len(probe.addends(number)):
                continue
            zero = all_([guard, eq(number, 0), failing])
            if (
                not stored
                or probe.facts.admits(template, leaf, partial(eq, 0))
                or not probe.can(zero, fails=True)
            ):
                continue
            name = f"{template.name}.{show_path(leaf.path)}"
            for severity, remark, given in by_blame(probe, [number]):
                yield Suspicion(
                    severity,
                    f"The choice can compute a {name} of zero, which its ensure clause refuses.{remark}",
                    f"the new {name} /= 0",
                    partial(fails_by, Cause.ENSURE),
                    key=name,
                    fails=True,
                    hint=and_(zero, given),
                    unavoidable=not _is_clamped(number),
                )


def _unauthorized_branches(probe: Probe) -> Iterator[Suspicion]:
    run = probe.run
    branches = [
        (g, node) for g, node in slots(run.children) if type(node) is Create and node.authorized is not True
    ]
    if all(guard is True for guard, _ in branches):
        return
    for field, fixed in outsiders(probe):
        alone = partial(stands_alone, field, fixed)
        needed = any_([guard for guard, node in branches if field in probe.copied(node.contract.signatories)])
        if (
            probe.is_last
            and needed is not False
            and probe.cannot(alone(run), needed)
            and probe.can(alone(run))
        ):

            def refused(run: Run, alone: partial[Bool] = alone) -> Bool:
                return and_(alone(run), lacks_authority(run))

            yield Suspicion(
                "warning",
                f"One branch creates a contract that {field} must sign, who neither signs nor acts here.",
                f"{field} gives authority wherever it is needed",
                refused,
                key=str(field),
                fails=True,
                checks_authority=False,
                hint=needed,
            )


def _partial_functions(probe: Probe) -> Iterator[Suspicion]:
    """A summary does not compute messages, so the replay tells these from the author's own aborts."""
    program = probe.facts.session.program
    delegates = any(type(node) is Exercise and node.children for node in probe.nodes)
    reached = [] if delegates else probe.facts.reached(probe.entry)
    if not any(_PARTIAL_FUNCTIONS.search(demangle(name.name)) for name in reached):
        return

    def is_partial(scenario: Json) -> bool:
        failure = replay(program, scenario)[0].first_failure
        return (
            failure is not None and failure.cause.is_deliberate and bool(_PARTIAL.search(str(failure.detail)))
        )

    for site in list(sites(probe.summary.failures, (Cause.THROW, Cause.ERROR)))[:_MOST_SITES]:
        fields = probe.mentioned([site.guard])
        yield Suspicion(
            "note",
            "A valid contract makes a pattern match or a partial function fail, whatever the argument.",
            "no match and no partial function fails",
            lambda run: run.summary.fails_by([Cause.THROW, Cause.ERROR]),
            key="partial",
            fails=True,
            hint=and_(site.guard, ordinary(probe, fields)),
            unavoidable=True,
            confirm=is_partial,
        )


@detector("implicit-abort", "Handle the case in the choice, or rule the state out in ensure.")
def implicit_abort(probe: Probe) -> Iterator[Suspicion]:
    """A valid contract halts a workflow by a failure that the author did not write.

    The choice computes a zero that `ensure` refuses, takes a branch that lacks authority, or hits a failed
    match or a partial function such as `!!`.

    It is quiet where `ensure` only rejects the caller's own argument, where another argument would succeed,
    and where an amount is too small to split.
    """
    if probe.can(True):
        yield from _computed_zeros(probe)
        yield from _unauthorized_branches(probe)
        yield from _partial_functions(probe)
