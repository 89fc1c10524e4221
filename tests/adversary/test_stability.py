"""A certificate's bytes depend on the DAR and the options alone, and any supported Python checks it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.fixtures import fixture_dar

ROOT = Path(__file__).parents[2]
MAIN = ("-c", "from damlsec.cli.main import main; main()")


def certify(python, dar, target, seed, jobs):
    command = [
        *python,
        *MAIN,
        "certify",
        dar,
        "-o",
        target,
        "--jobs",
        jobs,
        "--no-solvers",
        "--timeout",
        "600",
    ]
    done = subprocess.run(command, cwd=ROOT, env={**os.environ, "PYTHONHASHSEED": seed}, capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    return target.read_bytes()


@pytest.mark.parametrize("name", ["loops/merge_right", "misleading/office_joined"])
def test_the_bytes_do_not_depend_on_jobs_or_hash_seed(name, tmp_path):
    runs = [("1", "1"), ("2", "2"), ("3", "3")]
    assert (
        len({certify([sys.executable], fixture_dar(name), tmp_path / "a.dcert", *run) for run in runs}) == 1
    )


@pytest.mark.install
@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_each_python_makes_the_same_certificate_and_accepts_it(version, tmp_path):
    installed = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    if not (interpreter := next(iter(installed), None) or shutil.which(f"python{version}")):
        pytest.skip(f"there is no Python {version}")
    uv, python = [sys.executable, "-m", "uv", "-q"], tmp_path / "venv/bin/python"
    subprocess.run([*uv, "venv", "--python", interpreter, tmp_path / "venv"], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, "-r", ROOT / "pyproject.toml"], check=True)
    dar, ours = fixture_dar("loops/merge_right"), tmp_path / "ours.dcert"
    assert certify([sys.executable], dar, ours, "1", "1") == certify(
        [python], dar, tmp_path / "theirs", "2", "1"
    )
    checked = subprocess.run([python, *MAIN, "check", dar, ours], cwd=ROOT, capture_output=True, text=True)
    assert checked.stdout.splitlines()[-1].startswith("conditional: ")
