from dataclasses import replace
from types import SimpleNamespace

import pytest

from certs.certificate import SpecText
from damlsec.detectors import registry
from damlsec.detectors.analysis import analyze, reproduces
from damlsec.detectors.findings import Options
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.values.sequences import non_empty
from damlsec.errors import BadInput
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.verification.plan import Request
from tests.support.corpus import corpus_path
from tests.support.fixtures import dar_of, fixture, fixture_dar

INNER = Options(solvers=False)


def plan_of(path, spec=None):
    specs = (SpecText("test.spec", spec),) if spec else ()
    return GuessingPlan(GuessingSession(World(load_dar(path))), Request(specs=specs))


def findings_of(name, spec=None, **options):
    return analyze(plan_of(fixture_dar(f"detectors/{name}"), spec), replace(INNER, **options)).findings


def outcomes(name):
    plan = plan_of(fixture_dar(f"detectors/{name}"))
    (finding,) = analyze(plan, INNER).findings
    return [(run.entry.choice, run.success) for run in replay(plan.session.program, finding.scenario)]


def test_a_repeat_is_shown_by_running_it_twice():
    assert outcomes("voucher_wrong") == [("Redeem", True), ("Redeem", True)]


def test_stuck_value_is_shown_by_a_failing_way_out():
    assert outcomes("lock_wrong") == [("Pledge", True), ("Release", False)]


def test_counterexamples_are_plain():
    (finding,) = findings_of("payment_wrong")
    offer, token = [contract["payload"] for contract in finding.scenario["contracts"]]
    assert len({offer["seller"], offer["buyer"], offer["bank"], token["issuer"]}) == 4
    assert (offer["seller"], offer["price"], token["amount"]) == ("Seller", "100.0", "100.0")
    assert finding.scenario["commands"][0]["ledgerTime"] == "2030-01-01T00:00:00Z"


def test_an_id_outlives_an_unrelated_edit():
    source = fixture("detectors/expiry_wrong").source
    edited = source.replace("module M {", "module M {\n\n  val unrelated : Int = 1;\n")
    before, after = (analyze(plan_of(dar_of(text)), INNER).findings[0] for text in (source, edited))
    assert before.id == after.id
    assert before.entry.template.package != after.entry.template.package


def test_a_caller_does_not_repeat_its_callees_finding():
    caller = "choice @nonConsuming Ask {}, controllers [this.user] to exercise self Quote { lots = 1.0 };"
    source = fixture("detectors/empty_pool_wrong").source.replace("    choice ", f"    {caller}\n    choice ")
    (finding,) = analyze(plan_of(dar_of(source)), INNER).findings
    assert (finding.entry.choice, [entry.choice for entry in finding.also]) == ("Quote", ["Ask"])


def test_detectors_can_be_chosen():
    assert findings_of("expiry_wrong", disable=("deadline",)) == ()
    assert findings_of("expiry_wrong", enable=("sign",)) == ()
    assert len(findings_of("expiry_wrong", enable=("deadline",))) == 1
    with pytest.raises(BadInput, match="no detector 'deadlines'"):
        findings_of("expiry_wrong", enable=("deadlines",))


def test_a_library_is_a_root_only_on_request():
    library = fixture("detectors/expiry_wrong").source
    app = """module App { template Note { author : Party } where {
      signatories [this.author]; choice Drop {}, controllers [this.author] to pure (); }; }"""
    path = dar_of(f"metadata ('lib' : '1.0.0')\n{library}\nmetadata ('app' : '1.0.0')\n{app}")
    assert analyze(plan_of(path), INNER).findings == ()
    assert len(analyze(plan_of(path), replace(INNER, all_packages=True)).findings) == 1


def test_a_plug_in_overrides_a_detector(monkeypatch):
    @detector("deadline", "Create nothing.")
    def creates(probe):
        """A choice creates something."""
        yield Suspicion("note", "It creates.", "nothing is created", lambda run: non_empty(run.created))

    monkeypatch.setattr(registry, "entry_points", lambda group: [SimpleNamespace(load=lambda: creates)])
    registry.detectors.cache_clear()
    try:
        assert [finding.message for finding in findings_of("expiry_wrong")] == ["It creates."]
    finally:
        registry.detectors.cache_clear()


def test_a_broken_rule_is_a_finding():
    spec = "rule small_parts on M:Token.Split ensures arg.part < 10.0"
    plan = plan_of(fixture_dar("detectors/merge_right"), spec)
    (finding,) = analyze(plan, INNER).findings
    assert (finding.detector, finding.entry.choice) == ("rule", "Split")
    assert reproduces(plan, "rule", finding.scenario)


@pytest.mark.parametrize(("condition", "count"), [("arg.amount > 0.0", 0), ("arg.amount < 5.0", 1)])
def test_a_waiver_quiets_what_it_covers(condition, count):
    spec = f'waive supply on M:Faucet.Tap when {condition} because "a faucet"'
    assert len(findings_of("faucet_wrong", spec)) == count


def test_a_missing_implementation_is_made_up():
    source = """module M {
      record View = { owner : Party };
      interface Thing where { viewtype View; };
      template User { user : Party } where {
        signatories [this.user];
        observers [];
        choice Look { thing : ContractId Thing } : (), controllers [this.user]
          to do { fetch arg.thing; pure () };
      };
    }"""
    analysis = analyze(plan_of(dar_of(source)), INNER)
    (look,) = [choice for choice in analysis.choices if choice.entry.choice == "Look"]
    assert (look.status, analysis.findings) == ("bounded", ())


@pytest.mark.corpus
@pytest.mark.parametrize("dar", ["quickstart", "openzeppelin-ownable", "openzeppelin-access", "davl-0"])
def test_sound_packages_are_quiet(dar):
    analysis = analyze(plan_of(corpus_path(dar)), INNER)
    assert analysis.findings == ()
    assert {choice.status for choice in analysis.choices} <= {"complete", "bounded"}


@pytest.mark.corpus
def test_an_audited_package_shows_its_findings():
    findings = analyze(plan_of(corpus_path("governance-core-v0")), INNER).findings
    assert {"deadline", "guard-gap", "forgeable"} <= {finding.detector for finding in findings}
