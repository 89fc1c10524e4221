"""Code of LF 1 that the assembler has no syntax for. Each test changes how a stand-in is encoded."""

from dataclasses import replace

import pytest

from assembler.encoding import Encoder
from damlsec.lf.syntax import Builtin, Located, TBuiltin, TypeApp, TypeLambda
from tests.support.fixtures import dar_of
from tests.support.specs import verdict

DATE = TBuiltin("DATE")
SCENARIO = """
module DA.Math { val build (n : Int) : Int = let s = pure @Date (UNIX_DAYS_TO_DATE (1 / n)) in 0; }
module M {
  template T { p : Party } where {
    signatories [this.p];
    choice Direct { n : Int } : Int, controllers [this.p] to
      try (let s = pure @Date (UNIX_DAYS_TO_DATE (1 / arg.n)) in pure 0) catch e -> Some (pure 1000);
    choice Skipped { n : Int } : Int, controllers [this.p] to
      try (let x = DA.Math:build arg.n in pure 0) catch e -> Some (pure 1000);
  };
}
"""
SCALE = """
module M {
  val plus : forall (n : nat). Numeric n -> Numeric n -> Numeric n = ADD_NUMERIC;
  template T { p : Party } where {
    signatories [this.p];
    choice Go {} : Decimal, controllers [this.p] to pure (plus @10 1.0 2.0);
  };
}
"""


@pytest.mark.parametrize(("choice", "expected"), [("Direct", "unknown"), ("Skipped", "bounded")])
def test_building_a_scenario_may_throw(monkeypatch, choice, expected):
    """An Update of a Date stands for a Scenario. With n = 0 a ledger gives 1000."""
    form, type_ = Encoder._form, Encoder._type

    def scenario_form(encoder, each):
        encoded = form(encoder, each)
        return {"scenario": encoded["update"]} if (each.kind, each.types) == ("pure", (DATE,)) else encoded

    def scenario_type(encoder, each):
        return type_(encoder, replace(each, name="SCENARIO") if each == TBuiltin("UPDATE", (DATE,)) else each)

    monkeypatch.setattr(Encoder, "_form", scenario_form)
    monkeypatch.setattr(Encoder, "_type", scenario_type)
    assert verdict(f"rule r on T.{choice} ensures result == 0", dar_of(SCENARIO, "1.15")) == expected


def test_a_builtin_may_get_its_scale_later(monkeypatch):
    """The assembler abstracts `plus` over its scale, and this undoes that."""
    encode, bare = Encoder._expr, []

    def without_abstraction(encoder, expr):
        head = expr.body if isinstance(expr, TypeLambda) else None
        while isinstance(head, Located | TypeApp):
            head = head.body
        if isinstance(head, Builtin) and head.name == "ADD_NUMERIC":
            bare.append(expr := head)
        return encode(encoder, expr)

    monkeypatch.setattr(Encoder, "_expr", without_abstraction)
    assert verdict("rule r on T.Go ensures result == 3.0", dar_of(SCALE, "1.15")) == "proved"
    assert bare
