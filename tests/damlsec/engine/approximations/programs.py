"""Random programs that go through each approximation, nested in loops and recursion, and rules about them."""

from dataclasses import dataclass, fields
from pathlib import Path

from damlsec.engine.values.limits import Thresholds
from tests.damlsec.engine.boxes import module_of
from tests.damlsec.engine.grammars import LOOPS, Grammar

LIBRARY = Path(__file__).with_name("library.lf").read_text("utf-8")
STRANGER = r"""
metadata ('stranger' : '1.0.0')
module Stranger {
  template Stranger { owner : Party, n : Int } where {
    signatories [this.owner];
    implements Sized {
      view = Size { size = this.n };
      method scaled = \n -> 6 / n;
      method act = \n -> do { create (Box { owner = this.owner, amount = n }); pure (n + 1) };
    };
  };
}
"""
"""An implementation that the ledger has and the summaries do not know."""

# The notation is that of grammars.py. Besides its types, N is [[Int]], S a pair of Ints, T Text,
# R a value of a recursive type, Z a list whose sum is 0, G a map of lists, and E a map of records that a
# downgrade may refuse.
# A theme is a set of forms that go together. Each program draws on a few, so that they meet often.
THEMES = {
    "sorting": {
        "L": [
            r"sortBy (comparing (\x -> <I x:I>)) <L>",
            r"sortBy (comparing (\x -> x * <I>)) <L>",
            r"sortOn (\x -> x * <I>) <L>",
            "Map:values (Map:insert <I> <I> (Map:insert <I> <I> <M>))",
        ],
    },
    "cutting": {
        "L": [
            "take <I> <L>",
            "drop <I> <L>",
            r"takeWhile (\x -> <B x:I>) <L>",
            r"zipWith (\a x -> <I a:I x:I>) <L> <L>",
            r"dedupBy (comparing (\x -> <I x:I>)) <L>",
            r"dedupOn (\x -> <I x:I>) <L>",
            "case <L> of [] -> <L> | x :: a -> <L a:L x:I>",
            "reverse <L>",
        ],
        "N": [r"groupBy (\a x -> <B a:I x:I>) <L>"],
    },
    "searching": {
        "B": [
            r"any (\x -> <B x:I>) <L>",
            r"all (\x -> <B x:I>) <L>",
            r"any (\x -> 6 / <I x:I> > 0) (sortOn (\x -> <I x:I>) (<I> :: <L>))",
        ],
        "I": ["6 / <I>", r"fromOptional <I> (find (\x -> <B x:I>) <L>)"],
        "L": ["<I> :: <L>", "<L> ++ <L>"],
    },
    "nesting": {
        "N": [r"map (\x -> <L x:I>) <L>", r"map (\x -> <L x:I>) arg.ys"],
        "B": [
            "<L> == <L>",
            "<L> < <L>",
            r"allPairs (\a x -> <B a:L x:L>) <N>",
            r"allPairs (\p q -> p == q) <N>",
        ],
        "I": ["Set:size (Set:fromList <N>)", "if <B> then <I> else <I>"],
        "L": ["concat <N>"],
        "U": ["case <N> of [] -> <U> | a :: more -> (case more of [] -> <U> | x :: _ -> <U a:L x:L>)"],
    },
    "rounds": {
        "B": [
            rf"allPairs (\p q -> p {relation} q) (map (\x -> <{kind} x:I>) arg.ys)"
            for kind in "LMRR"
            for relation in ("==", "<=")
        ],
        "N": [r"map (\x -> <L x:I>) arg.ys"],
        "U": [
            "case <N> of [] -> pure 0 | a :: more -> "
            "(case more of [] -> pure 0 | x :: _ -> relay (archive self) <L x:L> <L a:L>)"
        ],
    },
    "maps": {
        "M": [
            r"foldl (\a x -> Map:insert <I x:I> x a) <M> <L>",
            "Map:delete <I> <M>",
            "Map:insert <I> <I> <M>",
        ],
        "B": ["<M> == <M>", "<M> < <M>", r"allPairs (\p q -> p == q) (map (\x -> <M x:I>) <L>)"],
        "I": [r"Set:size (Set:fromList (map (\x -> <M x:I>) <L>))", "fromOptional <I> (Map:lookup <I> <M>)"],
        "L": ["Map:keys <M>", "Map:values <M>"],
    },
    "grouping": {
        "M": [
            r"foldl (\a x -> Map:insertWith (\p q -> p + q) <I x:I> <I x:I> a) <M> <L>",
            r"foldr (\x a -> if <B x:I> then Map:insertWith (\p q -> p + q) x <I x:I> a else a) <M> <L>",
            r"foldl (\a x -> foldl (\t y -> Map:insertWith (\p q -> p + q) y <I x:I> t) a <L x:I>) <M> <L>",
            r"fromOptional <M> (foldl (\a x -> case a of None -> a | Some t -> "
            r"if <B x:I> then None else Some (Map:insertWith (\p q -> p + q) x <I x:I> t)) (Some <M>) <L>)",
            "Map:delete <I> <M>",
        ],
        "G": [
            r"foldl (\a x -> Map:insertWith (\p q -> p ++ q) <I x:I> <L x:I> a) <G> <L>",
            r"foldl (\a x -> Map:insertWith (\p q -> q ++ p) <I x:I> [x, <I x:I>] a) <G> <L>",
            r"foldr (\x a -> Map:insertWith (\p q -> p ++ q) <I x:I> [x] <G a:G>) <G> <L>",
            "Map:insert <I> <L> <G>",
        ],
        "I": ["fromOptional <I> (Map:lookup <I> <M>)", "sumInt (Map:values <M>)"],
        "L": ["fromOptional <L> (Map:lookup <I> <G>)", "concat (Map:values <G>)"],
    },
    "reading back": {
        "L": [
            r"foldl (\a x -> <I a:L x:I> :: a) <L> <L>",
            r"foldl (\a x -> if <B a:L x:I> then a else a ++ [<I a:L x:I>]) <L> <L>",
            r"foldr (\x a -> case a of [] -> [x] | y :: _ -> y + <I x:I> :: x :: a) <L> <L>",
        ],
        "M": [r"foldl (\a x -> if Map:member x a then a else Map:insert x (Map:size a + <I x:I>) a) <M> <L>"],
        "I": ["sumInt <L>", "length <L>"],
        "B": ["elem <I> <L>", "<L> ++ <L> == <L>"],
    },
    "balances": {
        "L": [r"concatMap (\x -> [x, 0 - x]) <L>", "<Z>", "(<P>)._2"],
        "Z": ["<Z> ++ <Z>", "0 :: <Z>", "if <B> then <Z> else <Z>", r"sortOn (\x -> <I x:I>) <Z>"],
        "S": [
            r"foldl (\a x -> (a._1 + x, a._2 + <I a:S x:I>)) <S> <L>",
            r"foldl (\a x -> (a._1 + x, a._2 + (if x == 0 then <I a:S> else 0))) <S> "
            r"(sortOn (\x -> <I x:I>) (<Z> ++ <Z>))",
            r"foldl (\a x -> (<I a:S x:I>, <I a:S x:I>)) <S> <L>",
        ],
        "P": [r"foldl (\a x -> (a._1 + x, <I a:P x:I> :: a._2)) <P> <L>"],
        "I": ["(<S>)._2", "<I> - <I>", "if <B> then <I> else <I>"],
    },
    "trees": {
        "R": [
            "End <L>",
            "Link (<I>, <R>)",
            "if <B> then <R> else <R>",
            "case <R> of End _ -> <R> | Link a -> a._2",
            r"foldl (\a x -> <R a:R x:I>) <R> <L>",
        ],
        "B": [
            "<R> == <R>",
            "<R> < <R>",
            r"allPairs (\a x -> <B a:R x:R>) (map (\x -> <R x:I>) <L>)",
            r"allPairs (\p q -> p <= q) (map (\x -> <R x:I>) <L>)",
        ],
        "I": [r"Set:size (Set:fromList (map (\x -> <R x:I>) <L>))", "if <B> then <I> else <I>"],
    },
    "recursion": {
        "I": [
            r"iterate (\a x -> <I a:I x:I>) (small <I>) <I>",
            r"walk (\x a -> <I a:I x:I>) <I> <L>",
            r"fork (\x -> <I x:I>) (small <I>)",
            r"through (\x -> <I x:I>) <I>",
        ],
        "L": [
            r"iterate (\a x -> <L a:L x:I>) (<I> % 3) <L>",
            r"walk (\x a -> <L a:L x:I>) <L> <L>",
            "weave <L> <L>",
        ],
        "U": [
            r"walkA (\x -> <U x:I>) <L>",
            r"forkA (\x -> <U x:I>) (small <I>)",
            "relay (archive <C>) <L> <L>",
        ],
    },
    "texts": {
        "T": [
            "INT64_TO_TEXT <I>",
            "<T> <> <T>",
            "SHA256_TEXT <T>",
            "showPair <I> <I>",
            r"IMPLODE_TEXT (map (\x -> <T x:I>) <L>)",
        ],
        "I": ["fromOptional <I> (TEXT_TO_INT64 <T>)", "letters <T>"],
        "B": ["<T> == <T>", "<T> < <T>"],
    },
    "powers": {
        "I": ["EXP_INT64 <I> 2", "EXP_INT64 <I> (max 0 <I>)", "truncate (sqrt (intToDecimal <I>))"],
    },
    "contracts": {
        "U": [
            "do { x <- mint this <I>; <U x:C> }",
            "do { archive <C>; <U> }",
            "do { x <- fetch <C>; pure x.amount }",
            r"do { forA_ arg.boxes (\x -> <U x:C>); <U> }",
            r"do { a <- forA <L> (\x -> mint this <I x:I>); forA_ a (\x -> <U x:C>); <U> }",
            "try <U> catch e -> Some <U>",
        ],
    },
    "keys": {
        "U": [
            "do { create (Tag { owner = this.owner, n = <I> }); <U> }",
            "do { x <- lookup_by_key @Tag (this.owner, <I>); if isSome x then <U> else <U> }",
            "do { x <- fetch_by_key @Tag (this.owner, <I>); archive x._1; <U> }",
            r"foldlA (\a x -> <U a:I x:I>) <I> <L>",
        ],
    },
    "versions": {
        "U": [
            "do { x <- fetch arg.stored; pure (Map:size x.items) }",
            "do { x <- create (Tag { owner = this.owner, n = 7 + <I> }); "
            "exercise (COERCE_CONTRACT_ID @Tag @Pinged x) Ping {}; <U> }",
            "do { create (Slot { owner = this.owner, left = <M>, right = <M> }); "
            "x <- lookup_by_key @Slot (this.owner, <M>, <M>); if isSome x then <U> else <U> }",
        ],
    },
    "interfaces": {
        "U": [
            "do { x <- fetch arg.sized; pure ((view x).size + x.scaled <I>) }",
            "do { a <- fetch arg.sized; x <- a.act <I>; <U x:I> }",
            r"foldlA (\a x -> <U a:I x:I>) <I> <L>",
        ],
    },
    "upgrades": {
        "U": ["bag this.owner <E>", "bag this.owner (Map:delete <I> <E>)", r"walkA (\x -> <U x:I>) <L>"],
        "E": [
            "Map:insert <I> (Item { n = <I>, note = <O> }) <E>",
            "Map:delete <I> <E>",
            r"foldl (\a x -> <E a:E x:I>) <E> <L>",
        ],
    },
}
FAVOURED = ["rounds"] * 4 + ["balances", "searching", "upgrades", "versions"]
"""Themes whose faults show in few of their programs, and so are drawn more often."""
THEME_ATOMS = {
    "sorting": {"L": [r"sortOn (\x -> x == <I>) <L>", r"sortBy (comparing (\x -> x * <I>)) <L>"] * 2},
    "searching": {"B": ["6 / <I> > 0", "6 / <I> < 0"] * 3, "L": ["1 :: <L>"] * 2},
    "nesting": {"N": [r"map (\x -> <L x:I>) arg.ys"] * 3},
    "rounds": {
        "L": [r"sortOn (\x -> x == <I>) arg.xs", r"sortBy (comparing (\x -> x * <I>)) arg.xs"] * 8,
        "M": [r"foldl (\a x -> Map:insert 0 x a) Map:empty <L>"] * 6,
        "N": [r"map (\x -> <L x:I>) arg.ys"] * 4,
        "R": ["if arg.n > 0 then End <L> else <R>"] * 4,
    },
    "maps": {"M": [r"foldl (\a x -> Map:insert <I> x a) Map:empty <L>"] * 3},
    "balances": {"L": [r"(concatMap (\x -> [x, 0 - x]) arg.xs)"] * 4},
    "trees": {"R": ["End <L>", "if arg.n > 0 then End <L> else <R>"]},
    "upgrades": {"E": ["Map:insert <I> (Item { n = 0, note = Some 1 }) <E>"] * 2},
}
"""Small forms that stand where the depth runs out, so that a theme reaches the leaves too."""
AROUND = {
    "I": [
        r"foldl (\a x -> a + <I x:I>) 0 <L>",
        r"walk (\x a -> a + <I x:I>) 0 <L>",
        r"fork (\x -> <I x:I>) arg.n",
    ],
    "B": [r"all (\x -> <B x:I>) <L>", r"walk (\x a -> a /= <B x:I>) True <L>"],
    "L": [r"concatMap (\x -> <L x:I>) <L>", r"walk (\x a -> <L x:I> ++ a) [] <L>"],
    "U": [
        r"foldlA (\a x -> <U a:I x:I>) 0 <L>",
        r"walkA (\x -> <U x:I>) <L>",
        r"forkA (\x -> <U x:I>) arg.n",
    ],
}
"""Loops and recursions, one of which stands around some of the programs."""
ATOMS = LOOPS.atoms | {
    "I": ["arg.n", "arg.n", "0", "1", "2", "(-1)"],
    "L": ["arg.xs", "arg.xs", "arg.xs", "arg.ys", "[arg.n, 1]", "([] : [Int])"],
    "N": ["[arg.xs, arg.ys]"],
    "S": ["(0, 0)"],
    "G": ["(Map:empty : Map Int [Int])", "(Map:insert arg.n arg.ys Map:empty)"],
    "Z": [r"concatMap (\x -> [x, 0 - x]) <L>", "if <B> then [1, -1] else []", r"map (\x -> 0) <L>"],
    "T": ['"1"', "(INT64_TO_TEXT arg.n)"],
    "R": ["arg.chain", "(case arg.chain of End _ -> arg.chain | Link link -> link._2)"],
    "E": ["(Map:empty : Map Int Item)"],
}
DERIVED = LOOPS.derived | {"S": {"I": "{}._1"}}
FIELDS = (
    "{ xs : [Int], ys : [Int], n : Int, table : Map Int Int, boxes : [ContractId Box],"
    " chain : Chain, sized : ContractId Sized, stored : ContractId 'bag-1.0.0':Bag:Bag }"
)

# In a rule, # is a small number.
RULES = {
    "I": ["result < #", "result /= arg.n", "result == #"],
    "B": ["result", "not result"],
    "L": [
        "result == arg.xs",
        "result /= arg.xs",
        "sum(result) < #",
        "distinct(result)",
        "forall x in result. x in arg.ys",
    ],
    "N": [
        "forall a in result, b in result. a == b",
        "distinct(result)",
        "count(set(result)) < 2",
        "forall a in result, b in result. subset([a], [b])",
    ],
    "S": ["result._2 < #", "result._1 == result._2"],
    "M": ["result == arg.table", "lookup(#, result) is None"],
    "U": [
        "count(created(Box)) < #",
        "sum(b.amount for b in created(Box)) <= result",
        "[b.amount for b in created(Box)] /= arg.xs",
        "count(consumed(Box)) == 0",
    ],
}


@dataclass(frozen=True)
class Sample:
    """Some choices, each with a rule. With `trusted`, the library's functions get their summaries."""

    bodies: dict
    rules: dict
    lf: str
    thresholds: Thresholds
    trusted: bool

    @property
    def source(self):
        library = LIBRARY.replace("-- older", "lf 1.15" if self.lf == "1.17" else "")
        return f"{library}\nmetadata ('main' : '1.0.0')\n{module_of(self.bodies, FIELDS)}"

    @property
    def spec(self):
        return "\n".join(
            f"rule {name.lower()} on Box.{name} ensures {rule}" for name, rule in self.rules.items()
        )


def _grammar(rng, themes):
    """The themes' forms, and a few plain loops and operations of each type."""
    forms = {
        kind: rng.sample(plain, min(len(plain), rng.randint(0, 2))) for kind, plain in LOOPS.forms.items()
    }
    atoms = {kind: [*plain] for kind, plain in ATOMS.items()}
    for theme in themes:
        for table, own in ((forms, THEMES[theme]), (atoms, THEME_ATOMS.get(theme, {}))):
            for kind in own:
                table.setdefault(kind, []).extend(own[kind])
    forms["U"].append("pure <I>")
    return Grammar(forms, atoms, DERIVED)


def _thresholds(rng):
    """With no calls allowed, whole functions are unknown and hide what is inside. So that is rarer."""
    lowered = {}
    for field in fields(Thresholds):
        if rng.random() < (0.15 if "calls" in field.name else 0.75):
            lowered[field.name] = rng.randint(0, 1)
    return Thresholds(**lowered)


def random_sample(rng, choices):
    bodies, rules = {}, {}
    for number in range(choices):
        themes = rng.choices([*THEMES, *FAVOURED], k=rng.choice((1, 1, 2)))
        kind = rng.choice([kind for theme in themes for kind in THEMES[theme] if kind in RULES])
        if rng.random() < 0.7:
            themes.append("sorting")
        grammar = _grammar(rng, themes)
        is_nested = kind in AROUND and rng.random() < 0.35
        body = grammar.filled(
            rng, rng.choice((AROUND if is_nested else grammar.forms)[kind]), rng.choice((1, 1, 2, 3, 4))
        )
        bodies[f"Case{number}"] = body if kind == "U" else f"pure {body}"
        rules[f"Case{number}"] = rng.choice(RULES[kind]).replace("#", str(rng.randint(0, 3)))
    return Sample(bodies, rules, rng.choice(("1.17", "2.3")), _thresholds(rng), rng.random() < 0.85)
