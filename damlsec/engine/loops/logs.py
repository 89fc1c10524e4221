"""The items so far of a list or a map that a loop reads while it adds to it.

What a round adds may depend on what the earlier ones added. So fresh symbols name it, as functions of
the round. The step reads those of the earlier rounds, and each round that succeeds defines its own.
"""

from __future__ import annotations

from certs.terms import Bool, Int, all_, and_, iff, implies
from damlsec.engine.loops.closed_forms import Span
from damlsec.engine.loops.shapes import Growing, Logged, Shape, arbitrary_of, stands_for
from damlsec.engine.values.data import Erased, Optional, Repeat, Segments, When
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.merging import slots, when
from damlsec.engine.values.rewriting import body_at
from damlsec.engine.values.sequences import has_repeat, opposite, repeat_of

Ends = tuple[Segments, Segments]
"""What a round adds before and after the items so far."""


def logged(shape: Growing, ends: Ends | None) -> Shape:
    """The shape with a log, if the round adds a fixed few items to one end."""
    if ends is None or bool(ends[0]) == bool(ends[1]) or has_repeat(ends[0] + ends[1]):
        return shape

    def named(guard: Bool, item: Erased) -> Segments:
        name = arbitrary_of(shape.item)
        if shape.is_map and item[1].present is True:
            name = name[0], Optional(True, name[1].value)
        return when(guard is True or fresh("added", is_bool=True), (name,))

    added = slots(ends[0] + ends[1])
    log = repeat_of(0, 0, lambda _: tuple([segment for slot in added for segment in named(*slot)]))
    return Logged(shape, log[0], bool(ends[0])) if log else shape


def fits(shape: Logged, ends: Ends | None) -> bool:
    """Whether the log can have what the round adds, whatever its constants."""
    if ends is None or ends[shape.in_front] or has_repeat(ends[0] + ends[1]):
        return False
    names, added = slots(shape.log.body), slots(ends[0] + ends[1])
    return len(names) == len(added) and all(
        (is_there is not True or guard is True)
        and (not shape.plain.is_map or name[1].present is not True or item[1].present is True)
        for (is_there, name), (guard, item) in zip(names, added, strict=True)
    )


def so_far(shape: Logged, initial: Segments, span: Span) -> Erased:
    """The items before the round at the span's index, as one segment."""
    order = opposite(span.order) if shape.in_front else span.order
    earlier = Repeat(shape.log.index, *span.earlier, shape.log.body, order)
    if not initial:
        return earlier
    return When(True, (earlier, *initial) if shape.in_front else (*initial, earlier))


def has_round(shape: Logged, ends: Ends, position: Int) -> Bool:
    """That the log has, at a position, what a round adds."""
    pairs = zip(slots(body_at(shape.log, position)), slots(ends[0] + ends[1]), strict=True)
    return all_(
        [
            and_(iff(is_there, guard), implies(guard, stands_for(shape.plain.item, name, item)))
            for (is_there, name), (guard, item) in pairs
        ]
    )
