"""A symbolic value at one input: what is left of it once its inputs are constants.

Measures are unrolled by their definitions. What remains are the symbols that over-approximate.
"""

from certs.terms import APP, TEXT, Term, all_, any_, conjuncts, ite, rebuild, subterms, weighted
from damlsec.engine.values import measures
from damlsec.engine.values.data import Lazy, List, Map, Node, Order, Repeat, When, embed
from damlsec.engine.values.measures import Kind
from damlsec.engine.values.merging import when
from damlsec.engine.values.rewriting import body_at, parts
from damlsec.engine.values.sequences import shuffled
from damlsec.prover.smt.models import Model, default_value


class Instance:
    """Symbols whose names start with `prefix` are inputs. Those left unbound take their defaults."""

    def __init__(self, prefix):
        self.prefix, self._inputs, self._done = prefix, {}, {}

    def bind(self, symbolic, concrete):
        """Give the leaves of an arbitrary value those of a concrete one. A text's value is its term."""
        if isinstance(symbolic, Term):
            self._inputs[symbolic.data, symbolic.args] = embed(concrete)
        elif isinstance(symbolic, List):
            self._bind_items(symbolic.items, concrete.items)
        elif isinstance(symbolic, Map):
            self._bind_items(symbolic.writes, concrete.writes)
        elif isinstance(symbolic, Node | tuple) and concrete is not None:
            pairs = (
                (symbolic, concrete) if isinstance(symbolic, tuple) else (parts(symbolic), parts(concrete))
            )
            for part, known in zip(*pairs, strict=True):
                if known is not None:
                    self.bind(part, known)

    def _bind_items(self, slots, items):
        if isinstance(slots[0], Repeat):
            self.bind(slots[0].hi, len(items))
            for position, item in enumerate(items):
                self.bind(body_at(slots[0], position)[0], item)
            return
        for slot, item in zip(slots[: len(items)], items, strict=True):
            for flag in conjuncts(slot.guard):
                self.bind(flag, True)
            self.bind(slot.items[0], item)

    def term(self, term):
        if not isinstance(term, Term):
            return term
        if term not in self._done:
            result = rebuild(term, [self.term(arg) for arg in term.args])
            if term.op is APP and term.data.name.startswith(self.prefix):
                result = self._input(result)
            elif term.op is APP and (meaning := measures.definition(result)):
                result = self._unrolled(result, meaning)
            self._done[term] = result
        return self._done[term]

    def settled(self, formula):
        """True or False if only texts are left in a formula, else the formula."""
        terms = list(subterms([formula]))
        if any(term.op is APP and term is not embed("") for term in terms):
            return formula
        strings = sorted(term.data for term in terms if term.op is TEXT)
        return Model(texts={string: place for place, string in enumerate(strings, 1)})(formula)

    def _input(self, term):
        """An operand may still be symbolic, such as an index that is not known."""
        result = default_value(term.data)
        for (function, args), value in self._inputs.items():
            if function is term.data:
                here = all_([measures.same(a, b) for a, b in zip(args, term.args, strict=True)])
                result = any_([result, all_([here, value])]) if term.is_bool else ite(here, value, result)
        return result

    def _unrolled(self, term, meaning):
        counts = meaning.kind in (Kind.SUM, Kind.STATE)
        lo, hi = (0, term.args[0]) if counts else term.args[:2]
        if isinstance(lo, Term) or isinstance(hi, Term) or hi - lo > 1000:
            return term
        if meaning.kind is Kind.STATE:
            which = measures.states_at(term, hi).index(term)
            if hi > 0:
                return self.term(measures.bodies_at(term, hi - 1)[which])
            return measures.same(term.args[1 + which], 1) if term.is_bool else term.args[1 + which]
        bodies = [(position, self.term(measures.bodies_at(term, position)[0])) for position in range(lo, hi)]
        if meaning.kind is Kind.SUM:
            return weighted([(body, 1) for _, body in bodies])
        if meaning.kind is Kind.ANY:
            return any_([body for _, body in bodies])
        found = lo
        for position, body in reversed(bodies) if meaning.kind is Kind.FIRST else bodies:
            found = ite(body, position, found)
        return found

    def value(self, value):
        if isinstance(value, tuple):
            return tuple([each for part in value for each in self._segments(part)])
        if isinstance(value, Node) and not isinstance(value, Lazy):
            return type(value)(*map(self.value, parts(value)))
        return self.term(value)

    def _segments(self, item):
        if isinstance(item, When):
            guard = self.term(item.guard)
            return () if guard is False else when(guard, self.value(item.items))
        if not isinstance(item, Repeat):
            return (self.value(item),)
        lo, hi = self.term(item.lo), self.term(item.hi)
        if isinstance(lo, Term) or isinstance(hi, Term):
            return (Repeat(item.index, lo, hi, self.value(item.body), item.order),)
        positions = range(lo, hi)[:: -1 if item.order == Order.DESCENDING else 1]
        items = tuple([each for position in positions for each in self.value(body_at(item, position))])
        return shuffled(items) if item.order == Order.UNKNOWN else items
