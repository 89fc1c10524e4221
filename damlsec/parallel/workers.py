"""Running one task for each choice on several cores."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from certs.errors import Rejected
from certs.terms import term_count
from damlsec.errors import BadInput, InternalError
from damlsec.parallel.mapping import AGAIN, Lost, Mapper, here
from damlsec.verification.plan import Plan

Function = Callable[[Plan, Any], Any]
_FEWEST_TASKS = 24
_LIGHT = 5_000
_TRIES = 2
_MOST_TERMS = 300_000
"""A pool frees no term, so a worker that has built more than these makes way for a new one."""


def longest_first(plan: Plan, tasks: Sequence[Any]) -> list[int]:
    """The places of tasks, each of which starts with its choice."""
    return sorted(range(len(tasks)), key=lambda place: -plan.session.cost(tasks[place][0]))


def attempt(function: Function, plan: Plan, task: Any) -> tuple[Any, Exception | None]:
    """A task's result, or its error in a form that can be sent back."""
    try:
        return function(plan, task), None
    except (BadInput, Rejected, InternalError) as error:
        return None, error
    except MemoryError:
        return Lost(), None
    except Exception:
        return None, RuntimeError(traceback.format_exc(-6))


def in_order(outcomes: Sequence[tuple[Any, Exception | None]]) -> list[Any]:
    """The error that is raised does not depend on which task ended first."""
    for _, error in outcomes:
        if error is not None:
            raise error
    return [result for result, _ in outcomes]


def _leave_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    pid = parent.pid
    while os.getppid() == pid:
        parent.join(1)
    os._exit(1)


def _serve(line: Connection, function: Function, plan: Plan, tasks: Sequence[Any]) -> None:
    gc.freeze()  # or the collector would touch, and so copy, every page shared with the parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    plan.session.progress = lambda *_: None
    full = term_count() + _MOST_TERMS
    while True:
        line.send((attempt(function, plan, tasks[line.recv()]), term_count() > full))


@dataclass(slots=True)
class _Worker:
    """Forked, so that it starts with the plan's summaries and assets."""

    process: BaseProcess
    line: Connection
    place: int = -1

    @staticmethod
    def start(function: Function, plan: Plan, tasks: Sequence[Any]) -> _Worker:
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, function, plan, tasks))
        process.start()
        theirs.close()
        return _Worker(process, ours)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.line.close()


def _forked(plan: Plan, function: Function, tasks: Sequence[Any], jobs: int) -> Iterator[tuple[int, Any]]:
    """A task whose worker dies is tried once more in a new one."""
    queue, deaths = deque(longest_first(plan, tasks)), [0] * len(tasks)
    idle: list[_Worker] = []
    busy: dict[Connection, _Worker] = {}
    try:
        while queue or busy:
            while queue and len(busy) < jobs:
                worker = idle.pop() if idle else _Worker.start(function, plan, tasks)
                busy[worker.line], worker.place = worker, queue.popleft()
                with suppress(OSError):
                    worker.line.send(worker.place)
            for worker in [busy[line] for line in wait(busy)]:  # type: ignore[index]
                try:
                    outcome, is_full = worker.line.recv()
                    if is_full:
                        worker.stop()
                    else:
                        idle.append(worker)
                except (EOFError, OSError):
                    worker.stop()
                    deaths[worker.place] += 1
                    outcome = (Lost(), None) if deaths[worker.place] == _TRIES else None
                del busy[worker.line]
                if outcome is None:
                    queue.appendleft(worker.place)
                else:
                    yield worker.place, outcome
    finally:
        for worker in (*idle, *busy.values()):
            worker.stop()


def gather(plan: Plan, title: str, count: int, finished: Iterator[tuple[int, Any]]) -> list[Any]:
    outcomes: dict[int, Any] = {}
    with closing(finished):  # type: ignore[type-var]
        for place, outcome in finished:
            outcomes[place] = outcome
            plan.session.progress(title, len(outcomes), count)
    return in_order([outcomes[place] for place in range(count)])


def may_fork() -> bool:
    """A fork copies the locks that other threads hold, and a daemonic process may have no children."""
    return (
        "fork" in multiprocessing.get_all_start_methods()
        and threading.active_count() == 1
        and not multiprocessing.current_process().daemon
    )


def mapper(jobs: int) -> Mapper:
    """Ask for more than one job only if `may_fork`."""

    def run(plan: Plan, function: Function, tasks: Sequence[Any], title: str) -> list[Any]:
        is_light = len(tasks) < _FEWEST_TASKS and sum([plan.session.cost(task[0]) for task in tasks]) < _LIGHT
        if jobs == 1 or (is_light and title != AGAIN):
            return list(here(plan, function, tasks, title))
        return gather(plan, title, len(tasks), _forked(plan, function, tasks, jobs))

    return run
