"""`admits` accepts real runs, and refuses runs that differ from them in one place."""

from dataclasses import replace

import pytest

from damlsec.engine.commands.scenarios import submit
from damlsec.engine.commands.summary import summarize
from damlsec.engine.core.effects import Create
from damlsec.engine.core.failures import Cause, Failure
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program
from damlsec.engine.values.data import List, Record, layout
from damlsec.lf.dar import load_dar
from damlsec.lf.world import CREATE, Entry, World
from tests.support.admits import Fit, admits, unchecked_run
from tests.support.fixtures import dar_of

PURSE = """
module Bank {
  val drain (purse : Purse) (count : Int64) : Update Int64 =
    if count <= 0 then pure purse.amount else do {
      create { purse with amount = count };
      drain { purse with amount = purse.amount - count } (count - 1)
    };

  template Purse { owner : Party, amount : Int64 } where {
    ensure this.amount >= 0;
    signatories [this.owner];

    choice Split { parts : List Int64 } : Int64, controllers [this.owner] to do {
      forA arg.parts (\\(part : Int64) -> create { this with amount = part });
      pure (this.amount - length arg.parts)
    };

    choice Drain { count : Int64 } : Int64, controllers [this.owner] to drain this arg.count;
  };
}
"""


class Purse:
    """A ledger with one purse, and a command on it."""

    def __init__(self, choice, *fields):
        self.program, self.store = Program(World(load_dar(dar_of(PURSE)))), Store()
        world = self.program.world
        (template,) = world.main.templates
        created = submit(
            self.program,
            self.store,
            ("Ann",),
            Entry(template, CREATE),
            None,
            self._record(template, "Ann", 10),
        )
        self.store.commit(created.effects)
        self.entry, self.cid = Entry(template, choice), created.result
        self.argument = self._record(world.argument_type(self.entry).name, *fields)
        self.run = unchecked_run(self.program, self.store, self.summary(), self.cid, self.argument)

    def _record(self, name, *fields):
        labels = tuple(label for label, _ in self.program.world.data_type(name).members)
        return Record(layout(name, labels), fields)

    def summary(self, bound=None):
        return summarize(self.program, self.entry, bound)

    def fit(self, bound=None, **changes):
        run = replace(self.run, **changes)
        return admits(self.program, self.store, self.summary(bound), self.cid, self.argument, run).fit

    def with_children(self, children):
        return (replace(self.run.effects[0], children=tuple(children)),)


def _richer(node):
    assert type(node) is Create
    payload = node.contract.payload
    richer = Record(payload.layout, (payload["owner"], payload["amount"] + 1))
    return replace(node, contract=replace(node.contract, payload=richer))


SPLIT, DRAIN = ("Split", List((1, 2, 3))), ("Drain", 3)


@pytest.mark.parametrize(
    ("command", "bound", "fit"),
    [
        (SPLIT, None, Fit.DETERMINED),
        (SPLIT, 3, Fit.DETERMINED),
        (SPLIT, 2, Fit.BEYOND_BOUND),
        (("Split", List((1, -2))), None, Fit.DETERMINED),
        (DRAIN, None, Fit.WITNESSED),
        (DRAIN, 4, Fit.DETERMINED),
        (DRAIN, 1, Fit.BEYOND_BOUND),
    ],
)
def test_a_real_run_fits(command, bound, fit):
    assert Purse(*command).fit(bound) is fit


@pytest.mark.parametrize("bound", [None, 4])
@pytest.mark.parametrize("command", [SPLIT, DRAIN])
def test_a_run_that_differs_is_contradicted(command, bound):
    purse = Purse(*command)
    first, *rest = purse.run.effects[0].children
    changes = [
        {"effects": purse.with_children([_richer(first), *rest])},
        {"effects": purse.with_children(rest)},
        {"effects": purse.with_children([first, first, *rest])},
        {"result": purse.run.result + 1},
        {"authorized": False},
        {"ok": False, "failures": (Failure(Cause.ENSURE, None),)},
    ]
    assert [purse.fit(bound, **change) for change in changes] == [Fit.CONTRADICTED] * len(changes)


def test_order_counts_where_the_summary_gives_it():
    purse = Purse(*SPLIT)
    assert purse.fit(effects=purse.with_children(purse.run.effects[0].children[::-1])) is Fit.CONTRADICTED


def test_a_failure_of_another_cause_is_contradicted():
    assert Purse("Split", List((1, -2))).fit(failures=(Failure(Cause.OVERFLOW, None),)) is Fit.CONTRADICTED
