"""The functions of a spec whose meaning is the engine's: its builtins on text, and its search for a key."""

from __future__ import annotations

from typing import NamedTuple

from damlsec.claims.specs.types import BOOL, DATE, INT, TEXT, TIME, optional
from damlsec.lf.syntax import Type

DAY = 86_400 * 10**6
"""In microseconds."""


class Native(NamedTuple):
    """A builtin of `arity` texts. `words` are the sheet's, with a place for each operand."""

    builtin: str
    words: str
    result: Type = TEXT
    arity: int = 1


NATIVES = {
    "sha256": Native("SHA256_TEXT", "the SHA-256 hash of {0}"),
    "sha256Hex": Native("SHA256_HEX", "the SHA-256 hash of the bytes of {0}"),
    "keccak256": Native("KECCAK256_TEXT", "the Keccak-256 hash of the bytes of {0}"),
    "toHex": Native("TEXT_TO_HEX", "{0} in hex"),
    "fromHex": Native("HEX_TO_TEXT", "{0} decoded from hex"),
    "parseInt": Native("TEXT_TO_INT64", "{0} read as a whole number", optional(INT)),
    "secp256k1": Native("SECP256K1_BOOL", "{0} signs the message {1} under the key {2}", BOOL, 3),
    "secp256k1WithEcdsaOnly": Native(
        "SECP256K1_WITH_ECDSA_BOOL", "{0} signs the digest {1} under the key {2}", BOOL, 3
    ),
    "secp256k1ValidateKey": Native("SECP256K1_VALIDATE_KEY", "{0} is a secp256k1 key", BOOL),
}
SHOWN: dict[Type, str] = {INT: "INT64_TO_TEXT", DATE: "DATE_TO_TEXT", TIME: "TIMESTAMP_TO_TEXT"}
SHOWN_NUMERIC = "NUMERIC_TO_TEXT"
"""The builtins behind `show`."""
CONVERSIONS = ("show", "partyToText", "toDateUTC", "unixDays", "unixMicroseconds")
