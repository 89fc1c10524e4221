"""From a chain of steps to an outline: a model that stays near the counterexample, and its values."""

from __future__ import annotations

from collections.abc import Sequence

from certs.terms import APP, Bool, Int, Term, conjuncts, eq, subterms
from damlsec.engine.core.machine import Machine
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger.contracts import stored_payload, template_of
from damlsec.engine.values.data import ContractId, Value
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.origins import Aspect, Source, origin_of
from damlsec.histories.forwards import Move, Outline
from damlsec.histories.steps import Need, Step
from damlsec.lf.syntax import TBuiltin, TCon, Type
from damlsec.prover.runs.model_to_scenario import ScenarioBuilder
from damlsec.prover.runs.readable_models import wishes_for
from damlsec.prover.smt.models import Model

_ID, _TIME = TBuiltin("CONTRACT_ID"), TBuiltin("TIMESTAMP")
_INPUTS = (Source.ARGUMENT, Source.PAYLOAD)


def _is_about_party(formula: Bool) -> bool:
    return any(term.op is APP and (term.lo, term.hi) == (1, None) for term in subterms((formula,)))


def likenesses(program: Program, last: Step, counterexample: Outline) -> list[Bool]:
    """That each input of the last step is as in the counterexample. The least important come last."""
    (move,), m = counterexample.moves, Machine(program, bound=last.summary.bound)
    wholes = [equal(last.summary.argument, move.argument)]
    wholes += [equal(stored_payload(m, name, id_), v) for id_, (name, v) in counterexample.direct.items()]
    target = last.target is None or move.target is None or eq(last.target, move.target)
    parts = [part for whole in wholes for part in conjuncts(whole)]
    return [target, *sorted(parts, key=lambda part: not _is_about_party(part)), eq(last.now, move.time)]


def tidying(formula: Bool, model: Model, kept: Sequence[Bool]) -> list[list[Bool]]:
    """Wishes for the inputs that got their values from the solver, and not from the counterexample."""
    given = {model(term) for term in subterms(kept) if not term.is_bool}
    found: dict[tuple[object, ...], list[Bool]] = {}
    for position, term in enumerate(subterms((formula,))):
        origin = origin_of(term)
        if origin.source not in _INPUTS or (term.lo, term.hi) == (0, None):
            continue
        is_stray = model(term) if origin.aspect is not Aspect.VALUE else model(term) not in given - {0, 1}
        if is_stray:
            found.setdefault((term.data, *map(model, term.args)), wishes_for(term, position)[:2])
    return list(found.values())


def outline_in(program: Program, steps: Sequence[Step], formula: Bool, model: Model) -> Outline:
    """The history that a model describes. `steps` go from the last to the earliest."""
    world, bound = program.world, steps[-1].summary.bound
    builder, m = ScenarioBuilder(program, model, bound), Machine(program, bound=bound)

    def id_of(id_: Int) -> Int:
        return builder.value(_ID, ContractId(id_)).id  # type: ignore[no-any-return]

    def is_direct(need: Need) -> bool:
        return model(need.id) >= 0 and bool(model(template_of(need.id)) == world.tag(need.template))

    def read(type_: Type, value: Value) -> Value:
        return builder.value(type_, value)  # type: ignore[no-any-return]

    def move(step: Step) -> Move:
        entry = step.summary.entry
        assert isinstance(step.now, Term)
        return Move(
            entry,
            None if step.target is None else id_of(step.target),
            read(world.argument_type(entry), step.value(step.summary.argument)),
            builder.value(_TIME, step.now),
            tuple([id_of(need.id) for need in step.needs if is_direct(need)]),
            tuple([id_of(each.id) for each in step.made if step.number and model(each.guard)]),
        )

    def build() -> Outline:
        needs = [need for step in steps for need in step.needs if is_direct(need)]
        direct = {
            id_of(n.id): (n.template, read(TCon(n.template), stored_payload(m, n.template, model(n.id))))
            for n in needs
        }
        return Outline(direct, tuple(map(move, reversed(steps))))

    return builder.named((formula,), build)
