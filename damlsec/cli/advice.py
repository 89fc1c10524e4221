"""The commands that a report suggests."""

from __future__ import annotations

import itertools
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from damlsec.cli.invocation import Invocation, Job
from damlsec.report.model import ClaimsReport


def next_command(run: Invocation, job: Job, report: ClaimsReport) -> str | None:
    """The `certify` that tries what the verifier demands and the author did not."""
    asked = {*run.require, *["conserves"] * bool(run.conserve)}
    if not any(
        row.required and row.reason and row.reason.kind in ("no-proof", "no-witness", "stale")
        for row in report.claims
        if row.origin == "verifier" or row.name in asked
    ):
        return None
    output = ["--together", "-o", "mine"] if len(job.dars) > 1 else ["-o", "mine.dcert"]
    return shlex.join(["damlsec", "certify", *map(str, job.dars), *_demands(run), *output])


def _flags(options: Mapping[str, Sequence[object]]) -> list[str]:
    return [part for flag, values in options.items() for value in values for part in (flag, str(value))]


def _demands(run: Invocation) -> list[str]:
    """The options that say what is demanded, as they were typed."""
    return _flags(
        {
            "--with": run.others,
            "--spec": run.specs,
            "--bind": run.bind,
            "--param": [f"{name}={value}" for name, value in run.params.items()],
            "--require": run.require,
            "--conserve": run.conserve,
            "--only": run.only,
            "--same": run.same,
            "--new-inputs": run.new_inputs,
            "--old": run.old,
        }
    )


def adopt(run: Invocation, job: Job, report: ClaimsReport, certificate: Path) -> tuple[str, ...]:
    """What leads from `conditional` to `accepted`, and overwrites no file. `certificate` may be a DAR.

    Where the verifier's lines differ from the author's, they have to edit their own, so no `check` follows.
    """
    if report.status != "conditional":
        return ()
    names = ("policy.spec" if n == 1 else f"policy-{n}.spec" for n in itertools.count(1))
    name = next(each for each in names if not os.path.lexists(each))
    main, *rest = job.dars
    given = [certificate] if certificate.suffix.lower() == ".dar" else [main, certificate]
    world = [*map(str, given), *_flags({"--with": rest})]
    read = shlex.join(["damlsec", "inspect", *world, *_flags({"--with": run.others}), "--policy"])
    judge = shlex.join(["damlsec", "check", *world, *_demands(run), "--spec", name])
    return (f"{read} > {name}",) if report.policy_changes else (f"{read} > {name}", judge)
