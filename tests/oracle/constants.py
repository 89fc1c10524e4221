"""Random constants of the primitive types, a good share of them at a boundary."""

from damlsec.engine.values.data import (
    MAX_DATE,
    MAX_INT64,
    MAX_NUMERIC,
    MAX_TIME,
    MIN_DATE,
    MIN_INT64,
    MIN_TIME,
)
from damlsec.lf.schema import ENUMS

EDGES = [
    *(MIN_INT64 + 1, MAX_INT64 - 1, 2**31, -(2**31), 2**32, 3037000499, 3037000500, 2**62, -(2**62)),
    *(MIN_DATE, MAX_DATE, MIN_TIME, MAX_TIME, 0xD7FF, 0xDFFF, 0xFFFF, 0x10FFFF, 0x61, 38, -28, -37, 63),
]
INTEGERS = [MIN_INT64, MAX_INT64, *(edge + step for edge in EDGES for step in (-1, 0, 1))]
TEXTS = [
    *("", "a", "b", "ab", "aa", "B", " ", "a b", "Alice", "Bob", "a:b-c_d", "bad%", "p" * 255, "p" * 256),
    *("é", "¶‱", "\U0001f602", "\U0001f603", "\uff61", "\uffff", "a\u0301", "'", '"', "\\", "\n", "a\n"),
    *("deadbeef", "DeadBeef", "00", "0g", "c3a9", "ff", "e280", "eda080"),
]
NUMBERS = [
    *(
        "0",
        "-0",
        "+0",
        "1",
        "-1",
        "+1",
        "007",
        "-007",
        "1.",
        ".5",
        "1.0",
        "1.50",
        "-0.0",
        "0.05",
        "1e3",
        "+-1",
    ),
    *("1_000", " 1", "1 ", "1\n", "0x11", "\u0661", "1.\u0661", "-", "+", "1.2.3", "NaN", "0" * 50 + "1"),
    *(str(MAX_INT64), str(MAX_INT64 + 1), str(MIN_INT64), str(MIN_INT64 - 1), "1." + "0" * 50),
    *("9" * 28, "9" * 29, "9" * 38, "9" * 39, "0." + "0" * 9 + "1", "0." + "0" * 10 + "1", "9." + "9" * 37),
]
PARTIES = ["Alice", "Bob", "alice", "A", "Alice ", "a:b-c_d", "0"]
SCALES = [0, 1, 2, 10, 10, 10, 18, 36, 37]
ROUNDING_MODES = list(ENUMS[1]["RoundingMode"].values())


def integer(random):
    draw = random.random()
    if draw < 0.7:
        return random.randint(-3, 6)
    if draw < 0.9:
        return random.choice(INTEGERS)
    return random.randint(MIN_INT64, MAX_INT64) >> random.randrange(64)


def units(random, scale):
    """The digits of a Numeric. Fives and powers of two make ties in rounding."""
    digit, draw = random.choice((1, 1, 2, 3, 4, 5, 5, 7, 8, 15, 25, 35)), random.random()
    if draw < 0.08:
        size = 0
    elif draw < 0.6:
        size = digit * 10 ** max(0, scale - random.choice((0, 0, 1, 2)))
    elif draw < 0.7:
        size = digit
    elif draw < 0.8:
        size = digit * 10 ** random.randrange(38) + random.randint(-1, 1)
    elif draw < 0.88:
        size = random.choice(
            (MAX_NUMERIC, MAX_NUMERIC - 1, 5 * 10**37, 2**63 * 10**scale, 2**63 * 10**scale - 1)
        )
    else:
        size = random.randrange(10 ** random.randint(1, 38))
    return min(size, MAX_NUMERIC) * random.choice((1, 1, -1))


def text(random):
    return random.choice(random.choice((TEXTS[:5], TEXTS, NUMBERS)))


def date(random):
    return random.choice((MIN_DATE, MAX_DATE, 0, -1, 1, -354286, -141428, random.randint(MIN_DATE, MAX_DATE)))


def timestamp(random):
    """Timestamps print with 0, 3 or 6 fractional digits."""
    if random.random() < 0.4:
        return random.choice((MIN_TIME, MAX_TIME, 0, -1, 1, 60_000_000))
    unit = 10 ** random.choice((0, 1, 3, 5, 6))
    return random.randint(MIN_TIME, MAX_TIME) // unit * unit


DRAW = {
    "Unit": lambda _: None,
    "Bool": lambda random: random.random() < 0.5,
    "Int64": integer,
    "Text": text,
    "Party": lambda random: random.choice(PARTIES),
    "Date": date,
    "Timestamp": timestamp,
    "RoundingMode": lambda random: random.choice(ROUNDING_MODES),
}
