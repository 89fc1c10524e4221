"""The built-in functions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from damlsec.claims.specs import coercion, following, list_functions, text_functions, types
from damlsec.claims.specs.calls import FUNCTIONS, Call, contract_id, defines
from damlsec.claims.specs.coercion import Use
from damlsec.claims.specs.core import (
    LEDGER,
    OUTCOME,
    STORED_VIEW,
    WITNESSES,
    Core,
    conjunction,
    constant,
    field,
    make,
    negation,
)
from damlsec.claims.specs.native import DAY
from damlsec.claims.specs.types import (
    BOOL,
    DATE,
    DURATION,
    INT,
    PARTY,
    TEXT,
    TIME,
    Kind,
    args,
    describe,
    head,
)
from damlsec.lf.syntax import Name, TCon, Type
from damlsec.lf.world import Entry, World
from spec_lang.syntax import Node

__all__ = ["FUNCTIONS", "list_functions", "text_functions"]

MADE = "made"
_NEW_IDS = {MADE: "last", "firstMade": "first", "allMade": "every"}
_WRITES = ("created", "consumed")
PARTIES = types.set_of(PARTY)
_MICROSECONDS = {
    "microseconds": 1,
    "seconds": 10**6,
    "minutes": 60 * 10**6,
    "hours": 3_600 * 10**6,
    "days": DAY,
}


@dataclass(frozen=True, slots=True)
class Actions:
    """The actions of a run on contracts of a kind. With `choices`, exercises of those alone."""

    verb: str
    kind: Kind
    item: Type
    choices: tuple[tuple[str, Name | None], ...] = ()


# The run


def _actions(actions: Actions) -> Core:
    return make("actions", types.list_of(actions.item), data=actions, reads=(OUTCOME, actions))


@defines("created", "consumed", "fetched")
def _contracts(call: Call, operand: Node) -> Core:
    if call.scope.is_power and call.name != "fetched":
        return _in_a_power(call, operand)
    kind = call.e.names.kind(call.word(operand))
    return _actions(Actions(call.name, kind, types.contract_of(kind, True)))


def _in_a_power(call: Call, word: Node) -> Core:
    """The payloads that the run creates, or the ids of the contracts from before it that it archives."""
    if word.kind != "name":
        raise word.error("a template is needed here")
    template = following.newest(call.e.names, word.parts[0])
    item = TCon(template) if call.name == "created" else following.id_type(template)
    return make(call.name, types.list_of(item), data=template)


def _share_types(world: World, entries: Sequence[Entry]) -> bool:
    """Whether they are versions of one choice, or take and give the same types."""
    lineages = {world.lineage(entry.template) for entry in entries}
    signatures = {(choice.arg_type, choice.result_type) for choice in map(world.choice, entries)}
    return len(lineages) == 1 or len(signatures) == 1


@defines("exercised")
def _exercised(call: Call, operand: Node) -> Core:
    names = call.e.names
    kind, rest = names.kind_and_rest(call.word(operand))
    fields = {
        "this": types.contract_of(kind, True),
        "choice": TEXT,
        "consuming": BOOL,
        "controllers": PARTIES,
    }
    entries = names.choice(operand)[1] if rest else []
    choices = tuple(dict.fromkeys([(entry.choice, entry.interface) for entry in entries]))
    if len(choices) == 1 and _share_types(names.world, entries):
        choice = names.world.choice(entries[-1])
        fields |= {"arg": choice.arg_type, "result": choice.result_type}
    return _actions(Actions(call.name, kind, types.struct(**fields), choices))


def _template(call: Call, kind: Kind) -> Kind:
    """Other packages could implement an interface, and any version can archive a template's contracts."""
    if kind.interface or kind.bindings or kind.is_everything:
        raise call.node.error("this reads the contracts of a template, not of an interface or a role")
    return call.e.names.kind_for(kind.templates[-1], call.node)


@defines("all")
def _all(call: Call, operand: Node) -> Core:
    if not (call.scope.sees_ledger or call.scope.is_rule):
        raise call.node.error("only an invariant or a rule can read all the contracts of a template")
    kind = _template(call, call.e.names.kind(call.word(operand)))
    return make("all", types.bag_of(types.contract_of(kind, False)), data=kind, reads=(LEDGER,))


def _new_id(call: Call, operand: Node) -> Core:
    """Of the contracts with some fields that a power's run creates and leaves: the last, the first or all."""
    word, settings = (
        (operand.parts[0], operand.parts[1].parts) if operand.kind == "amended" else (operand, ())
    )
    if word.kind != "name":
        raise word.error("a template is needed here")
    e, scope, template = call.e, call.scope, following.newest(call.e.names, word)
    kind = e.names.kind_for(template, word)
    created, consumed = [_actions(Actions(verb, kind, types.contract_of(kind, True))) for verb in _WRITES]
    new, inner = e.variable(created, word, scope)
    is_same = make("equal", BOOL, contract_id(new), contract_id(e.variable(consumed, word, inner)[0]))
    tests, given = [negation(make("any", BOOL, consumed, is_same, data=inner.level))], {}
    for setting in settings:
        place, value = setting.parts
        if value.kind == "any":
            raise value.error("leave out a field that may be anything")
        own, labels = new, list[str]()
        for part in place.parts:
            own = coercion.project(e.names, own, part)
            labels.append(own.data)
        given[tuple(labels)] = wanted = e.typed(value, inner, own.type)
        tests.append(coercion.equal(e.names, own, wanted, value))
    id_ = contract_id(new)
    ids = types.list_of(id_.type)
    fitting = make("when", ids, conjunction(tests), make("list", ids, id_))
    found, which = make("flat", ids, created, fitting, data=scope.level), _NEW_IDS[call.name]
    if which != "every":
        found = make("content", id_.type, make(which, types.optional(id_.type), found), data="Some")
    return make("new id", found.type, found, *given.values(), data=(which, template, tuple(given)))


@defines(*_NEW_IDS)
def _made(call: Call, word: Node) -> Core:
    if call.scope.is_power:
        return _new_id(call, word)
    if not call.scope.is_route or word.kind != "name" or call.name != MADE:
        raise call.node.error("made(Module:Template) stands only after `via`, or in a power")
    kind = call.e.names.kind_for(following.newest(call.e.names, word), word)
    return make(MADE, types.id_of(types.contract_of(kind, False)), data=kind.templates[-1])


@defines("active", arity=(1, 2))
def _active(call: Call, operand: Node, as_: Node | None = None) -> Core:
    cid = call.value(operand)
    if "run" in call.scope.missing and not call.scope.sees_ledger:
        raise call.node.error(call.scope.missing["run"])
    if head(cid.type) != "CONTRACT_ID":
        raise operand.error(f"a contract id is needed here, not {describe(cid.type)}")
    names, target = call.e.names, args(cid.type)[0]
    declared = types.EVERYTHING
    if isinstance(target, TCon) and target.name in (*names.world.templates, *names.world.interfaces):
        declared = names.kind_for(target.name, operand)
    kind = declared if as_ is None else names.kind(call.word(as_))
    if kind.is_everything:
        raise call.node.error("say what to read it as: active(id, Module:Template)")
    if call.scope.sees_ledger:
        kind = _template(call, kind)
    reads = (STORED_VIEW,) if kind.interface else ()
    found = make("active", types.list_of(types.contract_of(kind, False)), cid, data=kind, reads=reads)
    # The package picks the declared type, so a spec narrows an id only from an interface that it names.
    if kind != declared and declared.interface is not None and cid.op == "cast":
        return found
    return replace(found, reads=found.reads | {STORED_VIEW}, is_as_declared=True)


@defines("keyTaken", arity=(2,))
def _key_taken(call: Call, word: Node, key: Node) -> Core:
    """A power may ask this too, since it is about the ledger before the run."""
    if "now" not in call.scope.given:
        raise call.node.error("only a rule or a power on a choice can ask whether a key is taken")
    if word.kind != "name":
        raise word.error("a template is needed here")
    template = following.newest(call.e.names, word)
    wanted = following.key_type(call.e.names, template, word)
    return make("key taken", BOOL, call.e.typed(key, call.scope, wanted), data=template)


defines("cid")(lambda call, operand: contract_id(call.contract(operand)))


@defines("signatories", "observers", "stakeholders", "witnesses")
def _parties(call: Call, operand: Node) -> Core:
    is_signers = call.scope.is_power and call.name == "signatories"
    if is_signers and head((id_ := call.value(operand)).type) == "CONTRACT_ID":
        return make("signers", PARTIES, following.named_view(call.e.names, id_, operand))
    contract = call.contract(operand)
    if call.name != "witnesses":
        return field(contract, call.name, PARTIES)
    if head(contract.type) != "CONTRACT":
        raise operand.error("this contract belongs to no action of the run, so it has no witnesses")
    return make("field", PARTIES, contract, data=call.name, reads=(OUTCOME, WITNESSES))


# Collections


@defines("sum")
def _sum(call: Call, operand: Node) -> Core:
    numbers = call.items(operand, Use.REPEATS)
    item = args(numbers.type)[0]
    if types.scale_of(item) is None:
        raise operand.error(f"numbers are needed here, not {describe(item)}")
    return coercion.number(
        make("total", INT, numbers), None if item == INT else types.scale_of(item), operand
    )


defines("count", "length")(lambda call, operand: make("count", INT, call.items(operand, Use.REPEATS)))
defines("null")(lambda call, operand: make("null", BOOL, call.items(operand, Use.MEMBERS)))
defines("distinct")(lambda call, operand: make("distinct", BOOL, call.keys(operand, Use.REPEATS)))


@defines("set")
def _set(call: Call, operand: Node) -> Core:
    keys = call.keys(operand, Use.MEMBERS)
    return make("set", types.set_of(args(keys.type)[0]), keys)


@defines("subset", arity=(2,))
def _subset(call: Call, *operands: Node) -> Core:
    return make("subset", BOOL, *coercion.alike([call.keys(o, Use.MEMBERS) for o in operands], call.node))


def _table(call: Call, key: Node, operand: Node) -> tuple[Core, Core, Type]:
    """A map, a key for it, and the type of its values."""
    table = (
        call.value(operand) if call.name == "lookup" else call.e.expression(operand, call.scope, call.hint)
    )
    if head(table.type) not in ("GENMAP", "TEXTMAP"):
        raise operand.error(f"a map is needed here, not {describe(table.type)}")
    key_type, item = (TEXT, *args(table.type))[-2:]
    return table, call.e.typed(key, call.scope, key_type), item


@defines("lookup", arity=(2,))
def _lookup(call: Call, key: Node, operand: Node) -> Core:
    table, found, item = _table(call, key, operand)
    return make("lookup", types.optional(item), table, found)


@defines("insert", arity=(2, 3))
def _insert(call: Call, key: Node, *operands: Node) -> Core:
    """The map of a set has no values to give."""
    table, found, item = _table(call, key, operands[-1])
    if (len(operands) == 1) != (item == types.UNIT):
        raise call.node.error("write insert(key, value, map), or insert(key, map) for the map of a set")
    value = [call.e.typed(each, call.scope, item) for each in operands[:-1]]
    return make("insert", table.type, table, found, *value)


@defines("insertAll", "deleteAll", arity=(2,))
def _write_all(call: Call, listed: Node, operand: Node) -> Core:
    """`insertAll` takes pairs, or keys for the map of a set."""
    table = call.e.expression(operand, call.scope, call.hint)
    if head(table.type) not in ("GENMAP", "TEXTMAP"):
        raise operand.error(f"a map is needed here, not {describe(table.type)}")
    key, value = (TEXT, *args(table.type))[-2:]
    takes_keys = call.name == "deleteAll" or value == types.UNIT
    items = call.e.typed(
        listed, call.scope, types.list_of(key if takes_keys else types.struct(_1=key, _2=value))
    )
    op = "delete all" if call.name == "deleteAll" else "insert all"
    return make(op, table.type, table, items, data="keys" if takes_keys else "pairs")


@defines("delete", arity=(2,))
def _delete(call: Call, key: Node, operand: Node) -> Core:
    table, found, _ = _table(call, key, operand)
    return make("delete", table.type, table, found)


# Numbers and time


@defines("min", "max", arity=(2,))
def _extreme(call: Call, *operands: Node) -> Core:
    a, b = coercion.alike([call.value(operand) for operand in operands], call.node)
    first = coercion.compare(call.e.names, "<" if call.name == "min" else ">", a, b, call.node)
    return make("case", a.type, first, a, constant(BOOL, True), b)


@defines("round", "truncate", arity=(2,))
def _round(call: Call, operand: Node, digits: Node) -> Core:
    """Half to even, as Daml's own multiplication and division round, or else towards zero."""
    if not digits.text.isascii() or not digits.text.isdigit() or int(digits.text) > coercion.MAX_SCALE:
        raise digits.error("a number of decimal places is needed here")
    parts = operand.parts if operand.kind == "divide" else (operand,)
    top, bottom = (*map(call.value, parts), constant(INT, 1))[:2]
    places, own, other = int(digits.text), coercion.scale(top, operand), coercion.scale(bottom, operand)
    shift = places + other - own
    scaled = coercion.units(top, own + max(shift, 0)), coercion.units(bottom, other - min(shift, 0))
    if call.name == "truncate":
        return coercion.number(make("truncated", INT, *scaled), places or None, call.node)
    return coercion.number(make("quotient", INT, *scaled), places, call.node)


@defines(*_MICROSECONDS)
def _duration(call: Call, operand: Node) -> Core:
    """`microseconds` also gives the number of them in a RelTime."""
    if call.name == "microseconds" and (span := call.value(operand)).type == DURATION:
        return make("multiply", INT, span, constant(INT, 1))
    count = call.e.typed(operand, call.scope, INT)
    return make("multiply", DURATION, count, constant(INT, _MICROSECONDS[call.name]))


@defines("toDateUTC")
def _to_date(call: Call, operand: Node) -> Core:
    return make("date", DATE, call.e.typed(operand, call.scope, TIME))


@defines("unixDays", "unixMicroseconds")
def _since_epoch(call: Call, operand: Node) -> Core:
    point = call.e.typed(operand, call.scope, DATE if call.name == "unixDays" else TIME)
    return make("since epoch", INT, point)
