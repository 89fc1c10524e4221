"""The commands that only show something."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from damlsec import api, files
from damlsec.cli import certificates, options
from damlsec.cli.invocation import Invocation, say
from damlsec.cli.options import PATH
from damlsec.cli.targets import targets
from damlsec.errors import BadInput
from damlsec.report.page import Page


def _say_lines(lines: Iterable[str]) -> None:
    page = Page()
    for line in lines:
        page.line(line.rstrip().expandtabs())
    say(str(page))


def _certificate(path: Path, dars: Sequence[Path], run: Invocation, policy: bool) -> None:
    from certs.certificate import read
    from certs.errors import Rejected
    from damlsec.conditions.specs import policy_text_of

    try:
        content = read(files.read(path, certificates.MAX_BYTES))
    except Rejected as fault:
        raise BadInput(f"{path}: {fault}") from None
    if policy and dars:
        (job,) = run.load(targets(dars, together=True))
        return _say_lines(
            api.policy(job.world, files.read(path, certificates.MAX_BYTES), job.options).split("\n")
        )
    if policy:
        return _say_lines(policy_text_of(content).split("\n"))
    facts = {
        "generator": content.generator,
        "main": content.main,
        "packages": len(content.packages),
        "specs": [spec.name for spec in content.specs],
        "proofs": sum(bool(record.proof) for record in content.records),
        "counterexamples": sum(bool(record.run and not record.proof) for record in content.records),
    }
    if run.form == "json":
        return say(json.dumps(facts) + "\n")
    rows = [f"{name}: {', '.join(v) or 'none' if isinstance(v, list) else v}" for name, v in facts.items()]
    return _say_lines([*rows, "This is what the file says. Only `damlsec check` tells whether it is true."])


@click.command()
@options.dars
@click.option("--assets", is_flag=True, help="Infer the assets too.")
@click.option(
    "--policy", is_flag=True, help="Of a .dcert: print what its author asks you to grant, as a spec."
)
@options.all_packages
@options.shared
@options.config
@options.formats()
def inspect(paths: Sequence[Path], together: bool, assets: bool, policy: bool, **flags: Any) -> None:
    """List templates and choices, or describe a certificate. With --only, show what those choices do."""
    run = Invocation(reads_project=not policy, **flags)
    given = [path for path in paths if path.suffix == certificates.SUFFIX]
    dars = [path for path in paths if path not in given]
    if len(given) > 1 or (policy and not given and len(dars) != 1):
        raise BadInput("give one certificate, or one DAR that has one")
    if given:
        return _certificate(given[0], dars, run, policy)
    jobs = run.load(targets(dars, together))
    if policy:
        data = certificates.find(jobs[0].dars[0], None, None).data
        return _say_lines(api.policy(jobs[0].world, data, jobs[0].options).split("\n"))
    return run.show([api.inspect(job.world, job.options, assets=assets) for job in run.each(jobs)])


@click.command()
@click.argument("file", type=PATH)
def spec(file: Path) -> None:
    """Check a spec that speaks of roles, with no DAR."""
    from damlsec.conditions.specs import check_file

    _say_lines(check_file(file))


@click.command()
@click.argument("name", required=False, metavar="[DETECTOR|CLAIM]", shell_complete=options.complete_detector)
def explain(name: str | None) -> None:
    """Say what a detector looks for or a claim says. With no name, list them."""
    from damlsec.conditions.builtin import BUILT_INS
    from damlsec.detectors.registry import detectors

    page, known = Page(), detectors()
    if name is None:
        for heading, rows in (
            ("Detectors", {key: each.summary for key, each in known.items()}),
            ("Claims", {key: each.meaning for key, each in BUILT_INS.items()}),
        ):
            with page.section(heading):
                for key, text in rows.items():
                    page.wrapped(f"{key:<22}{text}", " " * 22)
    elif name in known:
        page.line(("title", name), f": {known[name].summary}")
        for paragraph in (*known[name].explanation.split("\n\n"), f"How to fix it: {known[name].fix}"):
            page.gap()
            page.wrapped(" ".join(paragraph.split()), "")
    elif name in BUILT_INS:
        page.line(("title", name), f": {BUILT_INS[name].meaning}")
        page.line("It is always required." if BUILT_INS[name].required else f"--require {name} demands it.")
    else:
        raise BadInput(f"there is no detector or claim {name!r}; `damlsec explain` lists them")
    say(str(page))


@click.command()
def schema() -> None:
    """Print the JSON Schema of the reports."""
    from damlsec.report.schema import schema

    say(json.dumps(schema(), indent=1) + "\n")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell."""
    from click.shell_completion import get_completion_class

    writer = get_completion_class(shell)
    assert writer is not None
    say(writer(context.find_root().command, {}, "damlsec", "_DAMLSEC_COMPLETE").source() + "\n")
