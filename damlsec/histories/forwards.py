"""Running an outline of a history on a concrete ledger, which gives it its real ids and its submitters."""

from __future__ import annotations

from dataclasses import dataclass, replace

from certs.terms import Int
from damlsec.engine.builtins.texts import time_text
from damlsec.engine.commands.codec import Codec, Json, read_time
from damlsec.engine.commands.scenarios import MAX_CONTRACTS, entry_of, initial_store, replay, submit
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Create, Exercise, Fetch, nodes
from damlsec.engine.eval.program import Program
from damlsec.engine.values.data import ContractId, Value
from damlsec.histories.values import with_ids
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import CREATE, Entry


@dataclass(frozen=True, slots=True)
class Move:
    """A command. `needs` are the ids that it may use, and `makes` those of its new contracts, in order."""

    entry: Entry
    target: Int | None
    argument: Value
    time: int
    needs: tuple[Int, ...] = ()
    makes: tuple[Int, ...] = ()


@dataclass(frozen=True, slots=True)
class Outline:
    """A history with ids of its own. The contracts in `direct` are created by their signatories."""

    direct: dict[Int, tuple[Name, Value]]
    moves: tuple[Move, ...]


def outline_of(program: Program, scenario: Json) -> Outline:
    """A counterexample's first command, with every contract that it starts from created directly."""
    world, command = program.world, scenario["commands"][0]
    codec, entry = Codec(world), entry_of(world, command)
    active = initial_store(program, scenario).active
    direct = {id_: (each.template, each.payload) for id_, each in active.items() if each.template}
    target = None if entry.choice == CREATE else codec.read_id(command["contractId"]).id
    argument = codec.read(world.argument_type(entry), command["argument"])
    return Outline(direct, (Move(entry, target, argument, read_time(command["ledgerTime"]), tuple(direct)),))


class _Ledger:
    """A direct create is put off until its contract is needed, since it may hold an id from a later step."""

    def __init__(self, program: Program, outline: Outline) -> None:
        self._program, self._waiting = program, dict(outline.direct)
        self._store = replace(initial_store(program, {"contracts": []}), checks_authority=False)
        self._ids: dict[Int, Int] = {}
        self.commands: list[Json] = []

    def _real_id(self, id_: Int) -> Int:
        """An id that no contract has had gets a number that none will have."""
        if id_ in self._waiting:
            name, payload = self._waiting.pop(id_)
            self.submit(Move(Entry(name, CREATE), None, payload, self._store.time, makes=(id_,)))
        return self._ids.setdefault(id_, MAX_CONTRACTS + len(self._ids))

    def _readers(self, run: Summary) -> list[str]:
        """A signatory of each contract that the submitters use and have no stake in."""
        used = [node.contract for node in nodes(run.effects) if type(node) in (Exercise, Fetch)]
        stored = [each for each in used if each.id.id in self._store.active]
        hidden = [each for each in stored if set(each.stakeholders).isdisjoint(run.controllers)]
        return list(dict.fromkeys([each.signatories[0] for each in hidden]))

    def submit(self, move: Move) -> None:
        world, entry = self._program.world, move.entry
        self._store.time = move.time
        for id_ in move.needs:
            if id_ in self._waiting:
                self._real_id(id_)
        cid = None if move.target is None else ContractId(self._real_id(move.target))
        argument = with_ids(move.argument, self._real_id)
        run = submit(self._program, self._store, (), entry, cid, argument)
        command: Json = {"templateId": world.exact_name(entry.template), "choice": entry.choice}
        command |= {"interfaceId": world.exact_name(entry.interface)} if entry.interface else {}
        command |= {"contractId": f"#{cid.id}"} if cid else {}
        command["argument"] = Codec(world).write(world.argument_type(entry), argument)
        command["actAs"] = list(dict.fromkeys(run.controllers))
        command |= {"readAs": readers} if (readers := self._readers(run)) else {}
        self.commands.append(command | {"ledgerTime": time_text(move.time)})
        if run.ok is True:
            created = [node.contract.id.id for node in run.actions if type(node) is Create]
            self._ids |= zip(move.makes, created, strict=False)
            self._store.commit(run.effects)


def commands_of(program: Program, outline: Outline) -> list[Json]:
    """Each is submitted by the parties that it needs. Nothing says yet that they succeed."""
    ledger = _Ledger(program, outline)
    for move in outline.moves:
        ledger.submit(move)
    return ledger.commands


def after_set_up(program: Program, run: Json, set_up: int) -> Json | None:
    """The rest of a history, as a scenario from what its first commands leave. None if one of those fails."""
    world, codec = program.world, Codec(program.world)
    runs = replay(program, run | {"contracts": [], "commands": run["commands"][: set_up + 1]})
    if len(runs) <= set_up or any(each.success is not True for each in runs[:-1]):
        return None
    store = runs[-1].before
    assert store is not None
    contracts = [
        {
            "contractId": f"#{id_}",
            "templateId": world.exact_name(each.template),
            "payload": codec.write(TCon(each.template), each.payload),
        }
        for id_, each in store.active.items()
        if each.template
    ]
    later = run["commands"][set_up:]
    return run | {"contracts": contracts, "commands": later, "nextContractId": f"#{store.next_id}"}
