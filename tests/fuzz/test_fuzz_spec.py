import pytest

from tests.fuzz import fuzz_spec
from tests.fuzz.runner import short_run


@pytest.mark.parametrize("seed", list(fuzz_spec.seeds()), ids=len)
def test_the_seeds_are_valid(seed):
    assert fuzz_spec.plan_of(fuzz_spec.text_of(seed)).assumptions


def test_the_spec_reader_only_ever_refuses(tmp_path):
    short_run("fuzz_spec", 300, tmp_path)
