"""The rows that say whether each choice behaves as it did."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from certs.certificate import Record
from damlsec.claims.upgrades.comparison import Comparison
from damlsec.claims.upgrades.judging import Differs, Same, Unknown
from damlsec.claims.upgrades.replays import Replays
from damlsec.engine.values.data import Value
from damlsec.errors import InternalError
from damlsec.lf.pretty import displayed
from damlsec.lf.syntax import TCon, Type
from damlsec.lf.world import CREATE, Entry, World
from damlsec.parallel.mapping import LOST, Lost, Mapper
from damlsec.report.model import Behaviour, Divergence, NewInputs, Shown
from damlsec.report.naming import about
from damlsec.report.transcripts import side_by_side
from damlsec.report.values import fields_of, shown
from damlsec.verification.judging import Verification
from damlsec.verification.plan import Plan
from damlsec.verification.sameness import Outcome, Pair, with_demand
from damlsec.verification.verdicts import Status

Settle = Callable[[Pair], tuple[Outcome, list[Record]]]
"""Gives the outcome for a choice that both versions have, and any records that it has made."""


class Compared(NamedTuple):
    """`fault` is a bug of DamlSec's own that comparing the choice met."""

    entry: Entry
    row: Behaviour
    status: Status
    records: Sequence[Record] = ()
    fault: str | None = None


def _shown(world: World, name: str, type_: Type, value: Value) -> Shown:
    fields = fields_of(world, type_, value)
    return shown(name, fields, lambda path: fields[path] != "None")


def _divergence(comparison: Comparison, run: Replays) -> Divergence:
    given, command = run.given, run.scenario["commands"][0]
    world = given.world
    assert given.before is not None
    assert run.direction is not None
    ledger = []
    for each in given.before.active.values():
        assert each.template is not None
        ledger.append(f"#{each.id.id} {_shown(world, each.template.name, TCon(each.template), each.payload)}")
    is_create = given.entry.choice == CREATE
    name = given.entry.template.name if is_create else given.entry.choice
    argument = _shown(world, name, world.argument_type(given.entry), given.argument)
    action = f"create {argument}" if is_create else f"exercise {argument} on {command['contractId']}"
    return Divergence(
        run.direction.value,
        run.scenario,
        tuple(ledger),
        f"{' and '.join(command['actAs'])}, at {command['ledgerTime']}: {action}",
        tuple([f"{id_}: {why}" for id_, why in run.unusable.items()]),
        side_by_side((comparison.old.program, comparison.new.program), run.old, run.new),
    )


def _new_inputs(pair: Pair, outcome: Outcome) -> NewInputs | None:
    names = tuple(map(displayed, pair.new_inputs()))
    match outcome.on_new_inputs:
        case Same():
            return NewInputs(names, "unused")
        case Differs(found):
            runs = [_divergence(pair.comparison.with_new_inputs, run) for run in found]
            return NewInputs(names, "used", tuple(runs))
        case Unknown(reason):
            return NewInputs(names, "unknown", reason=reason)
    return NewInputs(names, "unknown", reason="it is not the same without them") if names else None


def _compared(pair: Pair, outcome: Outcome | None) -> Compared:
    comparison, status = pair.comparison, pair.status(outcome)
    row = Behaviour(
        *about((comparison.new if pair.new else comparison.old).world, pair.entry),
        verdict="added" if pair.new else "removed",
        demanded=pair.is_demanded,
        passes=status is Status.ACCEPTED,
        since=comparison.old.world.main.version,
        new_inputs=_new_inputs(pair, outcome) if outcome else None,
    )
    match outcome and outcome.verdict:
        case Differs(found):
            runs = tuple([_divergence(comparison, run) for run in found])
            row = replace(row, verdict="differs", runs=runs, counterexample=runs[0].counterexample)
        case Unknown(reason):
            row = replace(row, verdict="unknown", reason=reason)
        case Same(is_identical):
            row = replace(row, verdict="same", basis="code" if is_identical else "proof")
    return Compared(pair.entry, row, status)


def by_records(records: Mapping[str, Mapping[str, Record]], pair: Pair) -> tuple[Outcome, list[Record]]:
    """The `Settle` of a certificate, whose records go by their labels."""
    return pair.judge(records.get(pair.label, {})), []


def compare_all(plan: Plan, pairs: Sequence[Pair], settle: Settle, mapper: Mapper) -> list[Compared]:
    """Only the choices that must be evaluated go to the `mapper`, whose workers must share this memory."""

    def one(pair: Pair) -> Compared:
        if not (pair.old and pair.new):
            return _compared(pair, None)
        try:
            outcome, records = settle(pair)
            return _compared(pair, outcome)._replace(records=records)
        except InternalError as fault:
            return _compared(pair, Outcome(Unknown(str(fault))))._replace(fault=str(fault))

    def is_work(pair: Pair) -> bool:
        if not (pair.old and pair.new):
            return False
        return not pair.comparison.is_identical(pair.old, pair.new) or bool(pair.new_inputs())

    tasks = [(pair.entry, place) for place, pair in enumerate(pairs) if is_work(pair)]
    results = mapper(plan, lambda _, task: one(pairs[task[1]]), tasks, "Comparing choices")
    done = {
        place: _compared(pairs[place], Outcome(Unknown(LOST.message))) if isinstance(each, Lost) else each
        for (_, place), each in zip(tasks, results, strict=True)
    }
    return [done.get(place) or one(pair) for place, pair in enumerate(pairs)]


def concluded(verification: Verification, compared: Sequence[Compared]) -> Verification:
    faults = [each.fault for each in compared if each.fault]
    demanded = with_demand(verification, [(each.entry, each.status) for each in compared])
    return demanded.with_faults(faults) if faults else demanded
