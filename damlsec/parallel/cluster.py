"""Running the same tasks on a Dask cluster."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from hashlib import sha256
from pickle import dumps
from typing import Any

from certs.certificate import SpecText
from damlsec.claims.session import Session
from damlsec.engine.memory import forget
from damlsec.errors import BadInput
from damlsec.lf.dar import read_dar
from damlsec.lf.world import World
from damlsec.parallel.workers import Function, attempt, gather, longest_first
from damlsec.verification.judging import Lost, Mapper
from damlsec.verification.plan import Plan, Request
from damlsec.version import VERSION

_CONNECT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class _Recipe:
    """All that a worker needs to make the plan again."""

    version: str
    archives: tuple[bytes, ...]
    request: Request
    author_specs: tuple[SpecText, ...]


_plans: dict[str, Plan] = {}
_one_at_a_time = threading.Lock()
"""The table of terms belongs to the process, so a worker's threads take turns."""


def _keep(recipe: _Recipe) -> _Recipe:
    return recipe


def _run(key: str, recipe: _Recipe, function: Function, task: Any) -> tuple[Any, Exception | None]:
    if recipe.version != VERSION:
        return None, BadInput(f"a worker has DamlSec {VERSION}, and this is {recipe.version}")
    with _one_at_a_time:
        if key not in _plans:
            _plans.clear()
            forget()
            dar, *others = map(read_dar, recipe.archives)
            plan = Plan(Session(World(dar, others)), recipe.request, recipe.author_specs)
            plan.prepare()
            _plans[key] = plan
        return attempt(function, _plans[key], task)


def _remote(address: str, plan: Plan, function: Function, tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise BadInput("--scheduler needs Dask: install DamlSec with the `cluster` extra") from None
    archives = tuple([dar.archive for dar in (plan.world.dar, *plan.world.others)])
    recipe = _Recipe(VERSION, archives, plan.request, plan.author_specs)
    key = sha256(dumps(recipe)).hexdigest()
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"no Dask scheduler answers at {address}") from error
    with client:
        shared, executor = client.submit(_keep, recipe, key=f"damlsec-{key}"), client.get_executor(pure=False)
        places = {
            executor.submit(_run, key, shared, function, tasks[p]): p for p in longest_first(plan, tasks)
        }
        for future in as_completed(places):
            is_lost = isinstance(future.exception(), KilledWorker)
            yield places[future], (Lost(), None) if is_lost else future.result()


def mapper(address: str) -> Mapper:
    def run(plan: Plan, function: Function, tasks: Sequence[Any], title: str) -> list[Any]:
        return gather(plan, title, len(tasks), _remote(address, plan, function, tasks))

    return run
