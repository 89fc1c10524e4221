"""Whether an `Archive` is the one that the Daml compiler writes. A ledger takes any code under that name."""

from __future__ import annotations

from certs.terms import eq
from damlsec.engine.commands.summary import summarize
from damlsec.engine.eval.program import Program, evaluating
from damlsec.engine.values.data import embed
from damlsec.engine.values.fresh import fresh, naming
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.merging import as_set
from damlsec.engine.values.sequences import any_of, leaves
from damlsec.lf.world import Entry, World


class Archives:
    def __init__(self, world: World) -> None:
        self._program = Program(world)
        self._known: dict[Entry, bool] = {}

    def is_plain(self, entry: Entry) -> bool:
        """Whether it evidently takes the signatories, and only archives the contract."""
        if entry not in self._known:
            try:
                self._known[entry] = self._is_plain(entry)
            except Unsupported:
                self._known[entry] = False
        return self._known[entry]

    def _is_plain(self, entry: Entry) -> bool:
        root = next(leaves(summarize(self._program, entry).effects), None)
        if root is None:
            return True
        with naming("archive/"), evaluating(self._program.world):
            party = fresh("party")
            signs, acts = (
                any_of(as_set(parties), lambda each: eq(embed(each), party))
                for parties in (root.contract.signatories, root.controllers)
            )
        return signs is acts and root.consuming and not root.children and not root.observers
