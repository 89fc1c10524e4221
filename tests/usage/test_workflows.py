"""The shell steps of the action and the workflows, run as a runner would, with stand-ins for other tools."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.commands import BANK_POLICY, FIXED, damlsec, place
from tests.support.fixtures import fixture

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.usefixtures("bank")


def steps(name):
    content = yaml.safe_load((ROOT / name).read_text())
    job = content.get("runs") or next(iter(content["jobs"].values()))
    defaults = {f"inputs.{key}": value["default"] for key, value in content.get("inputs", {}).items()}
    return {step["id"]: step for step in job["steps"] if "id" in step}, defaults


def run_steps(name, ids, context=(), tools=()):
    """Whether all passed, and the context with their outputs. Stand-ins log their calls to calls.txt."""
    known, values = steps(name)
    values.update(context)
    Path("tools").mkdir(exist_ok=True)
    for tool in tools:
        Path("tools", tool).write_text(f'#!/bin/sh\necho {tool} "$@" >> calls.txt\n')
        Path("tools", tool).chmod(0o755)
    path = os.pathsep.join([os.path.abspath("tools"), str(Path(sys.executable).parent), os.environ["PATH"]])
    runner = {
        "PATH": path,
        "RUNNER_TEMP": os.getcwd(),
        "GITHUB_OUTPUT": "outputs.txt",
        "GITHUB_REF_NAME": "v0.2.0",
    }
    for id_ in ids:
        env = {
            k: re.sub(r"\$\{\{ (.*?) }}", lambda m: values.get(m[1], ""), v)
            for k, v in known[id_].get("env", {}).items()
        }
        Path("outputs.txt").write_text("")
        if subprocess.run(
            ["bash", "-eo", "pipefail", "-c", known[id_]["run"]], env=os.environ | runner | env
        ).returncode:
            return False, values
        values.update(
            f"steps.{id_}.outputs.{line}".split("=", 1)
            for line in Path("outputs.txt").read_text().splitlines()
        )
    return True, values


def test_actionlint_passes():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH")
    subprocess.run(["actionlint", *ROOT.glob(".github/work*/*.yml")], cwd=ROOT, check=True)


def test_the_action_passes_a_sound_project_and_keeps_its_certificate():
    Path("daml.yaml").write_text("name: bank\nversion: 1.0.1\nsource: daml\nbuild-options: [-o, fixed.dar]")
    assert run_steps(".github/workflow-templates/damlsec.yml", ["build"], tools=["daml"])[0]
    passed, values = run_steps("action.yml", ["run", "judge"])
    folder = Path(values["steps.run.outputs.folder"])
    assert passed
    assert {path.name for path in folder.iterdir()} == {"findings.sarif", "report.html", "fixed.dcert"}
    assert damlsec("check", "fixed.dar", folder / "fixed.dcert", *BANK_POLICY).code == 0


def test_the_action_fails_a_change_that_the_committed_policy_does_not_cover(capfd):
    place(FIXED.replace("arg.amount > 0.0", "arg.amount >= 0.0"), Path("fixed.dar"))
    Path("daml.yaml").write_text("name: bank\nversion: 1.0.1\nsource: daml\nbuild-options: [-o, fixed.dar]")
    Path("damlsec.yaml").write_text(f"specs: [{BANK_POLICY[1]}]")
    assert not run_steps("action.yml", ["run", "judge"])[0]
    assert "A new draft would have:" in capfd.readouterr().out


def test_the_action_fails_on_a_bug_unless_the_baseline_has_it():
    shutil.move("buggy.dar", "my $(app).dar")
    inputs = {"inputs.dars": "my $(app).dar", "inputs.arguments": "--jobs=1\n"}
    passed, values = run_steps("action.yml", ["run", "judge"], inputs)
    assert not passed
    assert "conservation" in Path(values["steps.run.outputs.folder"], "findings.sarif").read_text()
    damlsec("analyze", "my $(app).dar", "--claims", "--format", "json", "--report", "known.json")
    assert run_steps("action.yml", ["run", "judge"], inputs | {"inputs.baseline": "known.json"})[0]


@pytest.mark.parametrize(("name", "uploads"), [("fixed", True), ("buggy", False)])
def test_an_operator_uploads_only_what_is_accepted(name, uploads):
    Path("incoming").mkdir()
    shutil.copy(BANK_POLICY[1], "policy.spec")
    damlsec("certify", f"{name}.dar", "--embed", "-o", "incoming/app.dar")
    context = {"vars.LEDGER_URL": "ledger", "secrets.LEDGER_TOKEN": "token"}
    assert (
        run_steps(".github/workflow-templates/vet.yml", ["check", "upload"], context, ["curl"])[0] == uploads
    )
    assert Path("calls.txt").exists() == uploads


def test_a_release_tries_the_example_and_then_publishes():
    shutil.copytree(ROOT / "examples/bank", "examples/bank")
    ids = ["build", "install", "try", "publish"]
    assert run_steps(".github/workflows/release.yml", ids, {"github.token": "token"}, ["pipx", "gh"])[0]
    assert Path("calls.txt").read_text().splitlines()[-1].startswith("gh release create v0.2.0")


@pytest.mark.parametrize(
    ("settings", "level", "analyzed"),
    [("", "", "0"), ("fail-on: note", "", "1"), ("fail-on: note", "error", "0")],
)
def test_the_actions_default_level_gives_way_to_the_configs(settings, level, analyzed):
    place(fixture("detectors/viewers_wrong").source, Path("notes.dar"))
    Path("damlsec.yaml").write_text(settings)
    inputs = {"inputs.dars": "notes.dar", "inputs.arguments": "--jobs=1"} | (
        {"inputs.fail-on": level} if level else {}
    )
    assert run_steps("action.yml", ["run"], inputs)[1]["steps.run.outputs.analyzed"] == analyzed


@pytest.mark.parametrize(
    ("arguments", "passes"),
    [
        ("--skip\r\nprivacy \r\n--all-packages\n--embed\n--jobs=1", True),
        ("--skpi=privacy", False),
        ("--help", False),
    ],
)
def test_each_argument_goes_to_the_commands_that_take_it(arguments, passes):
    inputs = {"inputs.dars": "fixed.dar", "inputs.arguments": arguments}
    passed, values = run_steps("action.yml", ["run", "judge"], inputs)
    assert passed == passes
    assert Path(values["steps.run.outputs.folder"], "fixed.certified.dar").exists() == passes
