"""The detector `key`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from damlsec.detectors.aborts import fails_by
from damlsec.detectors.probes import Probe
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.engine.core.failures import Cause
from damlsec.lf.world import CREATE


@detector("key", "Take the maintainers from the signatories, and archive a key's holder first.", Trait.CREATE)
def key(probe: Probe) -> Iterator[Suspicion]:
    """A create that passes `ensure` is refused because of its key.

    A maintainer is not a signatory. Or, where keys are unique, a choice creates a key that its own contract
    still holds, or creates one key twice. The ledger rejects both, so the harm is a path that never works.

    It is quiet where the key is taken by some other contract, which is what keys are for.
    """
    if probe.entry.choice == CREATE:
        message = "A maintainer of the key need not be a signatory, and the create then fails."
        yield Suspicion(
            "warning", message, "maintainers are signatories", partial(fails_by, Cause.MAINTAINER), fails=True
        )
    elif probe.is_last and fails_by(Cause.DUPLICATE_KEY, probe.run) is not False and probe.cannot(True):
        message = f"Every run creates a key that is taken, with lists of up to {probe.summary.bound}."
        yield Suspicion(
            "error", message, "each new key is free", partial(fails_by, Cause.DUPLICATE_KEY), fails=True
        )
