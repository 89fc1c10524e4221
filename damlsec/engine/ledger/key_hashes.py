"""When two keys of an LF 1.17 template are one key to the ledger.

Daml 2.10 tells keys apart by a hash of their encoding. In a record it leaves out each field that is
empty or zero, and writes each other field's number before it, except for a map's. So a map can be taken
for another field, and two different keys can have one encoding.
"""

from __future__ import annotations

from damlsec.engine.ledger.upgrades import line_up, types_within
from damlsec.engine.ledger.versions import is_lf1_upgradable
from damlsec.engine.values import maps
from damlsec.engine.values.data import Erased
from damlsec.lf.syntax import Name, TBuiltin, TCon, Type
from damlsec.lf.world import World

_END_OF_RECORD = b"\xff"
_INTEGER_BYTES = {"BOOL": 1, "DATE": 4, "INT64": 8, "TIMESTAMP": 8}
_MAPS = ("GENMAP", "TEXTMAP")


def can_collide(world: World, template: Name) -> bool:
    """Whether two different keys, of any versions of the template, may have one encoding."""
    if not is_lf1_upgradable(world, template):
        return False
    key_types = [key.type for name in world.versions(template) if (key := world.template(name).key)]
    if not all(line_up(world, key_types[0], other) for other in key_types):
        return True
    return any(_is_ambiguous(world, inner) for outer in key_types for inner in types_within(world, outer))


def _kind(type_: Type) -> str:
    return type_.name if isinstance(type_, TBuiltin) else "data"


def _is_ambiguous(world: World, type_: Type) -> bool:
    """Whether this is a record in which the size of a map can stand where a field's number can."""
    if not isinstance(type_, TCon) or world.data_type(type_.name).kind != "record":
        return False
    kinds = [_kind(member) for _, member in world.members(type_)]
    if any(kind in _MAPS for kind in kinds[:-1]):
        return True
    # A size that is written is never 0, so it cannot be taken for the number of the first field.
    return len(kinds) > 2 and kinds[-1] in _MAPS and kinds[-2] not in ("PARTY", "data")


def encode(world: World, type_: Type, value: Erased) -> bytes:
    """The bytes that are hashed for a concrete key."""
    match type_:
        case TCon():
            return _data(world, type_, value)
        case TBuiltin("OPTIONAL", (item,)):
            return b"\x01" + encode(world, item, value.value) if value.present else b"\x00"
        case TBuiltin("LIST", (item,)):
            return _count(len(value.items)) + b"".join(encode(world, item, each) for each in value.items)
        case TBuiltin("GENMAP" | "TEXTMAP", args):
            key, item = (TBuiltin("TEXT"), *args)[-2:]
            entries = [encode(world, key, k) + encode(world, item, v) for k, v in maps.entries(value)]
            return _count(len(entries)) + b"".join(entries)
        case TBuiltin("NUMERIC"):
            magnitude = max(value.units, ~value.units)
            return _sized(int(value.units).to_bytes(magnitude.bit_length() // 8 + 1, signed=True))
        case TBuiltin("TEXT" | "PARTY"):
            return _sized(value.encode())
        case TBuiltin("UNIT"):
            return b"\x00"
    return int(value).to_bytes(_INTEGER_BYTES[_kind(type_)], signed=True)


def _count(number: int) -> bytes:
    return number.to_bytes(4)


def _sized(content: bytes) -> bytes:
    return _count(len(content)) + content


def _data(world: World, type_: TCon, value: Erased) -> bytes:
    kind, members = world.data_type(type_.name).kind, world.members(type_)
    if kind == "record":
        fields = [_field(world, n, member, value.fields[n]) for n, (_, member) in enumerate(members)]
        return b"".join(fields) + _END_OF_RECORD
    label, member = members[value.tag]
    payload = b"" if kind == "enum" else encode(world, member, value.payloads[value.tag])
    return _sized(label.encode()) + payload


def _field(world: World, number: int, type_: Type, value: Erased) -> bytes:
    match type_:
        case TBuiltin("OPTIONAL", (item,)):
            return _count(number) + encode(world, item, value.value) if value.present else b""
        case TBuiltin("NUMERIC"):
            return _count(number) + encode(world, type_, value) if value.units else b""
        case TBuiltin(kind):
            content = encode(world, type_, value)
            if not any(content):
                return b""
            return content if kind in _MAPS else _count(number) + content
    return _count(number) + encode(world, type_, value)
