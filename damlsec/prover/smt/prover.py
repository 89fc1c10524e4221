"""The inner prover: facts stay asleep until a candidate model breaks them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import takewhile

from certs.proofs import Rule
from certs.terms import MUL, NOT, TEXT, Bool, Term, conjuncts, not_, subterms, text
from checker.polynomials import MAX_DEGREE, factors
from damlsec.prover.budget import Exhausted
from damlsec.prover.smt import nonlinear
from damlsec.prover.smt.clauses import Clause, negate
from damlsec.prover.smt.models import Model
from damlsec.prover.smt.pins import Pins
from damlsec.prover.smt.products import Products
from damlsec.prover.smt.sampling import sample
from damlsec.prover.smt.simplex import Variable
from damlsec.prover.smt.theory import HUGE, Theory, is_overflow_check
from damlsec.prover.smt.valuation import Values, assign_values, split_disequalities, tabulate

# After so many candidates with wrong products, so many steps go to sampling.
_SAMPLING = {6: 3_000, 16: 10_000, 40: 30_000, 100: 100_000}
_WAKINGS = 5
"""A query that has woken facts so often is likely to need most of them."""
_TURNS = (
    *("multiply", "multiply", "order", "invent", "multiply", "pin"),
    *("compare", "multiply", "order", "invent", "pin", "tangents"),
)


class Prover(Theory):
    def __init__(self) -> None:
        super().__init__()
        self.facts: list[Term] = []
        self.asleep: dict[Term, None] = {}
        self.texts: dict[str, None] = {}
        self.products, self.pins = Products(self), Pins(self)
        self.model: Model | None = None  # the last candidate that fits the linear abstraction
        self.blame: Clause | None = None  # what the last check returned
        self.is_exact = False
        self.wants_exact = True
        self.splits = self.wakings = self.candidates = self.rounds = 0

    def add(self, formula: Bool, awake: bool = False) -> None:
        true = self.true
        for fact in conjuncts(formula):
            if isinstance(fact, Term) and true.get(fact.negation):
                self.backtrack(true[fact.negation] - 1)
            if not isinstance(fact, Term):
                self.refutation = Clause([], Rule.GIVEN, ())
            elif fact.negation in true:
                given = Clause([fact], Rule.GIVEN, (fact,))
                self.refutation = Clause([], Rule.RESOLVE, (), [negate(fact), given])
            elif fact in true:
                if true[fact]:
                    self.facts.append(fact)
                    true[fact], self.reasons[fact] = 0, None
            else:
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
        if self.model is None or list(assumptions) != list(self.assumptions):
            pairs = zip(assumptions, self.assumptions, strict=False)
            self.backtrack(len(list(takewhile(lambda pair: pair[0] is pair[1], pairs))))
        self.assumptions, self.wants_exact = assumptions, exact
        self.model, self.is_exact, self.conflicts, self.candidates, self.rounds = None, False, 0, 0, 0
        self.splits = self.wakings = 0
        self.pins.options.clear()
        try:
            self.blame = self.run()
            return self.blame
        finally:
            if self.conflict is not None:
                self._learn(self.conflict)

    def adopt(self, lemmas: Sequence[Bool], steps: int) -> list[Clause]:
        """Derive those of another solver's lemmas that are within reach, each in so many steps."""
        derived = []
        for lemma in lemmas:
            denial = conjuncts(not_(lemma))
            assumptions = [literal for literal in denial if isinstance(literal, Term)]
            self.budget.refill(steps)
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
        if self.press([]) or self.pins.decide():
            return True
        if fractional := self._fractional():
            return self._branch(fractional)
        assigned = assign_values(self, self.texts)
        if assigned is None:
            return True
        values, texts = assigned
        model = None if split_disequalities(self, values) else tabulate(self, values, texts)
        if model is None:
            return True
        broken = [fact for fact in self.asleep if not model(fact)]
        if not broken and all(map(model, self.assumptions)) and all(map(model, self.facts)):
            return self._accept(model)
        checks = [literal for literal in self.postponed if not model(literal)]
        self.budget.spend(2 * model.evaluated() + len(self.asleep) // 4)
        if broken:
            self.wakings += 1
            if self.wakings == _WAKINGS:
                broken += [fact for fact in self.asleep if model(fact) and not is_overflow_check(fact)]
            self._wake(broken)
            return True
        return self.press(checks) or self._refine_arithmetic(values, model)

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
        self.pressing.update(facts)
        for fact in facts:
            del self.asleep[fact]
            self.trail.append(fact)

    def _press_active(self) -> bool:
        """Take in the overflow checks on active terms, which hold in the model but bound its products."""

        def matters(literal: Term) -> bool:
            atoms = (literal.args[0] if literal.op is NOT else literal).args
            return literal not in self.pressing and all(atom in self.active for atom in atoms)

        facts = [fact for fact in self.asleep if is_overflow_check(fact) and matters(fact)]
        self._wake(facts)
        return self.press([literal for literal in self.postponed if matters(literal)]) or bool(facts)

    def _fractional(self) -> list[Variable]:
        simplex = self.simplex
        fractional = [x for atom in self.numeric if (x := simplex.atoms[atom]).value % x.scale]
        for x in fractional:
            if x.value % x.scale:
                simplex.patch(x)
        return [x for x in fractional if x.value % x.scale]

    def _branch(self, fractional: list[Variable]) -> bool:
        """Branches and cuts take turns. Both can crawl along a thin region, so some leap instead."""
        self.splits += 1
        self.budget.spend(100)
        if self.splits % 16 == 0 and self.asleep:
            self._wake([fact for fact in self.asleep if not is_overflow_check(fact)] or list(self.asleep))
            return True
        if self.splits % 16 == 0 and self.model is not None and self._sample(self.model, 5_000):
            return False
        x = fractional[self.splits // 2 % len(fractional)]
        literal = self.simplex.leap(x) if self.splits % 8 == 7 else True
        if not isinstance(literal, Term) or literal in self.true or literal.negation in self.true:
            literal = self.simplex.split(x, cut=self.splits % 2 == 0)
        if not isinstance(literal, Term) or literal in self.true or literal.negation in self.true:
            return self._enforce(literal)
        self.decide(literal)
        return True

    def _sample(self, model: Model, steps: int) -> bool:
        terms = self.arithmetic()
        found = sample(self, model, [*self.facts, *self.assumptions], terms, nonlinear.unit_of(terms), steps)
        return found is not None and not self._accept(found)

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
        self.candidates += 1
        if self.candidates in _SAMPLING and self._sample(model, _SAMPLING[self.candidates]):
            return False
        if nonlinear.break_ties(self, values, wrong) or self._refine_products(values, wrong):
            return True
        if self.asleep:
            self._wake([fact for fact in self.asleep if not is_overflow_check(fact)] or list(self.asleep))
            return True
        raise Exhausted("the arithmetic is beyond the inner prover")

    def _refine_products(self, values: Values, wrong: list[Term]) -> bool:
        """Take turns between tactics that refute and that satisfy, since either may go on for ever."""
        products, pins = self.products, self.pins
        monomials = [term for term in wrong if term.op is MUL and 1 < len(factors(term)) < MAX_DEGREE]
        if not monomials or pins.extend(monomials):
            return bool(monomials)
        huge = [term for term in monomials if abs(values[term]) > HUGE]
        if huge and self._press_active():
            return True
        self.rounds += 1
        start = self.rounds % len(monomials)
        monomials = sorted(monomials[start:] + monomials[:start], key=products.invented.__contains__)
        original = [term for term in monomials if term not in products.invented]
        unit = nonlinear.unit_of(self.arithmetic())
        tactics: dict[str, Callable[[], bool]] = {
            "multiply": lambda: products.multiply(values, monomials, unit, False),
            "order": lambda: products.order(values, monomials),
            "invent": lambda: products.multiply(values, monomials, unit, True),
            "compare": lambda: products.compare(values, monomials),
            "pin": lambda: pins.guess(values, original, unit),
            "tangents": lambda: products.tangents(values, original or monomials),
        }
        first = _TURNS[(self.rounds - 1) % len(_TURNS)]
        if first != "pin" and self.rounds % len(_TURNS) == 0:
            pins.options.clear()
        if huge and first != "pin" and products.corners(values, huge):
            return True
        return tactics.pop(first)() or any(tactic() for tactic in tactics.values())
