"""Holds the cut summaries of random programs, and rules about them, against concrete runs.

    python -m tests.damlsec.engine.approximations.campaign [--first SEED] [--seeds COUNT]

Every run must fit the summary. Where a run breaks a rule, the rule's formula over the summary must be
false for that same run, so that no proof of it exists.
"""

import argparse
import random
import sys
from collections import Counter
from dataclasses import dataclass, field
from unittest.mock import patch

from certs.terms import APP, Term, implies, not_, subterms
from damlsec.calls import call
from damlsec.claims.claim import goal_of
from damlsec.claims.session import Session
from damlsec.engine import stdlib
from damlsec.engine.commands.codec import Codec
from damlsec.engine.commands.scenarios import submit
from damlsec.engine.commands.summary import summarize
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program
from damlsec.engine.stdlib.fingerprints import fingerprint
from damlsec.engine.values.data import ContractId, Lazy, Node, Order, Record, Repeat, layout_of
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.measures import definition
from damlsec.engine.values.rewriting import parts
from damlsec.lf.dar import load_dar
from damlsec.lf.syntax import TCon
from damlsec.lf.world import CREATE, Entry, World
from damlsec.verification.plan import Request
from tests.damlsec.engine.approximations.programs import STRANGER, random_sample
from tests.support.admits import Fit, Patience, admits, unchecked_run
from tests.support.fixtures import dar_of
from tests.support.specs import RulesOnly, texts

CHOICES, RUNS = 20, 4
QUICK, THOROUGH = Patience(rounds=40, work=15_000, steps=5_000), Patience(rounds=400)
ROWS = {
    "text": ("INT64_TO_TEXT", "APPEND_TEXT", "SHA256_TEXT", "TEXT_TO_INT64", "text!"),
    "power": ("EXP_INT64",),
    "unknown result": ("result",),
    "series": ("DA.Math:sqrt",),
    "unknown order": ("pick!", "so far!", "position!", "a shuffled list"),
    "comparison": ("less!", "equal!"),
    "rearranging": ("some!",),
    "branching": ("calls of",),
    "ledger after a loop": ("consumed!",),
    "keys that collide": ("keys collide!",),
    "stored versions": ("fits this version!",),
    "older interface": ("an older interface",),
    "LF 2.3 keys": ("has key!",),
    "unknown implementation": ("foreign",),
}
"""For each row of "Over-approximated" in docs/semantics.md, how the names of its symbols start."""
_LEDGER = ("Box", "Box", "Box", "Tag", "Stranger", "Tag")
_SELF = ContractId(0)


@dataclass
class Tally:
    """`rows` counts the programs that reach a row and have a run that was shown to fit, and `nested` those
    that reach it inside a loop or a recursion."""

    programs: int = 0
    unsupported: int = 0
    runs: Counter = field(default_factory=Counter)
    broken_rules: Counter = field(default_factory=Counter)
    rows: Counter = field(default_factory=Counter)
    nested: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)


def _unknowns(summary):
    """The name of each unknown in a summary, and whether it depends on the round of a loop."""
    found, terms, seen = set(), [], set()
    pending = [summary.result, summary.ok, summary.effects, summary.failures]
    while pending:
        value = pending.pop()
        if type(value) is Term:
            terms.append(value)
        elif type(value) is tuple:
            pending.extend(value)
        elif isinstance(value, Node) and type(value) is not Lazy and value not in seen:
            seen.add(value)
            pending.extend(parts(value))
            if type(value) is Repeat and value.order == Order.UNKNOWN:
                found.add(("a shuffled list", False))
    visited = set()
    while terms:
        applications = {term for term in subterms(terms) if term.op is APP} - visited
        visited |= applications
        found |= {(term.data.name, bool(term.vars)) for term in applications}
        terms = [body for term in applications if (meaning := definition(term)) for body in meaning.bodies]
    return found


def rows_of(summary, lf):
    """The rows that a summary reaches, and those that it reaches inside a loop."""
    hits = {
        (row, nested)
        for name, nested in _unknowns(summary)
        for row, starts in ROWS.items()
        if name.startswith(starts)
    }
    if lf != "2.3":
        hits = {("ledger after a loop" if row == "LF 2.3 keys" else row, nested) for row, nested in hits}
    return {row for row, _ in hits}, {row for row, nested in hits if nested}


def _argument(rng, world, entry):
    def numbers(most):
        return [str(rng.randint(-1, 3)) for _ in range(rng.choice((0, *range(1, most + 1), most)))]

    chain = {"tag": "End", "value": numbers(2)}
    for number in numbers(2):
        chain = {"tag": "Link", "value": {"_1": number, "_2": chain}}
    json = {
        "xs": numbers(3),
        "ys": numbers(2),
        "n": str(rng.randint(-1, 3)),
        "table": [[key, str(rng.randint(0, 2))] for key in sorted(set(numbers(2)))],
        "boxes": [f"#{int(number) % 3}" for number in numbers(2)],
        "chain": chain,
        "sized": f"#{rng.choice((3, 4, 4))}",
        "stored": f"#{rng.randint(6, 8)}",
    }
    return json, Codec(world).read(world.argument_type(entry), json)


def _admits(*command, **options):
    """A quick search can miss a run with many rounds, so only a thorough one counts against a summary."""
    return admits(*command, **options, patience=QUICK) or admits(*command, **options, patience=THOROUGH)


def _library_of(world):
    """The table of recognised functions, were the campaign's library Daml's."""
    names = [name for package in world.packages.values() for name in package.values]
    return {
        f"{label} {fingerprint(world, name).digest}" for name in names if (label := stdlib.label_of(name))
    }


class Trial:
    """One package of choices. The concrete ledger may have one more package than the summaries know."""

    def __init__(self, sample, seed, tally):
        self.sample, self.seed, self.tally = sample, seed, tally
        self.session = Session(World(load_dar(dar_of(sample.source, sample.lf))))
        self.session.program = Program(self.session.world, sample.thresholds)
        uses_interface = any("arg.sized" in body for body in sample.bodies.values())
        self.ledger = Program(World(load_dar(dar_of(sample.source + STRANGER * uses_interface, sample.lf))))
        self.store = self._store()

    def _store(self):
        world, store = self.ledger.world, Store()
        templates = {name.name: name for package in world.packages.values() for name in package.templates}
        for number, template in enumerate(_LEDGER):
            name = templates.get(template, templates["Box"])
            payload = Record(layout_of(world, name), ("Ann", number % 3))
            store.commit(submit(self.ledger, store, ("Ann",), Entry(name, CREATE), None, payload).effects)
        old, new = world.versions(templates["Bag"])
        for name, item in ((old, {"n": "1"}), (new, {"n": "1"}), (new, {"n": "1", "note": "2"})):
            payload = Codec(world).read(TCon(name), {"owner": "Ann", "items": [["0", item]]})
            store.commit(submit(self.ledger, store, ("Ann",), Entry(name, CREATE), None, payload).effects)
        return store

    def run(self, runs=RUNS):
        known = _library_of(self.session.world) if self.sample.trusted else stdlib.known()
        with patch.object(stdlib, "known", lambda: known):
            for entry, (rule,) in RulesOnly(
                self.session, Request(specs=texts(self.sample.spec))
            ).rules.items():
                self.tally.programs += 1
                try:
                    self._hold(entry, rule, runs)
                except Unsupported as error:
                    self.tally.unsupported += 1
                    if error.kind == "ill-typed":
                        self._fault(entry, repr(error.__cause__))

    def _fault(self, entry, what):
        self.tally.faults.append(
            f"seed {self.seed}, program {self.tally.programs}: {what}\n  {self.sample.bodies[entry.choice]}"
        )

    def _hold(self, entry, rule, runs):
        summary, rng = summarize(self.session.program, entry), random.Random(f"{self.seed} {entry.choice}")
        is_shown = False
        for _ in range(runs):
            json, argument = _argument(rng, self.session.world, entry)
            run = unchecked_run(self.ledger, self.store, summary, _SELF, argument)
            command = (self.session.program, self.store, summary, _SELF, argument, run)
            found = _admits(*command, besides=implies(summary.ok, summary.distinct_ids))
            self.tally.runs[found.fit.name] += 1
            if not found:
                return self._fault(entry, f"{found.detail} on {json}")
            if found.fit is Fit.UNREFUTED:
                continue
            is_shown = True
            if goal_of(rule, run, ()) is False:
                found = _admits(*command, besides=not_(goal_of(rule, summary, ())))
                self.tally.broken_rules[found.fit.name] += 1
                if not found:
                    return self._fault(entry, f"`{self.sample.rules[entry.choice]}` holds, but not on {json}")
        if is_shown:
            rows, nested = rows_of(summary, self.sample.lf)
            self.tally.rows.update(rows)
            self.tally.nested.update(nested)


def campaign(seeds, until_fault=False):
    tally = Tally()
    for seed in seeds:
        with call():
            Trial(random_sample(random.Random(seed), CHOICES), seed, tally).run()
        if until_fault and tally.faults:
            break
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--seeds", type=int, default=200, help=f"each gives {CHOICES} programs")
    parser.add_argument("--until-fault", action="store_true")
    options = parser.parse_args()
    tally = campaign(range(options.first, options.first + options.seeds), options.until_fault)
    for name, value in vars(tally).items():
        print(f"{name}:", *(value if name == "faults" else [value]), sep="\n  ")
    return bool(tally.faults)


if __name__ == "__main__":
    sys.exit(main())
