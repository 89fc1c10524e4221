"""The detectors at hand: the built-in ones, and those of the entry point group `damlsec.detectors`."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pkgutil import iter_modules

from damlsec.detectors import builtin
from damlsec.detectors.findings import Options
from damlsec.detectors.suspicions import Detector
from damlsec.errors import BadInput

GROUP = "damlsec.detectors"
BUILT_IN = (
    *("unbound-input", "conservation", "open-actor", "deadline", "dead-choice", "sign", "caller-time"),
    *(
        "consumption",
        "stuck",
        "dangling-id",
        "implicit-abort",
        "div-zero",
        "duplicate",
        "guard-gap",
        "forgeable",
    ),
    *("ignored-input", "rounding", "privacy", "key", "overflow", "unchecked-terms"),
)


@cache
def detectors() -> dict[str, Detector]:
    """In order of rank. A plug-in with a built-in name takes its place."""
    modules = [import_module(f"{builtin.__name__}.{each.name}") for each in iter_modules(builtin.__path__)]
    defined = {each.name: each for m in modules for each in vars(m).values() if isinstance(each, Detector)}
    found = {name: defined[name] for name in BUILT_IN}
    for point in entry_points(group=GROUP):
        if not isinstance(added := point.load(), Detector):
            raise BadInput(f"the plug-in {point.value} is not a Detector")
        found[added.name] = added
    return found


def chosen(options: Options) -> list[Detector]:
    known = detectors()
    for name in (*options.enable, *options.disable):
        if name not in known:
            raise BadInput(f"there is no detector {name!r}; the detectors are {', '.join(known)}")
    return [
        known[name] for name in known if name in (options.enable or known) and name not in options.disable
    ]
