"""The detector `caller-time`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import LE, Bool, Int, Substitution, add, and_, any_, div, eq, lt, mul, not_, weighted
from damlsec.claims.assets import Holding, change
from damlsec.detectors.builtin.deadline import lates
from damlsec.detectors.findings import Severity
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.states import plain
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import DAY, TIMES, Trait
from damlsec.detectors.uses import refusing
from damlsec.drafting import vocabulary
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.values.sequences import non_empty


def _is_untrue(field: Field, is_ahead: bool, run: Run) -> Bool:
    def is_far(value: Int) -> Bool:
        time = mul(value, DAY if field.leaf.kind == "DATE" else 1)
        return lt(add(run.now, DAY), time) if is_ahead else lt(add(time, 2 * DAY), run.now)

    return run.some(field, is_far)


def _profits(run: Run, truly: Substitution) -> Bool:
    """Whether the caller gets more, and the contract's other parties less, than at the true time."""

    def is_theirs(h: Holding) -> Bool:
        return and_(overlap(h.owners, run.named(run.this)), apart(h.owners, run.controllers + h.issuers))

    own = weighted(
        [(change(each, lambda h: overlap(h.owners, run.controllers)), 1) for each in run.moved.values()]
    )
    theirs = weighted([(change(each, is_theirs), 1) for each in run.moved.values()])
    return and_(lt(truly(own), own), lt(theirs, truly(theirs)))


def _stands_in(probe: Probe, field: Field, is_excused: bool) -> Iterator[Suspicion]:
    """The true time in place of the caller's would refuse the run, or give other numbers."""
    run, given = probe.run, terms_at(probe.summary.argument, field.leaf)[0]
    truly = Substitution({given: run.now if field.leaf.kind == "TIMESTAMP" else div(run.now, DAY)})
    differs = any_([not_(eq(number, truly(number))) for number in probe.new_numbers])
    compared = [f for atom, fields in probe.comparisons if atom.op is LE and field in fields for f in fields]
    for is_ahead in (True, False):
        pays = differs if is_ahead or not run.moved else _profits(run, truly)
        ways: list[tuple[Severity, str, Bool]] = [
            ("error" if run.moved else "warning", "decides an amount", pays)
        ]
        if stored := [each for each in compared if each.is_stored]:
            ways.append(("warning", f"gets past a check on {stored[0]}", not_(truly(probe.summary.ok))))
        for severity, use, hint in ways:
            message = (
                f"{field} {use}, and the caller can give a time in the {'future' if is_ahead else 'past'}."
            )
            shows = partial(_is_untrue, field, is_ahead)
            found = partial(
                Suspicion, message=message, property=f"{field} == now", shows=shows, key=str(field)
            )
            yield found(severity, hint=and_(hint, not is_excused and non_empty(run.lent)))
            yield found("note", hint=hint)


@detector("caller-time", "Use getTime in place of the argument.", Trait.TAKES_TIME)
def caller_time(probe: Probe) -> Iterator[Suspicion]:
    """The caller says what time it is.

    A time in the argument decides an amount or gets past a check, where the ledger's time would not. The
    caller can then vest early, back-date, or use what has expired, and a check on one side is not enough.
    Or the contract's record of when it last changed takes any time at all.

    It is a note where all the signatories act. It is quiet for a new deadline: one that must lie ahead, or
    that a later choice compares with the ledger's time.
    """
    facts, run = probe.facts, probe.run
    for field in [f for f in probe.arguments if f.leaf.kind in TIMES and run.values(f)]:
        times = [
            (c, c.template, late) for c in probe.created if c.template for late in lates(facts, c.template)
        ]
        places = [
            (name, late) for c, name, late in times if field in probe.copied(run.at(c, [late.leaf.path]))
        ]
        back_dates = partial(_is_untrue, field, False)
        if places and (
            any(refusing(facts, name, s, ~s) for name, s in places) or not probe.can(back_dates(run))
        ):
            continue
        yield from _stands_in(probe, field, bool(places) and vocabulary.says(field.path, vocabulary.DEADLINE))
        for late in [late for name, late in places if name == probe.entry.template][:1]:
            is_stamp = vocabulary.mentions(vocabulary.PRESENT, field.label, late.leaf.path[-1])
            message = f"{field} replaces this.{plain(late.leaf)}, and the caller can give any time at all."
            if not vocabulary.within(late.leaf.path, vocabulary.DEADLINE | vocabulary.TERM) and probe.can(
                _is_untrue(field, True, run)
            ):
                yield Suspicion(
                    "warning" if is_stamp else "note",
                    message,
                    f"{field} == now",
                    back_dates,
                    str(field),
                    "record",
                )
