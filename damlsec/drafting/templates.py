"""Drafting what is true of every contract of a template: who signs it, its `ensure`, and its views."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from certs.terms import Bool
from damlsec.claims.paths import Path, field_of
from damlsec.claims.policy.counting import slot_types
from damlsec.claims.policy.required import OnCreate, Policy
from damlsec.claims.policy.template_lines import data_methods, template_line
from damlsec.claims.specs.types import PARTY, Kind, list_of, scale_of
from damlsec.drafting.harms.reading import inputs
from damlsec.drafting.powers.guards import Conditions
from damlsec.drafting.powers.lines import remark
from damlsec.drafting.powers.parties import party_paths, sources_of
from damlsec.drafting.powers.scene import TOP, Scene
from damlsec.drafting.powers.trial import FAILURES, Trial
from damlsec.drafting.spelling.text import CannotSay, Level, name_of, place
from damlsec.engine.eval.program import evaluating
from damlsec.engine.ledger import keys
from damlsec.engine.values.data import List, Segments
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.origins import origin_of
from damlsec.lf.syntax import Name
from damlsec.lf.world import CREATE, Entry, World
from spec_lang.syntax import SpecError

_STEPS, _STEPS_FOR_ALL = 400_000, 2_000_000


class Shown(NamedTuple):
    """The settings of a view's fields, and the fields of the template that its numbers come from."""

    interface: Name
    settings: tuple[str, ...]
    numbers: frozenset[Path] = frozenset()

    def words(self, world: World) -> str:
        braces = f"{{ {', '.join(self.settings)} }}" if self.settings else "{}"
        return f"{name_of(world, self.interface)} {braces}"


@dataclass(frozen=True, slots=True)
class Signed:
    """A `template` line without its template. By default it says only that the signatories sign."""

    signers: tuple[str, ...] = ("signatories(this)",)
    others: bool = False
    facts: tuple[str, ...] = ()
    views: tuple[Shown, ...] = ()
    observed: str = ""
    keyed: str = ""
    left_out: int = 0

    def of(self, world: World, templates: str) -> str:
        signers = f"template {templates} signed by {', '.join(self.signers)}{' and others' * self.others}"
        views = [f"shows {view.words(world)}" for view in self.views]
        return "\n  ".join(
            [
                signers + self.observed,
                *filter(None, [remark(self.left_out), self.keyed]),
                *[f"ensures {fact}" for fact in self.facts],
                *views,
            ]
        )


class _Template:
    """A line must hold of every version. Its words are read off the newest."""

    def __init__(self, trial: Trial, template: Name) -> None:
        self._trial, self._world, self._template = trial, trial.session.world, template
        summaries = [trial.session.summary(Entry(each, CREATE)) for each in self._world.versions(template)]
        self._scenes = [Scene(summary, ()) for summary in summaries if summary.success is not False]
        self._policy = Policy(trial.reader, ())

    def _is_proved(self, signed: Signed, steps: int = _STEPS) -> bool:
        text = signed.of(self._world, name_of(self._world, self._template))
        try:
            (signing,) = template_line(self._trial.context(), self._trial.node(text)).signings
        except SpecError:
            return False

        def formula(scene: Scene) -> Bool:
            with naming("trial/"), evaluating(self._world):
                return OnCreate(self._policy, scene.summary.entry.template).is_signed(scene.summary, signing)

        return all(scene.proves(formula(scene), steps).is_proved for scene in self._scenes)

    def _ways_to_name(self, scene: Scene, parties: Segments) -> list[tuple[str, ...]]:
        listed = scene.spell(List(parties), list_of(PARTY), TOP)
        whole = [scene.speller.places.with_positions(listed.at(Level.SUM))] if listed else []
        tries = [party_paths(scene, parties), party_paths(scene, tuple(sources_of(parties))), whole]
        return list(dict.fromkeys([tuple(each) for each in tries if each]))

    def _signers(self, scene: Scene) -> Signed:
        assert scene.summary.this is not None
        signatories = scene.summary.this.signatories
        for words in self._ways_to_name(scene, signatories):
            if self._is_proved(signed := Signed(words)):
                return signed
        paths = party_paths(scene, signatories) + party_paths(scene, tuple(sources_of(signatories)))
        sure = [each for each in dict.fromkeys(paths) if self._is_proved(Signed((each,), True))]
        return Signed(tuple(sure), True) if sure else Signed()

    def _observed(self, scene: Scene, base: Signed) -> Signed:
        assert scene.summary.this is not None
        paths = [
            each for each in party_paths(scene, scene.summary.this.observers) if each not in base.signers
        ]
        observed = replace(base, observed=f" observed by {', '.join(paths) or 'nobody'}")
        if self._either(observed, base) is observed:
            return observed
        ways = self._ways_to_name(scene, scene.summary.this.observers)
        others = [replace(base, observed=f" observed by {', '.join(each)}") for each in ways]
        return next((each for each in others if self._either(each, base) is each), base)

    def _either(self, narrow: Signed, base: Signed) -> Signed:
        with suppress(*FAILURES):
            return narrow if self._is_proved(narrow) else base
        return base

    def _keyed(self, scene: Scene, base: Signed) -> Signed:
        assert scene.summary.this is not None
        template = scene.summary.entry.template
        key = self._world.template(template).key
        if key is None or (words := scene.spell(scene.summary.this.key, key.type, TOP)) is None:
            return base
        how = "keyed uniquely by" if keys.is_unique(self._world, template) else "keyed by"
        keyed = replace(base, keyed=f"{how} {words.at(Level.SUM)}")
        for paths in self._ways_to_name(scene, scene.summary.this.maintainers):
            maintained = replace(base, keyed=f"{keyed.keyed} maintained by {', '.join(paths)}")
            if self._either(maintained, base) is maintained:
                return maintained
        return self._either(keyed, base)

    def _proved(self, candidates: list[str], with_: Callable[[tuple[str, ...]], Signed]) -> tuple[str, ...]:
        """Those that hold, and no more than can be proved together, as their claim will have to be."""
        if not candidates or self._is_proved(with_(tuple(candidates))):
            return tuple(candidates)
        found = self._by_halves(candidates, with_)
        while found and not self._is_proved(with_(found), _STEPS_FOR_ALL):
            found = found[: len(found) * 2 // 3]
        return found

    def _by_halves(self, failed: list[str], with_: Callable[[tuple[str, ...]], Signed]) -> tuple[str, ...]:
        half = len(failed) // 2
        parts = [failed[:half], failed[half:]] if half else []
        kept = [
            part if self._is_proved(with_(tuple(part))) else self._by_halves(part, with_) for part in parts
        ]
        return tuple([each for part in kept for each in part])

    def _methods(self, scene: Scene, interface: Name) -> list[str]:
        settings = []
        for method, type_ in data_methods(self._world, interface).items():
            with suppress(*FAILURES), evaluating(self._world):
                outcome = self._trial.reader.run(scene.summary).method(interface, method)
                if outcome.ok is not False and (words := scene.spell(outcome.value, type_, TOP)) is not None:
                    settings.append(f"{place((method,))} = {words.at(Level.OR)}")
        return settings

    def _view(self, scene: Scene, base: Signed, interface: Name) -> Shown:
        world = self._world
        kind = Kind(world.interface(interface).view, world.implementations(interface), interface)
        with naming("view/"), evaluating(world):
            shown, readable = self._trial.reader.run(scene.summary).this(kind, False)
        if readable is False:
            return Shown(interface, ())
        settings, numbers = [], set[Path]()
        for slot, type_ in slot_types(world, kind.fields).items():
            value = field_of(shown["fields"], slot)
            if slot and (words := scene.spell(value, type_, TOP)) is not None:
                with suppress(CannotSay):
                    settings.append(f"{place(slot)} = {words.at(Level.OR)}")
            if scale_of(type_) is not None:
                numbers.update(origin_of(term).outer_labels for term in inputs(value))
        settings = list(map(scene.speller.places.with_positions, settings + self._methods(scene, interface)))
        proved = self._proved(settings, lambda some: replace(base, views=(Shown(interface, some),)))
        return Shown(interface, proved, frozenset(filter(None, numbers)))

    def signed(self) -> Signed:
        if not self._scenes:
            return Signed()
        scene = self._scenes[-1]
        base = self._keyed(scene, self._observed(scene, self._signers(scene)))
        conditions = Conditions(scene, None)
        candidates = conditions.candidates()
        facts = self._proved(candidates, lambda some: replace(base, facts=some))
        base = replace(base, left_out=conditions.left_out + len(candidates) - len(facts))
        interfaces = self._world.implemented_by(scene.summary.entry.template)
        return replace(base, facts=facts, views=tuple([self._view(scene, base, each) for each in interfaces]))


def signed_of(trial: Trial, template: Name) -> Signed | None:
    """Whatever goes wrong in the search costs precision alone. None if no line can name the template."""
    world = trial.session.world
    try:
        template_line(trial.context(), trial.node(Signed().of(world, name_of(world, template))))
    except SpecError:
        return None
    with suppress(*FAILURES), naming("draft/"), evaluating(world):
        return _Template(trial, template).signed()
    return Signed()
