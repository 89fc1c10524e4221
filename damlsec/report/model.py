"""Reports as plain data. Their JSON has these fields, and every other format is made from them.

Every command defines these classes as it starts, so they have no slots or equality, which are slow to make.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal, TypeAlias, get_args

SCHEMA = 1
MAX_BOUND = 16
IN_BASELINE = "it is in the baseline"
StatusName: TypeAlias = Literal["accepted", "conditional", "incomplete", "violated", "rejected"]
VerdictName: TypeAlias = Literal["proved", "conditional", "violated", "vacuous", "bounded", "unknown"]
Severity: TypeAlias = Literal["error", "warning", "note"]
Coverage: TypeAlias = Literal["complete", "bounded", "incomplete"]
Level: TypeAlias = Literal["note", "warning", "error", "never"]
LEVELS: tuple[Level, ...] = ("note", "warning", "error", "never")
ExposureKind: TypeAlias = Literal["violated", "unproved", "ungranted", "unguarded", "removed", "other powers"]
EXPOSURES: tuple[ExposureKind, ...] = get_args(ExposureKind)
Stake: TypeAlias = Literal["supply", "holdings", "dust", "none"]
NoHistory: TypeAlias = Literal["unreachable", "gave up"]
Lines: TypeAlias = tuple[str, ...]
OPTIONAL = MappingProxyType({"optional": True})
"""Marks a field that older reports of this schema lack."""


@dataclass(frozen=True)
class PackageInfo:
    """A package. `lf` is its Daml-LF version."""

    name: str
    version: str
    id: str
    lf: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


@dataclass(frozen=True, eq=False)
class Place:
    """A range in a source file, counted from 1. `source` holds its first lines, if the DAR has them."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    source: Lines = ()

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True, eq=False)
class Shown:
    """A contract or an argument in Daml's notation, less the `omitted` fields that do not matter."""

    name: str
    fields: Lines
    omitted: int = 0

    def __str__(self) -> str:
        inside = ", ".join([*self.fields, *["..."] * bool(self.omitted)])
        return f"{self.name} {{{inside}}}" if inside else self.name


@dataclass(frozen=True, eq=False)
class Stored:
    """A contract that is active before a run."""

    id: str
    payload: Shown
    signatories: Lines
    observers: Lines


@dataclass(frozen=True, eq=False)
class Event:
    """A node of a transaction tree. `divulged_to` see its contract and have no stake in it."""

    kind: Literal["create", "exercise", "archive", "fetch", "lookup", "rollback"]
    contract: str
    template: str
    detail: Shown | None
    consuming: bool
    actors: Lines
    witnesses: Lines
    divulged_to: Lines
    authorized: bool
    location: Place | None
    children: tuple[Event, ...]


@dataclass(frozen=True, eq=False)
class Total:
    """By how much a command changes an asset's total, or with `owner` one party's share of it."""

    asset: str
    owner: str | None
    change: str


@dataclass(frozen=True, eq=False)
class Step:
    """A command and what it did. `failure` is why the ledger refuses it. A function's call has a `result`."""

    actors: Lines
    time: str
    contract: str | None
    command: Shown
    tree: tuple[Event, ...]
    failure: str | None
    failed_at: Place | None
    totals: tuple[Total, ...]
    result: str | None

    @property
    def verb(self) -> str:
        return "exercise" if self.contract else "create" if self.actors else "call"


@dataclass(frozen=True, eq=False)
class Story:
    """What replaying a counterexample or a witness did. `protocol` names the versions that it needs."""

    contracts: tuple[Stored, ...]
    steps: tuple[Step, ...]
    protocol: str | None
    params: Lines


@dataclass(frozen=True, eq=False)
class Script:
    """A history as the body of a Daml Script test, or the `reason` why it cannot be written as one."""

    imports: Lines
    statements: Lines
    reason: str | None


@dataclass(frozen=True, eq=False)
class HistoryRow:
    """A way from an empty ledger to a bug. The first `set_up` commands of `run` lead up to it.

    `actors` exploit it. `others` approve what they ask for, or they create directly what is meant to come
    from a choice: as a misconfiguration if there is no other way, and otherwise `who` is unknown.
    """

    who: Literal["alone", "approval", "misconfiguration", "unknown"]
    actors: Lines
    others: Lines
    words: str
    run: Any
    set_up: int
    replay: Story
    script: Script


@dataclass(frozen=True, eq=False)
class AssetRow:
    """A field that bears value. Rows with one `group` add up. `declaration` is as a spec would say it."""

    package: str
    template: str
    field: str
    group: int
    declaration: str
    evidence: str


@dataclass(frozen=True, eq=False)
class FieldRow:
    """A numeric field."""

    package: str
    template: str
    field: str


@dataclass(frozen=True, eq=False)
class About:
    """The choice that a row is about. A template's own rows are under the choice `(create)`."""

    package: str
    template: str
    choice: str
    interface: str | None
    version: str

    @property
    def subject(self) -> str:
        return f"{self.template}.{self.choice}"


@dataclass(frozen=True, eq=False)
class Why:
    """Why a claim is undecided, and what to do next."""

    kind: str
    message: str
    next_step: str
    location: Place | None


@dataclass(frozen=True, eq=False)
class ClaimRow(About):
    """One claim about one choice. `ungranted` are those of `assumes` that the verifier has not granted.

    `known` marks a gap that the baseline has too. `moves` is as in a finding. `on_draft` marks a claim that
    lacks only a grant of what `certify` itself drafted. A drafted power that would permit a bug is left
    out: then `harm` says what looks wrong, and `permit` has the lines that would allow it. Any run
    may then break a claim, so `shows_harm` marks the counterexample that `harm` speaks of.
    `shortfall` says why the commands of a counterexample to a `can` rule do not serve.
    """

    name: str
    id: str
    text: str
    required: bool
    trivial: bool
    origin: Literal["built-in", "verifier", "author"]
    verdict: VerdictName
    provers: Lines
    assumes: Lines
    ungranted: Lines
    not_covered_unless: Lines
    invariants: Lines
    reason: Why | None
    location: Place | None
    counterexample: Any
    witness: Any
    replay: Story | None
    waiver: str | None
    passes: bool
    known: bool = False
    moves: Lines = field(default=(), metadata=OPTIONAL)
    on_draft: bool = field(default=False, metadata=OPTIONAL)
    harm: str | None = field(default=None, metadata=OPTIONAL)
    shows_harm: bool = field(default=False, metadata=OPTIONAL)
    shortfall: str | None = field(default=None, metadata=OPTIONAL)
    permit: Lines = field(default=(), metadata=OPTIONAL)
    history: HistoryRow | None = field(default=None, metadata=OPTIONAL)
    no_history: NoHistory | None = field(default=None, metadata=OPTIONAL)
    at_stake: Stake | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True, eq=False)
class Mint(About):
    """A choice for which it is not proved that no total rises. `shown` says that a run does raise one."""

    controllers: str
    shown: bool


@dataclass(frozen=True, eq=False)
class CycleRow(About):
    """A recursion that a choice runs."""

    name: str
    invariants: Lines
    role: Literal["main flow", "breaks a claim", "undecided"]
    breaks: Lines


@dataclass(frozen=True, eq=False)
class Point:
    """What a line means for one template. `place` is whom it concerns. The greatest `weight` is worst.

    One that `folds` needs all who sign what it touches to act, and makes nothing that another power uses.
    Of a power, `who` can use it, and `deed` is what it does, in a few words.
    """

    place: str
    weight: int
    says: Lines
    cautions: Lines
    folds: bool
    who: str = ""
    deed: str = ""


@dataclass(frozen=True, eq=False)
class PolicyRow:
    """A line of the policy, or an assumption of its proofs. `words` are made from what it means.

    They are no guarantee unless it is `proved`, which an assumption never is. `granted` is by the verifier.
    """

    text: str
    words: str
    choices: Lines
    granted: bool
    proved: bool
    kind: Literal["asset", "template", "power", "waiver", "closed", "invariant"]
    points: tuple[Point, ...]


@dataclass(frozen=True, eq=False)
class LineChange:
    """The lines in which two policies differ about some choices.

    With `wider`, the old ones do not cover what the choices now do. `harm` is why the new look like a bug.
    """

    choices: Lines
    old: Lines
    new: Lines
    wider: bool = False
    harm: str | None = None


@dataclass(frozen=True, eq=False)
class Exposure(About):
    """What a choice can do in the versions `open_in`, and no longer in `fixed_in`.

    The first three kinds are required claims that do not pass, which `details` names. With the others the
    policy holds, and gives these versions powers of their own: an `unguarded` one lacks the `details`.
    """

    kind: ExposureKind
    open_in: Lines
    fixed_in: str
    details: Lines
    words: str


@dataclass(frozen=True, eq=False)
class Unvet:
    """A version whose `choices` do not keep to the policy. The DARs of `needed_by` hold it too."""

    package: PackageInfo
    choices: Lines
    needed_by: tuple[PackageInfo, ...]


@dataclass(frozen=True, eq=False)
class Beside:
    """A line of the old version's run, and the line of the new one's beside it. Either may be empty."""

    old: str
    new: str


@dataclass(frozen=True, eq=False)
class Divergence:
    """A command on which two versions differ, replayed on both. The other one cannot use the `unusable`."""

    direction: Literal["newly allowed", "other effects", "now refused"]
    counterexample: Any
    contracts: Lines
    command: str
    unusable: Lines
    lines: tuple[Beside, ...]


@dataclass(frozen=True, eq=False)
class NewInputs:
    """The new fields and constructors that a choice can be given, and whether they change what it does.

    `unused` is proved. Each of the `runs` is a command of the new version, beside the old one's without them.
    """

    names: Lines
    verdict: Literal["unused", "used", "unknown"]
    runs: tuple[Divergence, ...] = ()
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class Behaviour(About):
    """Whether a choice does what it did in the version `since`. `reason` says why that is unknown.

    The `basis` of `same` is identical code, or a proof that the kernel checked. `counterexample` is that of
    the first of the `runs`. It `passes` unless it is `demanded` by --same, and does not meet that.
    """

    verdict: Literal["same", "differs", "unknown", "added", "removed"]
    demanded: bool
    passes: bool
    since: str
    counterexample: Any = None
    runs: tuple[Divergence, ...] = ()
    basis: Literal["code", "proof"] | None = None
    reason: str | None = None
    new_inputs: NewInputs | None = None


@dataclass(frozen=True, eq=False)
class Report:
    """`package` is the DAR's main package, and `given` those of the other DARs in its world."""

    schema: int
    command: str
    generator: str
    package: PackageInfo
    given: tuple[PackageInfo, ...]
    assumptions: Lines
    only: Lines


@dataclass(frozen=True, eq=False)
class ClaimsReport(Report):
    """What `certify` and `check` report. `problems` are what is lacking apart from claims.

    `internal_errors` are those problems that are bugs in DamlSec. `policy` is the sheet, for the party in
    `place` if there is one. `adopt` are the commands that grant its lines. `policy_changes` go from the
    verifier's lines to the author's, or for `certify` to a new draft's. With `any_policy` the verifier
    does not review powers, and `unbound` are the templates that no role binds.
    """

    status: StatusName
    problems: Lines
    packages: tuple[PackageInfo, ...]
    assets: tuple[AssetRow, ...]
    not_assets: tuple[FieldRow, ...]
    mints: tuple[Mint, ...]
    cycles: tuple[CycleRow, ...]
    claims: tuple[ClaimRow, ...]
    notes: Lines
    certificates: Lines = ()
    next_command: str | None = None
    internal_errors: Lines = field(default=(), metadata=OPTIONAL)
    policy: tuple[PolicyRow, ...] = field(default=(), metadata=OPTIONAL)
    place: str | None = field(default=None, metadata=OPTIONAL)
    adopt: Lines = field(default=(), metadata=OPTIONAL)
    policy_changes: tuple[LineChange, ...] = field(default=(), metadata=OPTIONAL)
    any_policy: bool = field(default=False, metadata=OPTIONAL)
    unbound: Lines = field(default=(), metadata=OPTIONAL)
    exposures: tuple[Exposure, ...] = field(default=(), metadata=OPTIONAL)
    unvet: tuple[Unvet, ...] = field(default=(), metadata=OPTIONAL)
    behaviour: tuple[Behaviour, ...] = field(default=(), metadata=OPTIONAL)


@dataclass(frozen=True, eq=False)
class ChoiceInfo(About):
    """A choice as declared. With --only, what it does too."""

    consuming: bool
    argument: Lines
    result: str
    location: Place | None
    controllers: str | None = None
    conditions: Lines = ()
    effects: Lines = ()
    reason: str | None = None
    example: Any = None
    replay: Story | None = None


@dataclass(frozen=True, eq=False)
class TemplateInfo:
    """A template as declared."""

    package: str
    template: str
    fields: Lines
    key: str | None
    implements: Lines
    choices: tuple[ChoiceInfo, ...]


@dataclass(frozen=True, eq=False)
class Inspection(Report):
    """What `inspect` reports of a DAR. `assets` is null unless it was asked for."""

    packages: tuple[PackageInfo, ...]
    templates: tuple[TemplateInfo, ...]
    interfaces: Lines
    assets: tuple[AssetRow, ...] | None = None
    not_assets: tuple[FieldRow, ...] = ()


@dataclass(frozen=True, eq=False)
class ChoiceRow(About):
    """How far a choice was searched. `cleared` are the detectors that found nothing there.

    `known` marks a gap that the baseline has too.
    """

    status: Coverage
    reason: str | None
    cleared: Lines
    undecided: Lines
    known: bool = False


@dataclass(frozen=True, eq=False)
class FindingRow(About):
    """A bug. `property` is what should have held. `id` survives unrelated edits and a new package id.

    `key` tells apart one detector's findings on one choice. `repeated_in` are the choices of `also` that have
    the fault in their own code. If value is at stake, `moves` are the amounts created and consumed.
    `no_history` tells a bug that nothing leads to from a search that gave up.
    """

    id: str
    detector: str
    severity: Severity
    message: str
    property: str
    fix: str
    location: Place | None
    counterexample: Any
    replay: Story | None
    also: Lines
    suppressed_because: str | None = None
    key: str = field(default="", metadata=OPTIONAL)
    repeated_in: Lines = field(default=(), metadata=OPTIONAL)
    moves: Lines = field(default=(), metadata=OPTIONAL)
    history: HistoryRow | None = field(default=None, metadata=OPTIONAL)
    no_history: NoHistory | None = field(default=None, metadata=OPTIONAL)
    at_stake: Stake | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True, eq=False)
class AnalysisReport(Report):
    """What `analyze` reports. `suppressed` are the findings that a baseline or a config file silences.

    `skipped` are the detectors that did not run, and `problems` what was asked for and could not be searched.
    `fail_on` is the least severity that fails the run. `excluded` are the templates that were left out.
    """

    bound: int
    detectors: Lines
    assets: tuple[AssetRow, ...]
    choices: tuple[ChoiceRow, ...]
    findings: tuple[FindingRow, ...]
    suppressed: tuple[FindingRow, ...] = ()
    notes: Lines = ()
    skipped: Lines = field(default=(), metadata=OPTIONAL)
    problems: Lines = field(default=(), metadata=OPTIONAL)
    fail_on: Level = field(default="note", metadata=OPTIONAL)
    internal_errors: Lines = field(default=(), metadata=OPTIONAL)
    excluded: Lines = field(default=(), metadata=OPTIONAL)


@dataclass(frozen=True, eq=False)
class Change(About):
    """What differs about a choice, or about its claim `name`. A side that has nothing is null."""

    name: str
    old: str | None
    new: str | None


@dataclass(frozen=True, eq=False)
class Difference(Report):
    """What `diff` reports. `package` is the new one.

    `lost` are proofs that are gone or weaker, and required claims of new choices that do not pass.
    `unsearched` are old findings on choices that could not be searched in the new package.
    `gaps` are the choices whose search is newly incomplete. The fields after it are as in `analyze`,
    but for `policy_changes`, which go from the old version's draft to the new one's.
    The `too_large` choices are not proved the same, and were compared by their `behaviour` alone.
    """

    old: PackageInfo
    lost: tuple[Change, ...]
    gained: tuple[Change, ...]
    changed: tuple[Change, ...]
    new_findings: tuple[FindingRow, ...]
    fixed_findings: tuple[FindingRow, ...]
    unsearched: tuple[FindingRow, ...]
    choices: tuple[Change, ...]
    controllers: tuple[Change, ...]
    new_assets: tuple[AssetRow, ...]
    removed_assets: tuple[AssetRow, ...]
    counterexamples: tuple[ClaimRow, ...]
    gaps: tuple[ChoiceRow, ...] = field(default=(), metadata=OPTIONAL)
    suppressed: tuple[FindingRow, ...] = field(default=(), metadata=OPTIONAL)
    notes: Lines = field(default=(), metadata=OPTIONAL)
    skipped: Lines = field(default=(), metadata=OPTIONAL)
    problems: Lines = field(default=(), metadata=OPTIONAL)
    fail_on: Level = field(default="note", metadata=OPTIONAL)
    internal_errors: Lines = field(default=(), metadata=OPTIONAL)
    policy_changes: tuple[LineChange, ...] = field(default=(), metadata=OPTIONAL)
    behaviour: tuple[Behaviour, ...] = field(default=(), metadata=OPTIONAL)
    too_large: Lines = field(default=(), metadata=OPTIONAL)
    excluded: Lines = field(default=(), metadata=OPTIONAL)


@dataclass(frozen=True, eq=False)
class Replayed(About):
    """One counterexample of an earlier report, run again. `name` is its detector or its claim.

    `reason` says why it could not be run, and then nothing is known of its bug. If its `history` still
    leads from an empty ledger to the bug, that is the run which `replay` tells of.
    """

    id: str
    name: str
    reproduces: bool
    reason: str | None
    replay: Story | None
    history: Literal["reproduces", "does not reproduce", "cannot be run"] | None = field(
        default=None, metadata=OPTIONAL
    )


@dataclass(frozen=True, eq=False)
class ReplayReport(Report):
    """What `replay` reports."""

    runs: tuple[Replayed, ...]
