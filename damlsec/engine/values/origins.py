"""What a symbol stands for. Ask its origin, and never read its name.

The name is only how a digest and a solver spell the origin. Each origin has a spelling of its own,
whatever a package calls its parts, and `certs.terms.symbol` refuses to give two origins one symbol.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from certs.terms import APP, Int, Term, app, symbol


class Source(Enum):
    """The whole of which a symbol is a part. Each value is how it is spelled, around its subject.

    The ledger's rules allow no space, `!`, `#`, `@` or bracket in an identifier, and no colon either.
    """

    ARGUMENT = "arg"
    NOW = "now"
    PARAMETER = "param{subject}"  # A rule's parameter, by number.
    PAYLOAD = "{definition}"  # Of a stored contract, by template. The first operand is its id.
    VIEW = "{subject} view"  # Of a contract whose template is not at hand, by interface.
    IMPLEMENTS = "implements {subject}"  # Whether such a contract implements an interface.
    CLOSED = "closed {subject}"  # That an interface has no implementations but those at hand.
    HAS_KEY = "{subject} has key"
    KEY_HOLDER = "{subject} with key"
    PREFERENCE = "preferred version of {subject}"
    RESULT = "result of {definition}"  # Of a function that is not followed.
    ABSENT = "absent {subject}"  # What a policy reads where there is nothing, by the digest of the read.
    FRESH = "{subject}!{serial}"  # A value that the evaluator does not compute. The subject is a hint.
    BUILT_IN = "{subject}"  # Something that DamlSec itself names, such as a builtin function.


@dataclass(frozen=True, slots=True)
class Member:
    """A field or a constructor's payload, or the `key` or `value` of a map's entry.

    `position` is given where several versions of a type share their symbols.
    """

    label: str
    position: int | None = None

    def __str__(self) -> str:
        return f".{self.label}" if self.position is None else f".{self.label}@{self.position}"


@dataclass(frozen=True, slots=True)
class Item:
    """An item of a list or an entry of a map. With no `position`, the symbol's next operand gives it."""

    position: int | None = None

    def __str__(self) -> str:
        return "[]" if self.position is None else f"[{self.position}]"


@dataclass(frozen=True, slots=True)
class Content:
    """What an Optional holds."""

    def __str__(self) -> str:
        return "!"


Step: TypeAlias = Member | Item | Content


class Aspect(Enum):
    """What a symbol says of the value at the end of its path."""

    VALUE = ""
    IS_SOME = "?"
    CONSTRUCTOR = "#tag"
    LENGTH = "#length"
    IS_PRESENT = "#present"  # Whether a list of bounded length has this item.


DECIMAL_SCALE = 10


class Origin(NamedTuple):
    """A place within a source. `scale` is a Numeric's, and `is_distinct` marks the key of a map.

    `serial` tells fresh values apart.
    """

    source: Source
    subject: str = ""
    serial: str = ""
    path: tuple[Step, ...] = ()
    aspect: Aspect = Aspect.VALUE
    scale: int = DECIMAL_SCALE
    is_distinct: bool = False

    def then(self, step: Step) -> Origin:
        return Origin(self.source, self.subject, self.serial, (*self.path, step))

    def asking(self, aspect: Aspect) -> Origin:
        return Origin(self.source, self.subject, self.serial, self.path, aspect)

    @property
    def outer_labels(self) -> tuple[str, ...]:
        """The fields that the path goes through before it enters any list, map or Optional."""
        members = takewhile(lambda step: isinstance(step, Member), self.path)
        return tuple([step.label for step in members if isinstance(step, Member)])

    @property
    def root(self) -> str:
        """The source, spelled. Parentheses keep the definition `A.b` apart from the field `b` of `A`."""
        has_dot = "." in self.subject.rpartition(":")[2]
        definition = f"({self.subject})" if has_dot else self.subject
        return self.source.value.format(subject=self.subject, definition=definition, serial=self.serial)

    @property
    def name(self) -> str:
        scale = "" if self.scale == DECIMAL_SCALE else f"#scale{self.scale}"
        path = "".join(map(str, self.path))
        return f"{self.root}{path}{self.aspect.value}{scale}{'#distinct' if self.is_distinct else ''}"

    def term(
        self,
        args: tuple[Int, ...] = (),
        *,
        is_bool: bool = False,
        lo: int | None = None,
        hi: int | None = None,
    ) -> Term:
        """The symbol of this origin, applied to some operands."""
        return app(symbol(self.name, len(args), is_bool=is_bool, lo=lo, hi=hi, origin=self), args)


def origin_of(term: Term) -> Origin:
    """A term that is no symbol, and a symbol that is no place in a value, count as DamlSec's own."""
    if term.op is not APP:
        return Origin(Source.BUILT_IN)
    origin = term.data.origin
    return origin if type(origin) is Origin else Origin(Source.BUILT_IN, term.data.name)
