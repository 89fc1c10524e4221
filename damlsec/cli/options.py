"""The options that commands share."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from damlsec.api.options import DEFAULTS
from damlsec.project.config import FILE
from damlsec.report.model import LEVELS, MAX_BOUND

Decorator = Callable[[Any], Any]


def names_folder(text: str) -> bool:
    """Whether a path is written as a folder's is, which a `Path` forgets."""
    return os.path.basename(text) in ("", ".", "..")


class _Path(click.Path):
    """An unset shell variable gives an empty path, which would otherwise mean the working folder."""

    def __init__(self, path_type: type[Any] = Path, is_file: bool = False) -> None:
        super().__init__(path_type=path_type, readable=False)
        self._is_file = is_file

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the path is empty", param, ctx)
        if self._is_file and isinstance(value, str) and names_folder(value):
            self.fail(f"{value} names a folder, not a file", param, ctx)
        return super().convert(value, param, ctx)


PATH, FILE_PATH, PATH_AS_TYPED = _Path(), _Path(is_file=True), _Path(str)


def _once(_: click.Context, __: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Of a repeated option click would keep the last, and drop what the first asks for."""
    if len(set(values)) > 1:
        raise click.BadParameter("give it only once")
    return values[0] if values else None


def _params(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, sign, value in [pair.partition("=") for pair in pairs]:
        if not (name and sign) or found.setdefault(name, value) != value:
            raise click.BadParameter(f"give {name!r} once, as NAME=VALUE")
    return found


def _finite(_: click.Context, __: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not math.isfinite(seconds):
        raise click.BadParameter("give a number of seconds")
    return seconds


def complete_detector(_: click.Context, __: click.Parameter, start: str) -> list[str]:
    from damlsec.detectors.registry import detectors

    return [name for name in detectors() if name.startswith(start)]


def _one(names: str, metavar: str, text: str, **more: Any) -> Decorator:
    return click.option(*names.split(), metavar=metavar, help=text, **more)


def _many(names: str, metavar: str, text: str, **more: Any) -> Decorator:
    return _one(names, metavar, text, multiple=True, **more)


def _flag(names: str, text: str) -> Decorator:
    return click.option(*names.split(), is_flag=True, help=text)


def _all(*options: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def formats(*more: str) -> Decorator:
    forms = click.Choice(["text", "json", *more])
    return _all(
        click.option("--format", "form", type=forms, default="text", help="The report's format."),
        _one("--report", "FILE", "Write the report to this file, and print it as text.", type=FILE_PATH),
        _one("--source-root", "DIR", "The folder of the Daml sources, for locations.", type=PATH),
        _flag("-v --verbose", "Show every row and every counterexample."),
    )


def baseline(text: str) -> Decorator:
    return _one("--baseline", "REPORT", text, type=PATH)


dars = _all(
    click.argument("paths", nargs=-1, type=PATH, metavar="[DAR|FOLDER]..."),
    _flag("--together", "Take the DARs as one project, as multi-package.yaml does."),
)
shared = _all(
    _many("--spec specs", "FILE", "A policy, rules and waivers.", type=PATH),
    _many("--bind", "FILE", "Bindings of a spec's roles to these packages.", type=PATH),
    _many("--param params", "NAME=VALUE", "Fix a spec's parameter.", callback=_params),
    _many("--require", "CLAIM", "Demand an optional claim."),
    _many("--conserve", "FIELD", "Demand that the total of Module:Template.field stays the same."),
    _many("--only", "GLOB", "Only the choices whose Module:Template.Choice matches."),
    _many("--with others", "DAR", "More packages for the same world.", type=PATH),
    _one(
        "--bound",
        "K",
        "The longest list in a search for runs.",
        type=click.IntRange(0, MAX_BOUND),
        default=DEFAULTS.bound,
        show_default=True,
    ),
    _one(
        "--timeout",
        "S",
        "Seconds for one claim or detector query.",
        type=click.FloatRange(0, 10**6, min_open=True),
        callback=_finite,
    ),
    _one("--jobs", "N", "Processes to use (default: one for each core).", type=click.IntRange(1, 1024)),
    _one("--scheduler", "ADDRESS", "Run the tasks on the Dask cluster with this scheduler."),
    _flag("--no-solvers", "Use the inner prover alone, without cvc5 and z3."),
)
apart = _flag("--apart", "Certify each DAR alone, even if they hold several versions of a package.")
all_packages = _flag("--all-packages", "Take the bundled packages' templates too.")
detectors = _all(
    _many("--detector detectors", "NAME", "Run only this detector.", shell_complete=complete_detector),
    _many("--skip", "NAME", "Do not run this detector.", shell_complete=complete_detector),
    _many(
        "--exclude", "GLOB", "Find bugs without the templates whose Module:Template matches, such as mocks."
    ),
    all_packages,
    click.option(
        "--fail-on", type=click.Choice(LEVELS), help="The least severity that exits 1 (default: note)."
    ),
)
config = _all(
    _many(
        "--config config_file",
        "FILE",
        f"The config file (default: the nearest {FILE} at or above the working folder).",
        type=PATH,
        callback=_once,
    ),
    _flag("--no-config", f"Read no {FILE}."),
)
same = _all(
    _many("--same", "GLOB", "Fail unless these choices behave as they did. !GLOB leaves some out."),
    _many("--new-inputs", "GLOB", "Under --same, let new fields change what these choices do."),
)
old = _many("--old", "DAR", "The older version for --same. It is no part of the world.", type=PATH)
exports = _one("--export", "DIR", "Write each condition as SMT-LIB, in DIR/open and DIR/proved.", type=PATH)
place = _many(
    "--as place",
    "PLACE",
    "Show only what can affect a party in this place, such as Token.owner.",
    callback=_once,
)
