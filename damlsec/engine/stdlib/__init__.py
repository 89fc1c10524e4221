"""Summaries of the standard library's functions, for symbolic arguments.

Any package can call itself daml-stdlib, so a name only says which function to try. The function
is recognised by its fingerprint, which must be listed in `known.txt`. That file is written by
tests/damlsec/engine/stdlib/known_functions.py, which compares each function with its summary.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

from damlsec.engine.core.functions import Closure, Code
from damlsec.engine.core.havoc import is_symbolic
from damlsec.engine.core.machine import Machine
from damlsec.engine.stdlib import arithmetic, lists, sorting, tables, texts
from damlsec.engine.stdlib.fingerprints import Fingerprint, fingerprint
from damlsec.engine.stdlib.table import SUMMARIES, Call, Declined
from damlsec.engine.values.data import Erased, Value, Values
from damlsec.lf.syntax import Name
from damlsec.lf.world import World

__all__ = ["arithmetic", "lists", "sorting", "tables", "texts"]

KNOWN = Path(__file__).with_name("known.txt")


@cache
def known() -> frozenset[str]:
    return frozenset(KNOWN.read_text().splitlines())


def label_of(name: Name) -> str | None:
    label = str(name)
    label = label.rstrip("0123456789") if name.name.startswith("$$c") else label
    return label if label in SUMMARIES else None


def recognised(world: World, name: Name) -> tuple[str, Fingerprint] | None:
    """The label and the code of a definition that is one of the standard library's."""
    label = label_of(name)
    code = label and fingerprint(world, name)
    return (label, code) if label and code and f"{label} {code.digest}" in known() else None


def summarized(world: World, name: Name, function: Value) -> Value:
    """The value of a definition, with its summary if it has one."""
    if (found := recognised(world, name)) is None:
        return function
    label, code = found
    meaning = SUMMARIES[label]
    hidden = code.arity - (meaning.__code__.co_argcount - 1)

    def real(m: Machine, args: Values) -> Erased:
        return m.apply(function, args)

    def symbolic(m: Machine, args: Values) -> Erased:
        if is_symbolic(args[hidden:]):
            try:
                return m.attempt(
                    lambda: meaning(Call(m, function, label, code, args[:hidden]), *args[hidden:])
                )
            except Declined:
                pass
        return real(m, args)

    return Closure(Code(code.arity, real, name, symbolic, source=world.value(name).body), (), code.arity)
