from certs import terms as t
from certs.proofs import Rule, encode
from checker.kernel import check
from damlsec.prover.decide import Effort, Unsat, solve
from damlsec.prover.smt import trace
from damlsec.prover.smt.prover import Prover
from tests.support.formulas import Formulas


def refutations(count):
    for seed in range(count):
        formula, prover = t.all_(Formulas(seed).several()), Prover()
        prover.budget.grant(10**6, 60)
        prover.add(formula)
        if isinstance(formula, t.Term) and (refutation := prover.check([], True)):
            yield formula, prover, refutation


def test_the_kernel_accepts_each_trace_and_no_step_is_idle():
    found = list(refutations(150))
    for formula, prover, refutation in found:
        steps = trace.steps(prover, refutation)
        check(t.not_(formula), encode(t.not_(formula), steps))
        assert {number for step in steps for number in step.premises} == set(range(len(steps) - 1))
    assert len(found) > 5


def test_the_givens_are_those_of_the_trace_and_conflict_by_themselves():
    for _, prover, refutation in refutations(150):
        givens = trace.givens(prover, refutation)
        assert givens == {s.operands[0] for s in trace.steps(prover, refutation) if s.rule is Rule.GIVEN}
        assert solve([t.all_(givens)], effort=Effort(solvers=False)) == Unsat()
