"""A choice as one step of a history, and what must hold before it for something to hold after it.

Steps are numbered as they are added: the counterexample's own command is step 0. Each has its own argument,
time and fresh symbols. Payloads are functions of the id, which all steps share. `template_of` always speaks
of the ledger before the earliest step so far.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from certs.terms import (
    APP,
    EQ,
    Bool,
    Int,
    Scalar,
    Substitution,
    Term,
    all_,
    and_,
    any_,
    app,
    eq,
    implies,
    ite,
    le,
    rebuild,
    subterms,
    symbol,
)
from damlsec.drafting.assets.flows import scalars
from damlsec.drafting.queries import is_consuming
from damlsec.engine.commands.summary import Summary, self_id
from damlsec.engine.core.effects import Create
from damlsec.engine.core.machine import Machine
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger.contracts import stored_payload, template_of
from damlsec.engine.values import measures
from damlsec.engine.values.data import Erased, Repeat
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.merging import slots
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.origins import Source, origin_of
from damlsec.engine.values.sequences import leaves
from damlsec.histories.values import changed
from damlsec.lf.syntax import Name

_OF_ONE_STEP = (Source.ARGUMENT, Source.NOW, Source.FRESH, Source.HAS_KEY, Source.KEY_HOLDER)
_NO_TEMPLATE = 0
_MORE_ITEMS = 2
"""A step may create lists that are this much longer than the bound. The replay tells whether that matters."""


@dataclass(frozen=True, slots=True)
class Need:
    """A step asks whether there is an active contract of this template with this id."""

    id: Int
    template: Name


@dataclass(frozen=True, slots=True)
class Made:
    guard: Bool
    id: Int
    template: Name
    payload: Erased


class Step:
    """`condition` is what the run must meet, in the summary's own terms."""

    def __init__(self, program: Program, summary: Summary, number: int, condition: Bool) -> None:
        self.summary, self.number = summary, number
        self._program, self._world = program, program.world
        self._renamed: dict[Scalar, Scalar] = {}
        self.condition: Bool = self.own(condition)
        self.now: Int = self.own(summary.now)
        self.target: Int | None = None if summary.target is None else self.own(self_id())
        self._links: dict[int, Bool] = {}

    def own(self, value: Scalar) -> Erased:
        """A term of the summary, as this step's. Its symbols take the step's number as an operand."""
        if not self.number or not isinstance(value, Term):
            return value
        done = self._renamed
        for term in subterms((value,), done.__contains__):
            args = [done.get(arg, arg) if isinstance(arg, Term) else arg for arg in term.args]
            if term is self_id() or origin_of(term).source in _OF_ONE_STEP or measures.definition(term):
                old = term.data
                new = symbol(
                    old.name, len(args) + 1, is_bool=old.is_bool, lo=old.lo, hi=old.hi, origin=old.origin
                )
                done[term] = app(new, (self.number, *args))
            else:
                done[term] = rebuild(term, args)
        return done[value]

    def _ledger_id(self, id_: Int) -> Int:
        """A summary gives the contracts that it creates negative ids, which mean nothing to other steps."""
        own = self.own(id_)
        return ite(le(0, own), own, app(symbol("made by", 2, lo=0), (self.number, own)))

    def value(self, value: Erased) -> Erased:
        return changed(value, self.own, self._ledger_id)

    @cached_property
    def needs(self) -> list[Need]:
        world, asked = self._world, template_of(0).data
        by_tag = {world.tag(name): name for name in (*world.templates, self.summary.entry.template)}
        tests = [term for term in subterms((self.condition,)) if term.op is EQ and len(term.args) == 1]
        return [
            Need(test.args[0].args[0], by_tag[test.data[1]])
            for test in tests
            if test.args[0].data is asked and test.data[1] in by_tag
        ]

    @cached_property
    def made(self) -> list[Made]:
        """In the order of their creation."""
        creates = [(guard, n.contract) for guard, n in slots(self.summary.actions) if type(n) is Create]
        return [
            Made(self.own(guard), self._ledger_id(each.id.id), each.template, self.value(each.payload))
            for guard, each in creates
            if each.template
        ]

    @cached_property
    def made_in_loops(self) -> set[int]:
        """The tags of the templates that it creates any number of. `made` lacks those contracts."""
        loops = tuple([item for _, item in slots(self.summary.actions) if type(item) is Repeat])
        made = [node.contract.template for node in leaves(loops) if type(node) is Create]
        return {self._world.tag(name) for name in made if name}

    @cached_property
    def _consumed(self) -> list[tuple[Bool, Int]]:
        ends = [(guard, n) for guard, n in slots(self.summary.actions) if is_consuming(n)]
        return [(self.own(guard), self._ledger_id(node.contract.id.id)) for guard, node in ends]

    @cached_property
    def has_new_ids(self) -> Bool:
        """That no two contracts that steps create share an id, and that none was there at the start."""
        creator, place = symbol("step that made", 1), symbol("place in its step", 1)
        return all_(
            [
                fact
                for position, each in enumerate(self.made)
                for fact in (
                    eq(app(creator, (each.id,)), self.number),
                    eq(app(place, (each.id,)), position),
                    eq(template_of(each.id), _NO_TEMPLATE),
                )
            ]
        )

    def _link(self, position: int) -> Bool:
        """That later steps find a new contract's payload under its id."""
        if position not in self._links:
            each, bound = self.made[position], self.summary.bound
            m = Machine(self._program, bound=None if bound is None else bound + _MORE_ITEMS)
            stored = stored_payload(m, each.template, each.id)
            with naming(f"history/{self.number}/{position}/"):
                self._links[position] = implies(each.guard, equal(stored, each.payload))
        return self._links[position]

    def _template_after(self, id_: Int) -> Int:
        tag: Int = template_of(id_)
        for each in self.made:
            tag = ite(and_(each.guard, eq(id_, each.id)), self._world.tag(each.template), tag)
        is_gone = any_([and_(guard, eq(id_, other)) for guard, other in self._consumed])
        return ite(is_gone, _NO_TEMPLATE, tag)

    def may_depend_on(self, other: Step) -> bool:
        """Whether it may matter that this step comes after the other, and not before."""
        tag = self._world.tag
        made, ended = {tag(each.template) for each in other.made}, {tag(name) for name in self._ends}
        return (
            any(tag(need.template) in made for need in self.needs)
            or any(tag(need.template) in ended for need in other.needs)
            or (self._reads_time and other._reads_time)
        )

    @cached_property
    def _ends(self) -> set[Name]:
        return {node.contract.template for node in leaves(self.summary.actions) if is_consuming(node)}

    @cached_property
    def _reads_time(self) -> bool:
        stored = [term for each in self.made for term in scalars(each.payload) if isinstance(term, Term)]
        return any(term is self.now for term in subterms([self.condition, *stored]))

    def makes_any(self, needs: Iterable[Need]) -> Bool:
        tag = self._world.tag
        pairs = [(n, each) for n in needs for each in self.made if tag(each.template) == tag(n.template)]
        return any_([and_(each.guard, eq(each.id, need.id)) for need, each in pairs])

    def before(self, after: Bool, needs: Sequence[Need]) -> Bool:
        """That this step succeeds, and that `after` then holds. `needs` are those of the later steps."""
        asked = template_of(0).data
        lookups = [term for term in subterms((after,)) if term.op is APP and term.data is asked]
        moved = Substitution({term: self._template_after(term.args[0]) for term in lookups})(after)
        wanted = {self._world.tag(need.template) for need in needs}
        links = [
            self._link(n) for n, each in enumerate(self.made) if self._world.tag(each.template) in wanted
        ]
        return all_([moved, self.condition, *links])
