"""The limits that a template's choices check, and the choices that get round them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from certs.terms import (
    DIV,
    ROUND,
    Bool,
    Int,
    Substitution,
    Term,
    all_,
    and_,
    any_,
    le,
    linear,
    lt,
    mul,
    not_,
    or_,
    sub,
    subterms,
)
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.states import State
from damlsec.detectors.suspicions import Suspicion
from damlsec.detectors.triage import TIMES
from damlsec.detectors.uses import are_peers, own_choices
from damlsec.drafting.harms.reading import inputs
from damlsec.drafting.queries import apart
from damlsec.engine.core.effects import Contract
from damlsec.engine.ledger.actions import now
from damlsec.engine.values.sequences import all_of, any_of, non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry


def _signs(probe: Probe, excess: Int) -> dict[Field, int]:
    """For each single field of the contract, 1 if a rise in it brings a check nearer to failing, or -1."""
    return {
        field: 1 if factor > 0 else -1
        for term, factor in linear(excess)[0].items()
        for field in probe.addends(term)
        if field.owner == "this" and field.leaf.is_single
    }


@dataclass(frozen=True, slots=True)
class Limit:
    """What a check of `keeper` says of the contract alone, as if nothing were asked for: `excess <= 0`.

    Unless it `looks_ahead` to what is asked for, the check may be a mere trigger that is meant to be undone.
    """

    keeper: Entry
    excess: Int
    parts: tuple[tuple[Term, Field, int], ...]
    looks_ahead: bool

    def __str__(self) -> str:
        sides = [" and ".join([str(f) for _, f, sign in self.parts if sign == side]) for side in (1, -1)]
        return f"{sides[0]} within the limit from {sides[1]}"

    def holds(self, contract: Contract) -> Bool:
        values = {term: terms_at(contract.payload, field.leaf)[0] for term, field, _ in self.parts}
        return le(Substitution(values)(self.excess), 0)

    def is_strained(self, run: Run) -> Bool:
        return and_(run.is_replaced, any_([lt(0, mul(run.rise(f), sign)) for _, f, sign in self.parts]))

    def breaks(self, run: Run) -> Bool:
        is_free = self.looks_ahead or and_(run.yields, not_(non_empty(run.consumed)))
        is_over = not_(all_of(run.successors, self.holds))
        return all_([self.is_strained(run), self.holds(run.this), is_over, is_free, non_empty(run.lent)])


def _limits_of(probe: Probe) -> Iterator[Limit]:
    for excess in probe.upper_bounds:
        fields = {term: probe.origins.get(term) for term in inputs(excess)}
        if not all(field and field.is_number for field in fields.values()):
            continue
        asked = [term for term, field in fields.items() if field and field.owner != "this"]
        rest = Substitution(dict.fromkeys(asked, 0))(excess)
        signs, terms = _signs(probe, rest), inputs(rest)
        divides = any(t.op in (DIV, ROUND) and isinstance(t.args[1], Term) for t in subterms([rest]))
        parts = [(term, field, signs[field]) for term, field in probe.origins.items() if field in signs]
        if len(parts) == len(terms) and len(set(signs.values())) == 2 and not divides:
            limit = Limit(probe.entry, rest, tuple(parts), bool(asked))
            if probe.can(limit.is_strained(probe.run), probe.is_sane):
                yield limit


@fact
def _limits(facts: Facts, template: Name) -> list[Limit]:
    """Those that look ahead come first."""
    found = [limit for probe in own_choices(facts, template) for limit in _limits_of(probe)]
    return sorted(found, key=lambda limit: not limit.looks_ahead)


def exceeded(probe: Probe) -> Iterator[Suspicion]:
    """The same party's choice checks too little: the old state, each item alone, or nothing."""
    if not probe.run.successors or all(f.owner == "this" for f in probe.mentioned(probe.new_numbers)):
        return
    for limit in _limits(probe.facts, probe.entry.template):
        if are_peers(probe.facts, limit.keeper, probe.entry):
            who = "it" if limit.keeper == probe.entry else limit.keeper.choice
            yield Suspicion(
                "warning",
                f"The choice does not keep {limit}, though {who} checks that limit.",
                f"the new contract has {limit}",
                limit.breaks,
                key="limit",
                fix="Check the limit on the contract that the choice creates.",
            )


@fact
def _debts(facts: Facts, template: Name) -> dict[Field, Entry]:
    """The numbers that one choice raises as it pays out, and another lowers as it is paid."""
    lending: dict[Field, Entry] = {}
    repaid: set[Field] = set()
    for probe in own_choices(facts, template):
        run = probe.run
        for field in filter(probe.changes, probe.own_numbers):
            if probe.can(run.pays_out, not_(run.takes_in), lt(0, run.rise(field))):
                lending[field] = probe.entry
            elif probe.can(run.takes_in, run.is_replaced, lt(run.rise(field), 0)):
                repaid.add(field)
    return {field: entry for field, entry in lending.items() if field in repaid}


def _walks_away(debt: Field, run: Run) -> Bool:
    return all_([run.ends, non_empty(run.lent), lt(0, run.total(debt)), not_(run.takes_in)])


def _seizes(limit: Limit, run: Run) -> Bool:
    is_outsider = apart(run.controllers, run.this.signatories)
    return all_([run.takes_in, run.pays_out, is_outsider, limit.holds(run.this)])


def debts(probe: Probe) -> Iterator[Suspicion]:
    """The debtor ends the contract with the debt unpaid, or another party liquidates a sound one."""
    facts, name = probe.facts, probe.entry.template
    if probe.run.consumes_this is False:
        return
    for debt, lender in _debts(facts, name).items():
        if are_peers(facts, lender, probe.entry):
            if debt not in probe.checked + probe.carried:
                yield Suspicion(
                    "warning",
                    f"The choice ends the {name.name} while {debt} is owed for what {lender.choice} paid.",
                    f"{debt} == 0",
                    partial(_walks_away, debt),
                    key=str(debt),
                    fix=f"Require {debt} to be zero, or take it off what is paid.",
                )
            continue
        for limit in [
            each for each in _limits(facts, name) if each.keeper == lender and not probe.reads_time
        ]:
            cover = [field for _, field, sign in limit.parts if sign < 0]
            is_tested = any(debt in fields and set(cover) & set(fields) for _, fields in probe.comparisons)
            if set(cover) & set(probe.addends_of(probe.amounts)) and not is_tested:
                yield Suspicion(
                    "warning",
                    f"Another party can pay off {debt} and take the cover, with {limit}.",
                    f"{debt} is over its limit",
                    partial(_seizes, limit),
                    key=str(debt),
                    fix=f"Require {debt} to be over its limit.",
                )


@fact
def _restraints(facts: Facts, template: Name) -> dict[tuple[Field, int, bool], Entry]:
    """The fields that hold a choice back, each with its sign and whether the choice waits for just that time.

    A number that the choice only hands on is a term of the deal, and a holding's amount is no mere limit.
    """
    found: dict[tuple[Field, int, bool], Entry] = {}
    holder = facts.holders.get(template)
    for probe in [each for each in own_choices(facts, template) if each.run.yields is not False]:
        for excess in probe.upper_bounds:
            is_timed, signs = now() in subterms([excess]), _signs(probe, excess)
            is_asked = any(not field.is_stored for field in probe.addends(excess))
            for field, sign in signs.items():
                if field.leaf.kind in TIMES:
                    is_held_back = is_timed
                elif sign > 0:
                    is_held_back = probe.changes(field) or field not in probe.carried
                else:
                    is_held_back = is_asked and not (holder and field.path == holder.amount)
                is_term = is_timed and sign > 0 and len(signs) == 1 and not linear(excess)[1]
                if is_held_back:
                    found.setdefault((field, sign, is_term and field.leaf.kind in TIMES), probe.entry)
    return found


def _loosens(field: Field, sign: int, is_term: bool, run: Run) -> Bool:
    if field.is_number:
        is_looser = lt(mul(run.rise(field), sign), 0)
    else:
        old = run.total(field)
        is_moved = any_of(
            run.successors, lambda c: lt(mul(sub(terms_at(c.payload, field.leaf)[0], old), sign), 0)
        )
        is_ahead = State(field.leaf, "ahead").holds(run, run.this)
        is_looser = and_(is_moved, is_ahead if is_term else or_(sign < 0, not_(is_ahead)))
    return all_([run.is_replaced, is_looser, non_empty(run.lent), not_(or_(run.yields, non_empty(run.used)))])


def loosened(probe: Probe) -> Iterator[Suspicion]:
    """The party whom a time, a tally or a limit holds back can move it, for nothing and at any time."""
    facts, name = probe.facts, probe.entry.template
    is_named = bool(probe.actors) and all(actor.is_stored for actor in probe.actors)
    if not is_named or probe.reads_time or not probe.run.successors or probe.run.yields is True:
        return
    for (field, sign, is_term), entry in _restraints(facts, name).items():
        if probe.changes(field) and are_peers(facts, entry, probe.entry):
            way = "lower" if sign > 0 else "raise"
            yield Suspicion(
                "warning",
                f"The party whom {field} holds back in {entry.choice} can {way} it alone.",
                f"the controller cannot {way} {field}",
                partial(_loosens, field, sign, is_term),
                key=f"loosened {field}",
                fix=f"Keep {field}, or make the other signatory a controller.",
            )
