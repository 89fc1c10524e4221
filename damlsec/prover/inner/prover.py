"""The inner prover: facts stay asleep until a candidate model breaks them."""

from __future__ import annotations

from collections.abc import Sequence

from certs.models import Model
from certs.proofs import Rule
from certs.terms import TEXT, Bool, Term, conjuncts, not_, subterms, text
from damlsec.prover.inner import nonlinear
from damlsec.prover.inner.clauses import Clause, Exhausted
from damlsec.prover.inner.theory import Theory
from damlsec.prover.inner.valuation import Values, assign_values, split_disequalities, tabulate


class Prover(Theory):
    def __init__(self) -> None:
        super().__init__()
        self.facts: list[Term] = []
        self.asleep: dict[Term, None] = {}
        self.texts: dict[str, None] = {}
        self.products = nonlinear.Products(self)
        self.assumptions: Sequence[Term] = ()
        self.model: Model | None = None  # the last candidate that fits the linear abstraction
        self.is_exact = False
        self.wants_exact = True
        self.splits = 0

    def add(self, formula: Bool, awake: bool = False) -> None:
        self.backtrack(0)
        true = self.true
        for fact in conjuncts(formula):
            if not isinstance(fact, Term):
                self.refutation = Clause([], Rule.GIVEN, ())
            elif fact.negation in true:
                given = Clause([fact], Rule.GIVEN, (fact,))
                self.refutation = Clause([], Rule.RESOLVE, (), [fact.negation, given])
            elif fact not in true:
                self.facts.append(fact)
                true[fact] = 0
                self.reasons.pop(fact, None)
                if awake or fact.negation in self.watches or self._is_selector(fact):
                    self.trail.append(fact)
                else:
                    self.asleep[fact] = None

    def _is_selector(self, fact: Term) -> bool:
        return fact in self.selections or fact.negation in self.selections

    def check(self, assumptions: Sequence[Term], exact: bool) -> Clause | None:
        """A clause of negated assumptions, or None with a model. May raise `Exhausted`."""
        self.backtrack(0)
        self.assumptions, self.wants_exact = assumptions, exact
        self.model, self.is_exact, self.conflicts, self.products.rounds = None, False, 0, 0
        try:
            return self.run(assumptions)
        finally:
            if self.conflict is not None:
                self._learn(self.conflict)

    def adopt(self, lemmas: Sequence[Bool], steps: int) -> list[Clause]:
        """Derive those of another solver's lemmas that are within reach, each in so many steps."""
        derived = []
        for lemma in lemmas:
            denial = conjuncts(not_(lemma))
            assumptions = [literal for literal in denial if isinstance(literal, Term)]
            self.budget.steps = steps
            try:
                clause = self.check(assumptions, True) if len(assumptions) == len(denial) else None
            except Exhausted:
                continue
            if clause is not None:
                self.backtrack(0)
                self.watch(clause)
                derived.append(clause)
        self.backtrack(0)
        return derived

    def refine(self) -> bool:
        if self._make_integral():
            return True
        assigned = assign_values(self, self.texts)
        if assigned is None or split_disequalities(self, assigned[0]):
            return True
        values, texts = assigned
        model = tabulate(self, values, texts)
        if model is None:
            return True
        broken = [fact for fact in self.asleep if not model(fact)]
        if not broken and all(map(model, self.assumptions)) and all(map(model, self.facts)):
            return self._accept(model)
        checks = [literal for literal in self.postponed if not model(literal)]
        self.budget.spend(2 * model.evaluated() + len(self.asleep) // 4)
        if broken:
            self._wake(broken)
            return True
        return self._press(checks) or self._refine_arithmetic(values, model)

    def _accept(self, model: Model) -> bool:
        """End the search, unless the texts that evaluation met found no place in their order."""
        if any(text(string) in self.numeric for string in self.texts):
            for term in subterms([*self.facts, *self.assumptions]):
                if term.op is TEXT:
                    model(term)
        if model.orders_texts():
            self.model, self.is_exact = model, True
            return False
        self.texts.update(dict.fromkeys(model.texts))
        return True

    def _wake(self, facts: list[Term]) -> None:
        self.backtrack(0)
        for fact in facts:
            del self.asleep[fact]
            self.trail.append(fact)

    def _press(self, checks: list[Term]) -> bool:
        """Hand overflow checks to the simplex, from the level at which they became true."""
        if not checks:
            return False
        self.pressing.update(checks)
        level = min([self.true[literal] for literal in checks])
        self.backtrack(max(level - 1, 0))
        if not level:
            for literal in checks:
                if literal in self.true:
                    self.postponed.remove(literal)
                    self.trail.append(literal)
        return True

    def _make_integral(self) -> bool:
        simplex = self.simplex
        fractional = [x for atom in self.numeric if (x := simplex.atoms[atom]).value % x.scale]
        for x in fractional:
            if x.value % x.scale:
                simplex.patch(x)
        fractional = [x for x in fractional if x.value % x.scale]
        if not fractional:
            return False
        self.splits += 1
        self.budget.spend(50)
        if self.splits % 16 == 0 and self.asleep:
            self._wake(list(self.asleep))
            return True
        x = fractional[self.splits // 2 % len(fractional)]
        literal = simplex.split(x, cut=self.splits % 2 == 0)
        if not isinstance(literal, Term) or literal in self.true or literal.negation in self.true:
            return self._enforce(literal)
        self.decide(literal)
        return True

    def _enforce(self, atom: Bool) -> bool:
        """Make the simplex hear of an inequality that has a value already."""
        assert isinstance(atom, Term)
        literal = atom if atom in self.true else atom.negation
        assert literal is not None
        self.constrain(literal)
        return True

    def _refine_arithmetic(self, values: Values, model: Model) -> bool:
        wrong = [term for term in self.arithmetic() if nonlinear.is_wrong(values, term)]
        if nonlinear.define(self, wrong):
            return True
        self.model = model
        if wrong and not self.wants_exact:
            return False
        if nonlinear.break_ties(self, values, wrong) or self.products.refine(values, wrong):
            return True
        if self.asleep:
            self._wake(list(self.asleep))
            return True
        raise Exhausted("the arithmetic is beyond the inner prover")
