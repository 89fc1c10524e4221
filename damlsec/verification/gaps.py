"""What stands in the way of acceptance, apart from the verdicts themselves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from damlsec.claims.paths import show_path
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Result


def _of_the_policy(plan: Plan, results: Sequence[Result]) -> Iterator[str]:
    verifiers = plan.verifiers
    if plan.world.templates and not (plan.authors.is_policy or verifiers.is_policy):
        yield "the certificate has no policy; certify again"
    own = {rule.identity for rule in verifiers.rules}
    if (
        verifiers.any_policy
        and not verifiers.is_policy
        and not any(r.required and (r.is_rule or r.identity in own) for r in results)
    ):
        yield "`any policy` demands nothing by itself; give a rule beside it"
    # While some line is not granted, that line is the news, and it may be what took a demanded line's place.
    asked = {line.text for line in plan.policy.lines}
    if not any(result.required and asked.intersection(result.ungranted) for result in results):
        for line in dict.fromkeys(plan.consent.unmet(plan.entries)):
            yield f"the certificate's policy lacks `{' '.join(line.split())}`; certify again with your spec"


def _of_assumptions(plan: Plan, results: Sequence[Result]) -> Iterator[str]:
    used = {line for result in results if result.required for line in result.assumes}
    for each in plan.assumptions.values():
        if each.gap and (each.key in plan.granted or each.text in used):
            yield f"{each.gap}; give the DAR of one with --with"


def _of_the_request(plan: Plan, results: Sequence[Result]) -> Iterator[str]:
    demanded = {result.name for result in results if result.required}
    for name in plan.request.require:
        if name not in demanded:
            yield f"{name} is required, but the policy has no asset that it speaks of"
    missed = {rule.name for rule in plan.verifiers.rules if rule.required} - demanded
    yield from (f"--only leaves out every choice of the rule {name}" for name in sorted(missed))


def _of_roles(plan: Plan) -> Iterator[str]:
    """A role with no template, or an amount outside every role, leaves the rules saying too little."""
    roles = plan.verifiers.roles
    for name, kind in roles.items():
        if not kind.bindings:
            yield f"the role {name} is not bound; give a file with --bind"
    covered = {(b.template, place) for kind in roles.values() for b in kind.bindings for place in b.places}
    holders = [holder for asset in plan.assets for holder in asset.holders if roles and holder.amount]
    for holder in holders:
        if (holder.template, holder.amount) not in covered:
            yield f"no role covers the asset {holder.template}.{show_path(holder.amount)}; bind one to it"


def gaps_of_specs(plan: Plan) -> list[str]:
    """Why the verifier's specs cannot be met, whatever is proved."""
    misfits = [f"a line does not fit, so it permits nothing: {error}" for error in plan.verifiers.misfits]
    return [*misfits, *_of_roles(plan)]


def gaps(plan: Plan, results: Sequence[Result]) -> list[str]:
    found = [
        *gaps_of_specs(plan),
        *_of_the_policy(plan, results),
        *_of_assumptions(plan, results),
        *_of_the_request(plan, results),
    ]
    return list(dict.fromkeys(found))
