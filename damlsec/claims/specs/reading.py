"""The clauses of one declaration, read against one summary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from certs.terms import Bool, any_, not_
from damlsec.claims.session import Session
from damlsec.claims.specs.coerced_ids import Ties
from damlsec.claims.specs.core import WITNESSES, Core, Digests
from damlsec.claims.specs.evaluation import Evaluation
from damlsec.claims.specs.functions import Actions
from damlsec.claims.specs.runs import Run, set_of
from damlsec.claims.specs.types import BOOL
from damlsec.engine.commands.codec import Codec
from damlsec.engine.commands.summary import Mode, Summary
from damlsec.engine.values.data import Erased, List, Value
from damlsec.engine.values.inputs import Inputs
from damlsec.engine.values.origins import Origin, Source
from damlsec.errors import BadInput
from damlsec.lf.syntax import Type
from damlsec.lf.world import CALL

MAX_STEPS, MAX_STEPS_IN_ALL = 1_000_000, 50_000_000
Params = Sequence[tuple[str, Type]]
"""Those that are not fixed, in the order of their first use."""


@dataclass(frozen=True, slots=True)
class Reading:
    """`unreadable` is that some view that the clauses read fails. With `evaluation` None, it always does."""

    evaluation: Evaluation | None
    unreadable: Bool

    def values(self, cores: Sequence[Core]) -> list[Any]:
        return [self.evaluation.value(core) for core in cores] if self.evaluation else [False]


class Reader:
    def __init__(self, session: Session) -> None:
        self.session, self.world, self.digests = session, session.world, Digests(session.world)
        self._built: WeakKeyDictionary[Summary, dict[Any, Any]] = WeakKeyDictionary()
        self._steps = MAX_STEPS
        self.ties = Ties()
        """Those of all the invariants of the same specs, since a proof may use any."""

    def share_steps(self, claims: int) -> None:
        """However many claims a spec makes, reading them all takes a bounded time."""
        self._steps = min(MAX_STEPS, MAX_STEPS_IN_ALL // max(claims, 1))

    def evaluation(self, summary: Summary) -> Evaluation:
        return Evaluation(self.run(summary), self._steps, ties=self.ties)

    def run(self, summary: Summary) -> Run:
        return Run(self.session.program, self.digests, summary, self._built.setdefault(summary, {}))

    def params(self, summary: Summary, params: Params) -> list[tuple[str, Type, Value]]:
        """The values of a rule's parameters. An id among them may be that of a contract that the run creates.

        A scenario made for the same rule under other names gives them in the same order.
        """
        if summary.mode is not Mode.CONCRETE:
            inputs = Inputs(self.world, summary.bound, may_be_local=True)
            return [
                (name, t, inputs.value(t, Origin(Source.PARAMETER, str(n + 1))))
                for n, (name, t) in enumerate(params)
            ]
        given = summary.params or {}
        if params and (type(given) is not dict or len(given) != len(params)):
            raise BadInput(f"a run lacks a value for the parameter {params[0][0]}")
        by_name = all(name in given for name, _ in params)
        values = [given[name] for name, _ in params] if by_name else given.values()
        return [(name, t, Codec(self.world).read(t, v)) for (name, t), v in zip(params, values, strict=True)]

    def _leaf(self, run: Run, op: str, type_: Type) -> Erased:
        summary = run.summary
        if op in ("now", "controllers"):
            return summary.now if op == "now" else set_of(summary.controllers)
        value = summary.argument if op == "arg" else summary.result
        if summary.entry.choice == CALL:
            return value
        choice = self.world.choice(summary.entry)
        return run.upgraded(value, choice.arg_type if op == "arg" else choice.result_type, type_)

    def read(self, summary: Summary, cores: Sequence[Core], params: Params = ()) -> Reading:
        """The root's contract must exist, and clauses that read an outcome need a run that can succeed."""
        run, reads = self.run(summary), frozenset[Any]().union(*[core.reads for core in cores])
        given: dict[Any, Value] = {
            ("param", (n, t)): v for n, (_, t, v) in enumerate(self.params(summary, params))
        }
        unreadable: list[Bool] = []
        for read in reads:
            if isinstance(read, Actions):
                items, fails = run.actions(read, WITNESSES in reads)
                given["actions", read] = List(items)
                unreadable.append(fails)
            elif isinstance(read, tuple) and read[0] == "this":
                given[read], readable = run.this(read[1], WITNESSES in reads)
                if readable is False:
                    return Reading(None, True)
                unreadable.append(not_(readable))
            elif isinstance(read, tuple):
                given[read] = self._leaf(run, *read)
        evaluation = Evaluation(run, self._steps, given, ties=self.ties.for_claim(cores))
        conditions = [core for core in cores if core.type == BOOL]
        if conditions:
            unreadable.append(evaluation.view_fails_in_turn(conditions))
        return Reading(evaluation, any_(unreadable))
