"""The encoding of an LF 1.17 key, and which key types can collide."""

from hashlib import sha256

import pytest

from damlsec.engine.commands.codec import Codec
from damlsec.engine.ledger import key_hashes
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from tests.support.fixtures import dar_of

SOURCE = """
module M {
  enum Colour = Red | Green;
  variant Shape = Dot : () | Line : Int;
  record All = {
    unit : (), flag : Bool, n : Int, amount : Decimal, text : Text, party : Party, day : Date, time : Time,
    colour : Colour, shape : Shape, maybe : Optional (Optional Decimal), list : [Optional Bool],
    byName : TextMap Decimal, byNumber : Map Int (Text, Date)
  };
  template T { party : Party, k : KEY } where { signatories [this.party]; key @KEY this.k (\\_ -> []); };
}
"""
EMPTY = {
    "unit": {},
    "flag": False,
    "n": "0",
    "amount": "0.0",
    "text": "",
    "party": "A",
    "day": "1970-01-01",
    "time": "1970-01-01T00:00:00Z",
    "colour": "Red",
    "shape": {"tag": "Dot", "value": {}},
    "maybe": [],
    "list": [],
    "byName": {},
    "byNumber": [],
}
FULL = {
    "unit": {},
    "flag": True,
    "n": "-2",
    "amount": "-0.0000000128",
    "text": "é",
    "party": "Bob",
    "day": "1969-12-31",
    "time": "2020-03-02T12:00:00Z",
    "colour": "Green",
    "maybe": [["0.0000000128"]],
    "shape": {"tag": "Line", "value": "0"},
    "list": [None, False],
    "byName": {"b": "0.0", "a": "1.0"},
    "byNumber": [["0", {"_1": "", "_2": "1970-01-02"}]],
}
# The version and purpose of the hash, and then "#main" and M:T, each part after its length.
PREFIX = b"\1\2" + b"\0\0\0\5#main" + b"\0\0\0\1\0\0\0\1M" + b"\0\0\0\1\0\0\0\1T"


def world_with(key_type, lf="1.17"):
    return World(load_dar(dar_of(SOURCE.replace("KEY", f"({key_type})"), lf)))


@pytest.mark.parametrize(
    ("key", "official"),
    [(EMPTY, "0e856bbcff4bc54002a7706493afe7a6"), (FULL, "07f1714342c954b00265187c696bf995")],
)
def test_a_key_hashes_as_it_did_on_daml_2_10_4(key, official):
    world = world_with("All")
    key_type = world.template(*world.templates).key.type
    encoded = key_hashes.encode(world, key_type, Codec(world).read(key_type, key))
    assert sha256(PREFIX + encoded).hexdigest()[:32] == official


@pytest.mark.parametrize(
    ("key_type", "can_collide"),
    [
        ("(Party, Text, Int)", False),
        ("(Set Party, Text)", False),
        ("(Int, Map Int Int)", False),
        ("(Int, Party, TextMap Int)", False),
        ("(Optional (Map Int Int), Int)", False),
        ("(TextMap Int, Party)", True),
        ("(Party, Int, Map Int Int)", True),
        ("Optional [Either Int (Map Int Int, Map Int Int)]", True),
    ],
)
def test_keys_can_collide_only_in_lf_1_17_where_a_map_can_pass_for_another_field(key_type, can_collide):
    for lf in ("1.15", "1.17", "2.3"):
        world = world_with(key_type, lf)
        assert key_hashes.can_collide(world, *world.templates) == (can_collide and lf == "1.17")
