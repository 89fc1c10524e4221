"""What a template says of itself: who signs it, who sees it, and how it appears as a holding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from certs.terms import variable
from damlsec.claims.assets import Slot
from damlsec.claims.paths import NUMBERS, Leaf, Path, field_of, leaves_of, select
from damlsec.drafting.assets.flows import Creation, Flow, Origins, scalars
from damlsec.drafting.vocabulary import AMOUNT, says
from damlsec.engine.commands.summary import evaluate
from damlsec.engine.core.machine import Machine
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger import interfaces
from damlsec.engine.ledger.contracts import stored_payload
from damlsec.engine.values.data import Erased, Packed, Value
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.merging import as_set
from damlsec.engine.values.ordering import subset
from damlsec.lf.syntax import Expr, Name

SlotKey = tuple[object, ...]
"""Holders of one asset keep the same part of the instrument under the same key."""
_OWNERS = (("owner",), ("account", "owner"))


@dataclass(frozen=True, slots=True)
class HoldingView:
    """A view with an amount, an owner and an instrument, as the token standards have.

    `admins` are the fields that it shows as the instrument's administrator, and `parties` those that it
    shows as any party but the owner. `aside` are the fields that it shows outside the instrument,
    such as the account, the lock and the metadata.
    """

    amounts: tuple[Path, ...]
    paid_out: Path | None
    owner: Path | None
    admins: tuple[Path, ...]
    parties: frozenset[Path]
    instrument: dict[SlotKey, Slot]
    aside: frozenset[Path]


class Profile:
    def __init__(self, program: Program, origins: Origins, template: Name) -> None:
        self._program, self._origins, self.template = program, origins, template
        self.leaves = {leaf.path: leaf for leaf in origins.leaves(template)}
        self.numbers = [path for path, leaf in self.leaves.items() if leaf.kind in NUMBERS]
        self.parties = [path for path, leaf in self.leaves.items() if leaf.kind == "PARTY"]

    @cached_property
    def fields(self) -> dict[Path, list[Leaf]]:
        """The leaves under each path that goes through records alone."""
        found: dict[Path, list[Leaf]] = {}
        for leaf in self.leaves.values():
            found.setdefault(leaf.field, []).append(leaf)
        return found

    @cached_property
    def _payload(self) -> Erased:
        return stored_payload(Machine(self._program), self.template, variable())

    def _value(self, body: Callable[[Machine], Value]) -> Erased:
        """None if there is no summary. Then the template's choices have none either."""
        try:
            with naming("profile/"):
                return evaluate(self._program, body).value
        except Unsupported:
            return None

    def _clause(self, clause: Expr) -> Erased:
        env = {self._program.world.template(self.template).param: self._payload}
        return self._value(lambda m: self._program.evaluate(m, self.template, clause, env))

    def _parties_in(self, clause: Expr) -> list[Path]:
        mentioned = self._origins.mentioned(self.template, self._clause(clause))
        return [path for path in self.parties if path in mentioned]

    @cached_property
    def signatories(self) -> list[Path]:
        return self._parties_in(self._program.world.template(self.template).signatories)

    @cached_property
    def sure_signatories(self) -> list[Path]:
        """The party fields that sign whatever the other fields are. A collection is taken to."""
        signers = self._clause(self._program.world.template(self.template).signatories)

        def signs(path: Path) -> bool:
            with naming("profile/"):
                return subset(select(self._payload, path), as_set(signers.items)) is True

        return [path for path in self.signatories if not self.leaves[path].is_single or signs(path)]

    @cached_property
    def observers(self) -> list[Path]:
        return self._parties_in(self._program.world.template(self.template).observers)

    @cached_property
    def key(self) -> set[Path]:
        key = self._program.world.template(self.template).key
        return self._origins.mentioned(self.template, self._clause(key.body)) if key else set()

    @cached_property
    def views(self) -> list[HoldingView]:
        return [
            view for name in self._program.world.implemented_by(self.template) for view in self._view(name)
        ]

    def _view(self, interface: Name) -> Iterator[HoldingView]:
        world, origins, name = self._program.world, self._origins, self.template
        shown = leaves_of(world, world.interface(interface).view)
        owners = [leaf for leaf in shown if leaf.kind == "PARTY" and leaf.path in _OWNERS]
        instrument = [leaf for leaf in shown if leaf.path and leaf.path[0].startswith("instrument")]
        has_amount = any(leaf.path == ("amount",) and leaf.kind in NUMBERS for leaf in shown)
        if not (owners and instrument and has_amount):
            return
        view = self._value(lambda m: interfaces.view(m, (interface, Packed(name, self._payload))))
        if view is None:
            return

        def fields(value: Value) -> list[Path]:
            return sorted({self.leaves[path].field for path in origins.mentioned(name, value)})

        def copied(leaves: Sequence[Leaf]) -> list[Path]:
            return [path for leaf in leaves for path in origins.paths(name, field_of(view, leaf.field))]

        slots: dict[SlotKey, Slot] = {}
        for field in dict.fromkeys(leaf.field for leaf in instrument):
            value = field_of(view, field)
            parts: Sequence[Slot] = [value] if type(value) is str else fields(value)
            slots |= {(field, n): part for n, part in enumerate(parts)}
            if type(value) is not str and not all(map(origins.places, scalars(value))):
                slots[field, "computed by"] = world.lineage(name)
        amounts, paid_out = self._amounts(view["amount"])
        factors = [field for field in fields(view["amount"]) if field not in (*amounts, paid_out)]
        if amounts and self.leaves[amounts[0]].is_single:
            slots |= {("own", field): field for field in factors}
        parties = [leaf for leaf in shown if leaf.kind == "PARTY" and leaf.is_single and leaf not in owners]
        yield HoldingView(
            *(amounts, paid_out, next(iter(copied(owners[:1])), None)),
            tuple(copied([leaf for leaf in parties if leaf in instrument and leaf.path[-1] == "admin"])),
            *(frozenset(copied(parties)), slots),
            frozenset(fields(tuple([view[label] for label in view.layout.labels]))),
        )

    def _amounts(self, shown: Value) -> tuple[tuple[Path, ...], Path | None]:
        """The numbers that a view adds up, or else one that it depends on, and one that it subtracts."""
        mentioned = self._origins.mentioned(self.template, shown)
        total = self._origins.sum_of(scalars(shown))
        added = [path for path in self.numbers if (self.template, path) in total.added]
        less = [path for path in self.numbers if (self.template, path) in total.subtracted]
        if len(added) == len(less) == 1:
            return (added[0],), less[0]
        factors = [path for path in self.numbers if path in mentioned]
        return tuple(added or sorted(factors, key=lambda path: not says(path, AMOUNT))[:1]), None


class Survey:
    """Every template's profile, and the choices that create it and that use it."""

    def __init__(self, program: Program, origins: Origins, flows: Sequence[Flow]) -> None:
        self.world, self.origins, self.flows = program.world, origins, flows
        self.profile = cache(lambda name: Profile(program, origins, name))
        self.creations: dict[Name, list[tuple[Flow, Creation]]] = defaultdict(list)
        self.uses: dict[Name, list[Flow]] = defaultdict(list)
        for flow in flows:
            for name in flow.used:
                self.uses[name].append(flow)
            for made in flow.creations:
                self.creations[made.template].append((flow, made))

    def recreations(self, name: Name) -> list[tuple[Flow, Creation]]:
        return [(flow, made) for flow, made in self.creations[name] if name in flow.exercised]
