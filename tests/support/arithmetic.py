"""Claims about Daml's Decimal arithmetic, true and false, as the engine would state them."""

from certs import terms as t

ONE = 10**10
LIMIT = 10**38 - 1


def decimals(names):
    return [t.app(t.symbol(name, lo=-LIMIT, hi=LIMIT)) for name in names.split()]


def times(a, b):
    return t.round_div(t.mul(a, b), ONE)


def over(a, b):
    scaled = t.mul(a, ONE)
    return t.ite(t.lt(0, b), t.round_div(scaled, b), t.round_div(t.mul(-1, scaled), t.mul(-1, b)))


def claim(conclusion, *hypotheses):
    return t.implies(t.all_(hypotheses), conclusion)


def positive(*values):
    return t.all_(t.lt(0, value) for value in values)


def rate(value):
    return t.and_(t.le(0, value), t.le(value, ONE))


a, b, r, s, x, y, dx = decimals("a b r s x y dx")
net = t.sub(dx, times(dx, r))

TRUE = {
    "a fee is at most the amount": claim(t.le(times(a, r), a), t.le(0, a), rate(r)),
    "a fee is not negative": claim(t.le(0, times(a, r)), t.le(0, a), rate(r)),
    "a fee on a fee": claim(t.le(times(times(a, r), s), a), t.le(0, a), rate(r), rate(s)),
    "a fee on a sum": claim(t.le(times(t.add(a, b), r), t.add(a, b)), positive(a, b), rate(r)),
    "a fee by its complement": claim(t.le(times(a, t.sub(ONE, r)), a), positive(a), rate(r)),
    "two rates within one": claim(
        t.le(t.add(times(a, r), times(a, s)), t.add(a, 1)), positive(a, r, s), t.le(t.add(r, s), ONE)
    ),
    "fees are monotonic": claim(t.le(times(a, r), times(b, r)), t.le(a, b), rate(r)),
    "a share is at most one": claim(t.le(over(a, b), ONE), t.le(0, a), t.le(a, b), positive(b)),
    "a quotient is not negative": claim(t.le(0, over(a, b)), t.le(0, a), positive(b)),
    "dividing by more than one": claim(t.le(over(a, b), a), t.le(0, a), t.le(ONE, b)),
    "a swap by its share": claim(t.le(times(y, over(dx, t.add(x, dx))), y), positive(x, y, dx)),
    "a swap by its product": claim(t.le(over(times(y, dx), t.add(x, dx)), y), positive(y, dx), t.le(ONE, x)),
    "a swap by its invariant": claim(t.le(t.sub(y, over(times(x, y), t.add(x, dx))), y), positive(x, y, dx)),
    "a swap with a fee": claim(
        t.le(over(times(y, net), t.add(x, net)), y), positive(y, dx), t.le(ONE, x), rate(r)
    ),
    "a swap in whole numbers": claim(t.lt(t.div(t.mul(y, dx), t.add(x, dx)), y), positive(x, y, dx)),
    "equal shares": claim(t.le(t.mul(t.div(a, b), b), a), positive(b)),
    "a remainder": claim(t.lt(t.sub(a, t.mul(t.div(a, b), b)), b), positive(b)),
    "a square": t.le(0, times(a, a)),
    "equal operands": claim(t.eq(times(a, r), times(b, s)), t.eq(a, b), t.eq(r, s)),
    "equal quotients": claim(t.eq(over(a, r), over(b, s)), t.eq(a, b), t.eq(r, s)),
    "bounded products": claim(
        t.le(times(a, b), LIMIT), *(t.and_(t.le(-(10**22), v), t.le(v, 10**22)) for v in (a, b))
    ),
    "ties go to even": claim(t.eq(times(a, ONE // 2), 2), t.le(3, a), t.le(a, 5)),
    "halves add up, nearly": t.le(t.mul(2, times(a, ONE // 2)), t.add(a, 1)),
    "constant rates": claim(t.le(t.add(times(a, 25_000_000), times(a, 3_333_333_333)), a), positive(a)),
    "constant rates add up": claim(
        t.eq(t.add(times(a, 25_000_000), times(a, ONE - 25_000_000)), a), positive(a)
    ),
}

FALSE = {
    "a fee is below the amount": claim(t.lt(times(a, r), a), positive(a, r), t.lt(r, ONE)),
    "a fee is positive": claim(positive(times(a, r)), positive(a, r)),
    "any rate": claim(t.le(times(a, r), a), positive(a, r)),
    "fees add up": claim(
        t.eq(t.add(times(a, r), times(b, r)), times(t.add(a, b), r)), positive(a, b), rate(r)
    ),
    "a fee and the rest": claim(t.eq(t.add(times(a, r), times(a, t.sub(ONE, r))), a), positive(a), rate(r)),
    "there and back": claim(t.le(times(over(a, r), r), a), positive(a, r)),
    "back and there": claim(t.le(over(times(a, r), r), a), positive(a, r)),
    "a swap on dust": claim(t.le(over(times(y, dx), t.add(x, dx)), y), positive(x, y, dx)),
    "a swap keeps the product": claim(
        t.le(times(x, y), times(t.add(x, dx), t.sub(y, over(times(y, dx), t.add(x, dx))))),
        *(t.le(ONE, v) for v in (x, y, dx)),
    ),
    "no overflow": claim(t.le(times(a, b), LIMIT), positive(a, b)),
    "no overflow in a quotient": claim(t.le(over(a, b), LIMIT), positive(a, b)),
    "no overflow in three": claim(
        t.le(times(times(a, b), r), LIMIT), *(t.and_(t.lt(0, v), t.le(v, 10**22)) for v in (a, b, r))
    ),
    "thirds add up": claim(t.eq(t.mul(3, over(a, 3 * ONE)), a), positive(a)),
    "a product has no divisor 0": claim(t.not_(t.eq(times(a, b), 0)), positive(a, b)),
    "an exact price": claim(t.not_(t.eq(times(a, r), 12_345_678_901_234)), t.lt(ONE, a), t.lt(2 * ONE, r)),
    "a chain can succeed": claim(
        False,
        positive(a, b, r, s, times(over(times(a, r), s), b)),
        t.lt(over(x, y), times(a, b)),
        t.lt(ONE, over(x, y)),
        t.lt(r, s),
    ),
}
