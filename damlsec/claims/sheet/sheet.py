"""The words for each line of a policy."""

from __future__ import annotations

from collections.abc import Sequence

from damlsec.claims.claim import Assumption
from damlsec.claims.policy.lines import AssetLine, Line, PowerLine
from damlsec.claims.policy.required import Policy
from damlsec.claims.sheet.cautions import Weight
from damlsec.claims.sheet.contracts import asset_statement, signing_statement
from damlsec.claims.sheet.english import listed
from damlsec.claims.sheet.phrases import Names, quoted
from damlsec.claims.sheet.places import Place, affecting
from damlsec.claims.sheet.powers import Powers, uses_of
from damlsec.claims.sheet.statements import Statement

EXCEPTIONS = "Whoever you are"


def statements_of(policy: Policy, places: Sequence[Place] = ()) -> dict[Line, list[Statement]]:
    """With `places`, only what can affect a party in one of them."""
    names = Names(policy.world)
    uses = {line: uses_of(policy, line) for line in policy.lines if isinstance(line, PowerLine)}
    every = [use for each in uses.values() for use in each]
    kept, templates = affecting(every, places) if places else (set(every), set(policy.world.templates))
    powers = Powers(policy, names, every)

    def of(line: Line) -> list[Statement]:
        if isinstance(line, PowerLine):
            return [powers.statement(use) for use in uses[line] if use in kept]
        if isinstance(line, AssetLine):
            is_kept = any(holder.template in templates for holder in line.holders)
            return [asset_statement(policy, names, line)] if is_kept else []
        return [
            signing_statement(policy, names, each) for each in line.signings if each.template in templates
        ]

    return {line: said for line in policy.lines if (said := of(line))}


def assumption_statement(assumption: Assumption, claims: Sequence[str], choices: Sequence[str]) -> Statement:
    """Of a waiver, a `closed` or an invariant, which some claims about some choices rest on.

    A waiver's condition is only quoted: a reader should take it to cover every run.
    """
    kind, text, where = assumption.key.partition(" ")[0], assumption.text, listed(choices)
    if kind == "waiver":
        says = f"Waived: whatever {quoted(text)} covers may do what this sheet does not say."
        used = f"So {listed(claims)} is not shown of {where}."
        unused = "No proof uses this now, but if you grant it, a later version can."
        return Statement(EXCEPTIONS, Weight.UNPROVED, (says,), (used if choices else unused,))
    if kind == "closed":
        says = f"Assumed: only the packages at hand implement {text.partition(' ')[2]}."
        return Statement(
            EXCEPTIONS, Weight.AGREED, (says,), ("Any other that you vet may do what is not said here.",)
        )
    says = f"Assumed of each contract that its signatories create directly: {quoted(text)}."
    if assumption.trust:
        says = f"Assumed of the ledger: {quoted(text)}. The {assumption.trust}."
    return Statement(
        EXCEPTIONS, Weight.AGREED, (says,), ("One that breaks this may allow what is not said here.",)
    )
