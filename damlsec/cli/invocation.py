"""One run of a command: its options, its progress, and where its report goes."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import click
from click.core import ParameterSource

from damlsec import api, files
from damlsec.api.options import DEFAULTS
from damlsec.cli.progress import Meter
from damlsec.cli.streams import remark, say
from damlsec.cli.targets import Target, shown
from damlsec.errors import BadInput
from damlsec.project import config, layout, sources
from damlsec.project.config import Config
from damlsec.project.layout import Member
from damlsec.report import formats
from damlsec.report.model import AnalysisReport, ClaimsReport, Difference, Report
from damlsec.report.outcomes import Exit, worst_exit
from damlsec.report.page import plain, without_log_commands

if TYPE_CHECKING:
    from damlsec.lf.dar import Shelf
    from damlsec.lf.syntax import Dar
    from damlsec.lf.world import World

Noted = TypeVar("Noted", AnalysisReport, ClaimsReport, Difference)


class Job(NamedTuple):
    """One world, with what is asked of it. `notes` say where its settings came from."""

    dars: tuple[Path, ...]
    world: World
    options: api.Options
    config: Config
    notes: tuple[str, ...]

    def noted(self, report: Noted) -> Noted:
        return replace(report, notes=(*report.notes, *self.notes))


def _require_rebuilt(built: Sequence[tuple[Member, Dar]]) -> None:
    """Refuse a project's DAR if a build would now give another."""
    for member, dar in built:
        change = sources.changed_source(member, dar)
        if change := change or sources.changed_dependency(dar, [each for _, each in built]):
            command = layout.build_command([each for each, _ in built])
            raise BadInput(f"{shown(member.dar)} is out of date, since {change}; rebuild it with `{command}`")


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
    same: Sequence[str] = ()
    new_inputs: Sequence[str] = ()
    old: Sequence[Path] = ()
    place: str | None = None
    others: Sequence[Path] = ()
    detectors: Sequence[str] = ()
    skip: Sequence[str] = ()
    exclude: Sequence[str] = ()
    bound: int = DEFAULTS.bound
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
    settings: Config = field(default_factory=Config)
    shelf: Shelf = field(default_factory=dict)

    def __post_init__(self) -> None:
        click.get_current_context().call_on_close(self.meter.clear)
        if self.config_file and self.no_config:
            raise BadInput("give --config or --no-config, not both")

    def refuse(self, where: str, *names: str) -> None:
        """Stop if one of these options was given, since it would be ignored."""
        context = click.get_current_context()
        for option in context.command.params:
            if (
                option.name in names
                and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
            ):
                raise BadInput(f"{max(option.opts, key=len)} has no effect on {where}")

    def inputs(self, targets: Sequence[Target]) -> list[Path]:
        dars, settings = [dar for target in targets for dar in target.dars], self.settings
        named = [*settings.specs, *settings.bind, *filter(None, [settings.path])]
        return [*dars, *self.others, *self.old, *self.specs, *self.bind, *named]

    def load(self, targets: Sequence[Target], *more_inputs: Path | None) -> list[Job]:
        """Everything is read before any long work starts."""
        self.settings = self._settings(targets[0].home)
        jobs = [self._job(target, number, len(targets)) for number, target in enumerate(targets, 1)]
        inputs = [*self.inputs(targets), *filter(None, more_inputs)]
        files.require_outputs([self.report] if self.report else [], inputs)
        return jobs

    def each(self, jobs: Sequence[Job]) -> Iterator[Job]:
        for number, job in enumerate(jobs, 1):
            self.meter.prefix = f"DAR {number} of {len(jobs)}: " * (len(jobs) > 1)
            if number > 1:
                gc.collect()  # what the last job built has cycles
            yield job

    def _settings(self, home: Path | None) -> Config:
        """They come from the working folder's project. Whoever sent a DAR may have sent a file beside it."""
        path = self.config_file
        if path is None and self.reads_project and not self.no_config:
            path = (config.find(home) if home else None) or config.find(Path())
            if path:
                remark(without_log_commands(f"Using {plain(str(path))}\n"))
        return config.load(path) if path else Config()

    def _notes(self, target: Target) -> tuple[str, ...]:
        used = self.settings.path
        notes = [f"the settings are those of {used}"] if used else []
        if self.reads_project and not (self.no_config or self.config_file):
            homes = dict.fromkeys(layout.nearest(dar.parent, config.FILE) for dar in target.dars)
            unread = [shown(home / config.FILE) for home in homes if home]
            notes += [f"{path} was not read; --config reads it" for path in unread if path != used]
        return tuple(notes)

    def _built(self, target: Target, world: World) -> list[tuple[Member, Dar]]:
        """The DARs that a project builds, each with its package."""
        listed, found = {shown(member.dar): member for member in target.members}, []
        for path, dar in zip(target.dars, (world.dar, *world.others), strict=False):
            member = listed.get(path) or (layout.member_that_builds(path) if self.reads_project else None)
            if member:
                found.append((member, dar))
        return found

    def _source_roots(self, dars: Sequence[Dar], built: Sequence[tuple[Member, Dar]]) -> dict[str, str]:
        """Code scanning wants paths from the top of the repository, and an editor from where it runs."""
        base = (layout.nearest(Path(), ".git") if self.form == "sarif" else None) or Path()
        roots = {dar.main.id: sources.source_root(member, dar) for member, dar in built}
        if self.source_root:
            roots = {dar.main.id: self.source_root for dar in dars}
        return {id_: Path(os.path.relpath(folder, base)).as_posix() for id_, folder in roots.items()}

    def _job(self, target: Target, number: int, count: int) -> Job:
        self.meter("Loading DARs", number - 1, count)
        world, settings = api.load(*target.dars, *self.others, shelf=self.shelf), self.settings
        built = self._built(target, world)
        if not target.may_be_old:
            _require_rebuilt(built)
        export = self.export / f"{number}-{target.dars[0].stem}" if self.export and count > 1 else self.export
        options = api.Options(
            specs=list({path.resolve(): path for path in (*settings.specs, *self.specs)}.values()),
            bind=list({path.resolve(): path for path in (*settings.bind, *self.bind)}.values()),
            params={**settings.params, **self.params},
            require=(*settings.require, *self.require),
            conserve=(*settings.conserve, *self.conserve),
            only=self.only,
            same=self.same,
            new_inputs=self.new_inputs,
            old=self.old,
            as_=self.place,
            detectors=self.detectors or settings.detectors,
            skip=(*[name for name in settings.skip if name not in self.detectors], *self.skip),
            exclude=(*settings.exclude, *self.exclude),
            all_packages=self.all_packages,
            members=[dar.main.id for dar in world.others[: len(target.dars) - 1]],
            bound=self.bound,
            timeout=self.timeout,
            solvers=not self.no_solvers,
            jobs=self.jobs,
            scheduler=self.scheduler,
            export=export,
            source_roots=self._source_roots((world.dar, *world.others)[: len(target.dars)], built),
            progress=self.meter,
        )
        return Job(target.dars, world, options, settings, self._notes(target))

    def as_shown(self, job: Job) -> api.Options:
        """The options that leave out of a report of claims what this run would not print."""
        return replace(job.options, brief=self.form == "text" and not self.verbose)

    def guard_baseline(self, baseline: Path | None, reports: Sequence[Report]) -> None:
        """A failing run does not replace its own baseline, or the next run would pass with the same bugs."""
        if not (baseline and self.report and os.path.realpath(baseline) == os.path.realpath(self.report)):
            return
        if self.form != "json":
            raise BadInput(f"cannot write {self.report}: it is the baseline, so it needs --format json")
        if worst_exit(reports) is not Exit.OK:
            remark("The baseline is kept as it is. To accept what is new, write it without --baseline.\n")
            self.report, self.form = None, "text"

    def show(self, reports: Sequence[Report]) -> None:
        self.meter.clear()
        text = formats.as_text(reports, self.verbose) if self.form == "text" or self.report else ""
        document = click.unstyle(text) if self.form == "text" else formats.DOCUMENTS[self.form](reports)
        if self.report:
            files.write(self.report, document.encode())
        say(text or document)
