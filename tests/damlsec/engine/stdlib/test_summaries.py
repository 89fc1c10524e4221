"""Each library summary admits what the function that it stands for really does."""

import pytest

from certs.terms import app, eq, ite, not_, symbol, variable
from damlsec.engine.commands.summary import evaluate
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.functions import native
from damlsec.engine.eval.program import Program
from damlsec.engine.stdlib import known, summarized
from damlsec.engine.stdlib.fingerprints import fingerprint
from damlsec.engine.stdlib.table import SUMMARIES
from damlsec.engine.values import measures
from damlsec.engine.values.data import List, Record, Repeat, layout
from damlsec.engine.values.inputs import Inputs
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.maps import has_duplicate
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import flat_map, leaves, length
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


OURS = r"""module M {
  enum Ordering = LT | EQ | GT;
  val order (f : Int -> Int) (g : Int -> Int) : Ordering = if f 0 < g 0 then LT else GT;
  val divide (x : Int) : Int = 100 / x;
  val step (sum : Int) (x : Int) : Int = sum + x;
  val calls (f : Int -> (Int -> Int) -> Int -> Int) (k : Int -> Int) (x : Int) : Int -> Int =
    let unused = k x in k;
  val brings (f : Int -> (Int -> Int) -> Int -> Int) (k : Int -> Int) (x : Int) : Int -> Int = f x (\z -> z);
  val returns (f : Int -> (Int -> Int) -> Int -> Int) (k : Int -> Int) (x : Int) : Int -> Int =
    let own = (\z -> z + x) in own;
}"""


def ours(name):
    program = Program(World(load_dar(dar_of(OURS))))
    return program.value(None, Name(program.world.main.id, "M", name))


def call_library(label, arguments):
    """The outcome of a function of the real library, whose arguments are made from a list of any length."""
    program = Program(World(corpus_dar("vesting-lite")))
    names = {str(name): name for package in program.world.packages.values() for name in package.values}
    items = Inputs(program.world, None).value(TBuiltin("LIST", (TBuiltin("INT64"),)), "items").items
    return evaluate(program, lambda m: m.apply(program.value(m, names[label]), arguments(items)))


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["sortBy", "dedupBy", "dedupSortBy", "uniqueBy"])
def test_a_comparison_can_fail_in_the_functions_that_it_compares(name):
    order, divide = ours("order"), ours("divide")
    outcome = call_library(
        f"DA.List:{name}", lambda items: (order, List(flat_map(items, lambda _: (divide,))))
    )
    assert Cause.DIVISION_BY_ZERO in {failure.cause for failure in leaves(outcome.failures)}


@pytest.mark.corpus
@pytest.mark.parametrize("foldr", ["calls", "brings", "returns"])
def test_a_foldr_that_knows_its_accumulator_for_a_function_is_left_unknown(foldr):
    dictionary = Record(layout(None, ("m_foldr",)), (native(1, lambda *_: ours(foldr)),))
    with pytest.raises(Unsupported, match=r"not followed|its own accumulator"):
        call_library("DA.Foldable:$$dmfoldl", lambda items: (dictionary, ours("step"), 0, length(items)))


@pytest.mark.corpus
@pytest.mark.parametrize(("name", "real"), [("sort", sorted), ("dedupSort", lambda xs: sorted(set(xs)))])
@pytest.mark.parametrize("numbers", [[1], [1, 2, 3], [1, 1, 2], [2, 1, 3], [1, 3, 2]])
def test_a_list_equals_its_sorted_self_just_if_it_is_in_order(name, real, numbers):
    program = Program(World(corpus_dar("vesting-lite")))
    names = {str(name): name for package in program.world.packages.values() for name in package.values}
    i, size = variable(), app(symbol("size", lo=0))
    item = numbers[0]
    for place, number in enumerate(numbers):
        item = ite(eq(i, place), number, item)
    xs = List((Repeat(i, 0, size, (item,)),))

    def is_unchanged(m):
        order = program.value(m, names["GHC.Classes:$$fOrdInt"])
        return m.apply(program.value(m, names[f"DA.List:{name}"]), (order, xs)).sorts[1]()

    outcome = evaluate(program, is_unchanged)
    fault = not_(outcome.value)
    faults = [fault is not False and measures.bodies_at(fault, at)[0] for at in range(len(numbers))]
    assert set(faults) <= {True, False}
    assert any(faults) is (real(numbers) != numbers)
