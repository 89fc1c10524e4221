"""The commands that only show something."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from damlsec import api, files
from damlsec.cli import certificates, nodes, options
from damlsec.cli.invocation import Invocation
from damlsec.cli.options import PATH
from damlsec.cli.streams import say
from damlsec.cli.targets import targets
from damlsec.errors import BadInput
from damlsec.report.formats import json_line
from damlsec.report.page import Page

if TYPE_CHECKING:
    from certs.certificate import Certificate


def _say_lines(lines: Iterable[str]) -> None:
    page = Page()
    for line in lines:
        page.line(line.rstrip().expandtabs())
    say(str(page))


def _content(path: Path) -> Certificate:
    from certs.certificate import read
    from certs.errors import Rejected

    try:
        return read(files.read(path, certificates.MAX_BYTES))
    except Rejected as fault:
        raise BadInput(f"{path}: {fault}") from None


def _describe(content: Certificate, form: str) -> None:
    from certs.certificate import Counterexample, Proof

    facts = {
        "generator": content.generator,
        "main": content.main,
        "packages": len(content.packages),
        "specs": [spec.name for spec in content.specs],
        "proofs": sum(isinstance(record, Proof) and bool(record.steps) for record in content.records),
        "counterexamples": sum(isinstance(record, Counterexample) for record in content.records),
    }
    if form == "json":
        return say(json_line(facts))
    rows = [f"{name}: {', '.join(v) or 'none' if isinstance(v, list) else v}" for name, v in facts.items()]
    return _say_lines([*rows, "This is what the file says. Only `damlsec check` tells whether it is true."])


def _policy(run: Invocation, given: Path | None, dars: Sequence[Path]) -> str:
    from damlsec.report.spec_review import policy_text_of

    if given and not dars:
        return policy_text_of(_content(given))
    (job,) = run.load(targets(dars, together=True))
    return api.policy(job.world, certificates.find(job.dars[0], given, None).data, job.options)


def _refuse_ignored(run: Invocation, policy: bool, assets: bool, is_certificate_alone: bool) -> None:
    demands, spec_options = ("require", "conserve"), ("specs", "bind", "params")
    if is_certificate_alone:
        unused = (*demands, *spec_options, "only", "others", "assets", "all_packages")
        run.refuse("a certificate alone; `damlsec check` judges one", *unused)
    if policy:
        run.refuse("--policy, which prints a spec", "assets", *(["form"] if run.form != "text" else []))
        return
    run.refuse("`inspect`, which judges nothing; use `damlsec certify`", *demands)
    if not assets:
        run.refuse("`inspect` without --assets", *spec_options)


@click.command("policy")
@options.dars
@options.shared
@options.config
def draft(paths: Sequence[Path], together: bool, **flags: Any) -> None:
    """Draft the narrowest policy that can be proved: all that the packages may do."""
    run = Invocation(**flags)
    run.refuse("`policy`, which judges nothing; use `damlsec certify`", "require", "conserve")
    run.refuse("`policy`, whose search has fixed limits", "bound", "timeout")
    run.refuse("`policy`, since no line of a policy has a parameter", "params")
    found = nodes.as_vetted(targets(paths, together), run.shelf)
    if len(found) > 1:
        raise BadInput("a policy is for one DAR or one project; give one, or --together")
    (job,) = run.load(found)
    _say_lines(api.draft(job.world, job.options).splitlines())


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
    given = next((path for path in paths if path.suffix == certificates.SUFFIX), None)
    given = given or (certificates.named_after_dar(paths) if policy else None)
    dars = [path for path in paths if path != given]
    if (given or policy) and run.report:
        raise BadInput("--report is for a DAR's report; redirect this output instead")
    _refuse_ignored(run, policy, assets, is_certificate_alone=given is not None and not dars)
    if policy:
        return _say_lines(_policy(run, given, dars).split("\n"))
    if given and dars:
        raise BadInput("give DARs or one certificate; `damlsec check` takes both")
    if given:
        return _describe(_content(given), run.form)
    jobs = run.load(targets(dars, together))
    return run.show([api.inspect(job.world, job.options, assets=assets) for job in run.each(jobs)])


@click.command()
@click.argument("file", type=PATH)
def spec(file: Path) -> None:
    """Check a spec that speaks of roles, with no DAR."""
    from damlsec.report.spec_review import check_file

    _say_lines(check_file(file))


@click.command()
@click.argument("name", required=False, metavar="[DETECTOR|CLAIM]", shell_complete=options.complete_detector)
def explain(name: str | None) -> None:
    """Say what a detector looks for or a claim says. With no name, list them."""
    from damlsec.claims.builtin import BUILT_INS, REQUIRED
    from damlsec.detectors.registry import detectors
    from damlsec.detectors.sightings import RULE

    page, known = Page(), detectors()
    if name is None:
        for heading, rows in (
            ("Detectors", {key: each.summary for key, each in known.items()}),
            ("Claims", BUILT_INS),
        ):
            with page.section(heading):
                for key, text in rows.items():
                    page.wrapped(f"{key:<22}{text}", " " * 22)
    elif name in known:
        page.line(("title", name), f": {known[name].summary}")
        for paragraph in (*known[name].explanation.split("\n\n"), f"How to fix it: {known[name].fix}"):
            page.gap()
            page.wrapped(" ".join(paragraph.split()), "")
    elif name == RULE:
        page.line(("title", name), ": a run breaks a rule of one of your specs, or a claim that you demand.")
    elif name in BUILT_INS:
        page.line(("title", name), f": {BUILT_INS[name]}")
        page.line("It is always required." if name in REQUIRED else f"--require {name} demands it.")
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
