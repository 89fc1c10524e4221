"""The table of built-in functions, and what their definitions share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from damlsec.claims.specs import coercion, types
from damlsec.claims.specs.coercion import Use
from damlsec.claims.specs.core import Core, field
from damlsec.claims.specs.elaboration import Elaborator, Function, Scope
from damlsec.claims.specs.types import (
    args,
    describe,
)
from damlsec.lf.syntax import Type
from spec_lang.syntax import Node

FUNCTIONS: dict[str, Function] = {}


@dataclass(frozen=True, slots=True)
class Call:
    e: Elaborator
    node: Node
    scope: Scope
    hint: Type | None

    @property
    def name(self) -> str:
        return str(self.node.parts[0].text)

    def value(self, operand: Node) -> Core:
        return self.e.value(operand, self.scope)

    def items(self, operand: Node, use: Use) -> Core:
        return self.e.items(operand, self.scope, use)

    def keys(self, operand: Node, use: Use) -> Core:
        """Items to be told apart, so contracts go by their ids."""
        found = self.items(operand, use)
        if types.is_contract(args(found.type)[0]):
            found = self.e.mapped(found, operand, self.scope, contract_id)
        return coercion.comparable(found, operand)

    def contract(self, operand: Node) -> Core:
        found = self.value(operand)
        if not types.is_contract(found.type):
            raise operand.error(f"a contract is needed here, not {describe(found.type)}")
        return found

    def word(self, operand: Node) -> Node:
        if operand.kind != "name":
            raise operand.error("a template, an interface or a role is needed here")
        if "run" in self.scope.missing and not (self.scope.sees_ledger and self.name in ("all", "active")):
            raise self.node.error(self.scope.missing["run"])
        return operand


def defines(*names: str, arity: tuple[int, ...] = (1,)) -> Callable[[Callable[..., Core]], None]:
    def register(meaning: Callable[..., Core]) -> None:
        def function(
            e: Elaborator, node: Node, operands: Sequence[Node], scope: Scope, hint: Type | None
        ) -> Core:
            if len(operands) not in arity:
                counts = " or ".join(map(str, arity))
                raise node.error(f"{node.parts[0].text} takes {counts} operand{'s' * (counts != '1')}")
            return meaning(Call(e, node, scope, hint), *operands)

        FUNCTIONS.update(dict.fromkeys(names, function))

    return register


def contract_id(contract: Core) -> Core:
    return field(contract, "id", types.id_of(contract.type))
