"""The rows of `diff` that say whether each choice behaves as it did."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from damlsec.claims.session import Progress
from damlsec.claims.upgrades.comparison import Comparison
from damlsec.claims.upgrades.replays import Replays
from damlsec.engine.values.data import Value
from damlsec.errors import BadInput, InternalError
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import TCon, Type
from damlsec.lf.world import CREATE, Entry, World
from damlsec.prover.attempts import Limits
from damlsec.prover.upgrades import Differs, Same, Unknown, compare
from damlsec.report.model import Behaviour, Divergence, Shown
from damlsec.report.naming import about
from damlsec.report.transcripts import side_by_side
from damlsec.report.values import fields_of, shown
from damlsec.verification.scope import in_scope

_EXCEPT = "!"


def _is_demanded(entry: Entry, same: Sequence[str]) -> bool:
    """Globs with a `!` leave choices out: of the others' choices, or with no others of all."""
    excepted = [glob.removeprefix(_EXCEPT) for glob in same if glob.startswith(_EXCEPT)]
    wanted = [glob for glob in same if not glob.startswith(_EXCEPT)]
    return bool(same) and in_scope(entry, wanted) and not (excepted and in_scope(entry, excepted))


def _require_matches(same: Sequence[str], entries: Sequence[Entry]) -> None:
    """A mistyped glob would demand nothing."""
    for glob in same:
        if not any(in_scope(entry, [glob.removeprefix(_EXCEPT)]) for entry in entries):
            raise BadInput(f"--same {glob} matches no Module:Template.Choice")
    if same and not any(_is_demanded(entry, same) for entry in entries):
        raise BadInput("--same leaves out every choice")


def _shown(world: World, name: str, type_: Type, value: Value) -> Shown:
    fields = fields_of(world, type_, value)
    return shown(name, fields, lambda path: fields[path] != "None")


def _divergence(comparison: Comparison, run: Replays) -> Divergence:
    world, old, command = comparison.old.world, run.old, run.scenario["commands"][0]
    assert old.before is not None
    assert run.direction is not None
    ledger = []
    for each in old.before.active.values():
        assert each.template is not None
        ledger.append(f"#{each.id.id} {_shown(world, each.template.name, TCon(each.template), each.payload)}")
    is_create = old.entry.choice == CREATE
    name = old.entry.template.name if is_create else old.entry.choice
    argument = _shown(world, name, world.argument_type(old.entry), old.argument)
    action = f"create {argument}" if is_create else f"exercise {argument} on {command['contractId']}"
    return Divergence(
        run.direction.value,
        run.scenario,
        tuple(ledger),
        f"{' and '.join(command['actAs'])}, at {command['ledgerTime']}: {action}",
        tuple([f"{id_}: {why}" for id_, why in run.unusable.items()]),
        side_by_side((comparison.old.program, comparison.new.program), old, run.new),
    )


def _compared(comparison: Comparison, row: Behaviour, old: Entry, new: Entry, limits: Limits) -> Behaviour:
    match compare(comparison, old, new, limits):
        case Differs(found):
            runs = tuple([_divergence(comparison, run) for run in found])
            row = replace(row, verdict="differs", runs=runs, counterexample=runs[0].counterexample)
        case Unknown(reason):
            row = replace(row, reason=reason)
        case Same(True):
            return replace(row, verdict="same", basis="code")
        case Same():
            row = replace(row, verdict="same", basis="proof")
    members = comparison.new_inputs(old, new)
    return replace(row, new_inputs=tuple([demangle(f"{name}.{label}") for name, label in members]))


def behaviour(
    old: World, new: World, only: Sequence[str], same: Sequence[str], limits: Limits, progress: Progress
) -> tuple[tuple[Behaviour, ...], list[str]]:
    """The rows, and the bugs of DamlSec's own that were met. `only` does not narrow what `same` demands."""
    comparison = Comparison(old, new)
    pairs = [(was, now, entry) for was, now in comparison.entries if (entry := now or was)]
    _require_matches(same, [entry for _, _, entry in pairs])
    pairs = [pair for pair in pairs if in_scope(pair[2], only) or _is_demanded(pair[2], same)]
    rows, faults = [], []
    for done, (was, now, entry) in enumerate(pairs):
        progress("Comparing choices", done, len(pairs))
        row = Behaviour(
            *about(new if now else old, entry), verdict="unknown", demanded=_is_demanded(entry, same)
        )
        if was is None or now is None:
            rows.append(replace(row, verdict="added" if now else "removed"))
            continue
        try:
            rows.append(_compared(comparison, row, was, now, limits))
        except InternalError as fault:
            rows.append(replace(row, reason=str(fault)))
            faults.append(str(fault))
    return tuple(rows), faults
