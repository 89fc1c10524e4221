import random
from itertools import combinations

from certs import terms as t
from checker.axioms import AXIOMS
from damlsec.prover.smt.congruence import Classes

f = t.symbol("f", 1)
LEAVES = a, b, c, d = [t.app(t.symbol(name)) for name in "abcd"]
APPLICATIONS = [*[t.app(f, (leaf,)) for leaf in LEAVES], t.app(f, (t.app(f, (a,)),))]
NODES = [*LEAVES, *APPLICATIONS]


def new_classes():
    classes = Classes([])
    for application in APPLICATIONS:
        classes.add_application(application)
    return classes


def merge(classes, left, right):
    return classes.merge(left, right, t.equation(left, right)) or classes.close()


def equal_pairs(classes):
    return {(p, q) for p, q in combinations(NODES, 2) if classes.root.get(p, p) is classes.root.get(q, q)}


def naive_closure(equations):
    group = {node: {node} for node in NODES}
    while pending := [(p, q) for p, q in equations if q not in group[p]]:
        for p, q in pending:
            joined = group[p] | group[q]
            group |= dict.fromkeys(joined, joined)
        equations = [(p, q) for p, q in combinations(APPLICATIONS, 2) if q.args[0] in group[p.args[0]]]
    return {(p, q) for p, q in combinations(NODES, 2) if q in group[p]}


def is_axiom(clause):
    """The kernel may leave out an equation that congruence gives anyway."""
    return set(AXIOMS[clause.rule](clause.operands)) - {False} <= set(clause.literals)


def test_it_agrees_with_a_naive_closure_and_the_kernel_derives_each_explanation():
    for seed in range(100):
        chance, classes = random.Random(seed), new_classes()
        equations = [tuple(chance.sample(NODES, 2)) for _ in range(3)]
        assert not any(merge(classes, *pair) for pair in equations)
        assert equal_pairs(classes) == naive_closure(equations)
        for p, q in equal_pairs(classes):
            assert (
                (p, q) in equations
                or (q, p) in equations
                or is_axiom(classes.explain(p, q, t.equation(p, q)))
            )


def test_undoing_restores_the_classes():
    for seed in range(100):
        chance, classes = random.Random(seed), new_classes()
        merge(classes, *chance.sample(NODES, 2))
        before, mark = equal_pairs(classes), len(classes.undo)
        for _ in range(3):
            merge(classes, *chance.sample(NODES, 2))
        while len(classes.undo) > mark:
            revert, argument = classes.undo.pop()
            revert(argument)
        assert equal_pairs(classes) == before


def test_a_conflict_names_only_the_equations_that_cause_it():
    classes, (fa, fb) = new_classes(), APPLICATIONS[:2]
    assert classes.separate(fa, fb, t.not_(t.equation(fa, fb))) is None
    assert merge(classes, c, d) is None
    conflict = merge(classes, a, b)
    assert set(conflict.literals) == {t.not_(t.equation(a, b)), t.equation(fa, fb)}


def test_two_constants_are_never_equal():
    classes = new_classes()
    assert merge(classes, a, 1) is None and merge(classes, b, 2) is None
    conflict = merge(classes, a, b)
    assert len(conflict.literals) == 3 and is_axiom(conflict)
