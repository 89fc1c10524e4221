"""The child process: it reads a request, runs a solver and writes the reply, until its input ends."""

from __future__ import annotations

import os
import pickle
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

GRACE_SECONDS = 2.0
_HAS_TIMERS = hasattr(signal, "setitimer")
_CROWDING = 10 if _HAS_TIMERS else 1
"""How much longer than its processor time a solver may take by the clock."""

Node: TypeAlias = tuple[str, Any, tuple[int, ...]]  # a kind, a name or a value, and earlier nodes


@dataclass(frozen=True, slots=True)
class Request:
    """SMT-LIB text: the commands that declare, the formulas, and the terms whose values are wanted."""

    solver: str
    preamble: str
    formulas: list[str]
    probes: list[str]
    seconds: float
    lemmas: bool = False

    @property
    def clock_seconds(self) -> float:
        """`seconds` are of processor time, so that a crowded machine gets the same replies as an idle one."""
        return self.seconds * _CROWDING


@dataclass(frozen=True, slots=True)
class Values:
    values: list[int | bool]


@dataclass(frozen=True, slots=True)
class Core:
    """The formulas that a refutation used, and its theory lemmas as roots in a list of nodes."""

    formulas: list[int]
    nodes: list[Node]
    lemmas: list[int]


Reply: TypeAlias = Values | Core | None


def _timed(solve: Callable[[], Any], request: Request) -> Any:
    """The solvers' own limits go by the clock. So a timer ends this process once its processor time is up."""
    if not _HAS_TIMERS:
        return solve()
    signal.setitimer(signal.ITIMER_PROF, request.seconds)
    try:
        return solve()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _read_for_z3(request: Request, logic: str) -> tuple[Any, list[Any], list[Any]]:
    """A solver, the assertions and the probes."""
    import z3

    context = z3.Context()
    solver = z3.SolverFor(logic, ctx=context) if logic else z3.Solver(ctx=context)
    solver.set("timeout", int(1000 * request.clock_seconds))
    formulas = [*request.formulas, *[f"(= {probe} {probe})" for probe in request.probes]]
    parsed = list(
        z3.parse_smt2_string(request.preamble + "".join(f"(assert {f})" for f in formulas), ctx=context)
    )
    return solver, parsed, [probe.arg(0) for probe in parsed[len(parsed) - len(request.probes) :]]


def _ask_z3(request: Request) -> Reply:
    """Only models: z3's `unsat` comes with nothing that the kernel could check."""
    import z3

    solver, assertions, probes = _read_for_z3(request, "")
    solver.add(assertions)
    if _timed(solver.check, request) != z3.sat:
        return None
    values = [solver.model().eval(probe, model_completion=True) for probe in probes]
    return Values([z3.is_true(value) if z3.is_bool(value) else value.as_long() for value in values])


_Z3_KINDS = {
    "not": "NOT",
    "and": "AND",
    "or": "OR",
    "=": "EQUAL",
    "<=": "LEQ",
    ">=": "GEQ",
    "+": "ADD",
    "*": "MULT",
}


def _ask_spacer(request: Request) -> Reply:
    """The formulas are a loop's entry, step and exit, and the probes its numbers before and after a step."""
    import z3
    from z3.z3util import get_vars

    solver, assertions, probes = _read_for_z3(request, "HORN")
    entry, step, exit_ = assertions[: -len(probes)][-3:]
    now, then = probes[: len(probes) // 2], probes[len(probes) // 2 :]
    holds = z3.Function("invariant", *[each.sort() for each in now], z3.BoolSort(solver.ctx))
    for clause in (
        z3.Implies(entry, holds(now)),
        z3.Implies(z3.And(holds(now), step), holds(then)),
        z3.Implies(z3.And(holds(now), exit_), z3.BoolVal(False, solver.ctx)),
    ):
        solver.add(z3.ForAll(get_vars(clause), clause))
    if _timed(solver.check, request) != z3.sat:
        return None
    nodes: list[Node] = []

    def number(term: Any) -> int:
        if z3.is_int_value(term) or z3.is_const(term):
            nodes.append(("CONSTANT", term.as_long() if z3.is_int_value(term) else str(term), ()))
        else:
            kind = _Z3_KINDS.get(term.decl().name(), "") if z3.is_app(term) else ""
            nodes.append((kind, None, tuple([number(part) for part in term.children()] if kind else ())))
        return len(nodes) - 1

    named = [z3.Int(str(place), solver.ctx) for place in range(len(now))]
    return Core([], nodes, [number(z3.simplify(solver.model().eval(holds(named))))])


def _number(term: Any, nodes: list[Node], numbers: dict[Any, int]) -> int:
    """Append a term of cvc5's to the nodes, after its parts, and give its place.

    This is no closure, since a recursive one is a reference cycle. cvc5 1.3 crashes if its terms
    are left to the garbage collector.
    """
    import cvc5

    if term not in numbers:
        kind, datum, parts = term.getKind().name, None, list(term)
        if term.isSkolem() and term.getSkolemId() == cvc5.SkolemId.PURIFY:
            return _number(term.getSkolemIndices()[0], nodes, numbers)
        if kind == "APPLY_UF":
            datum = parts.pop(0).getSymbol() if parts[0].hasSymbol() else None
        elif kind == "CONSTANT":
            datum = term.getSymbol()
        elif kind in ("CONST_BOOLEAN", "CONST_INTEGER", "CONST_RATIONAL"):
            datum = term.toPythonObj()
        nodes.append((kind, datum, tuple([_number(part, nodes, numbers) for part in parts])))
        numbers[term] = len(nodes) - 1
    return numbers[term]


def _nodes(roots: list[Any]) -> tuple[list[Node], list[int]]:
    nodes: list[Node] = []
    numbers: dict[Any, int] = {}
    return nodes, [_number(root, nodes, numbers) for root in roots]


def _ask_cvc5(request: Request) -> Reply:
    import cvc5

    solver = cvc5.Solver(cvc5.TermManager())
    options = {"produce-models": "true", "produce-unsat-cores": "true", "nl-ext-tplanes": "true"}
    if request.lemmas:
        # Without substitutions, the lemmas speak of the condition's own terms.
        options |= {"produce-proofs": "true", "simplification": "none"}
    for name, value in (*options.items(), ("tlimit-per", str(int(1000 * request.clock_seconds)))):
        solver.setOption(name, value)
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, request.preamble, "preamble")
    while not (command := parser.nextCommand()).isNull():
        command.invoke(solver, parser.getSymbolManager())
    parser.setStringInput(
        cvc5.InputLanguage.SMT_LIB_2_6, " ".join(request.formulas + request.probes), "terms"
    )
    formulas, probes = ([parser.nextTerm() for _ in texts] for texts in (request.formulas, request.probes))
    for formula in formulas:
        solver.assertFormula(formula)
    result = _timed(solver.checkSat, request)
    if result.isSat():
        return Values([solver.getValue(probe).toPythonObj() for probe in probes])
    if not result.isUnsat():
        return None
    core = set(solver.getUnsatCore())
    proofs = solver.getProof(cvc5.ProofComponent.THEORY_LEMMAS) if request.lemmas else []
    used = [index for index, formula in enumerate(formulas) if formula in core]
    return Core(used, *_nodes([proof.getResult() for proof in proofs]))


SOLVERS: dict[str, Callable[[Request], Reply]] = {"z3": _ask_z3, "spacer": _ask_spacer, "cvc5": _ask_cvc5}


def serve() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a solver prints is no reply
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        request = pickle.load(sys.stdin.buffer)
        if _HAS_TIMERS:
            # The alarm ends even a solver that ignores its limit after its parent was killed.
            signal.setitimer(signal.ITIMER_REAL, request.clock_seconds + 2 * GRACE_SECONDS)
        pickle.dump(SOLVERS[request.solver](request), replies)
        replies.flush()
        if _HAS_TIMERS:
            signal.setitimer(signal.ITIMER_REAL, 0)
