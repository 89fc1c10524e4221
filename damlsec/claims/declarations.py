"""From the texts of one party's specs to what they say. All the files share their names."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from certs.certificate import SpecText
from damlsec import json_text
from damlsec.claims.builtin import BUILT_INS
from damlsec.claims.claim import Assumption, Claim, Loop
from damlsec.claims.policy.asset_lines import asset_line
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import AssetLine, Line
from damlsec.claims.policy.power_lines import power_line
from damlsec.claims.policy.template_lines import template_line
from damlsec.claims.session import Session
from damlsec.claims.specs import abilities, grants, invariants, roles, rules, termination, types
from damlsec.claims.specs.context import Checked, Context
from damlsec.claims.specs.core import Core, make
from damlsec.claims.specs.elaboration import Elaborator
from damlsec.claims.specs.files import declarations_of, refusing
from damlsec.claims.specs.functions import FUNCTIONS
from damlsec.claims.specs.hiding import Imports, with_own_functions
from damlsec.claims.specs.names import Names, NeedsPackages, Unbound
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.subjects import RUN_WORDS
from damlsec.claims.specs.types import Kind
from damlsec.engine.commands.codec import Codec
from damlsec.errors import BadInput
from damlsec.lf.syntax import Type
from spec_lang.syntax import Node, SpecError, suggestion

_QUOTED = ("INT64", "NUMERIC", "TEXT", "PARTY", "DATE", "TIMESTAMP", "CONTRACT_ID")
_RESERVED = frozenset(
    """active cid consumed count created days distinct exercised fetched hours length lookup max min minutes
    null observers round seconds set signatories stakeholders subset sum witnesses""".split()  # noqa: SIM905
)
"""A spec's own definition hides any other function, so that a new function breaks no stored spec."""
_FREE_CLAIMS = frozenset(("consent", "unchecked"))
_DECLARE: dict[str, Callable[[Context, Node], None]] = {
    "role": roles.declare_role,
    "bind": roles.declare_binding,
    "closed": grants.declare_closed,
    "invariant": invariants.declare_invariant,
    "lemma": rules.declare_rule,
    "rule": rules.declare_rule,
    "can": abilities.declare_can,
    "waive": grants.declare_waiver,
    "loop": rules.declare_loop,
    "decreases": termination.declare_decreases,
}
"""In the order in which the kinds are read."""
_OF_A_POLICY = ("template", "power")


@dataclass(frozen=True)
class Specs:
    """What some specs say.

    They are a policy if they have a `template` or `power` line. `misfits` are the errors in those of a
    policy's lines that do not fit the packages, and so permit nothing.
    """

    rules: tuple[Claim, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    lines: tuple[Line, ...] = ()
    is_policy: bool = False
    any_policy: bool = False
    roles: Mapping[str, Kind] = field(default_factory=dict)
    misfits: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    loops: tuple[Loop, ...] = ()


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
    values, claims = {*RUN_WORDS, *_RESERVED} - {"run"}, {*BUILT_INS} - _FREE_CLAIMS
    for node in declarations:
        if node.kind == "import":
            raise node.error("a spec in a certificate or in a comment cannot import")
        if node.kind in ("param", "def", "effects", "rule", "lemma", "invariant", "can"):
            name, taken = node.parts[0], values if node.kind in ("param", "def", "effects") else claims
            if name.text in taken:
                raise name.error(f"the name {name.text} is taken")
            taken.add(name.text)


def _note_names(context: Context, declarations: Sequence[Node], params: Mapping[str, str]) -> None:
    """Record what a declaration may depend on, wherever in the specs that stands."""
    for place, node in enumerate(declarations):
        name = node.parts[0].text if node.parts else ""
        if node.kind == "def":
            context.elaborator.definitions[name] = node
        elif node.kind == "effects":
            context.elaborator.effects[name] = node
        elif node.kind == "param":
            context.elaborator.params[name] = partial(_param, context, node, params.get(name))
        elif node.kind == "rule":
            context.identities[name] = None
        elif node.kind == "waive":
            for word in node.parts[0].parts:
                context.waivers[word.text] = (*context.waivers.get(word.text, ()), place)


def _is_for_the_rest(node: Node) -> bool:
    """A line on `every other` template or choice is read after those that name theirs."""
    return node.kind in _OF_A_POLICY and node.parts[0].kind in ("other_templates", "other_choices")


class Reading:
    """The declarations of some specs, each checked as far as it can be with or without a session."""

    def __init__(
        self,
        session: Session | None,
        texts: Sequence[SpecText],
        params: Mapping[str, str],
        by_author: bool = False,
    ) -> None:
        self.declarations, names = (
            declarations_of(texts),
            Names(session.world if session else None, Imports(texts)),
        )
        _check_names(self.declarations)
        if by_author and (plain := with_own_functions(self.declarations, FUNCTIONS)):
            self.declarations = declarations_of(plain)
        self.context = Context(names, Elaborator(names, FUNCTIONS), Reader(session) if session else None)
        self.is_policy = any(node.kind in _OF_A_POLICY for node in self.declarations)
        self.lines: list[Line] = []
        self.misfits: list[str] = []
        self.unchecked: list[Node] = []
        """Those that cannot be checked with no session."""
        self._holders: Holders | None = None
        _note_names(self.context, self.declarations, params)
        for kind, declare in _DECLARE.items():
            self._read_all(kind, partial(declare, self.context))
        self._read_all("asset", partial(self._add_line, asset_line))
        self._read_all("template", partial(self._add_line, partial(template_line, earlier=self.lines)))
        self._read_all("power", partial(self._add_line, self._power_line))
        self._read_all("param", lambda node: self.context.elaborator.params[node.parts[0].text]())

    def _power_line(self, context: Context, node: Node) -> Line:
        if self._holders is None:
            assets = [line for line in self.lines if isinstance(line, AssetLine)]
            self._holders = Holders(context.names.world, assets)
        return power_line(context, self._holders, node, self.lines)

    def _add_line(self, line_of: Callable[[Context, Node], Line], node: Node) -> None:
        line = line_of(self.context, node)
        self.context.refuse_params(node)
        self.context.line_keys += len(line.keys)
        self.lines.append(line)

    def _read_all(self, kind: str, declare: Callable[[Node], object]) -> None:
        """A policy outlives the version that it was written for, so a line that does not fit is set aside."""
        may_not_fit = self.is_policy and kind in (*_OF_A_POLICY, "asset", "closed")
        for node in sorted([node for node in self.declarations if node.kind == kind], key=_is_for_the_rest):
            self.context.params = []
            try:
                declare(node)
            except (Unbound, Checked):
                pass
            except NeedsPackages:
                self.unchecked.append(node)
            except SpecError as error:
                if not may_not_fit:
                    raise
                self.misfits.append(str(error))
            self.context.check_size(node)


def _reading(
    session: Session, texts: Sequence[SpecText], params: Mapping[str, str], by_author: bool
) -> Reading:
    """The verifier's parameters are for the verifier's specs, and suit the author's only by chance."""
    try:
        return Reading(session, texts, params, by_author)
    except BadInput:
        if not (by_author and params):
            raise
        return Reading(session, texts, {}, by_author)


def specs_of(
    session: Session, texts: Sequence[SpecText], params: Mapping[str, str], *, by_author: bool
) -> Specs:
    with refusing():
        reading = _reading(session, texts, params, by_author)
    context = reading.context
    context.reader.share_steps(len(context.rules))
    declared = context.elaborator.params
    if not by_author and (unknown := [name for name in params if name not in declared]):
        raise BadInput(f"--param {unknown[0]}: no spec has this parameter{suggestion(unknown[0], declared)}")
    return Specs(
        rules=tuple(context.rules),
        assumptions=tuple(context.assumptions),
        lines=tuple(reading.lines),
        is_policy=reading.is_policy,
        any_policy=any(node.kind == "any_policy" for node in reading.declarations),
        roles=context.names.roles,
        misfits=tuple(reading.misfits),
        notes=tuple(dict.fromkeys(context.notes)),
        loops=tuple(context.loops),
    )
