"""A choice at one bound, ready for questions: where its terms come from, and which runs it has."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

from certs.terms import (
    APP,
    DIV,
    EQ,
    ITE,
    LE,
    ROUND,
    Bool,
    Int,
    Scalar,
    Term,
    all_,
    conjuncts,
    eq,
    le,
    mul,
    not_,
    subterms,
    weighted,
)
from damlsec.claims.paths import NUMBERS, Leaf, Path, leaves_of, show_path, written
from damlsec.detectors.runs import Field, Owner, Run
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import alternatives, scalars
from damlsec.drafting.harms.scene import template
from damlsec.drafting.queries import is_consuming
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, nodes
from damlsec.engine.core.failures import Cause
from damlsec.engine.ledger.actions import now
from damlsec.engine.values.data import MIN_TIME, ContractId, Value, Variant, units
from damlsec.engine.values.origins import Source, origin_of
from damlsec.engine.values.rewriting import terms_in
from damlsec.engine.values.sequences import leaves, non_empty
from damlsec.prover.decide import GaveUp, Outcome, Sat, Unsat
from damlsec.prover.runs.models import ModelSearch

if TYPE_CHECKING:
    from damlsec.detectors.facts import Facts

_FEW_ACTIONS = 16


def terms_at(value: Value, leaf: Leaf) -> list[Any]:
    """The scalars at a place, whatever their guards."""
    found = [each.tag if type(each) is Variant else each for each in written(value, leaf.path)]
    return [each.id if type(each) is ContractId else units(each) for each in found]


def is_range_check(term: Term) -> bool:
    return term.op is LE and abs(term.data[1]) >= abs(MIN_TIME) // 2


def differ(pairs: Iterable[tuple[Term, Term]]) -> Bool:
    return all_([not_(eq(*pair)) for pair in pairs])


class Probe:
    """`doubts` counts the questions that the provers could not answer.

    What is read off the terms is shared by all the probes of a summary. Each has its own prover, so that no
    answer depends on which choices a process has seen before.
    """

    __slots__ = ("__dict__", "_has_beaten_solvers", "_searches", "doubts", "is_last")

    def __init__(self, facts: Facts, summary: Summary) -> None:
        self.__dict__ = facts.memory.setdefault((Probe, summary.entry, summary.bound), {})
        if not self.__dict__:
            self.facts, self.summary, self.entry = facts, summary, summary.entry
            self.world, self.run = facts.world, Run(facts.plan, summary)
            self._sources: dict[Term, frozenset[Term]] = {}
        self.is_last = summary.bound == facts.options.bound
        self.doubts = 0
        self._has_beaten_solvers = False
        """The choice is then incomplete anyway, and more questions of theirs would only run out of time."""
        self._searches: dict[bool, ModelSearch] = {}

    def is_named(self, role: vocabulary.Words) -> bool:
        """Whether the choice's name has one of some words. In `Reject_Offer` the first is no prefix."""
        choice, owner = self.entry.choice, str(self.entry.interface or self.entry.template)
        is_prefix = vocabulary.mentions(frozenset(vocabulary.words(owner)), choice.split("_")[0])
        return vocabulary.mentions(role, vocabulary.verb(self.entry) if is_prefix else choice)

    @cached_property
    def is_exit(self) -> bool:
        return self.is_named(vocabulary.EXIT)

    # Where terms come from

    @cached_property
    def nodes(self) -> list[Any]:
        """The actions below the root as they are written, whatever their guards."""
        return list(nodes(self.run.children))

    @cached_property
    def created(self) -> list[Contract]:
        return [node.contract for node in self.nodes if type(node) is Create]

    @cached_property
    def used(self) -> list[Contract]:
        return list({(c.template, c.id.id): c for c in leaves(self.run.used)}.values())

    @cached_property
    def own_nodes(self) -> list[Any]:
        """What the choice's own code does, as against the choices that it exercises."""
        return [node for node in leaves(self.run.children) if type(node) in (Create, Exercise, Fetch)]

    @cached_property
    def made(self) -> list[Contract]:
        """What the choice's own code creates."""
        return [node.contract for node in self.own_nodes if type(node) is Create]

    @cached_property
    def wrought(self) -> list[Contract]:
        """That, and what it has other choices create, unless it is a library's template in a large choice."""
        is_small, packages = len(self.nodes) <= _FEW_ACTIONS, self.facts.packages
        return [c for c in self.created if is_small or template(c).package in packages or c in self.made]

    @cached_property
    def gone(self) -> set[Scalar]:
        """The ids that it may consume."""
        return {node.contract.id.id for node in nodes(self.summary.effects) if is_consuming(node)}

    @cached_property
    def actors(self) -> list[Field]:
        return self.copied(self.run.controllers)

    @cached_property
    def carried(self) -> list[Field]:
        """The fields that the new contracts depend on."""
        return self.mentioned(terms_in(tuple([contract.payload for contract in self.created])))

    @cached_property
    def arguments(self) -> list[Field]:
        return [Field("arg", leaf) for leaf in leaves_of(self.world, self.world.argument_type(self.entry))]

    @cached_property
    def own_fields(self) -> list[Field]:
        return [Field("this", leaf) for leaf in self.facts.leaves(self.entry.template)]

    @cached_property
    def own_numbers(self) -> list[Field]:
        """Those that are in no list, map or optional."""
        return [field for field in self.own_fields if field.is_number and field.leaf.is_single]

    @cached_property
    def roles(self) -> list[Field]:
        """The contract's parties that are in no list, map or optional."""
        return [field for field in self.own_fields if field.leaf.kind == "PARTY" and field.leaf.is_single]

    @cached_property
    def origins(self) -> dict[Term, Field]:
        """The field that each input stands for."""
        sources: list[tuple[Owner, Value, list[Leaf]]] = [
            *[(c.template, c.payload, self.facts.leaves(c.template)) for c in self.used if c.template],
            ("this", self.run.this.payload, self.facts.leaves(self.entry.template)),
            ("arg", self.summary.argument, [field.leaf for field in self.arguments]),
        ]
        return {
            term: Field(owner, leaf)
            for owner, value, places in sources
            for leaf in places
            for scalar in terms_at(value, leaf)
            for term in alternatives(scalar)
            if isinstance(term, Term) and term.op is APP
        }

    def copied(self, value: Value) -> list[Field]:
        """The fields that a value may hold unchanged."""
        terms = [term for scalar in scalars(value) for term in alternatives(scalar)]
        return list(dict.fromkeys([self.origins[term] for term in terms if term in self.origins]))

    def mentioned(
        self, values: Iterable[Any], skips: Callable[[Term], bool] = lambda _: False
    ) -> list[Field]:
        """The fields that terms depend on, leaving out the ids by which those fields are reached."""
        found: dict[Field, None] = {}

        def is_end(term: Term) -> bool:
            if term in self.origins and not skips(term):
                found[self.origins[term]] = None
            return term in self.origins or skips(term)

        for _ in subterms(values, is_end):
            pass
        return list(found)

    def qualified(self, field: Field) -> str:
        """A name for a stored field that is the same in every choice."""
        return f"{self.entry.template if field.owner == 'this' else field.owner}.{show_path(field.path)}"

    def numbers(self, contract: Contract) -> Iterator[tuple[Leaf, list[Any]]]:
        return ((leaf, terms_at(contract.payload, leaf)) for leaf in self.run.leaves(contract, *NUMBERS))

    @cached_property
    def new_numbers(self) -> list[Scalar]:
        return [n for contract in self.created for _, found in self.numbers(contract) for n in found]

    @cached_property
    def handed(self) -> list[Field]:
        """The fields that the numbers in new contracts of other templates are computed from."""
        others = [new for new in self.created if new.template != self.entry.template]
        return self.addends_of([n for new in others for _, found in self.numbers(new) for n in found])

    @cached_property
    def amounts(self) -> list[Scalar]:
        """Those of the holdings that the choice creates."""
        return [h.amount for moved in self.run.moved.values() for h in leaves(moved) if h.sign > 0]

    @cached_property
    def terms(self) -> list[Term]:
        """All that decides whether the choice succeeds and what it creates."""
        payloads = [s for contract in self.created for s in scalars(contract.payload) if isinstance(s, Term)]
        return list(subterms([self.summary.success, *guards(self.summary.effects), *payloads]))

    @cached_property
    def comparisons(self) -> list[tuple[Term, list[Field]]]:
        """Each comparison that the choice makes, with the fields that it depends on directly."""
        loading = set(subterms((self.summary.loaded,)))
        atoms = [t for t in self.terms if t.op in (LE, EQ) and t not in loading and not is_range_check(t)]
        return [(atom, self.addends(atom)) for atom in atoms]

    @cached_property
    def checked(self) -> list[Field]:
        """The fields that its guards and branches read. Arithmetic that may fail does not count."""
        given = set(conjuncts(self.summary.loaded))
        given |= {eq(term.args[1], 0) for term in self.terms if term.op in (DIV, ROUND)}
        roots = [self.summary.ok, *guards(self.summary.effects)]
        return self.mentioned(roots, lambda term: term in given or is_range_check(term))

    @cached_property
    def _tested(self) -> set[Path]:
        given = set(conjuncts(self.summary.loaded))
        terms = subterms([self.summary.ok, *guards(self.summary.effects)], given.__contains__)
        return {origin_of(t).outer_labels for t in terms if origin_of(t).source is Source.PAYLOAD}

    def tests(self, field: Field) -> bool:
        """Whether a guard or a branch looks at a stored field of this name, if only at a list's length."""
        return field.leaf.field in self._tested

    @cached_property
    def is_full(self) -> Bool:
        """That no list of ids or numbers in the argument is empty."""
        fields = [f for f in self.arguments if f.is_number or f.leaf.kind == "CONTRACT_ID"]
        lists = [field for field in fields if len(field.leaf.field) == 1 and len(field.path) <= 2]
        return all_([non_empty(self.run.values(field)) for field in lists])

    @cached_property
    def upper_bounds(self) -> list[Int]:
        """Sums of its contract's fields and others that it checks to be at most zero, or below zero."""
        asserted, found, fresh = set(conjuncts(self.summary.ok)), [], Probe(self.facts, self.summary)
        for atom, fields in self.comparisons:
            if atom.op is not LE or all(field.owner != "this" for field in fields):
                continue
            factors, limit = atom.data
            is_for_items = any(not field.is_stored and not field.leaf.is_single for field in fields)
            for sign, holds in ((1, atom), (-1, not_(atom))):
                if holds in asserted or (is_for_items and fresh.cannot(self.is_full, not_(holds))):
                    excess = weighted(zip(atom.args, factors, strict=True), -limit * (abs(limit) > 1))
                    found.append(mul(excess, sign))
        return found

    def at(self, contract: Contract, field: Field) -> list[Any]:
        return terms_at(contract.payload, field.leaf)

    def changes(self, field: Field) -> bool:
        """Whether the code writes anything else into a field of a successor."""
        return self.run.keeps([field]) is not True

    @cached_property
    def reads_time(self) -> bool:
        return now() in subterms((self.summary.success,))

    @cached_property
    def ends_deliberately(self) -> bool:
        """Whether the last thing that can go wrong is an abort that the author wrote."""
        causes = [f.cause for f in leaves(self.summary.failures) if f.cause is not Cause.NOT_FOUND]
        return bool(causes) and causes[-1].is_deliberate

    @cached_property
    def is_sane(self) -> Bool:
        """That no stored decimal is negative and no faucet is on. Either is its signatories' own doing."""
        stored = [(term, self.origins[term]) for term in self.terms if term in self.origins]
        stored = [(term, field) for term, field in stored if field.is_stored]
        flags = [
            term
            for term, f in stored
            if f.leaf.kind == "BOOL" and vocabulary.mentions(vocabulary.FAUCET, f.label)
        ]
        return all_([*map(not_, flags), *[le(0, term) for term, f in stored if f.leaf.kind == "NUMERIC"]])

    @cached_property
    def parties(self) -> list[Term]:
        """Those of the contract and the argument. A controller whom the caller names may be any of them."""
        own = {
            t: f
            for t, f in self.origins.items()
            if f.owner == "this" or (f.owner == "arg" and f not in self.actors)
        }
        return [term for term, field in own.items() if field.leaf.kind == "PARTY" and field.leaf.is_single]

    @cached_property
    def are_strangers(self) -> Bool:
        """That different fields are different parties, unless a chain of comparisons joins them."""
        groups = {term: {term} for term in self.origins}
        for atom in subterms((self.summary.ok,)):
            if atom.op is EQ and len(atom.args) == 2 and all(side in groups for side in atom.args):
                merged = groups[atom.args[0]] | groups[atom.args[1]]
                groups |= dict.fromkeys(merged, merged)
        return differ([(a, b) for a, b in combinations(self.parties, 2) if b not in groups[a]])

    def addends(self, value: Scalar) -> list[Field]:
        """The fields that a number is computed from, leaving out those that only choose a branch."""
        sources, origins = self._sources, self.origins

        def of(term: Scalar) -> frozenset[Term]:
            if not isinstance(term, Term):
                return frozenset()
            if term not in sources:
                operands = () if term.op is APP else term.args[1:] if term.op is ITE else term.args
                sources[term] = frozenset((term,) if term in origins else ()).union(*map(of, operands))
            return sources[term]

        return list(
            dict.fromkeys([origins[term] for term in sorted(of(value), key=self._places.__getitem__)])
        )

    def addends_of(self, values: Iterable[Scalar]) -> list[Field]:
        return list(dict.fromkeys([field for value in values for field in self.addends(value)]))

    @cached_property
    def _places(self) -> dict[Term, int]:
        return {term: place for place, term in enumerate(self.origins)}

    # Which runs there are

    def _ask(self, formula: Bool, fails: bool, exact: bool, is_minor: bool = False) -> Outcome:
        searches, given = self._searches, self.summary.loaded if fails else self.summary.success
        if fails not in searches:
            searches[fails] = ModelSearch(given, self.facts.effort, only_small=True)
        consults = exact and self.summary.bound == 1 and not (is_minor or self._has_beaten_solvers)
        outcome = searches[fails].find(formula, exact=exact, solvers=consults)
        self._has_beaten_solvers |= consults and isinstance(outcome, GaveUp)
        self.doubts += isinstance(outcome, GaveUp) and not is_minor
        return outcome

    def solve(self, formula: Bool, *, fails: bool = False, is_minor: bool = False) -> Outcome:
        """A model of a run with small inputs that meets the formula, and succeeds unless `fails`.

        A question that `is_minor` is not worth the outer solvers' time, nor a doubt.
        """
        return self._ask(formula, fails, True, is_minor)

    def can(self, *formulas: Bool, fails: bool = False) -> bool:
        """Whether there seems to be such a run. Products are not checked, which is quick."""
        return isinstance(self._ask(all_(formulas), fails, False), Sat)

    def cannot(self, *formulas: Bool, fails: bool = False) -> bool:
        return isinstance(self._ask(all_(formulas), fails, False), Unsat)


def guards(effects: Any) -> Iterator[Bool]:
    for item in effects:
        yield getattr(item, "guard", True)
        yield from guards(getattr(item, "items", None) or getattr(item, "children", ()))
