"""Expressions. Sources: SBuiltinTest, SBuiltinBigNumericTest, ComparisonSBuiltinTest, and the
compiler's PhaseOne and Anf for the order of evaluation."""

from itertools import combinations

from tests.conformance.facts import BOTH, LF1, LF2, OVERFLOW, REFUSED, ZERO, Fact, Fails, aborts

_SHARED = """
  record Three = { c : Int, a : Int, b : Int };
  variant Choice = Late : Int | Early : Int;
  enum Colour = Red | Green | Blue;
  val stop (label : Text) : Int = ERROR label;
  val narrow : forall (n : nat). Numeric n -> Numeric 1 =
    /\\(n : nat). \\x -> CAST_NUMERIC (1.0 : Numeric 1) x;
  val broken : Int = ERROR "top level";
  val identity (x : Int) : Int = x;
"""
_BIG = """
  val big (digits : Numeric 0) (exponent : Int) : BigNumeric =
    SHIFT_RIGHT_BIGNUMERIC (0 - exponent) (NUMERIC_TO_BIGNUMERIC digits);
"""
SUPPORT = {LF1[0]: _SHARED + _BIG, LF2[0]: _SHARED}


def n(scale, digits="1.0"):
    return f"({digits} : Numeric {scale})"


def _table(versions, *rows):
    return [Fact(code, outcome, versions) for code, outcome in rows]


ROOT_10 = "3.162277660168379331998893544432718533"
NUMERIC = _table(
    BOTH,
    (f"MUL_NUMERIC {n(0)} {n(0, '1' + '0' * 18 + '.')} {n(0, '1' + '0' * 19 + '.')}", "1" + "0" * 37 + "."),
    (f"MUL_NUMERIC {n(0)} {n(0, '1' + '0' * 19 + '.')} {n(0, '1' + '0' * 19 + '.')}", OVERFLOW),
    (f"MUL_NUMERIC {n(37)} {n(37, ROOT_10 + '7')} {n(37, ROOT_10 + '7')}", "9." + "9" * 36 + "9"),
    (f"MUL_NUMERIC {n(37)} {n(37, ROOT_10 + '8')} {n(37, ROOT_10 + '7')}", OVERFLOW),
    (f"MUL_NUMERIC {n(1)} {n(1, '0.5')} {n(2, '0.5')}", "0.2"),
    (f"MUL_NUMERIC {n(1)} {n(1, '0.5')} {n(2, '-0.7')}", "-0.4"),
    (f"DIV_NUMERIC {n(1)} {n(1, '1' + '0' * 36 + '.')} {n(1, '0.2')}", "5" + "0" * 36 + ".0"),
    (f"DIV_NUMERIC {n(1)} {n(1, '1' + '0' * 36 + '.')} {n(1, '0.1')}", OVERFLOW),
    (f"DIV_NUMERIC {n(2)} {n(0)} {n(5, '-8.0')}", "-0.12"),
    ("1.0 / 0.0", ZERO),
    ("ROUND_NUMERIC (-1) 45.0", "40.0000000000"),
    ("ROUND_NUMERIC (-1) 55.0", "60.0000000000"),
    ("ROUND_NUMERIC (-27) 8765432109876543210987654321.0987654321", "9" + "0" * 27 + "." + "0" * 10),
    ("ROUND_NUMERIC (-28) 1.0", REFUSED),
    ("ROUND_NUMERIC 11 1.0", REFUSED),
    (f"CAST_NUMERIC {n(37)} {n(0, '10.')}", OVERFLOW),
    (f"CAST_NUMERIC {n(0)} {n(1, '0.1')}", REFUSED),
    (f"CAST_NUMERIC {n(3)} {n(1, '-2.5')}", "-2.500"),
    (f"SHIFT_NUMERIC {n(1)} {n(0, '9' * 38 + '.')}", "9" * 37 + ".9"),
    (f"INT64_TO_NUMERIC {n(37)} 10", OVERFLOW),
    (f"INT64_TO_NUMERIC {n(2)} (-3)", "-3.00"),
    (f"narrow {n(4, '1.5')}", "1.5"),
    (f'TEXT_TO_NUMERIC {n(2)} "+001.500"', ["1.50"]),
    (f'TEXT_TO_NUMERIC {n(0)} "-0.0"', ["0."]),
    *[
        (f'TEXT_TO_NUMERIC 1.0 "{text}"', [])
        for text in ("2.", "1E10", "+-1", "1" * 29, "0." + "0" * 10 + "1")
    ],
    (f'TEXT_TO_INT64 "{"0" * 5000}1"', [1]),
    (f'TEXT_TO_INT64 "{"1" * 5000}"', []),
    (f'TEXT_TO_NUMERIC {n(0)} "{"0" * 5000}1.{"0" * 5000}"', ["1."]),
    ("EXP_INT64 (-128) 9", -(2**63)),
    ("EXP_INT64 128 9", OVERFLOW),
    ("EXP_INT64 (-1) 7460506023153640261", -1),
    ("EXP_INT64 0 (-1)", REFUSED),
)

EMPTY_HASH = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
HASHES = _table(
    LF2,
    ('SHA256_TEXT "a¶‱😂"', "8f1cc14a85321115abcd2854e34f9ca004f4f199d367c3c9a84a355f287cec2e"),
    ('SHA256_HEX ""', EMPTY_HASH),
    (f'SHA256_HEX "{EMPTY_HASH}"', "5df6e0e2761359d30a8275058e299fcc0381534545f55cf43e41983f5d4c9456"),
    ('KECCAK256_TEXT "00"', "bc36789e7a1e281436464229828f817d6612f7b477d66591ff96a9e064bcc98a"),
    ('KECCAK256_TEXT "deadbeef"', "d4fd4e189132273036449fc9e11198c739161b4c0116a9a2dccdfa1c492006f1"),
    ('TEXT_TO_HEX "a¶‱😂"', "61c2b6e280b1f09f9882"),
    ('HEX_TO_TEXT "61c2b6e280b1f09f9882"', "a¶‱😂"),
    ('HEX_TO_TEXT ""', ""),
    # As Java 17 decodes them.
    ('HEX_TO_TEXT "61ff62e280"', "a\ufffdb\ufffd"),
    ('HEX_TO_TEXT "eda080"', "\ufffd"),
    *[
        (f'{function} "{text}"', REFUSED)
        for function in ("SHA256_HEX", "KECCAK256_TEXT", "HEX_TO_TEXT")
        for text in ("0", "0g", "DeadBeef", "de ad", "00\\n")
    ],
)

# Public keys of the private keys 7 and 8, and signatures by the first, made with OpenSSL.
SECP256K1 = "3056301006072a8648ce3d020106052b8104000a03420004"
KEY = (
    f"{SECP256K1}5cbdf0646e5db4eaa398f365f2ea7a0e3d419b7e0330e39ce92bddedcac4f9bc"
    "6aebca40ba255960a3178d6d861a54dba813d0b813fde7b5a5082628087264da"
)
OTHER_KEY = (
    f"{SECP256K1}2f01e5e15cca351daff3843fb70f3c2f0a1bdd05e5af888a67784ef3e10a2a01"
    "5c4da8a741539949293d082a132d13b4c2e213d6ba5b7617b5da2cb76cbde904"
)
OTHER_CURVE = (
    "3059301306072a8648ce3d020106082a8648ce3d03010703420004"
    "8e533b6fa0bf7b4625bb30667c01fb607ef9f8b8a80fef5b300628703187b2a3"
    "73eb1dbde03318366d069f83a6f5900053c73633cb041b21c55e1a86c1f400b4"
)
LARGER_CURVE = (
    "3076301006072a8648ce3d020106052b8104002203620004"
    "283c1d7365ce4788f29f8ebf234edffead6fe997fbea5ffa2d58cc9dfa7b1c508b05526f55b9ebb2040f05b48fb6d0e1"
    "9475c99061e41b88ba52efdb8c1690471a61d867ed799729d9c92cd01dbd225630d84ede32a78f9e64664cdac512ef8c"
)
NOT_ECDSA = "302a300506032b657003210048075a597e721a156e2e0799de5cc0c5324dc6e7eaf1cdd46250868ec53215dd"
OF_HASH = (
    "3044022061f42544bf4d9b75ec0e126164da5e0b813c469b14fe88ab741afea9fea1efd3"
    "022041e59d124d5aa214343f12a713a999c1a2165cb58a3538263d4bd7d8d07e5ccf"
)
OF_MESSAGE = (
    "3045022009250182e9af8fae391ade9113e49acaa199317b39781c772701d7b75a9668bf"
    "022100a93eeb02d158db2b95470c6185e542b1ef1bb1f4ed85198fa1ca258da28d23a1"
)
SIGNATURES = _table(
    LF2,
    *[
        (f'{function} "{signature}" "{message}" "{key}"', outcome)
        for function, good, bad in (
            ("SECP256K1_BOOL", OF_HASH, OF_MESSAGE),
            ("SECP256K1_WITH_ECDSA_BOOL", OF_MESSAGE, OF_HASH),
        )
        for signature, message, key, outcome in (
            (good, "deadbeef", KEY, True),
            (bad, "deadbeef", KEY, False),
            (good, "deadbeefdeadbeef", KEY, False),
            (good, "deadbeef", OTHER_KEY, False),
            (good, "DeadBeef", KEY, REFUSED),
            (good, "deadbeef", NOT_ECDSA, REFUSED),
            (good, "deadbeef", "no hex", REFUSED),
            ("deadbeef", "deadbeef", KEY, REFUSED),
            (good.upper(), "deadbeef", KEY, REFUSED),
        )
    ],
    (f'SECP256K1_VALIDATE_KEY "{KEY}"', True),
    (f'SECP256K1_VALIDATE_KEY "{OTHER_CURVE}"', False),
    (f'SECP256K1_VALIDATE_KEY "{LARGER_CURVE}"', REFUSED),
    (f'SECP256K1_VALIDATE_KEY "{NOT_ECDSA}"', REFUSED),
    ('SECP256K1_VALIDATE_KEY ""', REFUSED),
)

QUOTIENTS = {
    "0 (big 19. 0) (big 2. 0)": "10.0 9.0 10.0 9.0 10.0 9.0 10.0",
    "1 (big 28. 0) (big 3. 0)": "9.4 9.3 9.4 9.3 9.3 9.3 9.3",
    "2 (big 29. 0) (big 3. 0)": "9.67 9.66 9.67 9.66 9.67 9.67 9.67",
    "0 (big 19. 0) (big (-2.) 0)": "-10.0 -9.0 -9.0 -10.0 -10.0 -9.0 -10.0",
}
MODES = ("UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN")
BIG_NUMERIC = _table(
    LF1,
    *[
        (f"BIGNUMERIC_TO_TEXT (DIV_BIGNUMERIC {operands[0]} ROUNDING_{mode} {operands[2:]})", quotient)
        for operands, quotients in QUOTIENTS.items()
        for mode, quotient in zip(MODES, quotients.split(), strict=True)
    ],
    ("SCALE_BIGNUMERIC (DIV_BIGNUMERIC 32768 ROUNDING_UNNECESSARY (big 1. 0) (big 2. 0))", 1),
    ("DIV_BIGNUMERIC 0 ROUNDING_UNNECESSARY (big 1. 0) (big 2. 0)", REFUSED),
    ("DIV_BIGNUMERIC 32769 ROUNDING_UP (big 1. 0) (big 2. 0)", REFUSED),
    ("DIV_BIGNUMERIC 0 ROUNDING_UP (big 1. 0) (big 0. 0)", ZERO),
    ("DIV_BIGNUMERIC (-32767) ROUNDING_UP (big 19. 0) (big 2. (-32767))", OVERFLOW),
    ("SCALE_BIGNUMERIC (DIV_BIGNUMERIC (-32767) ROUNDING_DOWN (big 19. 0) (big 2. (-32767)))", -32767),
    ("SCALE_BIGNUMERIC (big 1. (-32768))", 32768),
    ("big 1. (-32769)", OVERFLOW),
    ("PRECISION_BIGNUMERIC (big 1. 32767)", 1),
    ("big 1. 32768", OVERFLOW),
    ("PRECISION_BIGNUMERIC (SUB_BIGNUMERIC (big 5. 32767) (big 1. (-32768)))", 65536),
    ("ADD_BIGNUMERIC (big 5. 32767) (big 5. 32767)", OVERFLOW),
    ("MUL_BIGNUMERIC (big 1. (-32768)) (big 1. (-1))", OVERFLOW),
    ("BIGNUMERIC_TO_TEXT (big 1. (-32768))", "0." + "0" * 32767 + "1"),
    ("BIGNUMERIC_TO_TEXT (SHIFT_RIGHT_BIGNUMERIC 9223372036854775807 (big 0. 0))", "0.0"),
    ("(SCALE_BIGNUMERIC (big 0. 5), PRECISION_BIGNUMERIC (big 0. 5))", [0, 1]),
    ("big 10. (-1) == big 1. 0", True),
    (f"BIGNUMERIC_TO_NUMERIC {n(1)} (big 15. (-2))", REFUSED),
)


def _ascending(versions, *values):
    """Each pair of the values, both ways round."""
    checks = [f"({a} < {b}) && ({b} >= {a}) && ({a} /= {b})" for a, b in combinations(values, 2)]
    return [Fact(" && ".join(checks), True, versions)]


def _types(text):
    return [f"type_rep @({each})" for each in text.split(", ")]


INCOMPARABLE = Fails("ERROR")
COMPARISON = [
    *_ascending(BOTH, '""', '"a"', '"aa"', '"b"', '"¶"', '"｡"', '"😂"'),
    *_ascending(BOTH, "Red", "Green", "Blue"),
    *_ascending(BOTH, "Late 1", "Late 2", "Early 0"),
    *_ascending(BOTH, "Three { c = 0, a = 1, b = 1 }", "Three { c = 1, a = 0, b = 0 }"),
    *_ascending(BOTH, "(<z = 1, a = 0>)", "(<z = 0, a = 1>)"),
    *_ascending(BOTH, "([] : [Int])", "[0]", "[0, 0]", "[1]"),
    *_ascending(
        BOTH, "(None : Optional (Optional Bool))", "Some (None : Optional Bool)", "Some (Some False)"
    ),
    *_ascending(BOTH, *[f"Map:fromList [{e}]" for e in ("(1, 5)", "(2, 0), (1, 5)", "(1, 6)", "(2, 0)")]),
    *_ascending(
        LF1, *_types("(), Bool, Int, Text, Time, Party, Date, Any, TypeRep, Colour, [Int], Optional Int")
    ),
    *_ascending(
        LF2, *_types("(), Bool, Int, Date, Time, Party, Text, Any, TypeRep, Colour, Optional Int, [Int]")
    ),
    *_ascending(LF1, *[f"ROUNDING_{mode}" for mode in MODES]),
    *_ascending(LF2, "INVALID_INDEPENDENT_OF_SYSTEM_STATE", "INVALID_GIVEN_CURRENT_SYSTEM_STATE_OTHER"),
    *_ascending(LF1, 'to_any "a"', "to_any 2000-01-01", "to_any [0]", "to_any 1.0"),
    *_ascending(LF2, "to_any 2000-01-01", 'to_any "a"', "to_any 1.0", "to_any [0]"),
    *_table(
        BOTH,
        ("identity == identity", INCOMPARABLE),
        ("(0, identity) == (0, identity)", INCOMPARABLE),
        ("(0, identity) < (1, identity)", True),
        ("[identity] == []", False),
        ("[(0, identity)] == [(0, identity), (1, identity)]", INCOMPARABLE),
        ("let xs = [identity] in xs == xs", INCOMPARABLE),
        ("let m = Map:insert 1 identity Map:empty in m == m", INCOMPARABLE),
        ("Map:size (Map:insert identity 1 Map:empty)", INCOMPARABLE),
        ("Map:member identity (Map:empty : Map (Int -> Int) Int)", INCOMPARABLE),
        ("Map:size (Map:delete identity (Map:empty : Map (Int -> Int) Int))", INCOMPARABLE),
        ("Map:size (Map:insert (Right 1 : Either (Int -> Int) Int) 1 Map:empty)", 1),
        ("Map:keys (Map:fromList [(Blue, 1), (Red, 2), (Blue, 3)])", [["Red", []], ["Blue", []]]),
    ),
]


def _order(code, first_in_1, first_in_2):
    return [Fact(code, aborts(first_in_1), LF1), Fact(code, aborts(first_in_2), LF2)]


ORDER = [
    *_order('stop "a" + stop "b"', "a", "b"),
    *_order('(ERROR "f" : Int -> Int) (stop "a")', "f", "a"),
    *_order('(\\x y -> x + y) (stop "a") (stop "b")', "a", "b"),
    *_order('((\\x y -> x + y) (stop "a")) (stop "b")', "a", "b"),
    *_order('(\\x -> let z = stop "body" in \\y -> y + z) 1 (stop "b")', "body", "b"),
    *_order('Three { c = stop "c", a = stop "a", b = stop "b" }', "c", "b"),
    *_order('(<z = stop "z", a = stop "a">)', "z", "a"),
    *_order('[stop "a", stop "b"]', "a", "b"),
    *_order('stop "a" :: ERROR "tail"', "a", "tail"),
    *_order('{ (ERROR "record" : Three) with a = stop "a", b = stop "b" }', "record", "b"),
    *_order('let x = stop "a" in let y = stop "b" in 0', "a", "a"),
    *_order('foldl (\\_ x -> stop x) 0 ["a", "b"]', "a", "a"),
    *_order('foldr (\\x _ -> stop x) 0 ["a", "b"]', "b", "b"),
    *_order('foldr (\\x -> let z = stop x in \\acc -> acc + z) 0 ["a", "b"]', "a", "b"),
    *_order('foldr (\\x -> let z = x in \\acc -> stop z) 0 ["a", "b"]', "b", "b"),
    *_order('EQUAL_LIST (\\x y -> ERROR x) ["x1"] ["y1"]', "y1", "y1"),
    *_order('EQUAL_LIST (\\x y -> x == "" || ERROR x) ["", "x2"] ["", "y2"]', "x2", "x2"),
    *_order('let u = pure (stop "pure") in 0', "pure", "pure"),
    *_order('let u = do { (ERROR "first" : Update ()); pure (stop "rest") } in 0', "first", "first"),
    *_order("broken", "top level", "top level"),
    *_table(
        BOTH,
        ('let u = do { pure (); pure (stop "rest") } in 0', 0),
        ('let u = embed_expr (pure (stop "embedded")) in 0', 0),
        ('let u = try (pure (stop "tried")) catch _ -> None in 0', 0),
        ("if True then 0 else broken", 0),
        ('EQUAL_LIST (\\x y -> x == y || x < 3 && ERROR "later") [3, 1] [4, 2]', False),
        ("case Green of _ -> 0 | Green -> 1", 0),
    ),
]

TOPICS = {
    "numeric": NUMERIC,
    "hashes": HASHES,
    "signatures": SIGNATURES,
    "bignumeric": BIG_NUMERIC,
    "comparison": COMPARISON,
    "order": ORDER,
}
