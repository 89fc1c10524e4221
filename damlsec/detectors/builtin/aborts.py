"""The detectors of valid states that make a choice fail: `div-zero`, `overflow` and `implicit-abort`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from certs.terms import (
    APP,
    DIV,
    ITE,
    LE,
    MUL,
    ROUND,
    SUM,
    Bool,
    Scalar,
    Substitution,
    Term,
    all_,
    and_,
    any_,
    conjuncts,
    eq,
    le,
    linear,
    lt,
    not_,
    or_,
    subterms,
)
from damlsec.claims.paths import show_path
from damlsec.claims.small_inputs import LIMIT, small_range
from damlsec.detectors.builtin.dead_choice import fails_by
from damlsec.detectors.findings import Severity
from damlsec.detectors.probes import Probe
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.detectors.uses import own_choices
from damlsec.drafting.harms.reading import is_scaled
from damlsec.drafting.harms.scene import template
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.core.effects import Create, Exercise
from damlsec.engine.core.failures import Cause, Failure
from damlsec.engine.values.data import Segments, When
from damlsec.engine.values.merging import slots
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Location, Name
from damlsec.notation import show

_CENT, _MOST_TERMS, _MOST_SITES = 10**8, 12, 8
_PARTIAL = re.compile(
    r"Non-exhaustive|Irrefutable pattern|[Pp]attern match fail|fromSome: None"
    r"|: empty list|negative index|index too large"
)
_PARTIAL_FUNCTIONS = re.compile(
    r"patError|!!|fromSome$|\b(head|tail|last|init|foldl1|foldr1|minimum|maximum)$"
)


class Site(NamedTuple):
    """One place where a run can fail. `nearest` are the conjuncts of its innermost guard."""

    failure: Failure
    guard: Bool
    nearest: list[Bool]


def sites(
    failures: Segments, causes: tuple[Cause, ...], above: Bool = True, last: Bool = True
) -> Iterator[Site]:
    for item in failures:
        if type(item) is When:
            yield from sites(item.items, causes, and_(above, item.guard), item.guard)
        elif type(item) is Failure and item.cause in causes:
            yield Site(item, above, conjuncts(last))


def own_location(probe: Probe, failure: Failure) -> Location | None:
    """The compiler drops many locations, and one in the standard library helps nobody."""
    name = probe.world.package_name(failure.location.package) if failure.location else ""
    return None if name.startswith(("daml-stdlib", "daml-prim")) else failure.location


def _halts(
    probe: Probe, site: Site, blamed: Scalar, severity: Severity, text: str, wanted: str
) -> Iterator[Suspicion]:
    """Stored numbers make a run fail: first in states that choices make, then in any. None is dust."""
    run, own, mentioned = probe.run, probe.entry.template, probe.mentioned([blamed])
    owners = {
        f: own if isinstance(f.owner, str) else f.owner for f in mentioned if f.is_number and f.is_stored
    }
    ordinary = [
        run.every(f, lambda n: or_(eq(n, 0), le(_CENT, n))) for f in mentioned if f.leaf.kind == "NUMERIC"
    ]
    hint, cause = all_([site.guard, *ordinary]), " ".join(sorted(map(probe.qualified, owners)))
    if not probe.can(hint, fails=True):
        return
    shows, at = partial(fails_by, site.failure.cause), own_location(probe, site.failure)
    found = Suspicion("note", text, wanted, shows, cause, cause, at, fails=True, hint=hint, unavoidable=True)
    if owners and all(owner.package != own.package for owner in owners.values()):
        yield replace(found, message=f"{text} The contract is of another package.")
        return
    kept = [
        run.every(f, partial(le, 1))
        for f, owner in owners.items()
        if probe.facts.is_kept_positive(owner, f.leaf)
    ]
    yield replace(found, severity=severity, hint=all_([hint, *kept]))
    if kept:
        yield replace(found, message=f"{text} It takes a contract that its signatories made by hand.")


@detector("div-zero", "Rule zero out in ensure, or handle it before dividing.", Trait.DIVIDES)
def div_zero(probe: Probe) -> Iterator[Suspicion]:
    """A valid contract makes a divisor zero, whatever the caller does.

    The divisor may be a field that `ensure` lets be zero, or a difference. It is a note if the package's own
    choices never make such a contract, or if a product must come out just so.

    It is quiet for a caught exception, and for a zero that the caller passes or can avoid.
    """
    found = list(sites(probe.summary.failures, (Cause.DIVISION_BY_ZERO,)))
    terms = subterms([probe.summary.ok, *[guard for _, guard, _ in found]]) if found else ()
    divisors = {eq(t.args[1], 0) for t in terms if t.op in (DIV, ROUND) and isinstance(t.args[1], Term)}
    zeros: dict[Bool, list[Site]] = {}
    for site in found:
        zero = next((part for part in site.nearest if part in divisors), (True, *site.nearest)[-1])
        zeros.setdefault(zero, []).append(site)
    for zero, places in zeros.items():
        stored = [field for field in probe.mentioned([zero]) if field.is_stored]
        blamed = " and ".join([str(field) for field in stored if field.is_number][:3]) or "A contract's state"
        text = f"{blamed} can make a divisor zero, and no argument then lets the choice succeed."
        severity: Severity = "note" if is_scaled([zero]) and len(stored) > 2 else "warning"
        if zero is True or stored:
            site = places[0]._replace(guard=any_([each.guard for each in places]))
            yield from _halts(probe, site, zero, severity, text, show(not_(zero), 12))


def _exceeds(limit: Term) -> bool:
    """Whether the largest inputs take a plain product out of range. A quotient can have any size."""
    if limit.op is not LE or len(limit.args) > 1 or abs(limit.data[1]) < LIMIT:
        return False
    terms = list(subterms(limit.args, lambda term: term.op is APP))
    if (
        len(terms) > _MOST_TERMS
        or not any(term.op is MUL for term in terms)
        or any(t.op is ITE or (t.op in (DIV, ROUND) and isinstance(t.args[1], Term)) for t in terms)
    ):
        return False
    largest = Substitution({t: found[1] for t in subterms(limit.args) if (found := small_range(t))})(
        limit.args[0]
    )
    return isinstance(largest, int) and abs(largest) > abs(limit.data[1])


@detector("overflow", "Bound the factors in ensure, or divide before the product grows.", Trait.MULTIPLIES)
def overflow(probe: Probe) -> Iterator[Suspicion]:
    """A product of stored numbers overflows, whatever the caller does.

    Int64 ends near 9 * 10^18 and Decimal at 10^28, and Daml aborts beyond them. The search uses numbers
    of at most 10^12. It is a warning if two of the contract's own numbers are enough, and it has no other
    way on.

    It is quiet for sums, for quotients, and for numbers that the caller passes or can avoid.
    """
    for site in sites(probe.summary.failures, (Cause.OVERFLOW,)):
        limits = [
            limit for part in site.nearest for limit in conjuncts(not_(part)) if isinstance(limit, Term)
        ]
        for product in [
            each.args[0] for each in limits if str(site.failure.detail)[:3] == "MUL" and _exceeds(each)
        ]:
            is_pair, shown = sum(term.op is MUL for term in subterms((product,))) == 1, show(product, 8)
            text = f"{shown} can overflow, and no argument then lets the choice succeed."
            if any(field.is_stored for field in probe.addends(product)):
                is_own = all(field.owner == "this" for field in probe.addends(product))
                is_trap = is_own and len(own_choices(probe.facts, probe.entry.template)) <= 1
                level: Severity = "warning" if is_pair and is_trap else "note"
                yield from _halts(probe, site, product, level, text, f"{shown} is in range")


def _is_clamped(number: Term) -> bool:
    """Code that takes `max 0` of a number expects it to be zero at times."""
    branches = [t for t in subterms(linear(number)[0], lambda t: t.op not in (ITE, SUM)) if t.op is ITE]
    return any(term.args[0].op is LE and 0 in term.args[1:] for term in branches)


def _computed_zero(probe: Probe, guard: Bool, number: Term, name: str) -> Iterator[Suspicion]:
    """A zero that the caller asks for counts only if the choice's own check stops just short of it."""
    failing, is_clamped = fails_by(Cause.ENSURE, probe.run), _is_clamped(number)
    is_asked_for = not is_scaled([number]) and not all(field.is_stored for field in probe.addends(number))
    if is_asked_for and not probe.cannot(guard, lt(number, 0), failing, fails=True):
        return
    only_splits = is_asked_for and len(probe.run.successors) > 1 and not probe.run.supplied("PARTY")
    severity: Severity = "note" if not is_clamped and (is_scaled([number]) or only_splits) else "warning"
    site = Site(Failure(Cause.ENSURE, None), all_([guard, eq(number, 0), failing, probe.is_full]), [])
    text = f"The choice can make a {name} of zero, which its ensure clause refuses."
    for found in _halts(probe, site, number, severity, text, f"the new {name} /= 0"):
        yield replace(found, key=name, cause="", unavoidable=not (is_clamped or is_asked_for))


def _computed_zeros(probe: Probe) -> Iterator[Suspicion]:
    """The create may fail at a location that the compiler dropped, so it is told by the zero.

    A plain copy counts if its source is bounded at zero itself, and so is meant to be zero at times.
    """
    facts, is_zero = probe.facts, partial(eq, 0)
    for guard, made in [(guard, n.contract) for guard, n in slots(probe.run.children) if type(n) is Create]:
        for leaf, (number, *_) in [each for each in probe.numbers(made) if each[0].is_single]:
            sources = [field for field in probe.addends(number) if field.is_stored]
            if not sources or facts.admits(template(made), leaf, is_zero):
                continue
            owner = sources[0].owner if isinstance(sources[0].owner, Name) else probe.entry.template
            if number.op is not APP or not facts.admits(owner, sources[0].leaf, lambda n: lt(n, 0)):
                yield from _computed_zero(
                    probe, guard, number, f"{template(made).name}.{show_path(leaf.path)}"
                )


def _partial_functions(probe: Probe) -> Iterator[Suspicion]:
    """A summary does not compute messages, so the replay tells these from the author's own aborts."""

    def is_partial(scenario: Json) -> bool:
        failure = replay(probe.facts.session.program, scenario)[0].first_failure
        return failure is not None and bool(_PARTIAL.search(str(failure.detail)))

    delegates = any(type(node) is Exercise and node.children for node in probe.nodes)
    if not delegates and any(
        _PARTIAL_FUNCTIONS.search(demangle(name.name)) for name in probe.facts.reached(probe.entry)
    ):
        text = "A valid contract makes a pattern match or a partial function fail, whatever the argument."
        for site in list(sites(probe.summary.failures, (Cause.THROW, Cause.ERROR)))[:_MOST_SITES]:
            for found in _halts(probe, site, True, "note", text, "no match and no partial function fails"):
                yield replace(found, key="partial", confirm=is_partial)


@detector("implicit-abort", "Handle the case in the choice, or rule the state out in ensure.")
def implicit_abort(probe: Probe) -> Iterator[Suspicion]:
    """A valid contract halts a workflow by a failure that the author did not write.

    The choice computes a zero that `ensure` refuses, such as the remainder of a full payment, or hits a
    failed match or a partial function such as `!!`. A product that rounds to zero is a note.

    It is quiet where `ensure` only rejects the caller's own argument.
    """
    if probe.can(True):
        if fails_by(Cause.ENSURE, probe.run) is not False:
            yield from _computed_zeros(probe)
        yield from _partial_functions(probe)
