"""The guessed assets as `asset` lines, with the fields that can be proved not to matter left unchecked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from certs.terms import Bool
from damlsec.claims.assets import Asset, Holder
from damlsec.claims.paths import Path, show_path
from damlsec.claims.policy import unchecked
from damlsec.claims.policy.asset_lines import embedded
from damlsec.claims.policy.counting import Counting, slot_types, starts
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import AssetLine
from damlsec.drafting.session import GuessingSession
from damlsec.drafting.spelling.text import label, name_of, place
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import CREATE, Entry, World
from damlsec.prover.induction.goals import Goal
from damlsec.prover.induction.turns import is_provable

_STEPS = 100_000


def _as_carrier(world: World, first: Holder, holder: Holder) -> Holder:
    """A carrier that has a whole payload of the first holder is counted as that is."""
    inner = holder.amount[: len(holder.amount) - len(first.amount)]
    prefixes = (
        [inner]
        if first.amount
        else [slot[:n] for slot in slot_types(world, TCon(holder.template)) for n in (1, 2)]
    )
    for prefix in dict.fromkeys(filter(None, prefixes)):
        type_: object = TCon(holder.template)
        for name in prefix:
            type_ = dict(world.members(type_)).get(name) if isinstance(type_, TCon) else None
        if (
            type_ == TCon(first.template)
            and (found := embedded(first, holder.template, prefix)).amount == holder.amount
        ):
            return found
    return holder


def holders_of(world: World, asset: Asset) -> tuple[Holder, ...]:
    first = replace(asset.holders[0], template=world.versions(asset.holders[0].template)[-1], inner=())
    return (first, *[_as_carrier(world, first, holder) for holder in asset.holders[1:]])


def _parts(holder: Holder) -> str:
    parts = {
        "less": [holder.paid_out] if holder.paid_out else [],
        "plus": holder.added,
        "issued by": holder.issuers,
        "owned by": [holder.owner] if holder.owner else [],
        "per": [slot for slot in holder.instrument if isinstance(slot, tuple)],
    }
    return "".join([f" {word} {', '.join(map(_path, paths))}" for word, paths in parts.items() if paths])


def _path(path: Path) -> str:
    return show_path(tuple(map(label, path)))


def text_of(world: World, holders: Sequence[Holder], views: Mapping[Name, Sequence[str]] = {}) -> str:
    """`views` has the `shown by` parts of each template. May raise `CannotSay`."""
    lines: list[str] = []
    for holder in holders:
        is_inside = bool(holder.inner)
        name = show_path((name_of(world, holder.template), *map(label, holder.inner or holder.amount)))
        lines.append(f"{'also held in' if lines else 'asset'} {name}{'' if is_inside else _parts(holder)}")
        lines += views.get(holder.template, ())
    if holders[0].unchecked:
        lines.append(f"unchecked {', '.join(map(place, holders[0].unchecked))}")
    return "\n  ".join(lines)


def _with_unchecked(holders: Sequence[Holder], paths: Sequence[Path]) -> tuple[Holder, ...]:
    first = replace(holders[0], unchecked=tuple(paths))
    return (first, *[embedded(first, h.template, h.inner) if h.inner else h for h in holders[1:]])


def _affect_nothing(session: GuessingSession, holders: tuple[Holder, ...]) -> bool:
    world, counted = session.world, Holders(session.world, [AssetLine("", "", holders, ())])
    templates = {version for holder in holders for version in world.versions(holder.template)}

    def holds(entry: Entry) -> bool:
        summary = session.summary(entry)
        with naming("trial/"), evaluating(world):
            goal: Bool = summary.success is False or unchecked.affect_nothing(counted, summary)
        return goal is True or is_provable(Goal(goal, summary.success), _STEPS)

    try:
        return all(map(holds, [*[Entry(name, CREATE) for name in sorted(templates)], *session.entries]))
    except Unsupported:
        return False


def _rewritten(session: GuessingSession, holder: Holder) -> list[Path]:
    """The slots that some choice sets anew or merges away while it replaces a holding."""
    counting = Counting(session.world, holder)
    counted = [*counting.instrument, *counting.amount_slots, *counting.slots_at(holder.owner or ("",))]
    flows = [flow for flow in session.flows.values() if holder.template in flow.consumed]
    remade = [made for flow in flows for made in flow.creations if made.template == holder.template]
    changed = {path for made in remade for path in made.values if made.values[path] and path in made.others}
    return [
        slot for slot in counting.kind_slots if slot not in counted and any(starts(p, slot) for p in changed)
    ]


def with_unchecked(session: GuessingSession, holders: tuple[Holder, ...]) -> tuple[Holder, ...]:
    """Only lists of parties are tried. A reader may care about any other field, even if no code does."""
    counting = Counting(session.world, holders[0])
    parties = {
        leaf.field
        for leaf in session.origins.leaves(holders[0].template)
        if leaf.kind == "PARTY" and not leaf.is_single
    }
    kept: list[Path] = []
    for slot in _rewritten(session, holders[0]):
        is_list = getattr(counting.types[slot], "name", "") in ("LIST", "GENMAP")
        if slot in parties and is_list and _affect_nothing(session, _with_unchecked(holders, [*kept, slot])):
            kept.append(slot)
    return _with_unchecked(holders, kept)
