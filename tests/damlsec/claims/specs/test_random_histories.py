"""No random history breaks what was proved, and random histories do break what is false."""

import random
import re
from collections import Counter

import pytest

from tests.damlsec.claims.specs.random_histories import Ledger, campaign, subjects
from tests.support.fixtures import dar_of


@pytest.mark.parametrize("name", ["serials", "timed_lock", "ledger/escrow"])
def test_what_is_proved_is_never_broken(name):
    counts = Counter()
    assert list(campaign(name, 2, 6, counts)) == []
    assert counts["choices"] > 10


@pytest.mark.parametrize("name", ["serials", "voting_rights", "ledger/escrow", "ledger/pause"])
def test_the_histories_find_a_fault(name):
    _, wrong, spec, version = subjects()[name]
    ledger, rng = Ledger(dar_of(wrong, version), spec, re.findall(r"invariant (\w+)", spec)), random.Random(1)
    assert any(ledger.history(rng, Counter()) for _ in range(100))
