import pytest

from tests.support.commands import bank  # noqa: F401
from tests.support.corpus import corpus_folder, corpus_path


def pytest_runtest_setup(item):
    if item.get_closest_marker("corpus") and not corpus_folder().is_dir():
        pytest.skip(f"no corpus in {corpus_folder()}: run `python -m tests.support.corpus`")


@pytest.fixture
def quickstart():
    """The path of the Daml quickstart's DAR."""
    return corpus_path("quickstart")
