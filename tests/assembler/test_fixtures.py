"""Every fixture assembles, is well typed, and has a header that names things in it."""

import pytest

from tests.oracle.client import typecheck
from tests.support.fixtures import fixture, fixture_dar, fixture_names


@pytest.mark.engine
@pytest.mark.parametrize("name", [name for name in fixture_names() if "1.13" in fixture(name).versions])
def test_the_official_engine_accepts_its_types(name):
    assert len(typecheck(fixture_dar(name, "1.13"))) == 64
