"""A package and its definitions, from messages to syntax."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from threading import RLock
from typing import TypeVar

from damlsec.errors import BadInput
from damlsec.host import borrowed_settings
from damlsec.lf import features
from damlsec.lf.expr_decoder import ExprDecoder
from damlsec.lf.lazy import LazyMapping
from damlsec.lf.names import Names, checked
from damlsec.lf.syntax import (
    Choice,
    DataType,
    ExceptionDefinition,
    Expr,
    Instance,
    Interface,
    Key,
    Name,
    Package,
    Synonym,
    TBuiltin,
    Template,
    Type,
    ValueDefinition,
)
from damlsec.lf.type_decoder import TypeDecoder
from damlsec.lf.wire import Deferred, Message, Refusal, distinct, parse

T = TypeVar("T")


@contextmanager
def refusals_in(place: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise BadInput(f"{place}: {refusal}") from None


class PackageDecoder:
    def __init__(self, names: Names, message: Message) -> None:
        self.names, self._message, self._lf = names, message, names.lf
        self._turn = RLock()
        name = version = ""
        if message.HasField("metadata"):
            name = checked("package name", names.string(message.metadata.name_interned_str))
            version = checked("package version", names.string(message.metadata.version_interned_str))
        elif names.lf >= (1, 8):
            raise Refusal("the package has no name")
        self.upgrades: str | None = None
        if message.metadata.HasField("upgraded_package_id"):
            self.upgrades = names.string(
                message.metadata.upgraded_package_id.upgraded_package_id_interned_str
            )
        self.title = f"package {name}-{version}" if name else f"package {names.id[:8]}"
        self._modules = distinct(
            ((names.path(module, "name"), module) for module in message.modules), "module"
        )
        for module in self._modules.values():
            self._check_module(module)
        self.package = Package(
            names.id,
            name,
            version,
            names.lf,
            data_types=self._definitions("data_types", "DefDataType", "name", self._data_type),
            synonyms=self._definitions("synonyms", "DefTypeSyn", "name", self._synonym),
            values=self._definitions("values", "DefValue", None, self._value),
            templates=self._definitions("templates", None, "tycon", self._template),
            interfaces=self._definitions("interfaces", None, "tycon", self._interface),
            exceptions=self._definitions("exceptions", None, "name", self._exception),
        )

    @cached_property
    def _types(self) -> TypeDecoder:
        return TypeDecoder(self.names, self._message)

    @cached_property
    def _exprs(self) -> ExprDecoder:
        return ExprDecoder(self.names, self._types, self._message)

    def _check_module(self, module: Message) -> None:
        if len(module.flags.ListFields()) != len(module.flags.DESCRIPTOR.fields):
            raise Refusal("a module lacks the feature flags that every ledger demands")
        for construct in ("exceptions", "interfaces"):
            if getattr(module, construct):
                features.require(self._lf, construct)

    def _definitions(
        self, field: str, deferred: str | None, name_field: str | None, decode: Callable[[Name, Message], T]
    ) -> Mapping[Name, T]:
        """The definitions in one field of the modules. `deferred` names their class, if it is deferred."""
        names = self.names

        def named(module: str, item: Message) -> tuple[Name, Message]:
            message = parse(getattr(names.schema, deferred), item) if deferred else item
            path = names.path(message, name_field) if name_field else names.value_path(message.name_with_type)
            return Name(names.id, module, path), message

        def index() -> dict[Name, Message]:
            with refusals_in(self.title):
                modules = self._modules.items()
                pairs = (named(path, item) for path, module in modules for item in getattr(module, field))
                return distinct(pairs, "definition")

        def definition(name: Name, message: Message) -> T:
            with self._inside(name):
                return decode(name, message)

        return LazyMapping(index, definition)

    @contextmanager
    def _inside(self, name: Name, member: str = "") -> Iterator[None]:
        """The decoders keep count as they go, so threads that share a package take turns."""
        with self._turn, borrowed_settings(), refusals_in(f"{self.title}, {name}{member}"):
            self._exprs.module = name.module
            yield

    def _expr(self, occurrences: Deferred) -> Expr:
        return self._exprs.forest.one(occurrences)

    def _optional(self, occurrences: Deferred) -> Expr | None:
        return self._expr(occurrences) if occurrences else None

    def _params(self, message: Message) -> tuple[str, ...]:
        return tuple(distinct(self._types.binders(message.params), "type parameter"))

    def _data_type(self, name: Name, message: Message) -> DataType:
        kind = message.WhichOneof("Sum")
        members: dict[str, Type] = {}
        if kind in ("record", "variant"):
            members = self._types.fields(getattr(message, kind))
        elif kind == "enum":
            members = distinct(
                [(label, TBuiltin("UNIT")) for label in self._enum(message.enum)], "constructor"
            )
        elif kind is None:
            raise Refusal("a data type without a definition")
        return DataType(name, kind, self._params(message), tuple(members.items()), message.serializable)

    def _enum(self, message: Message) -> list[str]:
        if self._lf.major == 2 or not message.constructors_str:
            return [self.names.identifier(index) for index in message.constructors_interned_str]
        if message.constructors_interned_str:
            raise Refusal("an enum with two lists of constructors")
        return [checked("identifier", label) for label in message.constructors_str]

    def _synonym(self, name: Name, message: Message) -> Synonym:
        return Synonym(name, self._params(message), self._types.one(message.type))

    def _value(self, name: Name, message: Message) -> ValueDefinition:
        declared, location = (
            self._types.one(message.name_with_type.type),
            self.names.location(message, name.module),
        )
        return ValueDefinition(name, declared, self._expr(message.expr), location)

    def _exception(self, name: Name, message: Message) -> ExceptionDefinition:
        return ExceptionDefinition(name, self._expr(message.message))

    def _template(self, name: Name, message: Message) -> Template:
        param = self.names.label(message, "param")
        return Template(
            name,
            param,
            ensure=self._optional(message.precond),
            agreement=self._optional(message.agreement) if self._lf.major == 1 else None,
            signatories=self._expr(message.signatories),
            observers=self._expr(message.observers),
            key=self._key(message.key, param) if message.HasField("key") else None,
            choices=self._choices(name, message),
            instances=self._instances(name, message.implements, "interface"),
            location=self.names.location(message, name.module),
        )

    def _key(self, message: Message, contract: str) -> Key:
        features.require(self._lf, "key")
        if message.WhichOneof("Sum") == "key":
            body = self._exprs.key_expression(message.key, contract)
        else:
            body = self._exprs.forest.node(message.key_expr)
        return Key(self._types.one(message.type), body, self._expr(message.maintainers))

    def _choices(self, owner: Name, message: Message) -> Mapping[str, Choice]:
        choices = distinct(
            [(self.names.label(choice, "name"), choice) for choice in message.choices], "choice"
        )
        return LazyMapping(lambda: choices, lambda name, choice: self._choice(owner, name, choice))

    def _choice(self, owner: Name, name: str, message: Message) -> Choice:
        with self._inside(owner, f".{name}"):
            if message.authorizers:
                features.require(self._lf, "authorizers")
            return Choice(
                name,
                message.consuming,
                self.names.label(message, "self_binder"),
                *self._types.variable(message.arg_binder),
                result_type=self._types.one(message.ret_type),
                controllers=self._expr(message.controllers),
                observers=self._optional(message.observers),
                body=self._expr(message.update),
                location=self.names.location(message, owner.module),
            )

    def _instances(self, owner: Name, messages: Iterable[Message], other: str) -> Mapping[Name, Instance]:
        """The instances that `owner` declares, by the interface or template on the `other` side."""
        names = self.names
        bodies = distinct([(names.type_name(getattr(m, other)), m.body) for m in messages], "instance for")
        if bodies:
            features.require(self._lf, "implements")

        def instance(key: Name, body: Message) -> Instance:
            with self._inside(owner):
                methods = [
                    (names.identifier(m.method_interned_name), self._expr(m.value)) for m in body.methods
                ]
                interface = key if other == "interface" else owner
                return Instance(interface, distinct(methods, "method"), self._expr(body.view))

        return LazyMapping(lambda: bodies, instance)

    def _interface(self, name: Name, message: Message) -> Interface:
        names, types = self.names, self._types
        methods = [(names.identifier(m.method_interned_name), types.one(m.type)) for m in message.methods]
        requires = [(names.type_name((required,)), None) for required in message.requires]
        return Interface(
            name,
            names.label(message, "param"),
            view=types.one(message.view),
            methods=distinct(methods, "method"),
            choices=self._choices(name, message),
            requires=tuple(distinct(requires, "required interface")),
            retroactive=self._instances(
                name, message.coImplements if self._lf.major == 1 else (), "template"
            ),
            location=names.location(message, name.module),
        )


def decode_fully(package: Package) -> None:
    """Decode every definition now, and so raise whatever a later lookup could."""
    for definitions in (package.data_types, package.synonyms, package.values, package.exceptions):
        list(definitions.values())
    for template in package.templates.values():
        list(template.choices.values())
        list(template.instances.values())
    for interface in package.interfaces.values():
        list(interface.choices.values())
        list(interface.retroactive.values())
