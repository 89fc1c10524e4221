"""Each library summary admits what the function that it stands for really does."""

import pytest

from certs.terms import not_
from damlsec.engine.commands.summary import evaluate
from damlsec.engine.eval.program import Program
from damlsec.engine.stdlib import known, summarized
from damlsec.engine.stdlib.fingerprints import fingerprint
from damlsec.engine.stdlib.table import SUMMARIES
from damlsec.engine.values.inputs import Inputs
from damlsec.engine.values.maps import has_duplicate
from damlsec.engine.values.ordering import equal
from damlsec.lf.dar import load_dar
from damlsec.lf.syntax import Name, TBuiltin
from damlsec.lf.world import World
from tests.damlsec.engine.stdlib.known_functions import assembled, disagreements, functions
from tests.support.corpus import corpus_dar, corpus_path
from tests.support.fixtures import dar_of


@pytest.mark.corpus
@pytest.mark.parametrize("dar", ["erc20-canton", "vesting-lite"])
def test_every_summary_is_recognised_and_admits_the_real_function(dar):
    found = functions([corpus_path(dar)])
    assert {line.split()[0] for line in found} == set(SUMMARIES)
    for line, (program, name) in found.items():
        assert line in known()
        assert next(disagreements(program, name, 2), None) is None


@pytest.mark.corpus
@pytest.mark.parametrize(("kind", "instance"), [("CONTRACT_ID", "ContractId"), ("PARTY", "Party")])
def test_the_built_in_order_is_known_for_one(kind, instance):
    program = Program(World(corpus_dar("vesting-lite")))
    names = {str(name): name for package in program.world.packages.values() for name in package.values}
    items = Inputs(program.world, None).value(TBuiltin("LIST", (TBuiltin(kind),)), "items")

    def unique(m):
        order = program.value(m, names[f"DA.Internal.LF:$$fOrd{instance}"])
        return m.apply(program.value(m, names["DA.List:unique"]), (order, items))

    outcome = evaluate(program, unique)
    assert outcome.ok is True
    assert outcome.value is not_(has_duplicate(items.items, equal))


def test_the_assemblers_maps_and_sets_are_recognised_and_admitted():
    found = functions(assembled())
    assert any(line.startswith("DA.Map:toList ") for line in found)
    for line, (program, name) in found.items():
        assert line in known()
        assert next(disagreements(program, name, 3), None) is None


def test_a_function_that_borrows_a_name_keeps_its_own_meaning():
    source = "module DA.List { val sortBy (compare : a -> a -> Bool) (xs : [a]) : [a] = xs ++ xs; }"
    world, marker = World(load_dar(dar_of(source))), object()
    assert summarized(world, Name(world.main.id, "DA.List", "sortBy"), marker) is marker


def test_a_fingerprint_ignores_names_and_follows_calls():
    def digest(variable, helper, step):
        source = f"""module M {{
          val {helper} (n : Int) : Int = n + {step};
          val f ({variable} : Int) (other : Int) : Int = {helper} {variable};
        }}"""
        world = World(load_dar(dar_of(source)))
        return fingerprint(world, Name(world.main.id, "M", "f")).digest

    assert digest("x", "g", 1) == digest("y", "h", 1) != digest("x", "g", 2)
