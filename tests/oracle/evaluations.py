"""Random expressions, on an official engine and on ours."""

from collections import Counter

from damlsec.engine.commands.codec import Codec
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.syntax import TBuiltin, Version
from tests.oracle import updates
from tests.oracle.batches import Batch, concretely
from tests.oracle.client import identifier
from tests.oracle.expressions import Expressions
from tests.oracle.failures import is_alike

BATCH = 500
FIRST_WITH_EXCEPTIONS = Version(1, 14)


def compare_call(engine, program, name, arguments, answer):
    """Assert that a top-level value, applied to JSON arguments, ends as the engine says, and say how.

    An Update is run.
    """
    if "gave up" in answer:
        return "not compared"
    codec, (*parameters, result) = Codec(program.world), program.world.signature(name)
    operands = tuple(map(codec.read, parameters, arguments))
    is_update = isinstance(result, TBuiltin) and result.name == "UPDATE"

    def call(m):
        value = program.value(m, name)
        value = m.apply(value, operands) if operands else value
        return m.run(value) if is_update else value

    try:
        outcome = concretely(program, call)
    except Unsupported as reason:
        assert reason.kind != "ill-typed", answer
        return "not compared"
    if outcome.ok:
        ours = {"value": codec.write(result.args[0] if is_update else result, outcome.value)}
        assert ours == answer, f"ours: {ours}\nofficial: {answer}"
        return "value"
    (failure,) = outcome.failures
    assert "failure" in answer and is_alike(engine, program, failure, answer["failure"]), (failure, answer)
    return "failure" if failure.thrown is None else "exception"


def generator_for(version, seed):
    return (updates.Updates if version >= FIRST_WITH_EXCEPTIONS else Expressions)(version, seed)


def next_batch(generator, size):
    others = updates.DEFINITIONS if isinstance(generator, updates.Updates) else ()
    return Batch(generator.version, [generator.closed() for _ in range(size)], others)


def answers_to(engine, batch, folder):
    path = folder / "random.dar"
    path.write_bytes(batch.dar)
    engine.typecheck(path)
    answers = engine.evaluate(map(identifier, batch.names))
    engine.forget_packages()
    return answers


def compare_batch(engine, batch, answers):
    tally = Counter()
    for name, answer in zip(batch.names, answers, strict=True):
        try:
            tally[compare_call(engine, batch.program, name, (), answer)] += 1
        except AssertionError as error:
            error.add_note(batch.show(name))
            raise
    return tally


def compare_expressions(engine, version, count, seed, folder):
    """Compare `count` expressions. Gives counts of how they ended, and of the builtins in them."""
    generator, tally = generator_for(version, seed), Counter()
    for done in range(0, count, BATCH):
        batch = next_batch(generator, min(BATCH, count - done))
        tally += compare_batch(engine, batch, answers_to(engine, batch, folder))
    return tally, generator.used
