"""What an analysis searches: which choices get the detectors, and which claims are tried on each."""

from __future__ import annotations

from collections.abc import Sequence

from damlsec.claims.builtin import BUILT_INS, CONSERVES
from damlsec.claims.claim import Claim
from damlsec.detectors.findings import Coverage, Options
from damlsec.drafting.session import GuessingPlan
from damlsec.lf.world import CAN, CREATE, Entry
from damlsec.verification.gaps import gaps_of_specs
from damlsec.verification.scope import in_scope


def _has_code(entry: Entry) -> bool:
    """Every template has these two, so they do not show that its package does anything."""
    return entry.choice not in (CREATE, "Archive")


def searchable(plan: GuessingPlan) -> list[Entry]:
    """No single run breaks a `can` rule, so those are left to `certify`."""
    return [entry for entry in plan.subjects if entry.choice != CAN]


def roots(plan: GuessingPlan, options: Options) -> list[Entry]:
    """The choices that the detectors search: the main packages' own, and those with a rule.

    The bundled packages take their place if they have no choice, or none that a glob of --only matches.
    """
    world, own = plan.world, {plan.world.main.id, *options.packages}
    subjects = [entry for entry in searchable(plan) if entry.template not in world.excluded]
    at_home = [entry for name in world.templates if name.package in own for entry in world.entries(name)]
    if options.all_packages or not any(map(_has_code, at_home)):
        return subjects
    at_home += [Entry(name, CREATE) for name in world.templates if name.package in own]
    abroad = [glob for glob in plan.request.only if not any(in_scope(entry, [glob]) for entry in at_home)]
    return [
        entry
        for entry in subjects
        if entry.template.package in own or entry in plan.rules or (abroad and in_scope(entry, abroad))
    ]


def demanded(plan: GuessingPlan) -> list[str]:
    """The built-in claims that --require and --conserve ask for."""
    names = [*plan.request.require, *([CONSERVES] if plan.request.conserve else [])]
    return [name for name in dict.fromkeys(names) if name in BUILT_INS]


def claims_to_try(plan: GuessingPlan, entry: Entry) -> list[Claim]:
    """A choice's rules, and the built-in claims that were asked for."""
    names = demanded(plan)
    built_in = [claim for claim in plan.claims(entry) if claim.identity in names] if names else []
    return [*plan.rules.get(entry, ()), *built_in]


def lacking(plan: GuessingPlan, choices: Sequence[Coverage]) -> list[str]:
    """What was asked for and could not be searched, so that finding nothing would mean nothing."""
    problems = gaps_of_specs(plan)
    has_compared = any(entry.template.package == plan.world.main.id for entry in plan.request.left_out)
    if not choices and plan.world.excluded:
        problems.append("--exclude leaves no template to search")
    elif not (choices or plan.request.only or has_compared):
        problems.append("no package here has a template to search")
    tried = {claim.name for choice in choices for claim in claims_to_try(plan, choice.entry)}
    met = {name for choice in choices for name in choice.rules_met}
    for name in dict.fromkeys(
        [*demanded(plan), *[rule.name for rule in plan.verifiers.rules if rule.required and not rule.ability]]
    ):
        if name in BUILT_INS and name not in tried:
            problems.append(f"{name} is demanded, but no choice or asset was found that it speaks of")
        elif name not in tried:
            problems.append(f"--only leaves out every choice of the rule {name}")
        elif name not in BUILT_INS and name not in met:
            problems.append(f"no run was found that the rule {name} applies to; raise --bound, or weaken it")
    return problems


def left_out(plan: GuessingPlan, searched: list[Entry]) -> list[str]:
    """The packages with a choice in scope that the detectors do not search."""
    covered = set(searched)
    others = [entry for entry in plan.entries if entry not in covered and _has_code(entry)]
    return sorted({plan.world.package_name(entry.template.package) for entry in others})
