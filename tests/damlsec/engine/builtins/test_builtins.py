"""Symbolic evaluation, taken at one input, gives what concrete evaluation gives there."""

from collections import Counter

import pytest

from certs.terms import and_, not_
from damlsec.engine.builtins.table import BUILTINS
from damlsec.engine.commands.summary import evaluate
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.inputs import Inputs
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import any_of
from damlsec.lf.syntax import Lambda, Version
from damlsec.prover.decide import Effort, Unsat, solve
from tests.oracle.batches import Batch, concretely
from tests.oracle.expressions import Expressions, arrow, is_printable, lf_type
from tests.oracle.instances import Instance
from tests.oracle.plain import plain
from tests.oracle.signatures import SIGNATURES, available, substitute

LF1, LF2 = Version(1, 13), Version(2, 3)
VERSIONS = {each.name: version for version in (LF1, LF2) for each in available(version)}
BOUND = 4
MODES = {"bounded": BOUND, "cut": None}
INPUTS = 8
# These take a contract id or an exception, or never return. tests/conformance has their facts.
NOT_DRAWN = {
    "ERROR",
    "FAIL_WITH_STATUS",
    "ANY_EXCEPTION_MESSAGE",
    "CONTRACT_ID_TO_TEXT",
    "COERCE_CONTRACT_ID",
}
# A bounded run splits only texts that are no longer than the bound.
SPLITS = {"EXPLODE_TEXT", "TEXT_TO_CODE_POINTS"}


def is_exact(name, mode):
    """The builtins whose term has one value at each input. The rest only allow the right one."""
    vague = ["TEXT", "HEX", "SECP", "BIGNUMERIC", "EXP_", "FOLD", "EQUAL_LIST"]
    if mode == "cut":
        vague += ["EQUAL", "LESS", "GREATER", "KEYS", "VALUES", "TO_LIST"]
    return not any(part in name.replace("TEXTMAP", "") for part in vague) or name == "PARTY_TO_TEXT"


def cases(generator, functions):
    """Each function as its parameters' types and a name, with the names of some arguments for it."""
    typed = []
    for scope, result, body in functions:
        params = tuple((variable, lf_type(type_)) for variable, type_ in scope)
        typed.append((arrow([type_ for _, type_ in scope], result), Lambda(params, body)))
        generator.probing = 0
        typed += [(type_, generator.expression(type_, (), 0)) for _ in range(INPUTS) for _, type_ in scope]
    batch = Batch(generator.version, typed)
    names = iter(batch.names)
    return batch, [
        (next(names), [[next(names) for _ in scope] for _ in range(INPUTS)]) for scope, _, _ in functions
    ]


def agreement(instance, symbolic, concrete):
    """That the symbolic outcome, at this instance, is the concrete one."""
    ok = instance.term(symbolic.ok)
    if concrete.ok:
        return ok is not False and and_(ok, equal(instance.value(symbolic.value), concrete.value))
    cause = concrete.failures[0].cause
    return and_(not_(ok), instance.term(any_of(symbolic.failures, lambda failure: failure.cause is cause)))


def tie(batch, name, inputs, bound):
    """How many inputs give exactly the concrete outcome, and how many only allow it."""
    program, tally = batch.program, Counter()
    function = batch.evaluate(name).value
    types = [batch.world.value(each).type for each in inputs[0]]
    with naming(""):
        params = tuple(Inputs(batch.world, bound).value(t, f"input{place}") for place, t in enumerate(types))
        symbolic = evaluate(program, lambda m: m.apply(function, params), bound)
        for names in inputs:
            args, instance = tuple(batch.evaluate(each).value for each in names), Instance("input")
            instance.bind(params, args)
            concrete = concretely(program, lambda m, args=args: m.apply(function, args))
            agrees = instance.settled(agreement(instance, symbolic, concrete))
            allowed = agrees is True or not isinstance(
                solve([agrees], effort=Effort(20_000, solvers=False)), Unsat
            )
            assert allowed, f"{batch.show(name)}\nat {plain(args)} gives {concrete}"
            tally["exact" if agrees is True else "allowed"] += 1
    return tally


def test_every_builtin_is_drawn():
    assert set(BUILTINS) - NOT_DRAWN <= {name.removesuffix("_LEGACY") for name in VERSIONS}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", sorted(name for name in VERSIONS if not name.endswith("_EMPTY")))
def test_builtin(name, mode):
    generator, signature, functions = Expressions(VERSIONS[name], name, SPLITS), SIGNATURES[name], []
    for _ in range(8):
        bindings = {}
        types = [
            type_ for type_ in generator.instantiate(signature, bindings, exotic=0) if is_printable(type_)
        ]
        scope = tuple((f"x{place}", type_) for place, type_ in enumerate([*types, ("Numeric", 10)]))
        body = generator.application(signature, bindings, scope, 0)
        functions.append((scope, substitute(signature.result, bindings), body))
    batch, drawn = cases(generator, functions)
    tally = Counter()
    for function, inputs in drawn:
        if name in SPLITS and mode == "bounded":
            inputs = [names for names in inputs if len(batch.evaluate(names[0]).value) <= BOUND]
        tally += tie(batch, function, inputs, MODES[mode])
    assert tally.total() > INPUTS
    assert not (is_exact(name, mode) and tally["allowed"])


def tie_compositions(version, seed, count, bound):
    generator, functions = Expressions(version, seed, () if bound is None else SPLITS), []
    for _ in range(count):
        item = generator.type(1)
        types = [item, ("List", item), ("GenMap", item, ("Int64",)), ("List", ("Int64",)), generator.type(2)]
        scope = tuple((f"x{place}", type_) for place, type_ in enumerate(types))
        functions.append((scope, *generator.closed(scope)))
    batch, drawn = cases(generator, functions)
    tally = Counter()
    for function, inputs in drawn:
        try:
            tally += tie(batch, function, inputs, bound)
        except Unsupported:
            tally["unsupported"] += len(inputs)
    return tally


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("version", [LF1, LF2], ids=str)
def test_compositions(version, mode):
    tally = tie_compositions(version, 0, 60, MODES[mode])
    assert tally["exact"] > 0.6 * tally.total()
