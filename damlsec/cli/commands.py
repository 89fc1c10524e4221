"""The commands."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from damlsec import api, files
from damlsec.cli.invocation import BY_STATUS, Exit, Invocation
from damlsec.cli.options import PATH, exports, formats, shared


@click.command()
@click.argument("dar", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="The certificate (default: beside the DAR).")
@shared
@exports
@formats()
def certify(dar: Path, output: Path | None, **flags: Any) -> Exit:
    """Prove claims, and write a certificate."""
    run, output = Invocation(**flags), output or dar.with_suffix(".dcert")
    world = api.load(dar, *run.others)
    files.require_writable(output)
    certified = api.certify(world, run.options())
    files.write(output, certified.certificate)
    run.show([replace(certified.report, certificates=(str(output),))])
    return BY_STATUS[certified.report.status]


@click.command()
@click.argument("dar", type=PATH)
@click.argument("certificate", type=PATH, required=False)
@shared
@exports
@formats()
def check(dar: Path, certificate: Path | None, **flags: Any) -> Exit:
    """Check a certificate, with no solver."""
    run, certificate = Invocation(**flags), certificate or dar.with_suffix(".dcert")
    report = api.check(api.load(dar, *run.others), files.read(certificate, 256 << 20), run.options())
    run.show([replace(report, certificates=(str(certificate),))])
    return BY_STATUS[report.status]


@click.command()
@click.argument("dar", type=PATH)
@click.option("--assets", is_flag=True, help="Infer the assets too.")
@click.option("--all-packages", is_flag=True, help="The bundled packages' templates too.")
@shared
@formats()
def inspect(dar: Path, assets: bool, **flags: Any) -> Exit:
    """List templates and choices. With --only, show what those choices do."""
    run = Invocation(**flags)
    run.show([api.inspect(api.load(dar, *run.others), run.options(), assets=assets)])
    return Exit.OK


ALL = [certify, check, inspect]
