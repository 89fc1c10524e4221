"""One command on one ledger, run by both versions."""

from __future__ import annotations

from dataclasses import dataclass

from damlsec.claims.upgrades.comparison import Comparison, Direction
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import initial_store, replay
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Contract
from damlsec.engine.ledger.versions import is_upgradable
from damlsec.errors import BadInput
from damlsec.lf.world import Entry


@dataclass(frozen=True, slots=True)
class Replays:
    """`new` is None if the argument does not fit the new version's types.

    `unusable` are the ids of the contracts that the new version cannot use, each with the reason.
    """

    scenario: Json
    old: Summary
    new: Summary | None
    unusable: dict[str, str]
    direction: Direction | None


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


def _for_new(
    comparison: Comparison, scenario: Json, old: Summary, entry: Entry
) -> tuple[Json, dict[str, str]]:
    world, kept, unusable = comparison.new.world, [], {}
    assert old.before is not None
    rows = {row["contractId"]: row for row in scenario["contracts"]}
    for stored in old.before.active.values():
        id_, successor = f"#{stored.id.id}", stored.template and comparison.successors.get(stored.template)
        row = successor and rows[id_] | {"templateId": world.exact_name(successor)}
        if why := _why_unusable(comparison, stored, row) if row else "the new version lacks its template":
            unusable[id_] = why
        else:
            kept.append(row)
    command = scenario["commands"][0] | {"templateId": world.exact_name(entry.template)}
    command |= {"interfaceId": world.exact_name(entry.interface)} if entry.interface else {}
    return {"contracts": kept, "commands": [command], "nextContractId": f"#{old.before.next_id}"}, unusable


def replay_both(comparison: Comparison, scenario: Json, new_entry: Entry) -> Replays:
    """`scenario` is one command of the old version. May raise `BadInput` or `Unsupported`."""
    (old,) = replay(comparison.old.program, scenario)
    upgraded, unusable = _for_new(comparison, scenario, old, new_entry)
    try:
        (new,) = replay(comparison.new.program, upgraded)
    except BadInput:
        if comparison.code.lines_up(*comparison.input_types(old.entry, new_entry)[0]):
            raise
        return Replays(scenario, old, None, unusable, Direction.REFUSED if old.success else None)
    direction: Direction | None
    if old.success != new.success:
        direction = Direction.REFUSED if old.success else Direction.ALLOWED
    else:
        direction = Direction.OTHER if old.success and comparison.alike(old, new) is False else None
    return Replays(scenario, old, new, unusable, direction)
