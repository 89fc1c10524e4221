"""Which fields of different templates stand for the same thing, going by what the choices do with them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import cast

from certs.pools import pool_cache
from certs.terms import EQ, Bool, Term, conjuncts, not_, subterms
from damlsec.drafting.assets.flows import Flow, Place
from damlsec.drafting.assets.profiles import Survey
from damlsec.engine.values import measures


def _equations(flow: Flow) -> Iterator[Term]:
    """The equalities of two inputs that success needs, those for each item of a list too."""
    needed = list(conjuncts(flow.summary.ok))
    for term in subterms((flow.summary.ok,)):
        if meaning := measures.definition(term):
            needed += [
                each
                for body in meaning.bodies
                if measures.is_bool(body)
                for each in conjuncts(not_(cast(Bool, body)))
            ]
    return (term for term in needed if isinstance(term, Term) and term.op is EQ and len(term.args) == 2)


class Links:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._equated: dict[Place, set[Place]] = defaultdict(set)
        for flow in survey.flows:
            self._read(flow)

    def _read(self, flow: Flow) -> None:
        """Two fields that must each equal one argument are equal too."""
        alike: dict[Term, set[Term]] = {}
        for equation in _equations(flow):
            joined = set(equation.args).union(*[alike.get(side, ()) for side in equation.args])
            alike |= dict.fromkeys(joined, joined)
        for term, others in alike.items():
            for place in self._survey.origins.places(term):
                self._equated[place] |= self._survey.origins.sources(others - {term})

    def are_equated(self, a: Place, b: Place) -> bool:
        """Whether some choice succeeds only if they are equal."""
        return b in self._equated[a]

    def are_copies(self, a: Place, b: Place) -> bool:
        """Whether a choice makes one as a copy of the other, in another template."""
        return a[0] != b[0] and any(
            source in made.copies.get(path, ())
            for (name, path), source in ((a, b), (b, a))
            for _, made in self._survey.creations[name]
        )


links_of = pool_cache(Links)
