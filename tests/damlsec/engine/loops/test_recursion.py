"""What one level of a recursion knows of the contracts that it made before it called itself."""

import pytest

from damlsec.engine.commands.scenarios import submit
from damlsec.engine.commands.summary import summarize
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program
from damlsec.engine.values.data import ContractId, List, Record, layout_of
from damlsec.lf.dar import load_dar
from damlsec.lf.world import CREATE, Entry, World
from tests.support.fixtures import dar_of

SOURCE = r"""module M {
  val each (xs : [Int]) (use : Unit -> Update Unit) : Update Unit =
    case xs of [] -> pure () | _ :: rest -> do { use (); each rest use };
  val deep (t : T) (xs : [Int]) (n : Int) (old : ContractId T) : Update Unit =
    if n <= 0 then archive old else do { LEVEL };
  template T { owner : Party } where {
    signatories [this.owner];
    choice @nonConsuming C { xs : [Int], n : Int } : Unit, controllers [this.owner] to
      deep this arg.xs arg.n self;
  };
}"""
FETCH = "\n fetch new;\n pure ()"
LEVELS = {
    "at once": rf"new <- create t; deep t xs (n - 1) new; {FETCH}",
    "in a loop": rf"new <- create t; forA_ xs (\_ -> deep t xs (n - 1) new); {FETCH}",
    "in a recursion": rf"new <- create t; each xs (\_ -> deep t xs (n - 1) new); {FETCH}",
    "in a loop in a loop": rf"""forA_ xs (\_ -> do {{
        new <- create t; forA_ xs (\_ -> deep t xs (n - 1) new); {FETCH} }})""",
}


def _program(level):
    """With the line of the fetch."""
    source = SOURCE.replace("LEVEL", level)
    return Program(World(load_dar(dar_of(source, "2.1")))), source.splitlines().index(" fetch new;")


def _may_find_consumed(program, line):
    (template,) = program.world.main.templates
    failures = summarize(program, Entry(template, "C")).guarded_failures()
    return any(each.cause is Cause.INACTIVE and each.location.line == line for _, each in failures)


@pytest.mark.parametrize("call", LEVELS)
def test_a_deeper_level_may_have_consumed_a_new_contract(call):
    program, line = _program(LEVELS[call])
    world, store = program.world, Store()
    (template,) = world.main.templates
    payload, entry = Record(layout_of(world, template), ("Ann",)), Entry(template, "C")
    store.commit(submit(program, store, ("Ann",), Entry(template, CREATE), None, payload).effects)
    argument = Record(layout_of(world, world.argument_type(entry).name), (List((0,)), 1))
    failure = submit(program, store, ("Ann",), entry, ContractId(0), argument).first_failure
    assert (failure.cause, failure.location.line) == (Cause.INACTIVE, line)
    assert _may_find_consumed(program, line)


def test_a_recursion_that_only_reads_consumes_no_new_contract():
    level = rf"deep t xs (n - 1) old; new <- create t; each xs (\_ -> do {{ fetch old; pure () }}); {FETCH}"
    assert not _may_find_consumed(*_program(level))
