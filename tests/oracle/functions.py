"""Random calls of a DAR's own pure functions, on an official engine and on ours."""

from collections import Counter
from random import Random

from damlsec.engine.eval.program import Program
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from tests.oracle.client import identifier
from tests.oracle.drawing import Drawing
from tests.oracle.evaluations import compare_call

CALLS_AT_ONCE = 20


def functions_of(world):
    """Those that take data and return data, in any of the packages."""
    names = [name for package in world.packages.values() for name in sorted(package.values)]
    return [name for name in names if len(world.signature(name)) > 1 and world.is_callable(name)]


def compare_functions(engine, path, count, seed, met):
    """Compare `count` calls. `met` counts the calls of each function, and those called least come first."""
    engine.typecheck(path)
    program, random, tally = Program(World(load_dar(path))), Random(seed), Counter()
    world, names = program.world, functions_of(program.world)
    random.shuffle(names)
    while names and tally.total() - tally["not compared"] < count:
        name = min(names, key=met.__getitem__)
        *parameters, _ = world.signature(name)
        calls = []
        for _ in range(CALLS_AT_ONCE):
            boldness = random.choice((0, 0.1, 0.5))
            drawing = Drawing(world, random, lambda _: f"#{random.randrange(3)}", boldness=boldness)
            arguments = []
            for type_ in parameters:
                arguments.append(drawing.value(type_, "argument"))
                drawing.remember(type_, arguments[-1], "argument")
            calls.append(arguments)
        calls = list({repr(arguments): arguments for arguments in calls}.values())
        answers = engine.call([identifier(name), arguments] for arguments in calls)
        for arguments, answer in zip(calls, answers, strict=True):
            try:
                tally[compare_call(engine, program, name, arguments, answer)] += 1
            except Exception as error:
                error.add_note(f"{name} of {arguments}")
                raise
        met[name] += 1
    return tally
