"""The assumption that an interface has no implementations but those at hand."""

from __future__ import annotations

from certs.terms import Bool
from damlsec.claims.claim import Assumption
from damlsec.engine.commands.summary import Mode, Summary
from damlsec.engine.ledger.interfaces import closed
from damlsec.engine.values.origins import Origin, Source
from damlsec.lf.syntax import Name
from damlsec.lf.world import World


def spelling(world: World, name: Name) -> str:
    """How a spec names a template or an interface: with its package only if it must."""
    namesakes = [other for other in (*world.templates, *world.interfaces) if other[1:] == name[1:]]
    return world.lineage(name) if len({*map(world.lineage, namesakes)}) > 1 else str(name)


def closed_world(world: World, interface: Name) -> Assumption:
    """Concrete and bounded runs use no other implementation, so it is true of them."""

    def formula(summary: Summary) -> Bool:
        return summary.mode is not Mode.CUT or closed(world, interface)

    name = spelling(world, interface)
    gap = f"`closed {name}` is assumed, but no package at hand implements {name}"
    return Assumption(
        f"closed {world.exact_name(interface)}",
        f"closed {name}",
        lambda _: True,
        formula,
        limits_ledger=True,
        gap=None if world.implementations(interface) else gap,
        switch=Origin(Source.CLOSED, world.exact_name(interface)),
    )
