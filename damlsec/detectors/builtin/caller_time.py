"""The detector `caller-time`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import LE, Bool, add, and_, lt, mul, or_, subterms
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import DAY, TIMES, Trait
from damlsec.drafting import vocabulary
from damlsec.engine.ledger.actions import now
from damlsec.engine.values.sequences import non_empty


def _is_untrue(field: Field, run: Run) -> Bool:
    def is_far(value: object) -> Bool:
        time = mul(value, DAY if field.leaf.kind == "DATE" else 1)  # type: ignore[arg-type]
        return or_(lt(add(run.now, DAY), time), lt(add(time, 2 * DAY), run.now))

    return and_(non_empty(run.lent), run.some(field, is_far))


@detector("caller-time", "Use getTime, or check the argument against it.", Trait.TAKES_TIME)
def caller_time(probe: Probe) -> Iterator[Suspicion]:
    """The caller says what time it is.

    A time in the argument is compared with a stored time, or decides an amount, and nothing ties it to the
    ledger's time. The caller can then vest early, back-date, or use what has expired.

    It is quiet for a time that is only recorded or sets a new deadline, and where all the signatories act.
    """
    recorded = [f for made in probe.created for f in probe.copied(probe.run.all_in(made, *TIMES))]
    numbers = probe.new_numbers
    for field in probe.arguments:
        if field.leaf.kind not in TIMES or (
            field in recorded and vocabulary.mentions(vocabulary.DEADLINE, field.label)
        ):
            continue
        atoms = [(atom, fields) for atom, fields in probe.comparisons if field in fields]
        if any(now() in subterms((atom,)) for atom, _ in atoms):
            continue
        pays = any(field in probe.addends(number) for number in numbers)
        stored = [f for atom, fields in atoms if atom.op is LE for f in fields if f.is_stored]
        if pays or (stored and field not in recorded):
            use = "decides an amount" if pays else f"is compared with {stored[0]}"
            yield Suspicion(
                "error" if probe.run.moved else "warning",
                f"{field} {use}, and the caller can give any time they like.",
                f"{field} == now",
                partial(_is_untrue, field),
            )
