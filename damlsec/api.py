"""The library: what the commands do, as functions that return reports.

Each function imports what it needs when it is called, so `check` never loads a prover or a detector.
They raise `BadInput` for what a user can mend.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from certs.certificate import Certificate
    from damlsec.conditions.plan import Plan, Request
    from damlsec.conditions.session import Progress, Session
    from damlsec.conditions.verification import Mapper, Verification
    from damlsec.lf.world import World
    from damlsec.prover.attempts import Limits
    from damlsec.report.model import ClaimsReport, Inspection

File: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """The command line's options of the same names. `jobs` is all cores by default.

    `source_roots` gives, by package id, the folder that locations should start with.
    """

    specs: Sequence[File] = ()
    bind: Sequence[File] = ()
    params: Mapping[str, str] = field(default_factory=dict)
    require: Sequence[str] = ()
    conserve: Sequence[str] = ()
    only: Sequence[str] = ()
    all_packages: bool = False
    bound: int = 2
    timeout: float = 20.0
    solvers: bool = True
    jobs: int | None = None
    export: File | None = None
    source_roots: Mapping[str, str] = field(default_factory=dict)
    progress: Progress | None = None


DEFAULTS = Options()


@dataclass(frozen=True, slots=True)
class Certified:
    """`certificate` is the content of a .dcert file."""

    certificate: bytes
    report: ClaimsReport


def load(dar: File, *others: File) -> World:
    """A DAR, with any others whose packages belong to the same world."""
    from damlsec.lf.dar import load_dar
    from damlsec.lf.world import World

    return World(load_dar(Path(dar)), [load_dar(Path(other)) for other in others])


def certify(world: World, options: Options = DEFAULTS) -> Certified:
    """Try every claim. The specs are both what is demanded and what the certificate carries."""
    from certs import certificate
    from damlsec.conditions.plan import Plan
    from damlsec.prover.certification import make_certificate

    request = _request(options)
    plan = Plan(_session(world, options), request, request.specs)
    _clear_export(options)
    data, verification = make_certificate(plan, _limits(options), _mapper(options))
    return Certified(data, _report("certify", plan, certificate.read(data), verification, options))


def check(world: World, certificate: bytes, options: Options = DEFAULTS) -> ClaimsReport:
    """Judge a certificate by the verifier's own options. A bad certificate gives a report, not an error."""
    from certs.certificate import read
    from certs.errors import Rejected
    from damlsec.conditions.plan import Plan
    from damlsec.conditions.verdicts import Status
    from damlsec.conditions.verification import Verification, verify

    session, request = _session(world, options), _request(options)
    _clear_export(options)
    try:
        content = read(certificate)
    except Rejected as fault:
        rejection = Verification(Status.REJECTED, (), (str(fault),))
        return _report("check", Plan(session, request), None, rejection, options)
    plan = Plan(session, request, content.specs)
    report = _report("check", plan, content, verify(plan, content, _mapper(options)), options)
    if report.status == "incomplete" and (absent := len(set(content.packages) - world.packages.keys())):
        lack = f"the certificate was made with {absent} more packages; give their DARs too, or use --with"
        return replace(report, problems=(*report.problems, lack))
    return report


def inspect(world: World, options: Options = DEFAULTS, *, assets: bool = False) -> Inspection:
    """Templates and choices. With `options.only`, what those choices do."""
    from damlsec.report.inspection import chosen, declared, inspection
    from damlsec.report.naming import Sources

    sources, entries = Sources(world, options.source_roots), chosen(world, options.only, options.all_packages)
    choices = {name: [declared(world, sources, entry) for entry in entries[name]] for name in entries}
    if not (assets or options.only):
        return inspection(world, choices, ())
    from damlsec.conditions.plan import Plan
    from damlsec.report.holdings import asset_rows, other_numbers

    session = _session(world, options)
    found = Plan(session, _request(options)).assets if assets else []
    if options.only:
        from damlsec.report.behaviour import described
        from damlsec.report.stories import Narrator

        narrator = Narrator(session, sources, found)
        for done, name in enumerate(entries):
            session.progress("Running choices", done, len(entries))
            pairs = zip(choices[name], entries[name], strict=True)
            choices[name] = [described(info, session, e, narrator, _limits(options)) for info, e in pairs]
    report = inspection(world, choices, options.only)
    if assets:
        return replace(report, assets=asset_rows(session, found), not_assets=other_numbers(session, found))
    return report


def _session(world: World, options: Options) -> Session:
    from damlsec.conditions.session import Session, silent

    return Session(world, options.progress or silent)


def _request(options: Options) -> Request:
    from certs.certificate import SpecText
    from damlsec import files
    from damlsec.conditions.plan import Request

    specs = tuple(
        [
            SpecText(Path(p).name, files.read(Path(p), 1 << 20).decode("utf-8-sig"))
            for p in (*options.specs, *options.bind)
        ]
    )
    params = tuple(options.params.items())
    return Request(specs, params, tuple(options.require), tuple(options.conserve), tuple(options.only))


def _limits(options: Options) -> Limits:
    from damlsec.prover.attempts import Limits

    return Limits(options.bound, options.timeout, options.solvers)


def _mapper(options: Options) -> Mapper:
    from damlsec.workers import mapper

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return mapper(options.jobs or cores or 1)


def _clear_export(options: Options) -> None:
    if options.export is not None:
        from damlsec.export import clear

        clear(Path(options.export))


def _report(
    command: str, plan: Plan, certificate: Certificate | None, verification: Verification, options: Options
) -> ClaimsReport:
    from damlsec.report.claims import claims_report
    from damlsec.report.naming import Sources

    if options.export is not None and certificate is not None:
        from damlsec.export import export

        export(Path(options.export), plan, certificate, verification.results)
    return claims_report(command, plan, verification, Sources(plan.world, options.source_roots))
