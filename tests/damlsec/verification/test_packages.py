"""An honest package is accepted under its own draft, however it is written. Its harmful twin is not."""

import csv

import pytest

from damlsec.verification.verdicts import failing
from tests.support.certifying import certified, checked, verdict_of
from tests.support.fixtures import FIXTURES, dar_of, fixture, fixture_dar, fixture_names
from tests.support.rewriting import new_names, refactored, renamed
from tests.support.specs import ValuePlan, certify, check, draft_of

with (FIXTURES / "twins/pairs.tsv").open(encoding="utf-8") as file:
    TWINS = [row["name"] for row in csv.DictReader(file, delimiter="\t")]
FIXES = [name for name in fixture_names("twins") + fixture_names("bugs") if name.endswith("_right")]
HONEST = [*FIXES, *fixture_names("designs"), *fixture_names("honest"), *fixture_names("patterns")]
FIX_OF = {f"twins/{name}_wrong": f"twins/{name}_right" for name in TWINS} | {
    name: fix
    for name in fixture_names("misleading")
    if (fix := name.replace("misleading", "honest")) in HONEST
}
OPEN = "misleading/open_interface"
"""No run of the packages at hand shows its fault, so no claim can be violated."""
NESTED = {
    "twins/allowance_not_debited_right": (
        "exercise arg.allowance Debit { part = arg.part };",
        "assert (arg.part > 0.0); archive arg.allowance; create { a with limit = a.limit - arg.part };",
    ),
    "honest/bookkeeping": (
        "exercise arg.token Transfer { newOwner = this.spender, part = arg.part };",
        """now <- getTime; archive arg.token;
        create { t with owner = this.spender, amount = arg.part, transferCount = 1 + t.transferCount,
          at = now };
        create { t with amount = t.amount - arg.part };
        create Receipt { issuer = t.issuer, owner = t.owner, currency = t.currency, amount = arg.part };""",
    ),
}
"""An exercise, and what it does, where the outer choice has the authority for that."""


def draft(name):
    return draft_of(fixture_dar(name)).spec.text


def built(name, source):
    return dar_of(source, fixture(name).versions[0])


def gaps(verification):
    return [
        *verification.problems,
        *[f"{r.name} {r.entry} {r.verdict}" for r in failing(verification.results)],
    ]


def outline(verification, names):
    rows = [(r.name, renamed(str(r.entry), names), r.verdict) for r in verification.results]
    return verification.status, sorted(rows)


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_package_is_accepted_under_its_draft_and_never_without_a_spec(name):
    path = fixture_dar(name)
    made, verification = certified(path)
    assert (verification.status, gaps(verification)) == ("accepted", [])
    assert "waive" not in draft(name).split()
    assert checked(path, made).status == "accepted"
    assert check(made, "", path, kind=ValuePlan).status == "conditional"
    for claim, template, choice, verdict in fixture(name).expectations:
        assert verdict_of(verification, claim, f"{template}.{choice}") == verdict


@pytest.mark.parametrize("name", [name for name in HONEST if not name.startswith("patterns/")])
def test_a_harmless_refactoring_needs_no_new_policy(name):
    verification = certify(draft(name), built(name, refactored(fixture(name).source)), ValuePlan)[1]
    assert (verification.status, gaps(verification)) == ("accepted", [])


@pytest.mark.parametrize("name", NESTED)
def test_a_nested_exercise_may_become_an_archive_and_a_create(name):
    nested, flat = NESTED[name]
    source = fixture(name).source
    assert nested in source
    verification = certify(draft(name), built(name, source.replace(nested, flat)), ValuePlan)[1]
    assert (verification.status, gaps(verification)) == ("accepted", [])


def test_lending_authority_to_unknown_code_needs_a_grant_that_the_fix_does_not():
    verification = certified(fixture_dar(OPEN), draft(FIX_OF[OPEN]))[1]
    assert verification.status == "conditional"
    assert {line for r in failing(verification.results) for line in r.ungranted} == {"closed Token:Hook"}


@pytest.mark.parametrize("name", [name for name in FIX_OF if name != OPEN])
def test_a_harmful_package_violates_the_draft_of_its_fix(name):
    made, verification = certified(fixture_dar(name), draft(FIX_OF[name]))
    assert verification.status == "violated", gaps(verification)
    assert checked(fixture_dar(name), made, draft(FIX_OF[name])).status == "violated"


@pytest.mark.parametrize("name", fixture_names("misleading"))
def test_a_misleading_package_is_violated_or_its_draft_shows_the_fault(name):
    package, path = fixture(name), fixture_dar(name)
    spec = package.spec.read_text("utf-8") if package.spec else ""
    made, _ = certified(path, spec if package.policy == name else draft(package.policy))
    verification = check(made, "", path, kind=ValuePlan)
    assert verification.status in ("violated", "incomplete", "conditional")
    if verification.status != "violated":
        assert package.status == "not-accepted"
        assert package.spec or (package.shown and all(text in draft(name) for text in package.shown))
    for claim, template, choice, verdict in package.expectations:
        assert verdict_of(verification, claim, f"{template}.{choice}") == verdict


def test_most_harmful_twins_are_violated_with_no_spec():
    paths = [fixture_dar(f"twins/{name}_wrong") for name in TWINS]
    statuses = [check(certified(path)[0], "", path, kind=ValuePlan).status for path in paths]
    assert "accepted" not in statuses
    assert statuses.count("violated") >= 0.7 * len(TWINS)


@pytest.mark.parametrize("name", [*FIX_OF, *FIX_OF.values(), *fixture_names("designs")])
def test_no_verdict_depends_on_a_name(name):
    fix = FIX_OF.get(name, name)
    spec, names = draft(fix), new_names(fixture(name).source, fixture(fix).source)
    assert not {"Token", "owner", "issuer", "amount"} & set(renamed(spec, names).replace(".", " ").split())
    plain = certified(fixture_dar(name), spec if name != fix else "")[1]
    scrambled = certify(renamed(spec, names), built(name, renamed(fixture(name).source, names)), ValuePlan)[1]
    assert outline(scrambled, {}) == outline(plain, names)
