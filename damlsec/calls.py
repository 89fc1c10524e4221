"""One call of the library, or one command. It owns all that it builds, and leaves its host as it was."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from certs.pools import is_pool_open, new_pool
from damlsec.host import borrowed_settings, on_large_stack

T = TypeVar("T")
P = ParamSpec("P")


@contextmanager
def call() -> Iterator[None]:
    """An empty pool of terms, and room for deep recursion. As `@call()` it covers a whole function."""
    with borrowed_settings(), new_pool():
        yield


def library_call(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function a call of its own, which any thread may make. Its result must hold no term.

    What it built has cycles, so it is collected at the end, unless an enclosing call will see to that.
    """

    @wraps(function)
    def called(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return on_large_stack(lambda: call()(function)(*args, **kwargs))
        finally:
            if gc.isenabled() and not is_pool_open():
                gc.collect()

    return called
