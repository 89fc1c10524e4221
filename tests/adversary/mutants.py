"""Plants one bug in a DAR's compiled code. Each change keeps the code's types.

Real packages nest deeper than protobuf allows, so a definition is opened one level at a time.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from google.protobuf.message import Message

from damlsec.lf.container import Container
from damlsec.lf.dar import read_dar
from damlsec.lf.names import Names
from damlsec.lf.pretty import demangle
from damlsec.lf.schema import ENUMS, schema
from damlsec.lf.syntax import Name, Version
from tests.damlsec.lf import crafted

KINDS = ("operator", "variable", "field", "guard", "archive", "ensure", "controller", "consuming")
_OPERATORS = {
    "+": "-",
    "-": "+",
    "*": "+",
    "<": "<=",
    "<=": ">=",
    ">": ">=",
    ">=": "<=",
    "==": "/=",
    "/=": "==",
}
_OPERATORS |= {"&&": "||", "||": "&&", "min": "max", "max": "min", "all": "any"}
_BUILTINS = {"ADD": "SUB", "SUB": "ADD", "LESS": "GREATER", "GREATER": "LESS", "LEQ": "GEQ", "GEQ": "LEQ"}
_TRUE = {"builtin_con": "CON_TRUE"}
NOTHING = {
    "update": {"pure": {"type": {"builtin": {"builtin": "UNIT"}}, "expr": {"builtin_con": "CON_UNIT"}}}
}

Steps = tuple[tuple[str, int | None], ...]


@dataclass(frozen=True)
class Mutation:
    """`change` edits the message at `steps` from the package, and may add to the package's tables."""

    kind: str
    where: str
    what: str
    steps: Steps
    change: Callable[[Message, Message], None]

    def __str__(self):
        return f"{self.kind} in {self.where}: {self.what}"


def mangled(operator):
    return operator if operator.isalpha() else "".join(f"$u{ord(each):04x}" for each in operator)


def _intern(package, text):
    package.interned_strings.append(text)
    return len(package.interned_strings) - 1


class Original:
    def __init__(self, data):
        container = Container(data)
        main, *self._others = map(container.read, container.package_entries())
        self.shelf = {}
        self.dar = read_dar(data, self.shelf)
        self._lf: Version = self.dar.main.lf
        self._lazy, self._eager = schema(self._lf.major, lazy=True), schema(self._lf.major)
        payload = schema(2).ArchivePayload.FromString(schema(2).Archive.FromString(main).payload)
        self._bytes = payload.daml_lf_1 or payload.daml_lf_2
        self._package = self._lazy.Package.FromString(self._bytes)
        self._names = Names(self.dar.main.id, self._lf, self._package, list(self.dar.packages))

    def mutant(self, mutation):
        """The bytes of the DAR, and so with a new id for its main package."""
        package = self._lazy.Package.FromString(self._bytes)
        self._edit(package, mutation.steps, lambda message: mutation.change(message, package))
        payload = crafted.payload(package.SerializeToString(), str(self._lf))
        assert hashlib.sha256(payload).hexdigest() != self.dar.main.id
        return crafted.dar(crafted.dalf(payload), *self._others, method=0)

    def _edit(self, message, steps, change):
        if not steps:
            return change(message)
        field, index = steps[0]
        inner = self._open(message, field, index)
        self._edit(inner, steps[1:], change)
        if index is not None and isinstance(getattr(message, field)[index], bytes):
            getattr(message, field)[index] = inner.SerializeToString()

    def _kind(self, message, field):
        declared = getattr(self._eager, message.DESCRIPTOR.name).DESCRIPTOR.fields_by_name[field]
        return declared.message_type and declared.message_type.name

    def _open(self, message, field, index=0):
        inner = getattr(message, field) if index is None else getattr(message, field)[index]
        is_deferred = isinstance(inner, bytes)
        return getattr(self._lazy, self._kind(message, field)).FromString(inner) if is_deferred else inner

    def _encoded(self, fields):
        return self._eager.Expr(**fields).SerializeToString()

    def _resolved(self, expr):
        is_interned = expr.WhichOneof("Sum") == "interned_expr"
        return self._open(self._package, "interned_exprs", expr.interned_expr) if is_interned else expr

    # Finding the places

    def mutations(self, values):
        """Those of the templates, and of the top-level `values`."""
        found = {}
        for number, module in enumerate(self._package.modules):
            at, title = (("modules", number),), self._names.path(module, "name")
            for index, template in enumerate(module.templates):
                where, steps = f"{title}:{self._names.path(template, 'tycon')}", (*at, ("templates", index))
                sites = [*self._of_template(template, where, steps), *self._walk(template, where, steps, {})]
                found |= {(each.steps, each.what): each for each in sites}
            for index in range(len(module.values)):
                value = self._open(module, "values", index)
                name = Name(self.dar.main.id, title, self._names.value_path(value.name_with_type))
                if name in values:
                    sites = self._walk(value, demangle(str(name)), (*at, ("values", index)), {})
                    found |= {(each.steps, each.what): each for each in sites}
        return list(found.values())

    def _text(self, message, field):
        return getattr(message, f"{field}_str", "") or self._names.string(
            getattr(message, f"{field}_interned_str")
        )

    def _of_template(self, template, where, steps):
        def put(field, content):
            return lambda message, _: getattr(message, field).__setitem__(0, content)

        if template.precond:
            yield Mutation("ensure", where, "dropped", steps, put("precond", self._encoded(_TRUE)))
        for index, choice in enumerate(template.choices):
            name, at = self._text(choice, "name"), (*steps, ("choices", index))
            if name != "Archive":
                flip = lambda message, _: setattr(message, "consuming", not message.consuming)  # noqa: E731
                yield Mutation("consuming", f"{where}.{name}", f"now {not choice.consuming}", at, flip)
                roles = ("signatories", "observers")
                for role in [each for each in roles if getattr(template, each)[0] != choice.controllers[0]]:
                    change = put("controllers", getattr(template, role)[0])
                    yield Mutation("controller", f"{where}.{name}", f"now the {role}", at, change)

    def _walk(self, message, where, steps, scope) -> Iterator[Mutation]:
        """`scope` gives the type of each variable whose binder has one."""
        kind = message.DESCRIPTOR.name
        if kind == "Expr" and message.WhichOneof("Sum") == "interned_expr":
            message, steps = self._resolved(message), (("interned_exprs", message.interned_expr),)
        if kind == "Expr":
            for sort, what, change in self._of_expression(message, scope):
                yield Mutation(sort, where, what, steps, change)
        if kind == "CaseAlt" and (pattern := message.WhichOneof("Sum")) in (
            "variant",
            "cons",
            "optional_some",
        ):
            binders = {"variant": ["binder"], "cons": ["var_head", "var_tail"], "optional_some": ["var_body"]}
            scope = scope | {self._text(getattr(message, pattern), each): None for each in binders[pattern]}
        for field, value in message.ListFields():
            if self._kind(message, field.name) in (
                None,
                "Type",
                "Location",
                "TypeCon",
                "TypeConId",
                "ValueId",
            ):
                continue
            for index in [None] if isinstance(value, Message) else range(len(value)):
                inner = self._open(message, field.name, index)
                yield from self._walk(inner, where, (*steps, (field.name, index)), scope)
                if kind in ("Abs", "Block") and field.name != "body":
                    binder = getattr(inner, "binder", inner)
                    scope = scope | {self._text(binder, "var"): binder.type[0]}

    def _of_expression(self, expr, scope):
        form = expr.WhichOneof("Sum")
        if form in ("var_str", "var_interned_str") and (own := scope.get(name := self._text(expr, "var"))):
            for other in [each for each, type_ in scope.items() if type_ == own and each != name][-3:]:
                yield "variable", f"{name} is now {other}", self._rename(None, "var", other)
        elif form == "rec_proj":
            yield from self._other_fields(expr.rec_proj)
        elif form == "struct_proj":
            name = demangle(self._text(expr.struct_proj, "field")).removeprefix("m_")
            if name in _OPERATORS and name != "*":
                change = self._rename("struct_proj", "field", f"m_{mangled(_OPERATORS[name])}")
                yield "operator", f"{name} is now {_OPERATORS[name]}", change
        elif form == "val":
            yield from self._other_operator(self._names.value_name(expr.val))
        elif form == "builtin":
            names = ENUMS[self._lf.major]["BuiltinFunction"]
            head, bar, rest = names[expr.builtin].partition("_")
            if (other := f"{_BUILTINS.get(head)}{bar}{rest}") in names.values():
                yield "operator", f"{head} is now {other}", lambda e, _: setattr(e, "builtin", other)
        elif form == "case" and any(alt.builtin_con for alt in expr.case.alts):
            for constant in ("CON_TRUE", "CON_FALSE"):
                content = self._encoded({"builtin_con": constant})
                yield "guard", f"a test is {constant}", lambda e, _, c=content: e.case.scrut.__setitem__(0, c)
        elif form == "update" and expr.update.HasField("exercise"):
            if self._text(expr.update.exercise, "choice") == "Archive":
                yield "archive", "dropped", self._replace(NOTHING)
        elif form == "app":
            yield from self._dropped_call(expr)

    def _rename(self, part, field, text):
        def change(expr, package):
            message = getattr(expr, part) if part else expr
            plain = self._lf < Version(1, 7)
            setattr(
                message,
                *((f"{field}_str", text) if plain else (f"{field}_interned_str", _intern(package, text))),
            )

        return change

    def _replace(self, fields):
        return lambda expr, _: expr.ParseFromString(self._encoded(fields))

    def _other_fields(self, projection):
        record = self._names.type_name(projection.tycon.tycon)
        members = dict(self.dar.packages[record.package].data_types[record].members)
        name = self._text(projection, "field")
        for other in [each for each, type_ in members.items() if type_ == members[name] and each != name][:2]:
            yield "field", f".{name} is now .{other}", self._rename("rec_proj", "field", other)

    def _other_operator(self, name, operators=_OPERATORS):
        operator, values = demangle(name.name), self.dar.packages[name.package].values
        other = name._replace(name=mangled(operators.get(operator, "?")))

        def change(expr, package):
            if expr.val.name_interned_dname or not getattr(expr.val, "name_dname", None):
                package.interned_dotted_names.add(segments_interned_str=[_intern(package, other.name)])
                expr.val.name_interned_dname = len(package.interned_dotted_names) - 1
            else:
                expr.val.name_dname[:] = [other.name]

        if other in values and values[other].type == values[name].type:
            yield "operator", f"{operator} is now {operators[operator]}", change

    def _call(self, expr):
        """The top-level function that is applied, if it is one, and the number of its arguments."""
        head, count = expr, 0
        while (form := head.WhichOneof("Sum")) in ("app", "ty_app"):
            count += len(head.app.args)
            head = self._resolved(self._open(getattr(head, form), "fun" if form == "app" else "expr"))
        return self._names.value_name(head.val) if form == "val" else None, count

    def _dropped_call(self, expr):
        """A library function takes its type classes first."""
        function, count = self._call(expr)
        name = demangle(function.name) if function else ""
        true = self._encoded(_TRUE)
        if (name, count) in (("assert", 2), ("assertMsg", 3), ("unless", 3)):
            last = -2 if name == "unless" else -1
            if len(expr.app.args) >= -last:
                yield "guard", f"{name} always passes", lambda e, _: e.app.args.__setitem__(last, true)
        elif name == "===" and count == 5 and len(expr.app.args) > 1:
            yield "guard", "=== always passes", lambda e, _: e.app.args.__setitem__(-1, e.app.args[-2])
        elif (name, count) == ("archive", 2):
            yield "archive", "dropped", self._replace(NOTHING)
