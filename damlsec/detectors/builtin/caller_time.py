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
from damlsec.detectors.states import State, plain
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import DAY, TIMES, Trait
from damlsec.detectors.uses import refusing
from damlsec.drafting import vocabulary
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

    def is_theirs(h: Holding) -> Bool:
        return and_(overlap(h.owners, run.named(run.this)), apart(h.owners, run.controllers + h.issuers))

    own = weighted(
        [(change(each, lambda h: overlap(h.owners, run.controllers)), 1) for each in run.moved.values()]
    )
    theirs = weighted([(change(each, is_theirs), 1) for each in run.moved.values()])
    return and_(lt(truly(own), own), lt(theirs, truly(theirs)))


def _ways(
    probe: Probe, field: Field, is_ahead: bool, is_kept: bool, is_moved: bool
) -> Iterator[tuple[Severity, str, Bool]]:
    """The true time in place of the caller's would give other numbers, or refuse the run.

    A time that `is_kept` as data may be a date of the deal, unless it `is_moved` on in this same contract.
    """
    run, given = probe.run, terms_at(probe.summary.argument, field.leaf)[0]
    truly = Substitution({given: run.now if field.leaf.kind == "TIMESTAMP" else div(run.now, DAY)})
    grave: Severity = "error" if run.moved else "warning"
    if run.moved and not is_ahead:
        yield grave, "decides an amount", _profits(run, truly)
    else:
        differs = any_([not_(eq(number, truly(number))) for number in probe.new_numbers])
        yield "note" if is_kept and not is_moved else grave, "decides an amount", differs
    compared = [f for atom, fields in probe.comparisons if atom.op is LE and field in fields for f in fields]
    for stored in [
        each
        for each in compared
        if each.is_stored and each.leaf.kind in TIMES and each.path == each.leaf.field
    ][:1]:
        yield (
            "note" if is_kept else "warning",
            f"gets past a check on {stored}",
            not_(truly(probe.summary.ok)),
        )


def _suspicions(probe: Probe, field: Field, places: list[tuple[Name, State]]) -> Iterator[Suspicion]:
    labels = [field.label, *[late.leaf.path[-1] for _, late in places]]
    is_now = vocabulary.mentions(vocabulary.PRESENT, *labels)
    is_term = (
        bool(places) and not is_now and vocabulary.says(field.path, vocabulary.DEADLINE | vocabulary.TERM)
    )
    own = [late.leaf for name, late in places if name == probe.entry.template]
    found = partial(Suspicion, property=f"{field} == now", key=str(field))
    for is_ahead, side in ((True, "future"), (False, "past")):
        for severity, use, hint in _ways(probe, field, is_ahead, bool(places) and not is_now, bool(own)):
            message, shows = (
                f"{field} {use}, and the caller can give a time in the {side}.",
                partial(_is_untrue, field, is_ahead),
            )
            yield found(
                severity, message, shows=shows, hint=and_(hint, not is_term and non_empty(probe.run.lent))
            )
            yield found("note", message, shows=shows, hint=hint)
    if (
        own
        and not vocabulary.mentions(vocabulary.DEADLINE | vocabulary.TERM, *labels)
        and probe.can(_is_untrue(field, True, probe.run))
    ):
        message = f"{field} replaces this.{plain(own[0])}, and the caller can give any time at all."
        yield found(
            "warning" if is_now else "note", message, shows=partial(_is_untrue, field, False), cause="record"
        )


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
    times = [(new, late) for new in probe.created if new.template for late in lates(facts, new.template)]
    for field in [
        field for field in probe.arguments if field.leaf.kind in TIMES and field.path == field.leaf.field
    ]:
        places = [
            (c.template, s)
            for c, s in times
            if c.template and field in probe.copied(run.at(c, [s.leaf.path]))
        ]
        is_deadline = any(refusing(facts, name, late, ~late) for name, late in places)
        if not places or (not is_deadline and probe.can(_is_untrue(field, False, run))):
            yield from _suspicions(probe, field, places)
