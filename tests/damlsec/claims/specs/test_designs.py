"""Ways in which a designer might write properties of the whole ledger, each on a package and a faulty one."""

import pytest

from damlsec.histories.violations import history_of_violation
from tests.support.designs import design, design_names
from tests.support.fixtures import dar_of
from tests.support.specs import certify, draft_of, plan_of, texts

NEED_MORE = {"escrow": "unshared", "escrow_unchecked": "unshared", "sale_said_once": "unique"}


@pytest.mark.parametrize("name", design_names())
def test_it_is_proved(name):
    """Some leave unsaid what they rest on, and the draft supplies that."""
    right, _, spec, version = design(name)
    dar = dar_of(right, version)
    if name in NEED_MORE:
        added = [line for line in draft_of(dar, spec).lines if line.startswith("invariant")]
        assert any(NEED_MORE[name] in line for line in added)
        spec = "\n".join([spec, *added])
    assert {result.verdict for result in certify(texts(spec), dar)[1].results} == {"proved"}


@pytest.mark.parametrize("name", design_names())
def test_the_fault_is_refuted_with_a_history(name):
    _, wrong, spec, version = design(name)
    dar = dar_of(wrong, version)
    plan = plan_of(spec, dar)
    histories = (
        history_of_violation(plan.session, plan, claim, result.counterexample, 2)
        for result in certify(spec, dar)[1].results
        for claim in plan.claims(result.entry)
        if result.counterexample and claim.identity == result.identity
    )
    assert any(getattr(history, "who", None) in ("alone", "approval") for history in histories)
