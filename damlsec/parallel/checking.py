"""Checking a certificate as the commands do: on several processes, and with words for its invariants."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from certs.certificate import Certificate
from damlsec.notation import show_invariant
from damlsec.parallel.mapping import LOST, Lost, Mapper, here
from damlsec.verification.judging import Task, Verification, judge, undecided, verify
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Result


def _judge(plan: Plan, task: Task) -> list[Result]:
    return judge(plan, task, describe=show_invariant)


def check_certificate(plan: Plan, certificate: Certificate, mapper: Mapper = here) -> Verification:
    def judge_all(tasks: Sequence[Task]) -> Iterator[list[Result]]:
        for task, results in zip(tasks, mapper(plan, _judge, tasks, "Checking"), strict=True):
            if isinstance(results, Lost):
                yield [undecided(claim, LOST) for claim in plan.own_claims(task.entry)]
            else:
                yield results

    return verify(plan, certificate, judge_all)
