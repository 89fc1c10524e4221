"""Maps and sets, without listing them in order where the order does not matter."""

from __future__ import annotations

from certs.terms import Bool, and_, not_
from damlsec.engine.stdlib.table import EQUALS, Call, holds_of_all, summarizes
from damlsec.engine.values import maps, ordering
from damlsec.engine.values.data import UNIT, List, Map, Optional, Record, Segments, Value
from damlsec.engine.values.maps import Entry, Write
from damlsec.engine.values.merging import as_set, merge, when
from damlsec.engine.values.sequences import flat_map, non_empty

_MEMBER = Optional(True, UNIT)


@summarizes("DA.Map:toList", "DA.TextMap:toList")
def _to_list(call: Call, table: Map) -> Value:
    return List(flat_map(maps.entries(table, call.thresholds), lambda pair: (call.pair(*pair),)))


@summarizes("DA.Map:null", "DA.TextMap:null")
def _null(_: Call, table: Map) -> Value:
    return not_(non_empty(maps.key_set(table)))


@summarizes("DA.Map:union", "DA.TextMap:union")
def _union(_: Call, preferred: Map, other: Map) -> Value:
    if not (preferred.writes and other.writes):
        return preferred if preferred.writes else other
    return Map(maps.insertions(preferred) + other.writes)


@summarizes("DA.Map:filterWithKey", "DA.TextMap:filterWithKey")
def _filter_with_key(call: Call, keep: Value, table: Map) -> Value:
    def kept(pair: Entry) -> Segments:
        return when(call.total(keep, *pair), ((pair[0], Optional(True, pair[1])),))

    return Map(flat_map(maps.entry_set(table), kept), table.canonical)


@summarizes("DA.Map:$$cfmap", "DA.TextMap:$$cfmap")
def _map_values(call: Call, f: Value, table: Map) -> Value:
    def changed(write: Write) -> Segments:
        value = write[1].value
        return ((write[0], Optional(write[1].present, None if value is None else call.total(f, value))),)

    return Map(flat_map(table.writes, changed), table.canonical)


@summarizes("DA.Map:merge", "DA.TextMap:merge")
def _merge(call: Call, left: Value, right: Value, both: Value, a: Map, b: Map) -> Value:
    def from_a(pair: Entry) -> Segments:
        found, alone = maps.lookup(b, pair[0]), call.total(left, *pair)
        joined = None if found.value is None else call.total(both, *pair, found.value)
        return _insertion(pair[0], merge(found.present, joined, alone))

    def from_b(pair: Entry) -> Segments:
        return when(not_(maps.lookup(a, pair[0]).present), _insertion(pair[0], call.total(right, *pair)))

    return Map(flat_map(maps.entry_set(a), from_a) + flat_map(maps.entry_set(b), from_b))


def _insertion(key: Value, value: Optional) -> Segments:
    return () if value.value is None else when(value.present, ((key, Optional(True, value.value)),))


@summarizes("DA.Map:$$c$u003d$u003d")
def _equal(call: Call, a: Map, b: Map) -> Value:
    equals = call.method(EQUALS)

    def agrees(pair: Entry) -> Bool:
        found = maps.lookup(b, pair[0])
        return found.value is not None and and_(found.present, call.total(equals, pair[1], found.value))

    return and_(ordering.subset(maps.key_set(b), maps.key_set(a)), holds_of_all(maps.entry_set(a), agrees))


@summarizes("DA.Set:toList")
def _set_to_list(call: Call, members: Record) -> Value:
    return List(maps.keys(members.fields[0], call.thresholds))


@summarizes("DA.Set:fromList")
def _set_from_list(call: Call, xs: List) -> Value:
    ordering.check_comparable(xs.items)
    return call.record("Set", Map(flat_map(as_set(xs.items), lambda x: ((x, _MEMBER),))))


@summarizes("DA.Set:filter")
def _set_filter(call: Call, keep: Value, members: Record) -> Value:
    table = members.fields[0]
    writes = flat_map(maps.key_set(table), lambda x: when(call.total(keep, x), ((x, _MEMBER),)))
    return Record(members.layout, (Map(writes, table.canonical),))
