"""Programs that use the library as a host would, and print what they saw: `python -m ... NAME [ARGUMENT]`.

This imports nothing from `tests.support`, which would open a call.
"""

import gc
import importlib
import json
import multiprocessing
import os
import pkgutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType

import damlsec
from assembler import assemble
from damlsec.calls import library_call
from damlsec.engine.values.data import Node

ROOT = Path(__file__).parents[2]
BUGGY, FIXED = (ROOT / "examples/bank" / f"{name}.dar" for name in ("buggy", "fixed"))
PRODUCT = ("certs", "checker", "spec_lang", "damlsec")
OPTIONS = damlsec.Options(solvers=False, jobs=2)


@contextmanager
def assembled(source):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "main.dar").write_bytes(assemble(source, "2.1", "main"))
        yield path


def with_loops():
    return assembled((ROOT / "tests/fixtures/loops/merge_right.lf").read_text("utf-8"))


def with_many_choices():
    """Enough of them for workers to be worth starting."""
    choices = [f"choice C{n} {{ n : Int }}, controllers [this.p] to assert (arg.n > {n});" for n in range(30)]
    return assembled(
        f"module M {{ template T {{ p : Party }} where {{ signatories [this.p]; {''.join(choices)} }}; }}"
    )


def counted_forks():
    forks = []
    os.register_at_fork(before=lambda: forks.append(1))
    return forks


def every_function(world):
    certified = damlsec.certify(world, OPTIONS)
    return [
        certified,
        damlsec.analyze(world, OPTIONS),
        damlsec.check(world, certified.certificate, OPTIONS),
        damlsec.policy(world, certified.certificate, OPTIONS),
        damlsec.inspect(world, damlsec.Options(only=["*"], solvers=False), assets=True),
        damlsec.diff(world, world, OPTIONS),
    ]


def _sizes(value, seen):
    """The size of each container that can be reached from a value through containers and our own objects."""
    if id(value) in seen or type(value) in (ModuleType, FunctionType):
        return []
    seen.add(id(value))
    if issubclass(type(value), dict):
        parts = list(value.values())
    elif isinstance(value, list | set | tuple):
        parts = list(value)
    elif issubclass(type(value), Node):
        parts = list(type(value).read_parts(value))  # without `free`, which only remembers a function of them
    elif type(value).__module__.startswith(PRODUCT):
        parts = [part for part in gc.get_referents(value) if not callable(part)]
    else:
        return [len(value)] if hasattr(type(value), "__len__") else [repr(value)]
    return [len(parts), *[size for part in parts for size in _sizes(part, seen)]]


def module_state():
    """The globals that calls change, and the caches that could grow with what a call is given."""
    names = [each.name for root in PRODUCT for each in pkgutil.walk_packages([str(ROOT / root)], f"{root}.")]
    modules = [importlib.import_module(name) for name in names if not name.endswith("__main__")]

    def values():
        found = {
            f"{module.__name__}.{name}": value for module in modules for name, value in vars(module).items()
        }
        return {name: value for name, value in found.items() if ".__" not in name}

    before = {name: _sizes(value, set()) for name, value in values().items()}
    with with_loops() as loops:
        for path in (BUGGY, loops):
            every_function(damlsec.load(path))
    caches = {
        name: value.__wrapped__ for name, value in values().items() if hasattr(type(value), "cache_info")
    }
    return {
        "changed": [name for name, value in values().items() if _sizes(value, set()) != before.get(name)],
        "cached": [
            name
            for name, each in caches.items()
            if each.__module__.startswith(PRODUCT) and each.__code__.co_argcount
        ],
    }


def threads(worlds):
    sys.setrecursionlimit(777)
    gc.set_threshold(500, 7, 7)
    alone = damlsec.Options(solvers=False, jobs=1)
    with with_loops() as loops, with_many_choices() as many:
        paths = (BUGGY, FIXED, loops, many)
        made = {path: damlsec.certify(damlsec.load(path), alone).certificate for path in paths}
        shared = {path: damlsec.load(path) for path in paths}

        def calls(load, options):
            def of(path):
                yield lambda: damlsec.certify(load(path), options)
                yield lambda: damlsec.analyze(load(path), options)
                yield lambda: damlsec.check(load(path), made[path], options)

            return [each for path in paths for each in of(path)]

        expected, forks = [each() for each in calls(damlsec.load, alone)], counted_forks()
        sys.setswitchinterval(1e-4)
        with ThreadPoolExecutor(4) as pool:
            together = calls(shared.get if worlds == "shared" else damlsec.load, OPTIONS)
            found = list(pool.map(lambda each: each(), together))
    return {
        "equal": sum(repr(a) == repr(b) for a, b in zip(expected, found, strict=True)),
        "settings_kept": (sys.getrecursionlimit(), gc.get_threshold()) == (777, (500, 7, 7)),
        "forks": len(forks),
    }


def memory(worlds, path=BUGGY):
    """After 4 calls and after 40."""
    shared, found = damlsec.load(path), {"kilobytes": [], "blocks": []}
    for done in range(1, 41):
        world = shared if worlds == "shared" else damlsec.load(path)
        (damlsec.analyze if done % 2 else damlsec.certify)(world, OPTIONS)
        if done in (4, 40):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            found["kilobytes"].append(pages * os.sysconf("SC_PAGESIZE") // 1024)
            found["blocks"].append(sys.getallocatedblocks())
    return found


def leftovers():
    with with_loops() as loops:
        reports = [every_function(damlsec.load(path)) for path in (BUGGY, loops)]
    gc.collect()
    alive = Counter(
        type(each).__name__ for each in gc.get_objects() if str(type(each).__module__).startswith(PRODUCT)
    )
    assert all(reports)
    return {name: alive[name] for name in ("Term", "Symbol", "Pool", "World")}


def certificate_of(path):
    return damlsec.certify(damlsec.load(path), OPTIONS).certificate


def processes():
    with with_many_choices() as path:
        forks = counted_forks()
        expected, alone = certificate_of(path), len(forks)
        with ThreadPoolExecutor(1) as other:
            other.submit(int).result()
            assert certificate_of(path) == expected
        with_threads = len(forks) - alone
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            in_pool = pool.apply(certificate_of, (path,)) == expected
    return {"in_pool": in_pool, "forks_alone": alone > 0, "forks_with_threads": with_threads > 0}


@library_call
def depth_reached():
    """Each of these calls passes through C, and so takes room on the thread's own stack."""

    def descend(depth):
        try:
            return max(map(descend, [depth + 1]))
        except RecursionError:
            return depth

    return descend(0)


def small_stack(path):
    threading.stack_size(1 << 17)
    options = damlsec.Options(solvers=False, only=["*.Odd"])
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(lambda: damlsec.certify(damlsec.load(path), options).report).result()
        is_deep = pool.submit(depth_reached).result() > 30_000
    return {"status": report.status, "is_deep": is_deep, "stack_size": threading.stack_size()}


def busy_neighbour():
    from damlsec.prover.budget import Budget

    def burn(seconds):
        while time.thread_time() < seconds:
            pass

    budget = Budget(10**9, 0.1)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(partial(burn, 0.2)).result()
    budget.spend(10**6)
    return "in time"


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
