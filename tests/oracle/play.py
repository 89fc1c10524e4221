"""Run commands on a package, on an official engine and on ours, and print what happens.

A command is `[Party,Party] Module:Template JSON` for a create, or
`[Parties] #id Module:Template.Choice JSON`.
The parties default to Alice, Bob and Carol. New contracts are numbered from #0. Where a name has several
versions, the newest is meant, unless it is written `1.0.0/Module:Template`.
"""

import argparse
import json
import re
from pathlib import Path

from damlsec.engine.eval.program import Program
from damlsec.lf.dar import load_dar
from damlsec.lf.world import CREATE, Entry, World
from tests.oracle.client import ENGINES, EPOCH
from tests.oracle.drawing import PARTIES
from tests.oracle.runs import Step, contracts_after, protocols
from tests.oracle.transactions import compare_step, official_command, preferring
from tests.support.fixtures import dar_of

COMMAND = re.compile(r"(?:\[(.*?)\] )?(?:(#\d+) )?(?:([\d.]+)/)?([\w.]+:\w+)(?:\.(\w+))? (.*)", re.DOTALL)


def _entry(world, version, template, choice):
    names = [name for name in world.templates if str(name) == template]
    *_, name = [name for name in names if version in (None, world.package(name.package).version)]
    if choice is None:
        return Entry(name, CREATE)
    return next(entry for entry in world.entries(name) if entry.choice == choice)


def _show(nodes, depth=1):
    for node in nodes:
        name = node.get("templateId", "").partition(":")[2]
        details = {field: node[field] for field in ("choice", "payload", "key", "result") if field in node}
        print("  " * depth + node["kind"], node.get("contractId", ""), name, json.dumps(details))
        _show(node.get("children", ()), depth + 1)


def play(path, commands, protocol, time):
    program = Program(World(load_dar(path)))
    world, contracts, next_id = program.world, {}, 0
    engine = next(engine for engine in ENGINES.values() if world.main.lf in engine.versions)
    engine.typecheck(path)
    print(f"{engine.name} validates {path.name}")
    for text in commands:
        actors, cid, *target, argument = COMMAND.fullmatch(text).groups()
        entry = _entry(world, *target)
        command = official_command(entry, cid, json.loads(argument))
        ledger = contracts, time, next_id, protocol or protocols(world)[0], preferring(world, entry.template)
        step = Step(actors.split(",") if actors else PARTIES, command, *ledger).answered_by(engine)
        print(f"{text}\n  {step.answer.get('failure', 'commits')}")
        _show(step.answer.get("roots", ()))
        try:
            compare_step(engine, program, step)
        except AssertionError as difference:
            print(f"  DamlSec disagrees: {difference}")
        contracts = contracts_after(engine, step)
        next_id += step.created


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("package", type=Path, help="a .lf file or a DAR")
    parser.add_argument("commands", nargs="*")
    parser.add_argument("--lf", default="2.1")
    parser.add_argument("--protocol", type=int, choices=(34, 35))
    parser.add_argument("--time", default=EPOCH)
    options = parser.parse_intermixed_args()
    path = options.package.resolve()
    if path.suffix == ".lf":
        path = dar_of(path.read_text("utf-8"), options.lf, path.stem)
    play(path, options.commands, options.protocol, options.time)


if __name__ == "__main__":
    main()
