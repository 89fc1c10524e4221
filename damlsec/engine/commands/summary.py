"""All the runs of a choice, as terms over its inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any

from certs.terms import Bool, Int, Term, and_, app, symbol
from damlsec.engine.core.effects import Contract, Create, Exercise, flatten
from damlsec.engine.core.failures import Cause, Failure, Failures
from damlsec.engine.core.machine import Descent, Dispatch, Machine, Outcome
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program, evaluating
from damlsec.engine.ledger import actions, interfaces, keys
from damlsec.engine.ledger.loading import with_contract
from damlsec.engine.loops.identities import each_once
from damlsec.engine.values.data import UNIT, ContractId, Erased, Lazy, Opaque, Segments
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.inputs import Inputs
from damlsec.engine.values.merging import slots
from damlsec.engine.values.origins import Origin, Source
from damlsec.engine.values.sequences import any_of, leaves
from damlsec.lf.syntax import Expr, Name
from damlsec.lf.world import CALL, CAN, CREATE, Entry, World


class Mode(Enum):
    """Which runs a summary stands for."""

    CONCRETE = "one run, on constants"
    BOUNDED = "the runs whose lists have at most some number of items"
    CUT = "every run"


@dataclass(frozen=True, eq=False)
class Summary:
    """All the runs of one command: an exercise on a contract from before the transaction, or a create.

    Every real run fits it under some value of its fresh symbols. A concrete run is a summary whose terms
    are constants.

    `ok` is that the command succeeds with authority checks off, and `authorized` that those all pass.
    `effects` and `result` mean something only where `ok` holds. `this` is the contract exercised or
    created, and None if there can be none. The `controllers` of a create are its signatories.
    """

    entry: Entry
    bound: int | None
    this: Contract | None
    argument: Erased
    controllers: Segments
    result: Erased
    now: Int
    loaded: Bool
    """That `this` is an active contract which this version of its template can read."""
    ok: Bool
    authorized: Bool
    effects: Segments
    failures: Failures
    descents: tuple[Descent, ...] = ()
    skipped: frozenset[Expr | None] = frozenset()
    """The recursions that were cut and the functions that were skipped. With neither, every run ends."""
    unseen: tuple[Term | Lazy | Opaque, ...] = ()
    """The terms, lazy and opaque values that skipped functions were given. Their results do not show them."""
    before: Store | None = None
    params: Any = None
    """The ledger that a replayed run started from, and its scenario's values for a rule's parameters."""
    target: ContractId | None = None
    """The id that the command exercises."""
    mentions: tuple[tuple[Name, Int], ...] = ()
    """The templates and ids of further contracts that a claim is about."""
    is_constrained: bool = False
    """Whether `ok` says what some fresh symbols stand for, and so can be false where nothing fails."""
    world: World = field(kw_only=True)

    @property
    def mode(self) -> Mode:
        if not isinstance(self.now, Term):  # only a concrete ledger has a clock
            return Mode.CONCRETE
        return Mode.CUT if self.bound is None else Mode.BOUNDED

    @cached_property
    def success(self) -> Bool:
        return and_(self.ok, self.authorized)

    @cached_property
    def actions(self) -> Segments:
        """The nodes at every depth that are not rolled back."""
        with naming("actions/"):
            return flatten(self.effects)

    @cached_property
    def distinct_ids(self) -> Bool:
        """That no contract is created twice or consumed twice. Every run that succeeds fits this too."""
        with naming("ids/"):
            return each_once(self.actions)

    @property
    def first_failure(self) -> Failure | None:
        """Of a concrete run."""
        return next(leaves(self.failures), None)

    def guarded_failures(self) -> list[tuple[Bool, Failure]]:
        return slots(self.failures)

    def fails_by(self, causes: Iterable[Cause]) -> Bool:
        wanted = set(causes)
        return any_of(self.failures, lambda failure: failure.cause in wanted)


def self_id() -> Term:
    return app(symbol("self", lo=0))


def summary_of(entry: Entry, m: Machine, cid: ContractId | None, argument: Erased) -> Summary:
    """Run a command on a machine. For a create, `argument` is the payload."""
    this: list[tuple[Contract, Bool]] = []

    def exercise(contract: Contract) -> Erased:
        keys.note_loaded(m, contract)
        this.append((contract, and_(m.guards[-1], m.ok)))
        if entry.choice == CAN:
            return UNIT
        if entry.interface is not None:
            interfaces.check_view(m, entry.interface, contract)
        return actions.exercise_on(m, contract, entry.interface, entry.choice, argument)

    def command() -> Erased:
        if entry.choice == CALL:
            function = m.program.value(m, entry.template)
            return m.apply(function, argument.fields) if argument.fields else function
        if cid is None or entry.choice == CREATE:
            return actions.create(m, (entry.template, argument))
        return with_contract(m, cid, entry.template, exercise, entry.interface)

    with evaluating(m.world):
        outcome = m.scope(True, command)
    root = next(leaves(outcome.effects), None)
    contract, loaded = this[0] if this else (None, entry.choice in (CREATE, CALL))
    controllers = root.controllers if type(root) is Exercise else ()
    if type(root) is Create:
        contract, controllers = root.contract, root.contract.signatories
    return Summary(
        entry=entry,
        bound=m.bound,
        this=contract,
        argument=argument,
        controllers=controllers,
        result=outcome.value,
        now=actions.get_time(m, ()),
        loaded=loaded,
        ok=outcome.ok,
        authorized=outcome.authorized,
        effects=() if root is None else (root,),
        failures=outcome.failures,
        descents=tuple(m.descents),
        skipped=frozenset(m.skipped),
        unseen=tuple(m.unseen),
        target=None if entry.choice in (CREATE, CALL) else cid,
        is_constrained=m.is_constrained,
        world=m.world,
    )


def summarize(
    program: Program, entry: Entry, bound: int | None = None, dispatch: Dispatch | None = None
) -> Summary:
    """The summary for lists of up to `bound` items, or of any length. May raise `Unsupported`."""
    world = program.world
    with naming(program.side), evaluating(world):
        argument = Inputs(world, bound).value(world.argument_type(entry), Origin(Source.ARGUMENT))
        m = Machine(program, bound=bound)
        if dispatch and bound is not None:
            m.dispatch = dispatch
        return summary_of(entry, m, ContractId(self_id()), argument)


def evaluate(program: Program, body: Callable[[Machine], object], bound: int | None = None) -> Outcome:
    """Evaluate some pure code on values that may be symbolic, within the caller's scope of names."""
    m = Machine(program, bound=bound)
    with evaluating(program.world):
        return m.scope(True, lambda: body(m))
