"""The DARs that the official engine can run: the fixtures, and whatever the corpus folder holds."""

from functools import cache
from pathlib import Path

import pytest

from damlsec.errors import BadInput
from damlsec.lf.dar import load_dar
from damlsec.lf.syntax import Version
from tests.support.corpus import corpus_folder
from tests.support.fixtures import dar_of, fixture, fixture_dar, fixture_names

NEWEST = Version(1, 13)
WORKOUT = "workout.lf"


def _is_runnable(path):
    try:
        packages = load_dar(path).packages.values()
    except BadInput:
        return False
    return all(package.lf <= NEWEST for package in packages)


@cache
def runnable_dars():
    return [path.name for path in sorted(corpus_folder().glob("*.dar")) if _is_runnable(path)]


def corpus_dars():
    """A skipped parameter stands in when there is none, so that the gap shows."""
    absent = pytest.param(None, marks=pytest.mark.skip(reason=f"no LF 1.6-1.13 DAR in {corpus_folder()}"))
    return [pytest.param(name, marks=pytest.mark.corpus) for name in runnable_dars()] or [absent]


def fixtures():
    names = [name for name in fixture_names() if str(NEWEST) in fixture(name).versions]
    return [WORKOUT, *[name for name in names if name != "cycles/endless"]]


def path_of(subject):
    if subject == WORKOUT:
        return dar_of((Path(__file__).parent / WORKOUT).read_text("utf-8"), str(NEWEST), "workout")
    return corpus_folder() / subject if subject.endswith(".dar") else fixture_dar(subject, str(NEWEST))
