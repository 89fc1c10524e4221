"""What the assembler raises."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class AssemblyError(Exception):
    """The source is not a well-typed program of the Daml-LF version asked for."""

    line: int | None = None

    def __str__(self) -> str:
        return f"line {self.line}: {super().__str__()}" if self.line else super().__str__()


@contextmanager
def at_line(line: int | None) -> Iterator[None]:
    """Gives an error this line, unless a construct further in gave it one."""
    try:
        yield
    except AssemblyError as error:
        error.line = error.line or line
        raise
