"""A `power` line in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from damlsec.claims.paths import Path
from damlsec.claims.policy.lines import PowerLine, Verb
from damlsec.claims.policy.required import Policy
from damlsec.claims.sheet import limits
from damlsec.claims.sheet.cautions import Caution, Cautions, Weight
from damlsec.claims.sheet.contracts import place_of, shown_fields
from damlsec.claims.sheet.effects import Effects
from damlsec.claims.sheet.english import listed
from damlsec.claims.sheet.phrases import Names, Phrases, a, field_name, membership, quoted, sentence, spelt
from damlsec.claims.sheet.scenes import Action, Scene
from damlsec.claims.sheet.statements import Statement
from damlsec.claims.sheet.terms import NOW, Expr
from damlsec.claims.specs.core import Digests
from damlsec.claims.upgrades.twins import shared_name
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry, World

_MAX_NAMED = 4


@dataclass(frozen=True, eq=False)
class Use:
    """A line's power on some choices of one template."""

    line: PowerLine
    scene: Scene
    choices: tuple[str, ...]

    @cached_property
    def needs(self) -> set[Name | None]:
        """The templates whose contracts it runs on, takes or reads."""
        taken = [action.source.template for action in self.scene.actions if action.source]
        return {self.scene.template, *taken, *[side.template for side in self.scene.others]}


def _choice_names(world: World, entries: Sequence[Entry]) -> tuple[str, ...]:
    """A choice goes with its versions, unless these are all that have it."""

    def name(entry: Entry) -> str:
        versions = [entry._replace(template=each) for each in world.versions(entry.template)]
        every = [each for each in versions if each in world.entries(each.template)]
        some = [world.package(each.template.package).version for each in every if each in entries]
        return spelt(entry.choice) + f" in {' and '.join(map(spelt, some))}" * (len(some) < len(every))

    return tuple(dict.fromkeys(map(name, entries)))


def uses_of(policy: Policy, line: PowerLine) -> list[Use]:
    """Choices whose powers read alike are told together."""
    scenes: dict[tuple[str, str], Scene] = {}
    choices: dict[tuple[str, str], list[Entry]] = {}
    digests = Digests(policy.world, partial(shared_name, policy.world))
    for grant in line.grants:
        key = policy.world.lineage(grant.entry.template), digests.of(grant.power)
        if key not in scenes:
            scenes[key] = Scene(policy, grant.entry.template, grant.power)
        choices.setdefault(key, []).append(grant.entry)
    return [Use(line, scene, _choice_names(policy.world, choices[key])) for key, scene in scenes.items()]


def _is_new(action: Action) -> bool:
    """Whether it makes a contract of a template that it takes none of."""
    return action.target is not None and (
        action.source is None or action.source.template != action.target.template
    )


def _is_named_as(scene: Scene, id_: Expr, template: Name) -> bool:
    is_described = any((side.id, side.template) == (id_, template) for side in scene.others)
    return is_described or id_.place[0].op == "arg"


def _is_said_elsewhere(scene: Scene, condition: Expr) -> bool:
    """Limits on the time and on who acts are in the first words. That an id names a contract needs none."""
    test = condition.args[0] if condition.op == "not" else condition
    limits_ = [other for _, other in scene.comparisons(NOW) if not scene.is_open(other)]
    is_time = test.op == "less" and NOW in test.args and any(each in test.args for each in limits_)
    is_typed = condition.op == "is of" and _is_named_as(scene, condition.args[0], condition.data)
    return is_time or is_typed or condition in scene.one_acts


def _returns_a_new_id(answer: Expr) -> bool:
    """A reader expects this of any choice, so it needs no words, unless it says which of several."""
    found = membership(answer)
    return found is not None and found[1].op == "new id" and not found[1].args


class Powers:
    """Each power is told with an eye on the others, since one may prepare the ground for another."""

    def __init__(self, policy: Policy, names: Names, uses: Sequence[Use]) -> None:
        self._policy, self._names, self._uses = policy, names, uses

    def _named(self, uses: Sequence[Use]) -> str:
        names = list(dict.fromkeys([choice for use in uses for choice in use.choices]))
        more = [f"{len(names) - _MAX_NAMED} more"] * (len(names) > _MAX_NAMED)
        return listed([*names[:_MAX_NAMED], *more])

    def _enabled(self, use: Use, template: Name | None) -> list[Use]:
        return [each for each in self._uses if each is not use and template in each.needs]

    def _relying(self, template: Name | None, path: Path) -> list[Use]:
        return [each for each in self._uses if (template, path) in each.scene.reads]

    def _enabled_by_own(self, use: Use) -> list[Use]:
        """The powers that rest on a contract which `allows own contracts` may create."""
        own = use.scene.own_templates
        return [each for each in self._uses if each is not use and not each.needs.isdisjoint(own)]

    def _consequences(self, use: Use) -> Iterator[Caution]:
        if enabled := self._enabled_by_own(use):
            words = f"A contract that this creates for those who act may enable {self._named(enabled)}."
            yield Caution(Weight.NOTE, words, use.scene.root)
        for action in use.scene.actions:
            side = action.sides[-1]
            if action.verb is Verb.MAKES and (enabled := self._enabled(use, side.template)):
                words = f"{a(self._names(side.template))} enables {self._named(enabled)}"
                yield Caution(Weight.NOTE, sentence(words), side)
            for path in action.restated:
                if relying := [each for each in self._relying(side.template, path) if each is not use]:
                    yield Caution(
                        Weight.NOTE, f"The {field_name(path)} matters to {self._named(relying)}.", side
                    )
                if (side.template, path) in shown_fields(self._policy, side.template):
                    words = f"The {field_name(path)} may affect what a view shows to other applications."
                    yield Caution(Weight.AGREED, words, side)

    def _folds(self, use: Use) -> bool:
        scene = use.scene
        if self._enabled_by_own(use):
            return False
        sides = [side for action in scene.actions for side in action.sides]
        if any(
            scene.has_unnamed_signers(side) or not all(map(scene.acts, scene.signers(side))) for side in sides
        ):
            return False
        return not any(self._enabled(use, each.sides[-1].template) for each in scene.actions if _is_new(each))

    def _says(self, use: Use, phrases: Phrases) -> tuple[str, ...]:
        """One paragraph, unless there are several effects: then each has its own."""
        scene, effects = use.scene, Effects(use.scene, phrases)
        for side in scene.others:
            effects.noun(side)  # Contracts of one template are numbered in the order of the line.
        head = (
            f"On {a(self._names(scene.template))}, the policy lets {limits.who(scene, phrases)}, "
            f"{limits.how_often(scene, phrases)}, {limits.when(scene, phrases)},"
        )
        notes = []
        if scene.repeated is not None:
            notes.append(f"N is {phrases.of(scene.repeated)}.")
            phrases.aliases[scene.repeated] = "N"
        *firsts, last = effects.all() or ["act, creating and ending nothing"]
        parts = [f"{last}.", *notes, *filter(None, map(effects.about, scene.others))]
        if conditions := [each for each in scene.ties.rest if not _is_said_elsewhere(scene, each)]:
            parts.append(f"Only if {'; and '.join(map(phrases.test, conditions))}.")
        if scene.power.actors and not scene.power.alone:
            parts.append("Others may have to agree.")
        if answers := [each for each in scene.answers if not _returns_a_new_id(each)]:
            parts += [sentence(phrases.test(each)) for each in answers]
        if scene.observers:
            parts.append(f"It may also be shown to {listed(map(phrases.operand, scene.observers))}.")
        if use.line.because is not None:
            parts.append(f"The line's author says, unchecked: {quoted(use.line.because)}.")
        rest = " ".join([*parts, f"[{', '.join(use.choices)}]"])
        if not firsts:
            return (f"{head} {rest}",)
        return f"{head} do all this together:", *[f"{each};" for each in firsts], rest

    def _deed(self, use: Use) -> str:
        deeds = [f"{each.verb.value} {self._names(each.sides[0].template)}" for each in use.scene.actions]
        return f"{self._named([use])}: {', '.join(dict.fromkeys(deeds)) or 'changes nothing'}"

    def statement(self, use: Use) -> Statement:
        scene, phrases = use.scene, Phrases(self._names)
        limits.name_the_caller(scene, phrases)
        says = self._says(use, phrases)
        cautions = [*Cautions(scene, phrases).all(), *self._consequences(use)]
        cautions.sort(key=lambda each: -each.weight)
        worst = cautions[0] if cautions else None
        side = worst.side if worst else scene.actions[0].sides[0] if scene.actions else scene.root
        weight = worst.weight if worst else Weight.NONE
        place = place_of(self._policy, self._names, side.template, as_issuer=weight is Weight.INFLATION)
        if worst and worst.of_signers:
            place = f"If you sign or rely on {a(self._names(side.template))}"
        words = tuple(dict.fromkeys([each.words for each in cautions]))
        folds = weight < Weight.UNPAID and self._folds(use)
        who = f"on {a(self._names(scene.template))}, {limits.who(scene, phrases)}"
        return Statement(place, max(weight, Weight.NOTE), says, words, folds, who, self._deed(use))
