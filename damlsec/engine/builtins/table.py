"""The table of builtins, and what their definitions share."""

from __future__ import annotations

from collections.abc import Callable

from certs.terms import Term
from damlsec.engine.core.functions import Native
from damlsec.engine.values.data import Numeric, Value, embed, units
from damlsec.engine.values.measures import as_int
from damlsec.engine.values.origins import Origin, Source

BUILTINS: dict[str, tuple[int, Native]] = {}
"""The arity and the meaning of each."""


def defines(arity: int, *names: str) -> Callable[[Native], Native]:
    """Register a function as the meaning of some builtins."""

    def register(run: Native) -> Native:
        BUILTINS.update(dict.fromkeys(names, (arity, run)))
        return run

    return register


def is_constant(scalar: Value) -> bool:
    return not isinstance(units(scalar), Term)


def uninterpreted(
    name: str, *operands: Value, is_bool: bool = False, lo: int | None = None, hi: int | None = None
) -> Term:
    """An unknown function of some scalars. Equal operands give equal results, within `lo..hi`."""
    name += "".join([f" {each.scale}" for each in operands if type(each) is Numeric])
    args = tuple([as_int(embed(units(each))) for each in operands])
    return Origin(Source.BUILT_IN, name).term(args, is_bool=is_bool, lo=lo, hi=hi)
