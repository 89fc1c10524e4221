"""One run of a command: its options, its progress, and where its report goes."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import click

from damlsec import files
from damlsec.api import DEFAULTS, Options
from damlsec.cli.progress import Meter
from damlsec.report import formats
from damlsec.report.model import Report


class Exit(IntEnum):
    OK, FOUND, BAD_INPUT, INCOMPLETE, INTERNAL_ERROR = range(5)


BY_STATUS = {
    "accepted": Exit.OK,
    "violated": Exit.FOUND,
    "rejected": Exit.FOUND,
    "incomplete": Exit.INCOMPLETE,
}


def worst(codes: Sequence[Exit]) -> Exit:
    return Exit.FOUND if Exit.FOUND in codes else max(codes)


def say(text: str) -> None:
    """A reader that has gone away, as `head` does, leaves the exit status as it is."""
    encoding = sys.stdout.encoding or "utf-8"
    try:
        colour = False if os.environ.get("NO_COLOR") else None
        click.echo(text.encode(encoding, "backslashreplace").decode(encoding), nl=False, color=colour)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@dataclass(kw_only=True)
class Invocation:
    form: str = "text"
    report: Path | None = None
    verbose: bool = False
    specs: Sequence[Path] = ()
    bind: Sequence[Path] = ()
    params: Mapping[str, str] = field(default_factory=dict)
    require: Sequence[str] = ()
    conserve: Sequence[str] = ()
    only: Sequence[str] = ()
    others: Sequence[Path] = ()
    bound: int | None = None
    timeout: float | None = None
    jobs: int | None = None
    no_solvers: bool = False
    all_packages: bool = False
    export: Path | None = None
    meter: Meter = field(default_factory=Meter)

    def __post_init__(self) -> None:
        click.get_current_context().call_on_close(self.meter.clear)
        if self.report:
            files.require_writable(self.report)

    def options(self) -> Options:
        return Options(
            specs=self.specs,
            bind=self.bind,
            params=self.params,
            require=self.require,
            conserve=self.conserve,
            only=self.only,
            all_packages=self.all_packages,
            bound=DEFAULTS.bound if self.bound is None else self.bound,
            timeout=self.timeout or DEFAULTS.timeout,
            solvers=not self.no_solvers,
            jobs=self.jobs,
            export=self.export,
            progress=self.meter,
        )

    def show(self, reports: Sequence[Report]) -> None:
        self.meter.clear()
        text = formats.as_text(reports, self.verbose) if self.form == "text" or self.report else ""
        document = text if self.form == "text" else formats.as_json(reports)
        if self.report:
            files.write(self.report, click.unstyle(document).encode())
        say(text or document)
