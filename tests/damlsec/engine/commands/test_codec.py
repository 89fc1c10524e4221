"""Values in the Ledger JSON API's encoding. tests/oracle compares well-formed ones with Daml's own."""

from functools import cache

import pytest

from assembler import assemble
from damlsec.engine.commands.codec import Codec
from damlsec.errors import BadInput
from damlsec.lf.dar import read_dar
from damlsec.lf.syntax import Name
from damlsec.lf.world import World

SOURCE = """
module M {
  record Nest = { inner : Optional Nest };
  variant Shape = Dot : () | Line : Int;
  enum Side = Buy | Sell;
  record Fields = {
    unit : (), flag : Bool, count : Int, amount : Numeric 2, text : Text, party : Party, day : Date,
    time : Time, id : ContractId (), maybe : Optional Int, twice : Optional (Optional Int),
    items : [Int], names : TextMap Int, table : Map Int Text, nest : Nest, shape : Shape, side : Side
  };
}
"""


@cache
def codec():
    return Codec(World(read_dar(assemble(SOURCE))))


def rewritten(field, json):
    world = codec().world
    type_ = dict(world.data_type(Name(world.main.id, "M", "Fields")).members)[field]
    return codec().write(type_, codec().read(type_, json))


def nest(levels):
    return {"inner": nest(levels - 1) if levels > 1 else None}


@pytest.mark.parametrize(
    ("field", "json"),
    [
        *[("count", "-9223372036854775808"), ("amount", "-0.05"), ("amount", "9" * 36 + ".99")],
        *[("text", "a¶😂"), ("party", "Alice::1220ab"), ("day", "0001-01-01"), ("id", "#7")],
        *[("time", "9999-12-31T23:59:59.999999Z"), ("time", "1969-12-31T23:59:59.500Z")],
        *[("maybe", None), ("twice", []), ("twice", [[]]), ("twice", [["1"]]), ("nest", nest(50))],
        *[("shape", {"tag": "Dot", "value": {}}), ("side", "Sell"), ("names", {"a": "1"})],
    ],
)
def test_round_trip(field, json):
    assert rewritten(field, json) == json


@pytest.mark.parametrize(
    ("field", "json", "usual"),
    [
        ("amount", "3", "3.0"),
        ("amount", "1.2500", "1.25"),
        ("nest", {}, {"inner": None}),
        ("table", [["10", "a"], ["9", "b"]], [["9", "b"], ["10", "a"]]),
    ],
)
def test_other_spellings(field, json, usual):
    assert rewritten(field, json) == usual


@pytest.mark.parametrize(
    ("field", "json"),
    [
        *[("unit", []), ("flag", 1), ("count", 1), ("count", "9223372036854775808"), ("count", "1_0")],
        *[("amount", 1.5), ("amount", "0.001"), ("amount", "1" + "0" * 36), ("amount", "1e2")],
        *[("text", "\0"), ("text", "\ud800"), ("text", 1), ("party", ""), ("party", "a\n"), ("id", "7")],
        *[("day", "2021-02-30"), ("day", "20210101"), ("day", "2021-W01-1")],
        *[("time", "2021-01-01T00:00:00"), ("time", "2021-01-01T00:00:00.0000001Z")],
        *[("twice", None), ("twice", [[], []]), ("items", "12"), ("names", [["a", "1"]])],
        *[("table", {"1": "a"}), ("table", ["1a"])],
        *[("nest", {"extra": None}), ("nest", nest(52)), ("side", "Hold")],
        *[("shape", {"tag": "Dot"}), ("shape", {"tag": "Arc", "value": {}})],
    ],
)
def test_what_a_ledger_would_refuse(field, json):
    with pytest.raises(BadInput):
        rewritten(field, json)
