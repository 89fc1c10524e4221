from certs import terms as t
from damlsec.prover.external.smtlib import export
from tests.support.formulas import Formulas, satisfiable, z3


def holds(script):
    solver = z3.SimpleSolver()
    solver.from_string(script)
    return {"unsat": True, "sat": False}[str(solver.check())]


def test_unsat_means_that_the_condition_holds():
    answers = []
    for seed in range(100):
        formulas = Formulas(seed).several()
        answers.append(holds(export(t.not_(t.all_(formulas)))))
        assert answers[-1] is not satisfiable(formulas)
    assert 10 < sum(answers) < 90


def test_rounding_is_half_to_even():
    a, b = t.app(t.symbol("a")), t.app(t.symbol("b"))
    for dividend, divisor, rounded in [(5, 2, 2), (7, 2, 4), (-5, 2, -2), (-7, 2, -4), (8, 3, 3), (1, 0, 0)]:
        known = t.and_(t.eq(a, dividend), t.eq(b, divisor))
        assert holds(export(t.implies(known, t.eq(t.round_div(a, b), rounded))))
        assert not holds(export(t.not_(t.and_(known, t.eq(t.round_div(a, b), rounded)))))


def test_names_are_readable_and_stay_names():
    attack = "x| () Int)\n(assert false)\x1b\\"
    names = ["this.amount", "and", "t1", "é", "è", attack]
    values = [*(t.app(t.symbol(name)) for name in names), t.text(attack)]
    script = export(t.any_(t.not_(t.eq(value, i + 1)) for i, value in enumerate(values)), title=attack)
    assert "|this.amount!" in script and "\x1b" not in script
    assert not holds(script)
