"""Replaying a scenario, and telling what happened."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from certs.terms import APP, NOT, Scalar, Symbol, Term, conjuncts, subterms
from damlsec.claims.assets import Asset, Holder, holding_of
from damlsec.claims.paths import Path, show_path
from damlsec.claims.session import NO_SUMMARY, Session
from damlsec.engine.builtins.texts import numeric_text
from damlsec.engine.commands import scenarios
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import (
    Contract,
    Create,
    Exercise,
    Fetch,
    Lookup,
    Rollback,
    changes_ledger,
    nodes,
)
from damlsec.engine.core.exceptions import FIRST_STRICT_PROTOCOL
from damlsec.engine.core.failures import Cause, Failure
from damlsec.engine.ledger import privacy
from damlsec.engine.values import measures
from damlsec.engine.values.data import Boxed, Numeric, Record, Segments
from damlsec.engine.values.origins import Origin, Source, origin_of
from damlsec.lf.pretty import displayed
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import CALL, CREATE, Entry
from damlsec.made_up import world_for
from damlsec.report.excerpts import located
from damlsec.report.model import Event, Lines, Shown, Step, Stored, Story, Total
from damlsec.report.naming import Sources
from damlsec.report.values import fields_of, show_value, shown

_ROLLS_BACK = f"protocol version {FIRST_STRICT_PROTOCOL - 1} or earlier, since it rolls back an effect"
_REFUSES = f"protocol version {FIRST_STRICT_PROTOCOL} or later, which refuses to roll back an effect"
_Field = tuple[str | None, Path]
"""A field of a template, which is given by its lineage, or with None a field of the argument."""


def _parties(parties: Iterable[str]) -> Lines:
    return tuple(dict.fromkeys(parties))


def _id(contract: Contract) -> str:
    return f"#{contract.id.id}"


def _mentioned(formulas: Iterable[Scalar], given: Iterable[Scalar]) -> set[_Field]:
    """The fields that some formulas depend on, other than through what is given."""
    passed = {part.args[0] if part.op is NOT else part for part in given if isinstance(part, Term)}
    met: dict[Symbol, Term] = {}
    pending = list(formulas)
    while pending:
        terms = subterms(pending, passed.__contains__)
        new = {term.data: term for term in terms if term.op is APP and term.data not in met}
        met |= new
        meanings = [measures.definition(term) for term in new.values()]
        pending = [body for each in meanings if each for body in each.bodies if isinstance(body, Term)]
    origins = [origin_of(term) for term in met.values()]
    return {_field(each) for each in origins if each.source in (Source.ARGUMENT, Source.PAYLOAD)}


def _field(origin: Origin) -> _Field:
    """A list, a map or an Optional counts as one field."""
    return origin.subject if origin.source is Source.PAYLOAD else None, origin.outer_labels


def failure_text(failure: Failure) -> str:
    thrown = failure.thrown.value if type(failure.thrown) is Boxed else failure.thrown
    message = thrown["message"] if type(thrown) is Record and "message" in thrown.layout.labels else ""
    detail = message or failure.detail
    is_telling = isinstance(detail, str) and detail and failure.cause is not Cause.ENSURE
    return f"{failure.cause.value}: {detail[:300]}" if is_telling else failure.cause.value


class Narrator:
    """`assets` are those whose totals are told."""

    def __init__(self, session: Session, sources: Sources, assets: Sequence[Asset]) -> None:
        self._session, self._world, self._sources, self._assets = session, session.world, sources, assets
        self._holders: dict[Name, list[Holder]] = {}
        for holder in [holder for asset in assets for holder in asset.holders]:
            self._holders.setdefault(holder.template, []).append(holder)
        self._inputs: set[_Field] = set()
        self._originals: dict[Name, dict[Path, str]] = {}

    def story(
        self,
        scenario: Json,
        formulas: Sequence[Scalar] = (),
        fields: Sequence[tuple[str, str]] = (),
        runs: list[Summary] | None = None,
    ) -> Story:
        """The inputs that matter are `fields`, each under a `templateId` or else the argument's.

        Without any, they are those that the `formulas` or the commands' success depend on.
        `runs` are the scenario's, if it was replayed already.
        """
        program, world = self._session.program, world_for(self._world, scenario)
        if world is not self._world:
            return Narrator(Session(world), self._sources, self._assets).story(scenario, formulas, fields)
        runs = runs or scenarios.replay(program, scenario, checks_authority=False)
        if fields:
            lineages = {world.exact_name(name): world.lineage(name) for name in world.templates}
            deciding = {(lineages.get(holder), tuple(path.split("."))) for holder, path in fields}
        else:
            deciding = self._deciding(runs, formulas)
        self._inputs = {(owner, path[:end]) for owner, path in deciding for end in range(len(path) + 1)}
        self._originals = {}
        store = (runs[0].before if runs else None) or scenarios.initial_store(program, scenario)
        contracts = [
            Stored(_id(each), self._payload(each), _parties(each.signatories), _parties(each.observers))
            for each in store.active.values()
        ]
        steps = [self._step(run, command) for run, command in zip(runs, scenario["commands"], strict=True)]
        undone = any(
            type(node) is Rollback and changes_ledger(node.children)
            for run in runs
            for node in nodes(run.effects)
        )
        refused = any(
            failure.cause is Cause.ROLLBACK for run in runs for _, failure in run.guarded_failures()
        )
        is_lf2 = self._world.main.lf.major > 1
        protocol = _REFUSES if refused else _ROLLS_BACK if undone and is_lf2 else None
        older = [
            self._world.package(id_)
            for row in scenario["commands"]
            for id_ in row.get(scenarios.PREFERENCE, ())
        ]
        needs = [protocol, *[f"its submitter to prefer {each.name} {each.version}" for each in older]]
        given = scenario.get("params")
        params = (
            tuple([f"{k} = {json.dumps(v)}" for k, v in given.items()]) if isinstance(given, dict) else ()
        )
        return Story(tuple(contracts), tuple(steps), ", and ".join(filter(None, needs)) or None, params)

    def _deciding(self, runs: Sequence[Summary], formulas: Sequence[Scalar]) -> set[_Field]:
        """A field that only its contract's own `ensure` looks at decides nothing."""
        summaries = []
        for run in runs:
            with suppress(*NO_SUMMARY):
                summaries.append(self._session.summary(run.entry))
        ensured = [
            part for each in summaries if each.entry.choice != CREATE for part in conjuncts(each.loaded)
        ]
        return _mentioned([*formulas, *[each.success for each in summaries]], ensured)

    def _payload(self, contract: Contract) -> Shown:
        """A field matters too if it is part of a holding, or differs from the first contract of its kind."""
        name = contract.template
        assert name is not None
        fields = fields_of(self._world, TCon(name), contract.payload)
        original, lineage = self._originals.setdefault(name, fields), self._world.lineage(name)
        held = [
            path
            for h in self._holders.get(name, ())
            for path in (h.amount, h.paid_out, h.owner, *h.issuers, *h.instrument)
            if isinstance(path, tuple)
        ]

        def matters(path: Path) -> bool:
            return (
                (lineage, path) in self._inputs
                or fields[path] in contract.stakeholders
                or fields[path] != original[path]
                or any(path[: len(each)] == each[: len(path)] for each in held)
            )

        return shown(name.name, fields, matters)

    def _argument(self, entry: Entry, argument: Any, is_root: bool) -> Shown:
        fields = fields_of(self._world, self._world.argument_type(entry), argument)
        name = entry.template.name if entry.choice in (CREATE, CALL) else entry.choice
        return shown(name, fields, lambda path: is_root and (None, path) in self._inputs)

    def _step(self, run: Summary, command: Json) -> Step:
        failure = None if run.ok is True else run.first_failure
        tree = self._events(run.effects, (), True) if run.ok is True else ()
        tree = tuple([located(root, run.entry, self._sources) for root in tree])
        refused = next((n for n in nodes(run.effects) if getattr(n, "authorized", True) is False), None)
        why = failure_text(failure) if failure else None if run.success is True else Cause.AUTHORITY.value
        culprit = failure or refused
        return Step(
            _parties(command["actAs"]),
            command["ledgerTime"],
            None if run.entry.choice in (CREATE, CALL) else command["contractId"],
            self._argument(run.entry, run.argument, True),
            tree,
            why,
            self._sources.place(culprit.location) if culprit else None,
            tuple(self._totals(run)) if run.success is True else (),
            show_value(self._world, self._world.signature(run.entry.template)[-1], run.result)
            if run.entry.choice == CALL and not why
            else None,
        )

    def _events(self, effects: Segments, above: Segments, is_root: bool = False) -> tuple[Event, ...]:
        return tuple([self._event(node, above, is_root) for node in effects])

    def _event(self, node: Any, above: Segments, is_root: bool) -> Event:
        witnesses = _parties(above + privacy.informees(node))
        children = self._events(getattr(node, "children", ()), witnesses)
        if type(node) is Rollback:
            return Event("rollback", "", "", None, False, (), witnesses, (), True, None, children)
        place = self._sources.place(node.location)
        if type(node) is Lookup:
            key = self._world.template(node.template).key
            assert key is not None
            fields = fields_of(self._world, key.type, node.key)
            detail = shown("found" if node.found else "not found", fields, lambda _: True)
            name, maintainers = displayed(node.template.name), _parties(node.maintainers)
            return Event(
                "lookup",
                "",
                name,
                detail,
                False,
                maintainers,
                witnesses,
                (),
                node.authorized is True,
                place,
                (),
            )
        contract, kind = node.contract, type(node)
        shown_to = above if kind is Create else privacy.shown_to(node, above)
        told: Shown | None = self._payload(contract) if kind is Create else None
        is_archive = kind is Exercise and node.choice == "Archive" and node.consuming and not children
        if kind is Exercise and not is_archive:
            told = self._argument(
                Entry(contract.template, node.choice, node.interface), node.argument, is_root
            )
        return Event(
            "create"
            if kind is Create
            else "fetch"
            if kind is Fetch
            else "archive"
            if is_archive
            else "exercise",
            _id(contract),
            displayed(contract.template.name),
            told,
            kind is Exercise and node.consuming,
            _parties(contract.signatories if kind is Create else () if kind is Fetch else node.controllers),
            witnesses,
            _parties(party for party in shown_to if party not in contract.stakeholders),
            node.authorized is True,
            place,
            children,
        )

    def _label(self, asset: Asset, holder: Holder, contract: Contract, issuers: Segments) -> str:
        fields = fields_of(self._world, TCon(holder.template), contract.payload)
        instrument: list[str] = []
        for slot in holder.instrument:
            if isinstance(slot, str):
                instrument.append(json.dumps(slot, ensure_ascii=False))
            elif slot:
                instrument += [
                    t for path, t in fields.items() if path[: len(slot)] == slot and t not in issuers
                ]
        first = asset.holders[0]
        return "".join(
            [
                displayed(f"{first.template.name}.{show_path(first.amount)}"),
                f" in {' '.join(instrument)}" * bool(instrument),
                f" issued by {', '.join(issuers)}" * bool(issuers),
            ]
        )

    def _totals(self, run: Summary) -> Iterator[Total]:
        """A negative holding counts as 0, as it does in the claims."""
        scale = 38
        changes: dict[str, dict[str | None, int]] = {}
        for node in run.actions:
            sign = 1 if type(node) is Create else -1 if type(node) is Exercise and node.consuming else 0
            if not sign:
                continue
            for asset in self._assets:
                for holder in [h for h in asset.holders if h.template == node.contract.template]:
                    held = holding_of(holder, node.contract, sign)
                    assert isinstance(held.worth, int)
                    shares = changes.setdefault(self._label(asset, holder, node.contract, held.issuers), {})
                    for owner in (None, *[", ".join(held.owners)] * bool(held.owners)):
                        shares[owner] = shares.get(owner, 0) + sign * held.worth * 10 ** (scale - held.scale)
        for label, shares in changes.items():
            if not any(shares.values()):
                continue
            for owner, change in shares.items():
                if change or owner is None:
                    yield Total(label, owner, "+" * (change > 0) + numeric_text(Numeric(change, scale)))
