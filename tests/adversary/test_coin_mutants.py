"""Canton Coin with a bug in its arithmetic is not accepted under the policy that was written for it."""

import json
from itertools import islice
from pathlib import Path

import pytest

from damlsec.claims.specs.files import load_specs
from tests.adversary.by_hand import Subject
from tests.support.corpus import corpus_path
from tests.support.fixtures import EXAMPLES

pytestmark = pytest.mark.corpus


def test_a_transfer_that_miscounts_its_inputs_is_not_accepted():
    run = json.loads(Path(__file__).with_name("coin_runs.jsonl").read_text("utf-8").splitlines()[0])
    specs = load_specs([EXAMPLES / "policies" / "splice-amulet.spec"])
    subject = Subject(corpus_path("splice-amulet-0.1.22").read_bytes(), specs, [run])
    planted = [m for m in subject.mutations if m.kind == "field" and m.where.endswith(":summarizeTransfer")]
    breaches = list(islice(filter(None, map(subject.breach, planted)), 2))
    assert [breach.accepted_by for breach in breaches] == ["", ""]
