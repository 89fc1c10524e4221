"""The types of the builtin functions, and of the forms that a program applies like functions."""

from __future__ import annotations

from collections.abc import Mapping


def _table(text: str) -> Mapping[str, str]:
    rows = (line.split(" : ", 1) for line in text.strip().splitlines())
    return {name: type_ for names, type_ in rows for name in names.split()}


_N = "forall (n : nat)."
_MN = "forall (m : nat) (n : nat)."
_LMN = "forall (l : nat) (m : nat) (n : nat)."

# Builtins have their LF 2 types. Where the first operand only gives a scale, LF 1 drops it.
BUILTINS = _table(f"""
TRACE : forall a. Text -> a -> a
ERROR : forall a. Text -> a
FAIL_WITH_STATUS : forall a. Text -> FailureCategory -> Text -> TextMap Text -> a
ANY_EXCEPTION_MESSAGE : AnyException -> Text
EQUAL LESS LESS_EQ GREATER GREATER_EQ : forall a. a -> a -> Bool
EQUAL_LIST : forall a. (a -> a -> Bool) -> [a] -> [a] -> Bool
FOLDL : forall a b. (b -> a -> b) -> b -> [a] -> b
FOLDR : forall a b. (a -> b -> b) -> b -> [a] -> b
ADD_INT64 SUB_INT64 MUL_INT64 DIV_INT64 MOD_INT64 EXP_INT64 : Int -> Int -> Int
ADD_NUMERIC SUB_NUMERIC : {_N} Numeric n -> Numeric n -> Numeric n
MUL_NUMERIC DIV_NUMERIC : {_LMN} Numeric n -> Numeric l -> Numeric m -> Numeric n
ROUND_NUMERIC : {_N} Int -> Numeric n -> Numeric n
CAST_NUMERIC SHIFT_NUMERIC : {_MN} Numeric n -> Numeric m -> Numeric n
INT64_TO_NUMERIC : {_N} Numeric n -> Int -> Numeric n
NUMERIC_TO_INT64 : {_N} Numeric n -> Int
NUMERIC_TO_TEXT : {_N} Numeric n -> Text
TEXT_TO_NUMERIC : {_N} Numeric n -> Text -> Optional (Numeric n)
INT64_TO_TEXT : Int -> Text
TIMESTAMP_TO_TEXT : Time -> Text
DATE_TO_TEXT : Date -> Text
PARTY_TO_TEXT : Party -> Text
TEXT_TO_PARTY : Text -> Optional Party
TEXT_TO_INT64 : Text -> Optional Int
CONTRACT_ID_TO_TEXT : forall a. ContractId a -> Optional Text
COERCE_CONTRACT_ID : forall a b. ContractId a -> ContractId b
SHA256_TEXT SHA256_HEX KECCAK256_TEXT HEX_TO_TEXT TEXT_TO_HEX : Text -> Text
SECP256K1_BOOL SECP256K1_WITH_ECDSA_BOOL : Text -> Text -> Text -> Bool
SECP256K1_VALIDATE_KEY : Text -> Bool
APPEND_TEXT : Text -> Text -> Text
EXPLODE_TEXT : Text -> [Text]
IMPLODE_TEXT : [Text] -> Text
CODE_POINTS_TO_TEXT : [Int] -> Text
TEXT_TO_CODE_POINTS : Text -> [Int]
DATE_TO_UNIX_DAYS : Date -> Int
UNIX_DAYS_TO_DATE : Int -> Date
TIMESTAMP_TO_UNIX_MICROSECONDS : Time -> Int
UNIX_MICROSECONDS_TO_TIMESTAMP : Int -> Time
GENMAP_EMPTY : forall k v. Map k v
GENMAP_INSERT : forall k v. k -> v -> Map k v -> Map k v
GENMAP_LOOKUP : forall k v. k -> Map k v -> Optional v
GENMAP_DELETE : forall k v. k -> Map k v -> Map k v
GENMAP_KEYS : forall k v. Map k v -> [k]
GENMAP_VALUES : forall k v. Map k v -> [v]
GENMAP_SIZE : forall k v. Map k v -> Int
TEXTMAP_EMPTY : forall v. TextMap v
TEXTMAP_INSERT : forall v. Text -> v -> TextMap v -> TextMap v
TEXTMAP_LOOKUP : forall v. Text -> TextMap v -> Optional v
TEXTMAP_DELETE : forall v. Text -> TextMap v -> TextMap v
TEXTMAP_TO_LIST : forall v. TextMap v -> [<key : Text, value : v>]
TEXTMAP_SIZE : forall v. TextMap v -> Int
SCALE_BIGNUMERIC PRECISION_BIGNUMERIC : BigNumeric -> Int
ADD_BIGNUMERIC SUB_BIGNUMERIC MUL_BIGNUMERIC : BigNumeric -> BigNumeric -> BigNumeric
DIV_BIGNUMERIC : Int -> RoundingMode -> BigNumeric -> BigNumeric -> BigNumeric
SHIFT_RIGHT_BIGNUMERIC : Int -> BigNumeric -> BigNumeric
BIGNUMERIC_TO_NUMERIC : {_N} Numeric n -> BigNumeric -> Numeric n
NUMERIC_TO_BIGNUMERIC : {_N} Numeric n -> BigNumeric
BIGNUMERIC_TO_TEXT : BigNumeric -> Text
MUL_NUMERIC_LEGACY DIV_NUMERIC_LEGACY : {_LMN} Numeric l -> Numeric m -> Numeric n
CAST_NUMERIC_LEGACY SHIFT_NUMERIC_LEGACY : {_MN} Numeric m -> Numeric n
INT64_TO_NUMERIC_LEGACY : {_N} Int -> Numeric n
TEXT_TO_NUMERIC_LEGACY : {_N} Text -> Optional (Numeric n)
BIGNUMERIC_TO_NUMERIC_LEGACY : {_N} BigNumeric -> Numeric n
TEXT_TO_TEXT : Text -> Text
PARTY_TO_QUOTED_TEXT : Party -> Text
""")

# A form takes as many operands as its type has arrows.
FORMS = _table("""
+ - * / : forall a. a -> a -> a
== /= < <= > >= : forall a. a -> a -> Bool
&& || : Bool -> Bool -> Bool
% : Int -> Int -> Int
<> : Text -> Text -> Text
:: : forall a. a -> [a] -> [a]
++ Cons : forall a. [a] -> [a] -> [a]
nil : forall a. [a]
optional_none : forall a. Optional a
optional_some : forall a. a -> Optional a
show : forall a. a -> Text
when unless : Bool -> Update () -> Update ()
to_any : forall a. a -> Any
from_any : forall a. Any -> Optional a
type_rep : forall a. TypeRep
to_any_exception : forall e. e -> AnyException
from_any_exception : forall e. AnyException -> Optional e
throw : forall a e. e -> a
to_interface to_required_interface : forall i t. t -> i
from_interface from_required_interface : forall i t. i -> Optional t
unsafe_from_interface unsafe_from_required_interface : forall i t. ContractId i -> i -> t
signatory_interface observer_interface : forall i. i -> [Party]
interface_template_type_rep : forall i. i -> TypeRep
view_interface : forall i v. i -> v
call_interface : forall i m. i -> m
pure : forall a. a -> Update a
embed_expr : forall a. Update a -> Update a
get_time : Update Time
ledger_time_lt : Time -> Update Bool
create : forall t. t -> Update (ContractId t)
fetch : forall t. ContractId t -> Update t
archive : forall t. ContractId t -> Update ()
exercise : forall t c r. ContractId t -> c -> Update r
exercise_by_key : forall t c r k. k -> c -> Update r
fetch_by_key : forall t k. k -> Update (ContractId t, t)
lookup_by_key : forall t k. k -> Update (Optional (ContractId t))
query_n_by_key : forall t k. Int -> k -> Update (Optional [(ContractId t, t)])
""")

# Other names of forms: Daml-LF's own, and Daml's.
SPELLINGS = {
    "Nil": "nil",
    "None": "optional_none",
    "Some": "optional_some",
    "upure": "pure",
    "uembed_expr": "embed_expr",
    "uget_time": "get_time",
    "getTime": "get_time",
    "create_by_interface": "create",
    "fetch_template": "fetch",
    "fetch_interface": "fetch",
    "exercise_interface": "exercise",
    "call_method": "call_interface",
    "view": "view_interface",
}

CONSTANTS: Mapping[str, tuple[str, bool | str]] = {
    "True": ("BOOL", True),
    "False": ("BOOL", False),
    **{
        f"ROUNDING_{mode}": ("ROUNDING_MODE", mode)
        for mode in ("UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN", "UNNECESSARY")
    },
    **{
        category: ("FAILURE_CATEGORY", category)
        for category in ("INVALID_INDEPENDENT_OF_SYSTEM_STATE", "INVALID_GIVEN_CURRENT_SYSTEM_STATE_OTHER")
    },
}
