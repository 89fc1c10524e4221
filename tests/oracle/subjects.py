"""The DARs that an official engine can run: the workouts, the fixtures, and what the corpus folder holds."""

import re
import zipfile
from functools import cache
from pathlib import Path

import pytest

from damlsec.errors import BadInput
from damlsec.lf.dar import load_dar
from tests.oracle.client import ENGINES
from tests.support.corpus import corpus_folder
from tests.support.fixtures import dar_of, fixture, fixture_dar, fixture_names, scratch

_MANIFEST = "META-INF/MANIFEST.MF"
WORKOUTS = Path(__file__).parent / "workouts"
# For each engine: workouts, and the LF version that each is built in.
_WORKOUTS = {
    "daml1": ["workouts/basic@1.13"],
    "daml2": ["workouts/basic@1.14", "workouts/full@1.15", "workouts/full@1.17", "workouts/mixed@1.17"],
    "canton": ["workouts/full@2.1", "workouts/full@2.3"],
}
_WITH_KEY_QUERIES = "2.3"


@cache
def _newest_version(path):
    try:
        return max(package.lf for package in load_dar(path).packages.values())
    except BadInput:
        return None


def runnable_dars(engine):
    paths = sorted(corpus_folder().glob("*.dar"))
    return [path.name for path in paths if _newest_version(path) in engine.versions]


def corpus_dars(engine):
    """A skipped parameter stands in when there is none, so that the gap shows."""
    absent = pytest.param(
        None, marks=pytest.mark.skip(reason=f"no DAR for {engine.name} in {corpus_folder()}")
    )
    return [pytest.param(name, marks=pytest.mark.corpus) for name in runnable_dars(engine)] or [absent]


def for_each(inputs, engines=None):
    """Parametrize a test by each `engine`, and each `case` of its inputs."""
    engines = engines or ENGINES.values()
    rows = [
        pytest.param(engine, case, id=f"{engine.name}-{case}")
        for engine in engines
        for case in inputs(engine)
    ]
    return pytest.mark.parametrize(("engine", "case"), rows)


def workouts(engine):
    return _WORKOUTS[engine.name]


def versions_of(engine, name):
    """Those of a fixture's LF versions that the engine runs, the usual one first."""
    return [lf for lf in fixture(name).versions if lf in map(str, engine.versions)]


def fixtures(engine):
    return [name for name in fixture_names() if versions_of(engine, name) and name != "cycles/endless"]


def source_of(engine, subject):
    """The text of a workout or a fixture, and its LF version. A workout marks the lines for LF 2.3's keys."""
    if subject not in workouts(engine):
        return fixture(subject).source, versions_of(engine, subject)[0]
    name, lf = subject.removeprefix("workouts/").split("@")
    lines = (WORKOUTS / f"{name}.lf").read_text("utf-8").splitlines(keepends=True)
    return "".join(line for line in lines if lf == _WITH_KEY_QUERIES or not line.endswith("-- keys\n")), lf


def _with_short_lines(path):
    """Some public DARs were packed by hand, with manifest lines too long for Java. A copy folds them."""
    with zipfile.ZipFile(path) as original:
        manifest, folds = re.subn(rb"[^\r\n]{200}(?=[^\r\n])", rb"\g<0>\n ", original.read(_MANIFEST))
        if not folds:
            return path
        copy = Path(scratch().name) / path.name
        with zipfile.ZipFile(copy, "w") as archive:
            for name in original.namelist():
                archive.writestr(name, manifest if name == _MANIFEST else original.read(name))
    return copy


def path_of(engine, subject):
    if subject.endswith(".dar"):
        return _with_short_lines(corpus_folder() / subject)
    source, lf = source_of(engine, subject)
    return dar_of(source, lf, "workout") if subject in workouts(engine) else fixture_dar(subject, lf)
