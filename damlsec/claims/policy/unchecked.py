"""That unchecked fields affect no signatory, controller, key, guard or amount.

The claim compares a run with the same command on contracts whose unchecked fields are anything else. A
value that the evaluator does not compute might depend on them, so it may differ too.
"""

from __future__ import annotations

from collections.abc import Iterator

from certs.terms import APP, Bool, Substitution, Symbol, Term, implies, subterms
from damlsec.claims.paths import Path, field_of
from damlsec.claims.policy.counting import starts
from damlsec.claims.policy.holders import Holders
from damlsec.engine.commands.summary import Mode, Summary
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, Lookup, nodes
from damlsec.engine.values import measures
from damlsec.engine.values.data import ContractId, Erased, Lazy, Node, Repeat, Segments, Value, When
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.origins import Member, Source, origin_of
from damlsec.engine.values.rewriting import parts
from damlsec.lf.world import CREATE

_UNCOMPUTED = (Source.FRESH, Source.RESULT)


def _contracts(summary: Summary) -> list[Contract]:
    found = [node.contract for node in nodes(summary.effects) if type(node) in (Create, Exercise, Fetch)]
    return [contract for contract in found if contract.template is not None]


def meets_unchecked(holders: Holders, summary: Summary) -> bool:
    """Whether a run may come across a contract that has an unchecked field."""
    return any(c.template and holders.counting(c.template).unchecked for c in _contracts(summary))


class _Influence:
    """Tells which terms may depend on an unchecked field."""

    def __init__(self, holders: Holders, summary: Summary) -> None:
        world = holders.world
        self._places: dict[tuple[Source, str], list[Path]] = {
            (Source.PAYLOAD, world.lineage(each.template)): holders.counting(each.template).unchecked
            for asset in holders.countings
            for each in asset
        }
        if summary.entry.choice == CREATE:
            self._places[Source.ARGUMENT, ""] = holders.counting(summary.entry.template).unchecked
        self._symbols: dict[Symbol, bool] = {}

    def is_source(self, term: Term) -> bool:
        """Whether its symbol is influenced, whatever its operands are."""
        if term.op is not APP:
            return False
        if term.data not in self._symbols:
            origin, meaning = origin_of(term), measures.definition(term)
            labels = tuple([step.label for step in origin.path if isinstance(step, Member)])
            is_field = any(
                starts(labels, slot) for slot in self._places.get((origin.source, origin.subject), ())
            )
            in_body = meaning is not None and any(map(self.is_source, subterms(meaning.bodies)))
            self._symbols[term.data] = is_field or in_body or origin.source in _UNCOMPUTED
        return self._symbols[term.data]

    def reaches(self, value: Value) -> bool:
        if isinstance(value, Term):
            return any(map(self.is_source, subterms((value,))))
        if type(value) is ContractId:
            return self.reaches(value.id)
        if isinstance(value, Node):
            return type(value) is Lazy or any(map(self.reaches, parts(value)))
        return type(value) is tuple and any(map(self.reaches, value))


def _checked(holders: Holders, effects: Segments) -> Iterator[Value]:
    """Whether and how often each action happens, and all of it that a policy speaks of."""
    for node in effects:
        if type(node) is When:
            yield node.guard
            yield from _checked(holders, node.items)
        elif type(node) is Repeat:
            yield node.lo, node.hi
            yield from _checked(holders, node.body)
        elif type(node) is Lookup:
            yield node.key, node.found
        elif type(node) is Create and node.contract.template is not None:
            counting, contract = holders.counting(node.contract.template), node.contract
            yield contract.signatories, contract.key, contract.maintainers
            yield from _fields_but(contract.payload, counting.unchecked)
        elif type(node) in (Exercise, Fetch):
            yield node.contract.id, getattr(node, "controllers", ())
        yield from _checked(holders, getattr(node, "children", ()))


def _fields_but(value: Erased, aside: list[Path]) -> Iterator[Value]:
    if not aside:
        yield value
    elif () not in aside:
        for label in value.layout.labels:
            yield from _fields_but(
                field_of(value, (label,)), [path[1:] for path in aside if path[0] == label]
            )


def affect_nothing(holders: Holders, summary: Summary) -> Bool:
    """One run cannot show an influence, so only a cut summary can break this."""
    if summary.mode is not Mode.CUT or not meets_unchecked(holders, summary):
        return True
    influence = _Influence(holders, summary)
    if any(map(influence.reaches, _checked(holders, summary.effects))):
        return implies(summary.success, False)
    sources = [term for term in subterms((summary.success,)) if influence.is_source(term)]
    otherwise = Substitution({term: fresh("otherwise", is_bool=term.is_bool) for term in sources})
    return implies(summary.success, otherwise(summary.success))
