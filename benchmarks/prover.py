"""The inner prover and the kernel beside z3 and cvc5, on the queries that real commands make.

python benchmarks/prover.py record queries.pickle certify app.dar
python benchmarks/prover.py measure queries.pickle
"""

import argparse
import gc
import pickle
import random
import sys
import zlib
from contextlib import suppress
from heapq import nsmallest
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import process_time
from types import SimpleNamespace

from certs import terms as t
from certs.digests import digest
from checker.kernel import check
from damlsec.calls import call
from damlsec.prover import decide
from damlsec.prover.external import solvers

SOLVER_MILLISECONDS = 2000


def freeze(formulas):
    numbers, nodes = {}, []
    for term in t.subterms(formulas):
        data = term.data
        if term.op is t.APP:
            data = (data.name, data.arity, data.is_bool, data.lo, data.hi)
        numbers[term] = (len(nodes),)
        nodes.append((int(term.op), data, [numbers.get(arg, arg) for arg in term.args]))
    return nodes, [numbers.get(formula, formula) for formula in formulas]


def thaw(frozen):
    """The formulas in the current pool. Use an empty one, so that no earlier run has done any of the work."""
    built = []

    def get(reference):
        return built[reference[0]] if isinstance(reference, tuple) else reference

    for op, data, args in frozen[0]:
        if op == t.APP:
            data = t.symbol(*data[:2], is_bool=data[2], lo=data[3], hi=data[4])
        like = SimpleNamespace(op=t.Op(op), data=data)
        built.append(t.text(data) if op == t.TEXT else t.rebuild(like, [get(arg) for arg in args]))
    return [get(root) for root in frozen[1]]


def record(path, command):
    """Run a command in this process, and append each distinct query that reaches the inner prover."""
    search, seen = decide._search, set()

    def recording(prover, assumptions, effort, exact=True):
        formulas = [*prover.facts, *assumptions]
        key = digest(t.all_(formulas))
        if formulas and prover.refutation is None and key not in seen:
            seen.add(key)
            is_condition = sys._getframe(1).f_code is decide.prove.__code__
            kind = "prove" if is_condition else "exact" if exact else "candidate"
            awake = [fact not in prover.asleep for fact in prover.facts]
            pickle.dump((kind, awake, freeze(formulas)), output)
        return search(prover, assumptions, effort, exact)

    decide._search = recording
    from damlsec.cli.main import main

    with path.open("ab") as output, suppress(SystemExit):
        sys.argv = ["damlsec", *command, "--jobs", "1"]
        main()


def load(path):
    with path.open("rb") as source:
        while source.peek(1):
            yield pickle.load(source)


def run_inner(kind, awake, formulas):
    effort = decide.Effort(solvers=False)
    if kind == "prove":
        return decide.prove(t.not_(t.all_(formulas)), effort)
    solver = decide.Solver(effort)
    for formula, goal in zip(formulas, awake, strict=False):
        solver.add(formula, goal=goal)
    return solver.check(formulas[len(awake) :], exact=kind == "exact")


def translate(api, formulas):
    """The formulas and their side conditions, through the interface that z3 and cvc5 both offer."""
    done, functions, facts, texts = {}, {}, [], {}
    for term in t.subterms(formulas):
        op, data = term.op, term.data
        args = [done[arg] if isinstance(arg, t.Term) else api.IntVal(arg) for arg in term.args]
        if op is t.APP:
            sort = api.BoolSort() if term.is_bool else api.IntSort()
            if args and data not in functions:
                functions[data] = api.Function(f"f{len(done)}", *[api.IntSort()] * len(args), sort)
            made = functions[data](*args) if args else api.Const(f"c{len(done)}", sort)
            facts += [made >= data.lo] if data.lo is not None else []
            facts += [made <= data.hi] if data.hi is not None else []
        elif op is t.TEXT:
            made = texts[data] = api.Int(f"c{len(done)}")
        elif op is t.EQ and data == ((1, -1), 0):
            made = args[0] == args[1]
        elif op in (t.SUM, t.LE, t.EQ):
            parts = [arg if c == 1 else arg * c for c, arg in zip(data[0], args, strict=True)]
            total = api.Sum(*parts) if len(parts) > 1 else parts[0]
            made = total + data[1] if op is t.SUM else total <= data[1] if op is t.LE else total == data[1]
        elif op in (t.DIV, t.ROUND):
            made, (a, b) = api.Int(f"c{len(done)}"), args
            r = a - b * made
            if op is t.DIV:
                exact = api.And(r >= 0, r < b)
            else:
                tie = api.Or(api.And(r * 2 > -b, r * 2 < b), made % 2 == 0)
                exact = api.And(r * 2 >= -b, r * 2 <= b, tie)
            facts.append(api.If(b > 0, exact, made == 0))
        else:
            made = {t.MUL: api.Product, t.ITE: api.If, t.NOT: api.Not, t.AND: api.And}[op](*args)
        done[term] = made
    order = [api.IntVal(0), *(texts[string] for string in sorted(texts))]
    return [*(done[f] for f in formulas), *facts, *(a < b for a, b in pairwise(order))]


def run_z3(formulas):
    import z3

    solver = z3.SimpleSolver()
    solver.set("timeout", SOLVER_MILLISECONDS)
    solver.add(translate(z3, formulas))
    return str(solver.check())


def cvc5_solver(formulas, proofs=False):
    from cvc5 import pythonic

    is_linear = not any(
        term.op is t.MUL or (term.op in (t.DIV, t.ROUND) and isinstance(term.args[1], t.Term))
        for term in t.subterms(formulas)
    )
    solver = pythonic.SolverFor("QF_UFLIA" if is_linear else "QF_UFNIA")
    solver.set("tlimit-per", SOLVER_MILLISECONDS)
    solver.set("produce-proofs", proofs)
    solver.add(*translate(pythonic, formulas))
    return solver


def run_cvc5(formulas):
    return str(cvc5_solver(formulas).check())


def cvc5_proof_text(formulas):
    solver = cvc5_solver(formulas, proofs=True)
    return (
        solver.solver.proofToString(solver.solver.getProof()[0]) if str(solver.check()) == "unsat" else None
    )


def timed(function, *args):
    start = process_time()
    result = function(*args)
    return result, process_time() - start


@call()
def compare(kind, awake, frozen):
    formulas = thaw(frozen)
    row = SimpleNamespace(kind=kind, proof=None, theirs=None, rebuilt=None)
    outcome, row.inner = timed(run_inner, kind, awake, formulas)
    row.settled = not isinstance(outcome, decide.GaveUp)
    (by_z3, row.z3), (by_cvc5, row.cvc5) = timed(run_z3, formulas), timed(run_cvc5, formulas)
    is_refuted = isinstance(outcome, decide.Proof | decide.Unsat)
    is_satisfied = isinstance(outcome, decide.Sat) and outcome.exact
    row.disagrees = (is_refuted and "sat" in (by_z3, by_cvc5)) or (
        is_satisfied and "unsat" in (by_z3, by_cvc5)
    )
    if kind == "prove" and by_cvc5 == "unsat":
        condition = t.not_(t.all_(formulas))
        answer = solvers.consult(t.conjuncts(t.not_(condition)), 10, lemmas=True, only="cvc5")
        if isinstance(answer, solvers.Refutation):
            rebuilt = decide.rebuild(condition, answer)
            row.rebuilt = isinstance(rebuilt, decide.Proof) and check(condition, rebuilt.data) is None
    if isinstance(outcome, decide.Proof):
        row.proof, row.theirs = outcome.data, cvc5_proof_text(formulas)
        with call():
            row.check = timed(check, t.not_(t.all_(thaw(frozen))), outcome.data)[1]
    return row


def report(rows):
    print("| Queries | Count | Settled alone | Under 1 ms | Median ms | z3 | cvc5 | Speed-up | Slowest ms |")
    print("|---|---|---|---|---|---|---|---|---|")
    for kind in ("prove", "exact", "candidate", "all"):
        if group := [row for row in rows if kind in (row.kind, "all")]:
            shares = [sum(row.settled for row in group), sum(row.inner < 0.001 for row in group)]
            times = [median(getattr(row, name) for row in group) for name in ("inner", "z3", "cvc5")]
            cells = [kind, len(group), *(f"{share / len(group):.1%}" for share in shares)]
            cells += [f"{1000 * seconds:.2f}" for seconds in times]
            cells.append(f"{median(min(row.z3, row.cvc5) / row.inner for row in group):.1f}x")
            cells.append(f"{1000 * max(row.inner for row in group):.0f}")
            print("|", " | ".join(map(str, cells)), "|")
    print(f"\nDisagreements with z3 or cvc5: {sum(row.disagrees for row in rows)}")
    if proved := [row for row in rows if row.proof and row.theirs]:
        checking, solving = sum(row.check for row in proved), sum(row.cvc5 for row in proved)
        print(
            f"{len(proved)} proofs: kernel {checking:.3f} s, cvc5 {solving:.3f} s, {solving / checking:.0f}x"
        )
        ours = len(zlib.compress(b"".join(row.proof for row in proved)))
        theirs = len(zlib.compress(b"".join(row.theirs for row in proved)))
        print(f"Compressed: {ours} bytes, cvc5's {theirs} bytes, {theirs / ours:.0f}x")
    if tried := [row.rebuilt for row in rows if row.rebuilt is not None]:
        print(f"cvc5's proofs rebuilt: {sum(tried)} of {len(tried)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["record", "measure"])
    parser.add_argument("--sample", type=int, default=1000, help="how many of the queries to measure")
    parser.add_argument("--conditions", action="store_true", help="only the queries that ask for a proof")
    parser.add_argument("queries", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if options.action == "record":
        record(options.queries, options.command)
        return
    chance = random.Random(0)
    queries = (query for query in load(options.queries) if query[0] == "prove" or not options.conditions)
    gc.disable()
    chosen = nsmallest(options.sample, queries, key=lambda _: chance.random())
    compare(*min(chosen, key=lambda query: len(query[2][0])))  # imports are no part of a query
    gc.freeze()
    gc.enable()
    report([compare(*query) for query in chosen])


if __name__ == "__main__":
    main()
