"""The options that commands share."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from damlsec.api import DEFAULTS
from damlsec.project.config import FILE, LEVELS

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path, readable=False)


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
        _one("--report", "FILE", "Write the report to this file, and print it as text.", type=PATH),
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
    _many("--spec specs", "FILE", "Rules, assets and waivers.", type=PATH),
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
        type=click.IntRange(0, 16),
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
all_packages = _flag("--all-packages", "Take the bundled packages' templates too.")
detectors = _all(
    _many("--detector detectors", "NAME", "Run only this detector.", shell_complete=complete_detector),
    _many("--skip", "NAME", "Do not run this detector.", shell_complete=complete_detector),
    all_packages,
    click.option(
        "--fail-on", type=click.Choice(LEVELS), help="The least severity that exits 1 (default: note)."
    ),
)
config = _all(
    _one(
        "--config config_file",
        "FILE",
        f"The config file (default: the nearest {FILE} above the DAR).",
        type=PATH,
    ),
    _flag("--no-config", f"Read no {FILE}."),
)
exports = _one("--export", "DIR", "Write each condition as SMT-LIB, in DIR/open and DIR/proved.", type=PATH)
