"""What the sheet says of a line."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Statement:
    """`place` says whom it concerns most, and the greatest `weight` stands first.

    One that `folds` needs every signatory of what it touches to act, and makes nothing that another uses.
    """

    place: str
    weight: int
    says: tuple[str, ...]
    cautions: tuple[str, ...] = ()
    folds: bool = False
    who: str = ""
    """Those who can use a power."""
    deed: str = ""
    """What it does, in a few words."""

    @property
    def words(self) -> str:
        return " ".join([*self.says, *self.cautions])
