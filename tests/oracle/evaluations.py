"""Random expressions on both engines."""

from collections import Counter

from damlsec.engine.codec import Codec
from damlsec.engine.core.failures import Cause
from damlsec.lf.syntax import Version
from tests.oracle import client
from tests.oracle.batches import Batch
from tests.oracle.expressions import Expressions
from tests.oracle.runs import identifier

VERSIONS = [Version(1, minor) for minor in (6, 7, 8, 11, 12, 13)]
BATCH = 500


def _ours(batch, name):
    outcome = batch.evaluate(name)
    if outcome.ok:
        return {"value": Codec(batch.world).write(batch.world.value(name).type, outcome.value)}
    (failure,) = outcome.failures
    if failure.thrown is not None:
        return {"failure": "arithmetic"}
    is_probe = failure.cause is Cause.ERROR and failure.detail.startswith("probe")
    return {"failure": failure.detail if is_probe else "crash"}


def _theirs(answer):
    kind, _, message = answer.get("failure", "").partition(": ")
    if not kind:
        return answer
    # Later releases throw where 1.13.1 crashes on the scale of a BigNumeric quotient.
    if kind == "DamlEArithmeticError" or "invalide scale" in message:
        return {"failure": "arithmetic"}
    return {"failure": message if kind == "DamlEUserError" else "crash"}


def compare_expressions(version, count, seed, folder):
    """Compare `count` expressions. Gives counts of how they ended, and of the builtins in them."""
    generator, tally, path = Expressions(version, seed), Counter(), folder / "random.dar"
    for done in range(0, count, BATCH):
        batch = Batch(version, [generator.closed() for _ in range(min(BATCH, count - done))])
        path.write_bytes(batch.dar)
        client.typecheck(path)
        for name, answer in zip(batch.names, client.evaluate(map(identifier, batch.names)), strict=True):
            ours = _ours(batch, name)
            assert ours == _theirs(answer), f"{batch.show(name)}\nours: {ours}\nofficial: {answer}"
            tally[ours.get("failure", "value").split()[0]] += 1
        client.forget_packages()
    return tally, generator.used
