"""What is to be shown. It follows from the packages and the verifier's request, never from a certificate."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from certs.certificate import SpecText
from damlsec.claims.assets import Asset, Holder
from damlsec.claims.builtin import (
    ABOUT_VALUE,
    BUILT_INS,
    CONSERVES,
    CUSTODY,
    KEYS,
    NO_MISSING_AUTHORITY,
    NO_OVERFLOW,
    OPTIONAL,
    Subject,
)
from damlsec.claims.claim import Assumption, Claim
from damlsec.claims.closed import closed_world
from damlsec.claims.declarations import Specs, specs_of
from damlsec.claims.paths import NUMBERS, leaves_for, show_path
from damlsec.claims.policy.required import Policy
from damlsec.claims.session import Session
from damlsec.claims.specs.reading import Reader
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import Summary
from damlsec.errors import BadInput
from damlsec.lf.world import CREATE, Entry
from damlsec.verification.consent import Consent
from damlsec.verification.scope import every_entry, in_scope, require_matches
from damlsec.verification.sharing import have_same_lines


@dataclass(frozen=True, slots=True)
class Request:
    """What a verifier asks for. `conserve` names fields as `Module:Template.field`.

    `elsewhere` are choices of other packages that `only` may be meant for, as when two versions are compared.
    Such a comparison may have some choices `left_out`, but for their rules.
    """

    specs: tuple[SpecText, ...] = ()
    params: tuple[tuple[str, str], ...] = ()
    require: tuple[str, ...] = ()
    conserve: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    elsewhere: tuple[str, ...] = ()
    left_out: frozenset[Entry] = frozenset()


class Plan:
    """The claims about each choice, and the assumptions that proofs of them may use.

    All that the author's specs can do is add rules that are not required, and ask for a policy and
    for assumptions.
    """

    session_type: type[Session] = Session

    def __init__(self, session: Session, request: Request, authors: Sequence[SpecText] = ()) -> None:
        self.session, self.request, self.world = session, request, session.world
        self.author_specs = tuple(authors)
        self._replays: dict[tuple[str, bool], list[Summary]] = {}
        self.verifiers = specs_of(session, request.specs, dict(request.params), by_author=False)
        self.granted = {each.key: each for each in self.verifiers.assumptions}
        known = [*BUILT_INS, *[rule.name for rule in self.verifiers.rules]]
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
        yield from (rule.entry for rule in self.verifiers.rules)
        yield from (rule.entry for rule in self.authors.rules)

    @cached_property
    def authors(self) -> Specs:
        return specs_of(self.session, self.author_specs, dict(self.request.params), by_author=True)

    @cached_property
    def demanded(self) -> Policy:
        """The verifier's own lines."""
        return Policy(Reader(self.session), self.verifiers.lines)

    @cached_property
    def policy(self) -> Policy:
        """The lines that the claims are about. Proofs are of the author's, so those go first."""
        if self.authors.is_policy or not self.verifiers.lines:
            return Policy(Reader(self.session), self.authors.lines)
        return self.demanded

    @cached_property
    def consent(self) -> Consent:
        return Consent(self.demanded, self.policy, self.verifiers.any_policy)

    @cached_property
    def assumptions(self) -> dict[str, Assumption]:
        """Everything that a proof may say that it rests on, granted or not."""
        offered = [
            *[closed_world(self.world, name) for name in self.world.interfaces],
            *self.authors.assumptions,
        ]
        return {each.key: each for each in offered} | self.granted

    def is_granted(self, assumption: Assumption) -> bool:
        return assumption.key in self.granted or not assumption.needs_grant

    @cached_property
    def assets(self) -> list[Asset]:
        return self.policy.holders.assets

    @cached_property
    def rules(self) -> dict[Entry, list[Claim]]:
        """A rule that an assumption needs is proved everywhere, whatever the scope."""
        own = {(rule.identity, rule.entry) for rule in self.verifiers.rules}
        theirs = [
            replace(rule, required=False, by_author=True)
            for rule in self.authors.rules
            if (rule.identity, rule.entry) not in own
        ]
        needed = {identity for each in self.assumptions.values() for identity in each.needs}
        found: dict[Entry, dict[str, Claim]] = {}
        for rule in (*self.verifiers.rules, *theirs):
            if in_scope(rule.entry, self.request.only) or rule.identity in needed:
                found.setdefault(rule.entry, {}).setdefault(rule.identity, rule)
        return {entry: list(rules.values()) for entry, rules in found.items()}

    @cached_property
    def entries(self) -> list[Entry]:
        """The choices and creates in scope."""
        wanted = [entry for entry in every_entry(self.world) if in_scope(entry, self.request.only)]
        return [entry for entry in wanted if entry not in self.request.left_out]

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
                for each in {str(name), self.world.lineage(name)}
                if field.startswith(f"{each}.")
                for leaf in leaves_for(self.world, name, field.removeprefix(f"{each}."))
                if leaf.kind in NUMBERS and field == f"{each}.{show_path(leaf.path)}"
            ]
            if not places:
                raise BadInput(f"--conserve {field}: there is no such numeric Module:Template.field")
            meanings = dict.fromkeys([(self.world.lineage(name), path) for name, path in places])
            if len(meanings) > 1:
                known = " or ".join([f"{show_path(path)} of {lineage}" for lineage, path in meanings])
                raise BadInput(f"--conserve {field} is ambiguous: it could be {known}")
            holding = [a for a in self.assets if any((h.template, h.amount) in places for h in a.holders)]
            found += holding or [Asset(tuple([Holder(*place) for place in places]))]
        return found

    def prepare(self) -> None:
        """Do what all choices share, and raise what is wrong with the request."""
        _ = self.assets, self.consent, self._conserved, self.subjects, self.shared

    def claims(self, entry: Entry) -> list[Claim]:
        if entry not in self._in_scope:
            return list(self.rules.get(entry, ()))
        required = [self._required(name, entry) for name in self.policy.names(entry)]
        optional = [self._optional(name, entry) for name in OPTIONAL if self._applies(name, entry)]
        return [*required, *optional, *self.rules.get(entry, ())]

    def built_in_claims(self, entry: Entry) -> list[Claim]:
        return [claim for claim in self.claims(entry) if claim.identity in BUILT_INS]

    @cached_property
    def shared(self) -> dict[Entry, Entry]:
        """The twins whose built-in claims have the verdicts of a later version's, each with that version.

        A role, a waiver, an invariant or a lemma may tell two versions apart, and `closed` cannot.
        """
        if not self.session.twins or self.verifiers.roles or self.authors.roles:
            return {}

        def is_plain(entry: Entry) -> bool:
            usable = [each for claim in self.built_in_claims(entry) for each in self.usable(claim)]
            return entry in self._in_scope and all(each.switch is not None for each in usable)

        return {
            twin: later
            for twin, later in self.session.twins.items()
            if is_plain(twin) and is_plain(later) and have_same_lines(self.policy, self.consent, twin, later)
        }

    def own_claims(self, entry: Entry) -> list[Claim]:
        """Those that need a record of their own."""
        is_shared = entry in self.shared
        return [claim for claim in self.claims(entry) if not (is_shared and claim.identity in BUILT_INS)]

    def _applies(self, name: str, entry: Entry) -> bool:
        has_value = self.assets or (name == CONSERVES and self._conserved)
        return (name == KEYS) == (entry.choice == CREATE) and bool(has_value or name not in ABOUT_VALUE)

    def _required(self, name: str, entry: Entry) -> Claim:
        return Claim(
            *(name, name, entry, True),
            holds=partial(self.policy.holds, name),
            speaks=partial(self.policy.speaks, name),
            text=BUILT_INS[name],
            lines=lambda summary: self.consent.assumptions(self.policy.uses(name, summary), entry),
            follows_from=self._required(CUSTODY, entry) if self.policy.is_implied(name, entry) else None,
        )

    def _optional(self, name: str, entry: Entry) -> Claim:
        meaning, chosen = OPTIONAL[name], self._conserved if name == CONSERVES else []
        assets, is_required = chosen or self.assets, name in self.request.require or bool(chosen)

        def lines(_: Summary) -> list[Assumption]:
            """Under `any policy` an author could count anything, so the verifier must grant how it counts."""
            counts_authors = meaning.about_value and any(asset in self.assets for asset in assets)
            if not (is_required and counts_authors and self.verifiers.any_policy):
                return []
            return self.consent.assumptions([(line, line.key) for line in self.policy.holders.lines], None)

        return Claim(
            *(name, name, entry, is_required),
            holds=lambda summary: meaning.holds(Subject(summary, assets)),
            speaks=lambda summary: meaning.speaks(Subject(summary, assets)),
            text=meaning.meaning,
            checks_authority=name != NO_MISSING_AUTHORITY,
            small_inputs=name == NO_OVERFLOW,
            lines=lines,
        )

    def summary(self, claim: Claim, bound: int | None = None) -> Summary:
        """What the claim is a formula over. May raise `Unsupported`."""
        summary = self.session.summary(claim.entry, bound)
        return claim.ability.state(summary) if claim.ability else summary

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
        """The policy's lines that are part of what the claim means. May raise `Unsupported`."""
        return claim.lines(self.session.summary(claim.entry))
