"""What a template says of itself: who signs it, and how it appears as a holding."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from certs.terms import variable
from damlsec.conditions.assets import Slot
from damlsec.conditions.flows import Origins
from damlsec.conditions.paths import NUMBERS, Leaf, Path, field_of, leaves_of
from damlsec.engine import interfaces
from damlsec.engine.contracts import stored_payload
from damlsec.engine.fresh import naming
from damlsec.engine.limits import Unsupported
from damlsec.engine.machine import Machine
from damlsec.engine.program import Program
from damlsec.engine.summary import evaluate
from damlsec.engine.values import Packed, Value
from damlsec.lf.syntax import Name

AMOUNT_NAME = re.compile(r"(?i)amount|balance|quantity|qty|value|units|shares|coins|principal")
OWNER_NAME = re.compile(r"(?i)(owner|holder|beneficiary)")


@dataclass(frozen=True, slots=True)
class HoldingView:
    """A view with an amount, an owner and an instrument, as the token standards have.

    `instrument` is keyed by the view's own paths. `aside` are the fields that the view shows in
    other roles, such as the account, the lock and the metadata.
    """

    interface: Name
    amounts: tuple[Path, ...]
    owner: Path | None
    parties: frozenset[Path]
    instrument: dict[Path, tuple[Slot, ...]]
    aside: frozenset[Path]


@dataclass(frozen=True, slots=True)
class Profile:
    template: Name
    leaves: dict[Path, Leaf]
    signatories: tuple[Path, ...]
    view: HoldingView | None

    def parties(self) -> list[Path]:
        return [path for path, leaf in self.leaves.items() if leaf.kind == "PARTY" and leaf.is_single]

    def identity_fields(self) -> list[Path]:
        """The fields that may say what kind of thing a contract holds: not parties, times, flags,
        numbers, ids or maps, nor locks and the like, which hold some of those."""
        kinds: dict[Path, list[Leaf]] = {}
        for leaf in self.leaves.values():
            kinds.setdefault(leaf.field, []).append(leaf)
        return [
            field
            for field, inside in kinds.items()
            if all(leaf.kind in ("TEXT", "ENUM", "DATE") and not leaf.in_map for leaf in inside)
        ]


def profile_of(program: Program, origins: Origins, name: Name) -> Profile:
    template = program.world.template(name)
    leaves = {leaf.path: leaf for leaf in origins.leaves(name)}
    payload = stored_payload(Machine(program), name, variable())
    signers = _value(
        program, lambda m: program.evaluate(m, name, template.signatories, {template.param: payload})
    )
    signatories = [path for path in origins.mentioned(name, signers) if leaves[path].kind == "PARTY"]
    views = (
        _holding_view(program, origins, Packed(name, payload), each)
        for each in program.world.implemented_by(name)
    )
    return Profile(name, leaves, tuple(sorted(signatories)), next(filter(None, views), None))


def _value(program: Program, body: Callable[[Machine], Value]) -> Value:
    try:
        with naming("profile/"):
            return evaluate(program, body).value
    except Unsupported:
        return None


def _holding_view(
    program: Program, origins: Origins, contract: Packed, interface: Name
) -> HoldingView | None:
    shown = leaves_of(program.world, program.world.interface(interface).view)
    owners = [
        leaf for leaf in shown if leaf.kind == "PARTY" and leaf.path in (("owner",), ("account", "owner"))
    ]
    instrument = [
        leaf for leaf in shown if leaf.path and leaf.path[0].startswith("instrument") and leaf.is_single
    ]
    if not (
        owners and instrument and any(leaf.path == ("amount",) and leaf.kind in NUMBERS for leaf in shown)
    ):
        return None
    view = _value(program, lambda m: interfaces.view(m, (interface, contract)))
    if view is None:
        return None
    name, kinds = contract.template, {leaf.path: leaf for leaf in origins.leaves(contract.template)}

    def slots(path: Path) -> tuple[Slot, ...]:
        value = field_of(view, path)
        if isinstance(value, str):
            return (value,)
        return tuple(sorted({kinds[each].field for each in origins.mentioned(name, value)}))

    amount = origins.sum_of([getattr(view["amount"], "units", view["amount"])])
    parties = [leaf.field for leaf in shown if leaf.kind == "PARTY" and leaf.is_single and leaf not in owners]
    others = [view[label] for label in view.layout.labels if not label.startswith("instrument")]
    return HoldingView(
        interface,
        tuple(sorted(path for template, path in amount.added if template == name)),
        next(iter(origins.paths(name, field_of(view, owners[0].field))), None),
        frozenset(path for party in parties for path in origins.paths(name, field_of(view, party))),
        {leaf.path: slots(leaf.path) for leaf in instrument},
        frozenset(kinds[path].field for path in origins.mentioned(name, tuple(others))),
    )
