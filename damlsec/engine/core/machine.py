"""The state of an evaluation: the path so far, and how two paths join.

At a branch on a term, the machine evaluates each side in a *scope*: a fresh record of success, effects
and failures. It then puts each record under its side's condition, and merges the two values. So the
conditions that it holds never mention the branches around the innermost scope.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Protocol

from certs.terms import (
    AND,
    EQ,
    NOT,
    Bool,
    Int,
    Term,
    and_,
    any_,
    choose,
    implies,
    not_,
    or_,
    term_count,
)
from damlsec.engine.core.effects import Contract, Effect, Effects
from damlsec.engine.core.failures import Cause, Dead, Failure, Failures
from damlsec.engine.core.functions import Action, Closure, Code
from damlsec.engine.core.reach import Reach
from damlsec.engine.core.store import Store
from damlsec.engine.values.data import (
    OPAQUE,
    Erased,
    Lazy,
    Node,
    Opaque,
    Optional,
    Repeat,
    Segments,
    Union,
    Value,
    Values,
    When,
)
from damlsec.engine.values.limits import MAX_CALLS, MAX_SYMBOLIC_CALLS, MAX_TERMS, Thresholds, Unsupported
from damlsec.engine.values.merging import merge, merge_all, slots, when
from damlsec.lf.syntax import Expr, Location, Name
from damlsec.lf.world import World

Unseen = dict[Term | Lazy | Opaque, None]
Thunk = Callable[[], object]
_CHECK_EVERY = 256


@dataclass(slots=True, eq=False)
class Outcome(Node):
    """What a piece of code does. `value` and `effects` mean something only where `ok` holds."""

    value: Erased
    ok: Bool
    authorized: Bool
    effects: Effects
    failures: Failures


@dataclass(frozen=True, slots=True)
class Descent:
    """A recursion that was summarised as a loop, and so may not end. `key` tells the function or the choice.

    `step` lets a claim show that it does end. It describes one level, at any depth: the condition under
    which that level calls the next, its arguments, and those of the next. It is None if that is not known.
    """

    name: str
    key: Any
    step: tuple[Bool, Values, Values] | None


@dataclass(frozen=True, slots=True)
class Dispatch:
    """Which stored contracts an interface leads to in bounded mode, which no proof rests on."""

    absent: frozenset[Name] = frozenset()
    is_open: bool = False
    """Whether they may be of an implementation that is not at hand. No run with one can be replayed."""


class Definitions(Protocol):
    """What the machine needs of a compiled program. `eval/program.py` provides it."""

    world: World
    thresholds: Thresholds
    side: str
    reach: Reach
    values: dict[Name, Value]
    loaded: dict[Any, Any]
    local_reads: int

    def evaluate(self, m: Machine, owner: Name, expr: Expr, env: dict[str, Value]) -> Erased: ...

    def value(self, m: Machine, name: Name) -> Erased: ...


class Machine:
    """Evaluates code in one of three modes.

    With a `store` it is concrete. With a `bound` it is symbolic, on input lists of up to that many items.
    With neither it is symbolic on lists of any length, and summarises each loop by one round.
    """

    def __init__(self, program: Definitions, *, bound: int | None = None, store: Store | None = None) -> None:
        self.program, self.world = program, program.world
        self.bound, self.store, self.symbolic = bound, store, store is None
        self.dispatch = Dispatch()
        self.ok: Bool = True
        self.authorized: Bool = True
        self.effects: list[Effect | When[Effect] | Repeat[Effect]] = []
        self.failures: list[Failure | When[Failure] | Repeat[Failure]] = []
        self.guards: list[Bool] = []
        self.location: Location | None = None
        self.tries = 0
        self.jumped = False
        self.pending: list[Value] = []
        """What runs after the current Update, outermost first: a bind's function, or else None."""
        self.active: dict[Any, Any] = {}
        """The calls under way, for noticing recursion."""
        self.call_kinds: dict[Any, bool] = {}
        """For a function that calls itself, whether those calls are taken to give Updates."""
        self.authority: Segments | None = None
        self.time: Int | None = None
        """The ledger time of a summary's command, where several follow one another."""
        self.consumed: list[tuple[Bool, Int]] = []
        self.created: list[tuple[Bool, Contract]] = []
        self.forgetful = False
        """Whether a loop may have created or consumed contracts that `created` and `consumed` lack."""
        self.just_made: list[set[Int]] = [set()]
        """The ids that were created since the last such loop: outside loops, and in each round under way."""
        self.is_constrained = False
        """Whether `ok` can be false without a failure, since it says what some fresh symbols stand for."""
        self.descents: list[Descent] = []
        self.skipped: list[Expr | None] = []
        """The functions that `havoc.skip` passed over, each time. None is code that is not known."""
        self.unseen: Unseen = {}
        """The terms, and the lazy and opaque values, that those functions were given."""
        self.new_ids = 0
        self.calls = 0
        self.patience = MAX_CALLS
        """The number of calls at which to give up on the pure function under way."""
        self.given_up: set[Code] = set()
        self._terms_before = term_count()
        self._known: dict[Term, Int | None] = {}

    # What the path is known to satisfy

    def learn(self, fact: Bool) -> None:
        """Note a fact that holds for the rest of this scope, so that `decide` can use it."""
        if isinstance(fact, Term) and fact not in self._known:
            self._known[fact] = None
            if fact.op is AND:
                for part in fact.args:
                    self.learn(part)
            elif fact.op is EQ and fact.data[0] == (1,):
                self._known.setdefault(fact.args[0], fact.data[1])

    def decide(self, condition: Bool, depth: int = 2) -> Bool:
        """True or False if the facts so far plainly settle the condition, and otherwise the condition."""
        if not isinstance(condition, Term):
            return condition
        known = self._known
        if condition in known or condition.negation in known:
            return condition in known
        if condition.op is NOT:
            return not_(self.decide(condition.args[0], depth))
        if condition.op is EQ and condition.data[0] == (1,) and condition.args[0] in known:
            return bool(known[condition.args[0]] == condition.data[1])
        if condition.op is AND and depth:
            parts = [self.decide(part, depth - 1) for part in condition.args]
            if False in parts or parts.count(True) == len(parts):
                return False not in parts
        return condition

    def assume(self, fact: Bool) -> None:
        """Go on only where `fact` holds. The caller accounts for the runs where it does not."""
        self.ok = and_(self.ok, fact)
        if self.ok is False:
            raise Dead
        self.learn(fact)

    def constrain(self, fact: Bool) -> None:
        """Assume what is true of every real run that gets here, with the real values for fresh symbols."""
        self.is_constrained |= fact is not True
        self.assume(fact)

    def forget(self, outermost: int = -1) -> None:
        """Note that any contract may have been created or consumed, in the rounds from `outermost` in."""
        self.forgetful = True
        for ids in self.just_made[outermost:]:
            ids.clear()

    # Failing

    def require(self, holds: Bool, cause: Cause, detail: object = "", thrown: Value = None) -> None:
        """Record a failure where `holds` is false, and go on where it is true.

        Only a failure that comes with a `thrown` exception can be caught.
        """
        holds = self.decide(holds)
        if holds is not True:
            failure = Failure(cause, self.location, detail, thrown, thrown is not None and self.tries > 0)
            self.failures.extend(when(and_(self.ok, not_(holds)), (failure,)))
            self.assume(holds)

    def fail(self, cause: Cause, detail: object = "", thrown: Value = None) -> NoReturn:
        self.require(False, cause, detail, thrown)
        raise AssertionError

    def jump(self, target: object, value: Value) -> NoReturn:
        """End this path, and hand `value` to the enclosing `until_jump` for `target`.

        Loops use this to stop at a recursive call. It is recorded as a failure, which that caller removes.
        """
        self.jumped = True
        self.fail(Cause.JUMP, target, (value,))

    def until_jump(self, target: object, body: Thunk) -> tuple[Outcome, list[tuple[Bool, Erased]]]:
        """Gives the outcome of `body` in a scope, and the condition and value of each jump to `target`."""
        with self.setting(jumped=self.jumped):
            outcome = self.scope(True, body)
        jumps: list[tuple[Bool, Value]] = []
        others: list[Failure | When[Failure] | Repeat[Failure]] = []
        for guard, failure in slots(outcome.failures):
            if failure.cause is Cause.JUMP and failure.detail is target:
                jumps.append((guard, failure.thrown[0]))
            else:
                self.jumped |= failure.cause is Cause.JUMP
                others.extend(when(guard, (failure,)))
        return Outcome(outcome.value, outcome.ok, outcome.authorized, outcome.effects, tuple(others)), jumps

    def take_jumps(self, target: object, body: Thunk) -> tuple[Optional, Erased]:
        """Evaluate `body` on this path. Gives its result if it has one, and what it jumps with if not."""
        outcome, jumps = self.until_jump(target, body)
        self.absorb(replace(outcome, ok=or_(outcome.ok, any_guard(jumps))))
        return Optional(outcome.ok, outcome.value), merge_all(jumps)

    # Effects

    @property
    def reached(self) -> Bool:
        """The guard for an effect that is emitted now.

        A failure usually aborts the transaction, so an effect need not say that none came before it. It must
        if the run can go on after a failure: inside a `try`, or after a jump.
        """
        return self.ok if self.tries or self.jumped else True

    @property
    def stayed(self) -> Bool:
        """A condition that is false on the paths that have jumped away from here."""
        return self.ok if self.jumped else True

    def emit(self, effects: Effects) -> None:
        self.effects.extend(when(self.reached, effects))

    def authorize(self, holds: Bool, detail: str) -> Bool:
        """A summary keeps authority apart from the other conditions of success."""
        if self.store is not None and self.store.checks_authority:
            self.require(holds, Cause.AUTHORITY, detail)
        self.authorized = and_(self.authorized, implies(self.reached, holds))
        return holds

    # Scopes and branches

    def scope(self, guard: Bool, body: Thunk) -> Outcome:
        """Evaluate `body` where `guard` holds, and leave this path as it was."""
        saved = self.ok, self.authorized, self.effects, self.failures
        self.ok, self.authorized, self.effects, self.failures = True, True, [], []
        known, size = self._known, len(self._known)
        self.guards.append(guard)
        consumed, created = len(self.consumed), len(self.created)
        self.learn(guard)
        try:
            try:
                value = body()
            except Dead:
                value, self.ok = None, False
            return Outcome(value, self.ok, self.authorized, tuple(self.effects), tuple(self.failures))
        finally:
            self.ok, self.authorized, self.effects, self.failures = saved
            self.guards.pop()
            if len(self.consumed) > consumed or len(self.created) > created:
                here = and_(guard, self.stayed)
                self.consumed[consumed:] = _under(here, self.consumed[consumed:])
                self.created[created:] = _under(here, self.created[created:])
            for _ in range(len(known) - size):
                known.popitem()

    def record(self, guard: Bool, outcome: Outcome) -> None:
        """Add a scope's failures, effects and authority checks to this path, under `guard`.

        The caller still has to assume the scope's success.
        """
        if outcome.failures:
            self.failures.extend(when(and_(self.ok, guard), outcome.failures))
        if outcome.effects and (outcome.ok is not False or self.tries or self.jumped or self.store):
            self.emit(when(guard, outcome.effects))
        if outcome.authorized is not True:
            self.authorized = and_(self.authorized, implies(and_(self.reached, guard), outcome.authorized))

    def absorb(self, outcome: Outcome) -> Erased:
        """Go on from a scope as if it had run on this path, and give its value."""
        self.record(True, outcome)
        self.assume(outcome.ok)
        return outcome.value

    def branch(self, condition: Bool, then: Thunk, otherwise: Thunk) -> Erased:
        """`if`. Where the path does not settle the condition, both sides run and their values are merged."""
        condition = self.decide(condition)
        if not isinstance(condition, Term):
            return then() if condition else otherwise()
        location, consumed, created = self.location, len(self.consumed), len(self.created)
        a = self.scope(condition, then)
        elsewhere = self.consumed[consumed:], self.created[created:]
        del self.consumed[consumed:], self.created[created:]
        self.location = location
        b = self.scope(not_(condition), otherwise)
        self.location = location
        self.consumed += elsewhere[0]
        self.created += elsewhere[1]
        self.record(condition, a)
        self.record(not_(condition), b)
        self.assume(choose(condition, a.ok, b.ok))
        return merge(condition, a.value, b.value)

    def cases(self, arms: Sequence[tuple[Bool, Thunk]]) -> Erased:
        """The first arm whose guard holds. The last guard is taken to hold."""
        if len(arms) == 1:
            return arms[0][1]()
        return self.branch(arms[0][0], arms[0][1], lambda: self.cases(arms[1:]))

    def each(self, value: Erased, use: Callable[[Erased], Value]) -> Erased:
        """Use a value that may be a union, one arm at a time."""
        if type(value) is not Union and value is not OPAQUE:
            return use(value)
        arms = [arm for arm in value.arms if self.decide(arm[0]) is not False] or value.arms
        return self.cases([(guard, lambda arm=arm: use(arm)) for guard, arm in arms])

    def attempt(self, body: Thunk) -> Erased:
        """Evaluate `body`, leaving no trace if it raises something other than `Dead`."""
        ok, authorized, known = self.ok, self.authorized, len(self._known)
        effects, failures = len(self.effects), len(self.failures)
        consumed, created = len(self.consumed), len(self.created)
        try:
            return body()
        except Dead:
            raise
        except Exception:
            self.ok, self.authorized = ok, authorized
            del self.effects[effects:], self.failures[failures:]
            del self.consumed[consumed:], self.created[created:]
            for _ in range(len(self._known) - known):
                self._known.popitem()
            raise

    @contextmanager
    def setting(self, **values: Any) -> Iterator[None]:
        """Give some of the machine's attributes other values for the length of a block."""
        saved = {name: getattr(self, name) for name in values}
        vars(self).update(values)
        try:
            yield
        finally:
            vars(self).update(saved)

    def repeated(self, guard: Bool, body: Thunk) -> Outcome:
        """A scope for one round of a loop, which stands for all of them.

        Other rounds may have created or consumed any contract, so the machine is `forgetful` inside it.
        """
        with self.in_some_round():
            return self.scope(guard, body)

    def in_some_round(self) -> AbstractContextManager[None]:
        return self.setting(
            consumed=self.consumed[:],
            created=self.created[:],
            forgetful=True,
            just_made=[*self.just_made, set()],
            pending=[None],
        )

    # Functions and Updates

    def apply(self, function: Erased, args: Values) -> Erased:
        """Apply a function to any number of arguments: fewer than it takes, or more."""
        while type(function) is Closure:
            missing = function.missing
            if len(args) < missing:
                return Closure(function.code, function.held + args, missing - len(args))
            self.calls += 1
            if not self.calls % _CHECK_EVERY:
                self.check_limits()
            code = function.code
            run = code.symbolic if self.symbolic and code.symbolic else code.run
            if len(args) == missing:
                return run(self, function.held + args)
            function, args = run(self, function.held + args[:missing]), args[missing:]
        if type(function) is tuple and function:
            raise Unsupported("construct", "a function that is not followed is called", self.location)
        return self.each(Union(function.arms), lambda arm: self.apply(arm, args))

    def run(self, action: Erased) -> Erased:
        """Run an Update that nothing follows: its result is the caller's result."""
        if type(action) is not Action:
            return self.each(Union(action.arms), self.run)
        self.location = action.location or self.location
        return action.perform(self, action.operands)

    def run_before(self, action: Erased, continuation: Value = None) -> Erased:
        """Run an Update that more code follows. `continuation` is that code, if it is a Daml function."""
        pending = self.pending
        pending.append(continuation)
        try:
            return self.run(action)
        finally:
            pending.pop()

    def check_limits(self) -> None:
        most = MAX_SYMBOLIC_CALLS if self.symbolic else MAX_CALLS
        if self.calls > most:
            raise Unsupported("limit", f"evaluation takes more than {most:,} calls", self.location)
        if self.calls > self.patience:
            raise Unsupported("loop", "a function takes too long to summarise", self.location)
        if term_count() - self._terms_before > MAX_TERMS:
            raise Unsupported("limit", f"the summary has more than {MAX_TERMS:,} terms", self.location)


def _under(guard: Bool, log: list[tuple[Bool, Any]]) -> list[tuple[Bool, Any]]:
    """Put the entries that a scope added to a log under the scope's guard, and join those that repeat."""
    guards: dict[Any, Bool] = {}
    for inner, entry in log:
        guards[entry] = or_(guards[entry], inner) if entry in guards else inner
    return [(and_(guard, inner), entry) for entry, inner in guards.items()]


def bind(m: Machine, operands: Values) -> Erased:
    """The Update `first >>= continuation`."""
    first, continuation = operands
    return m.run(m.apply(continuation, (m.run_before(first, continuation),)))


def pure(_: Machine, operands: Values) -> Erased:
    return operands[0]


def is_action(value: Value) -> bool:
    return type(value.arms[0][1] if type(value) is Union else value) is Action


def any_guard(guarded: Sequence[tuple[Bool, Any]]) -> Bool:
    return any_([guard for guard, _ in guarded])
