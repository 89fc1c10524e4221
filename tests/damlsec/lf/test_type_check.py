"""The type check names only real errors, and so tells an ill-typed DAR from a bug of ours."""

import random
from dataclasses import replace

import pytest

import damlsec
from damlsec.calls import call
from damlsec.lf.dar import load_dar, read_dar
from damlsec.lf.type_check import type_error
from damlsec.lf.world import World
from tests.adversary.mutants import Original
from tests.damlsec.lf import crafted
from tests.support.corpus import corpus_path
from tests.support.fixtures import fixture, fixture_dar, fixture_names

TIME = {"update": {"get_time": {}}}


def mutants(name, count, wrong=TIME):
    """DARs in which one expression has been replaced."""
    original = Original(fixture_dar(name).read_bytes())
    places = [each for each in original.mutations(()) if each.kind in ("field", "operator")]
    for place in random.Random(0).choices(places, k=count):
        yield original.mutant(
            replace(place, change=lambda expr, _: expr.ParseFromString(crafted.expr(wrong)))
        )


@pytest.mark.parametrize("name", fixture_names()[::12])
def test_no_error_is_found_in_a_fixture(name):
    for lf in (fixture(name).versions[0], fixture(name).versions[-1]):
        assert type_error(World(load_dar(fixture_dar(name, lf)))) is None


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["quickstart", "davl-v4", "CantonExamples"])
def test_no_error_is_found_in_what_the_compiler_wrote(name):
    assert type_error(World(load_dar(corpus_path(name)))) is None


@pytest.mark.parametrize("name", ["bank/buggy", "loops/split_right"])
def test_an_update_in_place_of_a_field_or_an_operator_is_found(name):
    for data in mutants(name, 8):
        assert "UPDATE " in type_error(World(read_dar(data)))


@call()
def test_an_ill_typed_dar_is_named_as_such():
    options, reasons = damlsec.Options(solvers=False, jobs=1), set()
    for data in mutants("bank/buggy", 4):
        rows = damlsec.certify(World(read_dar(data)), options).report.claims
        reasons |= {
            (row.reason.kind, row.reason.message.partition(": in Bank:")[0]) for row in rows if row.reason
        }
    assert ("ill-typed", "the code is ill-typed, so a ledger would refuse it") in reasons
    assert not {"internal", "crash"} & dict(reasons).keys()
