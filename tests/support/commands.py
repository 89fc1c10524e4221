"""Running the command line in this process, in a folder that holds the bank example."""

import io
import json
import shutil
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from tests.support.fixtures import EXAMPLES, dar_of

BUGGY, FIXED = ((EXAMPLES / "bank" / f"{name}.lf").read_text("utf-8") for name in ("buggy", "fixed"))


BANK_POLICY = ("--spec", EXAMPLES / "bank" / "policy.spec")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def damlsec(*arguments):
    from damlsec.cli.main import run

    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = run([str(argument) for argument in arguments])
    return Outcome(code, out.getvalue(), err.getvalue())


def refusal(*arguments):
    """The one line of a command that must exit 2."""
    outcome = damlsec(*arguments)
    assert (outcome.code, outcome.out) == (2, ""), outcome
    (line,) = [line for line in outcome.err.splitlines() if not line.startswith("Using ")]
    return line


def place(source, path, lf="2.1"):
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(dar_of(source, lf), path)


def claim(report, name, choice):
    (row,) = [row for row in report["claims"] if (row["name"], row["choice"]) == (name, choice)]
    return row


@pytest.fixture
def bank(tmp_path, monkeypatch):
    """The working folder, with buggy.dar and fixed.dar. It is the top of a repository."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()
    for name in ("buggy", "fixed"):
        shutil.copy(EXAMPLES / "bank" / f"{name}.dar", tmp_path)
    return tmp_path
