"""The expression that names an input symbol, such as `arg.token.owner`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from certs.pools import pool_cache
from certs.terms import APP, ITE, Int, Term, subterms
from damlsec.claims.specs.core import is_library
from damlsec.claims.specs.types import INT, TEXT, TIME, args, head
from damlsec.drafting.spelling.shapes import native_behind
from damlsec.drafting.spelling.text import CannotSay, Level, Text, is_variable, label, name_of, text
from damlsec.engine.commands.summary import Summary, self_id
from damlsec.engine.values import measures
from damlsec.engine.values.data import Erased
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.inputs import PARTIES, Inputs
from damlsec.engine.values.origins import Aspect, Content, Item, Member, Origin, Source, Step, origin_of
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Name, TBuiltin, TCon, TStruct, Type
from damlsec.lf.world import CREATE, World

_ENTRY = {"key": "_1", "value": "_2"}
_MEASURED = (measures.Kind.STATE, measures.Kind.FIRST, measures.Kind.LAST)
_SET = "DA.Set.Types:Set"


class Place(NamedTuple):
    """`path` leaves out Optionals and the items of lists, as a list of parties may. `whole` is the record
    that the place is a field of."""

    words: str
    type: Type
    path: str = ""
    whole: Place | None = None


@dataclass(frozen=True, slots=True)
class Loop:
    """`index` is a symbol that stands for any round. `items` is None unless it goes through one whole list.

    The variable is then the index itself, and `span` gives the words for its range.
    """

    index: Term
    lo: Int
    hi: Int
    variable: str
    items: Place | None
    span: Callable[[], str] = field(compare=False)

    @property
    def collection(self) -> str:
        return self.span() if self.items is None else _listed(self.items).words

    @property
    def position(self) -> str:
        """The word for the index. `Places.with_positions` binds it."""
        return self.variable if self.items is None else f"{self.variable}_at"

    @property
    def source(self) -> str:
        """As it follows `for`."""
        return f"{self.variable} in {self.collection}"


@pool_cache
def _newest_by_lineage(world: World) -> dict[str, Name]:
    return {world.lineage(name): name for name in world.templates}


@pool_cache
def _input(world: World, numbered: bool, type_: Type, origin: Origin, operands: tuple[Int, ...]) -> Erased:
    inputs = Inputs(world, None, may_be_local=origin.source is Source.VIEW, numbered=numbered)
    return inputs.value(type_, origin, operands)


def _listed(items: Place) -> Place:
    """A set is listed by its members, and not by the pairs of its map."""
    return items.whole if items.whole and is_library(items.whole.type, _SET) else items


def _is_value(step: object) -> bool:
    """Whether it leads from a map's entry to its value."""
    return isinstance(step, Member) and step.label == "value"


def is_named(term: Term) -> bool:
    """Whether it is a part of an input, or of a list or an Optional that a function on text gives."""
    if term.op is not APP:
        return False
    origin = origin_of(term)
    if origin.source is Source.BUILT_IN:
        return bool(origin.path) or origin.aspect is not Aspect.VALUE
    return origin.source in (Source.ARGUMENT, Source.PAYLOAD, Source.VIEW, Source.NOW)


def is_of_root(term: Int) -> bool:
    """Whether it is a part of the contract whose choice is exercised."""
    return isinstance(term, Term) and origin_of(term).source is Source.PAYLOAD and term.args[0] is self_id()


def _goes_through_a_position(term: Term) -> bool:
    """Whether it lies in, say, the first item of a list, which tells a reader little."""
    return any(
        not isinstance(arg, Term) or (is_named(arg) and _goes_through_a_position(arg)) for arg in term.args
    )


def rank(term: Int) -> tuple[int, int]:
    """Of terms that are equal, the least tells a reader most: the contract's own, then a constant, then the
    argument, then other contracts."""
    if not isinstance(term, Term):
        return 1, 0
    if not is_named(term):
        return (9 if term.args else 1), term.key
    if _goes_through_a_position(term) or origin_of(term).source is Source.BUILT_IN:
        return 8, term.key
    if origin_of(term).source is Source.VIEW:
        return 5, term.key
    if origin_of(term).source is not Source.PAYLOAD:
        return 2, term.key
    return (0 if is_of_root(term) else 3 if is_of_root(term.args[0]) else 4), term.key


def _path_in_item(term: Int, loop: Loop) -> tuple[Step, ...] | None:
    """None unless the term is a part of the item that a loop is at."""
    if not isinstance(term, Term) or not isinstance(loop.hi, Term) or not (loop.items and is_named(term)):
        return None
    own, whole = origin_of(term), origin_of(loop.hi)
    if own.root != whole.root or term.args != (*loop.hi.args, loop.index) or own.aspect is not Aspect.VALUE:
        return None
    return own.path[len(whole.path) + 1 :] if own.path[: len(whole.path)] == whole.path else None


def is_in_key(term: Int, loop: Loop) -> bool:
    """Whether it is the key of the entry that a loop over a map is at, or a field of that."""
    path = _path_in_item(term, loop) or ()
    labels = [step.label for step in path if isinstance(step, Member)]
    return len(labels) == len(path) and labels[:1] == ["key"]


def is_member(term: Int, loop: Loop) -> bool:
    """Whether it is the item that a loop is at, or that entry's key."""
    if (path := _path_in_item(term, loop)) is None or not isinstance(term, Term):
        return False
    return not path or (len(path) == 1 and origin_of(term).is_distinct and is_in_key(term, loop))


@dataclass
class Places:
    """`key_of` gives the key that a search of a map looks for, as an expression of the key's type.

    `scalar` gives the words for any other scalar, `measured` those for a fold or a search, and `found` those
    for the item that a search of a list finds.
    """

    summary: Summary
    key_of: Callable[[Term, Type], Text]
    scalar: Callable[[Int, Type], Text]
    measured: Callable[[Term], Place]
    found: Callable[[Term, Place], str | None]
    depth_of: Callable[[Int], Int] = lambda term: term
    """For the depth of a recursion, an equal term that may have words. Otherwise the term itself."""
    new_ids: dict[int, Callable[[], Place]] = field(default_factory=dict)
    """The contracts that the run makes. Only effects speak of them."""
    new_ids_have_words: bool = True
    ids: dict[Term, Place] = field(default_factory=dict)
    """The variables of `uses`."""
    _loops: dict[tuple[Int, Int, tuple[Term, ...]], Loop] = field(default_factory=dict)
    _by_index: dict[Term, Loop] = field(default_factory=dict)

    @property
    def world(self) -> World:
        return self.summary.world

    @cached_property
    def _bare(self) -> dict[str, str]:
        """The fields that a template's line can name with no `this`."""
        entry = self.summary.entry
        members = self.world.members(TCon(entry.template)) if entry.choice == CREATE else ()
        return {name: demangle(name) for name, _ in members if is_variable(demangle(name))}

    def template_by(self, lineage: str) -> Name:
        return _newest_by_lineage(self.world)[lineage]

    def input(self, type_: Type, origin: Origin, operands: tuple[Int, ...]) -> Erased:
        """The value that the engine gives to a part of an input."""
        is_stored = origin.source is Source.PAYLOAD
        numbered = is_stored and len(self.world.versions(self.template_by(origin.subject))) > 1
        return _input(self.world, numbered, type_, origin, operands)

    def loop(self, lo: Int, hi: Int, around: tuple[Loop, ...]) -> Loop:
        """Loops over one list share their index, so what one says of an item is true in the others."""
        key = (lo, hi, tuple([each.index for each in around]))
        if key not in self._loops:
            items = self._list_of(lo, self.depth_of(hi))
            name = self._variable(items, [each.variable for each in around])
            span = partial(self._range, lo, hi)
            self._loops[key] = loop = Loop(fresh("round", lo=0), lo, hi, name, items, span)
            self._by_index[loop.index] = loop
        return self._loops[key]

    def _range(self, lo: Int, hi: Int) -> str:
        ends = (hi,) if lo == 0 else (lo, hi)
        return f"range({', '.join([self.scalar(end, INT).words for end in ends])})"

    def around(self, term: Int) -> tuple[Loop, ...]:
        """The loops whose indices a term mentions."""
        mentioned = set(subterms((term,)))
        return tuple([loop for index, loop in self._by_index.items() if index in mentioned])

    def with_positions(self, words: str) -> str:
        """A whole expression or effect, in which each loop whose index is mentioned binds that too."""
        for loop in self._loops.values():
            if loop.items is not None and loop.position in words:
                binder = rf"(?<![\w.']){re.escape(loop.source)}(?![\w']|\.\w)"
                pairs = f"({loop.position}, {loop.variable}) in indexed({loop.collection})"
                words = re.sub(binder, pairs.replace("\\", "\\\\"), words)
        return words

    def names(self, term: Term) -> bool:
        """Whether `of` is what spells it."""
        if (meaning := measures.definition(term)) is not None:
            return meaning.kind in _MEASURED
        return is_named(term) or term in self._by_index or self.depth_of(term) is not term

    def _list_of(self, lo: Int, hi: Int) -> Place | None:
        if lo != 0 or not isinstance(hi, Term) or origin_of(hi).aspect is not Aspect.LENGTH:
            return None
        try:
            return self.of(hi)
        except CannotSay:
            return None

    def _variable(self, items: Place | None, taken: list[str]) -> str:
        word = _listed(items).words.rpartition(".")[2] if items else ""
        name = word[:-1] if word.endswith("s") and is_variable(word[:-1]) else "item" if items else "i"
        taken = [*taken, *[place.words for place in self.ids.values()], *self._bare.values()]
        return next(each for each in (name, *[f"{name}{n}" for n in range(2, 99)]) if each not in taken)

    def id_of(self, id_: Int) -> Place:
        if not isinstance(id_, Term):
            if id_ not in self.new_ids or not self.new_ids_have_words:
                raise CannotSay
            return self.new_ids[id_]()
        if id_ is self_id():
            return Place("self", TBuiltin("CONTRACT_ID", (TCon(self.summary.entry.template),)))
        if id_ in self.ids or id_.op is not ITE:
            return self.ids.get(id_) or self.of(id_)
        type_ = self._type_of_id(id_)
        return Place(self.scalar(id_, type_).at(Level.ATOM), type_)

    def _type_of_id(self, id_: Term) -> Type:
        """That of the first id among those that conditions pick from which has a name."""
        if id_ in self.ids or id_.op is not ITE:
            return self.id_of(id_).type
        for arm in id_.args[1:]:
            if isinstance(arm, Term):
                with suppress(CannotSay):
                    return self._type_of_id(arm)
        raise CannotSay

    def contract(self, id_: Int, template: Name) -> str:
        """The stored contract with this id, as one whose fields can be read."""
        found = self.id_of(id_)
        target = args(found.type)[0] if head(found.type) == "CONTRACT_ID" else None
        if not isinstance(target, TCon) or self.world.lineage(target.name) != self.world.lineage(template):
            return f"({found.words} as {name_of(self.world, template)})"
        return "this" if id_ is self_id() else found.words

    def _root(self, origin: Origin, operands: Iterator[Int]) -> Place:
        entry = self.summary.entry
        if origin.source is Source.NOW:
            return Place("now", TIME)
        if origin.source is Source.ARGUMENT:
            word = "this" if entry.choice == CREATE else "arg"
            return Place(word, self.world.argument_type(entry), word)
        if origin.source is Source.VIEW:
            world = self.world
            interface = next(each for each in world.interfaces if world.exact_name(each) == origin.subject)
            words = f"({self.id_of(next(operands)).words} as {name_of(world, interface)})"
            return Place(words, world.interface(interface).view, words)
        if (origin.source, origin.subject) == (Source.BUILT_IN, "signatories"):
            return self._signers(self.id_of(next(operands)))
        if (called := native_behind(origin)) is not None:
            name, native = called
            given = [self.scalar(next(operands), type_).words for type_ in native.operands]
            return Place(f"{name}({', '.join(given)})", native.result)
        if origin.source is not Source.PAYLOAD:
            raise CannotSay
        template = self.template_by(origin.subject)
        words = self.contract(next(operands), template)
        return Place(words, TCon(template), words)

    def _signers(self, id_: Place) -> Place:
        """Of a contract whose template is not at hand."""
        match args(id_.type):
            case (TCon(name),) if name in self.world.interfaces:
                return Place(f"signatories({id_.words} as {name_of(self.world, name)})", PARTIES)
        raise CannotSay

    def _member(self, outer: Place, name: str) -> Place:
        if isinstance(outer.type, TStruct):  # An entry of a map.
            type_ = dict(outer.type.fields)[name]
            is_bare = outer.whole is not None and name == "key"
            path = outer.path if outer.whole is not None else f"{outer.path}.{name}"
            return Place(outer.words if is_bare else f"{outer.words}.{_ENTRY[name]}", type_, path)
        members = dict(self.world.members(outer.type)) if isinstance(outer.type, TCon) else {}
        if name not in members:
            raise CannotSay
        path = outer.path if is_library(outer.type, _SET) else f"{outer.path}.{label(name)}"
        return Place(f"{outer.words}.{label(name)}", members[name], path, outer)

    def _item(self, items: Place, index: Int, *, by_path: bool) -> Place:
        """`whole` marks the entry of a set's map, which is the member itself."""
        if head(items.type) == "LIST":
            type_, is_set = args(items.type)[0], False
        else:
            key, value = (TEXT, *args(items.type))[-2:]
            type_, is_set = TStruct((("key", key), ("value", value))), _listed(items) is not items
        loop = self._by_index.get(index) if isinstance(index, Term) else None
        if by_path or (loop is not None and loop.items is not None and loop.items.words == items.words):
            words = loop.variable if loop else ""
        else:
            found = self.found(index, items) if isinstance(index, Term) else None
            words = found or f"item({_listed(items).words}, {self.scalar(index, INT).words})"
        return Place(words, type_, items.path, items if is_set else None)

    def _looked_up(self, table: Place, search: Term) -> Place:
        key, value = (TEXT, *args(table.type))[-2:]
        return Place(f"lookup({self.key_of(search, key).words}, {table.words}).Some", value)

    def _at_index(self, items: Place, index: Int, steps: list[Step], *, by_path: bool) -> Place:
        """The value at a key of a map takes the next of the `steps` too."""
        if isinstance(index, Term) and measures.definition(index) is not None:
            if head(items.type) != "LIST" and steps and _is_value(steps[0]):
                with suppress(CannotSay):
                    value = self._looked_up(items, index)
                    del steps[0]
                    return value
            if by_path:
                raise CannotSay
        return self._item(items, index, by_path=by_path)

    def at(self, origin: Origin, operands: tuple[Int, ...], *, by_path: bool = False) -> Place:
        """With `by_path`, only the place's `path` is wanted, so the items of lists need no variables."""
        rest, steps = iter(operands), list(origin.path)
        found = self._root(origin, rest)
        while steps:
            match steps.pop(0):
                case Member(name):
                    is_field_of_root = len(steps) + 1 == len(origin.path) and origin.source is Source.ARGUMENT
                    found = self._member(found, name)
                    if is_field_of_root and name in self._bare:
                        found = found._replace(words=self._bare[name], path=self._bare[name])
                case Content():
                    found = Place(f"{found.words}.Some", args(found.type)[0], found.path)
                case Item():
                    found = self._at_index(found, next(rest), steps, by_path=by_path)
        return found._replace(words=text(found.words).words)

    def of(self, term: Term) -> Place:
        """Of the value that a symbol is, or whose length or constructor it is."""
        if term in self._by_index:
            return Place(self._by_index[term].position, INT)
        if (depth := self.depth_of(term)) is not term:
            return Place(self.scalar(depth, INT).at(Level.ATOM), INT)
        if not self.names(term):
            raise CannotSay
        return self.at(origin_of(term), term.args) if is_named(term) else self.measured(term)

    def path_to(self, party: Term) -> str:
        """The words for all the parties at the place of this one, in every item of every list on the way."""
        if not is_named(party) or not (path := self.at(origin_of(party), party.args, by_path=True).path):
            raise CannotSay
        return path
