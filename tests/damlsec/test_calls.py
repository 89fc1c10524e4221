"""Each call of the library owns its state, and leaves its host as it found it.

The hosts are fresh processes, since this one is inside a call for as long as the tests run.
"""

import json
import subprocess
import sys
from contextvars import Context
from pathlib import Path

import pytest

from certs import terms
from certs.pools import NoPool
from damlsec.calls import call
from tests.adversary.hostile import PACKAGES

ROOT = Path(__file__).parents[2]


def host(name, *arguments):
    command = [sys.executable, "-W", "error", "-m", "tests.damlsec.hosts", name, *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_a_term_needs_a_pool():
    with pytest.raises(NoPool):
        Context().run(terms.symbol, "x")


def test_a_call_sees_nothing_of_the_one_around_it():
    outer = terms.text("x")
    with call():
        assert (terms.term_count(), terms.variable().data) == (0, 0)
        assert terms.text("x") is not outer
    assert terms.text("x") is outer


def test_no_module_holds_state():
    assert host("module_state") == {"changed": [], "cached": []}


@pytest.mark.parametrize("worlds", ["own", "shared"])
def test_twelve_calls_from_four_threads_equal_the_same_calls_alone(worlds):
    assert host("threads", worlds) == {"equal": 12, "settings_kept": True, "forks": 0}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the resident size as Linux gives it")
@pytest.mark.parametrize("worlds", ["own", "shared"])
def test_memory_after_forty_calls_is_within_a_tenth_of_that_after_four(worlds):
    found = host("memory", worlds)
    assert found["kilobytes"][1] <= 1.1 * found["kilobytes"][0]
    assert found["blocks"][1] <= 1.1 * found["blocks"][0]


def test_reports_keep_no_term_and_no_world_alive():
    assert host("leftovers") == {"Term": 0, "Symbol": 0, "Pool": 0, "World": 0}


def test_a_call_works_in_a_process_pool_and_forks_only_where_it_is_safe():
    assert host("processes") == {"in_pool": True, "forks_alone": True, "forks_with_threads": False}


def test_deep_code_does_not_crash_a_thread_with_a_small_stack():
    found = host("small_stack", PACKAGES["endless constant fold"]())
    assert found == {"status": "incomplete", "is_deep": True, "stack_size": 1 << 17}


def test_a_time_limit_does_not_count_other_threads():
    assert host("busy_neighbour") == "in time"
