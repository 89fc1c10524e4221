"""Daml-LF syntax to the bytes of a .dalf, in the shape that each version prescribes."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, TypeAlias

from assembler.definitions import Definition
from assembler.errors import AssemblyError, at_line
from assembler.scope import Unit
from damlsec.lf import features
from damlsec.lf import syntax as lf
from damlsec.lf.schema import ENUMS, schema
from damlsec.lf.syntax import Expr, Name, Type, Version
from damlsec.lf.wire import Refusal

# Protobuf builds a message from nested dictionaries.
Message: TypeAlias = dict[str, Any]

# For each form: the fields that take its refs, labels, types and args. See `syntax.Form`.
_EXPRESSIONS = {
    "enum_con": "tycon | enum_con_interned_str | |",
    "rec_proj": "| field_interned_str | | record",
    "rec_upd": "| field_interned_str | | record update",
    "variant_con": "| variant_con_interned_str | | variant_arg",
    "struct_proj": "| field_interned_str | | struct",
    "struct_upd": "| field_interned_str | | struct update",
    "nil optional_none cons": "| | type |",
    "optional_some": "| | type | value",
    "to_any from_any to_any_exception from_any_exception": "| | type | expr",
    "throw": "| | return_type exception_type | exception_expr",
    "to_interface": "interface_type template_type | | | template_expr",
    "from_interface": "interface_type template_type | | | interface_expr",
    "unsafe_from_interface": "interface_type template_type | | | contract_id_expr interface_expr",
    "to_required_interface from_required_interface": "required_interface requiring_interface | | | expr",
    "unsafe_from_required_interface": (
        "required_interface requiring_interface | | | contract_id_expr interface_expr"
    ),
    "call_interface": "interface_type | method_interned_name | | interface_expr",
    "view_interface signatory_interface observer_interface": "interface | | | expr",
    "interface_template_type_rep": "interface | | | expr",
    "rec_con struct_con type_rep": "| | |",
}
_UPDATES = {
    "pure": "| | type | expr",
    "embed_expr": "| | type | body",
    "create": "template | | | expr",
    "create_interface": "interface | | | expr",
    "fetch": "template | | | cid",
    "fetch_interface": "interface | | | cid",
    "exercise": "template | choice_interned_str | | cid arg",
    "exercise_interface": "interface | choice_interned_str | | cid arg",
    "exercise_by_key": "template | choice_interned_str | | key arg",
    "fetch_by_key lookup_by_key query_n_by_key": "template | | | key",
    "try_catch": "| | return_type | try_expr",
    "get_time ledger_time_lt": "| | |",
}
LAYOUTS = {
    kind: ([part.split() for part in layout.split("|")], table is _UPDATES)
    for table in (_EXPRESSIONS, _UPDATES)
    for kinds, layout in table.items()
    for kind in kinds.split()
}

# Constructs that the loader reads in any version, and the versions in which a ledger accepts them.
_ONLY_IN: Mapping[str, Callable[[Version], bool]] = {
    "coimplements": lambda version: version == Version(1, 15),
    "unsafe_from_interface": lambda version: version < Version(2, 2),
    "query_n_by_key": lambda version: version.major == 2,
    "ledger_time_lt": lambda version: version.major == 2,
    "ANY_EXCEPTION": lambda version: version >= Version(1, 14),
}
CONSTRUCTORS = {None: "CON_UNIT", False: "CON_FALSE", True: "CON_TRUE"}
DEFINITIONS = {
    lf.Synonym: "synonyms",
    lf.DataType: "data_types",
    lf.ValueDefinition: "values",
    lf.Template: "templates",
    lf.Interface: "interfaces",
    lf.ExceptionDefinition: "exceptions",
}


class Table:
    """An interning table. An entry refers only to entries before it."""

    def __init__(self) -> None:
        self.entries: list[Any] = []
        self._indices: dict[Hashable, int] = {}

    def index(self, key: Hashable, entry: Callable[[], Any]) -> int:
        if key not in self._indices:
            self.entries.append(entry())
            self._indices[key] = len(self.entries) - 1
        return self._indices[key]


class Encoder:
    """From LF 2.2 a package is flat: it interns kinds and expressions, and lists its imports."""

    def __init__(self, label: str, ids: Mapping[str, str], version: Version) -> None:
        self.label, self.ids, self.version = label, ids, version
        self.flat = version >= Version(2, 2)
        self.strings, self.names, self.types, self.kinds, self.exprs, self.imports = (
            Table() for _ in range(6)
        )

    def need(self, construct: str, enum: str | None = None) -> None:
        missing = AssemblyError(f"Daml-LF {self.version} has no {construct}")
        try:
            features.require(self.version, construct)
        except Refusal:
            raise missing from None
        if enum and construct not in ENUMS[self.version.major][enum].values():
            raise missing
        if construct in _ONLY_IN and not _ONLY_IN[construct](self.version):
            raise missing

    def text(self, text: str) -> int:
        return self.strings.index(text, lambda: text)

    def dotted(self, name: str) -> int:
        return self.names.index(name, lambda: {"segments_interned_str": [*map(self.text, name.split("."))]})

    def module(self, label: str, module: str) -> Message:
        if label not in (self.label, features.PAIR.package, *self.ids):
            raise AssemblyError(f"Daml-LF {self.version} cannot use {label}, which is in a newer version")
        package: Message = {"self_package_id": {}}
        if label == features.PAIR.package:
            package = {"imported_package_id_interned_str": self.text(label)}
        elif label != self.label and self.flat:
            package = {"package_import_id": self.imports.index(label, lambda: self.ids[label])}
        elif label != self.label:
            package = {"imported_package_id_interned_str": self.text(self.ids[label])}
        return {"package_id": package, "module_name_interned_dname": self.dotted(module)}

    def name(self, name: Name) -> Message:
        return {
            "module": self.module(name.package, name.module),
            "name_interned_dname": self.dotted(name.name),
        }

    def location(self, at: lf.Location | None) -> Message | None:
        if at is None:
            return None
        lines = {
            "start_line": at.line,
            "start_col": at.column,
            "end_line": at.end_line,
            "end_col": at.end_column,
        }
        return {"module": self.module(at.package, at.module), "range": lines}

    def binders(self, binders: Iterable[tuple[str, bool]]) -> list[Message]:
        def kind(is_nat: bool) -> Message:
            plain: Message = {"nat" if is_nat else "star": {}}
            return {"interned_kind": self.kinds.index(is_nat, lambda: plain)} if self.flat else plain

        return [{"var_interned_str": self.text(name), "kind": kind(is_nat)} for name, is_nat in binders]

    def typed(self, role: str, name: str, type_: Type) -> Message:
        return {f"{role}_interned_str": self.text(name), "type": self.type(type_)}

    def type(self, type_: Type) -> Message:
        return {"interned_type": self.types.index(type_, lambda: self._type(type_))}

    def _type(self, type_: Type) -> Message:
        match type_:
            case lf.TNat(value):
                return {"nat": value}
            case lf.TStruct(fields):
                return {"struct": {"fields": [self.typed("field", *field) for field in fields]}}
            case lf.TForall(binders, body):
                if self.flat and len(binders) > 1:
                    binders, body = binders[:1], lf.TForall(binders[1:], body)
                return {"forall": {"vars": self.binders(binders), "body": self.type(body)}}
        if self.flat and type_.args:
            function = replace(type_, args=type_.args[:-1])
            return {"tapp": {"lhs": self.type(function), "rhs": self.type(type_.args[-1])}}
        args = [*map(self.type, type_.args)]
        match type_:
            case lf.TVar(variable):
                return {"var": {"var_interned_str": self.text(variable), "args": args}}
            case lf.TBuiltin(builtin):
                self.need(builtin, "BuiltinType")
                return {"builtin": {"builtin": builtin, "args": args}}
        return {"con": {"tycon": self.name(type_.name), "args": args}}

    def expr(self, expr: Expr | None) -> Message | None:
        if expr is None:
            return None
        message = self._expr(expr)
        return {"interned_expr": self.exprs.index(repr(message), lambda: message)} if self.flat else message

    def _expr(self, expr: Expr) -> Message:
        match expr:
            case lf.Located(location, body):
                with at_line(location.line + 1):
                    return {"location": self.location(location)} | self._expr(body)
            case lf.Var(variable):
                return {"var_interned_str": self.text(variable)}
            case lf.Val(name):
                return {"val": self.name(name)}
            case lf.Builtin(builtin):
                self.need(builtin, "BuiltinFunction")
                return {"builtin": builtin}
            case lf.Literal():
                return self._literal(expr)
            case lf.App(function, args):
                return {"app": {"fun": self.expr(function), "args": [*map(self.expr, args)]}}
            case lf.TypeApp() | lf.Lambda() | lf.TypeLambda():
                return self._with_several(expr)
            case lf.Let(bindings, body):
                return {"let": self._block(bindings, body)}
            case lf.Block(bindings, body):
                return {"update": {"block": self._block(bindings, body)}}
            case lf.Case(scrutinee, alternatives):
                return {
                    "case": {"scrut": self.expr(scrutinee), "alts": [*map(self._alternative, alternatives)]}
                }
        return self._form(expr)

    def _with_several(self, expr: lf.TypeApp | lf.Lambda | lf.TypeLambda) -> Message:
        """The forms that take several types or binders. A flat package gives them one at a time."""
        match expr:
            case lf.TypeApp(body, types):
                if self.flat and len(types) > 1:
                    body, types = lf.TypeApp(body, types[:-1]), types[-1:]
                return {"ty_app": {"expr": self.expr(body), "types": [*map(self.type, types)]}}
            case lf.Lambda(params, body):
                if self.flat and len(params) > 1:
                    params, body = params[:1], lf.Lambda(params[1:], body)
                return {
                    "abs": {"param": [self.typed("var", *param) for param in params], "body": self.expr(body)}
                }
            case lf.TypeLambda(binders, body):
                if self.flat and len(binders) > 1:
                    binders, body = binders[:1], lf.TypeLambda(binders[1:], body)
                return {"ty_abs": {"param": self.binders(binders), "body": self.expr(body)}}

    def _block(self, bindings: Sequence[lf.Binding], body: Expr) -> Message:
        encoded = [
            {"binder": self.typed("var", name, type_), "bound": self.expr(bound)}
            for name, type_, bound in bindings
        ]
        return {"bindings": encoded, "body": self.expr(body)}

    def _literal(self, literal: lf.Literal) -> Message:
        kind, value = literal.kind, literal.value
        self.need(kind, "BuiltinType")
        if value is None or isinstance(value, bool):
            return {"builtin_con": CONSTRUCTORS[value]}
        if kind == "NUMERIC":
            value = f"{Decimal(f'{value}e-{literal.scale}'):f}{'' if literal.scale else '.'}"
        if kind in ("NUMERIC", "TEXT"):
            return {"builtin_lit": {f"{kind.lower()}_interned_str": self.text(str(value))}}
        if kind == "INT64" and not -(2**63) <= int(value) < 2**63:
            raise AssemblyError(f"{value} is no Int64")
        return {"builtin_lit": {kind.lower(): value}}

    def _alternative(self, alternative: lf.Alternative) -> Message:
        kind, binders = alternative.kind, [*map(self.text, alternative.binders)]
        pattern: Message
        if alternative.data_type:
            binders.insert(0, self.text(alternative.constructor))
        roles = {
            "cons": "var_head var_tail",
            "some": "var_body",
            "variant": "variant binder",
            "enum": "constructor",
        }
        fields: Message = {
            f"{role}_interned_str": index
            for role, index in zip(roles.get(kind, "").split(), binders, strict=True)
        }
        if kind in ("unit", "true", "false"):
            pattern = {"builtin_con": f"CON_{kind.upper()}"}
        elif alternative.data_type:
            pattern = {kind: fields | {"con": self.name(alternative.data_type)}}
        else:
            pattern = {f"optional_{kind}" if kind in ("none", "some") else kind: fields}
        return pattern | {"body": self.expr(alternative.body)}

    def _form(self, form: lf.Form) -> Message:
        self.need(form.kind)
        layout, is_update = LAYOUTS[form.kind]
        encoders: Sequence[Callable[[Any], Any]] = (self.name, self.text, self.type, self.expr)
        operands: Sequence[Sequence[Any]] = (form.refs, form.labels, form.types, form.args)
        fields = {
            field: encode(operand)
            for names, encode, values in zip(layout, encoders, operands, strict=True)
            for field, operand in zip(names, values, strict=False)
        }
        if form.kind in ("rec_con", "rec_proj", "rec_upd", "variant_con"):
            fields["tycon"] = {"tycon": self.name(form.refs[0]), "args": [*map(self.type, form.types)]}
        match form.kind, form.args:
            case "rec_con" | "struct_con", args:
                fields["fields"] = [
                    {"field_interned_str": self.text(label), "expr": self.expr(arg)}
                    for label, arg in zip(form.labels, args, strict=True)
                ]
            case "cons", [*front, tail]:
                fields |= {"front": [*map(self.expr, front)], "tail": self.expr(tail)}
            case "try_catch", [_, lf.Lambda([(variable, _)], handler)]:
                fields |= {"var_interned_str": self.text(variable), "catch_expr": self.expr(handler)}
            case "type_rep", _:
                fields = self.type(form.types[0])
            case "ledger_time_lt", [time]:
                fields = self.expr(time) or {}
        return {"update": {form.kind: fields}} if is_update else {form.kind: fields}

    def _choice(self, choice: lf.Choice) -> Message:
        return {
            "name_interned_str": self.text(choice.name),
            "consuming": choice.consuming,
            "self_binder_interned_str": self.text(choice.self_id),
            "arg_binder": self.typed("var", choice.arg, choice.arg_type),
            "ret_type": self.type(choice.result_type),
            "controllers": self.expr(choice.controllers),
            "observers": self.expr(choice.observers),
            "update": self.expr(choice.body),
            "location": self.location(choice.location),
        }

    def _instances(self, role: str, instances: Mapping[Name, lf.Instance]) -> list[Message]:
        def body(instance: lf.Instance) -> Message:
            methods = [
                {"method_interned_name": self.text(name), "value": self.expr(value)}
                for name, value in instance.methods.items()
            ]
            return {"methods": methods, "view": self.expr(instance.view)}

        return [{role: self.name(name), "body": body(instance)} for name, instance in instances.items()]

    def _contract(self, contract: lf.Template | lf.Interface) -> Message:
        return {
            "tycon_interned_dname": self.dotted(contract.name.name),
            "param_interned_str": self.text(contract.param),
            "choices": [*map(self._choice, contract.choices.values())],
            "location": self.location(contract.location),
        }

    def _template(self, template: lf.Template) -> Message:
        message = self._contract(template) | {
            "precond": self.expr(template.ensure),
            "signatories": self.expr(template.signatories),
            "observers": self.expr(template.observers),
            "implements": self._instances("interface", template.instances),
        }
        if self.version.major == 1:
            message["agreement"] = self.expr(template.agreement)
        if key := template.key:
            self.need("key")
            message["key"] = {
                "type": self.type(key.type),
                "key_expr": self.expr(key.body),
                "maintainers": self.expr(key.maintainers),
            }
        return message

    def _interface(self, interface: lf.Interface) -> Message:
        self.need("interfaces")
        message = self._contract(interface) | {
            "view": self.type(interface.view),
            "requires": [*map(self.name, interface.requires)],
            "methods": [
                {"method_interned_name": self.text(name), "type": self.type(type_)}
                for name, type_ in interface.methods.items()
            ],
        }
        if interface.retroactive:
            self.need("coimplements")
            message["coImplements"] = self._instances("template", interface.retroactive)
        return message

    def definition(self, definition: Definition) -> Message:
        named: Message = {"name_interned_dname": self.dotted(definition.name.name)}
        match definition:
            case lf.Template():
                return self._template(definition)
            case lf.Interface():
                return self._interface(definition)
            case lf.ExceptionDefinition():
                self.need("exceptions")
                return named | {"message": self.expr(definition.message)}
            case lf.ValueDefinition():
                return {
                    "name_with_type": named | {"type": self.type(definition.type)},
                    "expr": self.expr(definition.body),
                    "location": self.location(definition.location),
                } | ({"no_party_literals": True} if self.version.major == 1 else {})
        named["params"] = self.binders((param, False) for param in definition.params)
        if isinstance(definition, lf.Synonym):
            return named | {"type": self.type(definition.type)}
        members: Message = {}
        if definition.kind == "enum":
            members = {"constructors_interned_str": [self.text(name) for name, _ in definition.members]}
        elif definition.kind != "interface":
            members = {"fields": [self.typed("field", *member) for member in definition.members]}
        return named | {definition.kind: members, "serializable": definition.serializable}


def encode_package(
    unit: Unit, definitions: Iterable[Definition], ids: Mapping[str, str], version: Version
) -> tuple[str, bytes]:
    """The package's id and its .dalf. `ids` gives the id of each package that it may use."""
    encoder, classes = Encoder(unit.label, ids, version), schema(version.major)
    flags = dict.fromkeys(classes.FeatureFlags.DESCRIPTOR.fields_by_name, True)
    modules: dict[str, Message] = {}
    for definition in definitions:
        name = definition.name.module
        module = modules.setdefault(name, {"name_interned_dname": encoder.dotted(name), "flags": flags})
        location = getattr(definition, "location", None)
        with at_line(location.line + 1 if location else None):
            module.setdefault(DEFINITIONS[type(definition)], []).append(encoder.definition(definition))
    package: Message = {
        "modules": [*modules.values()],
        "metadata": {
            "name_interned_str": encoder.text(unit.name),
            "version_interned_str": encoder.text(unit.version),
        },
        "interned_strings": encoder.strings.entries,
        "interned_dotted_names": encoder.names.entries,
        "interned_types": encoder.types.entries,
    }
    if encoder.flat:
        package |= {
            "interned_kinds": encoder.kinds.entries,
            "interned_exprs": encoder.exprs.entries,
            "package_imports": {"imported_packages": encoder.imports.entries},
        }
    body = {f"daml_lf_{version.major}": classes.Package(**package).SerializeToString()}
    payload = classes.ArchivePayload(minor=str(version.minor), **body).SerializeToString()
    package_id = hashlib.sha256(payload).hexdigest()
    return package_id, classes.Archive(payload=payload, hash=package_id).SerializeToString()
