import shutil
from pathlib import Path

import pytest

from damlsec.cli.embedding import embed, embedded
from damlsec.lf.dar import load_dar
from tests.oracle.client import DAML_1
from tests.support.commands import BANK_POLICY, FIXED, damlsec, place

pytestmark = pytest.mark.usefixtures("bank")


def test_check_finds_the_certificate_in_the_copy():
    original = Path("fixed.dar").read_bytes()
    assert damlsec("certify", "fixed.dar", "--embed").code == 0
    assert Path("fixed.dar").read_bytes() == original
    Path("elsewhere").mkdir()
    shutil.move("fixed.certified.dar", "elsewhere/app.dar")
    assert damlsec("check", "elsewhere/app.dar", *BANK_POLICY).code == 0
    assert load_dar(Path("elsewhere/app.dar")).main.id == load_dar(Path("fixed.dar")).main.id


def test_a_second_certificate_replaces_the_first():
    assert embedded(embed(embed(Path("fixed.dar").read_bytes(), b"first"), b"second")) == b"second"


def test_a_certificate_moved_into_another_dar_is_rejected():
    damlsec("certify", "fixed.dar")
    Path("app.dar").write_bytes(embed(Path("buggy.dar").read_bytes(), Path("fixed.dcert").read_bytes()))
    assert damlsec("check", "app.dar", "--format", "json").json["status"] == "rejected"


def test_certifying_a_folder_twice_makes_no_copies_of_copies(bank):
    for _ in range(2):
        damlsec("certify", ".", "--embed")
    assert len(list(bank.glob("*.dar"))) == 4


@pytest.mark.engine
def test_the_official_reader_ignores_it():
    place(FIXED, Path("old.dar"), "1.13")
    assert damlsec("certify", "old.dar", "--embed", "-o", "copy.dar").code == 0
    assert DAML_1.typecheck(Path("copy.dar").resolve()) == load_dar(Path("old.dar")).main.id
