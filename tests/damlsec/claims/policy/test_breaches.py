"""Packages that do more than their policy seems to allow. The header of each says how."""

import re
from pathlib import Path

import pytest

import damlsec
from damlsec.claims.policy.counting import slot_types
from damlsec.lf.syntax import TCon
from tests.support.fixtures import dar_of

FOLDER = Path(__file__).with_name("breaches")


def checked(name):
    source = (FOLDER / f"{name}.lf").read_text("utf-8")
    chosen = {key: re.findall(rf"^-- {key}: (\S+)", source, re.M) for key in ("only", "require")}
    world, spec = damlsec.load(dar_of(source)), FOLDER / f"{name}.spec"
    authors = next(FOLDER.glob(f"{name}.author.spec"), spec)
    made = damlsec.certify(world, damlsec.Options(specs=[authors], jobs=1, solvers=False, **chosen))
    return damlsec.check(world, made.certificate, damlsec.Options(specs=[spec], jobs=1, **chosen))


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.lf")))
def test_it_is_not_accepted(name):
    report = checked(name)
    assert report.status in ("violated", "incomplete")
    assert any(row.required and not row.passes for row in report.claims)


def test_records_that_hold_each_other_are_entered_once():
    records = "ABCDE"
    fields = ", ".join(f"{each.lower()} : {each}" for each in records)
    declared = " ".join(f"record @serializable {each} = {{ {fields} }};" for each in records)
    template = "template T { p : Party, a : A } where { signatories [this.p]; observers []; };"
    world = damlsec.load(dar_of(f"module M {{ {declared} {template} }}"))
    (name,) = world.main.templates
    assert max(map(len, slot_types(world, TCon(name)))) == 1 + len(records)
