"""The sugar and the prelude mean what they say, as the official engine runs them."""

import pytest

from tests.oracle.client import DAML_1
from tests.support.fixtures import dar_of

FACTS = r"""
1 + 2 * 3 - 4 == 3
10 - 3 - 2 == 5
-7 / 2 == -3 && -7 % 2 == -1
0.0000000003 / 2.0 == 0.0000000002
show (1.5 * 1.5 : Numeric 1) == "2.2"
show (7. : Numeric 0) <> show 1 == "7.01"
CAST_NUMERIC (1.0 : Numeric 2) 1.25 == 1.25
truncate (intToDecimal 7 / 2.0) == 3 && roundBankers 0 2.5 == 2.0 && abs -1.5 == 1.5
True || error "not evaluated"
not (False && error "not evaluated")
1 /= 2 && 1 <= 1 && 2 > 1 && min 1 2 == 1 && max 1 2 == 2
TEXT_TO_CODE_POINTS "\u00e9\n" == [233, 10]
DATE_TO_UNIX_DAYS 1969-12-31 == -1
addRelTime 2020-02-28T12:00:00.5Z (days 2) == 2020-03-01T12:00:00.5Z
1 :: [2] ++ [3] == Cons [1, 2] [3]
map (\pair -> pair._2) [(1, "a"), (2, "b")] == ["a", "b"]
map Some [1] == [Some 1] && map Left [1] /= [Right 1]
{ (1, 2) with _2 = 3, _1 = 4 } == (4, 3)
(<<b = 1, a = 2> with a = 3>).a == 3
filter (\n -> n > 1) [3, 1, 2] == [3, 2]
all (\n -> n > 0) [1, 2] && not (all (\n -> n > 1) [1, 2]) && any (\n -> n > 1) [1, 2] && not (any not [])
elem 2 [1, 2] && not (elem 3 [1, 2])
sum [1.5, 2.0] == 3.5 && sumInt [1, 2] == 3 && length ["a", "b"] == 2
find (\n -> n > 1) [1, 2, 3] == Some 2 && isNone (find not [True])
zip [1, 2, 3] ["a", "b"] == [(1, "a"), (2, "b")]
reverse (concat [[1], [], [2, 3]]) == [3, 2, 1] && replicate 2 0 == [0, 0] && null []
Map:toList (Map:insertWith (\new old -> new - old) 2 5 (Map:fromList [(2, 1), (1, 0)])) == [(1, 0), (2, 4)]
Map:lookup 1 (Map:union (Map:fromList [(1, "kept")]) (Map:fromList [(1, "lost")])) == Some "kept"
Set:toList (Set:delete 3 (Set:union (Set:fromList [3, 2]) (Set:insert 1 (Set:fromList [2])))) == [1, 2]
(case Right 2 of Left n -> 0 - n | Right n -> n) == 2
(case [1, 2] of [] -> 0 | first :: rest -> first + length rest) == 2
let x = 1 in let x = x + 1 in x == 2
from_any @Text (to_any 1) == None && type_rep @Int /= type_rep @Text
BIGNUMERIC_TO_TEXT (DIV_BIGNUMERIC 1 ROUNDING_UP (NUMERIC_TO_BIGNUMERIC 1.0) (NUMERIC_TO_BIGNUMERIC 3.0)) == "0.4"
""".strip().splitlines()  # noqa: E501


@pytest.mark.engine
def test_each_fact_evaluates_to_true():
    values = "".join(f"val fact{index} : Bool = {fact};\n" for index, fact in enumerate(FACTS))
    package = DAML_1.typecheck(dar_of(f"module M {{ {values} }}", "1.13"))
    results = DAML_1.evaluate(f"{package}:M:fact{index}" for index in range(len(FACTS)))
    assert dict(zip(FACTS, results, strict=True)) == {fact: {"value": True} for fact in FACTS}
