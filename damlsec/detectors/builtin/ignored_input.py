"""The detector `ignored-input`."""

from __future__ import annotations

from collections.abc import Iterator

from certs.terms import Term
from damlsec.detectors.probes import Probe
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import scalars
from damlsec.engine.values.sequences import non_empty

_KINDS = ("NUMERIC", "INT64", "PARTY", "CONTRACT_ID")


@detector("ignored-input", "Use the argument, or remove it.", Trait.CREATES)
def ignored_input(probe: Probe) -> Iterator[Suspicion]:
    """An argument looks as if it mattered, but changes nothing.

    A number, party or contract id affects no guard and no action, and yet the result repeats it, or its name
    promises a check, as `minAmountOut` does. The caller believes that it was applied.

    It is quiet for texts and metadata, and for the parameters of an interface.
    """
    if probe.entry.interface or not probe.is_last or not probe.created:
        return
    passed = [
        probe.run.controllers,
        *[(n.contract.id.id, getattr(n, "argument", ())) for n in probe.nodes if hasattr(n, "contract")],
    ]
    observers = [root.observers for root in probe.summary.effects]
    acting = [
        scalar for value in (*passed, *observers) for scalar in scalars(value) if isinstance(scalar, Term)
    ]
    used = {probe.origins.get(term) for term in probe.terms}.union(probe.mentioned(acting))
    echoed = probe.copied(probe.summary.result)
    for field in probe.arguments:
        if len(field.path) == 1 and field.leaf.kind in _KINDS and field not in used:
            is_promised = vocabulary.mentions(vocabulary.BOUND, field.label) and field.leaf.is_single
            if field in echoed or is_promised:
                sign = "the result repeats it" if field in echoed else "its name promises a check"
                yield Suspicion(
                    "warning",
                    f"{field} affects no guard and no action, though {sign}.",
                    f"{field} has some effect",
                    lambda run, field=field: non_empty(run.values(field)),  # type: ignore[misc]
                    key=str(field),
                )
