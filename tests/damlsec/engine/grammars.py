"""Random well-typed expressions, for the choices of `boxes.py`."""

import re
from dataclasses import dataclass
from itertools import count

# <T> is an expression of type T, and <T x:A y:B> one that may use those variables.
# I is Int, B Bool, L [Int], M a map, O Optional Int, P a pair of Int and [Int], C an id, U Update Int.
FORMS = {
    "I": [
        "<I> + <I>",
        "<I> - <I>",
        "6 / <I>",
        "if <B> then <I> else <I>",
        "length <L>",
        "total <L>",
        "Map:size <M>",
        "fromOptional <I> <O>",
        "(<P>)._1",
        "countDown <I> <I>",
        r"foldl (\a x -> <I a:I x:I>) <I> <L>",
        r"foldr (\x a -> a + <I a:I x:I>) <I> <L>",
        "case <L> of [] -> <I> | x :: a -> <I a:L x:I>",
    ],
    "B": [
        "<I> < <I>",
        "<I> == <I>",
        "<B> && <B>",
        "not <B>",
        "null <L>",
        "<L> == <L>",
        "<M> == <M>",
        "isSome <O>",
        "elem <I> <L>",
        r"foldl (\a x -> <B a:B x:I>) <B> <L>",
    ],
    "L": [
        "<I> :: <L>",
        "<L> ++ <L>",
        "if <B> then <L> else <L>",
        "reverse <L>",
        "Map:keys <M>",
        "Map:values <M>",
        "Set:toList (Set:fromList <L>)",
        "everyOther <L>",
        "(<P>)._2",
        r"map (\x -> <I x:I>) <L>",
        r"filter (\x -> <B x:I>) <L>",
        r"foldl (\a x -> <L a:L x:I>) <L> <L>",
        r"foldr (\x a -> <L x:I> ++ a) <L> <L>",
        "case <L> of [] -> <L> | x :: a -> a",
    ],
    "M": [
        "Map:insert <I> <I> <M>",
        "Map:delete <I> <M>",
        "Map:union <M> <M>",
        "if <B> then <M> else <M>",
        r"foldl (\a x -> <M a:M x:I>) <M> <L>",
        r"foldl (\a x -> Map:insertWith (\p q -> p + q) <I x:I> <I x:I> a) <M> <L>",
    ],
    "O": [
        "Some <I>",
        "Map:lookup <I> <M>",
        "if <B> then <O> else <O>",
        r"find (\x -> <B x:I>) <L>",
        r"foldl (\a x -> <O a:O x:I>) <O> <L>",
    ],
    "P": ["(<I>, <L>)", r"foldl (\a x -> (<I a:P x:I>, <L a:P x:I>)) <P> <L>"],
    "U": [
        "pure <I>",
        "if <B> then <U> else <U>",
        "do { x <- <U>; <U x:I> }",
        "do { x <- mint this <I>; <U x:C> }",
        "do { archive <C>; <U> }",
        "do { x <- fetch <C>; pure x.amount }",
        "if <B> then throw (Stop { at = <I> }) else <U>",
        "try <U> catch e -> Some <U>",
        "batch this <L> <I>",
        r"do { a <- forA <L> (\x -> <U x:I>); pure <I a:L> }",
        r"do { forA_ arg.boxes (\x -> <U x:C>); <U> }",
        r"foldlA (\a x -> <U a:I x:I>) <I> <L>",
        r"foldr (\x a -> if <B x:I> then <U x:I> else do { <U x:I>; a }) <U> <L>",
        r"foldr (\x a -> do { if <B x:I> then a else <U>; <U x:I> }) <U> <L>",
    ],
}
ATOMS = {
    "I": ["arg.n", "0", "1", "2"],
    "B": ["(arg.n > 1)", "True", "False"],
    "L": ["arg.xs", "arg.xs", "arg.ys", "([] : [Int])"],
    "M": ["arg.table", "(Map:empty : Map Int Int)"],
    "O": ["(None : Optional Int)", "(Some arg.n)"],
    "P": ["(0, arg.ys)"],
    "C": ["self"],
    "U": ["(pure 0)", "(do { mint this 1; pure 1 })"],
}
DERIVED = {"P": {"I": "{}._1", "L": "{}._2"}, "I": {"B": "({} > 1)", "O": "(Some {})"}}


@dataclass(frozen=True)
class Grammar:
    """By type: the forms, those to use where the depth runs out, and what a variable gives of other types."""

    forms: dict
    atoms: dict
    derived: dict

    def expression(self, rng, kind, depth, scope=(), numbers=None):
        if depth <= 0 or not self.forms.get(kind) or rng.random() < 0.15:
            atom = self._atom(rng, kind, scope)
            return self.filled(rng, atom, 0, scope, numbers) if "<" in atom else atom
        return self.filled(rng, rng.choice(self.forms[kind]), depth, scope, numbers)

    def filled(self, rng, form, depth, scope=(), numbers=None):
        """A form, with new names for its variables and random operands."""
        numbers = numbers or count()
        suffix = next(numbers)

        def operand(match):
            bound = [tuple(each.split(":")) for each in match[2].split()]
            return self.expression(rng, match[1], depth - rng.choice((1, 1, 2)), [*scope, *bound], numbers)

        form = re.sub(r"\b([ax])\b", rf"\g<1>{suffix}", form)
        return f"({re.sub(r'<([A-Z])([ :a-zA-Z0-9]*)>', operand, form)})"

    def _atom(self, rng, kind, scope):
        near = [name for name, each in scope if each == kind]
        for name, each in scope:
            if kind in self.derived.get(each, ()):
                near.append(self.derived[each][kind].format(name))
        return rng.choice(near if near and rng.random() < 0.8 else self.atoms[kind])


LOOPS = Grammar(FORMS, ATOMS, DERIVED)
