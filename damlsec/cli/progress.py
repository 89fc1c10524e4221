"""Progress on standard error, once work has lasted long enough to need it."""

from __future__ import annotations

import os
import sys
import time

from damlsec.cli.streams import remark

_FIRST, _ON_TERMINAL, _IN_LOG = 1.5, 0.1, 5.0


class Meter:
    """A terminal gets one line that is rewritten, and a log gets a line now and then."""

    def __init__(self) -> None:
        self._due, self._width = time.monotonic() + _FIRST, 0
        self._process, self._is_terminal = os.getpid(), sys.stderr is not None and sys.stderr.isatty()
        self.prefix = ""

    def __call__(self, title: str, done: int, count: int) -> None:
        if (now := time.monotonic()) < self._due or os.getpid() != self._process:
            return
        self._due = now + (_ON_TERMINAL if self._is_terminal else _IN_LOG)
        text = f"{self.prefix}{title}: {done:,} of {count:,}"
        remark(f"\r{text:<{self._width}}" if self._is_terminal else f"{text}\n")
        self._width = len(text) * self._is_terminal

    def clear(self) -> None:
        if self._width:
            remark(f"\r{'':<{self._width}}\r")
            self._width = 0
