"""Reading an `asset` line. It says how to count, and permits nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from damlsec.claims.assets import Holder
from damlsec.claims.paths import NUMBERS, Path, leaves_for, show_path
from damlsec.claims.policy.counting import Counting, counts_by
from damlsec.claims.policy.lines import AssetLine, View
from damlsec.claims.policy.template_lines import place_in, view_of
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.names import Names
from damlsec.claims.specs.places import among, label_in, record_fields, words_of
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import World
from spec_lang.syntax import Node

_OF_PLACES = ("less", "plus", "issuers", "owner", "per")


def _holder(world: World, template: Name, words: Path, name: Node, parts: Sequence[Node]) -> Holder:
    named = [words_of(place) for part in parts if part.kind in _OF_PLACES for place in part.parts]
    leaves = leaves_for(world, template, *map(show_path, [words, *named]))
    numbers = [leaf.path for leaf in leaves if leaf.kind in NUMBERS]
    parties = [leaf.path for leaf in leaves if leaf.kind == "PARTY"]
    amount = among(numbers, words, name, f"a number of {template}") if words else ()
    flags = [leaf.path for leaf in leaves if leaf.kind == "BOOL" and leaf.path[:-1] == amount[:-1]]
    key = [(*amount[:-1], "key")] if Counting(world, Holder(template, amount)).table else []
    allowed = {
        "less": (numbers + flags if amount else [], "a number, or a flag beside the amount,"),
        "plus": (numbers if amount else [], "a number beside the amount"),
        "issuers": (parties, "a party"),
        "owner": (parties, "a party"),
        "per": (record_fields(leaves) + key, "a field"),
    }
    found: dict[str, tuple[Path, ...]] = {}
    for part in parts:
        if part.kind in found:
            raise part.error("this is given twice")
        if part.kind in allowed:
            paths, what = allowed[part.kind]
            found[part.kind] = tuple(
                [among(paths, words_of(p), p, f"{what} of {template}") for p in part.parts]
            )
    return Holder(
        template,
        amount,
        issuers=found.get("issuers", ()),
        owner=found.get("owner", (None,))[0],
        instrument=found.get("per", ()),
        paid_out=found.get("less", (None,))[0],
        added=found.get("plus", ()),
    )


def embedded(first: Holder, template: Name, inner: Path) -> Holder:
    """The holder that has a whole payload of `first` at a field."""

    def inside(paths: Sequence[object]) -> tuple[Path, ...]:
        return tuple([(*inner, *path) for path in paths if isinstance(path, tuple) and path])

    return Holder(
        template,
        next(iter(inside([first.amount])), ()),
        issuers=inside(first.issuers),
        owner=next(iter(inside([first.owner])), None),
        instrument=inside(first.instrument),
        paid_out=next(iter(inside([first.paid_out])), None),
        added=inside(first.added),
        unchecked=inside(first.unchecked),
        inner=inner,
    )


def _field_of_type(world: World, template: Name, words: Path, wanted: Name, node: Node) -> Path | None:
    """The field that the words name, if it holds a payload of the template `wanted`."""
    path, type_ = list[str](), TCon(template)
    for word in words:
        members = dict(world.members(type_)) if world.data_type(type_.name).kind == "record" else {}
        label = label_in(members, word, node)
        if label is None or not isinstance(member := members[label], TCon):
            return None
        path, type_ = [*path, label], member
    return tuple(path) if path and type_.name == wanted else None


def _named(names: Names, name: Node) -> tuple[Name, Path]:
    versions, words = names.template(name)
    return names.world.versions(versions[-1])[-1], words


def _carrier(names: Names, first: Holder, name: Node, parts: Sequence[Node]) -> Holder:
    template, words = _named(names, name)
    inner = _field_of_type(names.world, template, words, first.template, name)
    if inner is not None:
        if extra := [part for part in parts if part.kind not in ("shown", "unchecked")]:
            raise extra[0].error(f"this holds a whole {first.template}, so it is counted as that is")
        return embedded(first, template, inner)
    holder = _holder(names.world, template, words, name, parts)
    ours, theirs = Counting(names.world, holder), Counting(names.world, first)
    if [ours.types[slot] for slot in ours.instrument] != [theirs.types[slot] for slot in theirs.instrument]:
        raise name.error(f"its `issued by` and `per` must match those of {first.template}, type by type")
    if len(holder.issuers) != len(first.issuers) or len(holder.instrument) != len(first.instrument):
        raise name.error(f"it must have as many issuers and `per` fields as {first.template}")
    return holder


def _with_unchecked(names: Names, holder: Holder, parts: Sequence[Node]) -> Holder:
    paths = []
    for place in [place for part in parts if part.kind == "unchecked" for place in part.parts]:
        path = place_in(names, TCon(holder.template), place)[0]
        if counts_by(holder, path):
            raise place.error("the line counts by this field, so it cannot be unchecked")
        paths.append(path)
    return replace(holder, unchecked=tuple(sorted(set(paths))))


def asset_line(context: Context, node: Node) -> AssetLine:
    """Each `also held in` starts another holder's parts. `unchecked` is the first's, wherever it stands."""
    names, (name, *parts) = context.names, node.parts
    groups: list[tuple[Node, list[Node]]] = [(name, [])]
    for part in parts:
        if part.kind == "also":
            groups.append((part.parts[0], []))
        else:
            groups[-1][1].append(part)
    first = _holder(names.world, *_named(names, name), name, groups[0][1])
    holders = [replace(_with_unchecked(names, first, parts), inner=())]
    for word, own in groups[1:]:
        holders.append(_carrier(names, holders[0], word, own))
        if holders[-1].template in [holder.template for holder in holders[:-1]]:
            raise word.error("this template is in the line twice")
    views: list[View] = []
    for holder, (_, own) in zip(holders, groups, strict=True):
        views += [view_of(context, holder.template, part) for part in own if part.kind == "shown"]
    key = f"asset {context.reader.digests.of(holders, views)}"
    return AssetLine("\n".join(node.lines), key, tuple(holders), tuple(views))
