"""A hint can lose a proof, but cannot make one."""

import random

import msgpack
import pytest

from certs.errors import Rejected
from certs.terms import (
    AND,
    APP,
    ITE,
    LE,
    MUL,
    NOT,
    SUM,
    VAR,
    all_,
    and_,
    app,
    ite,
    le,
    mul,
    not_,
    subterms,
    symbol,
)
from checker import kernel
from damlsec.claims import hints
from damlsec.engine.values import measures
from damlsec.notation import show_invariant
from damlsec.prover.decide import Effort, Proof, prove
from damlsec.prover.induction import hint_writer
from tests.support.induction import FALSE_GOAL, LENGTH, TRUE_GOAL, induction, item, sums
from tests.support.valuation import Texts, Valuation

POOL = hints.Pool(TRUE_GOAL)
SIZE, FORMULA, MEASURE = (POOL.numbers[term] for term in (LENGTH, TRUE_GOAL, sums(LENGTH)[0]))
ELEMENT = next(number for number, term in enumerate(POOL.terms) if term.op is APP and term.vars)
ZERO, ONE, THREE, ROUND = b"\0", b"\1", b"\3", [int(VAR)]
INDEX = [int(VAR), ZERO]


def positive(tree):
    return [int(LE), tree, b"\xff"]


def attempt(goal, used):
    condition = hints.read(goal, hint_writer.write(goal, used))[1]
    return condition, prove(condition, Effort(solvers=False))


def test_the_right_invariant_proves_the_goal():
    condition, proof = attempt(TRUE_GOAL, induction(lambda k: le(*sums(k))))
    kernel.check(condition, proof.data)
    with pytest.raises(Rejected):
        kernel.check(TRUE_GOAL, proof.data)


@pytest.mark.parametrize(
    "holds",
    [
        pytest.param(lambda k: le(*reversed(sums(k))), id="the false goal itself"),
        pytest.param(lambda k: le(k, -1), id="false on entry"),
        pytest.param(lambda k: le(k, 0), id="true only on entry"),
        pytest.param(lambda k: and_(le(0, item(k)), le(*reversed(sums(k)))), id="assumes the next element"),
    ],
)
def test_a_wrong_invariant_proves_nothing(holds):
    condition, outcome = attempt(FALSE_GOAL, induction(holds))
    assert not isinstance(outcome, Proof)
    with pytest.raises(Rejected):
        kernel.check(condition, attempt(TRUE_GOAL, induction(lambda k: le(*sums(k))))[1].data)


def _squared(times):
    """Each square joins the pool, so the next can name it."""
    first = len(POOL.terms)
    powers = [[int(MUL), ROUND, ROUND], *[[int(MUL), first + 1 + n, first + 1 + n] for n in range(times)]]
    return positive([int(SUM), *[part for power in powers for part in (power, ONE)]])


def _nested(depth):
    tree = FORMULA
    for _ in range(depth):
        tree = [int(NOT), tree]
    return tree


MALFORMED = {
    "an invariant captures the step's element": ([positive(ELEMENT), ZERO, SIZE], "out of scope"),
    "a bound captures the step's element": ([positive(ROUND), ZERO, ELEMENT], "out of scope"),
    "a bound is the round": ([positive(ROUND), ZERO, ROUND], "out of scope"),
    "an index is the round": ([MEASURE, ROUND], "out of scope"),
    "a measure of the round": ([[int(APP), MEASURE, ROUND]], "not about a measure"),
    "an instance of an input": ([SIZE, ZERO], "not about a measure"),
    "an invariant is an integer": ([ROUND, ZERO, SIZE], "not a formula"),
    "a bound is a formula": ([positive(ROUND), ZERO, FORMULA], "not an integer"),
    "an index is a formula": ([MEASURE, FORMULA], "not an integer"),
    "a sum of formulas": ([positive([int(SUM), FORMULA, ONE]), ZERO, SIZE], "not an integer"),
    "a conjunction of integers": ([[int(AND), SIZE, ROUND], ZERO, SIZE], "not a formula"),
    "an integer as a condition": ([MEASURE, [int(ITE), SIZE, ZERO, ONE]], "not a formula"),
    "a factor that is a term": ([MEASURE, [int(SUM), SIZE, SIZE]], "malformed sum"),
    "a symbol with too few operands": ([[int(APP), MEASURE]], "misuses a symbol"),
    "a new symbol": ([[int(APP), "fresh!1"]], "malformed"),
    "a forward reference": ([len(POOL.terms)], "malformed"),
    "a negative reference": ([-1], "malformed"),
    "true for a number": ([MEASURE, True], "malformed"),
    "a float for a number": ([MEASURE, 1.0], "malformed"),
    "no such operation": ([MEASURE, [99]], "malformed"),
    "too many parts": ([positive(ROUND), ZERO, SIZE, SIZE], "malformed"),
    "a huge integer": ([MEASURE, b"\1" * 513], "malformed"),
    "a huge product": ([MEASURE, [int(MUL), b"\1" * 500, b"\1" * 500]], "too large"),
    "a huge power of the round": ([_squared(60), ZERO, THREE], "too large"),
    "a pairing of nothing": ([hints.PAIRING], "different lengths"),
    "keys of two lengths": ([hints.PAIRING, [ONE, SIZE], [ONE, SIZE, SIZE]], "different lengths"),
    "an index outside its rounds": ([hints.PAIRING, [ONE, INDEX]], "out of scope"),
    "rounds that count their own index": ([hints.PAIRING, [hints.ROUNDS, INDEX, [ONE, ONE]]], "out of scope"),
    "a pairing of the round": ([hints.PAIRING, [hints.ROUNDS, SIZE, [ROUND, ONE]]], "out of scope"),
    "constant rounds": ([hints.PAIRING, [hints.ROUNDS, THREE, [ONE, INDEX]]], "constant rounds"),
    "a formula for a weight": ([hints.PAIRING, [FORMULA, ONE]], "not an integer"),
    "too many entries": ([hints.PAIRING, *[[ONE, ONE]] * (hints.MAX_ENTRIES + 1)], "malformed"),
    "deep nesting": ([_nested(hints.MAX_DEPTH + 1), ZERO, SIZE], "too large"),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_hint_is_rejected(name):
    tree, complaint = MALFORMED[name]
    with pytest.raises(Rejected, match=complaint):
        hints.read(TRUE_GOAL, msgpack.packb([tree]))


def test_a_large_invariant_cannot_be_named_over_and_over(monkeypatch):
    monkeypatch.setattr(hints, "MAX_WORK", 20_000)
    wide = [int(AND), *[[int(LE), ROUND, ONE, [int(MUL), SIZE, bytes([n])], ONE] for n in range(1, 100)]]
    reader = hints._Reader(TRUE_GOAL)
    number = reader.pool.numbers[reader.value(msgpack.unpackb(msgpack.packb(wide), use_list=False))]
    trees = [[wide, ZERO, SIZE], *[[number, ZERO, SIZE]] * 200]
    hints.read(TRUE_GOAL, msgpack.packb(trees[:2]))
    with pytest.raises(Rejected, match="too much work"):
        hints.read(TRUE_GOAL, msgpack.packb(trees))


def test_an_invariant_that_shares_its_parts_is_shown_in_brief():
    k = number = hints.round_number()
    for step in range(60):
        number = ite(le(number, step), mul(number, 2), k)
    assert len(show_invariant(hints.Invariant(le(number, 7), 0, LENGTH))) < 20_000


@pytest.mark.parametrize("seed", range(25))
def test_no_choice_of_hints_proves_a_false_goal(seed):
    rng, k = random.Random(seed), hints.round_number()
    extra = le(rng.choice([k, item(k), sums(k)[0]]), rng.choice([1, item(0), *sums(LENGTH), LENGTH]))
    used = induction(lambda _: and_(le(*reversed(sums(k))), rng.choice([extra, not_(extra)])))
    closed = [t for hint in used for t in subterms((hint.fact(),)) if not t.vars]
    indices = [term for term in closed if not term.is_bool]
    used += [
        hints.Instance(term, rng.choice([None, 0, -1, *indices]))
        for term in closed
        if measures.definition(term)
    ]
    assert not isinstance(attempt(FALSE_GOAL, used)[1], Proof)


def _random_entries(rng, width, depth=0):
    """Weights, keys and counts are functions of the open indices."""

    def field(name):
        return app(symbol(f"{name} {rng.randrange(2)}", depth), tuple(map(hints.level, range(depth))))

    return tuple(
        hints.Rounds(field("count"), _random_entries(rng, width, depth + 1))
        if depth < 2 and rng.random() < 0.5
        else hints.Entry(mul(rng.choice((1, -1)), field("weight")), tuple(field("key") for _ in range(width)))
        for _ in range(rng.randint(1, 2))
    )


def test_a_pairing_is_true_whatever_its_entries_and_their_values():
    rng, telling = random.Random(1), 0
    for _ in range(60):
        written = hints.Pairing(_random_entries(rng, rng.randint(1, 2)))
        goal = all_([le(term, 0) for term in hint_writer.terms_of(written)])
        (pairing,), _ = hints.read(goal, hint_writer.write(goal, [written]))
        assert pairing == written
        fact, total = pairing.fact(), pairing.total()
        for _ in range(25):
            values = Valuation(lambda *_: rng.randint(-1, 2), Texts())
            assert values.reduce(fact) is True
            telling += values.reduce(total) > 0
    assert telling > 200
