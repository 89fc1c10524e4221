"""The `damlsec` command, and its exit statuses."""

from __future__ import annotations

import gc
import os
import sys
import traceback
from collections.abc import Sequence
from itertools import takewhile
from typing import NoReturn

import click

from damlsec.calls import call
from damlsec.cli import commands, lookups
from damlsec.cli.action import action
from damlsec.cli.streams import remark
from damlsec.errors import BadInput, InternalError
from damlsec.host import borrowed_settings
from damlsec.report.outcomes import Exit
from damlsec.report.page import plain, without_log_commands
from damlsec.version import VERSION

_INTERRUPTED = 130
_COMMANDS = [
    *(commands.analyze, commands.certify, commands.check, commands.diff, commands.replay),
    *(lookups.draft, lookups.inspect, lookups.spec, lookups.explain, lookups.schema, lookups.completion),
    action,
]


@click.group(
    commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(VERSION, prog_name="damlsec")
def damlsec() -> None:
    """Find bugs in compiled Daml contracts, and prove claims with a certificate that anyone can check.

    Exit status: 0 nothing found, or all required claims proved; 1 findings, a violation or a rejected
    certificate; 2 bad usage or input; 3 incomplete; 4 an internal error.
    """


def _complain(message: str) -> None:
    """One line. An error in a spec is followed by its source line and a caret."""
    first, *rest = message.rsplit("\n", 2) if message.endswith("^") else [message]
    remark(without_log_commands("\n".join([f"damlsec: {plain(first)}", *map(plain, rest)])) + "\n")


def _refuse_disguised_files(arguments: Sequence[str]) -> None:
    """The shell expands `*.dar` to a file named `--report=app.dar` too, which would then go unchecked."""
    for word in takewhile(lambda each: each != "--", arguments):
        if word.startswith("-") and word != "-" and os.path.lexists(word):
            raise BadInput(f"{word} is both an option and a file here; write files as ./NAME, or rename it")


@call()
def run(arguments: Sequence[str] | None = None) -> int:
    try:
        _refuse_disguised_files(sys.argv[1:] if arguments is None else arguments)
        return int(damlsec.main(arguments, "damlsec", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        remark(error.format_message() + "\n")
        return Exit.BAD_INPUT
    except click.ClickException as error:
        _complain(" ".join(error.format_message().split()))
        return Exit.BAD_INPUT
    except BadInput as error:
        _complain(str(error))
        return Exit.BAD_INPUT
    except click.Abort:
        _complain("interrupted")
        return _INTERRUPTED
    except (Exception, SystemExit) as error:
        # Completion ends by exiting. A plug-in that does so must not choose the exit status.
        if isinstance(error, SystemExit) and "_DAMLSEC_COMPLETE" in os.environ:
            raise
        if os.environ.get("DAMLSEC_DEBUG"):
            remark(traceback.format_exc())
        what = str(error) if isinstance(error, InternalError) else f"internal error: {error!r:.500}"
        _complain(f"{what}. Please report it; DAMLSEC_DEBUG=1 prints a traceback")
        return Exit.INTERNAL_ERROR


def main() -> NoReturn:
    """Nearly all that a command builds lives until it ends, so collecting it then only costs time."""
    with borrowed_settings():
        code = run()
        gc.freeze()
    sys.exit(code)
