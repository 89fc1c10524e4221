"""The owner of all that one piece of work builds: its terms, and the tables and caches that go with them.

A term means something only in the pool that made it. The pool in use is found through a context
variable, so each thread has its own, and building a term with no pool open is an error.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial, wraps
from itertools import count
from typing import TYPE_CHECKING, Any, NoReturn, ParamSpec, TypeVar, cast

if TYPE_CHECKING:
    from certs.terms.graph import Bool, Symbol, Term

T = TypeVar("T")
P = ParamSpec("P")


class Pool:
    """`ceiling` is the most terms that it may hold. `on_close` is for what must be stopped at the end."""

    __slots__ = ("ceiling", "on_close", "parts", "selections", "sets", "symbols", "terms", "variables")

    def __init__(self) -> None:
        self.terms: dict[tuple[Any, ...], Term] = {}
        self.symbols: dict[tuple[Any, ...], Symbol] = {}
        self.selections: dict[tuple[Any, ...], Bool] = {}
        self.sets: dict[frozenset[int], frozenset[int]] = {}
        self.variables = count()
        self.ceiling = 1 << 62
        self.parts: dict[Callable[[], Any], Any] = {}
        self.on_close = ExitStack()

    def close(self) -> None:
        self.on_close.close()


class NoPool(RuntimeError):
    pass


class _Absent:
    """Stands in while no pool is open, so that the code that builds terms needs no test for that."""

    __slots__ = ()

    def __getattr__(self, name: str) -> NoReturn:
        raise NoPool("no pool of terms is open: use `with damlsec.calls.call():`")


_CURRENT: ContextVar[Pool] = ContextVar("pool", default=cast(Pool, _Absent()))  # noqa: B039
current_pool = _CURRENT.get


def is_pool_open() -> bool:
    return isinstance(current_pool(), Pool)


@contextmanager
def using(pool: Pool) -> Iterator[None]:
    """Work in a pool. Only one thread may do so at a time."""
    token = _CURRENT.set(pool)
    try:
        yield
    finally:
        _CURRENT.reset(token)


@contextmanager
def new_pool() -> Iterator[None]:
    """Work in an empty pool, and close it afterwards."""
    with closing(Pool()) as pool, using(pool):
        yield


def owned(make: Callable[[], T]) -> T:
    """The current pool's own result of `make`, which is called the first time that it is asked for."""
    parts = current_pool().parts
    if make not in parts:
        parts[make] = make()
    part: T = parts[make]
    return part


def pool_cache(function: Callable[P, T]) -> Callable[P, T]:
    """Like `functools.cache`, but each pool remembers its own results, and they are freed with it."""
    make = partial(lru_cache(maxsize=None, typed=True), function)

    @wraps(function)
    def cached(*args: P.args, **kwargs: P.kwargs) -> T:
        return owned(make)(*args, **kwargs)  # type: ignore[arg-type]

    return cached
