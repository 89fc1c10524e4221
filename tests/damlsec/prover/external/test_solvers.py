import gc
import sys
import time

import pytest

from certs import terms as t
from checker.kernel import check
from damlsec.prover.decide import Effort, GaveUp, Sat, Unsat, prove, rebuild, solve
from damlsec.prover.external import child, solvers
from damlsec.prover.external.worker import SOLVERS, Request, Values
from damlsec.prover.smt.models import Model
from tests.support import arithmetic
from tests.support.formulas import Formulas

cvc5 = pytest.importorskip("cvc5")
x, y = (t.app(t.symbol(name)) for name in "xy")
EASY = Request("z3", "(declare-fun x () Int)", ["(= x 3)"], ["x"], 5.0)


def test_cvc5_proves_what_the_inner_prover_leaves_and_the_kernel_checks_it():
    condition = arithmetic.claim(t.not_(t.eq(t.mul(x, y), 1009)), t.lt(1, x), t.lt(1, y))
    assert isinstance(prove(condition, Effort(100_000, solvers=False)), GaveUp)
    proof = prove(condition, Effort(100_000, seconds=60))
    assert proof.provers == ("inner", "cvc5")
    check(condition, proof.data)


def test_the_proofs_of_cvc5_are_rebuilt():
    rebuilt = 0
    for seed in range(150):
        condition = t.not_(t.all_(Formulas(seed).several()))
        if isinstance(condition, t.Term):
            answer = solvers.consult(t.conjuncts(t.not_(condition)), 5, lemmas=True, only="cvc5")
            if isinstance(answer, Model):
                assert answer(condition) is False
            else:
                check(condition, rebuild(condition, answer).data)
                rebuilt += 1
    assert rebuilt > 5


def test_a_false_lemma_gives_no_proof():
    condition = t.le(x, y)
    assert isinstance(rebuild(condition, solvers.Refutation([t.not_(condition)], [condition])), GaveUp)


def test_the_solvers_give_models_and_cores():
    goal = t.not_(arithmetic.FALSE["a fee is positive"])
    outcome = solve([goal], effort=Effort(steps=0))
    assert isinstance(outcome, Sat) and outcome.model(goal)
    assert solve([t.lt(x, 0)], [t.le(y, 0), t.lt(0, x)], Effort(steps=0)) == Unsat((1,))


def test_the_unsat_of_z3_counts_for_nothing():
    assert solvers.consult([t.lt(x, 0), t.lt(0, x)], 5, only="z3") is None


def test_without_the_solvers_the_answer_is_the_inner_provers(monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)
    monkeypatch.setitem(sys.modules, "cvc5", None)
    assert "budget" in prove(t.le(x, y), Effort(steps=0)).reason


@pytest.mark.parametrize("fault", ["os.abort()", "time.sleep(60)", "1 / 0"])
def test_a_crash_or_a_hang_costs_one_query(fault, monkeypatch):
    monkeypatch.setattr(child, "GRACE_SECONDS", 0.5)
    faulty = f"import os, time; serve.__globals__['SOLVERS']['bad'] = lambda _: {fault}"
    solver = child.Child(child.PROGRAM.replace("serve()", f"{faulty}; serve()"))
    try:
        assert solver.ask(EASY) == Values([3])
        first, start = solver.process, time.monotonic()
        assert solver.ask(EASY) == Values([3]) and solver.process is first
        assert solver.ask(Request("bad", "", [], [], 0.1)) is None
        assert first.poll() is not None and time.monotonic() - start < 30
        assert solver.ask(EASY) == Values([3])
    finally:
        solver.stop()


def test_the_child_ends_when_its_parent_is_gone():
    solver = child.Child()
    assert solver.ask(EASY) == Values([3])
    solver.process.stdin.close()
    assert solver.process.wait(20) == 0
    solver.stop()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a timer of processor time")
def test_a_solver_is_charged_for_its_work_and_not_for_waiting(monkeypatch):
    monkeypatch.setattr(child, "GRACE_SECONDS", 20)
    program = (
        "import time; g = serve.__globals__; g['GRACE_SECONDS'] = 20;"
        "work = {'waits': lambda: time.sleep(0.3), 'works': lambda: sum(range(10**8))};"
        "ask = lambda r: g['_timed'](work[r.solver], r) or g['Values']([1]);"
        "g['SOLVERS'] |= dict.fromkeys(work, ask); serve()"
    )
    solver = child.Child(child.PROGRAM.replace("serve()", program))
    try:
        assert solver.ask(Request("waits", "", [], [], 0.1)) == Values([1])
        assert solver.ask(Request("works", "", [], [], 0.1)) is None
    finally:
        solver.stop()


def test_no_term_of_cvc5_is_left_to_the_garbage_collector():
    """cvc5 1.3 crashes if the collector frees its objects in the wrong order."""
    formulas = ["(< x y)", "(< y z)", "(< z x)"]
    preamble = "(set-logic ALL)" + "".join(f"(declare-fun {name} () Int)" for name in "xyz")
    gc.disable()
    try:
        assert SOLVERS["cvc5"](Request("cvc5", preamble, formulas, [], 60.0, lemmas=True)).lemmas
        assert not any(type(each) is cvc5.Term for each in gc.get_objects())
    finally:
        gc.enable()
