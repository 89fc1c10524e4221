from pathlib import Path

import pytest

from tests.support.commands import damlsec, place
from tests.support.fixtures import fixture

pytestmark = pytest.mark.usefixtures("bank")


def answers(folder):
    z3 = pytest.importorskip("z3")

    def answer(path):
        solver = z3.Solver()
        solver.set(timeout=20_000)
        solver.from_file(str(path))
        return str(solver.check())

    return {path.name: answer(path) for path in Path(folder).glob("*.smt2")}


def test_proved_conditions_are_unsat_and_violated_ones_sat():
    damlsec("certify", "buggy.dar", "--export", "out")
    assert set(answers("out/proved").values()) == {"unsat"}
    assert answers("out/open")["Bank.Account.Transfer.supply.smt2"] == "sat"


def test_a_loop_carries_its_hints_and_check_exports_the_same():
    place(fixture("loops/merge_right").source, Path("app.dar"))
    damlsec("certify", "app.dar", "--export", "out")
    report = damlsec("check", "app.dar", "--export", "again", "--format", "json").json
    assert any(row["invariants"] for row in report["claims"])
    assert set(answers("out/proved").values()) == {"unsat"}
    ours, theirs = ({p.name: p.read_text() for p in Path(f).glob("proved/*")} for f in ("out", "again"))
    assert ours == theirs


def test_an_earlier_export_is_removed_and_other_files_stay():
    damlsec("certify", "fixed.dar", "--export", "out")
    Path("out/proved/mine.smt2").write_text("(check-sat)")
    assert Path("out/proved/Bank.Account.Transfer.supply.smt2").exists()
    damlsec("certify", "buggy.dar", "--export", "out")
    assert not Path("out/proved/Bank.Account.Transfer.supply.smt2").exists()
    assert Path("out/proved/mine.smt2").exists()
