"""Reading the effects of a power, and refusing those that could not be held to their words."""

from __future__ import annotations

from dataclasses import replace

from damlsec.claims.paths import Path, show_path
from damlsec.claims.policy.counting import Counting
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Bound, Each, Effect, Only, Thing, Verb
from damlsec.claims.policy.things import MATCHED, Things, is_pattern, known_slots
from damlsec.claims.specs import following, types
from damlsec.claims.specs.coercion import Use
from damlsec.claims.specs.core import conjunction
from damlsec.claims.specs.elaboration import Elaborator, Scope
from damlsec.claims.specs.names import Names
from spec_lang.syntax import Node

_ON_ASSETS = (Verb.REGROUPS, Verb.MINTS, Verb.BURNS, Verb.MOVES)
_GIVING = (Verb.MINTS, Verb.MAKES)


def _steps(
    e: Elaborator, each: Node | None, only: Node | None, scope: Scope
) -> tuple[list[Each | Only], Scope]:
    steps: list[Each | Only] = []
    sources = each.parts[0].parts if each else []
    for source in sources:
        pattern, collection = source.parts
        items = e.items(collection, scope, Use.REPEATS)
        item, scope = e.variable(items, pattern, scope)
        tests, bound = e.match(pattern, item)
        steps += [Each(items), *([Only(conjunction(tests))] if tests else [])]
        scope = scope.bind(bound)
    return steps + ([Only(e.condition(only.parts[0], scope))] if only else []), scope


def _bound_of(share: Node) -> Bound:
    if share.kind == "any_share":
        return Bound.ANY
    return Bound.AT_MOST if share.parts[0] else Bound.EXACT


def _amount_and_thing(e: Elaborator, things: Things, share: Node, scope: Scope) -> tuple[Node | None, Thing]:
    if not share.parts:
        return None, things.unnamed(share)
    first, second = (share.parts[0], None) if share.kind == "any_share" else share.parts[1:]
    if second is not None:
        return first, things.read(second)
    if is_pattern(first):
        return None, things.read(first)
    core = e.expression(first, scope)
    if share.kind == "any_share":
        return None, things.contract(core, first)
    if types.scale_of(core.type) is None:
        return None, things.contract(core, first, is_ambiguous=things.takes_bare_amounts)
    return first, things.unnamed(first)


def _regroups(things: Things, node: Node, scope: Scope) -> Effect:
    named = node.parts[0]
    thing = things.read(named) if named else things.contract(scope.given["this"], node)
    return Effect(Verb.REGROUPS, Bound.ANY, None, thing, None)


def _spends(things: Things, node: Node) -> Effect:
    source = things.read(node.parts[0])
    return Effect(Verb.MOVES, Bound.ANY, None, source, things.purse_of(source, node), spends=True)


def _other(e: Elaborator, things: Things, node: Node, scope: Scope) -> Effect:
    word, share, from_, to = node.parts[:4]
    verb, bound = Verb(word.text), _bound_of(share)
    amount, thing = _amount_and_thing(e, things, share, scope)
    if from_ is not None and verb not in (Verb.MOVES, Verb.BURNS):
        raise from_.error(f"`{verb}` takes no `from`")
    if (to is None and verb is Verb.MOVES) or (to is not None and verb not in (Verb.MOVES, Verb.MINTS)):
        raise node.error("`moves` needs a `to`, `mints` may have one, and no other effect takes it")
    if party := from_ or (to if verb is Verb.MINTS else None):
        thing = things.owned(thing, e.typed(party.parts[0], scope, types.PARTY), party)
    core = e.typed(amount, scope, types.numeric(things.counting(thing, node).scale)) if amount else None
    if verb is Verb.CHANGES:
        return Effect(verb, bound, core, replace(thing, fields=()), thing)
    if verb in _GIVING:
        return Effect(verb, bound, core, None, thing)
    return Effect(verb, bound, core, thing, things.destination(thing, to.parts[0]) if to else None)


def _check_verb(holders: Holders, effect: Effect, node: Node) -> None:
    thing = effect.things[0]
    if effect.verb is Verb.CHANGES:
        if thing.id is None or effect.bound is not Bound.EXACT or effect.amount is not None:
            raise node.error("write `changes contract { field = value }`")
        if thing.template is None:
            raise node.error("say which template this is: (it as Module:Template)")
    elif effect.verb in _ON_ASSETS and not holders.holds_asset(thing.template):
        raise node.error("no `asset` line counts this; use `makes`, `ends` or `changes`")
    elif effect.verb not in _ON_ASSETS and holders.holds_asset(thing.template):
        raise node.error("this holds an asset; use `mints`, `burns`, `moves` or `changes`")
    elif effect.verb not in _ON_ASSETS and effect.amount is not None:
        raise node.error(f"`{effect.verb}` takes no amount")
    elif effect.verb is Verb.MAKES and thing.template is None:
        raise node.error("say which template this is: (it as Module:Template)")


def is_whole(effect: Effect) -> bool:
    """Whether it is on one whole contract, and not on an amount."""
    return effect.amount is None and effect.bound is not Bound.ANY


def _check_amounts(counting: Counting, effect: Effect, thing: Thing, known: set[Path], node: Node) -> None:
    """An amount is given once: by the effect, or else by the fields of a whole contract."""
    named = {slot for slot, _ in thing.fields}
    unsaid = [slot for slot in counting.instrument if slot not in known and slot != counting.key_slot]
    if unsaid and effect.bound is not Bound.ANY:
        raise node.error(
            f"an amount means nothing without its {show_path(unsaid[0])}; give that, or write `any`"
        )
    has_own_amount = is_whole(effect) and (effect.verb is not Verb.MOVES or thing is effect.source)
    if has_own_amount:
        if lacking := [slot for slot in counting.amount_slots if slot not in known]:
            raise node.error(f"give an amount, or a value for {show_path(lacking[0])}")
    elif clash := named & {counting.holder.amount, counting.table}:
        raise node.error(f"the effect's amount takes the place of {show_path(clash.pop() or ())}")
    if counting.table is not None:
        _check_key(counting, effect, named, known, node)


def _check_key(counting: Counting, effect: Effect, named: set[Path], known: set[Path], node: Node) -> None:
    """An effect on a map of amounts is on the whole contract, or else says which entry it is on."""
    if is_whole(effect):
        if counting.key_slot in named or effect.bound is not Bound.EXACT or effect.verb is Verb.MOVES:
            raise node.error("this holds a map of amounts; give an amount and a key")
    elif effect.bound is not Bound.ANY and counting.key_slot not in known:
        raise node.error(f"say which entry: {{ {show_path(counting.key_slot or ())} = value }}")


def is_picked(holders: Holders, effect: Effect) -> bool:
    """Whether a bounded effect takes from a contract that it only describes, which the caller then picks."""
    source = effect.source
    if source is None or source.template is None or source.id is not None or effect.bound is Bound.ANY:
        return False
    kind_slots = holders.counting(source.template).kind_slots
    return is_whole(effect) or not known_slots(holders, source).issuperset(kind_slots)


def singly(names: Names, node: Node) -> list[Node]:
    """`any` of several things is that effect on each."""
    if node.kind != "effect" or node.parts[1].kind != "any_share" or not node.parts[1].parts:
        return [node]
    verb, share, *rest = node.parts
    things = []
    for part in share.parts:
        matched = following.all_named(names, part.parts[0]) if part.kind == "name" else []
        things += [replace(part, kind=MATCHED, parts=(template,)) for template in matched] or [part]
    return [replace(node, parts=(verb, replace(share, parts=(thing,)), *rest)) for thing in things]


def effect_of(e: Elaborator, holders: Holders, node: Node, scope: Scope, purse: Thing | None) -> Effect:
    steps, scope = _steps(e, node.parts[-2], node.parts[-1], scope)
    are_holdings = node.kind != "effect" or Verb(node.parts[0].text) in _ON_ASSETS
    things = Things(e, holders, scope, purse, are_holdings=are_holdings)
    if node.kind == "spends":
        effect = _spends(things, node)
    else:
        effect = _regroups(things, node, scope) if node.kind == "regroups" else _other(e, things, node, scope)
    _check_verb(holders, effect, node)
    return replace(effect, steps=tuple(steps))


def check_effect(holders: Holders, effect: Effect, node: Node) -> None:
    """This follows the choice of a contract for a source that `is_picked`."""
    source = effect.source
    if source is not None and source.id is not None and source.fields:
        is_open = any(core is None for _, core in source.fields)
        if is_whole(effect) or effect.verb is Verb.ENDS or (is_open and effect.bound is not Bound.ANY):
            raise node.error("a contract that is taken has the fields that it has; test them with `when`")
    for thing in effect.things:
        if thing.template is not None and holders.holds_asset(thing.template):
            known = known_slots(holders, thing, source if thing is effect.target else None)
            _check_amounts(holders.counting(thing.template), effect, thing, known, node)


def _may_leave_owner_open(counting: Counting, effect: Effect, thing: Thing) -> bool:
    """Totals would not show that a move keeps an owner whom it does not name."""
    if effect.verb is not Verb.MOVES:
        return effect.bound is not Bound.EXACT
    return effect.bound is Bound.ANY and (
        thing is effect.source or counting.holder.owner in dict(thing.fields)
    )


def check_by_purse(holders: Holders, effect: Effect, node: Node) -> None:
    """Beside `spends`, an effect on that asset is held to the totals of purses, so it can say no more."""
    if effect.verb in (Verb.REGROUPS, Verb.CHANGES) or is_whole(effect):
        raise node.error("beside `spends`, an effect on this asset mints, burns or moves an amount")
    for thing in effect.things:
        assert thing.template is not None
        counting = holders.counting(thing.template)
        known = known_slots(holders, thing, effect.source if thing is effect.target else None)
        if thing.id is not None or not known.issubset(counting.purse or ()):
            raise node.error("beside `spends`, give no field but the owner, the issuers and the instrument")
        if counting.holder.owner not in known and not _may_leave_owner_open(counting, effect, thing):
            raise node.error("beside `spends`, say whose this is")
        if thing is effect.source and counting is not holders.countings[counting.asset or 0][0]:
            raise node.error("what is spent becomes the asset's first template, so take the amount from that")


def check_together(holders: Holders, effects: list[tuple[Effect, Node]]) -> None:
    """What is given with open fields is checked by totals over the other fields.

    Such a total says how much each effect gave only if they leave the same fields open, and if the
    template's other effects are exact.
    """
    open_: dict[Counting, tuple[frozenset[Path], Node]] = {}
    loose: dict[Counting, Node] = {}
    for effect, node in effects:
        for thing in effect.things:
            if thing.template is None or effect.verb in (Verb.REGROUPS, Verb.ENDS):
                continue
            counting = holders.counting(thing.template)
            known = known_slots(holders, thing, effect.source if thing is effect.target else None)
            left = frozenset(counting.kind_slots) - known - {counting.key_slot}
            if left and effect.bound is not Bound.ANY:
                if open_.setdefault(counting, (left, node))[0] != left:
                    raise node.error(
                        f"every effect that gives {counting.template} must leave the same fields open"
                    )
            elif effect.bound is not Bound.EXACT:
                loose[counting] = node
    for counting in open_.keys() & loose.keys():
        raise loose[counting].error(
            f"this must be exact, since another effect leaves fields of {counting.template} open"
        )
