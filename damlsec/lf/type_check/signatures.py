"""The types of the builtins, and of the forms whose operands have fixed types.

A signature lists the types of the operands and then that of the result. A type is written with its
head first, and a word in lower case is a variable.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from damlsec.lf.syntax import TBuiltin, TForall, TVar, Type, TypeBinder

# `@a` is a type parameter. What is missing here goes unchecked.
_BUILTINS = """
TRACE @a : TEXT, a, a
ERROR @a : TEXT, a
EQUAL LESS LESS_EQ GREATER GREATER_EQ @a : a, a, BOOL
EQUAL_LIST @a : ARROW a (ARROW a BOOL), LIST a, LIST a, BOOL
FOLDL @a @b : ARROW b (ARROW a b), b, LIST a, b
FOLDR @a @b : ARROW a (ARROW b b), b, LIST a, b
ADD_INT64 SUB_INT64 MUL_INT64 DIV_INT64 MOD_INT64 EXP_INT64 : INT64, INT64, INT64
ADD_NUMERIC SUB_NUMERIC @n : NUMERIC n, NUMERIC n, NUMERIC n
MUL_NUMERIC DIV_NUMERIC @l @m @n : NUMERIC n, NUMERIC l, NUMERIC m, NUMERIC n
MUL_NUMERIC_LEGACY DIV_NUMERIC_LEGACY @l @m @n : NUMERIC l, NUMERIC m, NUMERIC n
CAST_NUMERIC SHIFT_NUMERIC @m @n : NUMERIC n, NUMERIC m, NUMERIC n
CAST_NUMERIC_LEGACY SHIFT_NUMERIC_LEGACY @m @n : NUMERIC m, NUMERIC n
ROUND_NUMERIC @n : INT64, NUMERIC n, NUMERIC n
INT64_TO_NUMERIC @n : NUMERIC n, INT64, NUMERIC n
INT64_TO_NUMERIC_LEGACY @n : INT64, NUMERIC n
TEXT_TO_NUMERIC @n : NUMERIC n, TEXT, OPTIONAL (NUMERIC n)
TEXT_TO_NUMERIC_LEGACY @n : TEXT, OPTIONAL (NUMERIC n)
NUMERIC_TO_INT64 @n : NUMERIC n, INT64
NUMERIC_TO_TEXT @n : NUMERIC n, TEXT
INT64_TO_TEXT : INT64, TEXT
TIMESTAMP_TO_TEXT : TIMESTAMP, TEXT
DATE_TO_TEXT : DATE, TEXT
PARTY_TO_TEXT PARTY_TO_QUOTED_TEXT : PARTY, TEXT
TEXT_TO_PARTY : TEXT, OPTIONAL PARTY
TEXT_TO_INT64 : TEXT, OPTIONAL INT64
CONTRACT_ID_TO_TEXT @a : CONTRACT_ID a, OPTIONAL TEXT
COERCE_CONTRACT_ID @a @b : CONTRACT_ID a, CONTRACT_ID b
TEXT_TO_TEXT SHA256_TEXT SHA256_HEX KECCAK256_TEXT HEX_TO_TEXT TEXT_TO_HEX : TEXT, TEXT
SECP256K1_BOOL SECP256K1_WITH_ECDSA_BOOL : TEXT, TEXT, TEXT, BOOL
SECP256K1_VALIDATE_KEY : TEXT, BOOL
APPEND_TEXT : TEXT, TEXT, TEXT
EXPLODE_TEXT : TEXT, LIST TEXT
IMPLODE_TEXT : LIST TEXT, TEXT
CODE_POINTS_TO_TEXT : LIST INT64, TEXT
TEXT_TO_CODE_POINTS : TEXT, LIST INT64
DATE_TO_UNIX_DAYS : DATE, INT64
UNIX_DAYS_TO_DATE : INT64, DATE
TIMESTAMP_TO_UNIX_MICROSECONDS : TIMESTAMP, INT64
UNIX_MICROSECONDS_TO_TIMESTAMP : INT64, TIMESTAMP
ANY_EXCEPTION_MESSAGE : ANY_EXCEPTION, TEXT
GENMAP_EMPTY @k @v : GENMAP k v
GENMAP_INSERT @k @v : k, v, GENMAP k v, GENMAP k v
GENMAP_LOOKUP @k @v : k, GENMAP k v, OPTIONAL v
GENMAP_DELETE @k @v : k, GENMAP k v, GENMAP k v
GENMAP_KEYS @k @v : GENMAP k v, LIST k
GENMAP_VALUES @k @v : GENMAP k v, LIST v
GENMAP_SIZE @k @v : GENMAP k v, INT64
TEXTMAP_EMPTY @v : TEXTMAP v
TEXTMAP_INSERT @v : TEXT, v, TEXTMAP v, TEXTMAP v
TEXTMAP_LOOKUP @v : TEXT, TEXTMAP v, OPTIONAL v
TEXTMAP_DELETE @v : TEXT, TEXTMAP v, TEXTMAP v
TEXTMAP_TO_LIST @v : TEXTMAP v, LIST UNKNOWN
TEXTMAP_SIZE @v : TEXTMAP v, INT64
SCALE_BIGNUMERIC PRECISION_BIGNUMERIC : BIGNUMERIC, INT64
ADD_BIGNUMERIC SUB_BIGNUMERIC MUL_BIGNUMERIC : BIGNUMERIC, BIGNUMERIC, BIGNUMERIC
DIV_BIGNUMERIC : INT64, ROUNDING_MODE, BIGNUMERIC, BIGNUMERIC, BIGNUMERIC
SHIFT_RIGHT_BIGNUMERIC : INT64, BIGNUMERIC, BIGNUMERIC
NUMERIC_TO_BIGNUMERIC @n : NUMERIC n, BIGNUMERIC
BIGNUMERIC_TO_NUMERIC_LEGACY @n : BIGNUMERIC, NUMERIC n
BIGNUMERIC_TO_TEXT : BIGNUMERIC, TEXT
"""

# `a` and `b` are the form's own types, and `r` and `s` the definitions that it refers to. The other
# variables are parts of `r`.
_FORMS = """
nil : LIST a
optional_none : OPTIONAL a
optional_some : a, OPTIONAL a
to_any : a, ANY
from_any : ANY, OPTIONAL a
to_any_exception : a, ANY_EXCEPTION
from_any_exception : ANY_EXCEPTION, OPTIONAL a
type_rep : TYPE_REP
throw : b, a
to_interface to_required_interface : s, r
from_interface from_required_interface : r, OPTIONAL s
unsafe_from_interface unsafe_from_required_interface : CONTRACT_ID r, r, s
call_interface : r, method
view_interface : r, view
signatory_interface observer_interface : r, LIST PARTY
interface_template_type_rep : r, TYPE_REP
pure : a, UPDATE a
embed_expr : UPDATE a, UPDATE a
create create_interface : r, UPDATE (CONTRACT_ID r)
fetch fetch_interface : CONTRACT_ID r, UPDATE r
exercise exercise_interface : CONTRACT_ID r, argument, UPDATE result
exercise_by_key : key, argument, UPDATE result
lookup_by_key : key, UPDATE (OPTIONAL (CONTRACT_ID r))
get_time : UPDATE TIMESTAMP
ledger_time_lt : TIMESTAMP, UPDATE BOOL
try_catch : UPDATE a, ARROW ANY_EXCEPTION (OPTIONAL (UPDATE a)), UPDATE a
"""

UNKNOWN = TBuiltin("UNKNOWN")
"""The type of what is not checked. It agrees with every type."""


def arrows(*types: Type) -> Type:
    """The type of a function, from those of its parameters and of its result."""
    *params, result = types
    for param in reversed(params):
        result = TBuiltin("ARROW", (param, result))
    return result


def _type(words: Iterator[str]) -> TVar | TBuiltin:
    """The type up to the next closing bracket."""
    parts: list[TVar | TBuiltin] = []
    for word in words:
        if word == ")":
            break
        parts.append(_type(words) if word == "(" else TVar(word) if word.islower() else TBuiltin(word))
    return replace(parts[0], args=tuple(parts[1:]))


def _table(text: str) -> Mapping[str, Type]:
    table: dict[str, Type] = {}
    for line in text.strip().splitlines():
        heading, signature = line.split(" : ")
        function = arrows(*[_type(iter(re.findall(r"\w+|\S", part))) for part in signature.split(",")])
        names, *params = heading.split(" @")
        binders = tuple([TypeBinder(param, False) for param in params])
        table |= dict.fromkeys(names.split(), TForall(binders, function) if binders else function)
    return table


BUILTINS, FORMS = _table(_BUILTINS), _table(_FORMS)
