"""What might be true of every contract of a template: bounds, equalities, and links through stored ids."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from damlsec.claims.paths import NUMBERS, Path
from damlsec.drafting.spelling.text import CannotSay, label, name_of
from damlsec.lf.syntax import Name, TBuiltin, TCon, Type
from damlsec.lf.world import World

_COMPARED = (*NUMBERS, "PARTY", "TEXT", "TIMESTAMP", "DATE")
_DEEPEST, _MOST_FIELDS, _MOST_TARGETS = 5, 40, 6


class Candidate(NamedTuple):
    """Those with the same `stem` make one invariant. `binders` are the quantifiers of a link."""

    template: Name
    stem: Path
    binders: str
    body: str

    @property
    def words(self) -> str:
        return self.binders + self.body


class Place(NamedTuple):
    """`sources` open the lists and Optionals on the way to it."""

    words: str
    path: Path
    type: TBuiltin
    sources: tuple[str, ...] = ()


def _places(
    world: World, type_: Type, words: str, path: Path = (), sources: tuple[str, ...] = ()
) -> Iterator[Place]:
    if isinstance(type_, TCon) and world.data_type(type_.name).kind == "record" and len(path) < _DEEPEST:
        for name, member in world.members(type_):
            with suppress(CannotSay):
                yield from _places(world, member, f"{words}.{label(name)}", (*path, name), sources)
    elif isinstance(type_, TBuiltin) and type_.name in ("LIST", "OPTIONAL") and not sources:
        yield from _places(world, type_.args[0], "x", path, (f"x in {words}",))
    elif isinstance(type_, TBuiltin):
        yield Place(words, path, type_, sources)


def scalars_of(world: World, template: Name, word: str) -> list[Place]:
    found = _places(world, TCon(template), word)
    return [each for each in found if each.type.name in _COMPARED and not each.sources][:_MOST_FIELDS]


def ids_of(world: World, template: Name) -> list[Place]:
    found = _places(world, TCon(template), "this")
    return [each for each in found if each.type.name == "CONTRACT_ID"][:_MOST_TARGETS]


def _of_fields(template: Name, own: Sequence[Place]) -> Iterator[Candidate]:
    for each in own:
        if each.type.name in NUMBERS:
            yield Candidate(template, (*each.path, "bound"), "", f"{each.words} > 0")
            yield Candidate(template, (*each.path, "bound"), "", f"{each.words} >= 0")
    for a, b in [(a, b) for a, b in combinations(own, 2) if a.type == b.type]:
        stem = (*a.path, "and", *b.path)
        yield Candidate(template, stem, "", f"{a.words} == {b.words}")
        if a.type.name in NUMBERS:
            yield Candidate(template, stem, "", f"{a.words} <= {b.words}")
            yield Candidate(template, stem, "", f"{a.words} >= {b.words}")


def targets_of(world: World, id_type: TBuiltin) -> list[Name]:
    match id_type.args:
        case (TCon(name),) if name in world.interfaces:
            names = list(world.implementations(name))
        case (TCon(name),) if name in world.templates:
            names = [name]
        case _:
            names = []
    return list(dict.fromkeys([world.versions(each)[-1] for each in names]))[:_MOST_TARGETS]


def read_of(world: World, id_: Place, target: Name) -> str:
    """The words for the `target` that an id names."""
    match id_.type.args:
        case (TCon(name),) if name in world.interfaces:
            return f"active({id_.words} as {name_of(world, name)}, {name_of(world, target)})"
    return f"active({id_.words}, {name_of(world, target)})"


def _links(world: World, template: Name, own: Sequence[Place], id_: Place) -> Iterator[Candidate]:
    """A choice that uses the id shows that its contract is active, so a link need not say so."""
    for target in targets_of(world, id_.type):
        binders = f"forall {', '.join([*id_.sources, f'c in {read_of(world, id_, target)}'])}. "
        for theirs in scalars_of(world, target, "c"):
            for ours in [each for each in own if each.type == theirs.type]:
                yield Candidate(template, (*id_.path, "agrees"), binders, f"{theirs.words} == {ours.words}")


def candidates_of(world: World, template: Name) -> list[Candidate]:
    own = scalars_of(world, template, "this")
    links = [link for id_ in ids_of(world, template) for link in _links(world, template, own, id_)]
    return [*_of_fields(template, own), *links]


def _is_implied(body: str, bodies: Sequence[str]) -> bool:
    left, relation, right = body.split()
    return relation in ("<=", ">=") and any(
        f"{left} {other} {right}" in bodies for other in ("==", relation[0])
    )


def merged(candidates: Sequence[Candidate]) -> list[Candidate]:
    """One for each stem and target, without the parts that the others imply."""
    groups: dict[Candidate, list[str]] = {}
    for each in candidates:
        groups.setdefault(each._replace(body=""), []).append(each.body)
    return [
        group._replace(body=" and ".join([body for body in bodies if not _is_implied(body, bodies)]))
        for group, bodies in groups.items()
    ]
