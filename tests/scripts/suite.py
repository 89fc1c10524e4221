"""Runs the scripts of one DAR, and holds each command that they submit against its summaries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from hashlib import sha256

from damlsec.drafting.session import GuessingSession
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.ordering import rank
from damlsec.lf.syntax import Dar
from damlsec.lf.world import Entry, World
from tests.scripts.claims import SHOWN, Claims
from tests.scripts.ledger import Step, Transaction
from tests.scripts.runner import Runner, scripts_of
from tests.support.admits import Fit, admits, unchecked_run

NO_SUMMARY = "NO_SUMMARY"


@dataclass
class Report:
    """`fits` counts distinct commands, by bound and by the name of their `Fit`.

    `claims` counts evaluations of a claim on a command, and `broken` the claims that some command
    breaks, by their verdict.
    """

    scripts: int = 0
    transactions: int = 0
    rejected: int = 0
    commands: int = 0
    claims: int = 0
    broken: Counter[str] = field(default_factory=Counter)
    choices: set[Entry] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)
    fits: Counter[tuple[int | None, str]] = field(default_factory=Counter)
    notes: Counter[tuple[int | None, str, str, str]] = field(default_factory=Counter)
    contradictions: list[str] = field(default_factory=list)


class Suite:
    def __init__(
        self, dar: Dar, bounds: Sequence[int | None] = (None, 2), choices: str = "*", claims: bool = True
    ) -> None:
        self._session = GuessingSession(World(dar))
        self.program = self._session.program
        self._claims = Claims(self._session) if claims else None
        self.report = Report()
        self._bounds, self._choices = bounds, choices
        self._runner = Runner(self.program)
        self._histories: set[bytes] = set()

    def run(self, scripts: str = "*") -> Report:
        report = self.report
        for name in scripts_of(self.program.world):
            if not fnmatchcase(str(name), scripts):
                continue
            failure, transactions = self._runner.run(name)
            report.scripts += 1
            report.transactions += len(transactions)
            report.rejected += sum(each.failure is not None for each in transactions)
            if failure is not None:
                report.failed[str(name)] = failure
            for number, step in self._new_steps(transactions):
                if fnmatchcase(str(step.run.entry), self._choices):
                    self._check(f"{name}, transaction {number}, {step.run.entry}", step)
        for broken in self._claims.verdicts() if self._claims else ():
            report.broken[broken.verdict.value] += 1
            if broken.verdict in SHOWN:
                report.contradictions.append(f"{broken.where}: {broken.claim.name} is {broken.verdict.value}")
            else:
                report.notes[None, broken.verdict.value, str(broken.claim.entry), broken.claim.name] += 1
        return report

    def _new_steps(self, transactions: list[Transaction]) -> Iterator[tuple[int, Step]]:
        """Scripts share their set-up. The same command after the same history is checked once."""
        history = sha256()
        for number, transaction in enumerate(transactions, 1):
            for step in transaction.steps:
                command = step.run.entry, step.cid and step.cid.id, rank(step.run.argument), step.store.time
                history.update(repr(command).encode())
                if history.digest() not in self._histories:
                    self._histories.add(history.digest())
                    yield number, step
            history.update(bytes([transaction.failure is None]))

    def _check(self, where: str, step: Step) -> None:
        report, entry = self.report, step.run.entry
        report.commands += 1
        report.choices.add(entry)
        command = step.cid, step.run.argument
        run = step.run if step.run.ok is True else unchecked_run(self.program, step.store, step.run, *command)
        if self._claims is not None:
            report.claims += self._claims.evaluate(where, replace(run, before=step.store))
        for bound in self._bounds:
            try:
                summary = self._session.summary(entry, bound)
            except Unsupported as reason:
                fit, detail = NO_SUMMARY, str(reason)
            else:
                admission = admits(self.program, step.store, summary, *command, run)
                fit, detail = admission.fit.name, admission.detail
            report.fits[bound, fit] += 1
            if fit == Fit.CONTRADICTED.name:
                report.contradictions.append(f"{where}, bound {bound}: {detail}")
            elif fit != Fit.DETERMINED.name:
                report.notes[bound, fit, str(entry), detail] += 1
