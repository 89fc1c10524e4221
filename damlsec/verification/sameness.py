"""The demand that choices behave as they did. The verifier says which choices, and in which older version."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from certs.certificate import Record
from damlsec.claims.upgrades.comparison import Comparison
from damlsec.claims.upgrades.judging import Differs, Same, Verdict, verdict_of
from damlsec.errors import BadInput
from damlsec.lf.syntax import Dar
from damlsec.lf.world import Entry, World
from damlsec.verification.judging import Verification
from damlsec.verification.scope import in_scope
from damlsec.verification.verdicts import Status

_EXCEPT = "!"


def _is_selected(entry: Entry, globs: Sequence[str]) -> bool:
    """Globs with a `!` leave choices out: of the others' choices, or with no others of all."""
    excepted = [glob.removeprefix(_EXCEPT) for glob in globs if glob.startswith(_EXCEPT)]
    wanted = [glob for glob in globs if not glob.startswith(_EXCEPT)]
    return bool(globs) and in_scope(entry, wanted) and not (excepted and in_scope(entry, excepted))


class Outcome(NamedTuple):
    """`on_new_inputs` compares the runs that use new fields or constructors with those that do not."""

    verdict: Verdict
    on_new_inputs: Verdict | None = None


@dataclass(frozen=True, slots=True)
class Pair:
    """A choice or a create, as the old and the new version have it. `entry` is the newer of the two."""

    comparison: Comparison
    old: Entry | None
    new: Entry | None
    entry: Entry
    is_demanded: bool
    may_use_new_inputs: bool

    @property
    def label(self) -> str:
        """What a certificate files it under."""
        was, now = self.comparison.old.world, self.comparison.new.world
        through = f" of {now.exact_name(self.entry.interface)}" if self.entry.interface else ""
        return f"{now.exact_name(self.entry.template)}.{self.entry.choice}{through} since {was.main.id}"

    def new_inputs(self) -> list[str]:
        """Identical code can only compare or copy them, so that is looked at only on demand."""
        if not (self.old and self.new):
            return []
        is_worth_it = self.is_demanded or not self.comparison.is_identical(self.old, self.new)
        return self.comparison.new_inputs(self.new) if is_worth_it else []

    def judge(self, records: Mapping[str, Record]) -> Outcome:
        """Both versions must have it. May raise `Rejected`."""
        assert self.old and self.new
        verdict = verdict_of(self.comparison, self.old, self.new, records)
        if not isinstance(verdict, Same) or not self.new_inputs():
            return Outcome(verdict)
        return Outcome(verdict, verdict_of(self.comparison.with_new_inputs, self.old, self.new, records))

    def status(self, outcome: Outcome | None) -> Status:
        """What it does to the demand. A choice that only one version has gets no outcome."""
        if not self.is_demanded:
            return Status.ACCEPTED
        if outcome is None:
            return Status.VIOLATED
        needed = [outcome.verdict, None if self.may_use_new_inputs else outcome.on_new_inputs]
        if any(isinstance(each, Differs) for each in needed):
            return Status.VIOLATED
        is_shown = all(isinstance(each, Same | None) for each in needed)
        return Status.ACCEPTED if is_shown else Status.INCOMPLETE


def pairs_of(
    releases: Sequence[tuple[World, World]], same: Sequence[str], new_inputs: Sequence[str]
) -> list[Pair]:
    """Every choice of each old and new world. A glob that matches nothing is refused."""
    pairs = [
        Pair(comparison, was, now, entry, _is_selected(entry, same), _is_selected(entry, new_inputs))
        for comparison in [Comparison(old, new) for old, new in releases]
        for was, now in comparison.entries
        if (entry := now or was)
    ]
    for option, globs in (("--same", same), ("--new-inputs", new_inputs)):
        for glob in globs:
            if not any(in_scope(pair.entry, [glob.removeprefix(_EXCEPT)]) for pair in pairs):
                raise BadInput(f"{option} {glob} matches no Module:Template.Choice")
    if new_inputs and not same:
        raise BadInput("--new-inputs is an exception to --same, so it needs that")
    if same and not any(pair.is_demanded for pair in pairs):
        raise BadInput("--same leaves out every choice")
    return pairs


def releases_of(world: World, olds: Sequence[Dar]) -> list[tuple[World, World]]:
    """Each of `olds` with the newest DAR of its name, or failing one with the main DAR.

    With no `olds`, each of the world's DARs with the next version. A DAR that holds no version of the
    package goes with both sides, since it may implement an interface.
    """
    given = {dar.main.id: dar for dar in (world.dar, *world.others)}
    dars = [given[id_] for id_ in world.packages if id_ in given]
    by_name: dict[str, list[Dar]] = {}
    for dar in dars:
        by_name.setdefault(dar.main.name or dar.main.id, []).append(dar)
    steps = [(old, by_name.get(old.main.name, [world.dar])[-1]) for old in olds]
    steps = steps or [step for versions in by_name.values() for step in pairwise(versions)]
    if not steps:
        raise BadInput("--same needs an older version: give it with --old, or among the DARs")

    def beside(new: Dar) -> list[Dar]:
        return [dar for dar in dars if all(p.name != new.main.name for p in dar.packages.values())]

    return [(World(old, beside(new)), World(new, beside(new))) for old, new in steps]


def with_demand(verification: Verification, statuses: Sequence[tuple[Entry, Status]]) -> Verification:
    """The status is no better than that of any choice which must behave as it did."""
    unmet = [(entry, status) for entry, status in statuses if status is not Status.ACCEPTED]
    problems = [f"--same is not met by {entry}" for entry, _ in unmet]
    worst = max([verification.status, *[status for _, status in unmet]], key=list(Status).index)
    return replace(verification, status=worst, problems=(*verification.problems, *dict.fromkeys(problems)))
