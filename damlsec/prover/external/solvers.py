"""Ask the installed solvers about a conjunction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from certs.terms import APP, TEXT, Bool, Term
from damlsec.prover.external.smtlib import Script
from damlsec.prover.smt.models import Model

_SHARES = {"z3": 0.3, "cvc5": 0.7}


@dataclass(frozen=True, slots=True)
class Refutation:
    """cvc5's word that these formulas conflict, and the theory lemmas of its proof."""

    core: list[Term]
    lemmas: list[Bool]


def _model(formulas: Sequence[Term], probes: list[Term], values: list[int | bool]) -> Model | None:
    """A solver's values as a model, if evaluation bears them out."""
    model = Model(texts={term.data: v for term, v in zip(probes, values, strict=True) if term.op is TEXT})
    for term, value in zip(probes, values, strict=True):
        if (term.lo is not None and value < term.lo) or (term.hi is not None and value > term.hi):
            return None
        if term.op is APP:
            model.table.setdefault((term.data, tuple(map(model, term.args))), value)

    return model if model.orders_texts() and all(map(model, formulas)) else None


def has_solvers() -> bool:
    return all(find_spec(name) is not None for name in _SHARES)


def consult(
    formulas: Sequence[Term], seconds: float, *, lemmas: bool = False, only: str | None = None
) -> Model | Refutation | None:
    """z3 looks for a model, and then cvc5 for a model or a refutation."""
    installed = [name for name in _SHARES if only in (None, name) and find_spec(name) is not None]
    if not installed:
        return None
    from damlsec.prover.external.child import child
    from damlsec.prover.external.lemmas import translate
    from damlsec.prover.external.worker import Core, Request, Values

    script = Script(formulas)
    probes = [term for term in script.terms if term.op in (APP, TEXT)]
    texts = ("\n".join(script.lines), list(map(script, formulas)), list(map(script, probes)))
    for name in installed:
        reply = child().ask(Request(name, *texts, max(seconds * _SHARES[name], 0.001), lemmas))
        if isinstance(reply, Core):
            return Refutation([formulas[i] for i in reply.formulas], translate(reply, script.declared))
        if isinstance(reply, Values) and (model := _model(formulas, probes, reply.values)) is not None:
            return model
    return None
