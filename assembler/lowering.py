"""Turns an expression whose types are all known into plain Daml-LF of one version."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

from assembler.errors import AssemblyError, at_line
from assembler.expressions import branch, choice_name
from assembler.inference import INT64, UNIT, Solver, builtin, show
from assembler.scope import Scope
from damlsec.lf import syntax as lf
from damlsec.lf.features import PAIR
from damlsec.lf.syntax import App, Binding, Block, Builtin, Expr, Form, Literal, Type, TypeApp, Var

TRUE, FALSE = Literal("BOOL", True), Literal("BOOL", False)
FOUND = Var("$found")
SKIP = Form("pure", (Literal("UNIT", None),), types=(UNIT,))
ARITHMETIC = {"+": "ADD", "-": "SUB", "*": "MUL", "/": "DIV", "%": "MOD"}
COMPARISONS = {"==": "EQUAL", "<": "LESS", "<=": "LESS_EQ", ">": "GREATER", ">=": "GREATER_EQ"}
SCALED = {
    "MUL_NUMERIC",
    "DIV_NUMERIC",
    "CAST_NUMERIC",
    "SHIFT_NUMERIC",
    "INT64_TO_NUMERIC",
    "TEXT_TO_NUMERIC",
    "BIGNUMERIC_TO_NUMERIC",
}


@dataclass(frozen=True)
class Lowering:
    scope: Scope
    solver: Solver
    version: lf.Version

    def __call__(self, expr: Expr) -> Expr:
        resolve = self.solver.resolve
        match expr:
            case lf.Located():
                with at_line(expr.location.line + 1):
                    return replace(expr, body=self(expr.body))
            case App():
                return self.apply(self(expr.function), *map(self, expr.args))
            case TypeApp():
                return TypeApp(self(expr.body), tuple(map(resolve, expr.types)))
            case lf.Lambda():
                return lf.Lambda(
                    tuple((name, resolve(type_)) for name, type_ in expr.params), self(expr.body)
                )
            case lf.TypeLambda():
                return replace(expr, body=self(expr.body))
            case lf.Let() | Block():
                bindings = tuple(
                    Binding(name, resolve(type_), self(bound)) for name, type_, bound in expr.bindings
                )
                return replace(expr, bindings=bindings, body=self(expr.body))
            case lf.Case():
                alternatives = tuple(replace(each, body=self(each.body)) for each in expr.alternatives)
                return lf.Case(self(expr.scrutinee), alternatives)
            case Form():
                form = replace(expr, args=tuple(map(self, expr.args)), types=tuple(map(resolve, expr.types)))
                return RULES[form.kind](self, form) if form.kind in RULES else form
        return expr

    def apply(self, function: Expr, *args: Expr) -> Expr:
        match function:
            case TypeApp(Builtin(name), types) if name in SCALED and self.version.major == 1:
                function, args = TypeApp(Builtin(f"{name}_LEGACY"), types), args[1:]
        return App(function, args) if args else function

    def is_interface(self, type_: Type) -> bool:
        return self.scope.data_type(_name(type_)).kind == "interface"


def _name(type_: Type) -> lf.Name:
    if not isinstance(type_, lf.TCon):
        raise AssemblyError(f"expected a template or an interface, found {show(type_)}")
    return type_.name


def _numeric(text: str, scale: Type) -> Literal:
    if not isinstance(scale, lf.TNat):
        raise AssemblyError("this needs a Numeric of a fixed scale")
    numerator, denominator = Decimal(text).as_integer_ratio()
    digits, lost = divmod(numerator * 10**scale.value, denominator)
    if lost or abs(digits) >= 10**38:
        raise AssemblyError(f"{text} is no Numeric {scale.value}")
    return Literal("NUMERIC", digits, scale.value)


def _arithmetic(lower: Lowering, form: Form) -> Expr:
    name = ARITHMETIC[form.kind]
    match form.types[0] if form.types else INT64:
        case lf.TBuiltin("INT64"):
            return App(Builtin(f"{name}_INT64"), form.args)
        case lf.TBuiltin("NUMERIC", scale) if name in ("ADD", "SUB"):
            return App(TypeApp(Builtin(f"{name}_NUMERIC"), scale), form.args)
        case lf.TBuiltin("NUMERIC", scale):
            return lower.apply(
                TypeApp(Builtin(f"{name}_NUMERIC"), scale * 3), _numeric("1", *scale), *form.args
            )
    raise AssemblyError(f"{form.kind} does not apply to {show(form.types[0])}")


def _comparison(lower: Lowering, form: Form) -> Expr:
    test = App(TypeApp(Builtin(COMPARISONS.get(form.kind, "EQUAL")), form.types), form.args)
    return branch(test, FALSE, TRUE) if form.kind == "/=" else test


def _show(lower: Lowering, form: Form) -> Expr:
    match form.types[0]:
        case lf.TBuiltin("INT64" | "NUMERIC" | "PARTY" | "DATE" | "TIMESTAMP" as name, scale):
            function = Builtin(f"{name}_TO_TEXT")
            return App(TypeApp(function, scale) if scale else function, form.args)
    raise AssemblyError(f"show does not apply to {show(form.types[0])}")


def _cons(lower: Lowering, form: Form) -> Expr:
    match form.args:
        case [Form("cons", [*items, Form("nil")]), tail]:
            return Form("cons", (*items, tail), types=form.types)
    raise AssemblyError("Cons takes a list literal and a tail")


def _member(lower: Lowering, form: Form) -> Expr:
    """The record's type stays in `types`, where the encoder needs its arguments."""
    owner, action = form.types[0], "proj" if form.kind == "project" else "upd"
    if isinstance(owner, lf.TStruct):
        return Form(f"struct_{action}", form.args, (), form.labels)
    assert isinstance(owner, lf.TCon)
    kind = "call_interface" if lower.is_interface(owner) else f"rec_{action}"
    return Form(kind, form.args, (owner.name,), form.labels, owner.args)


def _refers_to(count: int) -> Callable[[Lowering, Form], Expr]:
    return lambda _, form: Form(form.kind, form.args, tuple(map(_name, form.types[:count])), form.labels)


def _action(lower: Lowering, form: Form) -> Expr:
    owner = form.types[0]
    kind = f"{form.kind}_interface" if lower.is_interface(owner) else form.kind
    labels = form.labels or tuple(map(choice_name, form.types[1:2]))
    return Form(kind, form.args, (_name(owner),), labels)


def _archive(lower: Lowering, form: Form) -> Expr:
    arg = Form("rec_con", refs=(lower.scope.library("type", "Archive"),))
    return _action(lower, Form("exercise", (*form.args, arg), labels=("Archive",), types=form.types))


def _then(action: Expr, found: Type, result: Expr, type_: Type) -> Expr:
    """`result` may use what the action gives, as FOUND."""
    return Block((Binding(FOUND.name, found, action),), Form("pure", (result,), types=(type_,)))


def _library_call(lower: Lowering, function: str, types: tuple[Type, ...], *args: Expr) -> Expr:
    return App(TypeApp(lf.Val(lower.scope.library("value", function)), types), args)


def _pairs(lower: Lowering, template: Type) -> tuple[Type, lf.TCon, Expr]:
    """The ledger's type for an id and its contract, the prelude's, and FOUND as one of the latter."""
    parts = (builtin("CONTRACT_ID", template), template)
    pair = lower.scope.tuple_type(parts)
    given: Type
    if lower.version.major == 1:
        given = lf.TStruct((("contract", template), ("contractId", parts[0])))
        fields = [Form("struct_proj", (FOUND,), (), (label,)) for label in ("contractId", "contract")]
    else:
        given = lf.TCon(PAIR, parts)
        fields = [Form("rec_proj", (FOUND,), (PAIR,), (label,), parts) for label in ("_1", "_2")]
    return given, pair, Form("rec_con", tuple(fields), (pair.name,), ("_1", "_2"), pair.args)


def _key_action(lower: Lowering, form: Form) -> Expr:
    """LF 2's forms are functions."""
    refs = (_name(form.types[0]),)
    if lower.version.major == 1:
        return Form(form.kind, form.args, refs)
    return App(Form(form.kind, (), refs), form.args)


def _fetch_by_key(lower: Lowering, form: Form) -> Expr:
    given, pair, converted = _pairs(lower, form.types[0])
    return _then(_key_action(lower, form), given, converted, pair)


def _query_n_by_key(lower: Lowering, form: Form) -> Expr:
    given, pair, converted = _pairs(lower, form.types[0])
    pairs = builtin("LIST", pair)
    items = _library_call(lower, "map", (given, pair), lf.Lambda(((FOUND.name, given),), converted), FOUND)
    alternatives = (
        lf.Alternative("none", Form("optional_none", types=(pairs,))),
        lf.Alternative("some", Form("optional_some", (items,), types=(pairs,)), (FOUND.name,)),
    )
    found = builtin("OPTIONAL", builtin("LIST", given))
    return _then(_key_action(lower, form), found, lf.Case(FOUND, alternatives), builtin("OPTIONAL", pairs))


def _lookup_by_key(lower: Lowering, form: Form) -> Expr:
    """LF 2 looks a key up by asking for one contract."""
    if lower.version.major == 1:
        return _key_action(lower, form)
    template = form.types[0]
    query = replace(form, kind="query_n_by_key", args=(Literal("INT64", 1), *form.args))
    found = builtin("OPTIONAL", builtin("LIST", _pairs(lower, template)[1]))
    first = _library_call(lower, "firstId", (template,), FOUND)
    result = builtin("OPTIONAL", builtin("CONTRACT_ID", template))
    return _then(_query_n_by_key(lower, query), found, first, result)


RULES: Mapping[str, Callable[[Lowering, Form], Expr]] = {
    **dict.fromkeys(ARITHMETIC, _arithmetic),
    **dict.fromkeys([*COMPARISONS, "/="], _comparison),
    "numeric": lambda _, form: _numeric(form.labels[0], form.types[0]),
    "&&": lambda _, form: branch(form.args[0], form.args[1], FALSE),
    "||": lambda _, form: branch(form.args[0], TRUE, form.args[1]),
    "when": lambda _, form: branch(form.args[0], form.args[1], SKIP),
    "unless": lambda _, form: branch(form.args[0], SKIP, form.args[1]),
    "<>": lambda _, form: App(Builtin("APPEND_TEXT"), form.args),
    "++": lambda lower, form: _library_call(lower, "append", form.types, *form.args),
    "::": lambda _, form: replace(form, kind="cons"),
    "Cons": _cons,
    "show": _show,
    "project": _member,
    "assign": _member,
    "archive": _archive,
    **dict.fromkeys(["create", "fetch", "exercise", "exercise_by_key"], _action),
    "fetch_by_key": _fetch_by_key,
    "lookup_by_key": _lookup_by_key,
    "query_n_by_key": _query_n_by_key,
    **{f"{name}_interface": _refers_to(1) for name in ("call", "view", "signatory", "observer")},
    "interface_template_type_rep": _refers_to(1),
    **{
        f"{cast}_{target}": _refers_to(2)
        for cast in ("to", "from", "unsafe_from")
        for target in ("interface", "required_interface")
    },
}
