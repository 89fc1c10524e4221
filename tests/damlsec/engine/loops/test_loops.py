"""Summaries of loops and recursion admit the concrete runs, and most are exact."""

from functools import cache

import pytest

from damlsec.engine.commands.summary import summarize
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.world import Entry
from tests.damlsec.engine.boxes import fits, program_of
from tests.support.admits import Fit

EXACT = {
    "Sum": "pure (sumInt arg.xs)",
    "Count": r"pure (foldl (\n x -> if x > 1 then n + 1 else n) arg.n arg.xs)",
    "Product": r"pure (foldl (\p x -> p * x + 1) 1 arg.xs)",
    "Horner": r"pure (foldr (\x p -> 3 * p - x) arg.n arg.xs)",
    "Swap": r"pure (foldl (\p x -> (p._2 + x, p._1)) (0, arg.n) arg.xs)",
    "SumOfSums": r"pure (foldl (\p x -> (p._1 + x, p._2 + p._1)) (0, 0) arg.xs)",
    "Greatest": "pure (foldl max arg.n arg.xs)",
    "Any": "pure (elem arg.n arg.xs)",
    "All": r"pure (all (\x -> elem x arg.ys) arg.xs)",
    "Parity": r"pure (foldl (\odd x -> if x > 0 then not odd else odd) False arg.xs)",
    "LastFlag": r"pure (foldl (\flag x -> x > 1) True arg.xs)",
    "LastMatch": r"pure (foldl (\found x -> if x > 1 then Some x else found) None arg.xs)",
    "FirstMatch": r"pure (foldr (\x found -> if x > 1 then Some x else found) None arg.xs)",
    "Variants": r"""pure (foldl (\shape x -> case shape of Dot _ -> Line x | Line y ->
        Pair (x, y) | Pair _ -> Dot ())
        (Dot ()) arg.xs)""",
    "Mapped": r"pure (map (\x -> x + arg.n) (filter (\x -> x /= 1) arg.xs))",
    "Reversed": "pure (reverse (arg.xs ++ (7 :: arg.ys)))",
    "BothEnds": r"pure (foldl (\so_far x -> (x :: so_far) ++ [x + 1]) [9] arg.xs)",
    "Numbered": r"pure (foldl (\p x -> (p._1 + 1, (p._1, x) :: p._2)) (0, []) arg.xs)",
    "ReadsAConstant": r"""pure (foldl (\p x -> (p._1 + (if elem x p._2 then 1 else 0),
        p._2)) (0, arg.ys) arg.xs)""",
    "Crossed": r"pure (concat (map (\x -> map (\y -> x - y) arg.ys) arg.xs))",
    "Divides": r"pure (map (\x -> 6 / x) arg.xs)",
    "Head": r"pure (case filter (\x -> x > 1) (reverse arg.xs) of [] -> (0, []) | x :: rest -> (x, rest))",
    "Equal": "pure (arg.xs == arg.ys, arg.xs == [1], [1, 2] < arg.ys)",
    "Lookup": r"pure (Map:lookup arg.n (foldl (\m x -> Map:insert x (x + 1) m) arg.table arg.xs))",
    "Groups": r"""pure (Map:lookup 1 (foldl (\m x -> Map:insertWith (\a b -> a ++ b) (x % 2) [x] m)
        Map:empty (arg.xs ++ arg.ys)))""",
    "Deleted": r"pure (Map:size (foldl (\m x -> Map:delete x m) arg.table arg.xs))",
    "SetSize": "pure (Set:size (Set:union (Set:fromList arg.xs) (Set:fromList arg.ys)))",
    "Keys": r"pure (Map:keys (foldl (\m x -> Map:insert x x m) arg.table arg.xs))",
    "MapsEqual": "pure (Map:insert 1 1 arg.table == Map:delete arg.n arg.table)",
    "Creates": "forA_ arg.xs (mint this)",
    "CreatesSome": r"forA_ arg.xs (\x -> if x > 1 then do { mint this x; pure () } else pure ())",
    "Nested": r"forA_ arg.xs (\x -> forA_ arg.ys (\y -> mint this (x + y)))",
    "FoldsUpdates": r"foldlA (\n x -> do { mint this n; pure (n + x) }) 2 arg.xs",
    "StopsEarly": r"""foldr (\x rest -> if x == 2 then pure x else do { mint this x; n
        <- rest; pure (n + 1) })
        (pure 0) arg.xs""",
    "ArchivesAfterTheRest": r"""foldr (\box rest -> do { if arg.n > 1 then rest else pure (); archive box })
        (pure ()) (if arg.n > 2 then [self] else [])""",
    "Caught": r"""try (do { forA_ arg.xs (\x -> if x == 2 then throw (Stop { at = x })
        else mint this 1); pure 0 })
        catch e -> Some (pure 1)""",
    "CaughtEachTime": r"""forA arg.xs (\x -> try (do { mint this 1; pure (6 / x) })
        catch e -> Some (pure 0))""",
}
"""The inputs settle the result and the effects, apart from which contracts a loop finds active."""

INEXACT = {
    "Rotates": r"""pure (foldl (\so_far x -> case so_far of [] -> [x, x] | y :: rest ->
        rest ++ [x + y]) [] arg.xs)""",
    "Distinct": r"pure (foldl (\seen x -> if elem x seen then seen else x :: seen) [] arg.xs)",
    "Tally": r"""pure (sumInt (Map:values (foldl (\m x -> Map:insertWith (\a b -> a +
        b) (x % 2) x m) arg.table arg.xs)))""",
    "GroupsInOrder": r"""pure (Map:lookup 1 (foldr (\x m -> Map:insertWith (\a b -> b ++ a) (x % 2) [x, 5]
        m) (Map:insert 1 [9] Map:empty) (concat (map (\x -> x :: arg.ys) arg.xs))))""",
    "TalliesAPart": r"""pure (Map:lookup arg.n (foldl (\m x -> Map:insertWith (\a b -> (a._1 + b._1, a._2))
        (x % 2) (x, x) m) Map:empty arg.xs))""",
    "RunningTotals": r"pure (foldl (\all x -> case all of [] -> [x] | h :: _ -> (h + x) :: all) [] arg.xs)",
    "RefusesRepeats": r"""pure (foldl (\m x -> if Map:member x m then error "twice" else Map:insert x 1 m)
        arg.table arg.xs)""",
    "SetSum": "pure (sumInt (Set:toList (Set:fromList (1 :: arg.xs))))",
    "FirstKey": "pure (case Set:toList (Set:fromList (2 :: arg.xs)) of [] -> 9 | x :: _ -> x)",
    "InKeyOrder": r"pure (foldl (\p x -> 2 * p + 6 / x) 0 (Set:toList (Set:fromList (arg.xs ++ [2]))))",
    "ArchivesAll": "forA_ arg.boxes (\\box -> archive box)",
    "CreatesThenArchives": "do { made <- forA arg.xs (mint this); forA_ made (\\box -> archive box) }",
    "TailRecursion": "pure (countDown arg.n 0)",
    "Factorial": "pure (factorial arg.n)",
    "OverAList": "pure (total (arg.xs ++ arg.ys))",
    "OverAFilter": r"pure (total (filter (\x -> x /= 1) arg.xs))",
    "BuildsAList": "pure (doubled arg.xs)",
    "TwoAtATime": "pure (everyOther arg.xs)",
    "Zips": "pure (zip arg.xs (reverse arg.ys))",
    "Weaves": "pure (weave arg.xs arg.ys)",
    "Mutual": "pure (isEven arg.n)",
    "Branching": "pure (fibonacci arg.n)",
    "FailsInside": "pure (inverses arg.n)",
    "GrowsATree": "pure (height arg.n)",
    "ContinuesLeft": r"pure (foldr (\x k z -> k (2 * z + x)) (\z -> z) arg.xs arg.n)",
    "Composes": r"pure (foldl (\k x z -> 6 / x + k z) (\z -> z + 1) arg.xs arg.n)",
    "ContinuesUpdates": r"foldr (\x k z -> do { mint this z; k (z + x) }) (\z -> pure z) arg.xs 2",
    "Batch": "batch this arg.xs 1",
    "CaughtBatch": "try (batch this arg.xs -1) catch e -> Some (pure 1)",
    "CaughtInKeyOrder": r"""try (do { forA_ (Set:toList (Set:fromList arg.xs)) (\x ->
        mint this (2 - x)); pure 0 })
        catch e -> Some (pure 1)""",
    "Around": "around this arg.n",
    "Itself": """if arg.n <= 0 then pure 0 else do {
        cid <- mint this arg.n; below <- exercise cid { arg with n = arg.n - 1 }; pure (below + 2) }""",
}
CASES = EXACT | INEXACT | {"Spins": "pure (spin arg.n)"}


@cache
def program(lf):
    return program_of(CASES, lf)


@pytest.mark.parametrize("lf", ["1.15", "2.1"])
@pytest.mark.parametrize("choice", EXACT)
def test_an_exact_cut_summary_gives_the_concrete_run(lf, choice):
    assert {(each.fit, each.detail) for each in fits(program(lf), choice, None, 12)} == {(Fit.DETERMINED, "")}


@pytest.mark.parametrize("choice", INEXACT)
def test_any_other_cut_summary_admits_the_concrete_run(choice):
    assert Fit.WITNESSED in {each.fit for each in fits(program("2.1"), choice, None, 8)}


@pytest.mark.parametrize("choice", EXACT | INEXACT)
def test_a_bounded_summary_gives_the_concrete_run(choice):
    assert {each.fit for each in fits(program("2.1"), choice, 2, 8)} - {Fit.BEYOND_BOUND} == {Fit.DETERMINED}


def test_recursion_that_never_ends_is_given_up():
    (template,) = program("2.1").world.main.templates
    with pytest.raises(Unsupported, match="may not terminate"):
        summarize(program("2.1"), Entry(template, "Spins"))
