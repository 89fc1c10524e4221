from hashlib import sha256

from certs import terms as t
from certs.digests import digest
from tests.support.formulas import Formulas


def test_the_bytes_hashed_are_those_documented():
    term = t.le(t.app(t.symbol("f", 1, lo=0), (t.text("é"),)), 255)
    lines = "2 1:é()\n0 1:f 0 0 None(#0)\n8 0x1 0xff(#1)"
    assert digest(term) == sha256(lines.encode()).digest()


def test_different_terms_have_different_digests():
    x, y, g = t.app(t.symbol("x")), t.app(t.symbol("y")), t.symbol("g", 2)
    near = [
        *(t.app(t.symbol("x", **kind)) for kind in ({}, {"lo": 0}, {"hi": 0}, {"is_bool": True})),
        *(t.app(g, args) for args in [(x, y), (y, x), (0, 1), (x, 0), (x, x)]),
        *(t.text(string) for string in ["x", "x()", "\ud800", "\ud801"]),
        *(t.variable(number=number) for number in (-101, -102)),
        t.add(x, 10**5000),
    ]
    found = {*near, *t.subterms(f for seed in range(200) for f in Formulas(seed, nonlinear=True).several())}
    assert len({digest(value) for value in [*found, True, False, 0, 1]}) == len(found) + 4
