"""The functions of `DA.Text` are the standard library's own."""

from tests.support.fixtures import dar_of
from tests.support.specs import verdict

IMPOSTOR = """module DA.Text { val isPrefixOf (a : Text) (b : Text) : Bool = True; }
module M { template T { p : Party } where { signatories [this.p]; }; }"""


def test_a_real_library_runs(quickstart):
    rule = """rule r on Iou.Iou_Transfer ensures isPrefixOf("U", "USD") and not isPrefixOf("S", "USD")
        and textLength("USD") == 3 and splitOn("-", "a-b") == ["a", "b"] and textTake(1, "ab") == "a"
        and (forall t in created(IouTransfer). trim(t.iou.currency) == trim(this.currency))"""
    assert verdict(rule, quickstart) == "proved"
    assert (
        verdict('rule r on Iou.Iou_Transfer ensures isPrefixOf("U", this.currency)', quickstart) != "proved"
    )


def test_a_function_that_borrows_the_name_does_not():
    assert verdict('rule r on T.Archive ensures isPrefixOf("x", "y")', dar_of(IMPOSTOR)) == "unknown"
