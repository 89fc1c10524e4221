"""The command that the GitHub Action runs. It gives one list of arguments to two commands."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import click

from damlsec.cli.commands import analyze, certify
from damlsec.report.outcomes import Exit

DEFAULT_LEVEL = "warning"


def _options(command: click.Command) -> dict[str, click.Option]:
    return {name: each for each in command.params if isinstance(each, click.Option) for name in each.opts}


def _meant_for(command: click.Command, other: click.Command, words: Sequence[str]) -> Iterator[str]:
    """The words, less the options that only the other command has. An unknown one stays, to be refused."""
    own, known, rest = _options(command), _options(other) | _options(command), iter(words)
    for word in rest:
        name, has_value, _ = word.partition("=")
        takes_next = name in known and not known[name].is_flag and not has_value
        value = [next(rest, "")] if takes_next else []
        if name in own or name not in known:
            yield from (word, *value)


@click.command(hidden=True, add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("name", type=click.Choice(["analyze", "certify"]))
@click.argument("words", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def action(context: click.Context, name: str, words: Sequence[str]) -> Exit:
    """Run `analyze` or `certify` with those of the arguments that it takes."""
    command, other = (analyze, certify) if name == "analyze" else (certify, analyze)
    arguments = list(_meant_for(command, other, words))
    # With no help option, --help among the arguments is refused and does not pass the job.
    with command.make_context(name, arguments, context, help_option_names=[]) as inner:
        if command is analyze:
            inner.params["default_level"] = DEFAULT_LEVEL
        return Exit(command.invoke(inner))
