"""The detector `caller-time`: would the run go otherwise with the ledger's time in place of the caller's?"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from certs.terms import LE, Bool, Int, Substitution, add, and_, any_, div, eq, lt, mul, not_, weighted
from damlsec.claims.assets import Holding, change
from damlsec.detectors.builtin.deadline import lates
from damlsec.detectors.findings import Severity
from damlsec.detectors.probes import Probe, guards, terms_at
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.states import State, plain
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import DAY, TIMES, Trait
from damlsec.detectors.uses import refusing
from damlsec.drafting import vocabulary
from damlsec.drafting.harms.scene import template
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.values.sequences import non_empty
from damlsec.lf.syntax import Name


def _is_untrue(field: Field, is_ahead: bool, run: Run) -> Bool:
    def is_far(value: Int) -> Bool:
        time = mul(value, DAY if field.leaf.kind == "DATE" else 1)
        return lt(add(run.now, DAY), time) if is_ahead else lt(add(time, 2 * DAY), run.now)

    return run.some(field, is_far)


def _profits(run: Run, truly: Substitution) -> Bool:
    """Whether the caller gets more, and the contract's other parties less, than at the true time."""

    def total(is_counted: Callable[[Holding], Bool]) -> Int:
        return weighted([(change(each, is_counted), 1) for each in run.moved.values()])

    own = total(lambda h: overlap(h.owners, run.controllers))
    theirs = total(
        lambda h: and_(overlap(h.owners, run.named(run.this)), apart(h.owners, run.controllers + h.issuers))
    )
    return and_(lt(truly(own), own), lt(theirs, truly(theirs)))


def _ways(probe: Probe, field: Field, is_ahead: bool) -> Iterator[tuple[Severity, str, Bool]]:
    run, given = probe.run, terms_at(probe.summary.argument, field.leaf)[0]
    truly = Substitution({given: run.now if field.leaf.kind == "TIMESTAMP" else div(run.now, DAY)})
    differs = any_([not_(eq(number, truly(number))) for number in probe.new_numbers])
    decides = _profits(run, truly) if run.moved and not is_ahead else differs
    yield "error" if run.moved else "warning", "decides an amount", decides
    compared = [f for atom, fields in probe.comparisons if atom.op is LE and field in fields for f in fields]
    for stored in [each for each in compared if each.is_stored and each.leaf.kind in TIMES][:1]:
        turns = [and_(guard, not_(truly(guard))) for guard in guards(probe.summary.effects)]
        passes = any_([not_(truly(probe.summary.ok)), *turns * (not run.moved)])
        yield "warning", f"gets past a check on {stored}", passes


def _suspicions(probe: Probe, field: Field, places: list[tuple[Name, State]]) -> Iterator[Suspicion]:
    """A time that is stored and may lie ahead can be a date of the deal, within a period or in its place."""
    labels = [field.label, *[late.leaf.path[-1] for _, late in places]]
    own = [late.leaf for name, late in places if name == probe.entry.template]
    is_now, may_be_ahead = (
        vocabulary.mentions(vocabulary.PRESENT, *labels),
        probe.can(_is_untrue(field, True, probe.run)),
    )
    is_term = not is_now and vocabulary.says(field.path, vocabulary.DEADLINE | vocabulary.TERM)
    bounds = {f for _, fields in probe.comparisons if field in fields for f in fields if f.is_stored}
    is_bounded = not is_now and (bool(own) or len(bounds) > 1)
    found = partial(Suspicion, property=f"{field} == now", key=str(field))
    for is_ahead, side in ((True, "future"), (False, "past")):
        for severity, use, hint in _ways(probe, field, is_ahead):
            is_date = bool(places) and may_be_ahead and (is_term or (is_bounded and "check" in use))
            message = f"{field} {use}, and the caller can give a time in the {side}."
            shows = partial(_is_untrue, field, is_ahead)
            yield found(
                severity, message, shows=shows, hint=and_(hint, not is_date and probe.run.concerns_others)
            )
            yield found("note", message, shows=shows, hint=hint)
    if own and may_be_ahead:
        message = f"{field} replaces this.{plain(own[0])}, and the caller can give any time at all."
        shows = partial(_is_untrue, field, False)
        is_grave = is_now and probe.can(non_empty(probe.run.lent))
        yield found("warning" if is_grave else "note", message, shows=shows, cause="record")


@detector("caller-time", "Use getTime in place of the argument.", Trait.TAKES_TIME)
def caller_time(probe: Probe) -> Iterator[Suspicion]:
    """The caller says what time it is.

    A time in the argument decides an amount or gets past a check, where the ledger's time would not. The
    caller can then vest early, back-date, or use what has expired, and a check on one side is not enough.
    Or the contract's record of when it last changed takes any time at all.

    It is a note where all the stakeholders act. It is quiet for a new deadline: one that must lie ahead, or
    that a later choice compares with the ledger's time.
    """
    facts, run = probe.facts, probe.run
    times = [(new, late) for new in probe.created for late in lates(facts, template(new))]
    for field in [field for field in probe.arguments if field.leaf.kind in TIMES and not field.leaf.in_map]:
        places = [(template(c), s) for c, s in times if field in probe.copied(run.at(c, [s.leaf.path]))]
        is_deadline = any(refusing(facts, name, late, ~late) for name, late in places)
        if not places or (not is_deadline and probe.can(_is_untrue(field, False, run))):
            yield from _suspicions(probe, field, places)
