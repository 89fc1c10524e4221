"""The type of each builtin, and the versions of Daml-LF that have it.

A type is a variable (a lower-case string; `n`, `m` and `s` are scales), a scale, or a tuple of a
constructor and its arguments.
"""

import re
from dataclasses import dataclass

from damlsec.lf.syntax import Version

_TABLE = """
1.6-2.3 ADD_INT64 SUB_INT64 MUL_INT64 DIV_INT64 MOD_INT64 EXP_INT64 : Int64, Int64, Int64
1.6-2.3 INT64_TO_TEXT : Int64, Text
1.6-2.3 TIMESTAMP_TO_TEXT : Timestamp, Text
1.6-2.3 DATE_TO_TEXT : Date, Text
1.6-2.3 PARTY_TO_TEXT : Party, Text
1.6-1.13 PARTY_TO_QUOTED_TEXT : Party, Text
1.6-1.13 TEXT_TO_TEXT : Text, Text
1.6-2.3 TEXT_TO_PARTY : Text, Option Party
1.6-2.3 TEXT_TO_INT64 : Text, Option Int64
1.6-2.3 SHA256_TEXT : Text, Text
1.6-2.3 APPEND_TEXT : Text, Text, Text
1.6-2.3 EXPLODE_TEXT : Text, List Text
1.6-2.3 IMPLODE_TEXT : List Text, Text
1.6-2.3 CODE_POINTS_TO_TEXT : List Int64, Text
1.6-2.3 TEXT_TO_CODE_POINTS : Text, List Int64
1.6-2.3 DATE_TO_UNIX_DAYS : Date, Int64
1.6-2.3 UNIX_DAYS_TO_DATE : Int64, Date
1.6-2.3 TIMESTAMP_TO_UNIX_MICROSECONDS : Timestamp, Int64
1.6-2.3 UNIX_MICROSECONDS_TO_TIMESTAMP : Int64, Timestamp
1.6-2.3 TRACE @a : Text, a, a
1.6-2.3 FOLDL @a @b : -> b (-> a b), b, List a, b
1.6-2.3 FOLDR @a @b : -> a (-> b b), b, List a, b
1.6-2.3 EQUAL_LIST @a : -> a (-> a Bool), List a, List a, Bool
1.6-2.3 TEXTMAP_EMPTY @a : TextMap a
1.6-2.3 TEXTMAP_INSERT @a : Text, a, TextMap a, TextMap a
1.6-2.3 TEXTMAP_LOOKUP @a : Text, TextMap a, Option a
1.6-2.3 TEXTMAP_DELETE @a : Text, TextMap a, TextMap a
1.6-2.3 TEXTMAP_TO_LIST @a : TextMap a, List (Struct Text a)
1.6-2.3 TEXTMAP_SIZE @a : TextMap a, Int64
1.11-2.3 GENMAP_EMPTY @a @b : GenMap a b
1.11-2.3 GENMAP_INSERT @a @b : a, b, GenMap a b, GenMap a b
1.11-2.3 GENMAP_LOOKUP @a @b : a, GenMap a b, Option b
1.11-2.3 GENMAP_DELETE @a @b : a, GenMap a b, GenMap a b
1.11-2.3 GENMAP_KEYS @a @b : GenMap a b, List a
1.11-2.3 GENMAP_VALUES @a @b : GenMap a b, List b
1.11-2.3 GENMAP_SIZE @a @b : GenMap a b, Int64
1.11-2.3 EQUAL LESS LESS_EQ GREATER GREATER_EQ @a : a, a, Bool
1.6-1.8 EQUAL_INT64 LESS_INT64 LEQ_INT64 GREATER_INT64 GEQ_INT64 : Int64, Int64, Bool
1.6-1.8 EQUAL_TEXT LESS_TEXT LEQ_TEXT GREATER_TEXT GEQ_TEXT : Text, Text, Bool
1.6-1.8 EQUAL_PARTY LESS_PARTY LEQ_PARTY GREATER_PARTY GEQ_PARTY : Party, Party, Bool
1.6-1.8 EQUAL_DATE LESS_DATE LEQ_DATE GREATER_DATE GEQ_DATE : Date, Date, Bool
1.6-1.8 EQUAL_TIMESTAMP LESS_TIMESTAMP LEQ_TIMESTAMP : Timestamp, Timestamp, Bool
1.6-1.8 GREATER_TIMESTAMP GEQ_TIMESTAMP : Timestamp, Timestamp, Bool
1.6-1.8 EQUAL_BOOL : Bool, Bool, Bool
1.7-1.8 EQUAL_TYPE_REP : TypeRep, TypeRep, Bool
1.7-1.8 EQUAL_NUMERIC LESS_NUMERIC LEQ_NUMERIC GREATER_NUMERIC GEQ_NUMERIC @n : Numeric n, Numeric n, Bool
1.6-1.6 EQUAL_DECIMAL LESS_DECIMAL LEQ_DECIMAL GREATER_DECIMAL GEQ_DECIMAL : Decimal, Decimal, Bool
1.6-1.6 ADD_DECIMAL SUB_DECIMAL MUL_DECIMAL DIV_DECIMAL : Decimal, Decimal, Decimal
1.6-1.6 ROUND_DECIMAL : Int64, Decimal, Decimal
1.6-1.6 DECIMAL_TO_TEXT : Decimal, Text
1.6-1.6 TEXT_TO_DECIMAL : Text, Option Decimal
1.6-1.6 INT64_TO_DECIMAL : Int64, Decimal
1.6-1.6 DECIMAL_TO_INT64 : Decimal, Int64
1.7-2.3 ADD_NUMERIC SUB_NUMERIC @n : Numeric n, Numeric n, Numeric n
1.7-2.3 ROUND_NUMERIC @n : Int64, Numeric n, Numeric n
1.7-2.3 NUMERIC_TO_TEXT @n : Numeric n, Text
1.7-2.3 NUMERIC_TO_INT64 @n : Numeric n, Int64
1.7-1.15 MUL_NUMERIC_LEGACY DIV_NUMERIC_LEGACY @n @m @s : Numeric n, Numeric m, Numeric s
1.7-1.15 CAST_NUMERIC_LEGACY SHIFT_NUMERIC_LEGACY @n @s : Numeric n, Numeric s
1.7-1.15 INT64_TO_NUMERIC_LEGACY @s : Int64, Numeric s
1.7-1.15 TEXT_TO_NUMERIC_LEGACY @s : Text, Option (Numeric s)
2.1-2.3 MUL_NUMERIC DIV_NUMERIC @n @m @s : Numeric s, Numeric n, Numeric m, Numeric s
2.1-2.3 CAST_NUMERIC SHIFT_NUMERIC @n @s : Numeric s, Numeric n, Numeric s
2.1-2.3 INT64_TO_NUMERIC @s : Numeric s, Int64, Numeric s
2.1-2.3 TEXT_TO_NUMERIC @s : Numeric s, Text, Option (Numeric s)
2.1-2.3 SHA256_HEX KECCAK256_TEXT TEXT_TO_HEX HEX_TO_TEXT : Text, Text
2.1-2.3 SECP256K1_BOOL SECP256K1_WITH_ECDSA_BOOL : Text, Text, Text, Bool
2.3-2.3 SECP256K1_VALIDATE_KEY : Text, Bool
1.13-1.15 ADD_BIGNUMERIC SUB_BIGNUMERIC MUL_BIGNUMERIC : BigNumeric, BigNumeric, BigNumeric
1.13-1.15 DIV_BIGNUMERIC : Int64, RoundingMode, BigNumeric, BigNumeric, BigNumeric
1.13-1.15 SCALE_BIGNUMERIC PRECISION_BIGNUMERIC : BigNumeric, Int64
1.13-1.15 SHIFT_RIGHT_BIGNUMERIC : Int64, BigNumeric, BigNumeric
1.13-1.15 NUMERIC_TO_BIGNUMERIC @n : Numeric n, BigNumeric
1.13-1.15 BIGNUMERIC_TO_NUMERIC_LEGACY @s : BigNumeric, Numeric s
1.13-1.15 BIGNUMERIC_TO_TEXT : BigNumeric, Text
"""
SCALE_VARIABLES = ("n", "m", "s")


@dataclass(frozen=True)
class Signature:
    name: str
    variables: tuple
    operands: tuple
    result: tuple | str
    since: Version
    until: Version


def version(text):
    return Version(*map(int, text.split(".")))


def _type(words):
    """Prefix notation, up to a closing bracket."""
    parts = []
    for word in words:
        if word == ")":
            break
        parts.append(_type(words) if word == "(" else word if word.islower() else (word,))
    head, *args = parts
    return ("Numeric", 10) if head == ("Decimal",) else (*head, *args) if args else head


def _signatures():
    for line in _TABLE.strip().splitlines():
        heading, types = line.split(" : ")
        versions, *words = heading.split()
        *operands, result = (_type(iter(re.findall(r"[\w>-]+|\S", part))) for part in types.split(","))
        variables = tuple(word[1:] for word in words if word[0] == "@")
        for name in words[: len(words) - len(variables)]:
            yield Signature(name, variables, tuple(operands), result, *map(version, versions.split("-")))


SIGNATURES = {signature.name: signature for signature in _signatures()}


def available(lf):
    return [each for each in SIGNATURES.values() if each.since <= lf <= each.until]


def match(pattern, type_, bindings):
    if isinstance(pattern, str):
        return bindings.setdefault(pattern, type_) == type_
    if isinstance(pattern, int):
        return pattern == type_
    return pattern[0] == type_[0] and all(
        match(a, b, bindings) for a, b in zip(pattern[1:], type_[1:], strict=True)
    )


def substitute(pattern, bindings):
    if isinstance(pattern, tuple):
        return (pattern[0], *(substitute(arg, bindings) for arg in pattern[1:]))
    return bindings.get(pattern, pattern)
