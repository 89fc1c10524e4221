"""Builtins on operands that are very large, or that ledgers might read differently."""

import pytest

from assembler import assemble
from damlsec.engine.eval.program import Program
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.dar import read_dar
from damlsec.lf.syntax import Name
from damlsec.lf.world import World
from tests.conformance.pure_facts import KEY, OF_HASH
from tests.oracle.batches import concretely

COMPRESSED_KEY = "3036301006072a8648ce3d020106052b8104000a03220002" + KEY[48:112]


def evaluate(type_, code):
    program = Program(World(read_dar(assemble(f"module M {{ val it : {type_} = {code}; }}"))))
    return concretely(program, lambda m: program.value(m, Name(program.world.main.id, "M", "it"))).value


def doubled(times, how="text <> text"):
    return f'(foldl (\\text _ -> {how}) "a" (replicate {times} ()))'


@pytest.mark.parametrize("how", ["text <> text", "IMPLODE_TEXT [text, text]", "TEXT_TO_HEX text"])
def test_a_text_that_keeps_doubling_is_refused(how):
    assert len(evaluate("Text", doubled(10, how))) == 1024
    with pytest.raises(Unsupported, match="a text has more than"):
        evaluate("Text", doubled(64, how))


def test_long_lists_are_compared_without_recursion():
    code = f"let xs = EXPLODE_TEXT {doubled(15)} in EQUAL_LIST (\\x y -> x <= y) xs xs"
    assert evaluate("Bool", code) is True


@pytest.mark.parametrize(
    ("signature", "key"), [(OF_HASH, COMPRESSED_KEY), (OF_HASH, KEY + "00"), (OF_HASH + "00", KEY)]
)
def test_an_unusual_encoding_is_not_guessed_at(signature, key):
    with pytest.raises(Unsupported, match="usual DER encoding"):
        evaluate("Bool", f'SECP256K1_BOOL "{signature}" "deadbeef" "{key}"')
