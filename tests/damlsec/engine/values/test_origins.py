"""Whatever a package calls its parts, two origins never share a symbol, and only inputs count as small."""

import ast
from itertools import product
from pathlib import Path

import pytest

from certs.terms import symbol
from damlsec.calls import call
from damlsec.claims.small_inputs import LIMIT, small_range
from damlsec.engine.values.data import MAX_INT64, MAX_NUMERIC
from damlsec.engine.values.origins import Aspect, Content, Item, Member, Origin, Source, origin_of

ROOT = Path(__file__).parents[4]
PACKAGES = ("p", "arg", "now", "param1", "closed", "#" + "0" * 64)
DEFINITIONS = [f"{package}:M:{name}" for package in PACKAGES for name in ("A", "A.b", "A.b.b", "view")]
STEPS = (Member("b"), Member("b", 0), Member("key"), Item(), Item(0), Content())
PATHS = [path for length in range(3) for path in product(STEPS, repeat=length)]
OF_DEFINITIONS = set(Source) - {Source.ARGUMENT, Source.NOW, Source.PARAMETER, Source.FRESH, Source.BUILT_IN}
WITH_PARTS = {Source.ARGUMENT, Source.PARAMETER, Source.PAYLOAD, Source.VIEW, Source.RESULT, Source.FRESH}


def test_each_origin_has_a_name_of_its_own():
    wholes = [
        *(Origin(Source.ARGUMENT), Origin(Source.NOW), Origin(Source.PARAMETER, "1")),
        *(Origin(source, name) for source in OF_DEFINITIONS for name in DEFINITIONS),
        *(Origin(Source.FRESH, "result", serial) for serial in ("1", "11", "p:M:A/1", "p:M:A.b/1")),
    ]
    parts = [
        whole._replace(path=path, aspect=aspect)
        for whole in wholes
        if whole.source in WITH_PARTS
        for path, aspect in product(PATHS, Aspect)
    ]
    origins = {*wholes, *parts}
    assert len({origin.name for origin in origins}) == len(origins) > 10_000


@call()
def test_one_name_is_refused_to_a_second_origin():
    Origin(Source.ARGUMENT).term()
    with pytest.raises(AssertionError, match="two different things"):
        symbol("arg")


@call()
@pytest.mark.parametrize("package", PACKAGES)
def test_no_package_name_makes_a_foreign_view_or_a_result_small(package):
    def range_of(source):
        return small_range(Origin(source, f"{package}:M:A").then(Member("n")).term((0,), hi=MAX_INT64))

    assert range_of(Source.PAYLOAD) == (-LIMIT, LIMIT)
    assert range_of(Source.VIEW) is range_of(Source.RESULT) is None


@call()
def test_a_numeric_is_small_at_its_own_scale():
    origin = Origin(Source.ARGUMENT, scale=2)
    assert origin_of(term := origin.term(hi=MAX_NUMERIC)) == origin
    assert small_range(term) == (-LIMIT * 100, LIMIT * 100)


def test_only_what_spells_a_symbol_reads_its_name():
    def reads_name(node):
        is_name = isinstance(node, ast.Attribute) and node.attr == "name"
        return is_name and isinstance(node.value, ast.Attribute) and node.value.attr == "data"

    sources = [path for folder in ("damlsec", "checker") for path in (ROOT / folder).rglob("*.py")]
    readers = {p.name for p in sources if any(map(reads_name, ast.walk(ast.parse(p.read_text("utf-8")))))}
    assert readers == {"origins.py", "smtlib.py"}
