import re

import pytest

from spec_lang.parser import parse
from spec_lang.syntax import SpecError


def shape(node):
    if node.kind in ("variable", "number", "name") or not node.parts:
        return node.text
    return f"({node.kind} {' '.join(shape(part) for part in node.parts if part)})"


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a or b and not c implies d implies e", "(implies (or a (and b (not c))) (implies d e))"),
        ("a - b - c * -d", "(subtract (subtract a b) (multiply c (negate d)))"),
        ("not a in b", "(not (in a b))"),
        ("a and forall x in y. b or c", "(and a (forall (sources (source (binder x) y)) (or b c)))"),
        (
            "a == b with c = 1, d = 2 and e",
            "(and (compare a == (with b (update (place c) 1) (update (place d) 2))) e)",
        ),
        ("android or notary.in.rule", "(or android (field (field notary .in) .rule))"),
        ("a {- b -} + -- c\n role", "(add a role)"),
        ("f(my-app:A.B:C)", "(call f my-app:A.B:C)"),
    ],
)
def test_grouping(text, tree):
    (declaration,) = parse("f", f"def x = {text}")
    assert shape(declaration.parts[2]) == tree


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rule r on A.B\n  ensure x", "f:2:3: unexpected `ensure`; did you mean ensures?"),
        ("def x = a andb", "f:1:11: unexpected `andb`"),
        ("param p Party", "f:1:9: unexpected `Party`; expected `:`"),
        ("def x = f(a--b:M:T)", "f:1:11: this would read as a comment"),
        ("def x = a +\n", "f:1:12: the spec ends too soon"),
        ('def x = "a', "f:1:9: this text does not end on its line"),
        ('def x = "\u202e"', "f:1:9: this holds a control character"),
        ("def x = a \u2264 b", "f:1:11: unexpected character '\\u2264'"),
        ("def x = " + "(" * 200 + "1" + ")" * 200, "nests more than 100 deep"),
    ],
)
def test_errors(text, message):
    with pytest.raises(SpecError, match=re.escape(message)):
        parse("f", text)


def test_the_text_of_a_declaration_has_no_comments():
    (node,) = parse("f", 'waive supply {- a -} on A.B -- b\n\tbecause "c -- d" -- e')
    assert node.line == 'waive supply   on A.B because "c -- d"'
