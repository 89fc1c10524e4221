"""One run of a command: its options, its progress, and where its report goes."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from damlsec import api, files
from damlsec.cli.progress import Meter
from damlsec.cli.targets import Target, shown
from damlsec.project import config, layout
from damlsec.project.config import Config
from damlsec.report import formats
from damlsec.report.model import Report
from damlsec.report.page import plain

if TYPE_CHECKING:
    from damlsec.lf.dar import Shelf
    from damlsec.lf.world import World


class Exit(IntEnum):
    OK, FOUND, BAD_INPUT, INCOMPLETE, INTERNAL_ERROR = range(5)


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


class Job(NamedTuple):
    """One world, with what is asked of it."""

    dars: tuple[Path, ...]
    world: World
    options: api.Options
    config: Config


@dataclass(kw_only=True)
class Invocation:
    """The shared options. With `reads_project` off, no file is read that was not given."""

    reads_project: bool = True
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
    detectors: Sequence[str] = ()
    skip: Sequence[str] = ()
    bound: int = api.DEFAULTS.bound
    timeout: float | None = None
    jobs: int | None = None
    scheduler: str | None = None
    no_solvers: bool = False
    all_packages: bool = False
    export: Path | None = None
    source_root: Path | None = None
    config_file: Path | None = None
    no_config: bool = False
    meter: Meter = field(default_factory=Meter)
    shelf: Shelf = field(default_factory=dict)

    def __post_init__(self) -> None:
        click.get_current_context().call_on_close(self.meter.clear)

    def inputs(self, targets: Sequence[Target]) -> list[Path]:
        return [*[dar for target in targets for dar in target.dars], *self.others, *self.specs, *self.bind]

    def load(self, targets: Sequence[Target], *more_inputs: Path) -> list[Job]:
        """Everything is read before any long work starts."""
        jobs = [self._job(target, number, len(targets)) for number, target in enumerate(targets, 1)]
        files.require_outputs([self.report] if self.report else [], [*self.inputs(targets), *more_inputs])
        return jobs

    def each(self, jobs: Sequence[Job]) -> Iterator[Job]:
        for number, job in enumerate(jobs, 1):
            self.meter.prefix = f"DAR {number} of {len(jobs)}: " * (len(jobs) > 1)
            if number > 1:
                gc.collect()  # what the last job built has cycles
            yield job

    def _config(self, target: Target) -> Config:
        if self.config_file:
            return config.load(self.config_file)
        home = layout.nearest(target.home, config.FILE) if self.reads_project and not self.no_config else None
        if home is None:
            return Config()
        path = shown(home / config.FILE)
        click.echo(f"Using {plain(str(path))}", err=True)
        return config.load(path)

    def _source_roots(self, target: Target, world: World) -> dict[str, str]:
        """Code scanning wants paths from the top of the repository, and an editor from where it runs."""
        base = (layout.nearest(Path(), ".git") if self.form == "sarif" else None) or Path()
        roots = {}
        for path, dar in zip(target.dars, (world.dar, *world.others), strict=False):
            if folder := self.source_root or (layout.sources_of(path) if self.reads_project else None):
                roots[dar.main.id] = Path(os.path.relpath(folder, base)).as_posix()
        return roots

    def _job(self, target: Target, number: int, count: int) -> Job:
        self.meter("Loading DARs", number - 1, count)
        world, settings = api.load(*target.dars, *self.others, shelf=self.shelf), self._config(target)
        export = self.export / f"{number}-{target.dars[0].stem}" if self.export and count > 1 else self.export
        options = api.Options(
            specs=list({path.resolve(): path for path in (*settings.specs, *self.specs)}.values()),
            bind=list({path.resolve(): path for path in (*settings.bind, *self.bind)}.values()),
            params={**settings.params, **self.params},
            require=(*settings.require, *self.require),
            conserve=(*settings.conserve, *self.conserve),
            only=self.only,
            detectors=self.detectors or settings.detectors,
            skip=(*[name for name in settings.skip if name not in self.detectors], *self.skip),
            all_packages=self.all_packages,
            members=[dar.main.id for dar in world.others[: len(target.dars) - 1]],
            bound=self.bound,
            timeout=self.timeout,
            solvers=not self.no_solvers,
            jobs=self.jobs,
            scheduler=self.scheduler,
            export=export,
            source_roots=self._source_roots(target, world),
            progress=self.meter,
        )
        return Job(target.dars, world, options, settings)

    def show(self, reports: Sequence[Report]) -> None:
        self.meter.clear()
        text = formats.as_text(reports, self.verbose) if self.form == "text" or self.report else ""
        document = click.unstyle(text) if self.form == "text" else formats.DOCUMENTS[self.form](reports)
        if self.report:
            files.write(self.report, document.encode())
        say(text or document)
