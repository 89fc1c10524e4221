"""Terms that have a plainer name than their parts would give them."""

from __future__ import annotations

from collections.abc import Iterator

from certs.terms import Int, Term, subterms
from damlsec.claims.specs.runs import set_of
from damlsec.claims.specs.types import head
from damlsec.drafting.spelling.places import Places, is_named
from damlsec.drafting.spelling.text import Text, label, text
from damlsec.engine.values import maps, measures
from damlsec.engine.values.data import Record, Segments
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.origins import Aspect, origin_of
from damlsec.engine.values.sequences import flat_map, leaves, length


def _field(items: Segments, name: str) -> Segments:
    return flat_map(items, lambda item: (item[name],))


def _lists_under(places: Places, measure: Term, kind: measures.Kind) -> Iterator[tuple[str, Segments]]:
    """The input list that a measure with an inner search runs through, and each field of its items."""
    if (meaning := measures.definition(measure)) is None or meaning.kind is not kind:
        return
    size = measure.args[kind is not measures.Kind.SUM]
    if not isinstance(size, Term) or not is_named(size) or origin_of(size).aspect is not Aspect.LENGTH:
        return
    if not any(map(measures.definition, subterms(meaning.bodies))):
        return
    if head((place := places.of(size)).type) == "LIST":
        items = places.input(place.type, origin_of(size).asking(Aspect.VALUE), size.args).items
        yield place.words, items
        item = next(leaves(items))
        if type(item) is Record:
            for name in item.layout.labels:
                yield f"[each.{label(name)} for each in {place.words}]", _field(items, name)


def _counts(items: Segments) -> list[Int]:
    """The ways in which code counts the different items."""
    firsts = maps.first_occurrences(items, equal)
    return [length(maps.unsorted_entries(set_of(items))), length(firsts)]


def count_of_different(places: Places, term: Term) -> Text | None:
    for words, items in _lists_under(places, term, measures.Kind.SUM):
        if any(term is each for each in _counts(items)):
            return text(f"count(set({words}))")
    return None


def has_no_repeats(places: Places, negated: Term) -> Text | None:
    """The words for the opposite of a search, if that looks for a repeat."""
    for words, items in _lists_under(places, negated, measures.Kind.ANY):
        if maps.has_duplicate(items, equal) is negated:
            return text(f"distinct({words})")
    return None
