"""Rules and lemmas as claims, and `loop` declarations as advice."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from certs.terms import Bool, all_, and_, implies, not_, or_
from damlsec.claims.claim import Assumption, Claim, Loop
from damlsec.claims.specs import termination
from damlsec.claims.specs.coercion import Use
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import CONTROLLERS, LEDGER, OUTCOME, Core
from damlsec.claims.specs.functions import Actions
from damlsec.claims.specs.reading import Params, Reader
from damlsec.claims.specs.subjects import Subject, subjects_of
from damlsec.engine.commands.summary import Mode, Summary
from damlsec.engine.core.failures import Cause
from damlsec.engine.values.data import Segments
from damlsec.engine.values.sequences import leaves, non_empty
from damlsec.lf.world import CALL
from spec_lang.syntax import Node

LEMMA = "lemma "
_UNKNOWABLE = {"succeeds": {OUTCOME, CONTROLLERS}, "fails": {OUTCOME}}


@dataclass(frozen=True, slots=True)
class Clauses:
    """`outcome` is `succeeds`, `fails` or empty."""

    requires: tuple[Core, ...]
    ensures: tuple[Core, ...]
    outcome: str


def clauses_of(context: Context, node: Node, subject: Subject) -> Clauses:
    e, scope, clauses = context.elaborator, replace(subject.scope, is_rule=True), node.parts[2:]
    kinds = {clause.kind for clause in clauses}
    outcome = "succeeds" if "succeeds" in kinds else "fails" if "fails" in kinds else ""
    if outcome == "" and "ensures" not in kinds:
        raise node.parts[0].error("this demands nothing; add `ensures`, `succeeds` or `fails`")
    if "fails" in kinds and kinds & {"succeeds", "ensures"}:
        raise node.parts[0].error("a run that `fails` neither succeeds nor ensures anything")
    found: dict[str, list[Core]] = {"requires": [], "ensures": []}
    for clause in clauses:
        if clause.kind == "let":
            scope = scope.bind({clause.parts[0].text: e.expression(clause.parts[1], scope)})
        elif clause.kind in found:
            found[clause.kind].append(e.condition(clause.parts[0], scope))
            if clause.kind == "requires" and found["requires"][-1].reads & _UNKNOWABLE.get(outcome, set()):
                raise clause.error(f"with `{outcome}`, this cannot speak of what the run does or who acts")
    if outcome == "succeeds" and any(LEDGER in each.reads for each in found["requires"]):
        raise node.parts[0].error("with `succeeds`, `requires` cannot read `all`; write a `can` rule")
    return Clauses(tuple(found["requires"]), tuple(found["ensures"]), outcome)


def has_subject(summary: Summary) -> bool:
    return summary.entry.choice == CALL or (summary.this is not None and summary.loaded is not False)


def commits(reader: Reader, summary: Summary) -> Bool:
    """That the run ends and succeeds when its controllers submit it.

    A replay has authority checks off, and one whose actors are not the controllers shows nothing.
    Ledgers differ on whether an interface's choice computes the view, so a proof must show that it can.
    """
    if summary.mode is Mode.CONCRETE:
        submitted = all(root.authorized for root in leaves(summary.effects))
        return summary.ok and (summary.authorized or not submitted)
    if summary.mode is Mode.BOUNDED:
        return or_(summary.success, summary.fails_by((Cause.BOUND,)))
    ends = and_(termination.ends(reader.session.program, summary), reader.run(summary).has_view())
    if not summary.descents and not summary.is_constrained:
        return and_(summary.success, ends)
    return all_([not_(summary.fails_by(Cause)), implies(summary.ok, summary.authorized), ends])


@dataclass(frozen=True, slots=True)
class Rule:
    """A rule's clauses as formulas over a summary. A run breaks it if a view that it reads fails."""

    reader: Reader
    clauses: Clauses
    params: Params
    is_wide: bool

    def _applies(self, summary: Summary) -> tuple[Bool, Bool]:
        reading = self.reader.read(summary, self.clauses.requires, self.params)
        return all_(reading.values(self.clauses.requires)), reading.unreadable

    def _where_it_succeeds(self, summary: Summary) -> Bool:
        if summary.success is False:
            return True
        clauses = self.clauses
        reading = self.reader.read(summary, clauses.requires + clauses.ensures, self.params)
        applies = all_(reading.values(clauses.requires))
        ensured = applies is False or (clauses.outcome != "fails" and all_(reading.values(clauses.ensures)))
        succeeds = and_(summary.success, summary.distinct_ids)
        return implies(succeeds, and_(not_(reading.unreadable), implies(applies, ensured)))

    def _implies(self, summary: Summary, conclusion: Bool) -> Bool:
        """That the conclusion holds wherever the contract is active and the `requires` are met."""
        applies, unreadable = self._applies(summary)
        return implies(summary.loaded, and_(not_(unreadable), implies(applies, conclusion)))

    def _succeeds(self, summary: Summary) -> Bool:
        """A contract that this version cannot load is active too, so the `requires` must rule it out."""
        refused = [self._implies(run, False) for run in self.reader.run(summary).refused()]
        if not has_subject(summary):
            return all_(refused)
        return all_([*refused, self._implies(summary, commits(self.reader, summary))])

    def holds(self, summary: Summary) -> Bool:
        demands_success = self.clauses.outcome == "succeeds"
        succeeds = not demands_success or self._succeeds(summary)
        if not has_subject(summary) or (demands_success and not self.clauses.ensures):
            return succeeds
        return and_(succeeds, self._where_it_succeeds(summary))

    def premise(self, summary: Summary) -> Bool:
        """That a run meets the `requires`. If they read controllers, it must get far enough to have some."""
        reached = summary.loaded if self.clauses.outcome else summary.success
        if any(CONTROLLERS in core.reads for core in self.clauses.requires):
            reached = and_(reached, non_empty(summary.controllers))
        return has_subject(summary) and reached is not False and and_(reached, self._applies(summary)[0])

    def speaks(self, summary: Summary) -> bool:
        """A rule on many choices says nothing new of one that has none of the actions that it reads."""
        cores = self.clauses.requires + self.clauses.ensures
        lists = [read for core in cores for read in core.reads if isinstance(read, Actions)]
        if not self.is_wide or not lists or summary.success is False:
            return True
        return any(self.reader.run(summary).actions(actions, False)[0] for actions in lists)

    def formula(self, summary: Summary) -> Bool:
        """What other proofs may assume of a lemma. Concrete and bounded runs are judged without it."""
        return summary.mode is not Mode.CUT or self.holds(summary)


def declare_rule(context: Context, node: Node) -> None:
    name, is_lemma = node.parts[0].text, node.kind == "lemma"
    subjects = subjects_of(context.names, node.parts[1])
    parts = [(subject, clauses_of(context, node, subject)) for subject in subjects]
    reader, params = context.reader, tuple(context.params)
    content = sorted(reader.digests.of(entry, clauses) for s, clauses in parts for entry in s.entries)
    identity = (LEMMA if is_lemma else "rule ") + reader.digests.of(content)
    if variant := context.variant(identity, name):
        identity += f" {variant + 1}"
    if not is_lemma and parts:
        context.identities[name] = identity
    if not parts:
        context.notes.append(f"{name} is left out, since nothing implements what it is on")
    if not parts or context.is_repeat(identity, name):
        return
    for subject, clauses in parts:
        rule = Rule(reader, clauses, params, subject.is_wide)
        for entry in subject.entries:
            claim = Claim(
                *(name, identity, entry, not is_lemma, rule.holds, rule.speaks),
                premise=None if is_lemma else rule.premise,
                text="\n".join(node.lines),
                checks_authority=clauses.outcome != "succeeds",
                params=lambda summary: reader.params(summary, params),
            )
            context.rules.append(claim)
            if is_lemma:
                context.assumptions.append(_lemma(context, claim, rule))


def _lemma(context: Context, lemma: Claim, rule: Rule) -> Assumption:
    """A lemma as an assumption. Another lemma may use it only if declared later, so none rests on itself.

    An invariant's step may not, since a lemma may assume an invariant of a stranger's root.
    """
    order = context.declared

    def applies(claim: Claim) -> bool:
        is_earlier = (
            claim.identity.startswith(LEMMA) and order.get(claim.identity, (-1, "")) <= order[lemma.identity]
        )
        return claim.entry == lemma.entry and not is_earlier and not claim.is_step

    key = f"{lemma.identity} of {rule.reader.digests.of(lemma.entry)}"
    return Assumption(
        key, LEMMA + lemma.name, applies, rule.formula, needs=(lemma.identity,), needs_grant=False
    )


def _read_loop(
    reader: Reader, cores: tuple[Core, Core], params: Params, summary: Summary
) -> tuple[Segments, Bool] | None:
    if not has_subject(summary) or summary.success is False:
        return None
    reading = reader.read(summary, cores, params)
    if reading.evaluation is None:
        return None
    items, statement = reading.values(cores)
    return items.items, statement


def declare_loop(context: Context, node: Node) -> None:
    e, (targets, over, statement) = context.elaborator, node.parts
    for subject in subjects_of(context.names, targets):
        cores = e.items(over, subject.scope, Use.REPEATS), e.condition(statement, subject.scope)
        read = partial(_read_loop, context.reader, cores, tuple(context.params))
        context.loops += [Loop(entry, read) for entry in subject.entries]
