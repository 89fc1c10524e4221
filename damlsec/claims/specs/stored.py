"""The values that a policy's lines reach through ids, constructors and positions.

In a summary, the payload of an id and the content of an input's constructor are symbols, which are
free wherever the thing is absent. Any other absent content gets free symbols of its own. A concrete run has
a blank value there, which is one that they may take.
"""

from __future__ import annotations

from certs.terms import Bool, Int, Term, and_, any_, eq, ite, le, not_
from damlsec.claims.builtin import is_stored
from damlsec.claims.specs.core import Core, comes_from
from damlsec.claims.specs.runs import Run, set_of
from damlsec.claims.specs.types import Kind
from damlsec.engine.core.effects import Contract, Create, Effect, Exercise, Fetch, flatten, is_write
from damlsec.engine.core.machine import Machine
from damlsec.engine.ledger.contracts import stored_payload, template_of
from damlsec.engine.ledger.interfaces import foreign_contract, foreign_view, implements
from damlsec.engine.values.data import (
    EMPTY_MAP,
    NIL,
    NONE,
    UNIT,
    ContractId,
    Erased,
    List,
    Numeric,
    Optional,
    Record,
    Segments,
    Value,
    construct,
    forced,
    layout,
)
from damlsec.engine.values.inputs import PARTIES, Inputs
from damlsec.engine.values.limits import MAX_INPUT_LEAVES, MAX_VALUE_NESTING, Unsupported
from damlsec.engine.values.measures import within
from damlsec.engine.values.merging import merge, merge_all, slots, when
from damlsec.engine.values.origins import Aspect, Origin, Source, origin_of
from damlsec.engine.values.sequences import any_of, dense_item, flat_map, length, nth, only_repeat, picked
from damlsec.lf.syntax import Name, TBuiltin, TCon, TNat, Type
from damlsec.lf.world import World

_NO_SUCH_ID = 10**18
_GIVEN = (Source.ARGUMENT, Source.PAYLOAD, Source.BUILT_IN)
_BLANKS: dict[str, Value] = {
    "UNIT": UNIT,
    "BOOL": False,
    "TEXT": "",
    "PARTY": "(nobody)",
    "OPTIONAL": NONE,
    "LIST": NIL,
    "GENMAP": EMPTY_MAP,
    "TEXTMAP": EMPTY_MAP,
}


class _Blanks:
    """Builds the plainest value of a type, within the limits of an input."""

    def __init__(self, world: World) -> None:
        self._world, self._parts = world, 0

    def of(self, type_: Type, depth: int = 0) -> Erased:
        self._parts += 1
        if depth > MAX_VALUE_NESTING or self._parts > MAX_INPUT_LEAVES:
            raise Unsupported("limit", "a policy reads a value that is absent, and its type is too large")
        match type_:
            case TBuiltin("NUMERIC", (TNat(scale),)):
                return Numeric(0, scale)
            case TBuiltin("CONTRACT_ID"):
                return ContractId(_NO_SUCH_ID)
            case TBuiltin(name):
                return _BLANKS.get(name, 0)
            case TCon(name) if members := self._world.members(type_):
                shape = layout(name, tuple([label for label, _ in members]))
                if self._world.data_type(name).kind == "record":
                    return Record(shape, tuple([self.of(member, depth + 1) for _, member in members]))
                return construct(shape, 0, self.of(members[0][1], depth + 1))
            case TCon(name):
                return Record(layout(name, ()), ())
        raise Unsupported("construct", "a policy reads a value that no contract can hold")


def _before(run: Run, template: Name, cid: ContractId) -> Contract | None:
    found = run.before(cid)
    return found if found is not None and found.template in run.world.versions(template) else None


def _may_be_new(part: Core) -> bool:
    return part.is_carried or part.op in ("result", "created", "actions")


def from_before(run: Run, core: Core, cid: ContractId) -> ContractId:
    """The id that `core` gives, unless that is of a new contract. Then it is any id.

    A summary loads a new contract that it has lost track of as it does a stored one, so the run may know
    things of that id which are true of nothing from before it.
    """
    is_old = le(0, cid.id)
    if run.is_concrete or is_old is True or not comes_from(core, _may_be_new):
        return cid
    return ContractId(ite(is_old, cid.id, Origin(Source.ABSENT, "id").term((cid.id,), lo=0)))


def payload(run: Run, template: Name, cid: ContractId) -> Erased:
    """Of the contract that had this id before the run, as `template`, the newest version, reads it."""
    if not run.is_concrete:
        return stored_payload(Machine(run.program, bound=run.summary.bound), template, cid.id)
    found = _before(run, template, cid)
    if found is None or found.template is None:
        return _Blanks(run.world).of(TCon(template))
    return run.upgraded(found.payload, TCon(found.template), TCon(template))


def view(run: Run, kind: Kind, cid: ContractId) -> Erased:
    """Of the contract that had this id before the run. Unless that is at hand, its symbols are free."""
    assert kind.interface is not None
    if run.is_concrete:
        other = _Blanks(run.world).of(kind.fields)
    else:
        other = foreign_view(run.world, run.summary.bound, kind.interface, cid.id)
    contracts, fails = run.active(kind, cid)
    arms = [(and_(guard, not_(fails)), contract["fields"]) for guard, contract in slots(contracts)]
    return merge_all([*arms, (True, other)])


def _is_seen_to_implement(run: Run, interface: Name, cid: ContractId) -> Bool:
    """That the run takes a contract which is not at hand for the interface, or for one that requires it."""
    world = run.world
    names = [each for each in world.interfaces if interface in (each, *world.interface(each).requires)]

    def uses(node: Effect) -> Bool:
        if not isinstance(node, Exercise | Fetch) or node.contract.template is not None:
            return False
        return node.interface in names and eq(node.contract.id.id, cid.id)

    is_used = any_of(flatten(run.summary.effects, rolled_back=True), uses)
    return any_([is_used, *[implements(world, name, cid.id) for name in names]])


def signers(run: Run, kind: Kind, cid: ContractId) -> Erased:
    """Of the implementer that had this id before the run, as a set, whether or not its view fails.

    A contract that is not at hand has the same signatories through every interface. So what the run
    knows of them counts only if the contract implements this one.
    """
    assert kind.interface is not None
    arms = [(exists, contract.signatories) for contract, exists in run.behind(kind, cid)]
    other: Segments = ()
    if not run.is_concrete:
        foreign = foreign_contract(Machine(run.program, bound=run.summary.bound), cid)
        arms.append((_is_seen_to_implement(run, kind.interface, cid), foreign.signatories))
        origin = Origin(Source.ABSENT, f"signatories {run.world.exact_name(kind.interface)}")
        other = Inputs(run.world, run.summary.bound).value(PARTIES, origin, (cid.id,)).items
    return merge_all([(guard, set_of(parties)) for guard, parties in (*arms, (True, other))])


def is_of(run: Run, template: Name, cid: ContractId) -> Bool:
    """Whether the contract that had this id before the run is of some version of the template."""
    if run.is_concrete:
        return _before(run, template, cid) is not None
    return eq(template_of(cid.id), run.world.tag(template))


def writes_of(run: Run, template: Name, kind: type[Create | Exercise]) -> Segments:
    """The contracts of any version that the run creates, or archives. No power allows unknown code."""

    def of(node: Erased) -> Segments:
        is_wanted = type(node) is kind and is_write(node) and node.contract.template is not None
        return (node.contract,) if is_wanted and run.world.tag(node.contract.template) == tag else ()

    tag = run.world.tag(template)
    found: Segments = run.once(("writes", template, kind is Create), lambda: picked(run.summary.actions, of))
    return found


def created(run: Run, template: Name) -> List:
    """The payloads, as `template`, the newest version, reads them."""

    def of(contract: Erased) -> Segments:
        return (run.upgraded(contract.payload, TCon(contract.template), TCon(template)),)

    return List(flat_map(writes_of(run, template, Create), of))


def consumed(run: Run, template: Name) -> List:
    """The ids of the contracts from before the run that it archives."""

    def of(contract: Contract) -> Segments:
        return when(is_stored(run.summary, contract), (ContractId(contract.id.id),))

    return List(flat_map(writes_of(run, template, Exercise), of))


def _is_input(core: Core, selector: Erased) -> bool:
    """Whether a value is a part of an input as it came, whose symbols are free where it is absent."""
    while core.op in ("field", "content", "item at"):
        core = core.operands[0]
    if core.op not in ("this", "arg", "stored") or isinstance(selector, int):
        return False
    origin = origin_of(selector)
    is_given = origin.source in (Source.ARGUMENT, Source.PAYLOAD)
    return is_given and origin.aspect in (Aspect.IS_SOME, Aspect.CONSTRUCTOR)


def _whichever(run: Run, core: Core) -> Erased:
    if run.is_concrete:
        return _Blanks(run.world).of(core.type)
    origin = Origin(Source.ABSENT, run.digests.of(core))
    return Inputs(run.world, run.summary.bound).value(core.type, origin)


def content(run: Run, core: Core, value: Value) -> Erased:
    """What a value holds under the constructor that `core` names."""
    value = forced(value)
    if type(value) is Optional:
        selector, has, held = value.present, value.present, value.value
    else:
        tag = value.layout.positions[core.data]
        selector, has, held = value.tag, eq(value.tag, tag), value.payloads[tag]
    has = and_(has, held is not None)
    if has is True or (has is not False and _is_input(core, selector)):
        return held
    return merge(has, held, _whichever(run, core))


def _is_input_list(core: Core, items: List) -> bool:
    """Whether it is an input, or a builtin's answer, as it came: its symbols are free beyond its end."""
    repeat = only_repeat(items.items)
    if repeat is None or not isinstance(size := repeat.hi, Term):
        return False
    origin = origin_of(size)
    if origin.aspect is not Aspect.LENGTH or origin.source not in _GIVEN:
        return False
    while core.op in ("field", "content", "item at", "entries", "keys"):
        core = core.operands[0]
    return core.op in ("arg", "stored", "builtin") or (core.op == "this" and core.data.interface is None)


def item(run: Run, core: Core, items: List, position: Int) -> Erased:
    """The item that `core` reads. Outside the list there is none."""
    if _is_input_list(core.operands[0], items):
        return dense_item(items.items[0], position)
    has = within(0, position, length(items.items))
    held = None if has is False else nth(items.items, position)
    if has is True and held is not None:
        return held
    return merge(and_(has, held is not None), held, _whichever(run, core))
