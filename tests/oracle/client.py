"""The official Daml-LF engines, each behind a driver in drivers/.

Values are in the Ledger JSON API's encoding. A definition is named `package id:Module:Name`.
"""

import atexit
import json
from dataclasses import dataclass
from functools import cache

from damlsec.lf.syntax import Version
from tests.oracle import jvm

EPOCH = "1970-01-01T00:00:00Z"


class Rejected(Exception):
    """The engine cannot read a DAR, or its type checker refuses it."""


class Endless(Exception):
    """A submission did not end. The engine starts afresh, with no packages."""


@cache
def _running(engine):
    """A list that holds the engine's process while there is one."""
    return []


@dataclass(frozen=True)
class Engine:
    """`name` is its folder in drivers/, and `variable` gives its class path unless Maven serves it.

    `versions` are those of Daml-LF that it is the oracle for.
    """

    name: str
    variable: str | None
    versions: tuple[Version, ...]

    def _ask(self, op, **request):
        running = _running(self)
        if not running:
            running.append(jvm.start(self.name, self.variable))
            atexit.register(running[0].communicate)
        (process,) = running
        print(json.dumps({"op": op, **request}), file=process.stdin, flush=True)
        line = process.stdout.readline()
        if not line:
            running.clear()
            atexit.unregister(process.communicate)
            process.communicate()
            raise Endless if process.returncode == jvm.ENDLESS else RuntimeError(f"{self.name} has ended")
        answer = json.loads(line)
        if "crash" in answer:
            raise RuntimeError(answer["crash"])
        return answer

    def typecheck(self, path):
        """Check and load every package of a DAR, and give the main package's id."""
        answer = self._ask("load", path=str(path))
        if "failure" in answer:
            raise Rejected(answer["failure"])
        return answer["main"]

    def forget_packages(self):
        self._ask("forget")

    def evaluate(self, names):
        """For each top-level value of a loaded package, `{"value": json}` or `{"failure": text}`."""
        return self.call([name, []] for name in names)

    def call(self, calls):
        """The same for pairs of a function and its arguments. An answer with neither field gives up."""
        return self._ask("evaluate", calls=list(calls))["results"]

    def submit(self, actors, commands, contracts, time=EPOCH, next_id=1000, protocol=35, preferred=()):
        """Run one transaction, and give `{"roots": nodes, "divulged": {id: parties}}` or `{"failure": text}`.

        A command has `templateId` and either `payload`, or `choice`, `argument` and one of `contractId`
        and `key`. With `interfaceId`, the choice is the interface's. `contracts` maps each active id to
        the node that created it, oldest first. Every key is visible. An id is `#` and a number, and new
        contracts are numbered from `next_id`. `preferred` has one package id for each package name.
        """
        ledger = {"contracts": contracts, "time": time, "next": next_id, "protocol": protocol}
        return self._ask(
            "submit", actors=list(actors), commands=commands, preferred=list(preferred), **ledger
        )


DAML_1 = Engine("daml1", None, tuple(Version(1, minor) for minor in (6, 7, 8, 11, 12, 13)))
DAML_2 = Engine("daml2", "DAMLSEC_DAML2", tuple(Version(1, minor) for minor in (14, 15, 17)))
CANTON = Engine("canton", "DAMLSEC_CANTON", tuple(Version(2, minor) for minor in (1, 2, 3)))
ENGINES = {engine.name: engine for engine in (DAML_1, DAML_2, CANTON)}


def identifier(name):
    return f"{name.package}:{name}"


def walk(nodes, *, rolled_back=False):
    """Each node of a transaction, in the order of execution."""
    for node in nodes:
        if rolled_back or node["kind"] != "rollback":
            yield node
            yield from walk(node.get("children", ()), rolled_back=rolled_back)


def committed(contracts, roots):
    """The active contracts after a transaction."""
    active = dict(contracts)
    for node in walk(roots):
        if node["kind"] == "create":
            active[node["contractId"]] = node
        elif node.get("consuming"):
            del active[node["contractId"]]
    return active
