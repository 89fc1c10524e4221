"""Who may use a power, how often and when. Where no condition clearly sets a limit, there is none."""

from __future__ import annotations

from collections import Counter
from itertools import combinations

from damlsec.claims.paths import Path
from damlsec.claims.policy.lines import Verb
from damlsec.claims.sheet.english import listed
from damlsec.claims.sheet.phrases import AS_ALLOWED, Phrases, membership
from damlsec.claims.sheet.scenes import Action, Scene
from damlsec.claims.sheet.terms import NOW, SELF, Expr, conjuncts, negated
from damlsec.claims.specs import types
from damlsec.lf.syntax import Name

_TIMES = {"<": "before", "<=": "up to", "==": "at", ">=": "from", ">": "after"}


def _bound_by_a_list(condition: Expr) -> tuple[Expr, Expr] | None:
    """A value or a collection, and the list that it or each of its items must be in."""
    if condition.op == "not" and condition.args[0].op == "any":
        item, fails = condition.args[0].args
        found = membership(negated(fails))
        return (item.args[0], found[1]) if found and found[0] == item else None
    return membership(condition)


def _among(scene: Scene, party: Expr) -> Expr | None:
    """A list that the party must be in, and that the caller cannot fill."""
    tests = [found for found in map(_bound_by_a_list, scene.ties.rest) if found]
    return next((items for value, items in tests if value == party and not scene.is_open(items)), None)


def _alternatives(scene: Scene, party: Expr) -> list[Expr]:
    """The parties of a condition "it is this one or that one", if the caller can pick none of them."""
    for condition in scene.ties.rest:
        tests = [negated(each) for each in conjuncts(negated(condition))]
        if all(each.op == "equal" and party in each.args for each in tests):
            others = [each.args[each.args[0] == party] for each in tests]
            if others and not any(map(scene.is_open, others)):
                return others
    return []


def _is_limited(scene: Scene, party: Expr) -> bool:
    return not scene.is_open(party) or _among(scene, party) is not None or bool(_alternatives(scene, party))


def is_caller_conditioned(scene: Scene) -> bool:
    """Whether a condition mentions those who act, and so may limit them."""
    return any(map(scene.is_conditioned, [Expr("controllers"), *scene.actors]))


def is_for_anyone(scene: Scene) -> bool:
    """A collection of actors may be empty, if the caller can add a party of their own.

    They may do that by an argument, or wherever the power does not say `alone`.
    """
    if scene.one_acts:
        return False
    limited = [each for each in scene.actors if _is_limited(scene, each)]
    if len(limited) < len(scene.actors) or not scene.power.alone:
        return not any(each.type == types.PARTY or _has_some(scene, each) for each in limited)
    return not limited


def name_the_caller(scene: Scene, phrases: Phrases) -> None:
    """An argument that names the only party who acts."""
    match scene.actors:
        case [party] if party.place[0].op == "arg" and party.type == types.PARTY:
            phrases.aliases[party] = "the caller"


def _is_drawn(scene: Scene, party: Expr) -> bool:
    """Whether the caller picks it, from some parties that they cannot add to."""
    return scene.is_open(party) and _is_limited(scene, party)


def _proviso(scene: Scene, *parties: Expr) -> str:
    """For what the caller can do with drawn parties, unless a condition besides their limit stops it."""
    mentions = [sum(party in each.walk() for each in scene.ties.rest) for party in parties]
    return " if the conditions allow" * any(count > 1 for count in mentions)


def _has_some(scene: Scene, parties: Expr) -> bool:
    """Whether a collection of actors plainly holds a party. All the controllers together do."""
    is_all = scene.actors == [parties] and scene.power.alone
    are_signatories = parties.op == "parties" and parties.data == "signatories"
    if is_all or are_signatories or negated(Expr("null", None, (parties,))) in scene.ties.rest:
        return True
    floors = [each for each in scene.comparisons(Expr("count", None, (parties,))) if each[1].op == "number"]
    return any((r == ">" and n.data >= 0) or (r in (">=", "==") and n.data > 0) for r, n in floors)


def _repeats(scene: Scene, parties: Expr) -> str:
    """A condition on the length of a list is none on how many parties it holds."""
    count, rest = Expr("count", None, (parties,)), scene.ties.rest
    if types.head(parties.type) != "LIST" or Expr("distinct", None, (parties,)) in rest:
        return ""
    limits = [(r, n.data if n.op == "number" else 2) for r, n in scene.comparisons(count)]
    met_by_one = sum(r in ("<", "<=") or n + (r == ">") <= 1 for r, n in limits)
    is_counted = sum(count in each.walk() for each in rest) > met_by_one
    return ", in which one party may count several times unless a condition forbids it" * is_counted


def _overlap(scene: Scene) -> str:
    """The caller can draw one party twice, and so act with fewer than the words seem to ask for."""

    def differ(a: Expr, b: Expr) -> bool:
        """Two collections that differ may still share a party."""
        tests = [negated(Expr("equal", None, pair)) for pair in ((a, b), (b, a))]
        return a.type == types.PARTY and any(each in scene.ties.rest for each in tests)

    drawn = [*[each for each in scene.actors if _is_drawn(scene, each)], *scene.one_acts]
    alike = [party for pair in combinations(drawn, 2) if not differ(*pair) for party in pair]
    if not alike:
        return ""
    return f" (one party may count as {'both' if len(drawn) == 2 else 'several'}{_proviso(scene, *alike)})"


def who(scene: Scene, phrases: Phrases) -> str:
    def one(party: Expr) -> str:
        if (items := _among(scene, party)) is not None and scene.is_open(party):
            if party.type != types.PARTY:
                none = f", which may be empty{_proviso(scene, party)}" * (not _has_some(scene, party))
                notes = none + _repeats(scene, party)
                return f"some of {phrases.operand(items)} (as {phrases.operand(party)}{notes})"
            return f"any one of {phrases.operand(items)}"
        if scene.is_open(party) and (others := _alternatives(scene, party)):
            return f"either {listed(map(phrases.operand, others), 'or')}"
        words = phrases.operand(party)
        if party.type != types.PARTY:
            return f"all of {words}"
        return f"{words} (whoever that is)" if party.is_free else words

    some = [f"any one of {phrases.operand(each)}" for each in scene.one_acts.values()]
    said = {each: one(each) for each in scene.actors if _is_limited(scene, each)}
    counts = Counter([*said.values(), *some])
    # Two parties from one list must not read as one.
    apart = [
        f"{text} (as {phrases.operand(each)})" if counts[text] > 1 else text for each, text in said.items()
    ]
    limited = listed([*apart, *some]) + _overlap(scene)
    unlimited = [each for each in scene.actors if not _is_limited(scene, each)]
    others = listed([phrases.operand(each) for each in unlimited if each not in phrases.aliases])
    if not limited:
        anyone = f"anyone{AS_ALLOWED * is_caller_conditioned(scene)}"
        return f"{anyone} (as {others})" if others else anyone
    if is_for_anyone(scene):
        return f"{limited} (or anyone, if there are none){f', with {others}' * bool(others)}"
    named = f"{limited}, with {others}" if others else limited
    is_one = len(scene.actors) == 1 and scene.actors[0].type == types.PARTY and not scene.actors[0].is_free
    return named + (" alone" if is_one else ", with nobody else") * scene.power.alone


def when(scene: Scene, phrases: Phrases) -> str:
    limits = [(relation, other) for relation, other in scene.comparisons(NOW) if not scene.is_open(other)]
    words = [f"{_TIMES[relation]} {phrases.operand(other)}" for relation, other in limits]
    return f"only {listed(words)}" if words else f"at any time{AS_ALLOWED * scene.is_conditioned(NOW)}"


def _certain_takings(scene: Scene) -> list[Action]:
    return [each for each in scene.actions if each.is_certain and each.source]


def _refills_root(scene: Scene) -> bool:
    """Whether value arrives in the contract, as when it goes from one entry of a map to another."""
    return any(each.verb is Verb.MOVES and each.sides[-1].is_root for each in scene.actions)


def _runs_out(scene: Scene, on_root: list[Action]) -> bool:
    """Whether each use costs a part of the contract that is lost, or else does nothing but hand that on."""
    if scene.power.debts or _refills_root(scene) or any(each.source is None for each in scene.actions):
        return False
    takings = [each for each in scene.actions if each.verb is not Verb.CHANGES]
    return any(each.verb is Verb.BURNS for each in on_root) or all(each.sides[0].is_root for each in takings)


def _only_hands_on_root(scene: Scene) -> bool:
    """Whether each effect, if it happens, takes from the contract, and so none can be had again."""
    verbs = {each.verb for each in scene.actions} - {Verb.REGROUPS}
    is_all_root = all(each.sides[0].is_root for each in scene.actions)
    is_taking = bool(verbs) and verbs <= {Verb.MOVES, Verb.BURNS}
    return is_taking and is_all_root and not (scene.power.debts or scene.power.own or _refills_root(scene))


def _keeps_actors(scene: Scene, action: Action) -> bool:
    """Whether the contract may come back with those who act still in their places, so they can move it on.

    A party who is computed from several fields may stay the same when one of them changes. So may one
    whose field the caller picks, or whose field is computed from those who act.
    """
    if action.verb is not Verb.MOVES or action.sides[-1].template != scene.template:
        return False
    root = Expr("stored", scene.template, (SELF,))
    fields = [each for each in (*scene.actors, *scene.one_acts.values()) if each.place[0] == root]
    read = {each for actor in fields for each in actor.walk()}
    old, new = action.sides[0], action.sides[-1]

    def is_lost(path: Path) -> bool:
        value = new.slots[path]
        is_picked = path != old.owner_slot and scene.is_open(value)
        return old.slots[path] in read and not is_picked and set(fields).isdisjoint(value.walk())

    return not any(map(is_lost, action.altered))


def how_often(scene: Scene, phrases: Phrases) -> str:
    """A contract that comes back, even for another owner, lets the other effects be had again."""
    on_root = [each for each in _certain_takings(scene) if each.sides[0].is_root]
    made = [each.target.template for each in scene.actions if each.target and len(scene.actions) > 1]
    made += [*scene.own_templates, *[scene.template for each in on_root if _keeps_actors(scene, each)]]
    if any(each.is_whole and each.verb is not Verb.CHANGES for each in on_root):
        return (
            f"once for each {phrases.names(scene.template)}, old or new" if scene.template in made else "once"
        )
    if _only_hands_on_root(scene):
        return "until it runs out"
    if any(each.verb is not Verb.CHANGES for each in on_root):
        return "until it runs out" if _runs_out(scene, on_root) else "any number of times"
    tested = {each for condition in scene.ties.rest for each in condition.walk()}
    if any(each.sides[0].slots[path] in tested for each in on_root for path in each.altered):
        return "as often as the conditions allow"
    return _without_limit(scene, phrases, made)


def _without_limit(scene: Scene, phrases: Phrases, made: list[Name | None]) -> str:
    """For a power that leaves its own contract usable. `made` are the templates that it creates."""
    certain = _certain_takings(scene)
    spent = [each.sides[0] for each in certain if each.verb in (Verb.ENDS, Verb.BURNS) and each.is_whole]
    if names := [phrases.names(side.template) for side in spent if side.template not in made]:
        return f"any number of times (using up one {listed(names)} each time)"
    is_kept = scene.actions and not any(each.source and each.source.is_root for each in scene.actions)
    return "any number of times (it is not used up)" if is_kept else "any number of times"
