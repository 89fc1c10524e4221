"""Random calls of a DAR's own pure functions, on an official engine and on ours."""

from collections import Counter
from random import Random

from tests.oracle.client import identifier
from tests.oracle.drawing import Drawing
from tests.oracle.evaluations import compare_call

CALLS_OF_A_FUNCTION = 20


def _functions(world, random, met):
    """Those that take data and return data, the ones least called first, and then all over again."""
    names = [name for package in world.packages.values() for name in sorted(package.values)]
    random.shuffle(names)
    names.sort(key=lambda name: met[str(name)])
    while names:
        candidates, names = names, []
        for name in candidates:
            if len(world.signature(name)) > 1 and world.is_callable(name):
                names.append(name)
                yield name


def _arguments(world, random, parameters):
    """Later ones often repeat earlier ones, or parts of them."""
    boldness = random.choice((0, 0.1, 0.5))
    drawing = Drawing(world, random, lambda _: f"#{random.randrange(3)}", boldness=boldness)
    arguments = []
    for type_ in parameters:
        arguments.append(drawing.value(type_, "argument"))
        drawing.remember(type_, arguments[-1], "argument")
    return arguments


def compare_functions(engine, program, count, seed, met):
    """Compare `count` calls on an engine that has the packages. `met` counts the turns of each name."""
    world, random, tally = program.world, Random(seed), Counter()
    for name in _functions(world, random, met):
        if tally.total() >= count:
            break
        met[str(name)] += 1
        drawn = [_arguments(world, random, world.signature(name)[:-1]) for _ in range(CALLS_OF_A_FUNCTION)]
        calls = {repr(arguments): arguments for arguments in drawn}.values()
        answers = engine.call([identifier(name), arguments] for arguments in calls)
        for arguments, answer in zip(calls, answers, strict=True):
            try:
                tally[compare_call(engine, program, name, arguments, answer)] += 1
            except Exception as error:
                error.add_note(f"{name} of {arguments}")
                raise
    return tally
