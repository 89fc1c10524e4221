"""Drafting the narrowest policy that can be proved of some packages."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

from certs.certificate import Proof, SpecText
from certs.pools import pool_cache
from certs.terms import Bool, all_, not_, or_
from damlsec.claims.assets import Asset, Holder
from damlsec.claims.claim import Claim, Formula, formula_of
from damlsec.claims.policy.asset_lines import asset_line
from damlsec.claims.policy.counting import starts
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import AssetLine
from damlsec.claims.upgrades.twins import later_versions
from damlsec.drafting import asset_lines
from damlsec.drafting.assets.guess import guess_assets
from damlsec.drafting.harms import Harm, harmful_run
from damlsec.drafting.invariants.narrowing import Drafting, narrowed
from damlsec.drafting.invariants.steps import Needed, lines_of
from damlsec.drafting.invariants.strengthening import strengthened
from damlsec.drafting.powers.confirming import Confirming
from damlsec.drafting.powers.lines import Drafted, line_on
from damlsec.drafting.powers.scene import Scene
from damlsec.drafting.powers.search import powers_of
from damlsec.drafting.powers.spending import spendable
from damlsec.drafting.powers.trial import FAILURES, Trial
from damlsec.drafting.powers.work import Work
from damlsec.drafting.session import GuessingPlan
from damlsec.drafting.spelling.text import CannotSay, choice_of, name_of
from damlsec.drafting.templates import Signed, signed_of
from damlsec.drafting.versions import keeps_to
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Unknown, is_write, nodes
from damlsec.engine.eval.program import evaluating
from damlsec.engine.ledger.interfaces import closed
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.measures import all_symbols
from damlsec.engine.values.sequences import has_repeat
from damlsec.errors import BadInput, InternalError
from damlsec.lf.syntax import Name
from damlsec.lf.world import CREATE, Entry, World
from damlsec.parallel.mapping import Lost, Mapper, here
from spec_lang.parser import parse
from spec_lang.syntax import SpecError

NAME = "draft.spec"
_MAX_TARGETS_ON_A_LINE = 100
_Body = TypeVar("_Body")
_Bodies = tuple[str, ...]
"""The powers of one choice, as the text that follows their targets."""


@dataclass(frozen=True, slots=True)
class Withheld:
    """A power that was not drafted, since it would permit what looks like a bug."""

    harm: Harm
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Draft:
    """`lines` are the drafted declarations. The author's own `asset` and `waive` lines go with them."""

    lines: tuple[str, ...]
    withheld: Mapping[Entry, Withheld] = field(default_factory=dict)
    faults: tuple[str, ...] = ()
    """Bugs of ours that it met. The draft may then lack an asset, or have a power that it should withhold."""
    proofs: tuple[Proof, ...] = ()
    """Of the required claims about the choices that were hard to draft."""

    @cached_property
    def declarations(self) -> frozenset[str]:
        """As a checker quotes them, which is without their comments."""
        return frozenset(["\n".join(node.lines) for node in parse(NAME, self.spec.text)])

    @property
    def spec(self) -> SpecText:
        return SpecText(NAME, "\n\n".join(self.lines) + "\n")


class _Task(NamedTuple):
    entry: Entry
    assets: tuple[Asset, ...]
    asset_lines: tuple[str, ...]
    solvers: bool
    later: tuple[Drafted, ...] = ()
    """The powers of the choice's next version, if there is one."""


class _Choice(NamedTuple):
    powers: tuple[Drafted, ...] = ()
    closed: tuple[Name, ...] = ()
    harm: Harm | None = None
    fault: str | None = None
    needed: Needed = Needed()
    proofs: tuple[Proof, ...] = ()


@pool_cache
def _trial(plan: GuessingPlan, lines: tuple[str, ...]) -> Trial:
    bare = Trial(plan.session, Holders(plan.world, ()))
    drafted = [asset_line(bare.context(), bare.node(text)) for text in lines]
    own = [line for line in plan.authors.lines if isinstance(line, AssetLine)]
    return Trial(plan.session, Holders(plan.world, [*own, *drafted]))


def _to_close(summary: Summary) -> list[Name]:
    """The interfaces whose unknown implementations the choice may meet."""
    world = summary.world
    symbols = {each.origin for each in all_symbols((summary.success,))}
    return [name for name in world.interfaces if closed(world, name).data.origin in symbols]


def _is_waived(plan: GuessingPlan, name: str, summary: Summary) -> Bool:
    """The runs that the author waives, and those from a ledger that breaks the author's invariants."""
    claim = Claim(name, name, summary.entry, True, lambda _: True)
    waivers = [each for each in plan.usable(claim) if each.needs_grant]
    return not_(all_([formula_of(each, summary) for each in waivers]))


def _needs_closing(summary: Summary) -> bool:
    """Code that is not at hand may act, or a contract that is not at hand may be archived."""
    return any(
        type(n) is Unknown or (is_write(n) and n.contract.template is None) for n in nodes(summary.effects)
    )


def _draft_one(plan: GuessingPlan, task: _Task) -> Signed | _Choice | None:
    """A choice with no summary gets no power, and its claims then say why they are open."""
    trial, world = _trial(plan, task.asset_lines), plan.world
    if task.entry.choice == CREATE:
        return signed_of(trial, task.entry.template)
    found, work = _Choice(), Work()
    with suppress(*FAILURES):
        summary = plan.session.summary(task.entry)
        interfaces = _to_close(summary) if _needs_closing(summary) else []
        with naming("draft/"):
            assumed = [closed(world, name) for name in interfaces]
            is_kept = keeps_to(trial, summary, assumed, task.later)
            powers = task.later if is_kept else powers_of(trial, summary, assumed, work)
        found = _Choice(tuple(powers), tuple(interfaces))
    if not any(power.effects for power in found.powers):
        return found
    try:
        harm = harmful_run(plan.session, task.assets, task.entry, partial(_is_waived, plan), task.solvers)
    except InternalError as fault:
        return found._replace(fault=str(fault))
    found = found._replace(harm=harm)
    with suppress(*FAILURES, SpecError), naming("draft/"), evaluating(world):
        found = _under_invariants(plan, task, found, work)
    return _confirmed(plan, task, found, work) if work.was_hard or has_repeat(summary.actions) else found


def _confirmed(plan: GuessingPlan, task: _Task, found: _Choice, work: Work) -> _Choice:
    """A power that is withheld needs no proof, and one that rests on invariants has to wait for them."""
    if found.harm is not None or found.needed.invariants:
        return found
    trial, summary = _trial(plan, task.asset_lines), plan.session.summary(task.entry)
    assumed = [closed(plan.world, name) for name in found.closed]
    with suppress(*FAILURES), naming("draft/"):
        powers, proofs = Confirming(plan, task.asset_lines, trial, Scene(summary, assumed, work)).of(
            found.powers
        )
        return found._replace(powers=powers, proofs=proofs)
    return found


def _under_invariants(plan: GuessingPlan, task: _Task, found: _Choice, work: Work) -> _Choice:
    """A choice that was hard to draft is drafted again only if it looks like a bug."""
    first, summary = Drafting(found.powers, found.harm), plan.session.summary(task.entry)
    if not any(first.width) or (work.is_half_spent and found.harm is None):
        return found
    scene = Scene(summary, [closed(plan.world, name) for name in found.closed])

    def redraft(holds: Formula) -> Drafting:
        def allowed(name: str, run: Summary) -> Bool:
            return or_(_is_waived(plan, name, run), not_(holds(run)))

        harm = found.harm and harmful_run(plan.session, task.assets, task.entry, allowed, task.solvers)
        assumed = [*scene.assumed, scene.simplified(holds(summary))]
        trial = _trial(plan, task.asset_lines)
        return first if harm else Drafting(tuple(powers_of(trial, summary, assumed, work)))

    best, needed = narrowed(plan, scene, task.assets, first, redraft)
    return _Choice(best.powers, found.closed, best.harm, needed=needed)


def _for_the_authors(plan: GuessingPlan) -> Needed:
    with suppress(*FAILURES, BadInput), naming("draft/"), evaluating(plan.world):
        return strengthened(plan)
    return Needed()


def _guessed(plan: GuessingPlan) -> tuple[list[Asset], list[tuple[Holder, ...]]]:
    """The assets, and the holders of those that need a line of the draft."""
    own = plan.policy.holders.lines
    assets = guess_assets(plan.session, [line.holders[0] for line in own])
    taken, drafted = {holder.template for line in own for holder in line.holders}, []
    bare = Trial(plan.session, Holders(plan.world, ()))
    for asset in assets:
        holders = spendable(plan.session, asset_lines.holders_of(plan.world, asset))
        theirs = next((line for line in own if line.holders[0] == holders[0]), None)
        holders = (holders[0], *[each for each in holders[1:] if each.template not in taken])
        if theirs is None and holders[0].template not in taken:
            holders = asset_lines.with_unchecked(plan.session, holders)
        elif theirs is None or len(theirs.holders) > 1 or theirs.views or len(holders) == 1:
            continue
        drafted += [found for found in [_readable(bare, holders)] if found]
    return assets, drafted


def _readable(trial: Trial, holders: tuple[Holder, ...]) -> tuple[Holder, ...]:
    """Without the carriers, or altogether, if the checker would refuse the line."""
    for some in (holders, holders[:1]):
        try:
            asset_line(trial.context(), trial.node(asset_lines.text_of(trial.session.world, some)))
        except (CannotSay, SpecError):
            continue
        return some
    return ()


def _grouped(bodies: Mapping[str, _Body]) -> Iterator[tuple[str, _Body]]:
    """The names that have the same body, together."""
    groups: dict[_Body, list[str]] = {}
    for name, body in bodies.items():
        groups.setdefault(body, []).append(name)
    for body, names in groups.items():
        for start in range(0, len(names), _MAX_TARGETS_ON_A_LINE):
            yield ", ".join(names[start : start + _MAX_TARGETS_ON_A_LINE]), body


def _targets(world: World, choices: Mapping[Entry, _Bodies]) -> dict[str, _Bodies]:
    """One name serves the versions of a choice if they have the same powers."""
    found: dict[str, _Bodies] = {}
    for entry, powers in choices.items():
        versions = [entry._replace(template=each) for each in world.versions(entry.template)]
        others = [choices.get(each) for each in versions if each in world.entries(each.template)]
        is_alike = all(other == powers for other in others)
        found[choice_of(world, entry, one=not is_alike)] = powers
    return found


def _power_lines(world: World, choices: Mapping[Entry, _Bodies]) -> Iterator[str]:
    """Choices of one template with the same power share a line."""
    by_template: dict[str, dict[Entry, _Bodies]] = {}
    for entry, choice in choices.items():
        by_template.setdefault(world.lineage(entry.template), {})[entry] = choice
    for own in by_template.values():
        for targets, powers in _grouped(_targets(world, own)):
            yield from (line_on(targets, power) for power in powers)


def _shown_assets(
    world: World, drafted: Sequence[tuple[Holder, ...]], signed: Mapping[Name, Signed]
) -> set[Name]:
    """The interfaces that show an amount, and that nothing but drafted holders implements."""
    holders = [holder for each in drafted for holder in each if holder.template in signed]
    views = [(holder, view) for holder in holders for view in signed[holder.template].views]
    showing = {(holder.template, view.interface) for holder, view in views}
    return {
        view.interface
        for holder, view in views
        if any(starts(holder.amount, path) for path in view.numbers)
        and all(
            (world.versions(t)[-1], view.interface) in showing for t in world.implementations(view.interface)
        )
    }


def _lines(
    world: World, drafted: Sequence[tuple[Holder, ...]], signed: Mapping[Name, Signed]
) -> Iterator[str]:
    """The `asset` and `template` lines. A view that shows an asset goes with the asset."""
    shown = _shown_assets(world, drafted, signed)
    views = {
        name: [f"shown by {view.words(world)}" for view in each.views if view.interface in shown]
        for name, each in signed.items()
    }
    yield from (asset_lines.text_of(world, holders, views) for holders in drafted)
    bodies = {
        name_of(world, name): replace(each, views=tuple([v for v in each.views if v.interface not in shown]))
        for name, each in signed.items()
    }
    yield from (body.of(world, names) for names, body in _grouped(bodies))


def _draft_all(
    plan: GuessingPlan, tasks: Sequence[_Task], mapper: Mapper
) -> dict[Entry, Signed | _Choice | Lost]:
    """Later versions go first. A twin gets its later version's draft, unless that looks like a bug."""
    found: dict[Entry, Signed | _Choice | Lost] = {}
    later = {task.entry: later_versions(plan.world, task.entry) for task in tasks}
    has_exceptions = any(each.switch is None for each in plan.assumptions.values())

    def harmless(entry: Entry) -> _Choice | None:
        choice = found.get(entry)
        return choice if isinstance(choice, _Choice) and choice.harm is None else None

    for age in sorted(set(map(len, later.values()))):
        pending = []
        for task in [each for each in tasks if len(later[each.entry]) == age]:
            model = harmless(later[task.entry][0]) if age else None
            if model and task.entry in plan.session.twins and not has_exceptions:
                found[task.entry] = model
            else:
                pending.append(task._replace(later=model.powers if model else ()))
        drafts = mapper(plan, _draft_one, pending, "Drafting")
        found.update(zip([task.entry for task in pending], drafts, strict=True))
    return {task.entry: found[task.entry] for task in tasks}


def draft_policy(plan: GuessingPlan, mapper: Mapper = here, *, solvers: bool = True) -> Draft:
    """For the choices in scope. It builds on the author's `asset`, `waive` and `closed` lines."""
    world = plan.world
    assets, drafted = _guessed(plan)
    texts = tuple([asset_lines.text_of(world, holders) for holders in drafted])
    roots = dict.fromkeys([world.versions(entry.template)[-1] for entry in plan.entries])
    entries = [
        *[Entry(name, CREATE) for name in roots],
        *[each for each in plan.entries if each.choice != CREATE],
    ]
    found = _draft_all(plan, [_Task(entry, tuple(assets), texts, solvers) for entry in entries], mapper)
    signed = {entry.template: each for entry, each in found.items() if isinstance(each, Signed)}
    choices = {entry: each for entry, each in found.items() if isinstance(each, _Choice)}
    trial = _trial(plan, texts)
    bodies = {entry: tuple([trial.body(p, entry) for p in each.powers]) for entry, each in choices.items()}
    harmless = {entry: () if each.harm else bodies[entry] for entry, each in choices.items()}
    granted = {each.text for each in plan.authors.assumptions}
    closing = [f"closed {name_of(world, name)}" for each in choices.values() for name in each.closed]
    needed = Needed.together([*[each.needed for each in choices.values()], _for_the_authors(plan)])
    closing += [f"closed {name_of(world, name)}" for name in needed.closed]
    return Draft(
        (
            *_lines(world, drafted, signed),
            *sorted(set(closing) - granted),
            *lines_of(world, needed.invariants, [rule.name for rule in plan.authors.rules]),
            *_power_lines(world, harmless),
        ),
        {
            entry: Withheld(
                each.harm, tuple([line_on(choice_of(world, entry), body) for body in bodies[entry]])
            )
            for entry, each in choices.items()
            if each.harm is not None
        },
        (*map(str, plan.session.faults.values()), *[each.fault for each in choices.values() if each.fault]),
        tuple([proof for each in choices.values() for proof in each.proofs]),
    )
