"""Installs outside the checkout. They fetch the dependencies, so they need a package index."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import BANK_POLICY, damlsec

ROOT = Path(__file__).parents[2]
SHIPPED = ("damlsec", "spec_lang", "certs", "checker", "pyproject.toml", "README.md", "LICENSE")
pytestmark = [pytest.mark.install, pytest.mark.usefixtures("bank")]


def call(*command, **settings):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | settings
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "A copy"]):
        call(*git, *command)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--wheel", "--outdir", folder, repository)
    return next(folder.glob("*.whl"))


def with_pip(source):
    call(sys.executable, "-m", "venv", "--without-pip", ".")
    call(sys.executable, "-m", "pip", "--python", "bin/python", "install", "--no-compile", source)
    assert not [
        line
        for line in call(sys.executable, "-m", "pip", "--python", "bin/python", "freeze").split()
        if line.startswith(("z3", "cvc5"))
    ]


def with_pipx(source):
    folders = {"PIPX_HOME": "pipx", "PIPX_BIN_DIR": "bin", "PIPX_MAN_DIR": "man"}
    call(
        sys.executable, "-m", "pipx", "install", source, **{k: os.path.abspath(v) for k, v in folders.items()}
    )


def with_uv(source):
    """uv does not read pip's settings, so it is told of pip's index."""
    asked = subprocess.run(
        [sys.executable, "-m", "pip", "config", "get", "global.index-url"], capture_output=True, text=True
    )
    index = os.environ.get("PIP_INDEX_URL") or asked.stdout.strip()
    options = ["--python", sys.executable, *["--default-index", index] * bool(index)]
    call(
        sys.executable,
        "-m",
        "uv",
        "tool",
        "install",
        *options,
        source,
        UV_TOOL_DIR="tools",
        UV_TOOL_BIN_DIR="bin",
    )


@pytest.mark.parametrize(
    ("install", "from_git"), [(with_pip, False), (with_uv, True), (with_pipx, False), (with_uv, False)]
)
def test_an_install_without_solvers_certifies_and_checks(repository, wheel, install, from_git):
    install(f"git+{repository.as_uri()}" if from_git else wheel)
    call("bin/damlsec", "certify", "fixed.dar")
    assert "<b>Accepted.</b>" in call("bin/damlsec", "check", "fixed.dar", *BANK_POLICY, "--format", "html")
    assert damlsec("check", "fixed.dar", *BANK_POLICY).code == 0
    Path("rules.spec").write_text("rule positive on Bank:Account.Transfer ensures arg.amount > 0.0")
    call("bin/damlsec", "analyze", "fixed.dar", "--spec", "rules.spec", "--fail-on", "warning")
