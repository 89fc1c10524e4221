"""What DamlSec needs of the process that it runs in: deep recursion, and a collector that runs seldom."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

PYTHON_FRAMES = 100_000
_STACK_BYTES = 255 << 20
"""Room for that many frames even if each is called from C. Only the part that is used takes memory."""
_COLLECTION_THRESHOLDS = (2_000_000, 30, 10)
"""Terms live as long as their pool, so at its usual pace the collector would mostly scan live objects."""


class _Loan:
    """Python has one recursion limit and one collector for all threads, so calls that overlap share them.

    The first call to start changes them, and the last to end puts them back.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._borrowers = 0
        self._before = sys.getrecursionlimit(), gc.get_threshold()

    def take(self) -> None:
        with self.lock:
            if not self._borrowers:
                self._before = sys.getrecursionlimit(), gc.get_threshold()
                sys.setrecursionlimit(max(PYTHON_FRAMES, sys.getrecursionlimit()))
                gc.set_threshold(*_COLLECTION_THRESHOLDS)
            self._borrowers += 1

    def give_back(self) -> None:
        with self.lock:
            self._borrowers -= 1
            if not self._borrowers:
                frames, thresholds = self._before
                sys.setrecursionlimit(frames)
                gc.set_threshold(*thresholds)


_LOAN = _Loan()


@contextmanager
def borrowed_settings() -> Iterator[None]:
    """Raise the recursion limit and slow the collector, for a while."""
    _LOAN.take()
    try:
        yield
    finally:
        _LOAN.give_back()


def _in_one_frame(work: Callable[[], T]) -> T:
    """CPython maps and unmaps a chunk of its stack whenever calls cross the edge of one, which costs
    a tenth of the time. A large frame makes it allocate one large chunk."""
    return work()


_in_one_frame.__code__ = _in_one_frame.__code__.replace(co_stacksize=1 << 17)


def on_large_stack(work: Callable[[], T]) -> T:
    """Call a function where deep recursion cannot overflow the stack.

    A host may give its threads little stack, so their work moves to a thread of ours. The main
    thread's work stays where it is, since only there can it be interrupted.
    """
    if threading.current_thread() is threading.main_thread():
        return _in_one_frame(work)
    with ThreadPoolExecutor(1, "damlsec") as executor:
        with _LOAN.lock:
            before = threading.stack_size(_STACK_BYTES)
            try:
                future = executor.submit(copy_context().run, _in_one_frame, work)
            finally:
                threading.stack_size(before)
        return future.result()
