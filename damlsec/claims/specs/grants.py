"""What a verifier may grant: assets, closed interfaces, waivers and template invariants."""

from __future__ import annotations

from functools import partial

from certs.terms import Bool, and_, implies, not_
from damlsec.claims.assets import Holder
from damlsec.claims.builtin import BUILT_INS, KEYS
from damlsec.claims.claim import Assumption, Claim
from damlsec.claims.closed import closed_world
from damlsec.claims.paths import NUMBERS, Leaf, Path, show_path
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import CONTROLLERS, OUTCOME, Core
from damlsec.claims.specs.functions import Actions
from damlsec.claims.specs.names import whole
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.rules import has_subject
from damlsec.claims.specs.subjects import payload_scope, subjects_of
from damlsec.claims.specs.types import contract_of
from damlsec.engine.summary import Summary
from damlsec.engine.values.data import Segments
from damlsec.engine.values.sequences import all_of
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry
from spec_lang.syntax import Node, SpecError

_ABOUT_VALUE = frozenset(name for name, meaning in BUILT_INS.items() if meaning.about_value)


def words_of(place: Node) -> Path:
    return tuple([word.text.lstrip(".") for word in place.parts])


def among(paths: list[Path], words: Path, node: Node, what: str) -> Path:
    for path in paths:
        if words in (path, tuple(map(demangle, path))):
            return path
    given = show_path(words)
    raise node.error(f"{given or 'this'} is not {what}", map(show_path, paths), given)


def record_fields(leaves: list[Leaf]) -> list[Path]:
    """The places that are reached through records alone."""
    return list(dict.fromkeys([leaf.field[: n + 1] for leaf in leaves for n in range(len(leaf.field))]))


def _holder(context: Context, node: Node, template: Name, amount: Path) -> Holder:
    leaves = context.reader.session.origins.leaves(template)
    numbers = [leaf.path for leaf in leaves if leaf.kind in NUMBERS]
    parties = [leaf.path for leaf in leaves if leaf.kind == "PARTY"]
    amount = among(numbers, amount, node.parts[0], f"a number of {template}")
    flags = [leaf.path for leaf in leaves if leaf.kind == "BOOL" and leaf.path[:-1] == amount[:-1]]
    allowed = {
        "less": (numbers + flags, "a number, or a flag beside the amount,"),
        "issuers": (parties, "a party"),
        "owner": (parties, "a party"),
        "per": (record_fields(leaves), "a field"),
    }
    found: dict[str, tuple[Path, ...]] = {}
    for part in node.parts[1:]:
        if part.kind in found:
            raise part.error("this is given twice")
        paths, what = allowed[part.kind]
        found[part.kind] = tuple([among(paths, words_of(p), p, f"{what} of {template}") for p in part.parts])
    return Holder(
        template,
        amount,
        issuers=found.get("issuers", ()),
        owner=found.get("owner", (None,))[0],
        instrument=found.get("per", ()),
        paid_out=found.get("less", (None,))[0],
    )


def declare_asset(context: Context, node: Node) -> None:
    """An older version that lacks one of the fields is left to inference."""
    versions, amount = context.names.template(node.parts[0])
    for template in versions:
        try:
            holder = _holder(context, node, template, amount)
        except SpecError:
            if template == versions[-1]:
                raise
            continue
        key = f"asset {context.reader.digests.of(holder)}"
        context.assumptions.append(
            Assumption(key, node.line, lambda claim: claim.identity in _ABOUT_VALUE, holder=holder)
        )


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
    known = {name: name for name in BUILT_INS if name != KEYS} | context.identities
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

    def kept(summary: Summary, _: object) -> Bool:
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
