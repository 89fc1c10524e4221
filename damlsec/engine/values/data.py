"""Daml values whose leaves may be terms.

Unit is `()`. Bool, Int64, Date and Timestamp are constants or terms. Text and Party are strings,
or terms that stand for a string by its place in the order of all strings. The rest are nodes.
Nodes are never changed once built; they are not frozen only because that is slower.

`Value` is the union of all these. Code that takes one must find out which kind it is.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeAlias, TypeVar, final

from certs.pools import pool_cache
from certs.terms import Bool, Int, Scalar, Term, app, mul, symbol, text
from damlsec.engine.values.limits import MIXED_TYPES, Unsupported
from damlsec.lf.syntax import Name, TCon, TVar, Type
from damlsec.lf.world import World

Erased: TypeAlias = Any
"""A value whose kind only the types of the Daml-LF code tell, such as an operand or a record's field.

The evaluator erases those types. If the code is ill-typed, using the value raises: see `evaluating`.
"""
Values: TypeAlias = tuple[Erased, ...]
Text: TypeAlias = str | Term

if TYPE_CHECKING:
    import typing_extensions

    Item = typing_extensions.TypeVar("Item", covariant=True, default=Erased)
else:
    Item = TypeVar("Item", covariant=True)  # A default needs Python 3.13.

MIN_INT64, MAX_INT64 = -(2**63), 2**63 - 1
MAX_NUMERIC = 10**38 - 1
MIN_DATE, MAX_DATE = -719162, 2932896
MIN_TIME, MAX_TIME = -62135596800_000000, 253402300799_999999
UNIT: Values = ()


class Node:
    """Something that substitution looks into: a dataclass whose fields are its parts."""

    __slots__ = ("free",)
    __match_args__: tuple[str, ...] = ()
    free: frozenset[int]
    read_parts: ClassVar[Callable[[Any], Values]]

    def __init_subclass__(cls) -> None:
        """A dataclass with slots is made a second time, and then its fields are known."""
        super().__init_subclass__()
        names = cls.__match_args__
        if len(names) > 1:
            cls.read_parts = attrgetter(*names)
        else:
            cls.read_parts = lambda node: tuple([getattr(node, name) for name in names])


@final
@dataclass(slots=True, eq=False)
class Numeric(Node):
    """`units` times ten to the minus `scale`."""

    units: Int
    scale: int


def units(value: Value) -> Erased:
    """A Numeric as its scaled integer. Any other value is left as it is."""
    return value.units if type(value) is Numeric else value


def units_at(number: Value, scale: int) -> Int:
    """A Numeric or an Int64 in units of ten to the minus `scale`, which is at least its own."""
    return mul(units(number), 10 ** (scale - (number.scale if type(number) is Numeric else 0)))


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    """The fields of a record or struct, or the constructors of a variant or enum."""

    name: Name | None
    labels: tuple[str, ...]
    positions: dict[str, int]


@pool_cache
def layout(name: Name | None, labels: tuple[str, ...]) -> Layout:
    return Layout(name, labels, {label: position for position, label in enumerate(labels)})


def layout_of(world: World, name: Name) -> Layout:
    return layout(name, tuple([label for label, _ in world.data_type(name).members]))


@final
@dataclass(slots=True, eq=False)
class Record(Node):
    """A record, or a struct with its fields sorted by name."""

    layout: Layout
    fields: Values

    def __getitem__(self, label: str) -> Erased:
        return self.fields[self.layout.positions[label]]


@final
@dataclass(slots=True, eq=False)
class Variant(Node):
    """A variant or enum. A constructor that the value cannot have has None for its payload."""

    layout: Layout
    tag: Int
    payloads: Values


def construct(shape: Layout, tag: int, payload: Value = UNIT) -> Variant:
    return Variant(shape, tag, (None,) * tag + (payload,) + (None,) * (len(shape.labels) - tag - 1))


@final
@dataclass(slots=True, eq=False)
class Optional(Node):
    """`value` means something only where `present` holds, and is None if that is nowhere."""

    present: Bool
    value: Erased


NONE = Optional(False, None)


@final
@dataclass(slots=True, eq=False)
class When(Node, Generic[Item]):
    """Items that are there only if `guard` holds. `alone` marks a guard that excludes its siblings'.

    `members`, if given, are the same set of items in a simpler form, duplicates and order aside.
    """

    guard: Bool
    items: SegmentsOf[Item]
    alone: bool = False
    members: SegmentsOf[Item] | None = None


class Order:
    ASCENDING, DESCENDING, UNKNOWN = range(3)


@final
@dataclass(slots=True, eq=False)
class Repeat(Node, Generic[Item]):
    """`body` for each `lo <= index < hi`, where `0 <= lo <= hi`.

    A value that is not used, such as the tail of an empty list, may have any bounds. So a fact about a
    repeat may be assumed only where the repeat is used.

    If the order is unknown, then so is that of all the items inside, across any inner repeats. The
    object then stands for every such order: see `identity.py`.
    """

    index: Term
    lo: Int
    hi: Int
    body: SegmentsOf[Item]
    order: int = Order.ASCENDING
    opened: dict[Term, SegmentsOf[Item]] = field(init=False, default_factory=dict, repr=False)
    """The body at the scratch indices."""
    grouped: Grouped | None = field(init=False, default=None, repr=False)
    """A closed form, if these are the writes of a loop that groups values in a map."""


class Grouped(Protocol):
    """What a loop's writes do to a map, as long as they are the newest above the writes that it found."""

    def is_above(self, writes: Segments) -> bool: ...

    def value_at(self, key: Value, written: Erased) -> Erased:
        """The final value at a key, given the last that was `written` there."""


SegmentsOf: TypeAlias = tuple[Item | When[Item] | Repeat[Item], ...]
"""A sequence: plain items, and `When` and `Repeat` nodes that stand for any number of items."""
Segments: TypeAlias = tuple[Erased, ...]
"""Such a sequence of erased items, as a Daml list holds."""


@final
@dataclass(slots=True, eq=False)
class List(Node):
    items: Segments
    sorts: tuple[Segments, Callable[[], Bool]] | None = field(init=False, default=None, repr=False)
    """The items that were sorted to give these, and the condition under which that changed nothing."""


NIL = List(())


@final
@dataclass(slots=True, eq=False)
class Map(Node):
    """A GenMap or TextMap, as writes `(key, Optional)` with the newest first.

    A `canonical` map has each key once, in order, and no deletion. `ranks` holds the sort keys
    of a canonical map whose keys are all known.
    """

    writes: Segments
    canonical: bool = False
    ranks: list[Any] | None = None


EMPTY_MAP = Map((), True, [])


@final
@dataclass(slots=True, eq=False)
class ContractId(Node):
    """`id` only tells contracts apart: their order is another matter.

    In a summary, contracts from before the transaction have ids >= 0. One that it created has a
    negative id, and `made` holds its `Packed` payload.
    """

    id: Int
    made: Optional = NONE


@final
@dataclass(slots=True, eq=False)
class Packed(Node):
    """An interface value: a payload with its template."""

    template: Name
    payload: Erased


@final
@dataclass(slots=True, eq=False)
class Foreign(Node):
    """An interface value whose template is in no package at hand."""

    id: Int


@final
@dataclass(slots=True, eq=False)
class Boxed(Node):
    """An Any or AnyException. With Unit for its value it is a TypeRep.

    `major` is the Daml-LF version that made it, since LF 1 and 2 order the builtin types differently.
    """

    type: Type
    value: Erased
    major: int = 2


FOREIGN_TYPE = TVar("a template in no package at hand")


class Procedure(Node):
    """A function or an Update. Here it can be held and merged. Only the machine can run it."""

    __slots__ = ()

    def __bool__(self) -> bool:
        """An Update stands for a recursive call, and that call gives a Bool. It must not count as True."""
        raise Unsupported("loop", MIXED_TYPES)


@final
@dataclass(slots=True, eq=False)
class Union(Node):
    """One of several values that do not merge, as `(guard, value)`. Exactly one guard holds."""

    arms: tuple[tuple[Bool, Erased], ...]


@final
class Lazy(Node):
    """A record or variant of a recursive or vast type, built when it is looked at.

    `arbitrary` makes any value of a type, from a hint for its name. `sources` are the values that
    this one is built from. An input has none, and `as_input` then has what makes it from its operands,
    and those operands.
    """

    __slots__ = ("_build", "_value", "arbitrary", "as_input", "data_type", "sources")

    def __init__(
        self,
        build: Callable[[], Value],
        free: frozenset[int],
        data_type: TCon,
        arbitrary: Callable[[Type, str], Value],
        sources: Values = (),
    ) -> None:
        self._value: Value = None
        self.as_input: tuple[Callable[[tuple[Int, ...]], Lazy], tuple[Int, ...]] | None = None
        self._build, self.free = build, free
        self.data_type, self.arbitrary, self.sources = data_type, arbitrary, sources

    def derived(self, build: Callable[[], Value], free: frozenset[int], sources: Values) -> Lazy:
        """Another value of the same type."""
        return Lazy(build, free, self.data_type, self.arbitrary, sources)

    def force(self) -> Erased:
        if self._value is None:
            self._value = forced(self._build())
        return self._value

    def __getattr__(self, name: str) -> Erased:
        return getattr(self.force(), name)


def forced(value: Value) -> Erased:
    return value.force() if type(value) is Lazy else value


@final
class Opaque:
    """A value that is not followed: a loop changes it, or unknown code gives it. It can only be passed on."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Erased:
        raise Unsupported(
            "loop",
            "a value is used that is not followed: a function or a recursive value that a loop builds, "
            "or one of a type that is not serializable from unknown code",
        )

    def __bool__(self) -> bool:
        return bool(self.value)


OPAQUE = Opaque()

Data: TypeAlias = Numeric | Record | Variant | Optional | List | Map | ContractId | Lazy
Tagged: TypeAlias = Packed | Foreign | Boxed
"""The values that carry their type. Two of them merge only if it is the same."""
Value: TypeAlias = Scalar | str | Values | Data | Tagged | Union | Procedure | Opaque | None
"""A tuple is Unit, or a few values that the evaluator keeps together. None is never looked at."""


def embed(value: Int | str) -> Int:
    """An integer as it is, or a Text or Party as an integer. The latter is always a term."""
    if not isinstance(value, str):
        return value
    return text(value) if value else app(symbol('""', lo=0, hi=0))
