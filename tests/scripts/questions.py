"""The answers to what a script asks, apart from submissions and exceptions."""

from __future__ import annotations

import re
from hashlib import sha256

from damlsec.engine.core.effects import Contract
from damlsec.engine.core.machine import Machine
from damlsec.engine.ledger import interfaces, upgrades
from damlsec.engine.values.data import NONE, UNIT, List, Optional, Record, Value
from damlsec.engine.values.ordering import rank
from damlsec.lf.syntax import Name, TCon
from tests.scripts.ledger import Ledger
from tests.scripts.library import Library, named_by, optional

_USER_ID = re.compile(r"[a-zA-Z0-9@^$.!`\-#+'~_|:]{1,128}")


class ScriptFailed(Exception):
    """`thrown` is the Daml exception, if a script can catch it."""

    def __init__(self, message: str, thrown: Value = None) -> None:
        super().__init__(message)
        self.thrown = thrown


class Questions:
    """Each method is named as the question that it answers, and takes its payload."""

    def __init__(self, ledger: Ledger, library: Library) -> None:
        self._ledger, self._library = ledger, library
        self._parties: dict[str, str] = {}
        self._users: dict[str, tuple[Record, list[Value]]] = {}

    def GetTime(self, _: Value) -> Value:
        return self._ledger.store.time

    def SetTime(self, request: Record) -> Value:
        self._ledger.store.time = request["time"]
        return UNIT

    def Sleep(self, _: Value) -> Value:
        return UNIT

    def AllocateParty(self, request: Record) -> Value:
        name, party = request.fields[0], request["idHint"]
        if party in self._parties:
            raise ScriptFailed(f"the party {party} is allocated twice")
        if not party:
            suffix = sha256(str(len(self._parties)).encode()).hexdigest()[:8]
            is_plain = "displayName" in request.layout.labels and name not in self._parties
            party = name if is_plain and name else f"{name or 'party'}-{suffix}"
        self._parties[party] = name
        return party

    def ListKnownParties(self, _: Value) -> Value:
        details = (
            self._library.record("PartyDetails", party=party, displayName=optional(name), isLocal=True)
            for party, name in self._parties.items()
        )
        return List(tuple(details))

    # Contracts

    def _found(self, request: Record) -> tuple[Name, list[Contract]]:
        """A query has its parties first, then its template or interface, and then any contract id."""
        parties, owner = request.fields[0], named_by(request.fields[1])
        found = self._ledger.contracts(parties.items if type(parties) is List else [parties], owner)
        if "cid" in request.layout.labels:
            found = [contract for contract in found if contract.id.id == request["cid"].id]
        return owner, found

    def _machine(self) -> Machine:
        return Machine(self._ledger.program, store=self._ledger.store)

    def _payload(self, name: Name, contract: Contract) -> Value:
        payload = contract.payload
        if contract.template != name:
            payload = upgrades.convert(self._machine(), payload, TCon(name))
        return self._library.any_template(name, payload)

    def _view(self, interface: Name, contract: Contract) -> Optional:
        m = self._machine()
        return optional(
            m.scope(True, lambda: interfaces.view(m, (interface, interfaces.pack(contract)))).value
        )

    def QueryACS(self, request: Record) -> Value:
        name, found = self._found(request)
        return List(tuple(self._library.tuple(each.id, self._payload(name, each)) for each in found))

    def QueryContractId(self, request: Record) -> Value:
        name, found = self._found(request)
        if not found:
            return NONE
        payload = self._payload(name, found[0])
        if "continue" in request.layout.labels:
            return optional(payload)
        return optional(self._library.tuple(payload, self._library.type_rep(found[0].template), ""))

    def QueryDisclosure(self, request: Record) -> Value:
        found = self._found(request)[1]
        return optional(self._library.tuple(self._library.type_rep(found[0].template), "")) if found else NONE

    def QueryContractKey(self, request: Record) -> Value:
        name, found = self._found(request)
        cid = self._ledger.holder(self._ledger.store, name, request["key"].fields[0].value)
        pairs = (
            self._library.tuple(c.id, self._payload(name, c)) for c in found if cid and c.id.id == cid.id
        )
        return optional(next(pairs, None))

    def QueryInterface(self, request: Record) -> Value:
        name, found = self._found(request)
        return List(tuple(self._library.tuple(each.id, self._view(name, each)) for each in found))

    def QueryInterfaceContractId(self, request: Record) -> Value:
        name, found = self._found(request)
        return self._view(name, found[0]) if found else NONE

    # Users

    def ValidateUserId(self, request: Record) -> Value:
        return NONE if _USER_ID.fullmatch(request.fields[0]) else optional("the user id is not valid")

    def CreateUser(self, request: Record) -> Value:
        id_ = request["user"]["userId"].fields[0]
        if id_ in self._users:
            return NONE
        self._users[id_] = request["user"], list(request["rights"].items)
        return optional(UNIT)

    def GetUser(self, request: Record) -> Value:
        found = self._users.get(request["userId"].fields[0])
        return optional(found and found[0])

    def ListAllUsers(self, _: Value) -> Value:
        return List(tuple(self._users[id_][0] for id_ in sorted(self._users)))

    def ListUserRights(self, request: Record) -> Value:
        found = self._users.get(request["userId"].fields[0])
        return optional(found and List(tuple(found[1])))

    def GrantUserRights(self, request: Record) -> Value:
        found = self._users.get(request["userId"].fields[0])
        if found is None:
            return NONE
        new = [right for right in request["rights"].items if rank(right) not in map(rank, found[1])]
        found[1].extend(new)
        return optional(List(tuple(new)))
