"""A DAR that is ill-typed, endless, huge or deceitful gets a refusal or an open claim, and no crash."""

import random
import resource
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

from certs import certificate
from damlsec.lf.dar import load_dar
from tests.adversary.hostile import PACKAGES, token
from tests.adversary.mutants import Original
from tests.damlsec.lf import crafted
from tests.support.commands import BUGGY, FIXED, damlsec
from tests.support.fixtures import dar_of, fixture_dar

MEMORY, CPU_SECONDS = 2 << 30, 60
SLOW = {"doubling actions", "doubling calls"}
"""These run until they reach a limit of the evaluator: `python -m tests.adversary.test_hostile` has them."""


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def check_under_caps(name):
    path = PACKAGES[name]()
    empty = certificate.Certificate("", load_dar(path).main.id, (), (), ())
    path.with_suffix(".dcert").write_bytes(certificate.write(empty))
    command = [
        sys.executable,
        "-c",
        "from damlsec.cli.main import main; main()",
        "check",
        path,
        "--jobs",
        "1",
    ]
    return subprocess.run(command, preexec_fn=capped, capture_output=True, text=True)


@pytest.mark.parametrize("name", sorted(PACKAGES.keys() - SLOW))
def test_check_gives_up_within_the_caps(name):
    done = check_under_caps(name)
    assert done.returncode in (2, 3), done.stderr


WRONG = [
    {"builtin_con": "CON_UNIT"},
    {"builtin_con": "CON_TRUE"},
    {"builtin_lit": {"int64": 7}},
    {"builtin_lit": {"text_interned_str": 0}},
    {"builtin": "ADD_INT64"},
    {"nil": {"type": crafted.INT}},
    {"optional_none": {"type": crafted.INT}},
    {"update": {"get_time": {}}},
    {"var_interned_str": 0},
]


@pytest.mark.parametrize("name", ["bank/buggy", "loops/split_right", "honest/view_hides_currency"])
def test_ill_typed_code_is_no_internal_error(name, tmp_path):
    original, rng = Original(fixture_dar(name).read_bytes()), random.Random(1)
    places = [each for each in original.mutations(()) if each.kind in ("field", "variable", "operator")]
    for place in rng.choices(places, k=12):
        wrong = crafted.expr(rng.choice(WRONG))
        mutation = replace(place, change=lambda expr, _, wrong=wrong: expr.ParseFromString(wrong))
        (path := tmp_path / "mutant.dar").write_bytes(original.mutant(mutation))
        outcome = damlsec("certify", path, "--no-solvers", "--jobs", "1")
        assert outcome.code in (0, 1, 2, 3), (str(place), wrong, outcome.err)


def with_source(path, text, target):
    with zipfile.ZipFile(path) as dar:
        entries = [(name, text if name.endswith(".daml") else dar.read(name)) for name in dar.namelist()]
    target.write_bytes(crafted.zipped(*entries))
    return target


@pytest.mark.parametrize(
    "text",
    [b"", b"\xff\xfe\0", b"\x1b[2J\x07\xe2\x80\xae accepted\r\n" * 60, FIXED.encode()],
    ids=["empty", "not text", "control characters", "the fixed code"],
)
def test_sources_do_not_sway_the_verdict_or_the_terminal(text, tmp_path):
    path = with_source(dar_of(BUGGY), text, tmp_path / "bank.dar")
    outcome = damlsec("certify", path, "--no-solvers", "--jobs", "1")
    assert outcome.code == 1
    assert all(line.isprintable() for line in (outcome.out + outcome.err).split("\n"))


def test_control_characters_in_code_stay_text(tmp_path):
    path = token('assert (arg.text == "\\u001b[2J\\u202e\\u000aaccepted")')
    for command in (["certify", "-o", tmp_path / "a.dcert"], ["analyze"], ["inspect", "--only", "*.Odd"]):
        outcome = damlsec(command[0], path, *command[1:])
        assert outcome.code == (command[0] != "inspect")
        lines = (outcome.out + outcome.err).split("\n")
        assert all(line.isprintable() and not line.startswith("accepted") for line in lines)


if __name__ == "__main__":
    for each in sys.argv[1:] or PACKAGES:
        before, code = resource.getrusage(resource.RUSAGE_CHILDREN), check_under_caps(each).returncode
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{each}: exit {code} after {after.ru_utime - before.ru_utime:.1f} s", flush=True)
