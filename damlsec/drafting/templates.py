"""Drafting what is true of every contract of a template: who signs it, its `ensure`, and its views."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from certs.terms import Bool
from damlsec.claims.paths import field_of
from damlsec.claims.policy.counting import slot_types
from damlsec.claims.policy.required import OnCreate, Policy
from damlsec.claims.policy.template_lines import template_line
from damlsec.claims.specs.types import PARTY, Kind, list_of
from damlsec.drafting.powers import guards
from damlsec.drafting.powers.scene import TOP, Scene
from damlsec.drafting.powers.trial import Trial
from damlsec.drafting.spelling.text import CannotSay, Level, is_variable, name_of, place
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.data import List
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.syntax import Name
from damlsec.lf.world import CREATE, Entry
from spec_lang.syntax import SpecError

_STEPS = 400_000
_FIELD = re.compile(r'"(?:[^"\\]|\\.)*"|(?<![\w.])this\.([\w\']+)')


@dataclass(frozen=True, slots=True)
class Signed:
    """A `template` line without its template. Each view is an interface and the settings of its fields."""

    signers: tuple[str, ...] = ()
    others: bool = True
    facts: tuple[str, ...] = ()
    views: tuple[tuple[Name, tuple[str, ...]], ...] = ()

    def of(self, templates: str, shown: Callable[[Name], str | None]) -> str:
        signers = f"template {templates} signed by {', '.join(self.signers)}{' and others' * self.others}"
        views = [f"shows {name} {braces(fields)}" for view, fields in self.views if (name := shown(view))]
        return "\n  ".join([signers, *[f"ensures {fact}" for fact in self.facts], *views])


def braces(settings: Sequence[str]) -> str:
    return f"{{ {', '.join(settings)} }}" if settings else "{}"


def _bare(words: str) -> str:
    """A template's line can name a field with no `this`."""
    if " in " in words:  # A variable could hide the field.
        return words
    return _FIELD.sub(lambda found: found[1] if found[1] and is_variable(found[1]) else found[0], words)


class _Template:
    """A line must hold of every version. Its words are read off the newest."""

    def __init__(self, trial: Trial, template: Name) -> None:
        self._trial, self._world, self._template = trial, trial.session.world, template
        summaries = [trial.session.summary(Entry(each, CREATE)) for each in self._world.versions(template)]
        self._scenes = [Scene(summary, ()) for summary in summaries if summary.success is not False]
        self._policy = Policy(trial.reader, ())

    def _is_proved(self, signed: Signed) -> bool:
        text = signed.of(name_of(self._world, self._template), lambda view: name_of(self._world, view))
        try:
            (signing,) = template_line(self._trial.context(), self._trial.node(text)).signings
        except SpecError:
            return False

        def formula(scene: Scene) -> Bool:
            with naming("trial/"), evaluating(self._world):
                return OnCreate(self._policy, scene.summary.entry.template).is_signed(scene.summary, signing)

        return all(scene.proves(formula(scene), _STEPS) for scene in self._scenes)

    def _signers(self, scene: Scene) -> Signed:
        assert scene.summary.this is not None
        signatories = scene.summary.this.signatories
        paths = guards.party_paths(scene, signatories)
        sources = guards.party_paths(scene, tuple(guards.sources_of(signatories)))
        listed = scene.spell(List(signatories), list_of(PARTY), TOP)
        for words in dict.fromkeys([tuple(paths), tuple(sources), (listed.at(Level.SUM),) if listed else ()]):
            if words and self._is_proved(signed := Signed(tuple(map(_bare, words)), others=False)):
                return signed
        every = dict.fromkeys(map(_bare, [*paths, *sources]))
        sure = tuple([each for each in every if self._is_proved(Signed((each,)))])
        return Signed(sure or ("signatories(this)",), others=bool(sure))

    def _proved(self, candidates: list[str], with_: Callable[[tuple[str, ...]], Signed]) -> tuple[str, ...]:
        if not candidates or self._is_proved(with_(tuple(candidates))):
            return tuple(candidates)
        half = len(candidates) // 2
        return self._proved(candidates[:half], with_) + self._proved(candidates[half:], with_) if half else ()

    def _view(self, scene: Scene, interface: Name) -> list[str]:
        world = self._world
        kind = Kind(world.interface(interface).view, world.implementations(interface), interface)
        with naming("view/"), evaluating(world):
            shown, readable = self._trial.reader.run(scene.summary).this(kind, False)
        found = []
        for slot, type_ in slot_types(world, kind.fields).items() if readable is not False else ():
            try:
                words = scene.spell(field_of(shown["fields"], slot), type_, TOP)
                found += [f"{place(slot)} = {_bare(words.at(Level.OR))}"] if words and slot else []
            except CannotSay:
                continue
        return found

    def signed(self) -> Signed:
        if not self._scenes:
            return Signed(("signatories(this)",), others=False)
        scene = self._scenes[-1]
        base = self._signers(scene)
        facts = [_bare(each) for each in guards.Conditions(scene, None).candidates()]

        def shown(interface: Name) -> tuple[str, ...]:
            fields = self._view(scene, interface)
            return self._proved(fields, lambda some: replace(base, views=((interface, some),)))

        views = [(each, shown(each)) for each in self._world.implemented_by(scene.summary.entry.template)]
        return replace(
            base, facts=self._proved(facts, lambda some: replace(base, facts=some)), views=tuple(views)
        )


def signed_of(trial: Trial, template: Name) -> Signed:
    """Where nothing can be shown, the line says only that the signatories sign."""
    try:
        with naming("draft/"):
            return _Template(trial, template).signed()
    except Unsupported:
        return Signed(("signatories(this)",), others=False)
