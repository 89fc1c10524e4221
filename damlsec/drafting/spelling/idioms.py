"""Terms that have a plainer name than their parts would give them."""

from __future__ import annotations

from certs.terms import Term, subterms
from damlsec.claims.specs.runs import set_of
from damlsec.claims.specs.types import head
from damlsec.drafting.spelling.places import Places, is_named
from damlsec.drafting.spelling.text import Text, text
from damlsec.engine.values import maps, measures
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.origins import Aspect, origin_of
from damlsec.engine.values.sequences import length


def _list_under(places: Places, measure: Term, kind: measures.Kind) -> tuple[str, Segments] | None:
    """The words and the items of the input list that a measure of this kind runs through."""
    if (meaning := measures.definition(measure)) is None or meaning.kind is not kind:
        return None
    size = measure.args[kind is not measures.Kind.SUM]
    if not isinstance(size, Term) or not is_named(size) or origin_of(size).aspect is not Aspect.LENGTH:
        return None
    if not any(measures.definition(each) for each in subterms(meaning.bodies)):
        return None
    place = places.of(size)
    if head(place.type) != "LIST":
        return None
    return place.words, places.input(place.type, origin_of(size).asking(Aspect.VALUE), size.args).items


def count_of_different(places: Places, term: Term) -> Text | None:
    found = _list_under(places, term, measures.Kind.SUM)
    if found is None:
        return None
    words, items = found
    counts = length(maps.unsorted_entries(set_of(items))), length(maps.first_occurrences(items, equal))
    return text(f"count(set({words}))") if any(term is each for each in counts) else None


def has_no_repeats(places: Places, negated: Term) -> Text | None:
    """The words for the opposite of a search, if that looks for a repeat."""
    found = _list_under(places, negated, measures.Kind.ANY)
    is_so = found is not None and maps.has_duplicate(found[1], equal) is negated
    return text(f"distinct({found[0]})") if found and is_so else None
