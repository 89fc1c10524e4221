"""Forged proofs are rejected, and whatever the kernel accepts z3 agrees is valid."""

import random

import msgpack
import pytest

from certs import proofs
from certs import terms as t
from certs.errors import Rejected
from certs.proofs import Rule, Step, encode
from checker.axioms import AXIOMS
from checker.kernel import check
from damlsec.prover.decide import Effort, Proof, prove
from tests.support.formulas import Formulas, satisfiable

x, y = (t.app(t.symbol(name)) for name in "xy")
low, high = t.le(x, 2), t.lt(5, x)
VALID = t.not_(t.and_(low, high))
STEPS = [
    Step(Rule.GIVEN, [], [low]),
    Step(Rule.GIVEN, [], [high]),
    Step(Rule.LINEAR, [], [low, 1, high, 1]),
    Step(Rule.RESOLVE, [0, 1, 2], []),
]
PROOF = encode(VALID, STEPS)
NUMBERS = {term: number for number, term in enumerate(t.subterms([VALID]))}
ONE = b"\x01"


def forged(step=None, place=None, value=None, added=()):
    steps = msgpack.unpackb(PROOF)[1]
    if step is not None:
        steps[step][place] = value
    return msgpack.packb([added, steps])


def test_a_proof_establishes_its_condition_and_no_other():
    check(VALID, PROOF)
    check(True, encode(True, []))
    for other in (False, t.not_(VALID), t.not_(t.and_(low, t.lt(1, x)))):
        with pytest.raises(Rejected):
            check(other, PROOF)


FORGERIES = {
    "empty": (b"", "not readable"),
    "truncated": (PROOF[:-1], "not readable"),
    "trailing bytes": (PROOF + b"\0", "not readable"),
    "a number": (b"\x01", "not readable"),
    "a map": (msgpack.packb({"a": 1, "b": 2}), "not readable"),
    "two bytes": (msgpack.packb(b"ab"), "not an array"),
    "deep nesting": (b"\x91" * 100_000, "not readable"),
    "an array longer than the proof": (b"\x92\xdd\xff\xff\xff\xff", "not readable"),
    "too long": (bytes(proofs.MAX_BYTES + 1), "over"),
    "no steps": (encode(VALID, []), "not empty"),
    "no last step": (encode(VALID, STEPS[:-1]), "not empty"),
    "a cyclic premise": (forged(3, 1, [3]), "no such premise"),
    "a forward premise": (forged(0, 1, [2]), "no such premise"),
    "a negative premise": (forged(3, 1, [0, 1, -1]), "no such premise"),
    "True for premise 1": (forged(3, 1, [0, True, 2]), "no such premise"),
    "1.0 for premise 1": (forged(3, 1, [0, 1.0, 2]), "no such premise"),
    "premises as bytes": (forged(3, 1, b"\0\1\2"), "not an array"),
    "True for rule 1": (forged(3, 0, True), "no such rule"),
    "an unknown rule": (forged(3, 0, len(Rule)), "no such rule"),
    "True for factor 1": (forged(2, 3, True), "neither"),
    "1.0 for factor 1": (forged(2, 3, 1.0), "neither"),
    "a huge factor": (forged(2, 3, ONE * 513), "neither"),
    "a term past the end": (forged(0, 2, len(NUMBERS)), "neither"),
    "a negated integer": (forged(0, 2, ~NUMBERS[x]), "not a formula"),
    "a term that contains itself": (forged(added=[[t.MUL, 0, len(NUMBERS)]]), "neither"),
    "a sum of formulas": (forged(added=[[t.SUM, NUMBERS[low], ONE]]), "not an integer"),
    "a conjunction of integers": (forged(added=[[t.AND, NUMBERS[x]]]), "not a formula"),
    "an integer condition": (forged(added=[[t.ITE, 0, 0, ONE]]), "not a formula"),
    "a wrong arity": (forged(added=[[t.APP, NUMBERS[x], ONE]]), "wrong number"),
    "a bound variable": (forged(added=[[t.VAR]]), "no such kind"),
    "a constant for a term": (forged(added=[[t.AND]]), "constant"),
    "a growing coefficient": (
        forged(added=[[t.SUM, len(NUMBERS) + i - 1 if i else 0, ONE * 500] for i in range(50)]),
        "too large",
    ),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_a_forgery_is_rejected(name):
    data, complaint = FORGERIES[name]
    with pytest.raises(Rejected, match=complaint):
        check(VALID, data)


def test_repeated_squaring_cannot_make_huge_ranges():
    condition = t.le(t.app(t.symbol("small", lo=0, hi=9)), 3)
    squares = [[t.MUL, number, number] for number in (0, *range(2, 60))]
    with pytest.raises(Rejected, match="too large"):
        check(condition, msgpack.packb([squares, []]))


def test_short_steps_cannot_name_a_long_term_without_end():
    gate = t.all_(t.le(x, bound) for bound in range(3000))
    with pytest.raises(Rejected, match="too much work"):
        check(gate, encode(gate, [Step(Rule.CONJUNCTION, [], [gate])] * 5000))


def accepts(condition, data):
    try:
        check(condition, data)
    except Rejected:
        return False
    return True


def proved(seeds):
    for seed in seeds:
        formulas = Formulas(seed, nonlinear=seed % 2)
        condition = t.not_(t.all_(formulas.several()))
        outcome = prove(condition, Effort(50_000, solvers=False))
        if isinstance(outcome, Proof) and condition is not True:
            yield formulas, condition, outcome.data


def mutate_condition(condition, chance):
    """Change one comparison, which mostly leaves the numbering as it was."""
    atom = chance.choice([term for term in t.subterms([condition]) if term.is_bool])
    if atom.op not in (t.LE, t.EQ):
        return t.Substitution({atom: t.not_(atom)})(condition)
    total = t.weighted(zip(atom.args, atom.data[0], strict=True))
    changed = chance.choice([t.le, t.eq])(total, atom.data[1] + chance.choice([-1, 1]))
    return t.Substitution({atom: changed})(condition)


def mutate_proof(data, chance):
    if chance.random() < 0.3:
        place = chance.randrange(len(data))
        return data[:place] + bytes([chance.randrange(256)]) + data[place + 1 :]
    added, steps = msgpack.unpackb(data)
    entry = chance.choice(added + steps)
    place = chance.randrange(len(entry))
    if isinstance(entry[place], list):
        entry[place] = chance.sample(entry[place], max(len(entry[place]) - chance.randrange(2), 0))
    elif isinstance(entry[place], bytes):
        entry[place] = bytes([chance.choice([0, 1, 2, 255])])
    else:
        entry[place] = chance.choice([~entry[place], entry[place] + 1, entry[place] - 1])
    return msgpack.packb([added, steps])


def test_no_mutated_proof_establishes_an_invalid_condition():
    chance, tried = random.Random(1), 0
    for _, condition, data in proved(range(600)):
        for _ in range(4):
            mutant = mutate_condition(condition, chance)
            attempts = [data, *(mutate_proof(data, chance) for _ in range(20))]
            tried += len(attempts)
            if any([accepts(mutant, attempt) for attempt in attempts]):  # noqa: C419
                assert satisfiable([t.not_(mutant)]) is not True
    assert tried > 4000


@pytest.mark.parametrize("rule", AXIOMS)
def test_an_axiom_on_any_operands_is_rejected_or_holds(rule):
    chance, accepted = random.Random(rule), 0
    for seed in range(60):
        source = Formulas(seed, nonlinear=True)
        pool = [*t.subterms([*source.several(), *map(t.text, "abc")]), *range(5), -1]
        for _ in range(150):
            operands = chance.choices(pool, k=chance.choice([1, 2, 2]))
            if isinstance(operands[0], t.Term) and operands[0].args and chance.random() < 0.3:
                operands[-1:] = [chance.choice([*operands[0].args, *range(5)])]
            if rule is Rule.CONGRUENCE:
                operands += [*chance.choices(pool, k=2), *operands]
            if rule is Rule.LINEAR and getattr(operands[0], "op", None) is t.LE:
                total = t.weighted(zip(operands[0].args, operands[0].data[0], strict=True))
                operands = [operands[0], 1, t.lt(operands[0].data[1] + chance.randint(-1, 1), total), 1]
            try:
                clause = AXIOMS[rule](operands)
            except Rejected:
                continue
            accepted += 1
            assert all(any(map(source.model(), clause)) for _ in range(3))
    assert accepted > 5
