"""Running the same tasks on a Dask cluster."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from typing import Any

from certs.certificate import SpecText
from certs.pools import Pool, using
from damlsec.errors import BadInput
from damlsec.host import borrowed_settings, on_large_stack
from damlsec.lf.dar import Shelf, read_dar
from damlsec.lf.syntax import Name
from damlsec.lf.world import World
from damlsec.parallel.mapping import Lost, Mapper
from damlsec.parallel.workers import Function, attempt, gather, longest_first
from damlsec.verification.plan import Plan, Request
from damlsec.version import VERSION

_CONNECT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class _Recipe:
    """All that a worker needs to make the plan again."""

    version: str
    archives: tuple[bytes, ...]
    excluded: frozenset[Name]
    plan_type: type[Plan]
    request: Request
    author_specs: tuple[SpecText, ...]


class _Site:
    """A worker's plan and its pool of terms. Dask keeps it for as long as the call that sent it lasts."""

    def __init__(self, recipe: _Recipe) -> None:
        self.recipe = recipe
        self._pool, self._turn = Pool(), threading.Lock()
        self._plan: Plan | None = None
        weakref.finalize(self, self._pool.close)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the recipe travels to other workers."""
        return _Site, (self.recipe,)

    def _prepared(self) -> Plan:
        if self._plan is None:
            shelf: Shelf = {}
            dar, *others = [read_dar(archive, shelf) for archive in self.recipe.archives]
            plan_type, world = self.recipe.plan_type, World(dar, others, self.recipe.excluded)
            plan = plan_type(plan_type.session_type(world), self.recipe.request, self.recipe.author_specs)
            plan.prepare()
            self._plan = plan
        return self._plan

    def attempt(self, function: Function, task: Any) -> tuple[Any, Exception | None]:
        """A pool is for one thread at a time, so a worker's threads take turns."""
        with self._turn, borrowed_settings(), using(self._pool):
            return on_large_stack(lambda: attempt(function, self._prepared(), task))


def _run(site: _Site, function: Function, task: Any) -> tuple[Any, Exception | None]:
    if site.recipe.version != VERSION:
        return None, BadInput(f"a worker has DamlSec {VERSION}, and this is {site.recipe.version}")
    return site.attempt(function, task)


def _remote(address: str, plan: Plan, function: Function, tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise BadInput("--scheduler needs Dask: install DamlSec with the `cluster` extra") from None
    archives = tuple([dar.archive for dar in (plan.world.dar, *plan.world.others)])
    recipe = _Recipe(VERSION, archives, plan.world.excluded, type(plan), plan.request, plan.author_specs)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"no Dask scheduler answers at {address}") from error
    with client:
        site, executor = client.submit(_Site, recipe, pure=False), client.get_executor(pure=False)
        places = {executor.submit(_run, site, function, tasks[p]): p for p in longest_first(plan, tasks)}
        for future in as_completed(places):
            is_lost = isinstance(future.exception(), KilledWorker)
            yield places[future], (Lost(), None) if is_lost else future.result()


def mapper(address: str) -> Mapper:
    def run(plan: Plan, function: Function, tasks: Sequence[Any], title: str) -> list[Any]:
        return gather(plan, title, len(tasks), _remote(address, plan, function, tasks))

    return run
