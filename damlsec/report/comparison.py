"""What changed between two versions of a package."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

from damlsec.claims.session import Session
from damlsec.engine.limits import Unsupported
from damlsec.lf.world import CREATE, Entry
from damlsec.report.model import (
    About,
    AnalysisReport,
    AssetRow,
    Change,
    ClaimRow,
    ClaimsReport,
    Difference,
    Report,
)
from damlsec.report.naming import about
from damlsec.report.notation import show_parties
from damlsec.verification.scope import in_scope

Key = tuple[str, str, str, str | None]
_STRENGTH = {"proved": 3, "vacuous": 3, "conditional": 2, "bounded": 1, "unknown": 1, "violated": 0}
_PROOF = _STRENGTH["conditional"]
_IN_FULL = 5_000


@dataclass(frozen=True, slots=True)
class Side:
    """What is known of one version."""

    session: Session
    claims: ClaimsReport
    analysis: AnalysisReport

    def key(self, row: About) -> Key:
        """The main packages are compared even if the name has changed."""
        return self._package(row.package), row.template, row.choice, row.interface

    def _package(self, name: str) -> str:
        return "" if name == self.claims.package.name else name

    def verdicts(self) -> dict[tuple[Key, str], ClaimRow]:
        """Of several versions of a package in one DAR, the weakest counts."""
        rows = sorted(self.claims.claims, key=lambda row: -_STRENGTH[row.verdict])
        return {(self.key(row), row.name): row for row in rows}

    def entries(self) -> dict[Key, tuple[About, Entry]]:
        world = self.session.world
        every = [*[Entry(name, CREATE) for name in world.templates], *self.session.entries]
        rows = [(About(*about(world, entry)), entry) for entry in every if in_scope(entry, self.claims.only)]
        return {self.key(row): (row, entry) for row, entry in rows}

    def controllers(self, entry: Entry) -> str:
        try:
            return show_parties(self.session.summary(entry).controllers, _IN_FULL)
        except Unsupported:
            return "unknown"

    def kind(self, entry: Entry) -> str:
        if entry.choice == CREATE:
            return "template"
        return "consuming" if self.session.world.choice(entry).consuming else "nonconsuming"

    def assets(self) -> dict[tuple[str, str], AssetRow]:
        return {(self._package(row.package), row.declaration): row for row in self.claims.assets}


def _head(row: Any, base: type) -> list[Any]:
    return [getattr(row, each.name) for each in fields(base)]


def _change(row: About, name: str, old: str | None, new: str | None) -> Change:
    about_: Any = _head(row, About)
    return Change(*about_, name=name, old=old, new=new)  # type: ignore[misc]


def _claims(old: Side, new: Side) -> Iterator[tuple[str, Change, ClaimRow | None]]:
    """A claim that is no longer made of a choice that remains, because its asset is gone, is lost."""
    before, after, remaining = old.verdicts(), new.verdicts(), new.entries()
    for key, row in (before | after).items():
        was, now = before.get(key), after.get(key)
        change = _change(row, row.name, was.verdict if was else None, now.verdict if now else None)
        if was is None:
            kind = "lost" if row.required and not row.passes else None
            kind = kind or ("changed" if row.verdict == "violated" else None)
        elif now is None:
            kind = (
                "lost"
                if key[0] in remaining and not row.trivial and _STRENGTH[row.verdict] >= _PROOF
                else None
            )
        elif was.verdict == now.verdict:
            kind = "lost" if set(now.ungranted) - set(was.ungranted) else None
        else:
            a, b = _STRENGTH[was.verdict], _STRENGTH[now.verdict]
            broke = (now.required and now.verdict == "violated") or (
                now.required and was.passes and not now.passes
            )
            kind = "lost" if broke or (b < a >= _PROOF) else "gained" if a < b >= _PROOF else "changed"
        if kind:
            yield kind, change, now


def _choices(old: Side, new: Side) -> Iterator[Change]:
    before, after = old.entries(), new.entries()
    for key, (row, _) in (before | after).items():
        kinds = [
            side.kind(rows[key][1]) if key in rows else None for side, rows in ((old, before), (new, after))
        ]
        if kinds[0] != kinds[1]:
            yield _change(row, "choice", *kinds)
        if None not in kinds:
            was, now = old.controllers(before[key][1]), new.controllers(after[key][1])
            if was != now:
                yield _change(row, "signatories" if row.choice == CREATE else "controllers", was, now)


def _only_in(ours: dict[Any, Any], theirs: Iterable[Any]) -> tuple[Any, ...]:
    return tuple([row for key, row in ours.items() if key not in theirs])


def difference(old: Side, new: Side) -> Difference:
    claims, choices = list(_claims(old, new)), list(_choices(old, new))
    before, after = ({f.id: f for f in side.analysis.findings} for side in (old, new))
    gone = _only_in(before, after)
    unsearched = {new.key(row) for row in new.analysis.choices if row.status == "incomplete"}

    def of(kind: str) -> tuple[Change, ...]:
        return tuple([change for each, change, _ in claims if each == kind])

    head: Any = _head(replace(new.claims, command="diff"), Report)
    return Difference(  # type: ignore[misc]
        *head,
        old=old.claims.package,
        lost=of("lost"),
        gained=of("gained"),
        changed=of("changed"),
        new_findings=_only_in(after, before),
        fixed_findings=tuple([f for f in gone if old.key(f) not in unsearched]),
        unsearched=tuple([f for f in gone if old.key(f) in unsearched]),
        choices=tuple([change for change in choices if change.name == "choice"]),
        controllers=tuple([change for change in choices if change.name != "choice"]),
        new_assets=_only_in(new.assets(), old.assets()),
        removed_assets=_only_in(old.assets(), new.assets()),
        counterexamples=tuple(
            [r for kind, _, r in claims if kind == "lost" and r and r.verdict == "violated"]
        ),
    )
