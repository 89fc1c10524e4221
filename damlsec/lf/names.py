"""A package's strings, names and references, checked by the ledger's rules for identifiers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from damlsec.lf import limits
from damlsec.lf.schema import schema
from damlsec.lf.syntax import Location, Name, PackageId, Version
from damlsec.lf.wire import Deferred, Message, Refusal, entry, only, parse

_RULES = {
    "identifier": re.compile(rf"[A-Za-z_$][A-Za-z0-9_$]{{0,{limits.NAME_LENGTH - 1}}}"),
    "package id": re.compile(r"[0-9a-f]{64}"),
    "package name": re.compile(r"[A-Za-z0-9_-]{1,255}"),
    "package version": re.compile(r"(?=.{1,255}\Z)(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*))*"),
    "party": re.compile(r"[A-Za-z0-9:_ -]{1,255}"),
    "numeric": re.compile(r"-?(0|[1-9][0-9]{0,37})\.[0-9]{0,37}"),
    "decimal": re.compile(r"[+-]?[0-9]{1,28}(\.[0-9]{1,10})?"),
}


def checked(rule: str, text: str) -> str:
    if not _RULES[rule].fullmatch(text):
        raise Refusal(f"invalid {rule} {text[:80]!a}")
    return text


def dotted(segments: Iterable[str]) -> str:
    valid, length = [], -1
    for segment in segments:
        valid.append(checked("identifier", segment))
        length += len(segment) + 1
        if length > limits.NAME_LENGTH:
            raise Refusal(f"a name longer than the limit of {limits.NAME_LENGTH} characters")
    return ".".join(valid) or checked("identifier", "")


class Names:
    """`mentioned_packages` holds every dependency, and any text that looks like a package id.

    It takes in `inline`, the ids found outside the tables. `used_packages` grows with decoding.
    """

    def __init__(self, package_id: PackageId, lf: Version, package: Message, inline: Iterable[str]) -> None:
        self.id, self.lf, self.schema = package_id, lf, schema(lf.major, lazy=True)
        self._package = package
        self.identifier = cache(self._identifier)
        self.dotted_name = cache(self._dotted_name)
        self._modules = cache(self._module)
        self._type_names = cache(self._type_name)
        self._strings: list[str] = list(package.interned_strings)
        self._imports: list[str] = list(package.package_imports.imported_packages) if lf.major == 2 else []
        candidates = [text for text in (*self._strings, *self._imports, *inline) if len(text) == 64]
        self.mentioned_packages = set(filter(_RULES["package id"].fullmatch, candidates))
        self.used_packages: set[PackageId] = set()

    def string(self, index: int) -> str:
        return entry(self._strings, index, "string")

    def _identifier(self, index: int) -> str:
        return checked("identifier", self.string(index))

    def _dotted_name(self, index: int) -> str:
        name = entry(self._package.interned_dotted_names, index, "dotted name")
        return dotted(map(self.string, name.segments_interned_str))

    def _is_plain(self, message: Message, field: str) -> bool:
        """Whether an LF 1 name is given in place, and not as an index."""
        if self.lf.major == 2 or field not in message.DESCRIPTOR.oneofs_by_name:
            return False
        form = message.WhichOneof(field)
        if form is None:
            raise Refusal(f"a {message.DESCRIPTOR.name} without its {field}")
        return "_interned_" not in form

    def label(self, message: Message, field: str) -> str:
        if self._is_plain(message, field):
            return checked("identifier", getattr(message, f"{field}_str"))
        return self.identifier(getattr(message, f"{field}_interned_str"))

    def path(self, message: Message, field: str) -> str:
        if self._is_plain(message, field):
            return dotted(getattr(message, f"{field}_dname").segments)
        return self.dotted_name(getattr(message, f"{field}_interned_dname"))

    def value_path(self, message: Message) -> str:
        if self.lf.major == 2 or not message.name_dname:
            return self.dotted_name(message.name_interned_dname)
        if self.lf >= (1, 7) or message.name_interned_dname:
            raise Refusal(f"a value's name is not in the form of Daml-LF {self.lf}")
        return dotted(message.name_dname)

    def _package_id(self, reference: Message) -> PackageId:
        match reference.WhichOneof("Sum"):
            case "self_package_id":
                return self.id
            case "package_id_str" if self.lf < (1, 7):
                text: str = reference.package_id_str
            case "imported_package_id_interned_str":
                text = self.string(reference.imported_package_id_interned_str)
            case "package_import_id":
                text = entry(self._imports, reference.package_import_id, "import")
            case _:
                raise Refusal(f"a package reference is not in the form of Daml-LF {self.lf}")
        if text not in self.mentioned_packages:
            raise Refusal(f"invalid package id {text[:80]!a}")
        self.used_packages.add(text)
        return text

    def _module(self, data: bytes) -> tuple[PackageId, str]:
        module = parse(self.schema.ModuleId, data)
        return self._package_id(module.package_id), self.path(module, "module_name")

    def _type_name(self, data: bytes) -> Name:
        name = parse(self.schema.TypeConId, data)
        return Name(*self._modules(only(name.module)), self.path(name, "name"))

    def type_name(self, occurrences: Deferred) -> Name:
        return self._type_names(only(occurrences))

    def value_name(self, message: Message) -> Name:
        return Name(*self._modules(only(message.module)), self.value_path(message))

    def location(self, message: Message, current_module: str | None) -> Location | None:
        if not message.HasField("location") or not (location := message.location).HasField("range"):
            return None
        if location.module:
            package, module = self._modules(only(location.module))
        elif current_module:
            package, module = self.id, current_module
        else:
            return None
        span = location.range
        return Location(package, module, span.start_line, span.start_col, span.end_line, span.end_col)
