"""Reading a `power` line."""

from __future__ import annotations

from dataclasses import replace

from damlsec.claims.policy import effect_lines
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Effect, Grant, Power, PowerLine
from damlsec.claims.policy.parties import parties_of
from damlsec.claims.specs import following, types
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import Core, field, make
from damlsec.claims.specs.elaboration import Elaborator, Scope
from damlsec.claims.specs.subjects import Subject, subjects_of, this_of
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import CALL
from spec_lang.syntax import Node

MAX_USES = 6
_BEFORE = "a power reads only what there was before the run: follow an id, as in arg.token.owner"


def _scope(e: Elaborator, subject: Subject, node: Node) -> Scope:
    """`this` is read at its newest version, whichever runs."""
    variables = {word: core for word, core in subject.scope.variables.items() if word != "result"}
    kind = variables["this"].data
    if kind.templates and kind.interface is None and not kind.bindings:
        variables |= this_of(e.names.kind_for(kind.templates[-1], node))
    missing = {**subject.scope.missing, "run": _BEFORE, "result": _BEFORE}
    return Scope(variables, missing, follows=True)


def _used(template: Name, place: int) -> Core:
    return make("variable", following.id_type(template), data=place)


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

    def effect(self, node: Node) -> Effect:
        effect = effect_lines.effect_of(self.e, self.holders, node, self.scope)
        if effect_lines.is_picked(self.holders, effect):
            effect = self._picked(effect, node)
        effect_lines.check_effect(self.holders, effect, node)
        return effect


def _power(e: Elaborator, holders: Holders, subject: Subject, node: Node) -> Power:
    _, actors, *clauses, _ = node.parts
    reading = _Reading(e, holders, _scope(e, subject, node))
    for name, template in [clause.parts for clause in clauses if clause.kind == "uses"]:
        if name.text in reading.scope.variables:
            raise name.error(f"the name {name.text} is taken")
        reading.scope = reading.scope.bind(
            {name.text: reading.use_another(following.newest(e.names, template), name)}
        )
    reading.conditions += [e.condition(c.parts[0], reading.scope) for c in clauses if c.kind == "when"]
    effects = [(reading.effect(c), c) for c in clauses if c.kind in ("effect", "regroups")]
    effect_lines.check_together(holders, effects)
    kinds = {clause.kind for clause in clauses}
    return Power(
        tuple(reading.uses),
        () if actors.kind == "anyone" else parties_of(e, actors.parts[0], reading.scope),
        tuple(reading.conditions),
        tuple([effect for effect, _ in effects]),
        debts="debts" in kinds or "overdrafts" in kinds,
        overdrafts="overdrafts" in kinds,
        alone=actors.kind != "anyone" and actors.parts[1] is not None,
    )


def power_line(context: Context, holders: Holders, node: Node) -> PowerLine:
    targets, because = node.parts[0], node.parts[-1]
    subjects = subjects_of(context.names, targets)
    if any(entry.choice == CALL for subject in subjects for entry in subject.entries):
        raise targets.error("a power is on choices, and a function has none")
    grants = []
    for subject in subjects:
        power = _power(context.elaborator, holders, subject, node)
        named = [thing.template for effect in power.effects for thing in effect.things if thing.template]
        counted_by = [holders.counting(template).holder for template in named]
        for entry in subject.entries:
            key = f"power {context.reader.digests.of(entry, power, subject.is_wide, counted_by)}"
            grants.append(Grant(entry, power, not subject.is_wide, key))
    return PowerLine("\n".join(node.lines), tuple(grants), because and because.parts[0].string)
