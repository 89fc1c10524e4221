"""Terms in words. Nothing is left out, and whatever could be read in two ways is bracketed."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Context, Decimal

from damlsec.claims.paths import Path
from damlsec.claims.sheet.terms import SELF, Expr, conjuncts, negated, source_of
from damlsec.claims.specs import types
from damlsec.claims.specs.native import NATIVES, PARSE_NUMERIC
from damlsec.engine.commands.codec import Codec
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Name
from damlsec.lf.world import World

AS_ALLOWED = " that the conditions allow"
"""Follows "any ...", where a condition mentions the thing and sets it no plain limit."""
_VOWEL_SOUND = re.compile(r"(?i:[aio]|e(?!u)|u(?![^aeioun][aeiou]|ni[^dmn]))|[FHLMNRSX][A-Z]")
"""How a name starts if it takes "an": Update and NFT do, and Utility and Unit do not."""
_EXACT = Context(prec=100_000)
_FORMS = {
    "now": "the time",
    "controllers": "those who act",
    "open": "any value",
    "arg": "what the caller gives",
    "none": "nothing",
    "some": "{0}",
    "empty map": "an empty map",
    "entries": "{0}",
    "keys": "the keys of {0}",
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "join": "{0} followed by {1}",
    "append": "{0} followed by {1}",
    "when": "{1} if {0}",
    "total": "the sum of {0}",
    "count": "the number of {0}",
    "signers": "the signatories of {0}",
    "lookup": "the entry for {1} in {0}",
    "delete": "{0} without {1}",
    "date": "the UTC date of {0}",
    "result": "its answer",
    "set": "the different items of {0}",
    "range": "the positions from {0} up to but not {1}",
    "indexed": "{0}, numbered from 0",
    "reverse": "{0} backwards",
    "first": "the first of {0}",
    "last": "the last of {0}",
    "item at": "the item of {0} at position {1}",
    "numbered item": "({0}, {1})",
    "insert all": "{0} with each of {1} put in",
    "delete all": "{0} without any of {1}",
    "position": "the position of {0}",
}
_BUILTINS = {each.builtin: each.words for each in NATIVES.values()} | {
    PARSE_NUMERIC: "{0} read as a number of at most {1} places"
}
"""The others turn a value into a text."""
_TESTS = {
    "equal": ("{0} is {1}", "{0} is not {1}"),
    "less": ("{0} is less than {1}", "{1} is at most {0}"),
    "null": ("{0} is empty", "{0} is not empty"),
    "subset": ("all of {0} are among {1}", "not all of {0} are among {1}"),
    "same members": ("{0} has the same members as {1}", "{0} and {1} differ in members"),
    "distinct": ("{0} has no repeats", "{0} has repeats"),
}
"""What is said of a test that holds, and of one that fails."""
_SIMPLE: tuple[str, ...] = (
    "constant",
    "number",
    "now",
    "controllers",
    "open",
    "none",
    "self",
    "item",
    "list",
    "tuple",
)
_SIMPLE += ("field", "content", "payload", "picked", "stored", "view", "parties", "entries", "record")
_SIMPLE += ("empty map", "result", "so far", "keys")


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def a(noun: str) -> str:
    return f"{'an' if _VOWEL_SOUND.match(noun) else 'a'} {noun}"


def spelt(identifier: str) -> str:
    """An escape can make one name look like another, so a name that has one is given in both forms."""
    name = demangle(identifier)
    is_plain = name == identifier.replace("$u0027", "'").replace("$$", "$")
    return name if is_plain else f"{name}<{identifier}>"


def field_name(path: Path) -> str:
    return ".".join(map(spelt, path))


def quoted(text: str) -> str:
    return json.dumps(text)


def membership(term: Expr) -> tuple[Expr, Expr] | None:
    """The value and the list, if a test says just that the one is in the other."""
    if term.op != "any" or term.args[1].op != "equal":
        return None
    item, sides = term.args[0], term.args[1].args
    others = [side for side in sides if item not in side.walk()]
    return (others[0], item.args[0]) if item in sides and others else None


class Names:
    """Each template and interface goes by the shortest name that no other has."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._spellings = {world.lineage(n): self._of(n) for n in (*world.templates, *world.interfaces)}
        self._counts = Counter([each for spellings in self._spellings.values() for each in spellings])

    def _of(self, name: Name) -> tuple[str, ...]:
        """Its own name, and then with more and more of its module's."""
        module = name.module.split(".")
        ends = [".".join(module[start:]) for start in reversed(range(len(module)))]
        return spelt(name.name), *[spelt(f"{end}:{name.name}") for end in ends]

    def __call__(self, name: Name | None) -> str:
        if name is None:
            return "contract"
        return next((each for each in self._of(name) if self._counts[each] <= 1), self._world.lineage(name))


class Phrases:
    """For one line. "It" is always the contract that the line is about."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.aliases: dict[Expr, str] = {}
        self._items: dict[Expr, str] = {}
        self._carried: dict[Expr, str] = {}
        self._contracts: dict[tuple[Expr, Name | None], str] = {}

    def contract(self, id_: Expr, template: Name | None) -> str:
        if id_ == SELF:
            return "it"
        if id_.op == "item":
            return f"the {self.names(template)} {self.of(id_)}"
        if (id_, template) not in self._contracts:
            how = "listed" if "item" in id_.ops else "chosen" if id_.is_free else "linked"
            how = "used" if id_.op == "picked" else how
            label = f"the {how} {self.names(template)}"
            taken = sum(each.partition(" #")[0] == label for each in self._contracts.values())
            self._contracts[id_, template] = f"{label} #{taken + 1}" if taken else label
        return self._contracts[id_, template]

    def of(self, term: Expr) -> str:
        if term in self.aliases:
            return self.aliases[term]
        if term.op == "add" and term.args[0].op == "add":
            return f"{self.of(term.args[0])} + {self.operand(term.args[1])}"
        if term.op in _FORMS:
            return _FORMS[term.op].format(*map(self.operand, term.args))
        if term.op in _TESTS or term.op in ("not", "and", "any", "is", "is of", "key taken"):
            return self.test(term)
        return _SPECIAL.get(term.op, Phrases._call)(self, term)

    def operand(self, term: Expr) -> str:
        is_simple = term.op in _SIMPLE or term in self.aliases
        return self.of(term) if is_simple else f"({self.of(term)})"

    def test(self, term: Expr, holds: bool = True) -> str:
        """That a Boolean is true, or that it is false."""
        no = "" if holds else "not "
        if term.op == "less" and term.args[not holds].op == "number":
            return ("{0} is at least {1}", "{1} is more than {0}")[holds].format(
                *map(self.operand, term.args)
            )
        if term.op in _TESTS:
            return _TESTS[term.op][not holds].format(*map(self.operand, term.args))
        match term.op:
            case "not":
                return self.test(term.args[0], not holds)
            case "and":
                clauses = [self.clause(each, holds) for each in conjuncts(term) or term.args]
                return (" and " if holds else " or ").join(clauses)
            case "any":
                return self._quantified(term, holds)
            case "is" if term.data in ("Some", "None"):
                return (
                    f"{self.operand(term.args[0])} is {'set' if holds == (term.data == 'Some') else 'unset'}"
                )
            case "is":
                return f"{self.operand(term.args[0])} is {no}the case {spelt(term.data)}"
            case "is of":
                return f"{self.operand(term.args[0])} is {no}{a(self.names(term.data))}"
        return self._plain_test(term, holds)

    def _plain_test(self, term: Expr, holds: bool) -> str:
        if term.op == "key taken":
            name = self.names(term.data)
            return f"{a(name) if holds else f'no {name}'} has the key {self.operand(term.args[0])} beforehand"
        if term.op == "case" and holds:
            return self._case(term)
        if term.op == "builtin":
            return self._builtin(term) if holds else f"it is false that {self._builtin(term)}"
        return f"{self.operand(term)} is {'true' if holds else 'false'}"

    def _builtin(self, term: Expr) -> str:
        return _BUILTINS.get(term.data, "{0} as a text").format(*map(self.operand, term.args))

    def _since_epoch(self, term: Expr) -> str:
        unit = "days" if term.args[0].type == types.DATE else "microseconds"
        return f"the {unit} from 1970 to {self.operand(term.args[0])}"

    def clause(self, term: Expr, holds: bool = True) -> str:
        """A test that stands beside others."""
        inner = term.args[0] if term.op == "not" else term
        is_compound = inner.op in ("and", "case") or (inner.op == "any" and not membership(inner))
        return f"({self.test(term, holds)})" if is_compound else self.test(term, holds)

    def each(self, item: Expr) -> str:
        source, tests = source_of(item)
        where = f" where ({' and '.join(map(self.clause, tests))})" * bool(tests)
        return f"{self.of(item)} in {self.operand(source)}{where}"

    def _quantified(self, term: Expr, holds: bool) -> str:
        if found := membership(term):
            if holds and found[1].op == "new id" and found[1].data[0] == "every":
                return f"{self.operand(found[0])} names a {self._new(found[1])}"
            return f"{self.operand(found[0])} is {'' if holds else 'not '}among {self.operand(found[1])}"
        item, body = term.args
        if holds:
            return f"for some {self.each(item)}, {self.test(body)}"
        return f"for each {self.each(item)}, {self.test(negated(body))}"

    def _field(self, term: Expr) -> str:
        root, path = term.place
        if root.op == "item" and root.args[0].op == "entries":
            path = ("key" if path[0] == "_1" else "value", *path[1:])
        name = field_name(path)
        if root.op == "arg":
            return f"the chosen {name}"
        if root.op == "result" and re.fullmatch(r"_\d+", name):
            return f"answer {name[1:]}"
        if root.op in ("stored", "view"):
            owner = "its" if root.args[0] == SELF else f"{self.contract(root.args[0], root.data)}'s"
            return f"{owner} {'shown ' * (root.op == 'view')}{name}"
        return f"{self.operand(root)}.{name}" if name else self.operand(root)

    def _item(self, term: Expr) -> str:
        return self._items.setdefault(term, f"x{len(self._items) + 1}" if self._items else "x")

    def _so_far(self, term: Expr) -> str:
        return self._carried.setdefault(term, f"v{len(self._carried) + 1}" if self._carried else "v")

    def _fold(self, term: Expr) -> str:
        item, so_far, start, step = term.args
        value, rounds = self.of(so_far), f"for each {self.each(item)} in turn"
        first, then = self.operand(start), self.operand(step)
        return f"the last {value}, where {value} starts as {first} and, {rounds}, becomes {then}"

    def _new(self, term: Expr) -> str:
        _, template, paths = term.data
        pairs = zip(paths, term.args, strict=True)
        fields = ", ".join([f"{field_name(path)} = {self.operand(value)}" for path, value in pairs])
        return f"new {self.names(template)}{f' with {fields}' * bool(fields)}"

    def _new_id(self, term: Expr) -> str:
        end = term.data[0]
        return f"the id of {end if end == 'every' else f'the {end}'} {self._new(term)}"

    def _constant(self, term: Expr) -> str:
        if isinstance(term.data, bool):
            return str(term.data).lower()
        if term.type in (types.TIME, types.DATE):
            return quoted(str(Codec(None).write(term.type, term.data)))  # type: ignore[arg-type]
        return quoted(term.data) if isinstance(term.data, str) else str(term.data)

    def _number(self, term: Expr) -> str:
        return f"{_EXACT.divide(Decimal(term.data.numerator), Decimal(term.data.denominator)):f}"

    def _rounded(self, term: Expr) -> str:
        top, bottom = term.args
        is_whole = bottom.op == "number" and bottom.data == 1
        value = self.of(top) if is_whole else f"{self.operand(top)} / {self.operand(bottom)}"
        return f"{value}, {'rounded' if term.op == 'quotient' else 'cut'} to {term.data} places"

    def _case(self, term: Expr) -> str:
        arms = list(zip(term.args[::2], term.args[1::2], strict=True))
        test, results = arms[0][0], term.args[1::2]
        if test.op == "less" and test.args in (results, results[::-1]):
            which = "lesser" if test.args == results else "greater"
            return f"the {which} of {self.operand(results[0])} and {self.operand(results[1])}"
        first = [f"{self.operand(result)} if {self.clause(test)}, else " for test, result in arms[:-1]]
        return "".join([*first, self.operand(arms[-1][1])])

    def _record(self, term: Expr) -> str:
        if len(term.args) > 1 and all(label == f"_{n + 1}" for n, label in enumerate(term.data[1])):
            return f"({self._all(term.args)})"
        pairs = zip(term.data[1], term.args, strict=True)
        return f"{{{', '.join([f'{spelt(label)} = {self.operand(value)}' for label, value in pairs])}}}"

    def _all(self, terms: Sequence[Expr]) -> str:
        return ", ".join(map(self.operand, terms))

    def _call(self, term: Expr) -> str:
        return f"{term.op}({self._all(term.args)})"


def _flat(p: Phrases, term: Expr) -> str:
    item, body = term.args
    one = body.args[0] if body.op == "list" and len(body.args) == 1 else body
    return f"{p.operand(one)} for each {p.each(item)}"


_SPECIAL: dict[str, Callable[[Phrases, Expr], str]] = {
    **dict.fromkeys(("field", "content", "payload"), Phrases._field),
    **dict.fromkeys(("stored", "view", "contract"), lambda p, t: p.contract(t.args[0], t.data)),
    **dict.fromkeys(("quotient", "truncated"), Phrases._rounded),
    "self": lambda p, t: "its id",
    "picked": lambda p, t: f"the id of {p.contract(t, t.data[1])}",
    "parties": lambda p, t: f"its {t.data}",
    "created": lambda p, t: f"every {p.names(t.data)} that this creates, even if it ends that again",
    "consumed": lambda p, t: f"every earlier {p.names(t.data)} that this ends",
    "item": Phrases._item,
    "so far": Phrases._so_far,
    "fold": Phrases._fold,
    "new id": Phrases._new_id,
    "constant": Phrases._constant,
    "number": Phrases._number,
    "case": Phrases._case,
    "builtin": Phrases._builtin,
    "since epoch": Phrases._since_epoch,
    "record": Phrases._record,
    "flat": _flat,
    "list": lambda p, t: f"[{p._all(t.args)}]",
    "tuple": lambda p, t: f"({p._all(t.args)})",
    "construct": lambda p, t: " ".join([f"the case {spelt(t.data[2])}", *map(p.operand, t.args)]),
    "update": lambda p, t: f"{p.operand(t.args[0])} with {spelt(t.data)} = {p.operand(t.args[1])}",
    "insert": lambda p, t: f"{p.operand(t.args[0])} with {' set to '.join(map(p.operand, t.args[1:]))}",
}
