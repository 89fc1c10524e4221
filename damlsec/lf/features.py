"""Which Daml-LF versions are read, and which constructs each of them has."""

from __future__ import annotations

from damlsec.lf.schema import ENUMS
from damlsec.lf.syntax import Name, Version
from damlsec.lf.wire import Refusal

SUPPORTED = (
    *(Version(1, minor) for minor in (6, 7, 8, 11, 12, 13, 14, 15, 17)),
    *(Version(2, minor) for minor in (1, 2, 3)),
)

PAIR = Name("5aee9b21b8e9a4c4975b5f4c4198e6e6e8469df49e2010820e792f393db870f4", "DA.Types", "Tuple2")
"""What LF 2's actions by key return. Every ledger has its package, so a DAR need not."""

_BIG_NUMERIC = " ".join(name for name in ENUMS[2]["BuiltinFunction"].values() if "BIGNUMERIC" in name)

# Constructs, and the first minor version of LF 1 and of LF 2 to have them. None is for dev only.
_SINCE = {
    "exercise_by_key": (11, 3),
    "fetch_by_key key query_n_by_key SECP256K1_VALIDATE_KEY": (6, 3),
    f"BIGNUMERIC ROUNDING_MODE rounding_mode {_BIG_NUMERIC}": (13, None),
    "exceptions throw try_catch": (14, 1),
    "implements interfaces": (15, 1),
    "authorizers choice_controller choice_observer experimental guard": (None, None),
    "dynamic_exercise soft_exercise soft_fetch EXTERNAL_CALL TYPE_REP_TYCON_NAME": (None, None),
}


def version(major: int, minor: str) -> Version:
    for supported in SUPPORTED:
        if (supported.major, str(supported.minor)) == (major, minor):
            return supported
    shown = ascii(minor[:20])[1:-1]
    raise Refusal(f"Daml-LF {major}.{shown} is not supported (only 1.6 to 1.15, 1.17 and 2.1 to 2.3 are)")


def _absent(lf: Version) -> frozenset[str]:
    return frozenset(
        construct
        for constructs, minors in _SINCE.items()
        if (since := minors[lf.major - 1]) is None or lf.minor < since
        for construct in constructs.split()
    )


_ABSENT = {lf: _absent(lf) for lf in SUPPORTED}


def require(lf: Version, construct: str) -> None:
    if construct in _ABSENT[lf]:
        raise Refusal(f"`{construct}` is not supported in Daml-LF {lf}")


def member(lf: Version, enum: str, number: int) -> str:
    name = ENUMS[lf.major][enum].get(number)
    if name is None:
        raise Refusal(f"unknown {enum} {number}")
    require(lf, name)
    return name
