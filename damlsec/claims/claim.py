"""Claims, and the assumptions that a proof of one may rest on.

A claim is a function of a summary. The same function gives the goal of a proof, the target of a
bounded search, and the judgement of a concrete run.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from certs.terms import Bool, all_, implies, not_
from damlsec.engine.commands.summary import Summary
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.data import Segments, Value
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.origins import Origin
from damlsec.lf.syntax import Type
from damlsec.lf.world import Entry

Formula = Callable[[Summary], Bool]


@dataclass(frozen=True, eq=False)
class Assumption:
    """A waiver, a line of a policy, a template invariant, a closed interface or a lemma.

    Two with one `key` mean the same. `text` is the line of a spec that grants it. `needs` are the
    identities of claims that must all be proved for it to count.

    One that `limits_ledger` says which contracts there are. It could leave a choice with nothing to
    run on, so a proof that uses it also needs a run that meets it. `gap` says why it cannot be granted
    with the packages at hand. One with a `switch` only sets the symbol of that origin.
    """

    key: str
    text: str
    applies: Callable[[Claim], bool]
    formula: Formula = lambda _: True
    needs: tuple[str, ...] = ()
    needs_grant: bool = True
    limits_ledger: bool = False
    gap: str | None = None
    switch: Origin | None = None
    trust: str = ""
    """Whom an invariant across contracts trusts, in words."""


class Ability(Protocol):
    """What a `can` rule has besides its formulas, which are about a state and not about one command."""

    def along(self, claim: Claim, route: str) -> Claim:
        """The claim that a certificate's sequence of choices works. May raise `Rejected`."""

    def state(self, base: Summary) -> Summary:
        """From the summary of the claim's entry."""

    def replayed(self, runs: Sequence[Summary]) -> Summary | None:
        """From the commands of a scenario."""


@dataclass(frozen=True, eq=False)
class Claim:
    """`holds` is true of every run, a failing one too.

    `identity` is what a certificate files it under: a rule's is a hash of its content. A rule has
    a `premise`, which a witness run must meet. `speaks` is false of a choice that does nothing
    that the claim is about. `lines` are those of a policy that give it its meaning.
    """

    name: str
    identity: str
    entry: Entry
    required: bool
    holds: Formula
    speaks: Callable[[Summary], bool] = lambda _: True
    premise: Formula | None = None
    text: str = ""
    by_author: bool = False
    checks_authority: bool = True
    small_inputs: bool = False
    is_step: bool = False
    """Whether it says that a choice keeps an invariant."""
    ability: Ability | None = None
    params: Callable[[Summary], Sequence[tuple[str, Type, Value]]] = lambda _: ()
    """The inputs of a rule's own, for which a scenario must give values."""
    lines: Callable[[Summary], list[Assumption]] = lambda _: []
    follows_from: Claim | None = None
    """A claim about the same choice, on the same lines, that is false of each run that breaks this one."""
    formulas: dict[Summary, Bool] = field(default_factory=dict, init=False)


def goal_of(claim: Claim, summary: Summary, assumed: Sequence[Assumption]) -> Bool:
    """The claim, given the assumptions. May raise `Unsupported`."""
    if summary not in claim.formulas:
        with naming("claim/"), evaluating(summary.world):
            claim.formulas[summary] = claim.holds(summary)
    holds = claim.formulas[summary]
    return holds is True or implies(all_([formula_of(each, summary) for each in assumed]), holds)


def formula_of(assumption: Assumption, summary: Summary) -> Bool:
    with naming(f"{assumption.key}/"), evaluating(summary.world):
        return assumption.formula(summary)


def premise_of(claim: Claim, summary: Summary, assumed: Sequence[Assumption] = ()) -> Bool:
    """What a witness must meet: a rule's premise, or else success, on a ledger such as is assumed."""
    with naming("premise/"), evaluating(summary.world):
        premise = summary.success if claim.premise is None else claim.premise(summary)
    return all_([premise, *[formula_of(each, summary) for each in assumed if each.limits_ledger]])


def needs_witness(claim: Claim, assumed: Sequence[Assumption]) -> bool:
    return claim.premise is not None or any(each.limits_ledger for each in assumed)


def vacuity(claim: Claim) -> Claim:
    """That no run meets a rule's premise, or for a built-in claim that the choice never succeeds."""
    identity = f"{claim.identity} is vacuous" if claim.premise else "never succeeds"
    return Claim(identity, identity, claim.entry, False, lambda summary: not_(premise_of(claim, summary)))


@dataclass(frozen=True, slots=True)
class Loop:
    """A `loop` declaration on one choice. No claim depends on it: it is advice for the prover.

    `read` gives the list and the statement about it, or None if the choice never gets that far.
    """

    entry: Entry
    read: Callable[[Summary], tuple[Segments, Bool] | None]
