"""The assets of a world, as rows."""

from __future__ import annotations

from collections.abc import Sequence

from damlsec.claims.assets import Asset
from damlsec.claims.paths import numbers_in, show_path
from damlsec.claims.session import Session
from damlsec.report.model import AssetRow, FieldRow


def asset_rows(session: Session, assets: Sequence[Asset]) -> tuple[AssetRow, ...]:
    name = session.world.package_name
    return tuple(
        AssetRow(name(h.template.package), str(h.template), show_path(h.amount), group, str(h), h.evidence)
        for group, asset in enumerate(assets, 1)
        for h in asset.holders
    )


def other_numbers(session: Session, assets: Sequence[Asset]) -> tuple[FieldRow, ...]:
    world = session.world
    taken = {(h.template, path) for asset in assets for h in asset.holders for path in h.numbers}
    return tuple(
        FieldRow(world.package_name(name.package), str(name), show_path(path))
        for name in world.templates
        for path in numbers_in(world, name)
        if (name, path) not in taken
    )
