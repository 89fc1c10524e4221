"""Every fixture assembles, and has a header that names things in it."""

import pytest

from assembler import assemble
from damlsec.lf.dar import load_dar
from damlsec.lf.package_decoder import decode_fully
from tests.support.fixtures import Expectation, fixture, fixture_dar, fixture_names

NAMES = fixture_names()
JUDGED_ELSEWHERE = (
    "detectors/",
    "proofs/",
    "twins/",
    "designs/",
    "patterns/",
    "ledger/",
    "histories/",
    "bugs/",
    "guards/",
    "audits/",
)


@pytest.mark.parametrize("name", NAMES)
def test_its_header_names_its_own_choices_and_fields(name):
    found = fixture(name)
    packages = load_dar(fixture_dar(name)).packages.values()
    choices = set()
    for package in packages:
        for template_name, template in package.templates.items():
            choices |= {(str(template_name), choice) for choice in ("(create)", *template.choices)}
        for interface_name, interface in package.interfaces.items():
            implementers = [
                *interface.retroactive,
                *(t.name for p in packages for t in p.templates.values() if interface_name in t.instances),
            ]
            choices |= {(str(template), choice) for template in implementers for choice in interface.choices}
    fields = {
        f"{data.name}.{field}"
        for p in packages
        for data in p.data_types.values()
        for field, _ in data.members
    }
    assert found.status or found.expectations or name.startswith(JUDGED_ELSEWHERE)
    assert {(each.template, each.choice) for each in found.expectations} <= choices
    assert set(found.conserve) <= fields


@pytest.mark.parametrize("name", NAMES)
def test_it_loads_in_each_of_its_versions(name):
    for lf in fixture(name).versions:
        main = load_dar(fixture_dar(name, lf)).main
        decode_fully(main)
        assert str(main.lf) == lf


@pytest.mark.parametrize("name", fixture_names("bank"))
def test_the_committed_example_is_a_fresh_build(name):
    example = fixture(name)
    assert example.path.with_suffix(".dar").read_bytes() == assemble(example.source)


def test_misleading_packages_are_never_accepted_and_honest_ones_are():
    assert {fixture(name).status for name in fixture_names("misleading")} == {"violated", "not-accepted"}
    for name in fixture_names("honest"):
        assert fixture(name).status == "accepted"


def test_a_header_is_read():
    found = fixture("cycles/catch_up")
    assert Expectation("conserves", "Bank:Account", "CatchUp", "proved") in found.expectations
    assert (found.status, found.conserve, found.spec) == ("accepted", ("Bank:Account.balance",), None)
    assert fixture("misleading/empty_induction").spec.name == "empty_induction.spec"
