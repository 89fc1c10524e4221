"""The package ids that the engine knows by heart are those that real DARs bundle."""

import pytest

from damlsec.engine.values import stable_packages
from damlsec.lf.world import World
from tests.support.corpus import corpus_dar

pytestmark = pytest.mark.corpus


@pytest.mark.parametrize(("major", "dar"), [(1, "erc20-canton"), (2, "CantonExamples")])
def test_arithmetic_error(major, dar):
    layout = stable_packages.arithmetic_error(major, "").value.layout
    assert tuple(dict(World(corpus_dar(dar)).data_type(layout.name).members)) == layout.labels


def test_pair():
    layout = stable_packages.pair(0, 1).layout
    assert tuple(dict(World(corpus_dar("CantonExamples")).data_type(layout.name).members)) == layout.labels
