"""That `active(id)` is not empty merely because the id was taken for a contract of another template.

A caller may give one id for two inputs of different types. That is no doing of the package, and says nothing
against a proof that covers every id. So the use of another input counts only if something may *tie* the two.
Then a proof must show that the id names a contract of its kind.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from certs.terms import ITE, Bool, Int, Term, and_, any_, bounds, eq, not_, or_, subterms
from damlsec.claims.specs import types
from damlsec.claims.specs.core import Core, parts_of
from damlsec.claims.specs.runs import Run
from damlsec.claims.specs.types import HOLE, Kind, args, head
from damlsec.engine.core.effects import Create, Effect, Exercise, Fetch, flatten, nodes
from damlsec.engine.core.reach import RUNS_UNSEEN_CODE
from damlsec.engine.ledger.contracts import template_of
from damlsec.engine.ledger.upgrades import types_within
from damlsec.engine.values.data import ContractId
from damlsec.engine.values.measures import all_symbols, definition
from damlsec.engine.values.origins import Item, Member, Origin, Source, Step, origin_of
from damlsec.engine.values.rewriting import terms_in
from damlsec.engine.values.sequences import any_of
from damlsec.lf.syntax import Expr, TCon, TStruct, Type
from damlsec.lf.world import Entry, World

_MAY_COERCE = frozenset(("COERCE_CONTRACT_ID", "try_catch", *RUNS_UNSEEN_CODE))
"""A `try` may hide a choice whose controllers threw, since that leaves no action."""
_NOT_FOLLOWED = (Source.FRESH, Source.RESULT, Source.VIEW)
_COMPARING = (
    *("equal", "subset", "same members", "distinct", "set"),
    *("lookup", "insert", "delete", "insert all", "delete all"),
)


@dataclass(frozen=True, slots=True)
class Ties:
    """How the specs may tie one id to another.

    Some invariant `compares` ids. One reads or compares those of the `crossed` templates and interfaces at
    another type, where HOLE stands for all. The `claim` at hand may compare ids too, or read views that do.
    """

    compares: bool = False
    crossed: frozenset[Type] = frozenset()
    claim: tuple[Core, ...] = ()

    def with_invariant(self, world: World, statement: Core) -> Ties:
        crossed = self.crossed.union(*map(_crossed, parts_of(statement)))
        return Ties(self.compares or _compares_ids(world, statement), crossed)

    def for_claim(self, cores: Sequence[Core]) -> Ties:
        return replace(self, claim=tuple(cores))

    def crosses(self, kind: Kind) -> bool:
        return not self.crossed.isdisjoint((HOLE, *_targets(kind)))


def _targets(kind: Kind) -> list[Type]:
    """What the ids of a kind's contracts are ids of."""
    return [TCon(name) for name in (kind.interface, *kind.templates) if name is not None]


def _holds_id(world: World, type_: Type) -> bool:
    found = any(head(each) == "CONTRACT_ID" for each in types_within(world, type_))
    return found or any(_holds_id(world, each) for each in args(type_))


def _compared(part: Core) -> Sequence[Type]:
    """To list a map is to compare its keys, since each is listed once."""
    if part.op in ("keys", "entries"):
        table = part.operands[0].type
        return () if head(table) == "TEXTMAP" else args(table)[:1]
    return [each.type for each in part.operands] if part.op in _COMPARING else ()


def _compares_ids(world: World, core: Core) -> bool:
    return any(_holds_id(world, each) for part in parts_of(core) for each in _compared(part))


def mixes_ids(type_: Type) -> bool:
    return args(type_) == (HOLE,) if head(type_) == "CONTRACT_ID" else any(map(mixes_ids, args(type_)))


def _retypes(part: Core) -> bool:
    return part.op == "cast" and part.type != part.operands[0].type


def _crossed(part: Core) -> tuple[Type, ...]:
    if mixes_ids(part.type):
        return (HOLE,)
    if _retypes(part):
        return (*args(part.type), *args(part.operands[0].type))
    if part.op == "active" and args(part.operands[0].type)[0] not in _targets(part.data):
        return args(part.operands[0].type)
    return ()


def _reads_views(core: Core) -> bool:
    kinds = [getattr(part.data, "kind", part.data) for part in parts_of(core)]
    return any(isinstance(kind, Kind) and kind.interface is not None for kind in kinds)


# Where an id comes from


def _arms(id_: Int) -> list[Int]:
    """The ids that conditions pick from."""
    choices = subterms((id_,), lambda term: term.op is not ITE)
    arms = [id_, *[arm for term in choices if term.op is ITE for arm in term.args[1:]]]
    return [arm for arm in arms if not isinstance(arm, Term) or arm.op is not ITE]


def _inputs_in(id_: Int) -> set[Origin]:
    """The inputs that an id may be, whichever item of a list each is in."""
    return {origin_of(arm) for arm in _arms(id_) if isinstance(arm, Term)}


def _may_be_a_copy(arm: Int) -> bool:
    """Whether the summary has lost where an id is from, as when it may have been put in a new contract."""
    if not isinstance(arm, Term):
        return False
    least = bounds(arm)[0]
    is_lost = origin_of(arm).source in _NOT_FOLLOWED or definition(arm) is not None
    return is_lost or least is None or least < 0


def _is_no_input(arm: Int) -> bool:
    return not isinstance(arm, Term) or origin_of(arm).source is Source.KEY_HOLDER or _may_be_a_copy(arm)


def _inside(world: World, type_: Type, step: Step) -> Type:
    """HOLE if there is no such part."""
    if isinstance(step, Item) and head(type_) in ("GENMAP", "TEXTMAP"):
        key, value = (types.TEXT, *args(type_))[-2:]
        return types.struct(key=key, value=value)
    if isinstance(step, Member):
        fields = type_.fields if isinstance(type_, TStruct) else ()
        return dict(world.members(type_) if isinstance(type_, TCon) else fields).get(step.label, HOLE)
    return args(type_)[0] if args(type_) else HOLE


def _is_declared_otherwise(run: Run, kind: Kind, origin: Origin) -> bool:
    """Whether it is an argument or a stored field that is declared as the id of something else."""
    world = run.world
    if origin.source is Source.ARGUMENT:
        type_ = world.argument_type(run.summary.entry)
    elif origin.source is Source.PAYLOAD:
        named = [name for name in world.templates if world.lineage(name) == origin.subject]
        type_ = TCon(world.versions(named[0])[-1])
    else:
        return False
    for step in origin.path:
        type_ = _inside(world, type_, step)
    return head(type_) != "CONTRACT_ID" or args(type_)[0] not in _targets(kind)


# What the code may do with it


def _is_tested(run: Run, inputs: set[Origin]) -> bool:
    """Whether the run does more with one of the inputs than pass it on, or may where the summary is blind.

    Any value that the evaluator does not compute may hide a test, or be the id.
    """
    summary = run.summary
    if any(type(each) is not Term for each in summary.unseen):
        return True
    shown = summary.ok, summary.loaded, summary.authorized, summary.effects, summary.result
    others = [term for term in terms_in(shown, sources=True) if origin_of(term) not in inputs]
    origins = [each.origin for each in all_symbols([*others, *terms_in(summary.unseen)])]
    return any(type(each) is Origin and (each in inputs or each.source is Source.FRESH) for each in origins)


def _describing_code(world: World) -> Iterator[Expr | None]:
    """What a ledger or a claim computes of a contract, whether or not the run's own code asks for it."""
    for template in map(world.template, world.templates):
        yield from (template.ensure, template.agreement, template.signatories, template.observers)
        yield from (template.key.body, template.key.maintainers) if template.key else ()
    for interface in world.interfaces:
        instances = [world.instance(template, interface) for template in world.implementations(interface)]
        yield from (instance.view for instance in instances if instance)


def _code_run(run: Run) -> Iterator[Expr | None]:
    for node in nodes(run.summary.effects):
        if type(node) is Exercise and (owner := node.contract.template or node.interface):
            choice = run.world.choice(Entry(owner, node.choice, node.interface))
            yield from (choice.controllers, choice.observers, choice.body)


def _may_coerce(run: Run, *code: Expr | None) -> bool:
    return any(each and not _MAY_COERCE.isdisjoint(run.program.reach.operations(each)) for each in code)


def _run_may_coerce(run: Run) -> bool:
    world = run.world
    return bool(
        run.once(("may coerce",), lambda: _may_coerce(run, *_describing_code(world), *_code_run(run)))
    )


def _claim_may_tie(run: Run, claim: Sequence[Core]) -> bool:
    parts = [part for core in claim for part in parts_of(core)]
    compares = any(_compares_ids(run.world, core) for core in claim)
    if any(mixes_ids(part.type) for part in parts) or (compares and any(map(_retypes, parts))):
        return True
    return (compares or any(map(_reads_views, claim))) and _run_may_coerce(run)


def _may_be_tied(run: Run, ties: Ties, kind: Kind, cid: ContractId) -> bool:
    inputs = _inputs_in(cid.id)
    if any(_is_declared_otherwise(run, kind, each) for each in inputs):
        return True
    if run.once(("ties ids", ties.claim), lambda: _claim_may_tie(run, ties.claim)):
        return True
    is_stored = any(each.source is Source.PAYLOAD for each in inputs)
    if ties.crosses(kind):
        may_be_compared = is_stored
    elif _run_may_coerce(run):
        may_be_compared = is_stored and ties.compares
    else:
        return False
    return may_be_compared or any(map(_is_no_input, _arms(cid.id))) or _is_tested(run, inputs)


def _is_known(run: Run, kind: Kind, cid: ContractId) -> Bool:
    """That the id names a contract of the kind: from before the run, or one that it creates or uses."""

    def is_at(node: Effect) -> Bool:
        if not isinstance(node, Create | Exercise | Fetch):
            return False
        return (is_of := run.is_of(kind, node)) is not False and and_(is_of, eq(node.contract.id.id, cid.id))

    is_stored = any_([eq(template_of(cid.id), run.world.tag(name)) for name in kind.templates])
    return or_(is_stored, any_of(flatten(run.summary.effects, rolled_back=True), is_at))


def is_coerced(run: Run, ties: Ties, kind: Kind, cid: ContractId) -> Bool:
    """That the run takes this id for a contract which is not of the kind. In a cut summary, that it may."""
    is_tied = run.is_concrete or _may_be_tied(run, ties, kind, cid)
    if is_tied and run.is_cut:
        return and_(run.summary.ok, not_(_is_known(run, kind, cid)))
    inputs = _inputs_in(cid.id)

    def is_another_input(id_: Int) -> bool:
        may_be_this = any(map(_may_be_a_copy, _arms(id_))) and _run_may_coerce(run)
        return inputs.isdisjoint(_inputs_in(id_)) and not may_be_this

    def misuses(node: Effect) -> Bool:
        if not isinstance(node, Exercise | Fetch) or (not is_tied and is_another_input(node.contract.id.id)):
            return False
        return and_(eq(node.contract.id.id, cid.id), not_(run.is_of(kind, node)))

    return and_(run.summary.ok, any_of(flatten(run.summary.effects, rolled_back=True), misuses))
