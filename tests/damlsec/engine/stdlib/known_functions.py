"""Compares library summaries with the real functions, and rewrites the table of those that agree.

    python -m tests.damlsec.engine.stdlib.known_functions FOLDER_OF_DARS...

A name is not enough: the default `foldl` of older SDKs folds from the right, for one.
"""

import random
import sys
from itertools import product
from pathlib import Path
from unittest.mock import patch

from certs.terms import add, eq, ite, le, lt, not_, sub
from damlsec.engine import stdlib
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.functions import native
from damlsec.engine.core.machine import Machine
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program, evaluating
from damlsec.engine.stdlib.fingerprints import fingerprint, signature
from damlsec.engine.values import maps
from damlsec.engine.values.data import NONE, UNIT, List, Map, Numeric, Optional, Record, Variant, layout_of
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.inputs import Inputs
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.merging import when
from damlsec.engine.values.sequences import flat_map
from damlsec.errors import BadInput
from damlsec.lf.dar import load_dar
from damlsec.lf.syntax import TBuiltin, TVar
from damlsec.lf.world import World
from tests.support.admits import Fit, admits
from tests.support.fixtures import dar_of

INT, TEXT = TBuiltin("INT64"), TBuiltin("TEXT")
DICTIONARIES = {"Eq": "$$fEqInt", "Ord": "$$fOrdInt", "Foldable": "$$fFoldable$u005b$u005d"}
SCALAR_MODULES = ("DA.Math", "DA.Text", "GHC.Show.Text")
USES_THE_PRELUDE = """
module Main {
  val use (s : Set Int) : [Int] = Set:toList (Set:union s (Set:fromList [1]));
}
"""


def at_int(type_):
    if isinstance(type_, TVar):
        return TBuiltin("LIST", (INT,)) if type_.args else INT
    return type(type_)(type_.name, tuple(map(at_int, type_.args))) if getattr(type_, "args", ()) else type_


def kind_of(type_):
    return type_.name if isinstance(type_, TBuiltin) else type_.name.name


def example(world, type_, rng, bound):
    def some(inner):
        return [example(world, inner, rng, bound) for _ in range(rng.randint(0, bound or 4))]

    match kind_of(type_):
        case "INT64":
            return rng.randint(-1, 3)
        case "TEXT":
            return rng.choice(("a", "b", "c", "", " A\\1"))
        case "UNIT":
            return UNIT
        case "NUMERIC":
            return Numeric(rng.choice((0, -1, 10**10, rng.randrange(3 * 10**10))), 10)
        case "LIST":
            return List(tuple(some(type_.args[0])))
        case "GENMAP" | "TEXTMAP":
            key, value = (TEXT, *type_.args)[-2:]
            return maps.from_pairs([(each, example(world, value, rng, bound)) for each in some(key)])
    fields = tuple(example(world, member, rng, bound) for _, member in world.members(type_))
    return Record(layout_of(world, type_.name), fields)


def reshaped(value, type_, style):
    """The same change on constants and on terms, so that a summary meets guards, deletions and sets."""
    if type(value) is Record and type(value.fields[0]) is Map:
        return Record(value.layout, (reshaped(value.fields[0], TBuiltin("GENMAP", (INT, UNIT)), style),))
    if type(value) is Map and style:
        first, second = ("a", "b") if type_.name == "TEXTMAP" else (1, 2)
        value = maps.write(value, first, Optional(True, UNIT if type_.args[-1] == UNIT else 2))
        return maps.write(value, second, NONE) if style == 2 else value
    if type(value) is not List or type_.args != (INT,) or not style:
        return value
    if style == 1:
        return List((2, *flat_map(value.items, lambda x: when(not_(eq(x, 1)), (x,)))))
    if all(type(item) is int for item in value.items):
        return List(tuple(sorted(set(value.items))))
    return List(maps.keys(Map(flat_map(value.items, lambda x: ((x, Optional(True, UNIT)),)))))


def function(world, type_, style):
    """Styles of comparison: the built-in order, its reverse, and one that is no order."""
    *params, result = signature(type_)

    def run(m, operands):
        x, y = operands[0] if kind_of(params[0]) == "INT64" else 1, operands[-1]
        y = y if kind_of(params[-1]) == "INT64" else 0
        match kind_of(result):
            case "Ordering":
                tags = (
                    ite(eq(x, y), 1, ite(lt(x, y), 0, 2)),
                    ite(eq(x, y), 1, ite(lt(x, y), 2, 0)),
                    ite(lt(x, 1), 1, 2),
                )
                return Variant(layout_of(world, result.name), tags[style], (UNIT,) * 3)
            case "BOOL":
                return le(1, y) if len(operands) == 1 else le(x, y)
            case "LIST":
                return List((y, *when(le(1, y), (x,))))
            case "OPTIONAL":
                return Optional(not_(eq(y, 2)), sub(y, len(operands)))
        return y if len(operands) == 1 and not style else ite(le(y, 0), 7, add(x, add(y, y)))

    return native(len(params), run)


def call(program, name, argument, bound, style, store=None):
    """A call at Int64, as a summary with no effects."""
    m, values = Machine(program, bound=bound, store=store), iter(argument)

    def operand(type_):
        if kind_of(type_) in DICTIONARIES:
            return program.value(m, type_.name._replace(name=DICTIONARIES[kind_of(type_)]))
        if kind_of(type_) == "ARROW":
            return function(program.world, type_, style if bound is None else style % 2)
        return reshaped(next(values), type_, style)

    with naming(""), evaluating():
        operands = tuple(map(operand, parameters(program.world, name)))
        out = m.scope(True, lambda: m.apply(program.value(m, name), operands))
    return Summary(
        None, bound, None, argument, (), out.value, 0, True, out.ok, True, (), out.failures, world=m.world
    )


def parameters(world, name):
    return [at_int(each) for each in signature(world.value(name).type)[:-1]]


def disagreements(program, name, rounds):
    world, rng = program.world, random.Random(str(name))
    data = [each for each in parameters(world, name) if kind_of(each) not in ("ARROW", *DICTIONARIES)]
    for bound, style in [(None, 0)] if name.module in SCALAR_MODULES else product((None, 2), range(3)):
        inputs = tuple(Inputs(world, bound).value(each, f"arg{n}") for n, each in enumerate(data))
        try:
            summary = call(program, name, inputs, bound, style)
        except Unsupported as error:
            yield f"{name} of {name.package[:8]}: {error}"
            continue
        for _ in range(rounds):
            argument = tuple(example(world, each, rng, bound) for each in data)
            if name.module == "DA.Math" and name.name != "exp" and argument[0].units < (name.name == "log"):
                continue  # The summary fails here, and older versions never return.
            real = call(program, name, argument, bound, style, Store())
            found = admits(program, Store(), summary, None, argument, real)
            if found.fit in (Fit.CONTRADICTED, Fit.UNREFUTED):
                yield f"{name} of {name.package[:8]}, bound {bound}, style {style}: {found} on {argument}"


def assembled():
    """The assembler's maps and sets stand in for the real ones."""
    return [dar_of(USES_THE_PRELUDE, lf) for lf in ("1.15", "2.1")]


def functions(paths):
    """The program and name of each distinct function that may have a summary, by its line in the table."""
    found, packages = {}, set()
    for path in sorted(paths, key=lambda path: path.stat().st_size):
        try:
            program = Program(World(load_dar(path)))
        except BadInput:
            continue
        for id_ in sorted(program.world.packages.keys() - packages):
            packages.add(id_)
            for name in program.world.package(id_).values:
                if (label := stdlib.label_of(name)) and (code := fingerprint(program.world, name)):
                    found.setdefault(f"{label} {code.digest}", (program, name))
    return found


def main(folders):
    found = functions([*assembled(), *[path for folder in folders for path in Path(folder).glob("*.dar")]])
    lines = []
    with patch.object(stdlib, "known", lambda: found):
        for line, (program, name) in sorted(found.items()):
            if difference := next(disagreements(program, name, 12), None):
                print(f"left out {difference}", file=sys.stderr)
            else:
                lines.append(f"{line}\n")
    stdlib.KNOWN.write_text("".join(lines))


if __name__ == "__main__":
    main(sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
