"""The functions of a spec whose meaning is the engine's: its builtins on text, and its search for a key."""

from __future__ import annotations

from typing import NamedTuple

from damlsec.claims.specs.types import BOOL, DATE, INT, PARTY, TEXT, TIME, list_of, optional
from damlsec.lf.syntax import Type

DAY = 86_400 * 10**6
"""In microseconds."""


class Native(NamedTuple):
    """A builtin, or a function of the standard library. `words` are the sheet's."""

    builtin: str
    words: str
    result: Type = TEXT
    operands: tuple[Type, ...] = (TEXT,)


_TWO, _THREE = (TEXT, TEXT), (TEXT, TEXT, TEXT)
_CLASSES = {
    "Space": "spaces",
    "Upper": "capital letters",
    "Lower": "small letters",
    "Digit": "digits",
    "Alpha": "letters",
    "AlphaNum": "letters and digits",
}


NATIVES = {
    "sha256": Native("SHA256_TEXT", "the SHA-256 hash of {0}"),
    "sha256Hex": Native("SHA256_HEX", "the SHA-256 hash of the bytes of {0}"),
    "keccak256": Native("KECCAK256_TEXT", "the Keccak-256 hash of the bytes of {0}"),
    "toHex": Native("TEXT_TO_HEX", "{0} in hex"),
    "fromHex": Native("HEX_TO_TEXT", "{0} decoded from hex"),
    "parseInt": Native("TEXT_TO_INT64", "{0} read as a whole number", optional(INT)),
    "secp256k1": Native("SECP256K1_BOOL", "{0} signs the message {1} under the key {2}", BOOL, _THREE),
    "secp256k1WithEcdsaOnly": Native(
        "SECP256K1_WITH_ECDSA_BOOL", "{0} signs the digest {1} under the key {2}", BOOL, _THREE
    ),
    "secp256k1ValidateKey": Native("SECP256K1_VALIDATE_KEY", "{0} is a secp256k1 key", BOOL),
    "parseParty": Native("TEXT_TO_PARTY", "{0} read as a party", optional(PARTY)),
    "explode": Native("EXPLODE_TEXT", "the characters of {0}", list_of(TEXT)),
    "toCodePoints": Native("TEXT_TO_CODE_POINTS", "the code points of {0}", list_of(INT)),
    "textLength": Native("DA.Text:length", "the length of {0}", INT),
    "textReverse": Native("DA.Text:reverse", "{0} backwards"),
    "textTake": Native("DA.Text:take", "the first {0} characters of {1}", TEXT, (INT, TEXT)),
    "textDrop": Native("DA.Text:drop", "{1} without its first {0} characters", TEXT, (INT, TEXT)),
    "trim": Native("DA.Text:trim", "{0} without the spaces around it"),
    "asciiToLower": Native("DA.Text:asciiToLower", "{0} in small letters"),
    "asciiToUpper": Native("DA.Text:asciiToUpper", "{0} in capital letters"),
    "dropPrefix": Native("DA.Text:dropPrefix", "{1} without any leading {0}", TEXT, _TWO),
    "dropSuffix": Native("DA.Text:dropSuffix", "{1} without any trailing {0}", TEXT, _TWO),
    "stripPrefix": Native("DA.Text:stripPrefix", "what follows a leading {0} in {1}", optional(TEXT), _TWO),
    "stripSuffix": Native("DA.Text:stripSuffix", "what precedes a trailing {0} in {1}", optional(TEXT), _TWO),
    "isPrefixOf": Native("DA.Text:isPrefixOf", "{1} starts with {0}", BOOL, _TWO),
    "isSuffixOf": Native("DA.Text:isSuffixOf", "{1} ends with {0}", BOOL, _TWO),
    "isInfixOf": Native("DA.Text:isInfixOf", "{1} contains {0}", BOOL, _TWO),
    "words": Native("DA.Text:words", "the words of {0}", list_of(TEXT)),
    "lines": Native("DA.Text:lines", "the lines of {0}", list_of(TEXT)),
    "splitOn": Native("DA.Text:splitOn", "the parts of {1} between each {0}", list_of(TEXT), _TWO),
    **{
        f"is{kind}": Native(f"DA.Text:is{kind}", f"{{0}} is one or more {words}", BOOL)
        for kind, words in _CLASSES.items()
    },
}
PARSE_NUMERIC = "TEXT_TO_NUMERIC"
SHOWN: dict[Type, str] = {INT: "INT64_TO_TEXT", DATE: "DATE_TO_TEXT", TIME: "TIMESTAMP_TO_TEXT"}
SHOWN_NUMERIC = "NUMERIC_TO_TEXT"
"""The builtins behind `show`."""
CONVERSIONS = ("show", "partyToText", "toDateUTC", "unixDays", "unixMicroseconds")
