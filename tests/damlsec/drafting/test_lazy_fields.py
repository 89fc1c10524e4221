"""A draft holds a version to fields of recursive types, and of types with too many parts to list."""

import pytest

from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, certify, draft_of

LEVELS = " ".join(
    f"record R{n} = {{ a : Optional R{n + 1}, b : [R{n + 1}], c : Optional R{n + 1}, n : Int }};"
    for n in range(12)
)
SOURCE = f"""module M {{
  variant Tree = Leaf : Int | Fork : [Tree];
  record Terms = {{ price : Int, next : Optional Terms }};
  {LEVELS} record R12 = {{ n : Int }};
  template Deal {{ bank : Party, client : Party, tree : Tree, terms : Terms, event : R0, stage : Int }}
  where {{
    signatories [this.bank];
    choice Step {{ tree : Tree, other : ContractId Deal }}, controllers [this.client] to do {{
      other <- fetch arg.other;
      create {{ this with stage = this.stage + 1%s }}
    }};
  }};
}}"""


@pytest.fixture(scope="module")
def draft():
    return draft_of(dar_of(SOURCE % "")).spec.text


def test_the_draft_keeps_them(draft):
    assert "changes this { stage = this.stage + 1 }" in draft
    assert certify(draft, dar_of(SOURCE % ""), ValuePlan)[1].status == "accepted"


@pytest.mark.parametrize(
    "change",
    [
        "tree = arg.tree",
        "tree = other.tree",
        "terms = { this.terms with next = other.terms.next }",
        "terms = { this.terms with next = Some this.terms }",
        "event = { this.event with a = this.event.c }",
        "event = { this.event with a = other.event.a }",
        "event = { this.event with b = reverse this.event.b }",
    ],
)
def test_a_version_that_alters_one_is_not_accepted(draft, change):
    status = certify(draft, dar_of(SOURCE % f", {change}"), ValuePlan)[1].status
    assert status in ("violated", "incomplete")
