"""The official Daml-LF engine, release 1.13.1, which runs LF 1.6 to 1.13.

Values are in the Ledger JSON API's encoding. A definition is named `package id:Module:Name`.
"""

import atexit
import json
from functools import cache

from tests.oracle import jvm


class Rejected(Exception):
    """The engine cannot read a DAR, or its type checker refuses it."""


class Endless(Exception):
    """A submission did not end. The engine starts afresh, with no packages."""


@cache
def _process():
    process = jvm.start()
    atexit.register(process.communicate)
    return process


def _ask(op, **request):
    process = _process()
    print(json.dumps({"op": op, **request}), file=process.stdin, flush=True)
    line = process.stdout.readline()
    if not line:
        _process.cache_clear()
        atexit.unregister(process.communicate)
        process.communicate()
        raise Endless if process.returncode == jvm.ENDLESS else RuntimeError("the official engine has ended")
    answer = json.loads(line)
    if "crash" in answer:
        raise RuntimeError(answer["crash"])
    return answer


def typecheck(path):
    """Check and load every package of a DAR, and give the main package's id."""
    answer = _ask("load", path=str(path))
    if "failure" in answer:
        raise Rejected(answer["failure"])
    return answer["main"]


def forget_packages():
    _ask("forget")


def evaluate(names):
    """For each top-level value of a loaded package, `{"value": json}` or `{"failure": text}`."""
    return _ask("evaluate", names=list(names))["results"]


def submit(actors, commands, contracts, time="1970-01-01T00:00:00Z", next_id=1000):
    """Run one transaction, and give `{"roots": nodes, "divulged": {id: parties}}` or `{"failure": text}`.

    A command has `templateId` and either `payload`, or `choice`, `argument` and one of `contractId` and
    `key`. `contracts` maps each active id to the node that created it. Every key is visible. An id is
    `#` and a number, and new contracts are numbered from `next_id`.
    """
    return _ask(
        "submit", actors=list(actors), commands=commands, contracts=contracts, time=time, next=next_id
    )


def walk(nodes):
    """Each node of a transaction, in the order of execution."""
    for node in nodes:
        yield node
        yield from walk(node.get("children", ()))


def committed(contracts, roots):
    """The active contracts after a transaction."""
    active = dict(contracts)
    for node in walk(roots):
        if node["kind"] == "create":
            active[node["contractId"]] = node
        elif node.get("consuming"):
            del active[node["contractId"]]
    return active
