"""Runs a compiled Daml Script: a free monad of questions, each with a continuation.

Daml 3 names a question by a text. Before that it was a constructor, whose payload held the
continuation, and commands were a free applicative.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest.mock import patch

from damlsec.engine.builtins import builtin
from damlsec.engine.core.failures import Cause, Failure
from damlsec.engine.core.functions import native
from damlsec.engine.core.machine import Machine, pure
from damlsec.engine.eval.program import Program, evaluating
from damlsec.engine.values.data import UNIT, List, Record, Value, Values
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import CREATE, World
from tests.scripts.ledger import Command, Ledger, Transaction
from tests.scripts.library import Library, constructor, named_by, optional
from tests.scripts.questions import Questions, ScriptFailed

_CASTS = ("dangerousCast", "fromLedgerValue", "castCatchPayload")
_OLD_NAMES = {"Query": "QueryACS", "AllocParty": "AllocateParty"}
_PAIR_UP = native(2, lambda _, operands: operands)


class Result(NamedTuple):
    """`failure` is None if the script passed."""

    failure: str | None
    transactions: list[Transaction]


class _OffLedger(Machine):
    """Evaluates the script's own code."""


def scripts_of(world: World) -> list[Name]:
    """The main package's values of a type `Script a`, which are what `daml test` runs."""
    values = world.main.values
    return [
        name
        for name in sorted(values)
        if not name.name.startswith("$")
        and isinstance(type_ := values[name].type, TCon)
        and (type_.name.module.startswith("Daml.Script") and type_.name.name == "Script")
    ]


@contextmanager
def _script_builtins(major: int) -> Iterator[None]:
    """Off the ledger a contract id has a text. A script can also read all of a failure status."""

    def id_text(m: Machine, operands: Values) -> Value:
        return optional(f"00{operands[0].id:064x}" if type(m) is _OffLedger else None)

    def fail_with_status(m: Machine, operands: Values) -> Value:
        m.fail(Cause.STATUS, operands)

    with ExitStack() as patches:
        for name, run in (("CONTRACT_ID_TO_TEXT", id_text), ("FAIL_WITH_STATUS", fail_with_status)):
            patches.enter_context(patch.object(builtin(name, major).code, "run", run))
        yield


def _failed(what: str, failure: Failure) -> ScriptFailed:
    place = failure.location and f" at {failure.location.module}:{failure.location.line + 1}"
    detail = failure.detail[2] if failure.cause is Cause.STATUS else failure.detail
    return ScriptFailed(f"{what}{place or ''}: {failure.cause.value}: {detail}", failure.thrown)


class Runner:
    def __init__(self, program: Program) -> None:
        self.program, self.library = program, Library(program.world)
        for package in program.world.packages.values():
            for name in package.values:
                if name.name in _CASTS and name.module.startswith("Daml.Script"):
                    program.values[name] = native(1, pure)

    def run(self, name: Name) -> Result:
        """Run a script on an empty ledger."""
        session = Session(Ledger(self.program), self.library)
        try:
            with _script_builtins(self.program.world.main.lf.major), evaluating():
                session.script(session.pure(lambda m: self.program.value(m, name)))
        except (ScriptFailed, Unsupported) as error:
            return Result(f"{error} {error.__cause__ or ''}".strip(), session.ledger.transactions)
        return Result(None, session.ledger.transactions)


class Session:
    """One script's ledger, parties and users."""

    def __init__(self, ledger: Ledger, library: Library) -> None:
        self.ledger, self.library = ledger, library
        self.questions = Questions(ledger, library)

    def pure(self, body: Callable[[Machine], Value]) -> Value:
        m = _OffLedger(self.ledger.program, store=self.ledger.store)
        m.tries = 1
        outcome = m.scope(True, lambda: body(m))
        if outcome.ok is not True:
            raise _failed("the script fails", outcome.failures[0])
        return outcome.value

    def call(self, function: Value, argument: Value) -> Value:
        return self.pure(lambda m: m.apply(function, (argument,)))

    def script(self, script: Record) -> Value:
        return self.free(self.call(script["runScript"], UNIT)).fields[0]

    def free(self, free: Value) -> Value:
        while (step := constructor(free))[0] == "Free":
            if type(step[1]) is Record:
                question = step[1].fields[0]
                free = self.call(
                    question["continue"], self.answer(question["commandName"], question["payload"])
                )
            else:
                free = self.old_step(*constructor(step[1]))
        return step[1]

    def answer(self, question: str, request: Value) -> Value:
        if question == "Submit":
            return List(tuple(self.submission(each) for each in request["submissions"].items))
        if question == "Throw":
            raise ScriptFailed(f"the script throws {request['exc'].value.fields}", request["exc"])
        if question == "Catch":
            try:
                return self.library.variant("Either", "Right", self.script(self.call(request["act"], UNIT)))
            except ScriptFailed as failed:
                if failed.thrown is None:
                    raise
                return self.library.variant("Either", "Left", failed.thrown)
        if not hasattr(self.questions, question):
            raise ScriptFailed(f"the harness does not answer {question}")
        return getattr(self.questions, question)(request)

    # Submissions

    def commands(self, command: Value) -> list[Command]:
        kind, fields = constructor(command)
        if kind in ("Create", "CreateAndExercise"):
            template = fields.fields[0].fields[0]
            create = Command(template.type.name, CREATE, template.value)
            return [create] if kind == "Create" else [create, self.exercise(create.owner, fields.fields[1])]
        exercise = self.exercise(named_by(fields["tplId"]), fields["argE"])
        if kind == "Exercise":
            return [exercise._replace(cid=fields["cId"])]
        return [exercise._replace(key=fields["keyE"].fields[0].value)]

    def exercise(self, owner: Name, any_choice: Record) -> Command:
        """A choice is named as its argument's type. An interface's may be wrapped, under its own name."""
        argument = any_choice.fields[0]
        if not isinstance(argument.type, TCon):
            raise ScriptFailed(f"the harness does not read a choice of type {argument.type}")
        return Command(owner, argument.type.name.name, argument.value)

    def submit(self, request: Record, prefix: str, commands: list[Command], must: bool | None) -> Transaction:
        """`must` is whether the submission has to succeed, has to fail, or may do either."""
        fields = {
            label.removeprefix(prefix).lower(): value
            for label, value in zip(request.layout.labels, request.fields, strict=True)
        }
        actors = (
            (fields["actas"]["hd"], *fields["actas"]["tl"].items) if "actas" in fields else (fields["party"],)
        )
        readers, disclosures = (fields.get(label, List(())).items for label in ("readas", "disclosures"))
        disclosed = {each["contractId"].id for each in disclosures}
        transaction = self.ledger.submit(actors, {*actors, *readers}, disclosed, commands)
        if must is True and transaction.failure is not None:
            raise _failed(f"{commands[0].owner}.{commands[0].choice} fails", transaction.failure)
        if must is False and transaction.failure is None:
            raise ScriptFailed(f"{commands[0].owner}.{commands[0].choice} succeeds, and should not")
        return transaction

    def tree(self, transaction: Transaction) -> Value:
        return self.library.tree(tuple(step.run.effects[0] for step in transaction.steps))

    def submission(self, request: Record) -> Value:
        library = self.library
        commands = [part for each in request["sCommands"].items for part in self.commands(each["command"])]
        must = {"MustSucceed": True, "MustFail": False}.get(constructor(request["sErrorBehaviour"])[0])
        transaction = self.submit(request, "s", commands, must)
        if transaction.failure is not None:
            return library.variant("Either", "Left", library.submit_error(transaction.failure))
        results = tuple(
            library.variant(
                "CommandResult", "ExerciseResult" if step.cid else "CreateResult", step.run.result
            )
            for step in transaction.steps
        )
        return library.variant("Either", "Right", library.tuple(List(results), self.tree(transaction)))

    # Before Daml 3

    def old_step(self, question: str, request: Value) -> Value:
        if question.startswith("Submit"):
            return self.old_submission(question, request)
        if question == "Catch":
            return self.call(request["continue"], self.old_catch(request))
        answer = self.answer(_OLD_NAMES.get(question, question), request)
        return self.call(request["continue"] if type(request) is Record else request, answer)

    def old_catch(self, request: Record) -> Value:
        try:
            return self.free(self.call(request["act"], UNIT)).fields[0]
        except ScriptFailed as failed:
            if failed.thrown is None or not (handler := self.call(request["handle"], failed.thrown)).present:
                raise
            return handler.value

    def old_submission(self, question: str, request: Record) -> Value:
        chain, rest = [], constructor(request["commands"].fields[0])
        while rest[0] == "Ap":
            command, remainder = self.call(rest[1], _PAIR_UP)
            chain.append((self.commands(command), constructor(command)[1].fields[-1]))
            rest = constructor(remainder)
        commands = [part for parts, _ in chain for part in parts]
        transaction = self.submit(request, "", commands, question != "SubmitMustFail")
        if question != "Submit":
            return self.call(request["continue"], UNIT if transaction.failure else self.tree(transaction))
        result, steps = rest[1], list(transaction.steps)
        for parts, continuation in reversed(chain):
            result = self.call(result, self.call(continuation, steps[-1].run.result))
            del steps[-len(parts) :]
        return result
