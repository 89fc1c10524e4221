"""Daml-LF expressions as Python closures over a machine and an environment.

Types are erased, apart from LF 1's scales, which are passed like arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from certs.terms import Bool, eq, not_
from damlsec.engine.builtins import builtin
from damlsec.engine.core import havoc
from damlsec.engine.core.functions import Action, Closure, Code
from damlsec.engine.core.machine import Machine, bind
from damlsec.engine.eval.forms import DELAYED, FORMS, constructor_tag
from damlsec.engine.loops import recursion
from damlsec.engine.values.data import (
    UNIT,
    Erased,
    List,
    Numeric,
    Repeat,
    Union,
    Value,
    Values,
    Variant,
    When,
)
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.sequences import non_empty, uncons
from damlsec.lf.schema import ENUMS
from damlsec.lf.syntax import (
    Alternative,
    App,
    Block,
    Builtin,
    Case,
    Expr,
    Form,
    Lambda,
    Let,
    Literal,
    Located,
    Location,
    Name,
    TBuiltin,
    TNat,
    TVar,
    Type,
    TypeApp,
    TypeLambda,
    Val,
    Var,
)
from damlsec.lf.world import World

Env = dict[str, Value]
Compiled = Callable[[Machine, Env], Erased]
Piece = tuple[Compiled, frozenset[str]]
"""Compiled code and its free variables."""
Match = Callable[[Erased], tuple[Bool, Values]]
"""Whether a pattern matches, and the values of its binders."""

_NOTHING: frozenset[str] = frozenset()
_UNIT_TYPE = TBuiltin("UNIT")
# The engine holds these as numbers, so they compare by position.
_ENUMERATIONS = {"ROUNDING_MODE": "RoundingMode", "FAILURE_CATEGORY": "FailureCategory"}


def _constant(value: Value) -> Piece:
    return lambda m, env: value, _NOTHING


def _scale(name: str) -> str:
    """The variable that holds a scale in LF 1. No Daml identifier starts with `@`."""
    return f"@{name}"


def is_library(world: World, name: Name) -> bool:
    """Whether this looks like standard library code, whose failures are reported at the caller's line.

    A name can be faked, so no verdict may rest on this.
    """
    package = world.package(name.package).name
    return (
        package.startswith(("daml-prim", "daml-stdlib"))
        if package
        else name.module.startswith(("DA.", "GHC."))
    )


class Compiler:
    """Compiles the expressions of one definition."""

    def __init__(self, world: World, owner: Name) -> None:
        self.world, self.owner = world, owner
        self.major = world.package(owner.package).lf.major
        self._located = not is_library(world, owner)
        self._location: Location | None = None
        self._scales: frozenset[str] = _NOTHING
        self._heads: list[Expr] = []
        self._done: dict[tuple[Expr, frozenset[str]], Piece] = {}
        self._references = 0
        self._own_references = 0

    def definition(self, expr: Expr) -> Compiled:
        """Compile an expression of the owner. In a top-level value's body, note the outermost lambdas."""
        values = self.world.package(self.owner.package).values
        # A template may have the same name as a value.
        if self.owner in values and values[self.owner].body is expr:
            head = expr
            while isinstance(head, Located | TypeLambda | Lambda | Let):
                self._heads += [head] if isinstance(head, Lambda) else []
                head = head.body
        return self.compile(expr)[0]

    def compile(self, expr: Expr) -> Piece:
        piece = self._done.get((expr, self._scales))
        if piece is None:
            piece = self._done[expr, self._scales] = _COMPILERS[type(expr)](self, expr)
        elif not isinstance(expr, Var | Literal | Builtin):
            self._references += 1
        return piece

    def _all(self, exprs: Sequence[Expr]) -> tuple[list[Compiled], frozenset[str]]:
        pieces = [self.compile(expr) for expr in exprs]
        return [piece[0] for piece in pieces], _NOTHING.union(*[piece[1] for piece in pieces])

    def _operands(self, exprs: Sequence[Expr]) -> Piece:
        """Code that evaluates operands to a tuple: from the left in LF 1, and from the right in LF 2."""
        codes, free = self._all(exprs)
        if len(codes) == 1:
            only = codes[0]
            return lambda m, env: (only(m, env),), free
        if self.major == 1:
            return lambda m, env: tuple([code(m, env) for code in codes]), free
        codes.reverse()
        return lambda m, env: tuple([code(m, env) for code in codes][::-1]), free

    def var(self, expr: Var) -> Piece:
        name = expr.name
        return lambda m, env: env[name], frozenset((name,))

    def val(self, expr: Val) -> Piece:
        name = expr.name
        self._references += 1
        self._own_references += name == self.owner

        def look_up(m: Machine, env: Env) -> Value:
            value = m.program.values.get(name)
            return m.program.value(m, name) if value is None else value

        return look_up, _NOTHING

    def builtin(self, expr: Builtin) -> Piece:
        return _constant(builtin(expr.name, self.major))

    def literal(self, expr: Literal) -> Piece:
        if expr.kind == "NUMERIC" and isinstance(expr.value, int):
            return _constant(Numeric(expr.value, expr.scale))
        if expr.kind in _ENUMERATIONS:
            return _constant(list(ENUMS[2][_ENUMERATIONS[expr.kind]].values()).index(str(expr.value)))
        return _constant(UNIT if expr.value is None else expr.value)

    def located(self, expr: Located) -> Piece:
        outer = self._location
        if self._located and expr.location.package == self.owner.package:
            self._location = expr.location
        piece = self.compile(expr.body)
        self._location = outer
        return piece

    def _scale_operands(self, types: Sequence[Type]) -> list[Expr]:
        return [
            Literal("INT64", each.value) if isinstance(each, TNat) else Var(_scale(each.name))
            for each in types
            if isinstance(each, TNat) or (isinstance(each, TVar) and each.name in self._scales)
        ]

    def application(self, expr: App | TypeApp) -> Piece:
        """Compile `f a @t b` as one call, however it is nested.

        In LF 1 a type argument that is a scale becomes an operand.
        """
        head: Expr = expr
        args: list[Expr] = []
        location = self._location
        while isinstance(head, App | TypeApp | Located):
            if isinstance(head, App):
                args[:0] = head.args
            elif isinstance(head, TypeApp) and self.major == 1:
                args[:0] = self._scale_operands(head.types)
            elif isinstance(head, Located) and self._located and head.location.package == self.owner.package:
                location = head.location
            head = head.function if isinstance(head, App) else head.body
        if not args:
            return self.compile(head)
        function, free = self.compile(head)
        if self.major == 1:
            codes, used = self._all(args)
            return _from_the_left(function, codes, location), free | used
        operands, used = self._operands(args)

        def call(m: Machine, env: Env) -> Erased:
            values = operands(m, env)
            callee = function(m, env)
            m.location = location or m.location
            return m.apply(callee, values)

        return call, free | used

    def function(self, expr: Lambda | TypeLambda) -> Piece:
        """Compile directly nested lambdas as one function, which captures only the variables that it uses.

        On symbolic values, one that may call itself goes through `recursion.call`.
        """
        params: list[str] = []
        heads: list[Expr] = []
        outer, body = self._scales, expr
        inner: Expr = expr
        while isinstance(inner, Lambda | TypeLambda | Located):
            if isinstance(inner, Lambda):
                params += [name for name, _ in inner.params]
                heads += [inner] if inner in self._heads else []
            elif isinstance(inner, TypeLambda) and self.major == 1:
                for name, is_nat in inner.binders:
                    self._scales = self._scales | {name} if is_nat else self._scales - {name}
                    params += [_scale(name)] * is_nat
            if not isinstance(inner, Located):
                body = inner
            inner = inner.body
        is_head = bool(heads)
        references = self._references, self._own_references
        run, used = self.compile(body.body)
        self._scales = outer
        if not params:
            return run, used
        captured = sorted(used.difference(params))
        names = (*captured, *params)
        code = Code(len(params), lambda m, held: run(m, dict(zip(names, held))), self.owner)  # noqa: B905
        code.is_cons, code.source = _is_cons(inner, params), expr
        code.is_head = is_head and not captured and self._heads[0] in heads
        if (is_head and self._references > references[0]) or self._own_references > references[1]:
            code.symbolic = lambda m, held: recursion.call(m, code, held)
        if code.is_head:
            havoc.attach(code)
        arity = code.arity
        if not captured:
            return _constant(Closure(code, (), arity))
        return lambda m, env: Closure(code, tuple([env[name] for name in captured]), arity), frozenset(
            captured
        )

    def let(self, expr: Let) -> Piece:
        body, free = self.compile(expr.body)
        steps = []
        for name, _, bound in reversed(expr.bindings):
            code, used = self.compile(bound)
            steps.append((name, code))
            free = free - {name} | used
        steps.reverse()

        def run(m: Machine, env: Env) -> Erased:
            env = env.copy()
            for name, code in steps:
                env[name] = code(m, env)
            return body(m, env)

        return run, free

    def block(self, expr: Block) -> Piece:
        """Compile a `do` block as nested binds."""
        if not expr.bindings:
            return self.compile(expr.body)
        name, type_, bound = expr.bindings[0]
        first, free = self.compile(bound)
        rest, used = self.compile(Lambda(((name, type_),), Block(expr.bindings[1:], expr.body)))
        return lambda m, env: Action(bind, (first(m, env), rest(m, env))), free | used

    def case(self, expr: Case) -> Piece:
        """Compile a `case`. A pattern that matches only under some condition makes the machine branch."""
        scrutinee, free = self.compile(expr.scrutinee)
        arms = []
        for alternative in expr.alternatives:
            body, used = self.compile(alternative.body)
            arms.append((self._pattern(alternative), alternative.binders, body))
            free |= used.difference(alternative.binders)
        last = len(arms) - 1

        def select(m: Machine, env: Env, value: Value, position: int) -> Erased:
            while True:
                match, binders, body = arms[position]
                holds, bound = match(value)
                if holds is not False:
                    break
                position += 1
            inner = {**env, **dict(zip(binders, bound))} if binders else env  # noqa: B905
            if holds is True or position == last:
                return body(m, inner)
            return m.branch(holds, lambda: body(m, inner), lambda: otherwise(m, env, value, position + 1))

        def otherwise(m: Machine, env: Env, value: Value, position: int) -> Erased:
            if all(match(value)[0] is False for match, _, _ in arms[position:]):
                m.assume(False)
            return select(m, env, value, position)

        return lambda m, env: select(m, env, scrutinee(m, env), 0), free

    def _pattern(self, alternative: Alternative) -> Match:
        if alternative.data_type is None:
            return _PATTERNS[alternative.kind]
        tag = constructor_tag(self.world, alternative.data_type, alternative.constructor)[1]

        def match(value: Variant) -> tuple[Bool, Values]:
            payload = value.payloads[tag]
            return payload is not None and eq(value.tag, tag), (payload,)

        return match

    def form(self, expr: Form) -> Piece:
        if expr.kind not in FORMS:
            raise Unsupported("construct", f"{expr.kind} is not supported", self._location)
        args = expr.args
        if expr.kind in DELAYED:
            args = (Lambda(((" ", _UNIT_TYPE),), args[0]), *args[1:])
        perform, location = FORMS[expr.kind](self.world, expr, self.major), self._location
        operands, free = self._operands(args)
        if location is None or expr.kind in _NEVER_FAIL:
            return lambda m, env: perform(m, operands(m, env)), free

        def located(m: Machine, env: Env) -> Value:
            values = operands(m, env)
            m.location = location
            return perform(m, values)

        return located, free


def _from_the_left(function: Compiled, args: Sequence[Compiled], location: Location | None) -> Compiled:
    """LF 1 runs a function as soon as it has its arguments, before it evaluates any more."""

    def apply(m: Machine, env: Env, callee: Erased, done: int) -> Erased:
        while done < len(args):
            if type(callee) is not Closure:
                return m.each(Union(callee.arms), partial(apply, m, env, done=done))
            values = tuple([arg(m, env) for arg in args[done : done + callee.missing]])
            m.location = location or m.location
            callee, done = m.apply(callee, values), done + len(values)
        return callee

    return lambda m, env: apply(m, env, function(m, env), 0)


def _is_cons(body: Expr, params: Sequence[str]) -> bool:
    """Whether a function is just `(::)`. A right fold with it appends two lists, with no loop."""
    if not isinstance(body, Form) or body.kind != "cons" or len(params) != 2 or params[0] == params[1]:
        return False
    operands = [arg.body if isinstance(arg, Located) else arg for arg in body.args]
    return [isinstance(operand, Var) and operand.name for operand in operands] == params


def _match_cons(value: List) -> tuple[Bool, Values]:
    items = value.items
    if items and type(items[0]) is not When and type(items[0]) is not Repeat:
        return True, (items[0], List(items[1:]))
    present, head, tail = uncons(items)
    return head is not None and present, (head, List(tail))


def _match_nil(value: List) -> tuple[Bool, Values]:
    return not_(non_empty(value.items)), ()


_PATTERNS: dict[str, Match] = {
    "default": lambda _: (True, ()),
    "unit": lambda _: (True, ()),
    "true": lambda value: (value, ()),
    "false": lambda value: (not_(value), ()),
    "nil": _match_nil,
    "cons": _match_cons,
    "none": lambda value: (value.value is None or not_(value.present), ()),
    "some": lambda value: (value.value is not None and value.present, (value.value,)),
}
_NEVER_FAIL = frozenset(("rec_con", "rec_proj", "rec_upd", "struct_con", "struct_proj", "cons", "nil"))
_COMPILERS: dict[type, Callable[[Compiler, Any], Piece]] = {
    Var: Compiler.var,
    Val: Compiler.val,
    Builtin: Compiler.builtin,
    Literal: Compiler.literal,
    Located: Compiler.located,
    App: Compiler.application,
    TypeApp: Compiler.application,
    Lambda: Compiler.function,
    TypeLambda: Compiler.function,
    Let: Compiler.let,
    Block: Compiler.block,
    Case: Compiler.case,
    Form: Compiler.form,
}
