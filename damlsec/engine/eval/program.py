"""A world's code, compiled when it is first needed and shared by all evaluations."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from certs.pools import pool_cache
from certs.terms import TooManyTerms, at_most
from damlsec.engine import stdlib
from damlsec.engine.core.failures import Dead
from damlsec.engine.core.machine import Machine
from damlsec.engine.core.reach import Reach
from damlsec.engine.core.store import Store
from damlsec.engine.eval.compiler import Compiled, Compiler
from damlsec.engine.values.data import Erased, Value
from damlsec.engine.values.limits import MAX_TERMS, Thresholds, Unsupported
from damlsec.errors import InternalError
from damlsec.lf.syntax import Expr, Name
from damlsec.lf.world import World


class Program:
    """The compiled code of a world, and the top-level values that have been evaluated so far.

    One with a `side` makes summaries that are compared with another program's. Its fresh names start with
    that, a function that it skips may not end, and the ids that its loops create are named as the other's.
    """

    def __init__(self, world: World, thresholds: Thresholds | None = None, side: str = "") -> None:
        self.world, self.side = world, side
        self.thresholds: Thresholds = thresholds or Thresholds()
        self.reach = Reach(world)
        self.values: dict[Name, Value] = {}
        self.loaded: dict[Any, Any] = {}
        """What loading a contract of each template does, for an id that is a variable."""
        self.local_reads = 0
        """How often a contract was read as a stored one, though the run itself may have created it."""
        self._compiled: dict[tuple[Expr, Name], Compiled] = {}

    def evaluate(self, m: Machine, owner: Name, expr: Expr, env: dict[str, Value]) -> Erased:
        """Evaluate an expression of the definition `owner`."""
        compiled = self._compiled.get((expr, owner))
        if compiled is None:
            compiled = self._compiled[expr, owner] = Compiler(self.world, owner).definition(expr)
        return compiled(m, env)

    def value(self, m: Machine, name: Name) -> Erased:
        """A top-level value. It has no inputs, so it is evaluated once, concretely.

        One that fails is evaluated again on `m`, so that the failure is recorded on the path that uses it.
        """
        body = self.world.value(name).body
        try:
            value = self.evaluate(Machine(self, store=Store()), name, body, {})
        except Dead:
            return self.evaluate(m, name, body, {})
        value = self.values[name] = stdlib.summarized(self.world, name, value)
        return value


@pool_cache
def _type_error(world: World) -> str | None:
    from damlsec.lf.type_check import type_error  # few runs need it

    return type_error(world)


def blame(world: World | None, error: Exception) -> Unsupported | InternalError:
    """Whose fault a Python error in the evaluator is: the DAR's if it is ill-typed, and otherwise ours."""
    if world is not None and (found := _type_error(world)):
        return Unsupported("ill-typed", f"the code is ill-typed, so a ledger would refuse it: {found}")
    frame = traceback.extract_tb(error.__traceback__, -1)[0]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    return InternalError(f"internal error in DamlSec: {error!r:.200} at {place}")


@contextmanager
def evaluating(world: World | None = None) -> Iterator[None]:
    """Keep work on a world's code within the limits, and say whose fault it is if Python raises an error.

    Raises `Unsupported` for code that is too large, too deep or ill-typed, and otherwise `InternalError`.
    """
    try:
        with at_most(MAX_TERMS):
            yield
    except TooManyTerms:
        raise Unsupported("limit", f"a formula has more than {MAX_TERMS:,} terms") from None
    except RecursionError:
        raise Unsupported("limit", "calls nest too deeply; the code may not terminate") from None
    except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise blame(world, error) from error
