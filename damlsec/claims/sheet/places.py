"""A party's place, such as `Token.owner`, and the powers that can affect them there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from damlsec.claims.paths import Path, leaves_for
from damlsec.claims.sheet.phrases import field_name
from damlsec.claims.sheet.powers import Use
from damlsec.errors import BadInput
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Name
from damlsec.lf.world import World
from spec_lang.syntax import suggestion


class Place(NamedTuple):
    template: Name
    path: Path


def places_named(world: World, text: str) -> list[Place]:
    """`Template.field` or `Module:Template.field`, where the field holds parties."""
    known: dict[str, list[Place]] = {}
    for template in dict.fromkeys([world.versions(each)[-1] for each in world.templates]):
        spellings = [demangle(template[2]), demangle(str(template))]
        leaves = leaves_for(world, template, *[text.removeprefix(f"{name}.") for name in spellings])
        for leaf in [each for each in leaves if each.kind == "PARTY"]:
            for name in spellings:
                known.setdefault(f"{name}.{field_name(leaf.path)}", []).append(Place(template, leaf.path))
    if text not in known:
        raise BadInput(f"--as {text}: no template has such a field of parties{suggestion(text, known)}")
    return known[text]


def _onward(use: Use, place: Place) -> Iterator[Place]:
    """The places that a power can put the same party in."""
    scene = use.scene
    sides = [side for action in scene.actions for side in action.sides]
    here = [side for side in (scene.root, *scene.others, *sides) if side.template == place.template]
    parties = [side.slots[each] for side in here for each in side.at(place.path)]
    for side in sides:
        if side.template is not None:
            yield from (Place(side.template, path) for path, value in side.slots.items() if value in parties)


def _written(use: Use) -> set[Name | None]:
    scene = use.scene
    named = [side.template for action in scene.actions for side in action.sides]
    return {*named, *scene.own_templates, *scene.ended_by_interface}


def affecting(uses: Sequence[Use], start: Sequence[Place]) -> tuple[set[Use], set[Name | None]]:
    """The powers that touch or use the party's contracts, those that enable them, and all their templates."""
    places = list(start)
    for place in places:
        found = [each for use in uses for each in _onward(use, place)]
        places += [each for each in dict.fromkeys(found) if each not in places]
    own: set[Name | None] = {place.template for place in places}
    kept = {use for use in uses if own & (use.needs | _written(use))}
    while True:
        needed = own.union(*[use.needs for use in kept])
        if not (more := {use for use in uses if needed & _written(use)} - kept):
            return kept, needed.union(*map(_written, kept))
        kept |= more
