"""Whether a mutant of a choice is a bug, and of which kind. No detector has a say in it.

Each rule gives a formula over the runs of both versions. The mutant is a bug of that kind if a run that meets
the formula replays as the rule says.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from certs.terms import APP, EQ, LE, Term, all_, and_, any_, conjuncts, eq, lt, not_, subterms
from damlsec.claims.paths import NUMBERS, leaves_of, select, template_leaves
from damlsec.drafting.assets.flows import scalars
from damlsec.drafting.queries import is_consuming
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import self_id
from damlsec.engine.core.effects import Create, is_write, nodes
from damlsec.engine.core.failures import Cause
from damlsec.engine.values.data import MAX_DATE, MAX_INT64, MAX_NUMERIC, MAX_TIME, units
from damlsec.engine.values.ordering import member
from damlsec.engine.values.origins import Aspect, Source, origin_of
from damlsec.engine.values.sequences import all_of, any_of, flat_map, total_of
from damlsec.errors import BadInput
from damlsec.prover.decide import Effort, Unsat, solve
from damlsec.prover.runs.search import Found, find_run

EFFORT = Effort(30_000, False, 1)
_SORTS = {MAX_TIME: "time", MAX_DATE: "time", MAX_NUMERIC: "number", MAX_INT64: "number"}


def _created(run):
    return flat_map(run.actions, lambda node: (node.contract,) if type(node) is Create else ())


def _consumed(run):
    return flat_map(run.actions, lambda node: (node.contract,) if is_consuming(node) else ())


def _stored(run, contracts, kind, label=None):
    def of(contract):
        places = template_leaves(run.world, contract.template) if contract.template else []
        paths = [leaf.path for leaf in places if leaf.kind == kind and label in (None, leaf.path[-1])]
        return tuple([value for path in paths for value in select(contract.payload, path)])

    return flat_map(contracts, of)


def _parts(formulas):
    """The terms down to the inputs, without the ids by which those are reached."""
    above = list(subterms(formulas, lambda term: term.op is APP))
    operands = [*formulas, *[operand for term in above for operand in term.args]]
    return {*above, *[each for each in operands if isinstance(each, Term)]}


def _inputs(atom):
    return [term for term in _parts([atom]) if term.op is APP]


def _atoms(formulas):
    return {
        term for term in _parts(formulas) if term.op in (LE, EQ) or (term.op is APP and term.data.is_bool)
    }


def _reads(atom, controllers):
    """What a test compares, as pairs such as ("this", "time") or ("arg", "controller")."""
    found = set()
    for term in _inputs(atom):
        origin = origin_of(term)
        sort = _SORTS.get(term.hi, "other") if origin.aspect is Aspect.VALUE else "other"
        if origin.source is Source.NOW:
            found.add(("now", "time"))
        elif origin.source is Source.ARGUMENT:
            found.add(("arg", "controller" if term in controllers else sort))
        elif origin.source is Source.PAYLOAD and origin.aspect not in (Aspect.IS_PRESENT, Aspect.LENGTH):
            found.add(("this" if term.args[0] is self_id() else "fetched", sort))
    return found


class Pair:
    """One choice in the original and in the mutant."""

    def __init__(self, old_program, old, new_program, new):
        self._programs, self.old, self.new = (old_program, new_program), old, new

    def never(self, *formulas):
        return isinstance(solve(list(formulas), effort=EFFORT), Unsat)

    def _tests_only_in(self, one, other):
        ours, theirs = set(conjuncts(one.success)), set(conjuncts(other.success))
        atoms = _atoms(ours - theirs) - _atoms(theirs - ours)
        controllers = {each for each in scalars(one.controllers) if isinstance(each, Term)}
        return [(atom, _reads(atom, controllers)) for atom in atoms]

    @cached_property
    def lost(self):
        """The tests that the mutant no longer makes, each with what it reads."""
        return self._tests_only_in(self.old, self.new)

    @cached_property
    def gained(self):
        return self._tests_only_in(self.new, self.old)

    @cached_property
    def newly_allowed(self):
        writes = any_of(self.new.actions, is_write)
        return all_([self.old.loaded, not_(self.old.success), self.new.success, writes])

    @cached_property
    def only_widens(self):
        return self.never(self.old.success, not_(self.new.success))

    def replays(self, formula, as_expected, *, own_actors=False):
        """`as_expected` is given the original's run, or None if it refuses the contracts, and the mutant's.

        The mutant's controllers submit both, so with `own_actors` the original is not asked for authority.
        """
        old_program, new_program = self._programs

        def confirm(scenario):
            try:
                old = replay(old_program, scenario, checks_authority=not own_actors)[-1]
            except BadInput:
                old = None
            return as_expected(old, replay(new_program, scenario)[-1])

        program, summary = (old_program, self.old) if self.new.ok is False else (new_program, self.new)
        return formula is not False and isinstance(
            find_run(program, summary, formula, confirm, EFFORT), Found
        )

    def allows(self, formula=True):
        """A run that writes to the ledger, and that the original refuses."""
        return self.replays(
            and_(self.newly_allowed, formula), lambda old, new: old and not old.success and new.success
        )

    def both_succeed(self, differ):
        def holds(old, new):
            return old is not None and and_(old.success, new.success) and differ(old, new)

        return self.replays(all_([self.old.success, self.new.success, differ(self.old, self.new)]), holds)

    def now_fails_by(self, cause):
        new = self.new
        fails = and_(new.ok, not_(new.authorized)) if cause is Cause.AUTHORITY else new.fails_by([cause])
        return self.replays(
            and_(self.old.success, fails),
            lambda old, new: old and old.ok and new.fails_by([cause]),
            own_actors=True,
        )


def _leaves_active(pair):
    def count(run):
        return total_of(_consumed(run), lambda _: 1)

    return pair.new.success is not False and pair.both_succeed(lambda old, new: lt(count(new), count(old)))


def _changes_total(pair):
    """The original always creates as much of some decimal field as it consumes, and the mutant does not."""

    def is_kept(run, label):
        made, spent = (_stored(run, each, "NUMERIC", label) for each in (_created(run), _consumed(run)))
        return eq(total_of(made, units), total_of(spent, units))

    def breaks(label, _, new):
        return not_(is_kept(new, label))

    old = pair.old
    made = {node.contract.template for node in nodes(old.effects) if type(node) is Create} - {None}
    labels = {
        leaf.path[-1] for name in made for leaf in template_leaves(old.world, name) if leaf.kind == "NUMERIC"
    }
    return pair.new.success is not False and any(
        pair.never(old.success, not_(is_kept(old, label))) and pair.both_succeed(partial(breaks, label))
        for label in sorted(labels)
    )


def _stores_stale_id(pair):
    def is_stale(run):
        ended = flat_map(_consumed(run), lambda contract: (contract.id,))
        return any_of(_stored(run, _created(run), "CONTRACT_ID"), lambda id_: member(id_, ended))

    return (
        pair.new.success is not False
        and pair.never(pair.new.success, not_(is_stale(pair.new)))
        and pair.both_succeed(lambda old, new: and_(is_stale(new), not_(is_stale(old))))
    )


def _allows_negative(pair):
    old = pair.old
    places = leaves_of(old.world, old.world.argument_type(old.entry))
    numbers = [select(old.argument, leaf.path) for leaf in places if leaf.kind in NUMBERS]
    negatives = [any_of(each, lambda number: lt(units(number), 0)) for each in numbers]
    return pair.allows(any_([each for each in negatives if pair.never(old.success, each)]))


def _divides_by_zero(pair):
    """Where the original succeeds or has no such contract. If it aborts there, only the message is new."""
    by_zero = [Cause.DIVISION_BY_ZERO]
    return pair.never(pair.old.fails_by(by_zero)) and pair.replays(
        pair.new.fails_by(by_zero), lambda old, new: (old is None or old.success) and new.fails_by(by_zero)
    )


def _lets_stranger_act(pair):
    """The controller is nobody whom the contract names."""
    new = pair.new
    if new.success is False:
        return False
    named = _stored(new, (new.this,), "PARTY")
    is_stranger = all_of(new.controllers, lambda party: not_(member(party, named)))
    others_acted = any_of(pair.old.controllers, lambda party: not_(member(party, new.controllers)))
    return pair.replays(
        all_([new.success, any_of(new.actions, is_write), is_stranger, others_acted]),
        lambda old, new: old and not old.success and new.success,
    )


def _is_deadline(_, reads):
    return ("now", "time") in reads and bool(reads & {("this", "time"), ("fetched", "time")})


def _is_membership(_, reads):
    return ("arg", "controller") in reads


def _is_binding(atom, reads):
    return atom.op is EQ and any(owner == "fetched" for owner, _ in reads) and not _is_status(atom, reads)


def _is_status(atom, reads):
    """One stored flag, constructor, Optional or text, against a constant."""
    return len(_inputs(atom)) == 1 and reads in ({("this", "other")}, {("fetched", "other")})


def _is_limit(atom, reads):
    return (
        atom.op is LE
        and ("arg", "number") in reads
        and bool(reads & {("this", "number"), ("fetched", "number")})
    )


def _drops(is_such, pair):
    return any(is_such(*test) for test in pair.lost) and pair.only_widens and pair.allows()


def _reverses_deadline(pair):
    return any(_is_deadline(*test) for test in pair.lost) and pair.allows()


def _trusts_callers_time(pair):
    reads_argument = any(
        ("arg", "time") in reads and ("now", "time") not in reads for _, reads in pair.gained
    )
    return reads_argument and _reverses_deadline(pair)


@dataclass(frozen=True)
class Kind:
    """`edits` are the kinds of mutation that may give it."""

    name: str
    edits: tuple[str, ...]
    rule: Callable[[Pair], bool]


_SWAPS = ("variable", "field")
KINDS = (
    Kind("dropped archive", ("archive",), _leaves_active),
    Kind("made nonconsuming", ("consuming",), _leaves_active),
    Kind("doubled archive", ("twice", "consuming"), lambda pair: pair.now_fails_by(Cause.INACTIVE)),
    Kind("changed amount", ("operator", *_SWAPS), _changes_total),
    Kind("stale id stored", _SWAPS, _stores_stale_id),
    Kind("missing authority", ("controller", *_SWAPS), lambda pair: pair.now_fails_by(Cause.AUTHORITY)),
    Kind("controller from the argument", ("caller",), _lets_stranger_act),
    Kind("dropped membership check", ("guard",), partial(_drops, _is_membership)),
    Kind("dropped deadline check", ("guard",), partial(_drops, _is_deadline)),
    Kind("reversed deadline check", ("reversal",), _reverses_deadline),
    Kind("time from the argument", _SWAPS, _trusts_callers_time),
    Kind("dropped check on a fetched contract", ("guard",), partial(_drops, _is_binding)),
    Kind("dropped status check", ("guard",), partial(_drops, _is_status)),
    Kind("dropped limit check", ("guard",), partial(_drops, _is_limit)),
    Kind("dropped sign check", ("guard", "ensure"), lambda pair: pair.only_widens and _allows_negative(pair)),
    Kind("dropped zero check", ("guard", "ensure"), _divides_by_zero),
)
"""A mutant is of the first kind whose rule it meets."""
