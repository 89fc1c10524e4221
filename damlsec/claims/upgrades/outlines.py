"""One part of a package's code as tokens, with the other parts on which its behaviour depends.

Package ids, locations and the names of values and variables are left out. Two parts behave alike if their
tokens are equal, and the parts that they refer to behave alike in turn.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from damlsec.claims.upgrades.unseen import always_fails, bare
from damlsec.engine.ledger import versions
from damlsec.engine.stdlib.fingerprints import CodeWriter, Scope
from damlsec.engine.values.stable_packages import arithmetic_error_name
from damlsec.lf.syntax import App, Expr, Form, Literal, Name, TBuiltin, TCon, TNat, TVar, Type, TypeApp
from damlsec.lf.world import CREATE, Entry, World


class Kind(Enum):
    VALUE = auto()
    DATA = auto()
    TAG = auto()  # A type that a run can look at. Its label says among which others it may be sorted.
    MESSAGE = auto()  # Of an exception.
    CONTRACT = auto()  # A template's payload, parties and key, and as a rule its `ensure`.
    ENSURE = auto()
    AGREEMENT = auto()
    CHOICE = auto()
    INTERFACE = auto()  # Its implementations, as contracts with a view.
    METHOD = auto()  # In every implementation.
    MEMBER = auto()  # One template's method or, with no label, its view.
    ENTRY = auto()  # A whole command.


class Part(NamedTuple):
    kind: Kind
    name: Name
    label: str = ""
    interface: Name | None = None


_TYPES, _EXCEPTIONS = "(types)", "(exceptions)"
_TAGGING = dict.fromkeys(("to_any", "from_any", "type_rep"), _TYPES)
_TAGGING |= dict.fromkeys(("to_any_exception", "from_any_exception", "throw"), _EXCEPTIONS)
_ON_DATA = ("rec_con", "rec_proj", "rec_upd", "variant_con", "enum_con")


def entry_part(entry: Entry) -> Part:
    return Part(Kind.ENTRY, entry.template, entry.choice, entry.interface)


class Outline(CodeWriter):
    """`is_known` says which templates the old version has. No contract of another is there to start with.

    Unless `exact`, how an expression fails is left out if it always does. That is right if nothing is caught.
    Unless it `checks_loads`, an `ensure` is left out wherever a contract is only read.
    """

    def __init__(
        self, world: World, is_known: Callable[[Name], bool], exact: bool, checks_loads: bool = True
    ) -> None:
        super().__init__(world)
        self.parts: list[Part] = []
        self.catches = False
        self.constants: list[tuple[Name, str]] = []
        """The records of literals, by type. They are kept out of the tokens, since nothing may read them."""
        self.read: set[Name] = set()
        self.exposed: list[Type] = []
        """The types of the values that may be compared, or put on the ledger."""
        self.given_away: list[Type] = []
        """The types of the methods that are called, whose code may not be at hand."""
        self._is_known, self._exact, self._checks_loads = is_known, exact, checks_loads

    def refer(self, kind: Kind, name: Name, label: str = "", interface: Name | None = None) -> int:
        self.tokens.append(kind)
        self.parts.append(Part(kind, name, label, interface))
        return 0

    def value(self, name: Name) -> int:
        """The engine chooses by their names which functions to skip, and so which symbols it makes."""
        self.tokens.append(self._exact and str(name))
        return self.refer(Kind.VALUE, name)

    def data_type(self, name: Name) -> int:
        return self.refer(Kind.DATA, name)

    def type(self, type_: Type, sorted_among: str = "") -> None:
        """With `sorted_among`, a run can tell this type from others."""
        self.exposed.append(type_)
        if isinstance(type_, TCon):
            self.refer(Kind.TAG if sorted_among else Kind.DATA, type_.name, sorted_among)
        elif isinstance(type_, TBuiltin | TVar):
            self.tokens.append((type(type_).__name__, type_.name))
        else:
            self.tokens.append(type_.value if isinstance(type_, TNat) else type_)
            return
        if sorted_among or type_.name != "CONTRACT_ID":
            self.tokens.append(len(type_.args))
            for arg in type_.args:
                self.type(arg, sorted_among)

    def expr(self, expr: Expr, scope: Scope) -> None:
        if not self._exact and isinstance(expr, App | Form) and always_fails(self.world, expr):
            self.write("fails", scope)
        elif isinstance(expr, Form):
            self._form(expr, scope)
        else:
            self.exposed += expr.types if isinstance(expr, TypeApp) else ()
            super().expr(expr, scope)

    def _form(self, form: Form, scope: Scope) -> None:
        self.catches |= form.kind == "try_catch"
        if form.kind in _TAGGING:
            self.type(form.types[-1], _TAGGING[form.kind])
        if form.kind in ("rec_proj", "rec_upd"):
            self.read.add(form.refs[0])
        for name in form.refs:
            self._named_by(form, name)
        fields = list(map(bare, form.args))
        if form.kind == "rec_con" and fields and all(isinstance(field, Literal) for field in fields):
            self.constants.append((form.refs[0], repr(fields)))
            self.write(("constant", form.labels), scope)
        else:
            self.write((form.kind, form.labels), scope, *form.args)

    def _named_by(self, form: Form, name: Name) -> None:
        if form.kind in _ON_DATA:
            self.data_type(name)
            return
        is_interface = name in self.world.package(name.package).interfaces
        self.refer(Kind.INTERFACE if is_interface else Kind.CONTRACT, name)
        if form.kind in ("create", "create_interface"):
            created = self._implementations(name) if is_interface else [name]
            for template in created:
                self.refer(Kind.ENSURE, template)
        if form.labels:
            self.refer(Kind.METHOD if form.kind == "call_interface" else Kind.CHOICE, name, form.labels[0])
        if form.kind == "interface_template_type_rep":
            for template in self._implementations(name):
                self.refer(Kind.TAG, template, _TYPES)

    def _code(self, expr: Expr | None, *scope: str) -> None:
        """A later variable hides an earlier one of its name."""
        self.write("code", scope[::-1], *[expr] if expr else [])

    def _implementations(self, interface: Name) -> list[Name]:
        return list(filter(self._is_known, self.world.implementations(interface)))

    def _identity(self, name: Name) -> None:
        self.tokens.append((self.world.exact_name(name), versions.is_upgradable(self.world, name)))

    def part(self, part: Part) -> None:
        self.tokens.append(self.world.package(part.name.package).lf.major)
        _WRITERS[part.kind](self, part)

    def _value(self, part: Part) -> None:
        self._code(self.world.value(part.name).body)

    def _tag(self, part: Part) -> None:
        """The ledger throws one exception of its own, which a namesake does not catch."""
        self._identity(part.name)
        self.tokens.append(part.name == arithmetic_error_name(self.world.package(part.name.package).lf.major))
        self.data_type(part.name)
        if part.name in self.world.package(part.name.package).exceptions:
            self.refer(Kind.MESSAGE, part.name)

    def _message(self, part: Part) -> None:
        self._code(self.world.package(part.name.package).exceptions[part.name].message)

    def _contract(self, part: Part) -> None:
        template = self.world.template(part.name)
        self._identity(part.name)
        self.type(TCon(part.name))
        if self._checks_loads:
            self.refer(Kind.ENSURE, part.name)
        for expr in (template.agreement, template.signatories, template.observers):
            self._code(expr, template.param)
        if template.key:
            self.type(template.key.type)
            self._code(template.key.body, template.param)
            self._code(template.key.maintainers)
        for other in (*self.world.versions(part.name), *versions.namesakes(self.world, part.name)):
            self.refer(Kind.CONTRACT, other)

    def _ensure(self, part: Part) -> None:
        template = self.world.template(part.name)
        self._code(template.ensure, template.param)

    def _agreement(self, part: Part) -> None:
        template = self.world.template(part.name)
        self._code(template.agreement, template.param)

    def _choice(self, part: Part) -> None:
        package = self.world.package(part.name.package)
        owner = package.interfaces.get(part.name) or self.world.template(part.name)
        choice = owner.choices[part.label]
        self.tokens.append((choice.name, choice.consuming))
        self.type(choice.arg_type)
        self.type(choice.result_type)
        self._code(choice.controllers, owner.param, choice.arg)
        self._code(choice.observers, owner.param, choice.arg)
        self._code(choice.body, owner.param, choice.arg, choice.self_id)

    def _interface(self, part: Part) -> None:
        self._identity(part.name)
        self.type(self.world.interface(part.name).view)
        for template in self._implementations(part.name):
            self.refer(Kind.CONTRACT, template)
            self.refer(Kind.TAG, template, self.world.exact_name(part.name))
            self.refer(Kind.MEMBER, template, "", part.name)

    def _method(self, part: Part) -> None:
        self.given_away.append(self.world.interface(part.name).methods[part.label])
        for template in self._implementations(part.name):
            self.refer(Kind.MEMBER, template, part.label, part.name)

    def _member(self, part: Part) -> None:
        assert part.interface is not None
        template, instance = self.world.template(part.name), self.world.instance(part.name, part.interface)
        assert instance is not None
        if part.label:
            self.given_away.append(self.world.interface(part.interface).methods[part.label])
        else:
            self.exposed.append(self.world.interface(part.interface).view)
        owner = template if part.interface in template.instances else self.world.interface(part.interface)
        self._code(instance.methods[part.label] if part.label else instance.view, owner.param)

    def _entry(self, part: Part) -> None:
        self.refer(Kind.CONTRACT, part.name)
        if part.label != CREATE:
            self.refer(Kind.CHOICE, part.interface or part.name, part.label)
            if part.interface:
                self.refer(Kind.INTERFACE, part.interface)
            return
        self.refer(Kind.ENSURE, part.name)
        self.views(part.name)

    def views(self, template: Name) -> None:
        for interface in self.world.implemented_by(template):
            self._identity(interface)
            self.type(self.world.interface(interface).view)
            self.refer(Kind.MEMBER, template, "", interface)


_WRITERS: dict[Kind, Callable[[Outline, Part], None]] = {
    Kind.VALUE: Outline._value,
    Kind.TAG: Outline._tag,
    Kind.MESSAGE: Outline._message,
    Kind.CONTRACT: Outline._contract,
    Kind.ENSURE: Outline._ensure,
    Kind.AGREEMENT: Outline._agreement,
    Kind.CHOICE: Outline._choice,
    Kind.INTERFACE: Outline._interface,
    Kind.METHOD: Outline._method,
    Kind.MEMBER: Outline._member,
    Kind.ENTRY: Outline._entry,
}
