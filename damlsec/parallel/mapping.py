"""How work on many choices is handed out, whether it runs here or elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Reason, ReasonKind, Result

Mapper = Callable[[Plan, Callable[[Any, Any], Any], Sequence[Any], str], Iterable[Any]]
"""Applies a function to each task, somewhere, and gives the results in order."""

Tell = Callable[[Plan, Result], Result]
"""Adds a report's details to a result, in the process that judged it."""

AGAIN = "Retrying"
"""The title of tasks that must not run in the main process, since they may have killed a worker."""

LOST = Reason(
    ReasonKind.CRASH, "the process that worked on it died", "give it more memory, or use fewer --jobs"
)


class Lost:
    """What a `Mapper` gives for a task whose worker keeps dying."""


def untold(_: Plan, result: Result) -> Result:
    return result


def here(plan: Plan, function: Callable[[Plan, Any], Any], tasks: Sequence[Any], title: str) -> Iterable[Any]:
    """The `Mapper` that runs each task in this process."""
    for done, task in enumerate(tasks):
        plan.session.progress(title, done, len(tasks))
        yield function(plan, task)
