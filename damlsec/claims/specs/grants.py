"""What a verifier may grant: closed interfaces and waivers."""

from __future__ import annotations

from functools import partial

from certs.terms import Bool, and_, not_
from damlsec.claims.builtin import BUILT_INS, KEYS, UNCHECKED
from damlsec.claims.claim import Assumption, Claim
from damlsec.claims.closed import closed_world
from damlsec.claims.specs import following
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import CONTROLLERS, OUTCOME, Core
from damlsec.claims.specs.names import Names, absent, whole
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.rules import has_subject
from damlsec.claims.specs.subjects import subjects_of
from damlsec.engine.commands.summary import Summary
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry
from spec_lang.syntax import Node


def _matched(names: Names, glob: Node) -> tuple[Name, ...]:
    if found := tuple([interface for interface in names.world.interfaces if following.fits(glob, interface)]):
        return found
    raise absent(glob, "this matches no interface")


def declare_closed(context: Context, node: Node) -> None:
    names = context.names
    for word in node.parts:
        versions = _matched(names, word) if word.kind == "GLOB" else whole(word, names.owner(word))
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
