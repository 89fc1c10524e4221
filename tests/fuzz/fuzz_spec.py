"""Fuzzes the spec reader, through to the goal of each claim. An odd first byte edits a seed word by word."""

import re

from damlsec.claims.claim import formula_of, goal_of
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import BadInput
from tests.fuzz.runner import main
from tests.support.specs import ValuePlan, plan_of

SEEDS = [
    "param p : Party rule r on Till.Sell requires p in this.staff ensures forall r in created(Receipt). "
    "p in witnesses(r) and sum(l.price * l.count for l in arg.lines if l.count > 0) "
    "<= round(r.amount / 3, 2)",
    "def f(x) = case x of Some(t) -> now < t + days(1) | None -> this.size == Small lemma l on any choice of "
    "Till except Archive ensures f(this.closes) implies count(set(this.staff)) /= 1 "
    "or distinct([1, 2.5] ++ [])",
    'role H { a : Decimal, t : Text } bind H to Receipt { a = amount, t = "x" } closed Note waive supply on '
    'every choice when exists h in consumed(H). h.a > 0 because "b" '
    "asset Till.takings issued by shop per size",
    "invariant i on Till forall (k, v) in this.stock. lookup(k, this.stock) == Some(v) rule s on function "
    "Shop:countdown(n) succeeds decreases Shop:countdown(n) = n rule t on Till.Refund requires "
    "not null(active(arg.receipt)) and this.terms is Cash fails",
    "rule r on Till.Restock let t = this with takings = 1 ensures forall x in exercised(Till.Restock). if "
    "x.result > 0 then x.this == t else subset(x.controllers, signatories(this)) and cid(x.this) == self",
    "asset Receipt.amount issued by shop owned by buyer template Receipt, Till signed by shop "
    "power on Till.Sell by arg.buyer when this.takings >= 0.0 changes this { takings = any } "
    "mints l.price of Receipt { shop = this.shop, buyer = arg.buyer } for l in arg.lines "
    "power on Till.Refund by this.shop burns arg.receipt any policy",
]
WORDS = [re.findall(r'"[^"]*"|[A-Z][\w:.]*\w|\d+\.\d+|\.?\w+|[=<>/+-]+|\S', seed) for seed in SEEDS]
VOCABULARY = sorted({word for words in WORDS for word in words})


def text_of(data):
    if not data or data[0] % 2 == 0:
        return data[1:].decode(errors="replace")
    words = list(WORDS[data[0] // 2 % len(WORDS)])
    for place, choice in zip(data[1:7:2], data[2:7:2], strict=False):
        words[place % len(words)] = VOCABULARY[choice] if choice < len(VOCABULARY) else ""
    return " ".join(words)


def read(data):
    try:
        plan = plan_of(text_of(data), authors="", kind=ValuePlan)
    except BadInput as refusal:
        lines = str(refusal).split("\n")
        assert len(lines) <= 3
        raise BadInput("".join(lines)) from None
    for entry in {*plan.rules, *plan.policy.grants}:
        summary, claims = plan.session.summary(entry), plan.claims(entry)
        try:
            for claim in claims:
                goal_of(claim, summary, ())
                for assumption in plan.usable(claim):
                    formula_of(assumption, summary)
        except Unsupported as reason:
            assert reason.kind == "limit", "a spec that passes the type checker must have a value"


def seeds():
    for number, seed in enumerate(SEEDS):
        yield b"\0" + seed.encode()
        yield bytes([2 * number + 1])


if __name__ == "__main__":
    read(next(seeds()))
    main(read, seeds(), BadInput, "damlsec.claims.specs")
