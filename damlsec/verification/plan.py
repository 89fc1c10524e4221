"""What is to be shown. It follows from the packages and the verifier's request, never from a certificate."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from certs.certificate import SpecText
from damlsec.claims import specs
from damlsec.claims.assets import Asset, Holder
from damlsec.claims.builtin import BUILT_INS, CONSERVES, KEYS, NO_MISSING_AUTHORITY, NO_OVERFLOW, Subject
from damlsec.claims.claim import Assumption, Claim, Policy
from damlsec.claims.closed import closed_world
from damlsec.claims.paths import NUMBERS, show_path
from damlsec.claims.session import Session
from damlsec.engine.scenarios import replay
from damlsec.engine.summary import Summary
from damlsec.errors import BadInput
from damlsec.lf.world import CREATE, Entry
from damlsec.verification.scope import every_entry, in_scope, require_matches


@dataclass(frozen=True, slots=True)
class Request:
    """What a verifier asks for. `conserve` names fields as `Module:Template.field`.

    `elsewhere` are choices of other packages that `only` may be meant for, as when two versions are compared.
    """

    specs: tuple[SpecText, ...] = ()
    params: tuple[tuple[str, str], ...] = ()
    require: tuple[str, ...] = ()
    conserve: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    elsewhere: tuple[str, ...] = ()


class Plan:
    """The claims about each choice, and the assumptions that proofs of them may use.

    All that the author's specs can do is add rules that are not required, and ask for assumptions.
    """

    def __init__(self, session: Session, request: Request, authors: Sequence[SpecText] = ()) -> None:
        self.session, self.request, self.world = session, request, session.world
        self.author_specs = tuple(authors)
        self._replays: dict[tuple[str, bool], list[Summary]] = {}
        self.policy = specs.policy_of(session, request.specs, dict(request.params), by_author=False)
        self.granted = {each.key: each for each in self.policy.assumptions}
        known = [*BUILT_INS, *[rule.name for rule in self.policy.rules]]
        if unknown := [name for name in request.require if name not in known]:
            raise BadInput(
                f"there is no claim {unknown[0]!r}; the claims are {', '.join(dict.fromkeys(known))}"
            )
        if request.only:
            require_matches(request.only, self._selectable())

    def _selectable(self) -> Iterator[Entry | str]:
        """What a glob may match. The author's specs come last, so they are read only if they must be."""
        yield from every_entry(self.world)
        yield from self.request.elsewhere
        yield from (rule.entry for rule in self.policy.rules)
        yield from (rule.entry for rule in self.author_policy.rules)

    @cached_property
    def author_policy(self) -> Policy:
        return specs.policy_of(self.session, self.author_specs, dict(self.request.params), by_author=True)

    @cached_property
    def assumptions(self) -> dict[str, Assumption]:
        """Everything that a proof may say that it rests on, granted or not."""
        offered = [
            *[closed_world(self.world, name) for name in self.world.interfaces],
            *self.author_policy.assumptions,
        ]
        return {each.key: each for each in offered} | self.granted

    def is_granted(self, assumption: Assumption) -> bool:
        return assumption.key in self.granted or not assumption.needs_grant

    @cached_property
    def declared(self) -> tuple[Holder, ...]:
        return tuple([each.holder for each in self.granted.values() if each.holder])

    @property
    def assets(self) -> list[Asset]:
        return self.session.assets(self.declared)

    @cached_property
    def rules(self) -> dict[Entry, list[Claim]]:
        """A rule that an assumption needs is proved everywhere, whatever the scope."""
        own = {(rule.identity, rule.entry) for rule in self.policy.rules}
        theirs = [
            replace(rule, required=False, by_author=True)
            for rule in self.author_policy.rules
            if (rule.identity, rule.entry) not in own
        ]
        needed = {identity for each in self.assumptions.values() for identity in each.needs}
        found: dict[Entry, dict[str, Claim]] = {}
        for rule in (*self.policy.rules, *theirs):
            if in_scope(rule.entry, self.request.only) or rule.identity in needed:
                found.setdefault(rule.entry, {}).setdefault(rule.identity, rule)
        return {entry: list(rules.values()) for entry, rules in found.items()}

    @cached_property
    def entries(self) -> list[Entry]:
        """The choices and creates in scope."""
        return [entry for entry in every_entry(self.world) if in_scope(entry, self.request.only)]

    @cached_property
    def subjects(self) -> list[Entry]:
        """Everything that has a claim."""
        return list(dict.fromkeys([*self.entries, *self.rules]))

    @cached_property
    def _in_scope(self) -> frozenset[Entry]:
        return frozenset(self.entries)

    @cached_property
    def _conserved(self) -> list[Asset]:
        """The asset of each field to conserve. Failing one, its plain total."""
        found = []
        for field in self.request.conserve:
            places = [
                (name, leaf.path)
                for name in self.world.templates
                for leaf in self.session.origins.leaves(name)
                if leaf.kind in NUMBERS and field == f"{name}.{show_path(leaf.path)}"
            ]
            if not places:
                raise BadInput(f"--conserve {field}: there is no such numeric Module:Template.field")
            holding = [a for a in self.assets if any((h.template, h.amount) in places for h in a.holders)]
            found += holding or [Asset(tuple([Holder(*place) for place in places]))]
        return found

    def prepare(self) -> None:
        """Do what all choices share, and raise what is wrong with the request."""
        _ = self.assets, self._conserved, self.subjects

    def claims(self, entry: Entry) -> list[Claim]:
        """A choice with no summary might be the evidence of an asset, so it always has claims about value."""
        names = [name for name in BUILT_INS if (name == KEYS) == (entry.choice == CREATE)]
        has_value = self.assets or entry not in self.session.flows
        wanted = [
            n
            for n in names
            if has_value or not BUILT_INS[n].about_value or (n == CONSERVES and self._conserved)
        ]
        own = [self._built_in(name, entry) for name in wanted] if entry in self._in_scope else []
        return own + self.rules.get(entry, [])

    def _built_in(self, name: str, entry: Entry) -> Claim:
        meaning, chosen = BUILT_INS[name], self._conserved if name == CONSERVES else []

        def subject(summary: Summary, declared: tuple[Holder, ...]) -> Subject:
            return Subject(self.session, summary, chosen or self.session.assets(declared))

        return Claim(
            *(name, name, entry, meaning.required or name in self.request.require or bool(chosen)),
            holds=lambda summary, declared: meaning.holds(subject(summary, declared)),
            speaks=lambda summary: meaning.speaks(subject(summary, self.declared)),
            text=meaning.meaning,
            checks_authority=name != NO_MISSING_AUTHORITY,
            small_inputs=name == NO_OVERFLOW,
        )

    def replayed(self, claim: Claim, scenario: Any) -> list[Summary]:
        """The runs of a record's scenario. They are kept, for claims that share it and for the report."""
        key = json.dumps(scenario), claim.checks_authority
        if key not in self._replays:
            self._replays[key] = replay(
                self.session.program, scenario, checks_authority=claim.checks_authority
            )
        return self._replays[key]

    def label(self, entry: Entry) -> str:
        """What a certificate files a choice under."""
        through = f" of {self.world.exact_name(entry.interface)}" if entry.interface else ""
        return f"{self.world.exact_name(entry.template)}.{entry.choice}{through}"

    def usable(self, claim: Claim) -> list[Assumption]:
        return [each for each in self.assumptions.values() if each.applies(claim)]

    def standing(self, claim: Claim) -> list[Assumption]:
        """The granted asset declarations, which are part of what the claim means."""
        return [each for each in self.granted.values() if each.holder and each.applies(claim)]
