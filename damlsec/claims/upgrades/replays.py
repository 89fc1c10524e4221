"""One command on one ledger, run by both versions."""

from __future__ import annotations

from dataclasses import dataclass

from damlsec.claims.upgrades.comparison import Comparison, Direction
from damlsec.engine.commands.codec import Codec, Json
from damlsec.engine.commands.scenarios import initial_store, replay
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Contract
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger.versions import is_upgradable
from damlsec.engine.values.data import Value
from damlsec.errors import BadInput
from damlsec.lf.syntax import TCon, Type
from damlsec.lf.world import Entry, World


@dataclass(frozen=True, slots=True)
class Replays:
    """`given` is the run of the `scenario`, which is that of one side. The other is None if the argument
    does not fit its version's types.

    `unusable` are the ids of the contracts that the other version cannot use, each with the reason.
    """

    scenario: Json
    given: Summary
    old: Summary | None
    new: Summary | None
    unusable: dict[str, str]
    direction: Direction | None


def _run(program: Program, scenario: Json, entry: Entry) -> Summary:
    runs = replay(program, scenario)
    if [run.entry for run in runs] != [entry]:
        raise BadInput(f"a run is not one command of {entry}")
    return runs[0]


def _stored(run: Summary, scenario: Json) -> list[tuple[str, Contract, Json]]:
    """Each contract from before a run, with its id and its row of the scenario."""
    assert run.before is not None
    rows = {Codec(run.world).read_id(row["contractId"]).id: row for row in scenario["contracts"]}
    return [(f"#{id_}", contract, rows[id_]) for id_, contract in run.before.active.items()]


def _moved(run: Summary, command: Json, contracts: list[Json], world: World, entry: Entry) -> Json:
    """The scenario of a run, for the other version's choice."""
    assert run.before is not None
    command = command | {"templateId": world.exact_name(entry.template)}
    command |= {"interfaceId": world.exact_name(entry.interface)} if entry.interface else {}
    return {"contracts": contracts, "commands": [command], "nextContractId": f"#{run.before.next_id}"}


def _why_unusable(comparison: Comparison, stored: Contract, row: Json) -> str | None:
    """A ledger checks `ensure` again when another version reads a contract, and that its parties stay."""
    assert stored.template is not None
    try:
        (contract,) = initial_store(comparison.new.program, {"contracts": [row]}).active.values()
    except BadInput:
        return "its payload does not fit the new version's type or ensure clause"
    if is_upgradable(comparison.old.world, stored.template) and not comparison.is_unchanged(stored, contract):
        return "the new version gives it other parties or another key"
    return None


def _direction(comparison: Comparison, old: Summary | None, new: Summary | None) -> Direction | None:
    if old and new and old.success and new.success:
        return Direction.OTHER if comparison.alike(old, new) is False else None
    return Direction.REFUSED if old and old.success else Direction.ALLOWED if new and new.success else None


def _from_old(comparison: Comparison, scenario: Json, old_entry: Entry, new_entry: Entry) -> Replays:
    old, world, kept, unusable = (
        _run(comparison.old.program, scenario, old_entry),
        comparison.new.world,
        [],
        {},
    )
    for id_, stored, own in _stored(old, scenario):
        successor = stored.template and comparison.successors.get(stored.template)
        row = successor and own | {"templateId": world.exact_name(successor)}
        if why := _why_unusable(comparison, stored, row) if row else "the new version lacks its template":
            unusable[id_] = why
        else:
            kept.append(row)
    new = None
    try:
        new = _run(
            comparison.new.program, _moved(old, scenario["commands"][0], kept, world, new_entry), new_entry
        )
    except BadInput:
        if comparison.code.lines_up(*comparison.input_types(old_entry, new_entry)[0]):
            raise
    return Replays(scenario, old, old, new, unusable, _direction(comparison, old, new))


class _Dropping(Codec):
    """Reads a value of a later version without its new fields. A new constructor does not fit."""

    def _read_data(self, type_: TCon, json: Json, depth: int) -> Value:
        if self.world.data_type(type_.name).kind == "record":
            json = {label: json[label] for label, _ in self.world.members(type_) if label in json}
        return super()._read_data(type_, json, depth)

    def without_new_fields(self, type_: Type, json: Json) -> Json:
        return self.write(type_, self.read(type_, json))


def _from_new(comparison: Comparison, scenario: Json, old_entry: Entry, new_entry: Entry) -> Replays:
    """The old version gets the same command and contracts, less their new fields."""
    new, world, kept, unusable = (
        _run(comparison.new.program, scenario, new_entry),
        comparison.old.world,
        [],
        {},
    )
    codec, earlier = _Dropping(world), {now: was for was, now in comparison.successors.items()}
    for id_, stored, own in _stored(new, scenario):
        try:
            name = earlier[stored.template or new_entry.template]
            payload = codec.without_new_fields(TCon(name), own["payload"])
            row = own | {"templateId": world.exact_name(name), "payload": payload}
            initial_store(comparison.old.program, {"contracts": [row]})
        except (KeyError, BadInput):
            unusable[id_] = "it has no such contract, even without the new fields"
        else:
            kept.append(row)
    command = scenario["commands"][0]
    try:
        argument = codec.without_new_fields(world.argument_type(old_entry), command["argument"])
    except BadInput:
        return Replays(scenario, new, None, new, unusable, _direction(comparison, None, new))
    moved = _moved(new, command | {"argument": argument}, kept, world, old_entry)
    old = _run(comparison.old.program, moved, old_entry)
    return Replays(scenario, new, old, new, unusable, _direction(comparison, old, new))


def replay_both(comparison: Comparison, scenario: Json, old: Entry, new: Entry) -> Replays:
    """`scenario` is one command: of the new version if the comparison takes new inputs, and else of the old.

    May raise `BadInput` or `Unsupported`.
    """
    return (_from_new if comparison.takes_new_inputs else _from_old)(comparison, scenario, old, new)
