"""Plants bugs in real compiled code, and counts those that `analyze` finds.

python -m benchmarks.planted plant bugs.jsonl [DAR]... [--seed N]
python -m benchmarks.planted score bugs.jsonl [--seen] [--kind GLOB] [--misses]

A bug is found if a choice that it changes gets an error or a warning that it has not in the original.
"""

import argparse
import json
import random
from collections import Counter
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache, partial
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from time import process_time

from benchmarks.bug_kinds import KINDS, Pair
from benchmarks.detectors import read_table
from benchmarks.planting import Plantable
from damlsec.calls import call
from damlsec.claims.session import NO_SUMMARY, Session
from damlsec.detectors.analysis import analyze
from damlsec.detectors.findings import Options
from damlsec.detectors.line_ups import SearchPlan, SearchSession
from damlsec.engine.core.effects import nodes
from damlsec.engine.core.failures import Cause
from damlsec.host import on_large_stack
from damlsec.lf.dar import read_dar
from damlsec.lf.pretty import demangle
from damlsec.lf.world import World
from damlsec.verification.plan import Request
from tests.adversary.trials import fingerprint
from tests.support.corpus import corpus_entries, corpus_folder

MOST_TRIED = {"guard": 90, "variable": 20, "field": 20, "operator": 20, "consuming": 20, "reversal": 25}
"""Mutations of one kind in one DAR; 10 for a kind that is not listed."""
MOST_BUGS = 14
"""Of one kind in one DAR."""
MOST_CHOICES = 3
SEEN = read_table("planted_seen.tsv")


class Host:
    """A DAR to plant bugs in."""

    def __init__(self, path):
        self.original = Plantable(Path(path).read_bytes())
        self._session = Session(World(self.original.dar))
        self._summaries, self._users, values = {}, {}, set()
        for entry in _own_choices(self._session).values():
            alone = Session(self._session.world)
            with suppress(*NO_SUMMARY):
                self._summaries[_title(entry)] = alone.summary(entry, 1)
                values.update(alone.program.values)
                places = [
                    *alone.program.values,
                    entry,
                    entry.template,
                    *_touched(self._summaries[_title(entry)]),
                ]
                for place in dict.fromkeys([demangle(str(each)) for each in places]):
                    self._users.setdefault(place, []).append(_title(entry))
        self.mutations = {_label(each): each for each in self.original.mutations(values)}

    def mutant(self, mutation):
        return read_dar(self.original.mutant(mutation), dict(self.original.shelf))

    def changed(self, mutation):
        """The smallest choices that a mutation changes, in both versions."""
        session, pairs = Session(World(self.mutant(mutation))), []
        entries = _own_choices(session)
        for title in sorted(
            self._users.get(mutation.where, []), key=lambda t: len(_touched(self._summaries[t]))
        ):
            with suppress(*NO_SUMMARY):
                old, new = self._summaries[title], session.summary(entries[title], 1)
                if _behaviour(old) != _behaviour(new):
                    pairs.append(Pair(self._session.program, old, session.program, new))
            if len(pairs) == MOST_CHOICES:
                break
        return pairs


def _title(entry):
    return str(entry), str(entry.interface)


def _label(mutation):
    return f"{mutation} at {'/'.join([f'{field}{index or str()}' for field, index in mutation.steps])}"


def _touched(summary):
    return [node.contract.template for node in nodes(summary.effects) if hasattr(node, "contract")]


def _behaviour(summary):
    return (*fingerprint(summary), getattr(summary.fails_by([Cause.DIVISION_BY_ZERO]), "key", None))


def _own_choices(session):
    own = [entry for entry in session.entries if entry.template.package == session.world.main.id]
    return {_title(entry): entry for entry in own if entry.choice != "Archive"}


def bugs_in(path, seed):
    """Two mutations that change the same choices in the same way are one bug."""
    host, tried, planted, seen = Host(path), Counter(), Counter(), set()
    labels = sorted(host.mutations)
    for label in random.Random(seed).sample(labels, len(labels)):
        mutation = host.mutations[label]
        kinds = [kind for kind in KINDS if mutation.kind in kind.edits]
        tried[mutation.kind] += 1
        is_needed = any(planted[kind.name] < MOST_BUGS for kind in kinds)
        if not is_needed or tried[mutation.kind] > MOST_TRIED.get(mutation.kind, 10):
            continue
        pairs = host.changed(mutation)
        change = tuple([(str(pair.new.entry), _behaviour(pair.new)) for pair in pairs])
        if (kinds[0], change) in seen:
            continue
        seen.add((kinds[0], change))
        name = next((kind.name for kind in kinds if any(map(kind.rule, pairs))), None)
        if name and planted[name] < MOST_BUGS:
            planted[name] += 1
            yield {"dar": str(path), "kind": name, "mutation": label, "choices": [each for each, _ in change]}


def plant(args):
    """A package with no name, as before Daml-LF 1.8, shares no symbols with its mutant."""
    named = [entry.file for entry in corpus_entries("small") if entry.lf not in ("1.6", "1.7")]
    with args.bugs.open("w", encoding="utf-8") as output:
        for path in args.dars or [corpus_folder() / name for name in named]:
            start = process_time()
            with call():
                bugs = list(bugs_in(path, args.seed))
            output.writelines([json.dumps(bug) + "\n" for bug in bugs])
            output.flush()
            print(f"{path.name}: {len(bugs)} bugs, {process_time() - start:.1f} s of CPU", flush=True)


def is_seen(bug):
    digest = sha256(bug["mutation"].encode()).hexdigest()[:12]
    return any((row["dar"], row["mutation"]) == (Path(bug["dar"]).name, digest) for row in SEEN)


def errors_and_warnings(dar, choices=()):
    with call():
        plan = SearchPlan(SearchSession(World(dar)), Request(only=choices))
        return [each for each in analyze(plan, Options(solvers=False)).findings if each.severity != "note"]


def alarms(dar, choices):
    """Each error or warning, once for each choice that has it."""
    findings = errors_and_warnings(dar, choices)
    return {(each.detector, str(entry), each.key) for each in findings for entry in (each.entry, *each.also)}


def score(args):
    bugs = [json.loads(line) for line in args.bugs.read_text(encoding="utf-8").splitlines()]
    bugs = [bug for bug in bugs if is_seen(bug) == args.seen and fnmatch(bug["kind"], args.kind)]
    planted, found = Counter([bug["kind"] for bug in bugs]), Counter()
    for path, group in groupby(bugs, lambda bug: bug["dar"]):
        with call():
            host = Host(path)
        before = cache(partial(alarms, host.original.dar))
        for bug in group:
            choices = tuple(bug["choices"])
            new = alarms(host.mutant(host.mutations[bug["mutation"]]), choices)
            is_found = bool(new and new - before(choices))
            found[bug["kind"]] += is_found
            if args.misses and not is_found:
                print("missed", bug["kind"], Path(path).name, *choices, bug["mutation"], sep="\t", flush=True)
    for name in [kind.name for kind in KINDS if planted[kind.name]]:
        print(f"| {name} | {found[name]} of {planted[name]} |")
    print(f"{found.total()} of {planted.total()} found, in {process_time():.0f} s of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = {command.__name__: command for command in (plant, score)}
    parser.add_argument("command", choices=commands)
    parser.add_argument("bugs", type=Path, help="a file with one bug on each line")
    parser.add_argument("dars", nargs="*", type=Path, help="by default, the small set of the corpus")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--seen", action="store_true", help="score the bugs that were tuned on, and no others"
    )
    parser.add_argument("--kind", default="*", metavar="GLOB")
    parser.add_argument("--misses", action="store_true", help="list the bugs that are not found")
    args = parser.parse_args()
    commands[args.command](args)


if __name__ == "__main__":
    on_large_stack(main)
