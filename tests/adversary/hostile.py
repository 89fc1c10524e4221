"""Packages that are written to crash a checker, or to keep it busy."""

from tests.support.fixtures import dar_of

_TOKEN = """
module Token {
  %s
  template Token { issuer : Party, owner : Party, amount : Decimal%s } where {
    ensure this.amount > 0.0;
    signatories [this.issuer];
    observers [this.owner];
    choice Transfer { newOwner : Party }, controllers [this.owner] to
      create { this with owner = arg.newOwner };
    choice Odd { n : Int, flag : Bool, text : Text, items : [Int] }, controllers [this.owner] to do {
      %s;
      create this;
      create this
    };
  };
}
"""


def token(statement="pure ()", definitions="", field=""):
    """`Odd` copies the token after the statement, so no such package may be accepted."""
    return dar_of(_TOKEN % (definitions, field, statement))


def _chain(first, step, count):
    """`let x0 = first; let x1 = step of x0; ...`, and a test of the last."""
    lets = [f"let x0 = {first}", *[f"let x{n + 1} = {step.replace('X', f'x{n}')}" for n in range(count)]]
    return "; ".join(lets) + f"; assert (x{count} /= x{count - 1} || arg.flag)"


def _doubling_records(leaf, depth=40):
    records = [f"record R{n + 1} = {{ a : R{n}, b : R{n} }};" for n in range(depth)]
    return "\n".join([f"record R0 = {{ x : {leaf} }};", *records])


def _doubling_functions(body, depth=40):
    functions = [f"val f{n + 1} (x : Int) : Int = f{n} (f{n} x);" for n in range(depth)]
    return "\n".join([f"val f0 (x : Int) : Int = {body};", *functions])


def _doubling_updates(depth=40):
    updates = [f"val u{n + 1} (t : Token) : Update () = do {{ u{n} t; u{n} t }};" for n in range(depth)]
    return "\n".join(["val u0 (t : Token) : Update () = do { create t; pure () };", *updates])


_SPIN = "val spin (n : Int) : Int = spin n;"
PACKAGES = {
    "endless call": lambda: token("when arg.flag (assert (spin 1 == 0))", _SPIN),
    "endless constant": lambda: token("when arg.flag (assert (loop == 0))", "val loop : Int = loop + 1;"),
    "endless growth": lambda: token(
        "when arg.flag (assert (grow [1] == 0))", "val grow (xs : [Int]) : Int = grow (xs ++ xs);"
    ),
    "endless fold": lambda: token(
        "when arg.flag (assert (deep 1 == 0))", "val deep (n : Int) : Int = foldl (\\a x -> deep x) 0 [n];"
    ),
    "endless constant fold": lambda: token(
        "when arg.flag (assert (loop == 0))", "val loop : Int = foldr (\\x a -> loop) 0 [1];"
    ),
    "deep constant": lambda: token(
        "assert (tower == tower)",
        "variant Peano = Zero : () | Next : Peano;"
        "val build (n : Int) (p : Peano) : Peano = "
        "if n == 0 then p else build (n - 1) (Next (Next (Next p)));"
        "val tower : Peano = build 9000 (Zero ());",
    ),
    "doubling calls": lambda: token("assert (f40 1 /= 7)", _doubling_functions("x")),
    "doubling symbolic calls": lambda: token("assert (f40 arg.n /= 7)", _doubling_functions("x + 1")),
    "doubling actions": lambda: token("u40 this", _doubling_updates()),
    "doubling type": lambda: token(definitions=_doubling_records("Int"), field=", big : R40"),
    "doubling empty type": lambda: token(definitions=_doubling_records("()"), field=", big : R40"),
    "doubling optional type": lambda: token(
        definitions=_doubling_records("Party"), field=", big : Optional R40"
    ),
    "growing type": lambda: token(
        definitions="variant Nest a = Stop : a | More : Nest (a, a);", field=", nest : Nest Int"
    ),
    "doubling value": lambda: token(
        _chain("arg.n", "(X, X)", 12).rsplit("; ", 1)[0] + "; assert (x12 == x12)"
    ),
    "squaring": lambda: token(_chain("arg.n", "X * X", 60)),
    "squaring a numeric": lambda: token(_chain("this.amount", "X * X", 60)),
    "squaring a length": lambda: token(_chain("length arg.items + 2", "X * X", 60)),
    "scaling": lambda: token(_chain("arg.n", "X * 9000000000000000000", 300)),
    "doubling list": lambda: token(_chain("arg.items", "X ++ X", 40)),
    "doubling text": lambda: token(_chain("arg.text", "X <> X", 40)),
    "doubling branches": lambda: token(_chain("[arg.n]", "if X == arg.items then X else arg.n :: X", 40)),
    "huge power": lambda: token("assert (EXP_INT64 arg.n 9000000000000000000 /= 7)"),
}
