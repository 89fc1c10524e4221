"""Which of the DARs on a command line a node would run as one world."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from damlsec import api
from damlsec.cli.targets import Target, joined
from damlsec.report.model import ClaimsReport

if TYPE_CHECKING:
    from damlsec.lf.dar import Shelf
    from damlsec.lf.syntax import Package
    from damlsec.lf.world import World


def _names(world: World) -> set[str]:
    """Of the packages through which other DARs could reach these contracts."""
    return {each.name or each.id for each in world.packages.values() if each.templates or each.interfaces}


def _versioned(worlds: Sequence[World]) -> dict[str, Package]:
    from damlsec.lf.world import FIRST_UPGRADABLE

    packages = [each for world in worlds for each in world.packages.values()]
    return {each.id: each for each in packages if each.templates and each.lf >= FIRST_UPGRADABLE}


def _versions_lacking(world: World, every: Sequence[World]) -> list[Package]:
    """The other versions of its packages. A second build of a version is none, since no node vets both."""
    own = {(each.name, each.version) for each in _versioned([world]).values()}
    names = {name for name, _ in own}
    return [p for p in _versioned(every).values() if p.name in names and (p.name, p.version) not in own]


def _has_upgrade(worlds: Sequence[World]) -> bool:
    """Whether one node could vet them all, and would then have a version that one of them lacks."""
    packages = _versioned(worlds).values()
    has_rebuild = len({(each.name, each.version) for each in packages}) < len(packages)
    return not has_rebuild and any(_versions_lacking(world, worlds) for world in worlds)


def _linked(worlds: Sequence[World]) -> list[list[int]]:
    """The places of the worlds, in groups that share no name with each other."""
    groups: list[tuple[list[int], set[str]]] = []
    for place, world in enumerate(worlds):
        names = _names(world)
        met = [group for group in groups if group[1] & names]
        places = sorted([place, *[each for group in met for each in group[0]]])
        groups = [group for group in groups if group not in met]
        groups.append((places, names.union(*[group[1] for group in met])))
    return sorted([places for places, _ in groups])


def as_vetted(found: Sequence[Target], shelf: Shelf) -> list[Target]:
    """DARs with several versions of a name form one world, with all that share a template or an interface."""
    if len(found) == 1:
        return list(found)
    worlds, merged = [api.load(*target.dars, shelf=shelf) for target in found], {}
    for places in _linked(worlds):
        if _has_upgrade([worlds[place] for place in places]):
            merged[places[0]] = joined([found[place] for place in places])
        else:
            merged |= {place: found[place] for place in places}
    return [merged[place] for place in sorted(merged)]


def judged_apart(report: ClaimsReport, world: World, every: Sequence[World]) -> ClaimsReport:
    """A report on DARs that were certified without some of the others that were given."""
    from damlsec.claims.closed import closed_world

    mend = "give all the DARs to `damlsec certify --together`"
    assumed = {line for row in report.claims if row.required for line in row.assumes}
    closed = [name for name in world.interfaces if closed_world(world, name).text in assumed]
    problems = [
        f"`closed {name}` is false, since {other.package_name(template.package)} "
        f"{other.package(template.package).version} implements it too; {mend}"
        for name in closed
        for other in every
        if name in other.interfaces
        for template in other.implementations(name)
        if template.package not in world.packages
    ]
    if lacking := ", ".join([f"{each.name} {each.version}" for each in _versions_lacking(world, every)]):
        problems.append(
            f"it was certified apart from {lacking}; for a node that vets them all, certify again: {mend}. "
            "To judge one version alone, check it alone"
        )
    if not problems:
        return report
    status = "incomplete" if report.status in ("accepted", "conditional") else report.status
    return replace(report, status=status, problems=(*report.problems, *dict.fromkeys(problems)), adopt=())
