"""Whether two versions run the same code, and whether their types differ only as an upgrade's may."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

from damlsec.claims.upgrades.outlines import Kind, Outline, Part
from damlsec.claims.upgrades.unseen import held_by
from damlsec.claims.upgrades.worlds import Upgrade
from damlsec.engine.stdlib.fingerprints import TooLarge
from damlsec.lf.syntax import DataType, Name, PackageId, Type
from damlsec.lf.world import World

Pair = tuple[Part, Part]
_UNREADABLE = (TooLarge, RecursionError, LookupError, ValueError, AssertionError)


class _Match:
    """Two parts have the same tokens. They behave alike if each pair that they refer to does.

    That is, unless a run can see the records of a type in `differing`, whose literals are not the same.
    """

    def __init__(self, old: Outline, new: Outline) -> None:
        self._outlines = old, new
        self.pairs = tuple(dict.fromkeys(zip(old.parts, new.parts, strict=True)))
        self.catches = old.catches
        constants = zip(old.constants, new.constants, strict=True)
        self.differing = {name for was, now in constants if was[1] != now[1] for name in (was[0], now[0])}

    @cached_property
    def seen(self) -> set[Name]:
        """The record types that this code looks into. To compare values, code must give their type."""
        found: set[Name] = set()
        for each in self._outlines:
            found |= each.read | held_by(each.world, each.exposed)
            found |= held_by(each.world, each.given_away, by_functions=True)
        return found


def _match(old: Outline, new: Outline) -> _Match | None:
    return _Match(old, new) if old.tokens == new.tokens else None


def _keeps_order(pairs: Iterable[Pair]) -> bool:
    """Types are sorted by their package's id, which a new version changes."""
    groups: dict[str, set[tuple[PackageId, PackageId]]] = {}
    for old, new in pairs:
        if old.kind is Kind.TAG:
            groups.setdefault(old.label, set()).add((old.name.package, new.name.package))
    return all((a < b) == (x < y) for packages in groups.values() for a, x in packages for b, y in packages)


class CodeMatcher:
    """Compares parts of an old and a new version. A subclass says how each side is written."""

    def __init__(self) -> None:
        self._matches: dict[tuple[Pair, bool], _Match | None] = {}

    def _outlines(self, exact: bool) -> tuple[Outline, Outline]:
        raise NotImplementedError

    def _may_extend(self, old: DataType, new: DataType) -> bool:
        """Whether the new type's further members, if it has any, are such as no input uses."""
        raise NotImplementedError

    def _data(self, old: Name, new: Name) -> _Match | None:
        outlines = self._outlines(False)
        was, now = outlines[0].world.data_type(old), outlines[1].world.data_type(new)
        if not self._may_extend(was, now):
            return None
        for outline, definition in zip(outlines, (was, now), strict=True):
            outline.tokens.append((str(definition.name), definition.kind, definition.serializable))
            outline.tokens.append(definition.serializable and definition.params)
            for label, type_ in definition.members[: len(was.members)]:
                outline.tokens.append(label)
                if definition.serializable:
                    outline.type(type_)
        return _match(*outlines)

    def _compared(self, old: Part, new: Part, exact: bool) -> _Match | None:
        if old.kind is Kind.DATA:
            return self._data(old.name, new.name)
        outlines = self._outlines(exact)
        try:
            outlines[0].part(old)
            outlines[1].part(new)
        except _UNREADABLE:
            return None  # The summaries say why, and whether the code is ill-typed.
        return _match(*outlines)

    def _reached(self, roots: Iterable[Pair], exact: bool) -> dict[Pair, _Match] | None:
        """Every pair that the roots depend on, if all of them match."""
        reached: dict[Pair, _Match] = {}
        pending = list(roots)
        while pending:
            if (pair := pending.pop()) in reached:
                continue
            if (pair, exact) not in self._matches:
                self._matches[pair, exact] = self._compared(*pair, exact)
            if (found := self._matches[pair, exact]) is None:
                return None
            reached[pair] = found
            pending += found.pairs
        return reached

    def is_identical(self, old: Part, new: Part, *, exact: bool = False) -> bool:
        """With `exact`, even in the exceptions that nothing catches."""
        reached = self._reached([(old, new)], exact)
        if reached and not exact and any(each.catches for each in reached.values()):
            return self.is_identical(old, new, exact=True)
        if reached is None or not _keeps_order(reached):
            return False
        differing = set[Name]().union(*[each.differing for each in reached.values()])
        code = [match for (part, _), match in reached.items() if part.kind is not Kind.DATA]
        return not differing or all(differing.isdisjoint(each.seen) for each in code)


class CodeComparison(CodeMatcher):
    """Each version is in a world of its own."""

    def __init__(self, old: World, new: Upgrade, checks_loads: bool = True) -> None:
        super().__init__()
        self._old, self._new, self._checks_loads = old, new, checks_loads
        self._parts: dict[Part, Sequence[Part] | None] = {}
        self._templates = set(map(old.lineage, old.templates))

    def _outlines(self, exact: bool) -> tuple[Outline, Outline]:
        def is_known(template: Name) -> bool:
            return self._new.lineage(template) in self._templates

        old = Outline(self._old, lambda _: True, exact, self._checks_loads)
        return old, Outline(self._new, is_known, exact, self._checks_loads)

    def _may_extend(self, old: DataType, new: DataType) -> bool:
        return len(old.members) == self._new.input_members(new.name)

    def contracts_read(self, old: Part, new: Part) -> list[tuple[Name, Name]]:
        """The templates that two identical parts reach."""
        reached = {**(self._reached([(old, new)], False) or {}), **(self._reached([(old, new)], True) or {})}
        return sorted({(was.name, now.name) for was, now in reached if was.kind is Kind.CONTRACT})

    def _data_within(self, old: Type, new: Type) -> dict[Pair, _Match] | None:
        outlines = self._outlines(False)
        outlines[0].type(old)
        outlines[1].type(new)
        found = _match(*outlines)
        return None if found is None else self._reached(found.pairs, False)

    def lines_up(self, old: Type, new: Type) -> bool:
        """Whether each value of the old type is one of the new type, with the same meaning."""
        return self._data_within(old, new) is not None

    def _parts_of(self, part: Part) -> Sequence[Part] | None:
        """Those that a part of the new version refers to, or None if it cannot be read."""
        if part not in self._parts:
            outline = Outline(self._new, lambda _: True, exact=True)
            try:
                outline.part(part)
                self._parts[part] = list({each for each in outline.parts if each.kind is not Kind.DATA})
            except _UNREADABLE:
                self._parts[part] = None
        return self._parts[part]

    def templates_reached(self, root: Part) -> set[Name]:
        """The templates whose contracts a part of the new version may read."""
        seen, pending = {root}, [root]
        while pending:
            if (parts := self._parts_of(pending.pop())) is None:
                return set(self._new.templates)
            pending += [each for each in parts if each not in seen]
            seen.update(parts)
        return {part.name for part in seen if part.kind is Kind.CONTRACT}
