"""Declares a package's definitions, infers their types and gives them as plain Daml-LF."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from assembler.errors import AssemblyError, at_line
from assembler.expressions import Context, abstraction, branch
from assembler.inference import BOOL, PARTIES, TEXT, UNIT, Solver, builtin, children, function, walk
from assembler.lowering import SKIP, TRUE, Lowering
from assembler.parser import Node, line_of, parts
from assembler.scope import ChoiceType, Contract, Scope, Unit, type_binders
from damlsec.lf import syntax as lf
from damlsec.lf.syntax import Expr, Form, Name, TCon, Type

Definition: TypeAlias = (
    lf.DataType | lf.Synonym | lf.ValueDefinition | lf.Template | lf.Interface | lf.ExceptionDefinition
)
# A definition is finished once the whole package has been inferred.
Finish: TypeAlias = Callable[[Lowering], Definition]

NOBODY = Form("nil", types=PARTIES.args)
UNSERIALIZABLE = {"ARROW", "UPDATE", "ANY", "ANY_EXCEPTION", "TYPE_REP", "BIGNUMERIC", "ROUNDING_MODE"}
HEADS = {"record": 1, "variant": 1, "enum": 1, "synonym": 0, "value": 0, "exception": 0}


@dataclass
class Declared:
    """A definition as written. `param` names the contract in a template or an interface."""

    scope: Scope
    node: Node
    name: Name
    param: str = "this"
    clauses: dict[str, list[Node]] = field(default_factory=dict)

    def all(self, kind: str) -> list[Node]:
        return self.clauses.get(kind, [])


def _records(node: Node) -> Iterator[tuple[str, Node]]:
    """The records that sugar declares: a template's or an exception's own, and its choices' arguments."""
    if node.data in ("template", "exception", "choice"):
        name, fields = parts(node)[1:3] if node.data == "choice" else parts(node)[:2]
        if getattr(fields, "data", None) == "fields":
            yield name, fields
    if node.data in ("template", "interface"):
        for clause in parts(parts(node)[-1]):
            yield from _records(clause)


def _introduce(scope: Scope, node: Node) -> Declared:
    def add(kind: str, written: str, name: Name) -> None:
        known = scope.units[0].index[kind, str(written)]
        if name in known:
            raise AssemblyError(f"{written} is defined twice")
        known.append(name)

    items = parts(node)
    if node.data in HEADS:
        declared = Declared(scope, node, scope.own(items[HEADS[node.data]]))
    else:
        param, name = items[:2] if items[0].type == "NAME" else ("this", items[0])
        declared = Declared(scope, node, scope.own(name), str(param))
        for clause in parts(items[-1]):
            declared.clauses.setdefault(clause.data, []).append(clause)
        scope.units[0].contracts[declared.name] = Contract()
    if node.data not in ("template", "exception"):
        add("value" if node.data == "value" else "type", declared.name.name, declared.name)
    for written, _ in _records(node):
        add("type", written, scope.own(written))
    if node.data in ("variant", "enum"):
        constructors = items[2:] if node.data == "enum" else [parts(member)[0] for member in parts(items[3])]
        for written in constructors:
            add("constructor", written, declared.name)
    return declared


def _serializable(scope: Scope, type_: Type) -> bool:
    match type_:
        case lf.TForall() | lf.TStruct():
            return False
        case lf.TBuiltin("CONTRACT_ID"):
            return True
        case lf.TBuiltin(name) if name in UNSERIALIZABLE:
            return False
        case TCon(name) if (data := scope.unit(name).data_types.get(name)) and not data.serializable:
            return False
    return all(_serializable(scope, child) for child in children(type_))


def _declare_data(declared: Declared) -> None:
    scope, node, unit = declared.scope, declared.node, declared.scope.units[0]

    def add(name: Name, kind: str, params: tuple[str, ...], members: tuple[tuple[str, Type], ...]) -> None:
        serializable = kind != "interface" and all(_serializable(scope, type_) for _, type_ in members)
        unit.data_types[name] = lf.DataType(name, kind, params, members, serializable)

    def names(binders: Node) -> tuple[str, ...]:
        return tuple(binder.name for binder in type_binders(binders))

    match node.data, parts(node):
        case "record" | "variant" as kind, [_, _, binders, members]:
            add(declared.name, str(kind), names(binders), scope.fields(parts(members)))
        case "enum", [_, _, *constructors]:
            add(declared.name, "enum", (), tuple((str(name), UNIT) for name in constructors))
        case "interface", _:
            add(declared.name, "interface", (), ())
        case "synonym", [_, binders, body]:
            unit.synonyms[declared.name] = lf.Synonym(declared.name, names(binders), scope.type(body))
    for written, fields in _records(node):
        add(scope.own(written), "record", (), scope.fields(parts(fields)))


def _value_type(scope: Scope, params: Node, result: Node) -> Type:
    """Type variables that nothing binds are bound here, in the order in which they appear."""
    if any(len(parts(param)) < 2 for param in parts(params)):
        raise AssemblyError("a top-level function declares its parameters' types")
    type_ = function(*(type_ for _, type_ in scope.fields(parts(params))), scope.type(result))
    bound = {binder.name for part in walk(type_) if isinstance(part, lf.TForall) for binder in part.binders}
    free = dict.fromkeys(
        part.name for part in walk(type_) if isinstance(part, lf.TVar) and part.name not in bound
    )
    return lf.TForall(tuple(lf.TypeBinder(name, False) for name in free), type_) if free else type_


def _declare_signatures(declared: Declared, solver: Solver) -> None:
    scope, unit = declared.scope, declared.scope.units[0]
    if declared.node.data == "value":
        unit.values[declared.name] = _value_type(scope, *parts(declared.node)[1:3])
    if declared.node.data not in ("template", "interface"):
        return
    if declared.name not in unit.data_types:
        raise AssemblyError(f"the template {declared.name} has no record")
    contract = unit.contracts[declared.name]
    contract.choices["Archive"] = ChoiceType(TCon(scope.library("type", "Archive")), UNIT)
    for _, name, binders, result, *_ in map(parts, declared.all("choice")):
        arg = TCon(scope.own(name)) if binders.data == "fields" else scope.type(parts(binders)[2])
        contract.choices[str(name)] = ChoiceType(
            arg, solver.unknown() if result is None else scope.type(result)
        )
    contract.methods.update(scope.fields(declared.all("method")))
    for node in declared.all("key"):
        contract.key = scope.type(parts(node)[0])
    for node in declared.all("viewtype"):
        contract.view = scope.type(parts(node)[0])


def _value(cx: Context, declared: Declared) -> Finish:
    _, params, _, written = parts(declared.node)
    type_ = cx.scope.units[0].values[declared.name]
    body = cx.check(abstraction(parts(params), written), type_)
    return lambda lower: lf.ValueDefinition(
        declared.name, type_, lower(body), cx.scope.location(declared.node)
    )


def _exception(cx: Context, declared: Declared) -> Finish:
    _, *fields, written = parts(declared.node)
    this = ("this", TCon(declared.name))
    if fields:
        message: Expr = lf.Lambda((this,), cx.bind(this).check(written, TEXT))
    else:
        message = cx.check(written, function(this[1], TEXT))
    return lambda lower: lf.ExceptionDefinition(declared.name, lower(message))


def _choices(
    cx: Context, declared: Declared, signatories: Expr
) -> Callable[[Lowering], dict[str, lf.Choice]]:
    """The written choices, after the Archive that the Daml compiler gives every template and interface."""
    this = TCon(declared.name)
    types = cx.scope.contract(this).choices
    inferred: dict[str, tuple[Node, bool, str, str, Expr, Expr, Expr]] = {
        "Archive": (declared.node, True, "self", "arg", signatories, NOBODY, SKIP)
    }
    for node in declared.all("choice"):
        tags, name, binders, _, controllers, observers, body = parts(node)
        self_id, arg = ("self", "arg") if binders.data == "fields" else map(str, parts(binders)[:2])
        inner = cx.bind((arg, types[name].arg))
        inferred[str(name)] = (
            node,
            "@nonConsuming" not in parts(tags),
            self_id,
            arg,
            inner.check(controllers, PARTIES),
            NOBODY if observers is None else inner.check(observers, PARTIES),
            inner.bind((self_id, builtin("CONTRACT_ID", this))).check(
                body, builtin("UPDATE", types[name].result)
            ),
        )

    def finish(lower: Lowering) -> dict[str, lf.Choice]:
        choices = {}
        for name, (node, consuming, self_id, arg, *exprs) in inferred.items():
            arg_type, result = types[name] = ChoiceType(*map(cx.solver.resolve, types[name]))
            controllers, observers, body = map(lower, exprs)
            location = cx.scope.location(node)
            choices[name] = lf.Choice(
                name, consuming, self_id, arg, arg_type, result, controllers, observers, body, location
            )
        return choices

    return finish


def _instance(cx: Context, interface: Type, body: Node) -> Callable[[Lowering], lf.Instance]:
    contract = cx.scope.contract(interface)
    written_view, *written = parts(body)
    if sorted(parts(node)[0] for node in written) != sorted(contract.methods):
        raise AssemblyError(f"an instance defines the methods {', '.join(contract.methods) or '(none)'}")
    assert isinstance(interface, TCon)
    view = cx.check(written_view, contract.view or UNIT)
    methods = {str(name): cx.check(value, contract.methods[name]) for name, value in map(parts, written)}
    return lambda lower: lf.Instance(
        interface.name, {name: lower(method) for name, method in methods.items()}, lower(view)
    )


def _template(cx: Context, declared: Declared) -> Finish:
    this = TCon(declared.name)
    inner = cx.bind((declared.param, this))

    def clause(kind: str, type_: Type, default: Expr) -> Expr:
        return next((inner.check(parts(node)[0], type_) for node in declared.all(kind)), default)

    ensure = clause("precondition", BOOL, TRUE)
    for node in declared.all("ensure"):
        failure = lf.App(lf.Val(cx.scope.library("value", "preconditionFailed")), (lf.Literal("UNIT", None),))
        ensure = branch(inner.check(parts(node)[0], BOOL), ensure, failure)
    agreement = clause("agreement", TEXT, lf.Literal("TEXT", ""))
    signatories, observers = (clause(kind, PARTIES, NOBODY) for kind in ("signatories", "observers"))
    key_type = cx.scope.contract(this).key or UNIT
    keys = [
        (inner.check(body, key_type), cx.check(maintainers, function(key_type, PARTIES)))
        for _, body, maintainers in map(parts, declared.all("key"))
    ]
    choices = _choices(inner, declared, signatories)
    instances = [
        _instance(inner, cx.scope.type(name), body) for name, body in map(parts, declared.all("implements"))
    ]
    return lambda lower: lf.Template(
        declared.name,
        declared.param,
        lower(ensure),
        lower(agreement),
        lower(signatories),
        lower(observers),
        next((lf.Key(key_type, lower(body), lower(maintainers)) for body, maintainers in keys), None),
        choices(lower),
        {instance.interface: instance for instance in (finish(lower) for finish in instances)},
        cx.scope.location(declared.node),
    )


def _interface(cx: Context, declared: Declared) -> Finish:
    this = TCon(declared.name)
    contract = cx.scope.contract(this)
    signatories = Form("signatory_interface", (lf.Var(declared.param),), types=(this,))
    choices = _choices(cx.bind((declared.param, this)), declared, signatories)
    requires = tuple(cx.scope.require("type", parts(parts(node)[0])[0]) for node in declared.all("requires"))
    retroactive = {}
    for written, body in map(parts, declared.all("coimplements")):
        template = cx.scope.type(written)
        if not isinstance(template, TCon):
            raise AssemblyError("expected a template")
        retroactive[template.name] = _instance(cx.bind((declared.param, template)), this, body)
    return lambda lower: lf.Interface(
        declared.name,
        declared.param,
        contract.view or UNIT,
        contract.methods,
        choices(lower),
        requires,
        {template: finish(lower) for template, finish in retroactive.items()},
        cx.scope.location(declared.node),
    )


INFERENCES = {"value": _value, "exception": _exception, "template": _template, "interface": _interface}


def define(modules: Sequence[Node], units: Sequence[Unit], version: lf.Version) -> list[Definition]:
    """Fills in `units[0]` from its modules. The other units are those that it may use."""
    solver, everything = Solver(), []
    for module, *nodes in map(parts, modules):
        for node in nodes:
            with at_line(line_of(node)):
                everything.append(_introduce(Scope(units, str(module)), node))
    # A synonym is expanded where it is used, so it is declared before all else.
    for declared in sorted(everything, key=lambda declared: declared.node.data != "synonym"):
        with at_line(line_of(declared.node)):
            _declare_data(declared)
    for declared in everything:
        with at_line(line_of(declared.node)):
            _declare_signatures(declared, solver)
    finishes = []
    for declared in everything:
        if infer := INFERENCES.get(declared.node.data):
            with at_line(line := line_of(declared.node)):
                finishes.append((line, infer(Context(declared.scope, solver, {}), declared)))
    solver.settle()
    lower = Lowering(Scope(units, ""), solver, version)
    definitions: list[Definition] = [*units[0].synonyms.values(), *units[0].data_types.values()]
    for line, finish in finishes:
        with at_line(line):
            definitions.append(finish(lower))
    return definitions
