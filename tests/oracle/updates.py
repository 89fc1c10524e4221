"""Random expressions that also throw, catch and build Updates.

A throw falls inside or outside a `try` by when its operand is evaluated, so these show that order.
"""

from damlsec.lf import syntax as lf
from damlsec.lf.syntax import Alternative, Case, Form, Literal, Var
from tests.conformance import pure_facts as facts
from tests.oracle.expressions import BOOL, INT, TEXT, Expressions, call, lf_type, name

# Signatures, messages and keys.
SIGNED = (
    (facts.OF_HASH, facts.OF_MESSAGE),
    ("deadbeef", "deadbeef", "deadbeef" + "00" * 40, "00deadbeef", ""),
    (
        facts.KEY,
        facts.KEY,
        facts.KEY,
        facts.OTHER_KEY,
        facts.OTHER_CURVE,
        facts.LARGER_CURVE,
        facts.NOT_ECDSA,
    ),
)
OOPS = lf.TCon(name("Oops"))
_MESSAGE = lf.Lambda((("it", OOPS),), Form("rec_proj", (Var("it"),), (OOPS.name,), ("message",)))
DEFINITIONS = [
    lf.DataType(OOPS.name, "record", (), (("message", lf_type(TEXT)),), True),
    lf.ExceptionDefinition(OOPS.name, _MESSAGE),
]


class Updates(Expressions):
    throwing = 0.0

    def closed(self, scope=(), depth=None):
        """A quarter are Updates, which both engines run."""
        if self.random.random() < 0.75:
            self.throwing = 0.0
            return super().closed(scope, depth)
        self.probing, self.throwing = 0.0, self.random.choice((0.03, 0.1, 0.2))
        type_ = ("Update", self.random.choice((TEXT, TEXT, INT)))
        return type_, self._try(type_, scope, self.random.choice((1, 2, 3)))

    def expression(self, type_, scope, depth):
        if self.random.random() < self.throwing:
            message = Literal("TEXT", f"thrown {next(self.numbers)}")
            exception = Form("rec_con", (message,), (OOPS.name,), ("message",))
            return Form("throw", (exception,), types=(lf_type(type_), OOPS))
        if type_[0] == "Update" and self.random.random() < 0.6:
            return self._construction(type_, scope, depth - 1)
        return super().expression(type_, scope, depth)

    def application(self, signature, bindings, scope, depth):
        """Random text is never a key or a signature."""
        if not signature.name.startswith("SECP256K1") or self.random.random() < 0.2:
            return super().application(signature, bindings, scope, depth)
        self.used[signature.name] += 1
        operands = [self._hex(choices) for choices in SIGNED[-len(signature.operands) :]]
        return call(signature.name, (), *operands)

    def _hex(self, choices):
        """Now and then with one digit changed, or cut short."""
        text = self.random.choice(choices)
        if text and self.random.random() < 0.1:
            place = self.random.randrange(len(text))
            text = text[:place] + self.random.choice(("0" + text[place + 1 :], "f" + text[place + 1 :], ""))
        return Literal("TEXT", text)

    def _some_type(self, scope):
        if self.throwing and self.random.random() < 0.3:
            return ("Update", self.random.choice((TEXT, INT, BOOL)))
        return super()._some_type(scope)

    def _construction(self, type_, scope, depth):
        if type_[0] != "Update":
            return super()._construction(type_, scope, depth)
        makers = (
            (self._pure, self._embed, self._block, self._block, self._try) if depth >= 0 else (self._pure,)
        )
        return self.random.choice(makers)(type_, scope, depth)

    def _pure(self, type_, scope, depth):
        return Form("pure", (self.expression(type_[1], scope, depth),), types=(lf_type(type_[1]),))

    def _embed(self, type_, scope, depth):
        return Form("embed_expr", (self.expression(type_, scope, depth - 1),), types=(lf_type(type_[1]),))

    def _block(self, type_, scope, depth):
        bindings = []
        for _ in range(self.random.randint(1, 2)):
            variable, bound = self._variable(scope), self._some_type(scope)
            action = self.expression(("Update", bound), scope, depth - 1)
            bindings.append(lf.Binding(variable, lf_type(bound), action))
            scope = (*scope, (variable, bound))
        return lf.Block(tuple(bindings), self.expression(type_, scope, depth - 1))

    def _try(self, type_, scope, depth):
        """A handler that gives Text shows the message, also that of an arithmetic error."""
        recovery = self.expression(type_, scope, depth - 1)
        if type_[1] == TEXT and self.random.random() < 0.7:
            recovery = Form("pure", (call("ANY_EXCEPTION_MESSAGE", (), Var("e")),), types=(lf_type(TEXT),))
        handler = Form("optional_some", (recovery,), types=(lf_type(type_),))
        if self.random.random() < 0.3:
            rethrow = Alternative("none", Form("optional_none", types=(lf_type(type_),)))
            own = Form("from_any_exception", (Var("e"),), types=(OOPS,))
            handler = Case(own, (rethrow, Alternative("some", handler, ("oops",))))
        parts = (
            self.expression(type_, scope, depth),
            lf.Lambda((("e", lf.TBuiltin("ANY_EXCEPTION")),), handler),
        )
        return Form("try_catch", parts, types=(lf_type(type_[1]),))
