"""Reading a `power` line."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

from damlsec.claims.policy import effect_lines
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Effect, Grant, Line, Power, PowerLine, Thing
from damlsec.claims.policy.parties import observers_of, parties_of
from damlsec.claims.policy.template_lines import with_bare_fields
from damlsec.claims.specs import following, types
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import Core, field, make
from damlsec.claims.specs.elaboration import Elaborator, Scope
from damlsec.claims.specs.named_ids import NamedIds
from damlsec.claims.specs.names import Names
from damlsec.claims.specs.subjects import Subject, other_choices, subjects_of, this_of
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import CALL
from spec_lang.syntax import Node

MAX_USES = 6
MAX_CLAUSES = 1_000
Clause: TypeAlias = tuple[Node, Scope]
_RESULT = "only a `when` of a power that names its choices can read the result"
_BEFORE = "a power reads only what there was before the run: follow an id, as in arg.token.owner"


def _scope(e: Elaborator, subject: Subject, node: Node) -> Scope:
    """`this` is read at its newest version, whichever runs."""
    variables = {word: core for word, core in subject.scope.variables.items() if word != "result"}
    kind = variables["this"].data
    if kind.templates and kind.interface is None and not kind.bindings:
        variables |= this_of(e.names.kind_for(kind.templates[-1], node))
    missing = {**subject.scope.missing, "run": _BEFORE, "result": _RESULT}
    scope = with_bare_fields(e, Scope(variables, missing), node)
    # The package's author names the fields, so none may stand in for a word about the run.
    return replace(
        scope, variables={w: c for w, c in scope.variables.items() if w in variables or w not in missing}
    )


def _used(template: Name, place: int) -> Core:
    return replace(make("variable", following.id_type(template), data=place), is_named=True)


class _Reading:
    """Variables 0 to MAX_USES - 1 are kept for the contracts that the power uses."""

    def __init__(self, e: Elaborator, holders: Holders, scope: Scope) -> None:
        self.e, self.holders, self.scope = e, holders, replace(scope, level=MAX_USES, floor=MAX_USES)
        self.uses: list[Name] = []
        self.conditions: list[Core] = []

    def use(self, template: Name, node: Node) -> Core:
        if len(self.uses) == MAX_USES:
            raise node.error(
                f"a power can leave at most {MAX_USES} contracts unnamed; name them by their ids"
            )
        self.uses.append(template)
        return _used(template, len(self.uses) - 1)

    def use_another(self, template: Name, node: Node) -> Core:
        """One that is none of those so far."""
        others = [_used(template, place) for place, each in enumerate(self.uses) if each == template]
        id_ = self.use(template, node)
        self.conditions += [make("not", types.BOOL, make("equal", types.BOOL, id_, each)) for each in others]
        return id_

    def _picked(self, effect: Effect, node: Node) -> Effect:
        """Take from some contract that the run uses and that fits the description."""
        source = effect.source
        assert source is not None and source.template is not None
        if effect.steps:
            raise node.error("with `for` or `if`, name the contract by its id, or give all its fields")
        id_, counting = self.use(source.template, node), self.holders.counting(source.template)
        for slot, core in source.fields:
            if core is not None and slot != counting.key_slot:
                value = make("stored", TCon(source.template), id_, data=source.template)
                for label in slot:
                    value = field(value, label, dict(self.e.names.world.members(value.type))[label])  # type: ignore[arg-type]
                self.conditions.append(make("equal", types.BOOL, value, core))
        keys = tuple([each for each in source.fields if each[0] == counting.key_slot])
        return replace(effect, source=replace(source, id=id_, fields=keys))

    def _asset_of(self, effect: Effect) -> int | None:
        template = effect.things[0].template
        return None if template is None else self.holders.counting(template).asset

    def effects(self, clauses: Sequence[Clause]) -> list[Effect]:
        """A bare amount is of the first purse that is spent, unless that has a `for` or an `if`."""
        spent = [self._effect(node, scope, None, ()) for node, scope in clauses if node.kind == "spends"]
        purse = replace(spent[0].things[1], kept=()) if spent and not spent[0].steps else None
        assets = [self._asset_of(effect) for effect in spent]
        others = [(node, scope) for node, scope in clauses if node.kind in ("effect", "regroups")]
        effects = [(self._effect(node, scope, purse, assets), node) for node, scope in others]
        effect_lines.check_together(self.holders, [e for e in effects if self._asset_of(e[0]) not in assets])
        return [*spent, *[effect for effect, _ in effects]]

    def _effect(self, node: Node, scope: Scope, purse: Thing | None, spent: Sequence[int | None]) -> Effect:
        effect = effect_lines.effect_of(self.e, self.holders, node, scope, purse)
        if self._asset_of(effect) in spent:
            effect_lines.check_by_purse(self.holders, effect, node)
        elif effect_lines.is_picked(self.holders, effect):
            effect = self._picked(effect, node)
        effect_lines.check_effect(self.holders, effect, node)
        return effect


def _clauses(e: Elaborator, nodes: Sequence[Node], scope: Scope) -> Iterator[Clause]:
    """With the clauses of an `effects` declaration in place of each `does`."""
    for node in nodes:
        if node.kind != "does":
            yield from ((each, scope) for each in effect_lines.singly(e.names, node))
            continue
        name, *operands = node.parts
        if name.text not in e.effects:
            raise name.error(f"there are no effects {name.text}", e.effects)
        _, params, *body = e.effects[name.text].parts
        yield from _clauses(e, body, e.inside(node, name, params, operands, scope))


def _is_alone(actors: Node) -> bool:
    return actors.kind != "anyone" and actors.parts[1] is not None


def _observers(e: Elaborator, actors: Node, scope: Scope) -> tuple[Core, ...] | None:
    """Those who act `alone` have no onlookers but those that the line names."""
    if actors.parts[-1] is not None:
        return observers_of(e, actors.parts[-1], scope)
    return () if _is_alone(actors) else None


def read_power(e: Elaborator, holders: Holders, subject: Subject, node: Node, ids: NamedIds) -> Power:
    """It notes the `ids` that it follows, which the caller must see to be named."""
    _, actors, *written, _ = node.parts
    reading = _Reading(e, holders, replace(_scope(e, subject, node), ids=ids))
    taken = set(subject.scope.variables)
    for name, template in [clause.parts for clause in written if clause.kind == "uses"]:
        if name.text in taken:
            raise name.error(f"the name {name.text} is taken")
        taken.add(name.text)
        reading.scope = reading.scope.bind(
            {name.text: reading.use_another(following.newest(e.names, template), name)}
        )
    clauses = list(islice(_clauses(e, written, reading.scope), MAX_CLAUSES + 1))
    if len(clauses) > MAX_CLAUSES:
        raise node.error(f"this has more than {MAX_CLAUSES:,} clauses once its `does` are expanded")
    result = {word: core for word, core in subject.scope.variables.items() if word == "result"}
    for clause, scope in clauses:
        if clause.kind == "when":
            with_result = replace(
                scope, variables=result | dict(scope.variables), outermost={**scope.given, **result}
            )
            reading.conditions.append(e.condition(clause.parts[0], with_result))
    effects, kinds = reading.effects(clauses), {clause.kind for clause, _ in clauses}
    if "spends" in kinds and kinds & {"debts", "overdrafts"}:
        raise node.error("a power that `spends` allows no debts")
    return Power(
        tuple(reading.uses),
        () if actors.kind == "anyone" else parties_of(e, actors.parts[0], reading.scope),
        tuple(reading.conditions),
        tuple(effects),
        debts="debts" in kinds or "overdrafts" in kinds,
        overdrafts="overdrafts" in kinds,
        alone=_is_alone(actors),
        observers=_observers(e, actors, reading.scope),
        own="own" in kinds,
    )


def _subjects(earlier: Sequence[Line], names: Names, targets: Node) -> list[Subject]:
    if targets.kind == "other_choices":
        taken = {grant.entry for line in earlier if isinstance(line, PowerLine) for grant in line.grants}
        subject = other_choices(names, taken)
        if names.has_packages and not subject.entries:
            raise targets.error("this matches no choice")
        return [subject]
    subjects = subjects_of(names, targets)
    if any(entry.choice == CALL for subject in subjects for entry in subject.entries):
        raise targets.error("a power is on choices, and a function has none")
    return subjects


def power_line(context: Context, holders: Holders, node: Node, earlier: Sequence[Line] = ()) -> PowerLine:
    subjects, because = _subjects(earlier, context.names, node.parts[0]), node.parts[-1]
    grants = []
    for subject in subjects:
        ids = NamedIds(context.names.world)
        power = read_power(context.elaborator, holders, subject, node, ids)
        ids.require_all_named()
        named = [thing.template for effect in power.effects for thing in effect.things if thing.template]
        counted_by = [holders.counting(template).holder for template in named]
        for entry in subject.entries:
            key = f"power {context.reader.digests.of(entry, power, subject.is_wide, counted_by)}"
            grants.append(Grant(entry, power, not subject.is_wide, key))
    return PowerLine("\n".join(node.lines), tuple(grants), because and because.parts[0].string)
