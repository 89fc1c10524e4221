import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import damlsec
from damlsec.claims.session import Session
from damlsec.errors import BadInput
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.parallel import cluster, workers
from damlsec.prover import attempts
from damlsec.prover.attempts import Limits
from damlsec.prover.certification import make_certificate
from damlsec.verification.plan import Plan, Request
from tests.support.fixtures import dar_of, fixture_dar
from tests.support.specs import texts

ROOT = Path(__file__).parents[3]
ALONE = Limits(solvers=False)
POLICY = texts("""
asset Token.amount issued by issuer owned by owner
template Token signed by issuer
power on any choice of Token except Archive by this.owner regroups
""")
SPLIT = """
    choice Split{n} {{ part : Decimal }}, controllers [this.owner] to do {{
      create {{ this with amount = arg.part + {n}.0 }};
      create {{ this with amount = this.amount - arg.part - {n}.0 }}
    }};"""


def tokens(choices):
    return dar_of(
        "module Token { template Token { issuer : Party, owner : Party, amount : Decimal } where {"
        "ensure this.amount > 0.0; signatories [this.issuer]; observers [this.owner];"
        + "".join(SPLIT.format(n=n) for n in range(choices))
        + "}; }"
    )


def certified(mapper, choices=30, progress=lambda *_: None):
    session = Session(World(load_dar(tokens(choices))), progress)
    return make_certificate(Plan(session, Request(specs=POLICY), POLICY), ALONE, mapper)


def sabotage(monkeypatch, act):
    settle, parent = attempts.Attempt.settle, os.getpid()

    def sabotaged(attempt, runs):
        if (attempt.claim.name, attempt.claim.entry.choice) == ("supply", "Split7"):
            assert os.getpid() != parent
            act()
        return settle(attempt, runs)

    monkeypatch.setattr(attempts.Attempt, "settle", sabotaged)


def test_the_bytes_do_not_depend_on_the_number_of_jobs():
    alone, verification = certified(workers.mapper(1))
    assert verification.status == "accepted"
    assert certified(workers.mapper(3))[0] == alone
    assert not multiprocessing.active_children()


def test_a_worker_that_is_killed_once_costs_nothing(monkeypatch, tmp_path):
    expected = certified(workers.mapper(1))[0]

    def die_once():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    sabotage(monkeypatch, die_once)
    assert certified(workers.mapper(2))[0] == expected
    assert (tmp_path / "died").exists()


def test_a_claim_that_always_kills_its_worker_costs_that_claim(monkeypatch):
    sabotage(monkeypatch, lambda: os.kill(os.getpid(), signal.SIGKILL))
    verification = certified(workers.mapper(2))[1]
    lost = [r for r in verification.results if r.reason and r.reason.kind == "crash"]
    assert [(r.name, r.entry.choice, r.verdict) for r in lost] == [("supply", "Split7", "unknown")]
    assert verification.status == "incomplete"


def test_a_fault_in_the_prover_costs_one_claim(monkeypatch):
    sabotage(monkeypatch, lambda: {}["no such key"])
    (row,) = [r for r in certified(workers.mapper(2))[1].results if r.required and r.verdict != "proved"]
    assert (row.name, row.entry.choice, row.verdict) == ("supply", "Split7", "unknown")
    assert "no such key" in row.reason.message


def test_an_error_in_the_checker_ends_the_run_and_the_workers(monkeypatch):
    monkeypatch.setattr("checker.kernel.check", lambda *_: {}["no such key"])
    with pytest.raises(RuntimeError, match="no such key"):
        certified(workers.mapper(2))
    assert not multiprocessing.active_children()


def living(session):
    rows = subprocess.run(
        ["ps", "-o", "stat=", "-s", str(session)], capture_output=True, text=True
    ).stdout.split()
    return [row for row in rows if not row.startswith("Z")]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.skipif(sys.platform != "linux", reason="lists a session's processes as Linux does")
@pytest.mark.parametrize(
    ("kill", "number", "code"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)]
)
def test_an_interrupted_run_leaves_no_file_and_no_process(tmp_path, kill, number, code):
    command = [
        sys.executable,
        "-m",
        "damlsec",
        "certify",
        tokens(1000),
        "-o",
        tmp_path / "out.dcert",
        "--jobs",
        "2",
    ]
    run = subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE, cwd=ROOT)
    wait_for(lambda: len(living(run.pid)) >= 3)
    kill(run.pid, number)
    assert b"Traceback" not in run.communicate()[1]
    assert run.returncode == code
    wait_for(lambda: not living(run.pid))
    assert not list(tmp_path.iterdir())


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes():
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local:
        victims = [next(iter(local.workers.values())).pid]

        def kill_one(title, done, _):
            if title == "Proving" and done >= 3 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        remote = certified(cluster.mapper(local.scheduler_address), 60, kill_one)[0]
    assert not victims
    assert remote == certified(workers.mapper(1), 60)[0]


def test_an_absent_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with pytest.raises(BadInput, match="no Dask scheduler answers at tcp://127"):
        certified(cluster.mapper("tcp://127.0.0.1:1"), 1)


def test_each_of_many_dars_gets_the_certificate_that_it_gets_alone(tmp_path):
    names = ("loops/merge_right", "loops/filter_right", "cycles/catch_up")
    for name in names:
        shutil.copy(fixture_dar(name), tmp_path / f"{Path(name).name}.dar")
    subprocess.run(
        [sys.executable, "-m", "damlsec", "certify", tmp_path, "--no-solvers"], check=True, cwd=ROOT
    )
    for name in names:
        alone = damlsec.certify(
            damlsec.load(fixture_dar(name)), damlsec.Options(solvers=False, jobs=1)
        ).certificate
        assert (tmp_path / f"{Path(name).name}.dcert").read_bytes() == alone


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files as POSIX does")
def test_a_full_disk_leaves_the_last_certificate_whole(tmp_path):
    import resource

    output = tmp_path / "out.dcert"
    output.write_bytes(b"the last certificate")
    run = subprocess.run(
        [sys.executable, "-B", "-m", "damlsec", "certify", tokens(3), "-o", output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
        cwd=ROOT,
    )
    assert run.returncode == 2
    assert str(output) in run.stderr.splitlines()[-1]
    assert [(path, path.read_bytes()) for path in tmp_path.iterdir()] == [(output, b"the last certificate")]
