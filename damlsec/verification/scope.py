"""Which choices and functions the globs of `--only` select."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from damlsec.errors import BadInput
from damlsec.lf.world import CALL, CREATE, Entry, World


def every_entry(world: World) -> list[Entry]:
    """The create and the choices of each template."""
    return [entry for name in world.included for entry in (Entry(name, CREATE), *world.entries(name))]


def in_scope(entry: Entry | str, only: Sequence[str]) -> bool:
    """A choice goes by `Module:Template.Choice`, and a function by `Module:function`. No globs select all."""
    names = {str(entry), str(entry).removesuffix(f".{CALL}")}
    return not only or any(fnmatchcase(name, glob) for name in names for glob in only)


def require_matches(only: Sequence[str], entries: Iterable[Entry | str]) -> None:
    """Refuse a glob that selects none of the entries, since what it was meant for would go unchecked."""
    unmatched = list(only)
    for entry in entries:
        unmatched = [glob for glob in unmatched if not in_scope(entry, [glob])]
        if not unmatched:
            return
    if unmatched:
        raise BadInput(f"--only {unmatched[0]} matches no Module:Template.Choice")
