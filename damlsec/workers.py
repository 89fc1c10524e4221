"""Running one task for each choice on several cores."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from damlsec.conditions.plan import Plan
from damlsec.conditions.verification import Mapper, here

_inherited: list[Plan] = []
_FEWEST_TASKS = 40


def _run(function: Callable[[Plan, Any], Any], task: Any) -> Any:
    return function(_inherited[0], task)


def mapper(jobs: int) -> Mapper:
    """Workers are forked, so they start with the plan's summaries and assets."""

    def forked(
        plan: Plan, function: Callable[[Plan, Any], Any], tasks: Sequence[Any], title: str
    ) -> Iterable[Any]:
        if jobs == 1 or len(tasks) < _FEWEST_TASKS or "fork" not in multiprocessing.get_all_start_methods():
            yield from here(plan, function, tasks, title)
            return
        _inherited[:] = [plan]
        with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork")) as pool:
            futures = [pool.submit(_run, function, task) for task in tasks]
            for done, future in enumerate(futures):
                plan.session.progress(title, done, len(tasks))
                yield future.result()

    return forked
