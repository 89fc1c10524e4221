"""The names in a policy that a verifier grants do not change what the verifier's own rules say."""

import pytest

from certs.certificate import SpecText
from damlsec.claims.specs.files import load_specs
from damlsec.errors import BadInput
from damlsec.report.spec_review import policy_text
from tests.support.fixtures import dar_of
from tests.support.specs import plan_of, verdict

LOCK = """module M {
  template Lock { p : Party, q : Party, hash : Text } where {
    signatories [this.p];
    choice Open { secret : Text } : (), controllers [this.q] to pure ();
  };
  template Decoy { p : Party } where { signatories [this.p]; };
}"""
DEFINITION = 'def sha256(x) = this.hash\ninvariant i on M:Lock sha256(sha256("")) == this.hash\n'
OPENS = "rule r on M:Lock.Open ensures sha256(arg.secret) == this.hash"
ROLE = "role Lock { p : Party }\nbind Lock to M:Decoy\n"
ACTS = "rule r on any choice of Lock ensures this.p in controllers"
CASES = pytest.mark.parametrize(("theirs", "rule"), [(DEFINITION, OPENS), (ROLE, ACTS)], ids=["def", "role"])


def loaded(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.spec").write_text(text)
    return load_specs([folder / f"{name}.spec" for name in files])


@CASES
def test_a_name_hides_nothing_in_a_file_that_does_not_import_it(theirs, rule, tmp_path):
    with pytest.raises(BadInput, match=r"this could be .* in theirs\.spec"):
        plan_of(loaded(tmp_path, theirs=theirs, mine=rule), dar_of(LOCK))


@CASES
def test_a_file_may_import_it_through_another(theirs, rule, tmp_path):
    specs = loaded(
        tmp_path, theirs=theirs, between='import "theirs.spec"', mine=f'import "between.spec" {rule}'
    )
    assert verdict(specs, dar_of(LOCK)) == "proved"


def test_a_role_that_hides_nothing_needs_no_import(tmp_path):
    specs = loaded(tmp_path, theirs=ROLE.replace("Lock", "Safe"), mine=ACTS.replace("Lock", "Safe"))
    assert verdict(specs, dar_of(LOCK)) == "proved"


def test_an_authors_line_does_not_read_as_if_it_called_the_built_in():
    authors = (SpecText("a.spec", DEFINITION + "def own_sha256 = 1"), SpecText("b.spec", OPENS))
    texts = {rule.text for rule in plan_of("", dar_of(LOCK), authors).authors.rules}
    assert texts == {
        'invariant i on M:Lock own_sha2561(own_sha2561("")) == this.hash',
        OPENS.replace("sha256", "own_sha2561"),
    }


def test_the_saved_policy_grants_the_same_and_leaves_the_built_in_alone():
    asked = plan_of("", dar_of(LOCK), DEFINITION)
    saved = policy_text(asked, [])
    assert set(plan_of(saved, dar_of(LOCK)).granted) == set(asked.assumptions)
    assert verdict(saved + OPENS, dar_of(LOCK)) == "violated"


def test_the_saved_policy_has_the_effects_that_its_powers_use():
    effects = "effects decoy(x) makes M:Decoy { p = x }"
    asked = plan_of("", dar_of(LOCK), f"{effects}\npower on M:Lock.Open by this.q does decoy(this.p)")
    saved = plan_of(policy_text(asked, []), dar_of(LOCK)).verifiers
    assert not saved.misfits
    assert [line.keys for line in saved.lines] == [line.keys for line in asked.authors.lines] != []


def test_the_saved_policy_grants_the_same_and_leaves_the_template_alone():
    waiver = """waive no-overflow on any choice of Lock, M:Lock.Open except Lock.Archive
      when null(created(Lock)) and null(exercised(Lock.Archive))"""
    asked = plan_of("", dar_of(LOCK), ROLE + waiver)
    saved = policy_text(asked, [])
    assert set(plan_of(saved, dar_of(LOCK)).granted) == set(asked.assumptions) != set()
    assert verdict(saved + ACTS, dar_of(LOCK)) == "violated"
