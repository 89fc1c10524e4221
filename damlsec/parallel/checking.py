"""Checking a certificate as the commands do: on several processes, and with words for its invariants."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from certs.certificate import Certificate, Proof
from damlsec.notation import show_invariant
from damlsec.parallel.mapping import LOST, Lost, Mapper, Tell, here, untold
from damlsec.verification.judging import Task, Verification, judge, undecided, verify
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Result


def _judge(tell: Tell, plan: Plan, task: Task) -> list[Result]:
    return [tell(plan, result) for result in judge(plan, task, describe=show_invariant)]


def _weight(task: Task) -> int:
    return sum([len(each.steps) for each in task.records.values() if isinstance(each, Proof)])


def check_certificate(
    plan: Plan, certificate: Certificate, mapper: Mapper = here, tell: Tell = untold
) -> Verification:
    """The choices with the longest proofs start first."""

    def judge_all(tasks: Sequence[Task]) -> Iterator[list[Result]]:
        ordered = sorted(tasks, key=_weight, reverse=True)
        outcomes = mapper(plan, partial(_judge, tell), ordered, "Checking")
        judged = {task.entry: results for task, results in zip(ordered, outcomes, strict=True)}
        for task in tasks:
            if isinstance(results := judged[task.entry], Lost):
                results = [undecided(claim, LOST) for claim in plan.own_claims(task.entry)]
            yield results

    return verify(plan, certificate, judge_all)
