"""From specs to a policy. All the files of one policy share their names."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from certs.certificate import SpecText
from damlsec import json_text
from damlsec.claims.builtin import BUILT_INS
from damlsec.claims.claim import Policy
from damlsec.claims.session import Session
from damlsec.claims.specs import grants, roles, rules, termination, types
from damlsec.claims.specs.context import Checked, Context
from damlsec.claims.specs.core import Core, make
from damlsec.claims.specs.elaboration import Elaborator
from damlsec.claims.specs.files import declarations_of
from damlsec.claims.specs.functions import FUNCTIONS
from damlsec.claims.specs.names import Names, NeedsPackages, Unbound
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.subjects import RUN_WORDS
from damlsec.engine.codec import Codec
from damlsec.errors import BadInput
from damlsec.lf.syntax import Type
from spec_lang.syntax import Node, suggestion

_QUOTED = ("INT64", "NUMERIC", "TEXT", "PARTY", "DATE", "TIMESTAMP", "CONTRACT_ID")
_FREE_NAMES = frozenset(("run", "insert", "delete", "truncate", "microseconds", "consent", "unchecked"))
"""A spec may use these for definitions and rules of its own, which then hide the built-in ones."""
_DECLARE: dict[str, Callable[[Context, Node], None]] = {
    "role": roles.declare_role,
    "bind": roles.declare_binding,
    "asset": grants.declare_asset,
    "closed": grants.declare_closed,
    "invariant": grants.declare_invariant,
    "lemma": rules.declare_rule,
    "rule": rules.declare_rule,
    "waive": grants.declare_waiver,
    "loop": rules.declare_loop,
    "decreases": termination.declare_decreases,
}
"""In the order in which the kinds are read."""


def _fixed(context: Context, name: str, type_: Type, text: str) -> Core:
    """A scalar is written bare, and anything else in the Ledger JSON API's encoding."""
    codec = Codec(context.names.world)
    try:
        value = codec.read(type_, text if types.head(type_) in _QUOTED else json_text.parse(text))
    except (BadInput, ValueError, RecursionError):
        raise BadInput(f"--param {name}: {text[:100]!a} is not a valid {types.describe(type_)}") from None
    return make("decoded", type_, data=(type_, json.dumps(codec.write(type_, value))))


def _param(context: Context, node: Node, text: str | None) -> Core:
    name, type_ = node.parts[0].text, context.names.type(node.parts[1])
    if text is not None:
        return _fixed(context, name, type_, text)
    if (name, type_) not in context.params:
        context.params.append((name, type_))
    return make("param", type_, data=(context.params.index((name, type_)), type_))


def _check_names(declarations: Sequence[Node]) -> None:
    values, claims = {*RUN_WORDS, *FUNCTIONS} - _FREE_NAMES, {*BUILT_INS} - _FREE_NAMES
    for node in declarations:
        if node.kind == "import":
            raise node.error("a spec in a certificate or in a comment cannot import")
        if node.kind in ("param", "def", "rule", "lemma", "invariant"):
            name, taken = node.parts[0], values if node.kind in ("param", "def") else claims
            if name.text in taken:
                raise name.error(f"the name {name.text} is taken")
            taken.add(name.text)


def _note_names(context: Context, declarations: Sequence[Node], params: Mapping[str, str]) -> None:
    """Record what a declaration may depend on, wherever in the specs that stands."""
    for place, node in enumerate(declarations):
        name = node.parts[0].text
        if node.kind == "def":
            context.elaborator.definitions[name] = node
        elif node.kind == "param":
            context.elaborator.params[name] = partial(_param, context, node, params.get(name))
        elif node.kind == "rule":
            context.identities[name] = None
        elif node.kind == "waive":
            for word in node.parts[0].parts:
                context.waivers[word.text] = (*context.waivers.get(word.text, ()), place)


def read(
    session: Session | None, texts: Sequence[SpecText], params: Mapping[str, str]
) -> tuple[Context, list[Node]]:
    """What the specs declare, and those declarations that cannot be checked with no session."""
    declarations, names = declarations_of(texts), Names(session.world if session else None)
    _check_names(declarations)
    context = Context(names, Elaborator(names, FUNCTIONS), Reader(session) if session else None)
    _note_names(context, declarations, params)
    unchecked = []
    for kind in (*_DECLARE, "param"):
        for node in [node for node in declarations if node.kind == kind]:
            context.params = []
            try:
                if kind == "param":
                    context.elaborator.params[node.parts[0].text]()
                else:
                    _DECLARE[kind](context, node)
            except (Unbound, Checked):
                pass
            except NeedsPackages:
                unchecked.append(node)
            context.check_size(node)
    return context, unchecked


def policy_from(
    session: Session, texts: Sequence[SpecText], params: Mapping[str, str], by_author: bool
) -> Policy:
    """The verifier's parameters are for the verifier's specs, and suit the author's only by chance."""
    try:
        context = read(session, texts, params)[0]
    except BadInput:
        if not (by_author and params):
            raise
        context = read(session, texts, {})[0]
    context.reader.share_steps(len(context.rules))
    declared = context.elaborator.params
    if not by_author and (unknown := [name for name in params if name not in declared]):
        raise BadInput(f"--param {unknown[0]}: no spec has this parameter{suggestion(unknown[0], declared)}")
    return Policy(
        tuple(context.rules),
        tuple(context.assumptions),
        () if by_author else tuple(dict.fromkeys(roles.gaps(context))),
        tuple(dict.fromkeys(context.notes)),
        tuple(context.loops),
    )
