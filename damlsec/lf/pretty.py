"""Names and types as Daml writes them, and expressions in the manner of Daml-LF's text syntax."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta

from damlsec.lf.syntax import (
    Alternative,
    App,
    Binding,
    Block,
    Builtin,
    Case,
    Expr,
    Form,
    Lambda,
    Let,
    Literal,
    Located,
    Name,
    TBuiltin,
    TCon,
    TForall,
    TNat,
    TStruct,
    TSyn,
    TVar,
    Type,
    TypeApp,
    TypeBinder,
    TypeLambda,
    Val,
    Var,
)

_ESCAPE = re.compile(r"\$(?:\$|u([0-9a-f]{4})|U(000[0-9a-f]{5}))")
_IDENTIFIER = re.compile(r"[\w$]+")
_NEEDS_ESCAPE = re.compile(r"^[0-9]|[^A-Za-z0-9_]")
_SEPARATOR = re.compile(r"[.:]\w")
_TUPLE = re.compile(r"DA\.Types:Tuple([2-9]|1[0-9]|20)")
_DAML_TYPES = {
    "UNIT": "()",
    "INT64": "Int",
    "TIMESTAMP": "Time",
    "GENMAP": "Map",
    "ARROW": "(->)",
    "LIST": "[]",
}
_COMPOUND_TYPES = {"TEXTMAP": "TextMap", "BIGNUMERIC": "BigNumeric"}


def demangle(name: str) -> str:
    """The source name. An identifier that could pass for another, or for a path, keeps its escapes."""
    return _IDENTIFIER.sub(lambda found: _source_name(found[0]), name) if "$" in name else name


def displayed(name: str) -> str:
    """A letter outside ASCII may look like another, so a reader gets such an identifier in both forms."""

    def one(found: re.Match[str]) -> str:
        source = _source_name(found[0])
        return source if source.isascii() else f"{source}<{found[0]}>"

    return _IDENTIFIER.sub(one, name) if "$" in name else name


def _source_name(identifier: str) -> str:
    text = _ESCAPE.sub(lambda found: chr(int(found[1] or found[2] or "24", 16)), identifier)
    is_plain = text.isprintable() and " " not in text and not _SEPARATOR.search(text)
    return text if is_plain and _NEEDS_ESCAPE.sub(_escape, text) == identifier else identifier


def _escape(character: re.Match[str]) -> str:
    """As the compiler writes it."""
    if character[0] == "$":
        return "$$"
    code = ord(character[0])
    return f"$u{code:04x}" if code < 2**16 else f"$U{code:08x}"


def show_type(shown: Type) -> str:
    """As in Daml source, with no module prefixes."""
    match shown:
        case TBuiltin("ARROW", (TBuiltin("ARROW", (_, _)) | TForall() as operand, result)):
            return f"({show_type(operand)}) -> {show_type(result)}"
        case TBuiltin("ARROW", (operand, result)):
            return f"{show_type(operand)} -> {show_type(result)}"
        case TForall(binders, body):
            return f"forall {' '.join(displayed(binder.name) for binder in binders)}. {show_type(body)}"
        case TVar() | TCon() | TSyn() | TBuiltin() if shown.args and not _has_own_form(shown):
            return " ".join([_type_head(shown), *map(_type_atom, shown.args)])
    return _type_atom(shown)


def _has_own_form(shown: Type) -> bool:
    match shown:
        case TBuiltin("LIST", (_,)) | TBuiltin("NUMERIC", (TNat(10),)):
            return True
        case TCon(name, args):
            found = _TUPLE.fullmatch(str(name))
            return found is not None and int(found[1]) == len(args)
    return False


def _type_head(shown: TVar | TCon | TSyn | TBuiltin) -> str:
    if isinstance(shown, TBuiltin):
        name = shown.name
        return _DAML_TYPES.get(name) or _COMPOUND_TYPES.get(name) or name.title().replace("_", "")
    return displayed(shown.name if isinstance(shown, TVar) else shown.name.name)


def _type_atom(shown: Type) -> str:
    match shown:
        case TNat(value):
            return str(value)
        case TStruct(fields):
            return f"<{', '.join(f'{displayed(name)} : {show_type(field)}' for name, field in fields)}>"
        case TBuiltin(name, (item,)) if _has_own_form(shown):
            return f"[{show_type(item)}]" if name == "LIST" else "Decimal"
        case TCon(_, args) if _has_own_form(shown):
            return f"({', '.join(map(show_type, args))})"
        case TVar() | TCon() | TSyn() | TBuiltin() if not shown.args:
            return _type_head(shown)
    return f"({show_type(shown)})"


def show_expr(expr: Expr) -> str:
    """For debugging: one line, with mangled names, Daml's types, and no locations or package ids."""
    match expr:
        case Located(_, body):
            return show_expr(body)
        case App(function, args):
            return " ".join([_atom(function), *map(_atom, args)])
        case TypeApp(body, types):
            return " ".join([_atom(body), *_type_args(types)])
        case Lambda(params, body):
            return f"\\{' '.join(f'({name}: {show_type(t)})' for name, t in params)} -> {show_expr(body)}"
        case TypeLambda(binders, body):
            return f"/\\{' '.join(map(_type_binder, binders))}. {show_expr(body)}"
        case Let(bindings, body):
            return f"let {_bindings(bindings, '=')} in {show_expr(body)}"
        case Block(bindings, body):
            return f"ubind {_bindings(bindings, '<-')} in {show_expr(body)}"
        case Case(scrutinee, alternatives):
            return f"case {show_expr(scrutinee)} of {' | '.join(map(_alternative, alternatives))}"
        case Form():
            return _form(expr)
    return _atom(expr)


def _atom(expr: Expr) -> str:
    match expr:
        case Located(_, body):
            return _atom(body)
        case Var() | Val() | Builtin():
            return str(expr.name)
        case Literal():
            return _literal(expr)
    return f"({show_expr(expr)})"


def _literal(literal: Literal) -> str:
    match literal.kind, literal.value:
        case "UNIT", _:
            return "()"
        case "TEXT", text:
            return json.dumps(text)
        case "PARTY", party:
            return f"'{party}'"
        case "NUMERIC", int(digits):
            whole, fraction = divmod(abs(digits), 10**literal.scale)
            return f"{'-' * (digits < 0)}{whole}.{str(fraction).zfill(literal.scale)[: literal.scale]}"
        case "DATE", int(days):
            return (date(1970, 1, 1) + timedelta(days)).isoformat()
        case "TIMESTAMP", int(microseconds):
            return f"{(datetime(1970, 1, 1) + timedelta(microseconds=microseconds)).isoformat()}Z"
    return str(literal.value)


def _type_args(types: Iterable[Type | Name]) -> list[str]:
    return [f"@{each if isinstance(each, Name) else _type_atom(each)}" for each in types]


def _type_binder(binder: TypeBinder) -> str:
    return f"({binder.name}: nat)" if binder.is_nat else binder.name


def _bindings(bindings: Iterable[Binding], sign: str) -> str:
    return "; ".join(f"{name}: {show_type(t)} {sign} {show_expr(bound)}" for name, t, bound in bindings)


def _alternative(alternative: Alternative) -> str:
    kind, data_type = alternative.kind, alternative.data_type
    head = {"default": "_", "unit": "()"}.get(kind, kind.title())
    head = f"{data_type}:{alternative.constructor}" if data_type else head
    return f"{' '.join([head, *alternative.binders])} -> {_atom(alternative.body)}"


def _form(form: Form) -> str:
    if form.kind in ("rec_con", "struct_con"):
        pairs = zip(form.labels, form.args, strict=True)
        fields = ", ".join(f"{label} = {show_expr(value)}" for label, value in pairs)
        if not form.refs:
            return f"<{fields}>"
        return " ".join([str(form.refs[0]), *_type_args(form.types), f"{{{fields}}}"])
    if form.kind in ("rec_proj", "struct_proj"):
        return f"{_atom(form.args[0])}.{form.labels[0]}"
    return " ".join([form.kind, *_type_args([*form.refs, *form.types]), *form.labels, *map(_atom, form.args)])
