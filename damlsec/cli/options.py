"""The options that commands share."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from damlsec.api import DEFAULTS

Command = TypeVar("Command", bound=Callable[..., Any])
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


def _many(*names: str, metavar: str, text: str, **more: Any) -> Callable[[Command], Command]:
    return click.option(*names, multiple=True, metavar=metavar, help=text, **more)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def formats(*more: str) -> Callable[[Command], Command]:
    return together(
        click.option(
            "--format",
            "form",
            type=click.Choice(["text", "json", *more]),
            default="text",
            help="The report's format.",
        ),
        click.option(
            "--report", type=PATH, metavar="FILE", help="Write the report here, and print the text report."
        ),
        click.option("-v", "--verbose", is_flag=True, help="Show every row and every counterexample."),
    )


def shared(command: Command) -> Command:
    return together(
        _many("--spec", "specs", metavar="FILE", type=PATH, text="Rules, assets and waivers."),
        _many("--bind", metavar="FILE", type=PATH, text="Bindings of a spec's roles to these packages."),
        _many("--param", "params", metavar="NAME=VALUE", callback=_params, text="Fix a spec's parameter."),
        _many("--require", metavar="CLAIM", text="Demand an optional claim."),
        _many(
            "--conserve",
            metavar="MODULE:TEMPLATE.FIELD",
            text="Demand that this field's total stays the same.",
        ),
        _many("--only", metavar="GLOB", text="Only the choices whose Module:Template.Choice matches."),
        _many("--with", "others", metavar="DAR", type=PATH, text="More packages for the same world."),
        click.option(
            "--bound",
            type=click.IntRange(0, 16),
            metavar="K",
            help=f"The longest list in a search for runs (default {DEFAULTS.bound}).",
        ),
        click.option(
            "--timeout",
            type=click.FloatRange(0, 10**6, min_open=True),
            metavar="S",
            callback=_finite,
            help=f"Seconds for one claim or detector query (default {DEFAULTS.timeout:g}).",
        ),
        click.option(
            "--jobs",
            type=click.IntRange(1, 1024),
            metavar="N",
            help="Processes to use (default: one for each core).",
        ),
        click.option("--no-solvers", is_flag=True, help="Use the inner prover alone, without cvc5 and z3."),
    )(command)


def exports(command: Command) -> Command:
    text = "Write each condition as SMT-LIB, in DIR/open and DIR/proved."
    return click.option("--export", type=PATH, metavar="DIR", help=text)(command)
