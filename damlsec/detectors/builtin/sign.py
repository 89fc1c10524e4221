"""The detector `sign`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from certs.terms import EQ, Bool, all_, and_, lt, not_, or_, subterms
from damlsec.claims.assets import Holding, change, same_purse
from damlsec.claims.paths import Path, show_path, written
from damlsec.detectors.findings import Severity
from damlsec.detectors.probes import Probe
from damlsec.detectors.ranges import goes_on_negative, is_negative, is_quantity, unbounded
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.suspicions import Suspicion, detector, gravest_first
from damlsec.detectors.triage import Trait
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.evidence import is_amount
from damlsec.drafting.assets.flows import Place
from damlsec.drafting.queries import apart, keep
from damlsec.engine.values.data import Segments, Value, units
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import any_of, flat_map, non_empty
from damlsec.lf.syntax import Name

Uses = dict[Field, dict[Place, list[Field]]]


def _lacks_issuer(run: Run, h: Holding) -> Bool:
    return apart(h.issuers, run.controllers)


def _binds_others(run: Run, h: Holding) -> Bool:
    return or_(_lacks_issuer(run, h), not_(subset(h.contract.signatories, run.controllers)))


def _profits(field: Field, run: Run) -> Bool:
    """Whether there is then more value than before, or an owner who does not act has less."""
    scene = run.scene

    def grows(h: Holding) -> Bool:
        return and_(_lacks_issuer(run, h), lt(0, scene.supply_change(h)))

    def shrinks(h: Holding) -> Bool:
        own = change(scene.moved[scene.asset(h)], partial(same_purse, h), signed=True)
        return all_([non_empty(h.owners), apart(h.owners + h.issuers, run.controllers), lt(own, 0)])

    return and_(
        is_negative(field, run), or_(scene.any_given(grows), any_of(scene.taken + scene.given, shrinks))
    )


def _written(run: Run, places: list[Place]) -> Segments:
    """The numbers at these places of new contracts that an absent party signs."""
    signed = keep(run.created, lambda contract: not_(subset(contract.signatories, run.controllers)))
    return tuple(
        [
            n
            for name, path in places
            for n in flat_map(of_template(signed, name), partial(run.at, paths=[path]))
        ]
    )


def _overpays(field: Field, places: list[Place], wholes: list[Field], run: Run) -> Bool:
    """A part is negative, and so another is more than the whole."""

    def exceeds(number: Value) -> Bool:
        return all_([and_(lt(0, run.total(whole)), lt(run.total(whole), units(number))) for whole in wholes])

    return and_(is_negative(field, run), any_of(_written(run, places), exceeds))


def _records(field: Field, places: list[Place], run: Run) -> Bool:
    return and_(is_negative(field, run), any_of(_written(run, places), lambda n: lt(units(n), 0)))


def _uses(probe: Probe) -> Uses:
    """For each number, the places of new contracts that it goes to, and all that goes there with it."""
    found: Uses = {}
    for contract in probe.created:
        assert contract.template is not None
        for leaf, numbers in probe.numbers(contract):
            terms = [field for number in numbers for field in probe.addends(number) if field.is_number]
            for field in terms:
                found.setdefault(field, {}).setdefault((contract.template, leaf.path), terms)
    return found


def _sum_with(probe: Probe, field: Field) -> tuple[list[Field], list[Field]]:
    """The arguments that a guard adds to this one, and the stored numbers that it holds their sum against."""
    for atom, fields in probe.comparisons:
        signs = {
            f: factor > 0
            for term, factor in zip(atom.args, atom.data[0], strict=True)
            for f in probe.copied(term)
        }
        parts = [
            f for f, side in signs.items() if side is signs.get(field) and f != field and not f.is_stored
        ]
        if parts and (wholes := [f for f in fields if f.is_number and f.is_stored]):
            return parts, wholes
    return [], []


def _numbers_at(probe: Probe, name: Name, path: Path) -> Segments:
    return tuple([number for c in probe.created if c.template == name for number in written(c.payload, path)])


def _is_named_signed(probe: Probe, field: Field) -> bool:
    return vocabulary.mentions(vocabulary.SIGNED - {"rate"}, field.label, vocabulary.verb(probe.entry))


def _gains(probe: Probe, field: Field, uses: Uses) -> Iterator[Suspicion]:
    found = partial(_found, "note" if _is_named_signed(probe, field) else "error", field)
    parts, wholes = _sum_with(probe, field)
    habits = probe.run.scene.habits
    held = [(name, path) for name, path in uses.get(field, ()) if name in habits.tokens]
    if parts or any(path in habits.holder[name].numbers for name, path in held):
        yield found("moves value the wrong way", partial(_profits, field))
    if paid := [place for part in parts for place in uses.get(part, ())]:
        yield found("lets another part exceed the whole", partial(_overpays, field, paid, wholes))


def _writes(probe: Probe, field: Field, place: Place, terms: list[Field]) -> Iterator[Suspicion]:
    """An issuer may give its holdings any amount, unless an absent party signs them too."""
    (name, path), scene = place, probe.run.scene
    shown, is_token = show_path((name.name, *path)), name in scene.habits.tokens
    is_issued = is_token and probe.cannot(scene.any_given(partial(_binds_others, probe.run)))
    level: Severity = "note" if is_issued or _is_named_signed(probe, field) else "warning"
    is_copy = field in probe.copied(_numbers_at(probe, name, path))
    is_setting = name == probe.entry.template and not is_token and len(field.path) == 1
    if not is_copy and any(f.path == path and f.owner in (name, "this") for f in terms):
        yield _found(level, field, f"changes {shown} the wrong way", partial(is_negative, field), shown)
    elif is_setting and terms == [field] and field.leaf.kind == "NUMERIC":
        yield _found(level, field, f"becomes the new {shown}", partial(is_negative, field), shown)
    elif is_token or field.leaf.kind == "NUMERIC" or is_amount(field.path):
        leaf = probe.facts.leaf(name, path)
        is_plain = len(field.path) == 1 and is_quantity(leaf) and goes_on_negative(probe.facts, name, leaf)
        level = level if (path == scene.habits.holder[name].amount if is_token else is_plain) else "note"
        shows = partial(_records, field, [place])
        yield _found(level, field, f"others then sign a negative {shown}", shows, shown)


def _found(
    level: Severity, field: Field, result: str, shows: Callable[[Run], Bool], cause: str = ""
) -> Suspicion:
    message, fix = f"A negative {field} is accepted, and {result}.", f"Require {field} to be positive."
    return Suspicion(level, message, f"{field} >= 0", shows, cause=cause, fix=fix)


def _of_parts(probe: Probe, field: Field, places: list[Place]) -> Iterator[Suspicion]:
    """The parts of a stored list, where `ensure` checks only their total."""
    paid = [
        (t, path) for t, path in places if t != probe.entry.template and probe.facts.leaf(t, path).is_single
    ]
    checks = [atom for atom in subterms((probe.summary.loaded,)) if atom.op is EQ]
    if paid and any(field in probe.addends(atom) and len(atom.args) > 1 for atom in checks):
        yield Suspicion(
            "warning",
            f"ensure allows a negative {field}, so one part can pay out more than all the parts add up to.",
            f"{field} >= 0",
            partial(_overpays, field, paid, [field]),
            key=str(field),
            allows_negatives=True,
            cause=f"{probe.entry.template}.{field.path[-2:]}",
        )


@detector("sign", "Require the number to be positive, in the choice or in ensure.", Trait.CREATES)
def sign(probe: Probe) -> Iterator[Suspicion]:
    """A negative amount is accepted.

    A negative number reverses a payment, or lets another part of a checked sum exceed the whole. It is an
    error if someone gains, and a warning if it changes a stored number or another party comes to sign it. Or
    `ensure` allows a negative sum that a choice then acts on, or a choice takes more off one than there is.

    It is quiet where a later `ensure` rejects the number. One that is named as a delta is a note.
    """
    uses, found = _uses(probe), list[Suspicion]()
    if not uses:
        return
    compared = {field for _, fields in probe.comparisons for field in fields}
    for field in probe.arguments:
        is_near = len(field.path) <= 2
        is_used = field.is_number and (field in uses or (is_near and field in compared))
        if is_used and probe.can(is_negative(field, probe.run)):
            found += _gains(probe, field, uses)
            places = uses.get(field, {}) if is_near else {}
            found += [each for place, terms in places.items() for each in _writes(probe, field, place, terms)]
    for field in probe.own_fields:
        if field in uses and not field.leaf.is_single:
            found += _of_parts(probe, field, list(uses[field]))
    yield from gravest_first(found)
    yield from unbounded(probe)
