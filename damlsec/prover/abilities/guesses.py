"""The words for a step of a route: guesses at its contract and its argument, the likeliest first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from damlsec.claims.closed import spelling
from damlsec.claims.specs import coercion, types
from damlsec.claims.specs.abilities import Can
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import TBuiltin, TCon, Type
from damlsec.lf.world import Entry

_DEEPEST, _MOST_GUESSES, _MOST_COMBINATIONS = 3, 80, 4_000
_LITERALS = {
    "BOOL": ("True", "False"),
    "INT64": ("0", "1"),
    "NUMERIC": ("0", "1"),
    "TEXT": ('"-"', '""'),
    "OPTIONAL": ("None",),
    "LIST": ("[]",),
    "GENMAP": ("{}",),
    "TEXTMAP": ("{}",),
}


class _Known(NamedTuple):
    """A value that a route can read."""

    words: str
    type: Type


def _combinations(options: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """One of each, with those that stay nearest to the first options first."""
    most = max(1, int(_MOST_COMBINATIONS ** (1 / max(1, len(options)))))
    ranks = sorted(product(*[range(min(most, len(each))) for each in options]), key=sum)[:_MOST_GUESSES]
    return [tuple([each[n] for each, n in zip(options, rank, strict=True)]) for rank in ranks]


class Guesses:
    """For the step that follows the `earlier` choices."""

    def __init__(self, can: Can, earlier: Sequence[Entry]) -> None:
        self._can, self._world, self._is_first = can, can.reader.world, not earlier
        self._known: list[_Known] = []
        if earlier:
            self._add("result", self._world.choice(earlier[-1]).result_type)
        for word, kind in zip(can.words, can.demand.kinds, strict=True):
            self._add(word if word == "self" else f"cid({word})", TBuiltin("CONTRACT_ID", (kind.fields,)))
            self._add("this" if word == "self" else word, kind.fields)

    def _add(self, words: str, type_: Type, depth: int = 0) -> None:
        self._known.append(_Known(words, type_))
        if depth < _DEEPEST:
            for label, member in coercion.members(self._can.names, type_).items():
                self._add(f"{words}.{demangle(label)}", member, depth + 1)

    def _made(self, type_: Type) -> list[str]:
        match type_:
            case TBuiltin("CONTRACT_ID", (TCon(name),)) if (
                name in self._world.templates and not self._is_first
            ):
                return [f"made({spelling(self._world, name)})"]
        return []

    def _record(self, type_: Type, depth: int) -> list[str]:
        members = {demangle(k): t for k, t in coercion.members(self._can.names, type_).items()}
        rows = _combinations([self._values(t, label, depth + 1) for label, t in members.items()])
        return [f"{{ {', '.join(map('{} = {}'.format, members, row))} }}" for row in rows]

    def _built(self, type_: Type, known: Sequence[str], depth: int) -> Iterator[str]:
        head, inner = types.head(type_), types.args(type_)
        if head in ("OPTIONAL", "LIST"):
            wrap = "Some({})" if head == "OPTIONAL" else "[{}]"
            yield from map(wrap.format, self._values(inner[0], "", depth + 1)[:2])
        elif head in ("INT64", "NUMERIC"):
            yield from (f"{a} - {b}" for a in known[:3] for b in known[:3] if a != b)
        elif isinstance(type_, TCon) and self._world.data_type(type_.name).kind == "record":
            yield from self._record(type_, depth)[:4]
        elif isinstance(type_, TCon):
            for label, member in self._world.members(type_):
                operands = [""] if member == types.UNIT else self._values(member, "", depth + 1)[:1]
                yield from (demangle(label) + (each and f"({each})") for each in operands)

    def _values(self, type_: Type, label: str, depth: int) -> list[str]:
        known = [each.words for each in self._known if each.type == type_]
        known.sort(key=lambda words: not words.endswith(f".{label}"))
        built = list(islice(self._built(type_, known, depth), 8)) if depth <= _DEEPEST else []
        literals = _LITERALS.get(types.head(type_), ())
        is_number = types.scale_of(type_) is not None
        return [*self._made(type_), *known, *([*built, *literals] if is_number else [*literals, *built])]

    def _targets(self, entry: Entry) -> list[str]:
        """An id may be at an interface's type, so those of other types come last."""
        own = TBuiltin("CONTRACT_ID", (TCon(entry.template),))
        ids = [each for each in self._known if types.head(each.type) == "CONTRACT_ID"]
        found = [f" on {each.words}" for each in sorted(ids, key=lambda each: each.type != own)]
        has_default = not self._is_first or entry.template in self._can.demand.kinds[0].templates
        return [""] * has_default + found[:4]

    def steps(self, entry: Entry) -> Iterator[str]:
        world = self._world
        name = f"{spelling(world, entry.template)}.{demangle(entry.choice)}"
        if sum(each.choice == entry.choice for each in world.entries(entry.template)) > 1:
            name += f" of {spelling(world, entry.interface or entry.template)}"
        type_ = world.argument_type(entry)
        has_fields = bool(coercion.members(self._can.names, type_))
        arguments = [f" {each}" for each in self._record(type_, 0)] if has_fields else [""]
        yield from (name + argument + target for target in self._targets(entry) for argument in arguments)
