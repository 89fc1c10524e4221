"""What the declarations of a set of specs share, and what they add up to."""

from __future__ import annotations

from dataclasses import dataclass, field

from damlsec.claims.claim import Assumption, Claim, Loop
from damlsec.claims.specs.elaboration import Elaborator
from damlsec.claims.specs.names import Names, NeedsPackages
from damlsec.claims.specs.reading import Reader
from damlsec.lf.syntax import Type
from spec_lang.syntax import Node

MAX_CLAIMS = 50_000


@dataclass(slots=True)
class Context:
    """`params` are the unfixed ones that the declaration at hand has used so far."""

    names: Names
    elaborator: Elaborator
    _reader: Reader | None
    params: list[tuple[str, Type]] = field(default_factory=list)
    rules: list[Claim] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    line_keys: int = 0
    notes: list[str] = field(default_factory=list)
    identities: dict[str, str | None] = field(default_factory=dict)
    """Of the rules, by name. None for one that does not apply to these packages."""
    declared: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The place and the name of each rule, lemma and invariant, by identity."""
    waivers: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """The places of the waivers that name each claim."""
    _variants: dict[str, list[tuple[int, ...]]] = field(default_factory=dict)

    @property
    def reader(self) -> Reader:
        """With no DAR there is none. `Checked` is raised then, since only types can be checked."""
        if self._reader is None:
            raise Checked
        return self._reader

    def variant(self, identity: str, name: str) -> int:
        """Equal rules are one claim only if the same waivers name them, so each set has a number."""
        variants, waivers = self._variants.setdefault(identity, []), self.waivers.get(name, ())
        if waivers not in variants:
            variants.append(waivers)
        return variants.index(waivers)

    def is_repeat(self, identity: str, name: str) -> bool:
        first = self.declared.setdefault(identity, (len(self.declared), name))[1]
        if first != name:
            self.notes.append(f"{name} says the same as {first}, and is listed under that name")
        return first != name

    def refuse_params(self, node: Node) -> None:
        if self.params:
            raise node.error(f"this uses the parameter {self.params[0][0]}, so fix it with --param")

    def check_size(self, node: Node) -> None:
        if len(self.rules) + len(self.assumptions) + len(self.loops) + self.line_keys > MAX_CLAIMS:
            raise node.error(f"the specs make more than {MAX_CLAIMS:,} claims and assumptions")


class Checked(NeedsPackages):
    """A declaration's types are right, and the rest needs a DAR."""
