"""Standard output and standard error, which may be closed, full, or a pipe whose reader has gone."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import TextIO

import click

from damlsec.errors import BadInput


def discard(stream: TextIO) -> None:
    """Python flushes each stream as it ends, and a failure then would change the exit status."""
    with suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def say(text: str) -> None:
    """Write to standard output. A reader that has had enough, such as `head`, is no error."""
    if sys.stdout is None:
        raise BadInput("cannot write to standard output: it is closed")
    encoding = sys.stdout.encoding or "utf-8"
    colour = False if os.environ.get("NO_COLOR") else None
    try:
        click.echo(text.encode(encoding, "backslashreplace").decode(encoding), nl=False, color=colour)
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise BadInput(f"cannot write to standard output: {error.strerror}") from None


def remark(text: str) -> None:
    """Write to standard error. The work goes on if nobody can read it."""
    if sys.stderr is None:
        return
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:
        discard(sys.stderr)
