"""What a verifier may grant: closed interfaces, waivers and template invariants."""

from __future__ import annotations

from functools import partial

from certs.terms import Bool, and_, implies, not_
from damlsec.claims.builtin import BUILT_INS, KEYS, UNCHECKED
from damlsec.claims.claim import Assumption, Claim
from damlsec.claims.closed import closed_world
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import CONTROLLERS, OUTCOME, Core
from damlsec.claims.specs.functions import Actions
from damlsec.claims.specs.names import whole
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.rules import has_subject
from damlsec.claims.specs.subjects import payload_scope, subjects_of
from damlsec.claims.specs.types import contract_of
from damlsec.engine.commands.summary import Summary
from damlsec.engine.values.data import Segments
from damlsec.engine.values.sequences import all_of
from damlsec.lf.world import Entry
from spec_lang.syntax import Node


def declare_closed(context: Context, node: Node) -> None:
    names = context.names
    for word in node.parts:
        versions = whole(word, names.owner(word))
        if not all(map(names.is_interface, versions)):
            raise word.error("this is a template, and an interface is needed")
        context.assumptions += [closed_world(names.world, interface) for interface in versions]


def _is_not_waived(reader: Reader, condition: Core | None, summary: Summary) -> Bool:
    """That a waiver does not cover a run. A condition on a run's actions covers no run that fails."""
    if condition is None:
        return False
    known = summary.ok if condition.reads & {OUTCOME, CONTROLLERS} else summary.loaded
    if known is False or not has_subject(summary):
        return True
    reading = reader.read(summary, [condition])
    return not_(and_(known, and_(not_(reading.unreadable), reading.values([condition])[0])))


def _is_claim(identity: str, entry: Entry, claim: Claim) -> bool:
    return claim.identity == identity and claim.entry == entry


def declare_waiver(context: Context, node: Node) -> None:
    claims, targets, when, _ = node.parts
    known = {name: name for name in BUILT_INS if name not in (KEYS, UNCHECKED)} | context.identities
    for word in claims.parts:
        if word.text not in known:
            raise word.error(f"there is no built-in claim or rule {word.text}", known)
    identities = list(filter(None, [known[word.text] for word in claims.parts]))
    for subject in subjects_of(context.names, targets):
        condition = when and context.elaborator.condition(when.parts[0], subject.scope)
        context.refuse_params(node)
        formula = partial(_is_not_waived, context.reader, condition)
        for identity in identities:
            for entry in subject.entries:
                key = f"waiver {context.reader.digests.of(identity, entry, condition)}"
                applies = partial(_is_claim, identity, entry)
                context.assumptions.append(Assumption(key, node.line, applies, formula))
            context.check_size(node)


def declare_invariant(context: Context, node: Node) -> None:
    """Add the claim that each choice creates only contracts that meet it, and the assumption that all do."""
    name, template, statement = node.parts
    kind = context.names.kind_for(whole(template, context.names.template(template))[-1], template)
    scope = payload_scope(kind, "an invariant speaks of one contract alone")
    holds = context.elaborator.condition(statement, scope)
    context.refuse_params(node)
    reader = context.reader
    identity = f"invariant {reader.digests.of(kind, holds)}"
    if context.is_repeat(identity, name.text):
        return
    created = Actions("created", kind, contract_of(kind, True))

    def of_all(summary: Summary, contracts: Segments) -> Bool:
        evaluation = reader.evaluation(summary)
        return all_of(contracts, lambda contract: evaluation.value(holds, (contract,)))

    def new(summary: Summary) -> Segments:
        return () if summary.success is False else reader.run(summary).actions(created, False)[0]

    def kept(summary: Summary) -> Bool:
        return implies(summary.success, of_all(summary, new(summary)))

    def assumed(summary: Summary) -> Bool:
        return of_all(summary, reader.run(summary).stored(kind))

    context.rules += [
        Claim(name.text, identity, entry, True, kept, lambda summary: bool(new(summary)), text=node.line)
        for entry in reader.session.entries
    ]
    context.assumptions.append(
        Assumption(identity, node.line, lambda _: True, assumed, needs=(identity,), limits_ledger=True)
    )
    context.notes.append(
        f"invariant {name.text} assumes {statement.line} of each {kind.templates[-1]} that its "
        "signatories create directly, or through other packages"
    )
