"""That the contracts whose fields a formula reads are on the ledger.

A claim may read a field through an id that the run never loads. A model is then free to give it a value
that no contract could have, and a scenario cannot show that.
"""

from __future__ import annotations

from functools import partial

from certs.terms import APP, Bool, Int, all_, and_, eq, lt, or_, subterms
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.machine import Machine
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger.contracts import describe, stored_payload, template_of
from damlsec.engine.values.data import ContractId
from damlsec.engine.values.origins import Source, origin_of
from damlsec.lf.syntax import Name


def _is_stored(program: Program, bound: int | None, name: Name, id_: Int) -> Bool:
    m = Machine(program, bound=bound)
    loaded = m.scope(True, partial(describe, m, ContractId(id_), name, stored_payload(m, name, id_)))
    return or_(lt(id_, 0), and_(eq(template_of(id_), program.world.tag(name)), loaded.ok))


def reads_are_stored(program: Program, summary: Summary, formula: Bool) -> Bool:
    """The ids of the run's own contracts are negative."""
    by_lineage = {program.world.lineage(name): name for name in program.world.templates}
    fields = [(origin_of(term), term) for term in subterms((formula,)) if term.op is APP]
    reads = {
        (by_lineage[origin.subject], term.args[0]): None
        for origin, term in fields
        if origin.source is Source.PAYLOAD and origin.subject in by_lineage
    }
    return all_([_is_stored(program, summary.bound, name, id_) for name, id_ in reads])
