"""What the harness offers and no script in the corpus uses: keys, trees and catching."""

import pytest

from damlsec.engine.core.failures import Cause
from damlsec.engine.core.functions import native
from damlsec.engine.eval.program import Program
from damlsec.engine.values.data import UNIT, Boxed, List, Record, layout
from damlsec.lf.dar import load_dar
from damlsec.lf.syntax import TBuiltin, TCon
from damlsec.lf.world import CREATE, World
from tests.scripts.ledger import Command, Ledger
from tests.scripts.library import constructor, optional
from tests.scripts.questions import ScriptFailed
from tests.scripts.runner import Runner, Session
from tests.support.corpus import corpus_dar
from tests.support.fixtures import dar_of

pytestmark = pytest.mark.corpus

COUNTER = """
module Tally {
  template Counter { owner : Party, count : Int64 } where {
    ensure this.count >= 0;
    signatories [this.owner];

    choice Add { step : Int64 }, controllers [this.owner]
      to create { this with count = this.count + arg.step };

    key @Party this.owner (\\(party : Party) -> [party]);
  };
}
"""


def _session(world):
    runner = Runner(Program(world))
    return Session(Ledger(runner.program), runner.library)


def _record(**fields):
    return Record(layout(None, tuple(fields)), tuple(fields.values()))


@pytest.fixture
def tally():
    """A counter of Ann's, in a world that has a script library."""
    session = _session(World(load_dar(dar_of(COUNTER, lf="1.15")), [corpus_dar("erc20-canton")]))
    (template,) = session.ledger.world.main.templates
    session.ledger.submit(
        ("Ann",), {"Ann"}, set(), [Command(template, CREATE, _record(owner="Ann", count=1))]
    )
    return session, template


def _add(template, step):
    return Command(template, "Add", _record(step=step), key="Ann")


def _count(session, template, reader="Ann"):
    library = session.library
    key = library.record("AnyContractKey", Boxed(TBuiltin("PARTY"), "Ann"), library.type_rep(template))
    request = _record(parties=List((reader,)), tplId=library.type_rep(template), key=key)
    found = session.answer("QueryContractKey", request)
    return found.value["_2"].fields[0].value["count"] if found.present else None


def test_commands_by_key_see_the_earlier_ones(tally):
    session, template = tally
    assert (
        session.ledger.submit(("Ann",), {"Ann"}, set(), [_add(template, 2), _add(template, 4)]).failure
        is None
    )
    assert (_count(session, template), _count(session, template, "Bob")) == (7, None)


def test_a_failing_command_undoes_the_earlier_ones(tally):
    session, template = tally
    failure = session.ledger.submit(("Ann",), {"Ann"}, set(), [_add(template, 2), _add(template, -9)]).failure
    assert (failure.cause, _count(session, template)) == (Cause.ENSURE, 1)


def test_a_contract_must_be_visible_or_disclosed(tally):
    session, template = tally
    assert session.ledger.submit(("Ann",), set(), set(), [_add(template, 1)]).failure.cause is Cause.NOT_FOUND
    assert session.ledger.submit(("Ann",), set(), {0}, [_add(template, 1)]).failure is None


def test_a_tree_has_the_exercise_above_its_create(tally):
    session, template = tally
    tree = session.tree(session.ledger.submit(("Ann",), {"Ann"}, set(), [_add(template, 2)]))
    ((kind, exercised),) = map(constructor, tree["rootEvents"].items)
    ((inner, created),) = map(constructor, exercised["childEvents"].items)
    assert (kind, exercised["choice"], inner) == ("ExercisedEvent", "Add", "CreatedEvent")
    payload = created["argument"].fields[0]
    assert (payload.type, payload.value["count"]) == (TCon(template), 3)


@pytest.mark.parametrize("dar", ["erc20-canton", "CantonExamples"])
def test_a_script_catches_what_its_handler_takes(dar):
    session = _session(World(corpus_dar(dar)))
    program = session.ledger.program
    values = {name.name: name for package in program.world.packages.values() for name in package.values}

    def method(instance, label, *args):
        def call(m):
            return m.apply(program.value(m, values[f"$$f{instance}Script"])[f"m_{label}"], (UNIT, *args))

        return session.pure(call)

    def attempt(recovery):
        act, handler = native(1, lambda *_: method("CanAbort", "abort", "no")), native(1, lambda *_: recovery)
        return session.script(method("ActionCatch", "_tryCatch", act, handler))

    assert attempt(optional(method("Applicative", "pure", 7))) == 7
    with pytest.raises(ScriptFailed, match="no"):
        attempt(optional(None))
