"""An in-memory ledger for scripts: transactions of several commands, and who may read what."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from damlsec.engine.commands import scenarios
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch
from damlsec.engine.core.failures import Cause, Failure
from damlsec.engine.core.machine import Machine
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger import keys, privacy
from damlsec.engine.values.data import ContractId, Value
from damlsec.lf.syntax import Name
from damlsec.lf.world import CREATE, Entry


class Command(NamedTuple):
    """`owner` is a template or an interface. An exercise with no id and no key is on the contract
    that the command before it created."""

    owner: Name
    choice: str
    argument: Value
    cid: ContractId | None = None
    key: Value = None


class Step(NamedTuple):
    """A command that ran, with the ledger as it was just before."""

    store: Store
    cid: ContractId | None
    run: Summary


@dataclass
class Transaction:
    steps: list[Step] = field(default_factory=list)
    failure: Failure | None = None


class Ledger:
    """It reads as upstream's IDE ledger does: Daml 2 lets any witness of a contract use it, and
    Daml 3 only its stakeholders. Neither lets a contract be used before its time of creation."""

    def __init__(self, program: Program) -> None:
        self.program, self.world = program, program.world
        self.store = Store()
        self.transactions: list[Transaction] = []
        self._witnesses: dict[int, set[str]] = {}
        self._created_at: dict[int, int] = {}

    def contracts(self, parties: Iterable[str], owner: Name) -> list[Contract]:
        """The active contracts of a template or interface in which one of the parties has a stake."""
        names = self.world.implementations(owner) if self.is_interface(owner) else self.world.versions(owner)
        readers = set(parties)
        return [
            contract
            for contract in self.store.active.values()
            if contract.template in names and not readers.isdisjoint(contract.stakeholders)
        ]

    def is_interface(self, name: Name) -> bool:
        return name in self.world.package(name.package).interfaces

    def holder(self, store: Store, template: Name, key: Value) -> ContractId | None:
        return keys.holder(Machine(self.program, store=store), template, key).value

    def submit(
        self, actors: tuple[str, ...], readers: set[str], disclosed: set[int], commands: list[Command]
    ) -> Transaction:
        """All the commands, or none of them."""
        transaction, store = Transaction(), self.store
        self.transactions.append(transaction)
        for command in commands:
            before, store = store, replace(store, active=dict(store.active))
            target = self._target(store, command, transaction)
            if isinstance(target, Failure):
                transaction.failure = target
                return transaction
            run = scenarios.submit(self.program, store, actors, *target, command.argument)
            transaction.steps.append(Step(replace(before), target[1], run))
            transaction.failure = self._unreadable(run, readers, disclosed) or next(iter(run.failures), None)
            if transaction.failure is not None:
                return transaction
            store.commit(run.effects)
        self.store = store
        for step in transaction.steps:
            self._note(step.run)
        return transaction

    def _target(
        self, store: Store, command: Command, so_far: Transaction
    ) -> tuple[Entry, ContractId | None] | Failure:
        owner, choice, _, cid, key = command
        if choice == CREATE:
            return Entry(owner, CREATE), None
        if key is not None:
            cid = self.holder(store, owner, key)
            if cid is None:
                return Failure(Cause.KEY_NOT_FOUND, None)
        cid = cid or so_far.steps[-1].run.result
        if not self.is_interface(owner):
            return Entry(owner, choice), cid
        contract = store.active.get(cid.id)
        if contract is None or not self.world.instance(contract.template, owner):
            return Failure(Cause.NOT_FOUND, None)
        return Entry(contract.template, choice, owner), cid

    def _unreadable(self, run: Summary, readers: set[str], disclosed: set[int]) -> Failure | None:
        for node, _ in privacy.seen(run.effects):
            if type(node) in (Fetch, Exercise) and (id_ := node.contract.id.id) in self.store.active:
                if id_ in disclosed:
                    continue
                if readers.isdisjoint(self._witnesses[id_]) or self._created_at[id_] > self.store.time:
                    return Failure(Cause.NOT_FOUND, node.location, f"{node.contract.template} is not visible")
        return None

    def _note(self, run: Summary) -> None:
        for node, above in privacy.seen(run.effects):
            if type(node) is Create:
                self._witnesses[node.contract.id.id] = set(node.contract.stakeholders)
                self._created_at[node.contract.id.id] = self.store.time
            if type(node) in (Create, Fetch, Exercise) and self.world.main.lf.major == 1:
                self._witnesses[node.contract.id.id].update(above, privacy.informees(node))
