"""Seeded random well-typed expressions over every builtin. Types are as in signatures.py.

In some of them, operands are replaced by calls of ERROR with distinct messages: the message that
wins shows the order of evaluation.
"""

from collections import Counter
from functools import cache
from itertools import count
from random import Random

from damlsec.lf import syntax as lf
from damlsec.lf.syntax import Alternative, App, Builtin, Case, Form, Lambda, Literal, TypeApp, Var, Version
from tests.oracle import constants
from tests.oracle.signatures import SCALE_VARIABLES, available, match, substitute

PACKAGE, MODULE = "random-1.0.0", "Random"
UNIT, BOOL, INT, TEXT, PARTY, COLOR = ("Unit",), ("Bool",), ("Int64",), ("Text",), ("Party",), ("Color",)
ANY, TYPE_REP, BIG_NUMERIC = ("Any",), ("TypeRep",), ("BigNumeric",)
ENUMS = (COLOR, ("Answer",))
RENAMED = {"Option": "OPTIONAL", "TypeRep": "TYPE_REP", "RoundingMode": "ROUNDING_MODE", "->": "ARROW"}
# Neither fields nor constructors are in alphabetical order, since the built-in order ignores it.
MEMBERS = {"Pair": ("z", "a"), "Either": ("Right", "Left"), "Color": ("Red", "Green", "Blue")}
MEMBERS["Answer"] = ("Yes", "No")
LABELS = {"Pair": MEMBERS["Pair"], "Struct": ("key", "value")}
UNPRINTABLE = {"->", "Struct", "Any", "TypeRep", "BigNumeric", "RoundingMode"}


def name(label):
    return lf.Name(PACKAGE, MODULE, label)


@cache
def lf_type(type_):
    if not isinstance(type_, tuple):
        return lf.TNat(type_) if isinstance(type_, int) else lf.TVar(type_)
    head, args = type_[0], tuple(map(lf_type, type_[1:]))
    if head == "Struct":
        return lf.TStruct(tuple(zip(LABELS[head], args, strict=True)))
    return (
        lf.TCon(name(head), args) if head in MEMBERS else lf.TBuiltin(RENAMED.get(head, head.upper()), args)
    )


def _data_type(label, kind, *types):
    members = tuple(zip(MEMBERS[label], map(lf_type, types), strict=True))
    return lf.DataType(name(label), kind, () if kind == "enum" else types, members, True)


DATA_TYPES = [
    _data_type("Pair", "record", "a", "b"),
    _data_type("Either", "variant", "a", "b"),
    _data_type("Color", "enum", UNIT, UNIT, UNIT),
    _data_type("Answer", "enum", UNIT, UNIT),
]


def is_printable(type_):
    return not isinstance(type_, tuple) or (type_[0] not in UNPRINTABLE and all(map(is_printable, type_[1:])))


def call(builtin, types, *args):
    function = TypeApp(Builtin(builtin), tuple(map(lf_type, types))) if types else Builtin(builtin)
    return App(function, args) if args else function


def arrow(params, result):
    return ("->", params[0], arrow(params[1:], result)) if params else result


def _form(kind, type_, args=(), labels=()):
    refs = (name(type_[0]),) if type_[0] in MEMBERS else ()
    return Form(kind, tuple(args), refs, tuple(labels), tuple(map(lf_type, type_[1:])))


class Expressions:
    """`used` counts the builtins that it has written."""

    def __init__(self, version, seed, without=()):
        self.version, self.random = version, Random(f"{version}/{seed}")
        self.signatures = tuple(each for each in available(version) if each.name not in without)
        self._giving = cache(self._find_giving)
        self.used = Counter()
        self.probing, self.numbers = 0.0, count()
        self.leaves = [
            UNIT,
            BOOL,
            INT,
            INT,
            INT,
            TEXT,
            TEXT,
            PARTY,
            COLOR,
            ("Date",),
            ("Timestamp",),
            None,
            None,
        ]
        self.nodes = [("List", 1), ("Option", 1), ("TextMap", 1), ("Pair", 2), ("Either", 2)]
        self.nodes += [("GenMap", 2)] * (version >= Version(1, 11))
        self.exotic = [ANY, TYPE_REP] * (version >= Version(1, 7))
        self.exotic += [BIG_NUMERIC, ("RoundingMode",)] * (Version(1, 13) <= version < Version(2, 1))

    def closed(self, scope=(), depth=None):
        """A type that JSON can hold, and an expression of it that ends in a call of any builtin."""
        random = self.random
        self.probing, self.numbers = random.choice((0, 0, 0, 0, 0.03, 0.15)), count()
        depth = random.choice((0, 1, 1, 2, 2, 3)) if depth is None else depth
        if random.random() < 0.25:
            type_ = self.type(2)
            return type_, self.expression(type_, scope, depth + 1)
        signature, bindings = random.choice(self.signatures), {}
        expr = self.application(signature, bindings, scope, depth)
        return self.printable(substitute(signature.result, bindings), expr)

    def printable(self, type_, expr):
        """Turn a result into something that shows as much of it as JSON can."""
        if is_printable(type_):
            return type_, expr
        if type_ == BIG_NUMERIC:
            return TEXT, call("BIGNUMERIC_TO_TEXT", (), expr)
        if type_[0] == "List" and type_[1][0] == "Struct" and is_printable(pair := ("Pair", *type_[1][1:])):
            fields = [Form("struct_proj", (Var("x"),), (), (label,)) for label in LABELS["Struct"]]
            result = ("List", pair)
            body = _form("cons", result, (_form("rec_con", pair, fields, LABELS["Pair"]), Var("rest")))
            step = Lambda((("x", lf_type(type_[1])), ("rest", lf_type(result))), body)
            return result, call("FOLDR", (type_[1], result), step, _form("nil", result), expr)
        if self.version >= Version(1, 11):
            return BOOL, call("LESS", (type_,), expr, self.expression(type_, (), 0))
        return UNIT, lf.Let((lf.Binding("unused", lf_type(type_), expr),), Literal("UNIT", None))

    def scale(self):
        return 10 if self.version == Version(1, 6) else self.random.choice(constants.SCALES)

    def type(self, depth, exotic=0.0):
        random = self.random
        if random.random() < exotic:
            pair = [self.type(depth - 1), self.type(depth - 1)]
            return random.choice([*self.exotic, ("Struct", *pair), ("Struct", *pair), ("->", *pair)])
        if depth <= 0 or random.random() < 0.55:
            return random.choice(self.leaves) or ("Numeric", self.scale())
        head, arity = random.choice(self.nodes)
        return (head, *[self.type(depth - 1, exotic) for _ in range(arity)])

    def instantiate(self, signature, bindings, exotic=0.15):
        for variable in signature.variables:
            if variable not in bindings:
                bindings[variable] = self.scale() if variable in SCALE_VARIABLES else self.type(2, exotic)
        return [substitute(operand, bindings) for operand in signature.operands]

    def application(self, signature, bindings, scope, depth):
        self.used[signature.name] += 1
        types = self.instantiate(signature, bindings)
        args = [self.expression(type_, scope, depth) for type_ in types]
        if len(types) >= 2 and types[-1] == types[-2] and self.random.random() < 0.15:
            args[-1] = args[-2]
        if signature.name == "SHIFT_RIGHT_BIGNUMERIC":
            # Release 1.13.1 refuses to shift a zero any further, and later ones do not.
            args[0] = call("MOD_INT64", (), args[0], Literal("INT64", 2**16 + 1))
        return self._applied(call(signature.name, [bindings[v] for v in signature.variables]), args)

    def _applied(self, function, args):
        if len(args) > 1 and self.random.random() < 0.15:
            function, args = App(function, (args[0],)), args[1:]
        return App(function, tuple(args)) if args else function

    def expression(self, type_, scope, depth):
        random = self.random
        if self.probing and random.random() < self.probing:
            self.used["ERROR"] += 1
            return call("ERROR", (type_,), Literal("TEXT", f"probe {next(self.numbers)}"))
        variables = [variable for variable, its_type in dict(scope).items() if its_type == type_]
        if variables and random.random() < (0.85 if depth <= 0 else 0.3):
            return Var(random.choice(variables))
        if depth <= 0:
            return self._construction(type_, scope, depth)
        makers = (self._call, self._construction, self._case, self._let, self._apply, self._projection)
        return random.choices(makers, (8, 4, 2, 1, 2, 1))[0](type_, scope, depth - 1)

    def _find_giving(self, type_):
        found = [(signature, {}) for signature in self.signatures]
        return [(each, bindings) for each, bindings in found if match(each.result, type_, bindings)]

    def _call(self, type_, scope, depth):
        signature, bindings = self.random.choice(self._giving(type_))
        return self.application(signature, dict(bindings), scope, depth)

    def _variable(self, scope):
        """Now and then it shadows another."""
        return f"v{self.random.randint(0, len(scope)) if self.random.random() < 0.1 else len(scope)}"

    def _some_type(self, scope):
        return self.random.choice(scope)[1] if scope and self.random.random() < 0.5 else self.type(1, 0.2)

    def _let(self, type_, scope, depth):
        variable, bound = self._variable(scope), self._some_type(scope)
        binding = lf.Binding(variable, lf_type(bound), self.expression(bound, scope, depth))
        return lf.Let((binding,), self.expression(type_, (*scope, (variable, bound)), depth + 1))

    def _apply(self, type_, scope, depth):
        params = [self._some_type(scope) for _ in range(self.random.randint(1, 3))]
        function = self.expression(arrow(params, type_), scope, depth)
        return self._applied(function, [self.expression(param, scope, depth) for param in params])

    def _projection(self, type_, scope, depth):
        head, place = self.random.choice(list(LABELS)), self.random.randrange(2)
        owner = (head, self.type(0), type_) if place else (head, type_, self.type(0))
        kind = "rec_proj" if head == "Pair" else "struct_proj"
        return _form(kind, owner, [self.expression(owner, scope, depth)], [LABELS[head][place]])

    def _case(self, type_, scope, depth):
        random, item = self.random, self._some_type(scope)
        examined = random.choice(
            (BOOL, BOOL, UNIT, COLOR, ("List", item), ("Option", item), ("Either", item, INT))
        )
        examined = random.choice([examined, *[each for _, each in scope if _patterns(each)]])
        scrutinee = self.expression(examined, scope, depth)
        if examined[0] == "Option" and self._fits_any(examined[1]) and random.random() < 0.2:
            boxed = self._boxed(examined[1], scope, depth) if random.random() < 0.6 else None
            scrutinee = _form("from_any", examined, [boxed or self.expression(ANY, scope, depth)])
        patterns = random.sample(_patterns(examined), len(_patterns(examined)))
        if random.random() < 0.25:
            patterns.insert(random.randrange(len(patterns)), ("default", "", ()))
        alternatives = []
        for kind, constructor, types in patterns:
            bound = tuple((f"v{len(scope) + place}", each) for place, each in enumerate(types))
            body = self.expression(type_, scope + bound, depth)
            data_type = name(examined[0]) if constructor else None
            alternatives.append(Alternative(kind, body, tuple(v for v, _ in bound), data_type, constructor))
        return Case(scrutinee, tuple(alternatives))

    def _fits_any(self, type_):
        """In LF 2, `Any` and `TypeRep` take only a data type with no parameters."""
        return type_ in ENUMS if self.version.major > 1 else ANY in self.exotic

    def _type_for_any(self, exotic=0.0):
        return self.random.choice(ENUMS) if self.version.major > 1 else self.type(1, exotic)

    def _boxed(self, type_, scope, depth):
        return Form("to_any", (self.expression(type_, scope, depth),), types=(lf_type(type_),))

    def _function(self, type_, scope, depth):
        """With one parameter or several, so that a call may do work before it has all its arguments."""
        params = []
        while type_[0] == "->" and (not params or self.random.random() < 0.6):
            params.append((f"v{len(scope) + len(params)}", type_[1]))
            type_ = type_[2]
        make = self._let if type_[0] == "->" and depth >= 0 else self.expression
        body = make(
            type_,
            (*scope, *params),
            depth if type_[0] == "->" or depth < 0 else max(depth, 1) - (len(scope) > 3),
        )
        return Lambda(tuple((variable, lf_type(param)) for variable, param in params), body)

    def _construction(self, type_, scope, depth):
        random = self.random
        head, *args = type_

        def part(its_type):
            return self.expression(its_type, scope, depth - 1 if depth <= 0 else depth)

        size = random.choice((0, 1, 2, 2, 3, 4)) if depth >= 0 else random.randrange(3)
        match head:
            case "->":
                return self._function(type_, scope, depth)
            case "Party":
                return party(constants.DRAW[head](random))
            case "Numeric":
                return Literal("NUMERIC", constants.units(random, args[0]), args[0])
            case "BigNumeric":
                scale = self.scale()
                return call("NUMERIC_TO_BIGNUMERIC", (scale,), part(("Numeric", scale)))
            case "Any":
                return self._boxed(self._type_for_any(), scope, depth - 1)
            case "TypeRep":
                return Form("type_rep", types=(lf_type(self._type_for_any(0.2)),))
            case "Color" | "Answer":
                return _form("enum_con", type_, labels=[random.choice(MEMBERS[head])])
            case "Either":
                place = random.randrange(2)
                return _form("variant_con", type_, [part(args[place])], [MEMBERS[head][place]])
            case "Option":
                return (
                    _form("optional_some", type_, [part(args[0])]) if size else _form("optional_none", type_)
                )
            case "List":
                tail = part(type_) if depth > 0 else _form("nil", type_)
                return _form("cons", type_, [*[part(args[0]) for _ in range(size)], tail]) if size else tail
            case "TextMap" | "GenMap":
                table, key = call(f"{head.upper()}_EMPTY", args), args[0] if head == "GenMap" else TEXT
                for _ in range(size):
                    table = call(f"{head.upper()}_INSERT", args, part(key), part(args[-1]), table)
                return table
            case "Pair" | "Struct":
                return self._record(type_, part, depth)
        return Literal(lf_type(type_).name, constants.DRAW[head](random))

    def _record(self, type_, part, depth):
        head, *args = type_
        prefix, fields = "rec" if head == "Pair" else "struct", list(zip(LABELS[head], args, strict=True))
        if head == "Struct":
            self.random.shuffle(fields)
        if depth > 0 and self.random.random() < 0.4:
            return _form(f"{prefix}_upd", type_, [part(type_), part(fields[0][1])], [fields[0][0]])
        return _form(f"{prefix}_con", type_, [part(t) for _, t in fields], [label for label, _ in fields])


def party(text):
    """Newer versions have no party literals."""
    never = Alternative("none", call("ERROR", (PARTY,), Literal("TEXT", "no party")))
    return Case(
        call("TEXT_TO_PARTY", (), Literal("TEXT", text)), (Alternative("some", Var("p"), ("p",)), never)
    )


def _patterns(type_):
    """Each as its kind, its constructor and the types that it binds."""
    match type_:
        case ("Unit",):
            return [("unit", "", ())]
        case ("Bool",):
            return [("true", "", ()), ("false", "", ())]
        case ("Color",):
            return [("enum", label, ()) for label in MEMBERS["Color"]]
        case ("List", item):
            return [("nil", "", ()), ("cons", "", (item, type_))]
        case ("Option", item):
            return [("none", "", ()), ("some", "", (item,))]
        case ("Either", *types):
            return [("variant", label, (each,)) for label, each in zip(MEMBERS["Either"], types, strict=True)]
    return []
