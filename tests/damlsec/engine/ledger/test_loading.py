"""How a summary reads a stored contract that another version may have created."""

import pytest

from damlsec.engine.commands.summary import summarize
from damlsec.engine.core.failures import Cause
from damlsec.engine.eval.program import Program
from damlsec.lf.dar import load_dar
from damlsec.lf.world import Entry, World
from tests.support.fixtures import dar_of

OLDER = """
metadata ('rate' : '1.0.0')
module Rate { template Rate { owner : Party, n : Int } where { signatories [this.owner]; }; }
"""
NEWER = """
metadata ('rate' : '2.0.0')
module Rate {
  template Rate { owner : Party, n : Int } where { ensure 9 / this.n > 0; signatories [this.owner]; };
}
"""


@pytest.mark.parametrize(("source", "may_divide_by_zero"), [(NEWER, False), (OLDER + NEWER, True)])
def test_a_newer_ensure_can_fail_only_on_another_version_s_contract(source, may_divide_by_zero):
    world = World(load_dar(dar_of(source)))
    summary = summarize(Program(world), Entry(*world.main.templates, "Archive"))
    assert (summary.fails_by([Cause.DIVISION_BY_ZERO]) is not False) == may_divide_by_zero
