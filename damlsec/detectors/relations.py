"""The bounds, totals and equations that the writers of a template keep, and the one writer that does not."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial, reduce
from itertools import permutations, product

from certs.terms import (
    EQ,
    LE,
    Bool,
    Int,
    Term,
    add,
    all_,
    and_,
    any_,
    conjuncts,
    eq,
    le,
    mul,
    not_,
    or_,
    sub,
    subterms,
)
from damlsec.claims.paths import NUMBERS, Leaf, select
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.states import plain, states, writers
from damlsec.detectors.suspicions import Suspicion
from damlsec.detectors.triage import TIMES
from damlsec.detectors.uses import is_comparable, rise
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.sequences import all_of, length, non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import CREATE, Entry

_LARGEST_LIMIT = 10**15
"""Far beyond it lie the ends of the types' ranges."""


def _size(contract: Contract, leaf: Leaf | None) -> Int:
    """A number or a time, the length of a list, or 0 for no field."""
    if leaf is None:
        return 0
    return (
        terms_at(contract.payload, leaf)[0] if leaf.is_single else length(select(contract.payload, leaf.path))
    )


@dataclass(frozen=True, slots=True)
class Bound:
    """`low - high <= slack` in each contract. With `is_given`, the number is a plain argument."""

    template: Name
    low: Leaf | None
    high: Leaf | None
    slack: int
    is_given: bool = False

    def __str__(self) -> str:
        if self.low and self.high:
            high = plain(self.high) if self.high.is_single else f"the size of {plain(self.high)}"
            return f"{plain(self.low)} {'<' if self.slack else '<='} {high}"
        if self.high:
            return f"{plain(self.high)} {'>' if self.slack else '>='} 0"
        assert self.low is not None
        is_strict = self.slack % 10 == 9
        limit = Decimal(self.slack + is_strict) / (10**10 if self.low.kind == "NUMERIC" else 1)
        return f"{plain(self.low)} {'<' if is_strict else '<='} {limit}"

    def holds(self, contract: Contract) -> Bool:
        return le(sub(_size(contract, self.low), _size(contract, self.high)), self.slack)

    def breaks(self, run: Run) -> Bool:
        before, after = (of_template(side, self.template) for side in ((run.this, *run.used), run.created))
        return and_(all_of(before, self.holds), not_(all_of(after, self.holds)))

    def is_up_to(self, probe: Probe) -> bool:
        """Whether the choice answers for it. Lowering a limit does not, nor does copying agreed terms."""
        made = [node.contract for node in probe.own_nodes if node.contract in probe.created]
        sides = [self.low or self.high, *[leaf for leaf in (self.high,) if leaf and not leaf.is_single]]
        sizes = [
            _size(contract, leaf) for contract in made if contract.template == self.template for leaf in sides
        ]
        if not (self.low and self.high):
            sizes = [size for size in sizes if (size in probe.origins) == self.is_given]
        return any(not field.is_stored for field in probe.mentioned(sizes))


@dataclass(frozen=True, slots=True)
class Total:
    """A number of a template moves as the sum of some parts does."""

    template: Name
    total: Leaf
    owner: Name
    part: Leaf

    def __str__(self) -> str:
        return f"{plain(self.total)} in step with the sum of {self.owner.name}.{plain(self.part)}"

    def differs(self, run: Run) -> Bool:
        total, parts = rise(self.template, self.total, run), rise(self.owner, self.part, run)
        stays = or_(not_(run.consumes_this), non_empty(of_template(run.created, self.template)))
        return all_([not_(eq(total, parts)), not_(eq(parts, 0)), stays])

    def breaks(self, run: Run) -> Bool:
        """Unless another of its numbers books the parts."""
        leaves, parts = run.plan.session.origins.leaves(self.template), rise(self.owner, self.part, run)
        others = [f for f in leaves if f.is_single and f.kind == self.total.kind and f != self.total]
        moves = [rise(self.template, leaf, run) for leaf in others]
        return and_(self.differs(run), not_(any_([or_(eq(n, parts), eq(add(n, parts), 0)) for n in moves])))

    def is_up_to(self, probe: Probe) -> bool:
        holder = probe.facts.holders.get(self.template)
        if holder and holder.amount == self.total.path and not probe.gone:
            return False  # It is a budget, which a promise does not lower yet.
        return any(contract.template == self.template for contract in (probe.run.this, *probe.used))


@dataclass(frozen=True, slots=True)
class Equation:
    """The numbers of one contract, each times its factor, add up to zero."""

    template: Name
    parts: tuple[tuple[int, Leaf], ...]

    def __str__(self) -> str:
        def side(sign: int) -> str:
            return " + ".join([plain(leaf) for factor, leaf in self.parts if factor == sign]) or "0"

        return f"{side(1)} == {side(-1)}"

    def holds(self, contract: Contract) -> Bool:
        return eq(reduce(add, [mul(_size(contract, leaf), factor) for factor, leaf in self.parts]), 0)

    def breaks(self, run: Run) -> Bool:
        return all_([run.consumes_this, self.holds(run.this), not_(all_of(run.successors, self.holds))])

    def is_reworked(self, run: Run) -> Bool:
        """Whether it holds at first, and then one of its numbers changes."""

        def is_same(new: Contract) -> Bool:
            return all_([eq(_size(new, leaf), _size(run.this, leaf)) for _, leaf in self.parts])

        return and_(self.holds(run.this), not_(all_of(run.successors, is_same)))

    def is_up_to(self, probe: Probe) -> bool:
        return probe.entry.template == self.template


Relation = Bound | Total | Equation


def _checked_equations(probe: Probe, template: Name) -> Iterator[Equation]:
    """Those among three numbers or more that a choice tests, and keeps as it changes them."""
    if probe.entry.template != template:
        return
    for atom in [atom for atom, _ in probe.comparisons if atom.op is EQ and len(atom.args) > 2]:
        factors, constant = atom.data
        fields = [probe.origins[term] for term in atom.args if term in probe.origins]
        own = [f.leaf for f in fields if f.owner == "this" and f.is_number and f.leaf.is_single]
        if len(own) == len(factors) and not constant and set(factors) <= {1, -1}:
            equation = Equation(template, tuple(zip(factors, own, strict=True)))
            if probe.cannot(equation.breaks(probe.run)) and probe.can(equation.is_reworked(probe.run)):
                yield equation


def _asserted_bounds(probe: Probe, template: Name, single: list[Leaf]) -> Iterator[Bound]:
    asserted = set(conjuncts(probe.summary.ok)) - set(conjuncts(probe.summary.loaded))
    limits = sorted({abs(t.data[1]) for t in subterms(asserted) if t.op is LE and len(t.args) == 1})
    lists = [state.leaf for state in states(probe.facts, template, "lists") if state.value]
    pairs = [(a, b) for a, b in permutations(single, 2) if a.kind == b.kind]
    pairs += [(leaf, each) for leaf in single for each in lists if leaf.kind == "INT64"]
    bounds = [Bound(template, *pair, slack) for pair in pairs for slack in (0, -1)]
    for leaf in [leaf for leaf in single if leaf.kind in NUMBERS]:
        bounds += [Bound(template, None, leaf, *rest) for rest in product((0, -1), (True, False))]
        bounds += [Bound(template, leaf, None, limit, True) for limit in limits if 1 < limit < _LARGEST_LIMIT]
    for bound, made in product(
        bounds, [contract for contract in probe.created if contract.template == template]
    ):
        varies = all(isinstance(_size(made, leaf), Term) for leaf in (bound.low, bound.high) if leaf)
        if varies and bound.holds(made) in asserted and ((bound.low and bound.high) or bound.is_up_to(probe)):
            yield bound


def _kept_totals(probe: Probe, template: Name, single: list[Leaf]) -> Iterator[Total]:
    facts, run = probe.facts, probe.run
    names = dict.fromkeys(
        [contract.template for contract in (*probe.created, *probe.used) if contract.template]
    )
    parts = [(n, leaf) for n in names for leaf in facts.leaves(n) if n != template or not leaf.is_single]
    for leaf in [
        leaf for leaf in single if leaf.kind in NUMBERS and probe.entry in writers(facts, template, leaf)
    ]:
        sources = set(probe.addends(rise(template, leaf, run)))
        for owner, part in [(owner, part) for owner, part in parts if part.kind == leaf.kind]:
            total, sum_ = Total(template, leaf, owner, part), rise(owner, part, run)
            if (
                sources & set(probe.addends(sum_))
                and probe.cannot(total.differs(run))
                and probe.can(not_(eq(sum_, 0)))
            ):
                yield total


@fact
def _relations(facts: Facts, template: Name) -> dict[Relation, list[Entry]]:
    """Each with the writers that take care to keep it. What `ensure` keeps is left out."""
    single = [leaf for leaf in facts.leaves(template) if leaf.is_single and leaf.kind in NUMBERS + TIMES]
    found: dict[Relation, list[Entry]] = {}
    if not single or not (create := facts.probe(Entry(template, CREATE))):
        return found
    for probe in filter(is_comparable, facts.probes(facts.creators(template))):
        bounds = [
            b for b in _asserted_bounds(probe, template, single) if create.can(not_(b.holds(create.run.this)))
        ]
        relations: list[Relation] = [*bounds, *_kept_totals(probe, template, single)]
        relations += _checked_equations(probe, template)
        for relation in dict.fromkeys(relations):
            found.setdefault(relation, []).append(probe.entry)
    return found


def _is_broken(relation: Relation, probe: Probe) -> bool:
    return relation.is_up_to(probe) and probe.can(relation.breaks(probe.run), probe.is_sane)


def broken(probe: Probe) -> Iterator[Suspicion]:
    """Those that more writers keep than break, this one apart."""
    facts, own = probe.facts, probe.entry.template
    made = [node.contract.template for node in probe.own_nodes if node.contract in probe.created]
    for template in dict.fromkeys([name for name in (*made, own) if name.package == own.package]):
        for relation, careful in _relations(facts, template).items():
            if careful == [probe.entry] or not _is_broken(relation, probe):
                continue
            others = [each for each in facts.probes(facts.creators(template)) if each.entry != probe.entry]
            lax = [other.entry for other in others if _is_broken(relation, other)]
            if len(keepers := [entry for entry in careful if entry not in (*lax, probe.entry)]) > len(lax):
                said, is_bound = f"{template.name}.{relation}", isinstance(relation, Bound)
                message = f"The choice does not keep {said}, as {keepers[0].choice} does."
                fix = "" if is_bound else "Change the total by as much as its parts."
                yield Suspicion(
                    "warning", message, said, relation.breaks, said, allows_negatives=is_bound, fix=fix
                )


def _passes_bare(bound: Bound, evidence: Field, is_kept: bool, run: Run) -> Bool:
    holds = bound.holds(run.this)
    return all_(
        [holds if is_kept else not_(holds), not_(non_empty(run.values(evidence))), non_empty(run.lent)]
    )


def unguarded_thresholds(probe: Probe) -> Iterator[Suspicion]:
    """A bound that only setters keep is what makes a choice demand any evidence at all."""
    for evidence in [
        f for f in probe.arguments if not f.leaf.is_single and f.leaf.kind in ("CONTRACT_ID", "PARTY")
    ]:
        relations = _relations(probe.facts, probe.entry.template)
        for bound in [relation for relation in relations if isinstance(relation, Bound) and not relation.low]:
            passes = partial(_passes_bare, bound, evidence)
            if probe.can(passes(False, probe.run)) and probe.cannot(passes(True, probe.run)):
                message = (
                    f"{relations[bound][0].choice} insists on {bound}, but ensure does not. A contract "
                    f"created without it lets this choice pass with an empty {evidence}."
                )
                key = f"this.{str(bound).split()[0]}"
                yield Suspicion("warning", message, f"this.{bound}", partial(passes, False), key)
