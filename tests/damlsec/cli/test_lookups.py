import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from damlsec.cli import progress
from damlsec.detectors.registry import detectors
from tests.support.commands import damlsec, place
from tests.support.fixtures import fixture

pytestmark = pytest.mark.usefixtures("bank")
COMMAND = [sys.executable, "-m", "damlsec"]


def test_inspect_lists_the_main_package_and_on_request_the_rest():
    place(fixture("misleading/bundled_mint").source, Path("app.dar"))

    def templates(*options):
        return [
            row["template"]
            for row in damlsec("inspect", "app.dar", "--format", "json", *options).json["templates"]
        ]

    assert templates() == ["Shop:Points", "Shop:Wish"]
    assert "Token:Token" in templates("--all-packages")
    assert "Token:Token.amount issued by issuer" in damlsec("inspect", "app.dar", "--assets").out


def test_inspect_only_says_what_a_choice_does():
    out = damlsec("inspect", "fixed.dar", "--only", "*.Transfer").out
    for said in (
        "controlled by this.owner",
        "arg.amount > 0.0",
        "archive self",
        "balance = this.balance - arg.amount",
        "A run that succeeds",
    ):
        assert said in out


def test_inspect_describes_a_certificate():
    damlsec("certify", "buggy.dar")
    facts = damlsec("inspect", "buggy.dcert", "--format", "json").json
    assert facts["main"] == damlsec("inspect", "buggy.dar", "--format", "json").json["package"]["id"]
    assert facts["counterexamples"] > 0


def test_every_detector_is_listed_and_explained():
    listing = damlsec("explain").out
    for name in detectors():
        assert name in listing
        assert "How to fix it" in damlsec("explain", name).out
    assert "always required" in damlsec("explain", "supply").out


def test_bash_completes_commands_and_detectors():
    script = """eval "$(damlsec completion bash)"
    COMP_WORDS=(damlsec cer); COMP_CWORD=1; _damlsec_completion damlsec
    COMP_WORDS=(damlsec explain deadl); COMP_CWORD=2; _damlsec_completion damlsec
    echo "${COMPREPLY[@]}" """
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=os.environ | path, capture_output=True, text=True)
    assert done.stdout.split() == ["certify", "deadline"]


@pytest.mark.parametrize(("setting", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(setting, coloured):
    ours, theirs = pty.openpty()
    subprocess.run(
        [*COMMAND, "inspect", "fixed.dar"], stdout=theirs, env=os.environ | {"NO_COLOR": setting}, check=True
    )
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured
    os.close(ours), os.close(theirs)


def test_a_closed_pipe_keeps_the_exit_status_and_prints_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "inspect", "fixed.dar"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_progress_goes_to_standard_error(monkeypatch):
    monkeypatch.setattr(progress, "_FIRST", 0)
    outcome = damlsec("certify", "fixed.dar", "--format", "json")
    assert outcome.json["status"] == "conditional"
    assert " of " in outcome.err


def test_the_command_line_starts_without_the_evaluator():
    script = "import sys, damlsec.cli.main; sys.exit('damlsec.engine.eval.program' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
