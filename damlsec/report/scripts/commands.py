"""The statements of one history's test."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from certs.terms import Int
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch
from damlsec.engine.values.data import Value
from damlsec.histories.actors import History
from damlsec.histories.values import with_ids
from damlsec.lf.syntax import TCon
from damlsec.lf.world import CREATE, World
from damlsec.report.model import Script
from damlsec.report.scripts.expressions import Expressions, Unwritable, label, quoted


def _ids_in(value: Value) -> set[Int]:
    found: set[Int] = set()

    def note(id_: Int) -> Int:
        found.add(id_)
        return id_

    with_ids(value, note)
    return found


def _left_by(run: Summary, *kinds: type) -> list[Contract]:
    """The contracts of some kinds of action that are still active after a run."""
    if run.ok is not True:
        return []
    gone = {node.contract.id.id for node in run.actions if type(node) is Exercise and node.consuming}
    found = {node.contract.id.id: node.contract for node in run.actions if type(node) in kinds}
    return [contract for id_, contract in found.items() if id_ not in gone]


def _mentioned(run: Summary) -> set[Int]:
    payloads = tuple([each.payload for each in _left_by(run, Create)])
    return _ids_in((run.target, run.argument, payloads))


class _Test:
    """Daml 3 has `trySubmit` and options for a submission. Earlier SDKs have `submitMulti`."""

    def __init__(self, world: World) -> None:
        self._world, self._is_daml_3 = world, world.main.lf.major > 1
        self.values = Expressions(world)
        self.lines: list[str] = []
        self._time: Int | None = None

    def _parties(self, parties: Iterable[str]) -> str:
        return f"[{', '.join(map(self.values.party, parties))}]"

    def _command(self, run: Summary) -> str:
        entry, values = run.entry, self.values
        argument = values.write(self._world.argument_type(entry), run.argument)
        if run.target is None or entry.choice == CREATE:
            return f"(createCmd {argument})"
        if run.target.id not in values.contracts:
            raise Unwritable("it exercises a contract that never existed")
        target = f"c{run.target.id}"
        if entry.interface:
            target = f"(toInterfaceContractId @{values.qualified(entry.interface)} {target})"
        return f"(exerciseCmd {target} {argument})"

    def _submission(self, verb: str, run: Summary, command: Json) -> str:
        """`verb` is Daml 3's. The ledger's clock is set first."""
        if run.now != self._time:
            assert isinstance(run.now, int)
            self._time = run.now
            self.lines.append(f"setTime {self.values.time(run.now)}")
        actors, readers = self._parties(command["actAs"]), self._parties(command.get("readAs", ()))
        if len(command["actAs"]) == 1 and readers == "[]":
            submitters = actors[1:-1]
        elif self._is_daml_3:
            submitters = f"(actAs {actors} <> readAs {readers})"
        else:
            verb, submitters = verb.replace("submit", "submitMulti"), f"{actors} {readers}"
        return f"{verb} {submitters} {self._command(run)}"

    def _query(self, contract: Contract) -> str:
        """The contracts with this payload. A field is not compared if it has an id with no variable."""
        name, values = contract.template, self.values
        assert name is not None
        members = zip(self._world.members(TCon(name)), contract.payload.fields, strict=True)
        fields = {
            field: values.write(type_, v) if _ids_in(v) <= values.contracts.keys() else f"it.{label(field)}"
            for (field, type_), v in members
        }
        reader = values.party(contract.signatories[0])
        return f"queryFilter {reader} (\\it -> it == {values.record(name, fields)})"

    def _name(self, contract: Contract) -> None:
        """Give a variable to a contract that a choice has made."""
        assert contract.template is not None
        id_, named = contract.id.id, self.values.contracts
        others = ", ".join([f"c{other}" for other, name in named.items() if name == contract.template])
        self.lines.append(f"found{id_} <- {self._query(contract)}")
        head = self.values.within("DA.List", "head")
        self.lines.append(f"let c{id_} = {head} [cid | (cid, _) <- found{id_}, notElem cid [{others}]]")
        named[id_] = contract.template

    def prepare(self, run: Summary, command: Json, wanted: set[Int]) -> None:
        """A command that must succeed. `wanted` are the ids that later commands mention."""
        submission, made = self._submission("submit", run, command), _left_by(run, Create)
        if run.entry.choice == CREATE:
            self.lines.append(f"c{made[0].id.id} <- {submission}")
            self.values.contracts[made[0].id.id] = run.entry.template
            return
        self.lines.append(f"_ <- {submission}")
        for contract in made:
            if contract.id.id in wanted:
                self._name(contract)

    def conclude(self, run: Summary, command: Json) -> None:
        """The last command, in a form that fails for as long as it does what it did."""
        if run.success is not True:
            submission = self._submission("submit", run, command)
            self.lines += ["-- The bug: this command fails.", f"_ <- {submission}", "pure ()"]
        elif not self._is_daml_3:
            submission = self._submission("submitMustFail", run, command)
            self.lines += [
                "-- The bug: this command succeeds. If your fix changes its result, assert that.",
                submission,
            ]
        else:
            submission = self._submission("trySubmit", run, command)
            self.lines += [
                "-- The bug: this command succeeds, and leaves these contracts.",
                f"outcome <- {submission}",
            ]
            left = _left_by(run, Create, Exercise, Fetch)
            self.lines += [f"left{each.id.id} <- {self._query(each)}" for each in left]
            is_refused = f"{self.values.within('DA.Either', 'isLeft')} outcome"
            differs = " || ".join([is_refused, *[f"null left{each.id.id}" for each in left]])
            self.lines.append(f'assertMsg "The bug is still there" ({differs})')


def script_of(world: World, history: History, runs: Sequence[Summary]) -> Script:
    """`runs` are the history's, replayed."""
    test, commands = _Test(world), history.run["commands"]
    wanted = {id_ for run in runs for id_ in _mentioned(run)}
    try:
        for run, command in zip(runs[:-1], commands, strict=False):
            test.prepare(run, command, wanted)
        test.conclude(runs[-1], commands[-1])
    except Unwritable as reason:
        return Script((), (), str(reason))
    parties = [
        f"{variable} <- allocateParty {quoted(name)}" for name, variable in test.values.parties.items()
    ]
    return Script(tuple(sorted(test.values.imports)), (*parties, *test.lines), None)
