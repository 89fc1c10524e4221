"""Concrete values as Daml expressions."""

from __future__ import annotations

import re
from datetime import timedelta

from certs.terms import Int
from damlsec.engine.builtins.texts import EPOCH, numeric_text
from damlsec.engine.values import maps
from damlsec.engine.values.data import Erased
from damlsec.engine.values.inputs import TEXT
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Name, TBuiltin, TCon, Type
from damlsec.lf.world import World

_UPPER = re.compile(r"[A-Z][A-Za-z0-9_']*(\.[A-Z][A-Za-z0-9_']*)*")
_LOWER = re.compile(r"[a-z_][A-Za-z0-9_']*")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_IN_PRELUDE = ("DA.Types", "GHC.Types", "DA.Internal.Template", "DA.Internal.Down")


class Unwritable(Exception):
    """A value that a script cannot spell. The message says why."""


def quoted(text: str) -> str:
    """A string literal in printable ASCII. `\\&` ends a numeric escape."""
    return '"' + re.sub(r"[^ !#-\[\]-~]", lambda found: f"\\{ord(found[0])}\\&", text) + '"'


def _identifier(name: str, shape: re.Pattern[str]) -> str:
    """A package's author chooses its names, so only a plain one gets into code."""
    if not shape.fullmatch(source := demangle(name)):
        raise Unwritable("it has a name that is not a plain identifier")
    return source


def label(name: str) -> str:
    return _identifier(name, _LOWER)


def _signed(number: str) -> str:
    return f"({number})" if number.startswith("-") else number


class Expressions:
    """Writes values, and notes the modules and the parties that they mention.

    `contracts` are the ids that have a variable so far. Each expression can stand as an operand.
    """

    def __init__(self, world: World) -> None:
        self._world = world
        self.imports: set[str] = set()
        self.parties: dict[str, str] = {}
        self.contracts: dict[Int, Name] = {}

    def within(self, module: str, name: str) -> str:
        self.imports.add(module)
        return f"{module}.{name}"

    def qualified(self, type_: Name, constructor: str | None = None) -> str:
        """The standard library defines a type in `DA.X.Types`, and exports it from `DA.X`."""
        name = _identifier(constructor or type_.name.rpartition(".")[2], _UPPER)
        if type_.module in _IN_PRELUDE:
            return name
        module = type_.module.removesuffix(".Types") if type_.module.startswith("DA.") else type_.module
        return self.within(_identifier(module, _UPPER), name)

    def party(self, name: str) -> str:
        is_plain = name.isascii() and name.isalnum() and name.istitle()
        return self.parties.setdefault(name, f"the{name}" if is_plain else f"party{len(self.parties)}")

    def _date(self, days: int) -> str:
        day = EPOCH + timedelta(days=days)
        return f"({self.within('DA.Date', 'date')} {day.year} DA.Date.{_MONTHS[day.month - 1]} {day.day})"

    def _duration(self, microseconds: int) -> str:
        return f"({self.within('DA.Time', 'convertMicrosecondsToRelTime')} {_signed(str(microseconds))})"

    def time(self, microseconds: int) -> str:
        since = timedelta(microseconds=microseconds)
        clock = f"{since.seconds // 3600} {since.seconds // 60 % 60} {since.seconds % 60}"
        whole = f"({self.within('DA.Time', 'time')} {self._date(since.days)} {clock})"
        return (
            f"(DA.Time.addRelTime {whole} {self._duration(since.microseconds)})"
            if since.microseconds
            else whole
        )

    def _id(self, target: Type, id_: Int) -> str:
        """A script cannot make an id up. Where the history has one of no contract, any will do."""
        if id_ in self.contracts and target == TCon(self.contracts[id_]):
            return f"c{id_}"
        if not self.contracts:
            raise Unwritable("its first contract holds the id of none")
        return f"(coerceContractId c{id_ if id_ in self.contracts else next(iter(self.contracts))})"

    def record(self, name: Name, fields: dict[str, str]) -> str:
        inside = ", ".join([f"{label(field)} = {text}" for field, text in fields.items()])
        return f"({self.qualified(name)} {{{inside}}})" if inside else self.qualified(name)

    def _data(self, type_: TCon, value: Erased) -> str:
        name, members = type_.name, self._world.members(type_)
        if self._world.data_type(name).kind != "record":
            constructor, member = members[value.tag]
            payload = self.write(member, value.payloads[value.tag])
            if isinstance(member, TCon) and member.name.name == f"{name.name}.{constructor}":
                return payload
            head = self.qualified(name, constructor)
            return head if payload == "()" and name.module != "DA.Types" else f"({head} {payload})"
        if (name.module, name.name) == ("DA.Time.Types", "RelTime"):
            return self._duration(value.fields[0])
        if (name.module, name.name) == ("DA.Set.Types", "Set"):
            items = [self.write(type_.args[0], key) for key, _ in maps.entries(value.fields[0])]
            return f"({self.within('DA.Set', 'fromList')} [{', '.join(items)}])"
        fields = {field: self.write(t, v) for (field, t), v in zip(members, value.fields, strict=True)}
        is_tuple = name.module == "DA.Types" and name.name.startswith("Tuple")
        return f"({', '.join(fields.values())})" if is_tuple else self.record(name, fields)

    def write(self, type_: Type, value: Erased) -> str:
        if isinstance(type_, TCon):
            return self._data(type_, value)
        assert isinstance(type_, TBuiltin)
        match type_.name, type_.args:
            case "CONTRACT_ID", (target,):
                return self._id(target, value.id)
            case "OPTIONAL", (item,):
                return f"(Some {self.write(item, value.value)})" if value.present else "None"
            case "LIST", (item,):
                return f"[{', '.join([self.write(item, each) for each in value.items])}]"
            case (("GENMAP" | "TEXTMAP"), (*key, item)):
                types = key[0] if key else TEXT, item
                pairs = [f"({', '.join(map(self.write, types, pair))})" for pair in maps.entries(value)]
                return f"({self.within('DA.Map' if key else 'DA.TextMap', 'fromList')} [{', '.join(pairs)}])"
            case "NUMERIC", _:
                return _signed(numeric_text(value))
        writers = {"TEXT": quoted, "PARTY": self.party, "DATE": self._date, "TIMESTAMP": self.time}
        return writers[type_.name](value) if type_.name in writers else _signed(str(value))  # type: ignore[operator]
