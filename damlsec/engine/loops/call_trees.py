"""The calls of a recursion that branches, numbered in the order in which they end."""

from __future__ import annotations

from certs.terms import Bool, Int, Term, lt
from damlsec.engine.core.machine import Machine
from damlsec.engine.loops.shapes import Shape, arbitrary_of, stands_for, widen
from damlsec.engine.values.data import Erased, Value, Values
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.rewriting import Rewriter


class CallTree:
    """Fresh `arguments` and a fresh result for the call numbered `which`. Make it inside that index.

    A call ends after those that it makes, so induction on the number shows what holds of all results.
    """

    def __init__(self, which: Term, arguments: Shape, result: Shape) -> None:
        self._which, self._argument_shape, self._result_shape = which, arguments, result
        self.arguments, self._result = arbitrary_of(arguments), arbitrary_of(result)

    def returns(self, result: Value) -> Bool:
        """That the call `which` has this result."""
        return stands_for(self._result_shape, self._result, result)

    def result_of(self, m: Machine, number: Int, arguments: Values) -> Erased:
        """The result of the call with this number, which has these arguments."""
        numbered = Rewriter({self._which: number})
        if widen(self._argument_shape, arguments) == self._argument_shape:
            m.constrain(stands_for(self._argument_shape, numbered(self.arguments), arguments))
        return numbered(self._result)

    def result_of_earlier(self, m: Machine, arguments: Values) -> Erased:
        """The result of a call that the call `which` makes."""
        number = fresh("callee", lo=0)
        m.constrain(lt(number, self._which))
        return self.result_of(m, number, arguments)
