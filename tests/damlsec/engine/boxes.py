"""A template with choices of a test's own, and their summaries beside their concrete runs."""

import random

from damlsec.engine.commands.codec import Codec
from damlsec.engine.commands.scenarios import submit
from damlsec.engine.commands.summary import summarize
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program
from damlsec.engine.values import maps
from damlsec.engine.values.data import ContractId, List, Record, layout_of
from damlsec.lf.dar import load_dar
from damlsec.lf.world import CREATE, Entry, World
from tests.support.admits import admits
from tests.support.fixtures import dar_of

DEFINITIONS = r"""
  variant Shape = Dot : Unit | Line : Int | Pair : (Int, Int);
  variant Tree = Leaf : Unit | Fork : (Tree, Tree);
  exception Stop { at : Int } where { message "stop" };

  val mint (box : Box) (n : Int) : Update (ContractId Box) = create { box with amount = n };
  val countDown (n : Int) (total : Int) : Int = if n <= 0 then total else countDown (n - 1) (total + n);
  val factorial (n : Int) : Int = if n <= 0 then 1 else n * factorial (n - 1);
  val total (xs : [Int]) : Int = case xs of [] -> 0 | x :: rest -> x + total rest;
  val doubled (xs : [Int]) : [Int] = case xs of [] -> [] | x :: rest -> x :: x :: doubled rest;
  val everyOther (xs : [Int]) : [Int] =
    case xs of [] -> [] | x :: rest -> x :: (case rest of [] -> [] | _ :: more -> everyOther more);
  val isEven (n : Int) : Bool = if n <= 0 then True else isOdd (n - 1);
  val isOdd (n : Int) : Bool = if n <= 0 then False else isEven (n - 1);
  val fibonacci (n : Int) : Int = if n <= 1 then 1 else fibonacci (n - 1) + fibonacci (n - 2);
  val inverses (n : Int) : Int = if n < 0 then 0 else 6 / (n - 2) + inverses (n - 1);
  val weave (xs : [Int]) (ys : [Int]) : [Int] =
    case xs of [] -> ys | x :: more_xs -> (case ys of [] -> xs | y :: more_ys ->
      if x <= y then x :: weave more_xs ys else y :: weave xs more_ys);
  val grow (n : Int) (tree : Tree) : Tree = if n <= 0 then tree else grow (n - 1) (Fork (tree, Leaf ()));
  val height (n : Int) : Int = case grow n (Leaf ()) of Leaf _ -> 0 | Fork _ -> 1;
  val spin (n : Int) : Int = spin n;
  val batch (box : Box) (xs : [Int]) (done : Int) : Update Int =
    case xs of [] -> pure done | x :: rest ->
      if x == 1 then do { mint box 5; batch box rest (done + 5) }
      else if x == 2 then do { mint box done; batch box rest done } else batch box rest (done - 1);
  val around (box : Box) (n : Int) : Update Int =
    if n <= 0 then pure 0 else do { cid <- mint box n; below <- around box (n - 1);
        archive cid; pure (below + 1) };
"""


FIELDS = "{ xs : [Int], ys : [Int], n : Int, table : Map Int Int, boxes : [ContractId Box] }"


def module_of(cases, fields=FIELDS):
    choices = [
        f"choice @nonConsuming {name} {fields}, controllers [this.owner] to {body};"
        for name, body in cases.items()
    ]
    return f"""module Loops {{ {DEFINITIONS}
      template Box {{ owner : Party, amount : Int }} where {{
        ensure this.amount >= 0; signatories [this.owner]; {" ".join(choices)}
      }};
    }}"""


def program_of(cases, lf):
    return Program(World(load_dar(dar_of(module_of(cases), lf))))


def fits(program, choice, bound, rounds, besides=lambda summary: True):
    """How the summary fits the runs on some random arguments. It must not contradict any."""
    world, store, rng = program.world, Store(), random.Random(choice)
    (template,) = world.main.templates
    for amount in range(3):
        box = Record(layout_of(world, template), ("Ann", amount))
        store.commit(submit(program, store, ("Ann",), Entry(template, CREATE), None, box).effects)

    def numbers():
        return [rng.randint(-1, 3) for _ in range(rng.randint(0, bound or 3))]

    entry = Entry(template, choice)
    summary = summarize(program, entry, bound)
    for _ in range(rounds):
        table = maps.from_pairs([(key, rng.randint(0, 2)) for key in numbers()])
        boxes = List(tuple(ContractId(number % 3) for number in numbers()))
        fields = (List(tuple(numbers())), List(tuple(numbers())), rng.randint(0, 3), table, boxes)
        argument = Record(layout_of(world, world.argument_type(entry).name), fields)
        found = admits(program, store, summary, ContractId(0), argument, besides=besides(summary))
        assert found, f"{found.detail} on {Codec(world).write(world.argument_type(entry), argument)}"
        yield found
