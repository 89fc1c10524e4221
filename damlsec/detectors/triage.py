"""The cheap pass: what a choice's types and code could do at all, read without running it."""

from __future__ import annotations

from enum import Flag, auto

from damlsec.claims.paths import NUMBERS, leaves_of
from damlsec.engine.eval.program import Program
from damlsec.lf.world import CREATE, Entry


class Trait(Flag):
    CHOICE = auto()
    CREATE = auto()
    """Also for a template's own creation, if the template has a key."""
    ENDS = auto()
    """Also for the plain `Archive` of a contract with a sum, which one party signs."""
    ACTS = auto()
    CREATES = auto()
    DIVIDES = auto()
    MULTIPLIES = auto()
    TAKES_ID = auto()
    TAKES_NUMBER = auto()
    TAKES_PARTY = auto()
    TAKES_TIME = auto()


TIMES = ("TIMESTAMP", "DATE")
DAY = 86_400 * 10**6
_TAKES = {
    "CONTRACT_ID": Trait.TAKES_ID,
    "PARTY": Trait.TAKES_PARTY,
    **dict.fromkeys(NUMBERS, Trait.TAKES_NUMBER),
    **dict.fromkeys(TIMES, Trait.TAKES_TIME),
}
_ANYTHING = Trait.ACTS | Trait.CREATES | Trait.DIVIDES | Trait.MULTIPLIES
_DOES = {
    "exercise": _ANYTHING,
    "call": _ANYTHING,
    "view": Trait.DIVIDES | Trait.MULTIPLIES,
    "create": _ANYTHING,
    "fetch": Trait.ACTS,
    "lookup": Trait.ACTS,
    "query": Trait.ACTS,
    "DIV": Trait.DIVIDES,
    "MOD": Trait.DIVIDES,
    "MUL": Trait.MULTIPLIES,
    "EXP": Trait.MULTIPLIES,
}


def traits(program: Program, entry: Entry) -> Trait:
    """What a choice takes and does.

    An exercise, a method call or a create runs code that is not followed here, so it may do anything.
    """
    world = program.world
    if entry.choice == CREATE:
        return Trait.CREATE if world.template(entry.template).key else Trait(0)
    choice = world.choice(entry)
    found = Trait.CHOICE | Trait.CREATE | Trait.ENDS
    for leaf in leaves_of(world, choice.arg_type):
        found |= _TAKES.get(leaf.kind, found)
    for expr in (choice.body, choice.controllers, choice.observers):
        if expr is None:
            continue
        for operation in program.reach.operations(expr):
            found |= _DOES.get(operation.partition("_")[0], found)
    return found
