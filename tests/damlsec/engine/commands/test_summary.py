"""What a summary may not leave out, whatever the code's author intends, and that it never varies."""

import pytest

from certs.digests import digest
from damlsec.engine.commands.summary import summarize
from damlsec.engine.core.effects import Create
from damlsec.engine.core.failures import Cause
from damlsec.engine.eval.program import Program
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.sequences import leaves, total_of
from damlsec.lf.dar import load_dar
from damlsec.lf.world import Entry, World
from tests.damlsec.engine.boxes import program_of
from tests.support.corpus import corpus_dar
from tests.support.fixtures import dar_of


def summary_of(body, definitions=""):
    source = f"""{definitions}
    module Main {{
      record View = {{ n : Int }};
      interface Shown where {{ viewtype View; }};
      template Box {{ owner : Party }} where {{
        signatories [this.owner];
        implements Shown {{ view = View {{ n = 1 }}; }};
        choice Go {{ xs : [Int], text : Text, other : ContractId Shown }}, controllers [this.owner] to {body};
      }};
    }}"""
    program = Program(World(load_dar(dar_of(source))))
    return summarize(program, Entry(*program.world.main.templates, "Go"))


def causes(summary):
    return {failure.cause for failure in leaves(summary.failures)}


def test_a_function_that_borrows_a_vague_name_fails_as_its_code_can():
    dividing = "module DA.Math { val sqrt (xs : [Int]) : Int = 1 / length xs; }"
    assert Cause.DIVISION_BY_ZERO in causes(summary_of("pure (DA.Math:sqrt arg.xs)", dividing))


def test_a_vague_function_fails_as_the_function_that_it_is_given_can():
    applying = "module DA.Math { val exp (f : Int -> Int) (n : Int) : Int = f n; }"
    call = r"pure (DA.Math:exp (\n -> {}) (length arg.xs))"
    assert Cause.DIVISION_BY_ZERO in causes(summary_of(call.format("1 / n"), applying))
    assert Cause.DIVISION_BY_ZERO not in causes(summary_of(call.format("n"), applying))


def test_a_division_in_a_thrown_exception_counts():
    stop = 'module Stops { exception Stop { at : Int } where { message "stop" }; }'
    body = "if null arg.xs then pure () else throw (Stops:Stop { at = 1 / sumInt arg.xs })"
    assert Cause.DIVISION_BY_ZERO in causes(summary_of(body, stop))


def test_an_update_that_a_loop_hides_in_a_list_is_refused_not_dropped():
    rotate = (
        r"foldl (\todo x -> case todo of [] -> [] | first :: rest -> rest ++ [first]) [create this] arg.xs"
    )
    with pytest.raises(Unsupported, match="that a loop builds"):
        summary_of(rf"forA_ ({rotate}) (\action -> action)")


def test_the_type_of_an_unknown_implementation_is_none_of_those_at_hand():
    body = """do { shown <- fetch_interface @Shown arg.other;
      pure (interface_template_type_rep @Shown shown == type_rep @Box) }"""
    assert summary_of(body).result not in (True, False)


def test_recursion_nested_in_branching_recursion_has_a_summary():
    nested = """module Sorting {
      val weave (xs : [Int]) (ys : [Int]) : [Int] = case xs of [] -> ys | x :: rest -> x :: weave ys rest;
      val mix (n : Int) (xs : [Int]) : [Int] = if n <= 0 then xs else weave (mix (n - 1) xs) (mix (n - 2) xs);
    }"""
    assert summary_of("pure (Sorting:mix (length arg.xs) arg.xs)", nested).ok is not False


def test_a_pure_function_that_takes_too_long_gives_any_result_and_may_fail_as_it_can():
    slow = """module Slow {
      val spread (depth : Int) (n : Int) : Int =
        if depth == 0 then 1 / n else spread (depth - 1) n - spread (depth - 1) n;
    }"""
    summary = summary_of("pure (Slow:spread 40 (length arg.xs))", slow)
    assert Cause.DIVISION_BY_ZERO in causes(summary)
    assert summary.result.data.name.startswith("result of")


def test_a_function_that_only_looks_like_cons_is_run():
    summary = summary_of(r"pure (foldr ((\x x rest -> x :: x :: rest) 0) [] [1, 2])")
    assert summary.result.items == (1, 1, 2, 2)


def test_a_list_that_doubles_without_end_is_refused():
    doubling = """module Big {
      val grow (n : Int) (xs : [Int]) : [Int] = if n == 0 then xs else grow (n - 1) (xs ++ xs);
    }"""
    with pytest.raises(Unsupported, match="a list has more than"):
        summary_of("pure (Big:grow 60 [1])", doubling)


def digests(program, entries):
    def terms(summary):
        creates = total_of(summary.actions, lambda node: int(type(node) is Create))
        return summary.ok, summary.authorized, summary.fails_by([Cause.OVERFLOW]), creates

    return {entry: [digest(term) for term in terms(summarize(program, entry))] for entry in entries}


def assert_order_does_not_matter(world):
    entries = [entry for name in world.main.templates for entry in world.entries(name)]
    assert digests(Program(world), entries) == digests(Program(world), entries[::-1])


def test_a_summary_does_not_depend_on_what_was_evaluated_before():
    cases = {
        "Archives": r"forA_ (Set:toList (Set:fromList arg.boxes)) (\box -> archive box)",
        "Fetches": r"forA arg.boxes (\cid -> do { box <- fetch cid; batch box arg.xs (total arg.ys) })",
    }
    assert_order_does_not_matter(program_of(cases, "2.1").world)


@pytest.mark.corpus
def test_nor_does_that_of_a_real_choice():
    assert_order_does_not_matter(World(corpus_dar("daml-finance-account")))
