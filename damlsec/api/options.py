"""What a caller of the library can ask for."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from damlsec.errors import BadInput

if TYPE_CHECKING:
    from damlsec.claims.session import Progress

File: TypeAlias = str | os.PathLike[str]
_LISTS = (
    "specs",
    "bind",
    "require",
    "conserve",
    "only",
    "detectors",
    "skip",
    "exclude",
    "members",
    "same",
    "new_inputs",
    "old",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """The command line's options of the same names. `as_` is --as. `jobs` is all cores by default.

    `members` are the ids of the other main packages of a project, which count as the DAR's own does.
    `source_roots` gives, by package id, the folder that locations should start with.
    `exclude` narrows only the search for findings: `certify` and `check` always take the whole.
    With `brief`, their reports tell in words only of the runs that break a required claim, which is quicker.
    """

    specs: Sequence[File] = ()
    bind: Sequence[File] = ()
    params: Mapping[str, str] = field(default_factory=dict)
    require: Sequence[str] = ()
    conserve: Sequence[str] = ()
    only: Sequence[str] = ()
    same: Sequence[str] = ()
    new_inputs: Sequence[str] = ()
    old: Sequence[File] = ()
    as_: str | None = None
    detectors: Sequence[str] = ()
    skip: Sequence[str] = ()
    exclude: Sequence[str] = ()
    all_packages: bool = False
    members: Sequence[str] = ()
    bound: int = 2
    timeout: float | None = None
    solvers: bool = True
    jobs: int | None = None
    scheduler: str | None = None
    export: File | None = None
    source_roots: Mapping[str, str] = field(default_factory=dict)
    brief: bool = False
    progress: Progress | None = None

    def __post_init__(self) -> None:
        for name in _LISTS:
            value = getattr(self, name)
            if isinstance(value, str | bytes | os.PathLike) or not isinstance(value, Iterable):
                raise BadInput(f"the option {name} takes a list")
            # An iterator would be empty for the second call that is given these options.
            if not isinstance(value, Sequence):
                object.__setattr__(self, name, tuple(value))
        if self.bound < 0 or any(each is not None and not each > 0 for each in (self.jobs, self.timeout)):
            raise BadInput("jobs and timeout must be positive, and bound must not be negative")


DEFAULTS = Options()
