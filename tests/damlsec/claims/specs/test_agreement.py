"""Random statements: Python, a concrete run and the prover's verdict must all agree."""

import random
from decimal import Decimal

import pytest

from damlsec.claims.claim import goal_of
from damlsec.engine.commands.scenarios import replay
from tests.support.specs import certify, plan_of

PEOPLE = ["Ann", "Bob", "Cy"]


class Statements:
    """Each is a pair: the spec's text, and a Python expression over the names of `world_of`."""

    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0

    def fill(self, forms, numbers, parties, depth):
        text, python = self.random.choice(forms if depth > 0 else forms[:3])
        self.count += 1
        x, parts = f"x{self.count}", {}
        for hole in sorted(set(text) & set("NMBCPQ#@%")):
            inner = (numbers + [(f"{x}.amount", f"{x}[1]")] * 2 * ("in created" in text), parties)
            inner = (inner[0], parties + [(x, x)] * 2 * ("{x} in this.staff" in text))
            make = self.number if hole in "NM#" else self.party if hole in "PQ" else self.condition
            parts[hole] = make(*(inner if hole in "#@" else (numbers, parties)), depth - 1)

        def filled(form, side):
            return "".join([parts[c][side] if c in parts else c for c in form]).replace("{x}", x)

        return f"({filled(text, 0)})", f"({filled(python, 1)})"

    def party(self, numbers, parties, depth):
        return self.random.choice(parties)

    def number(self, numbers, parties, depth):
        forms = [
            self.random.choice(numbers),
            self.random.choice(numbers),
            self.random.choice([("1", "1"), ("0.5", "half"), ("0", "0")]),
            ("N + M", "N + M"),
            ("N - 2 * M", "N - 2 * M"),
            ("max(N, M)", "max(N, M)"),
            ("round(N * 0.5, 0)", "round(N * half)"),
            ("if B then N else M", "N if B else M"),
            ("sum(# for {x} in created(Receipt) if @)", "sum(# for {x} in sold if @)"),
            ("count({x} for {x} in this.staff if @)", "sum(1 for {x} in staff if @)"),
            ("count(stakeholders(this))", "len({*staff, shop})"),
        ]
        return self.fill(forms, numbers, parties, depth)

    def condition(self, numbers, parties, depth):
        forms = [
            ("N <= M", "N <= M"),
            ("P == Q", "P == Q"),
            ("P in witnesses(this)", "P in (*staff, shop, buyer)"),
            ("N == M", "N == M"),
            ("N > M", "N > M"),
            ("B implies C", "not B or C"),
            ("B and not C", "B and not C"),
            ("B or C", "B or C"),
            ("forall {x} in created(Receipt). @", "all(@ for {x} in sold)"),
            ("exists {x} in this.staff. @", "any(@ for {x} in staff)"),
            ("distinct(# for {x} in created(Receipt))", "len({# for {x} in sold}) == len(sold)"),
        ]
        return self.fill(forms, numbers, parties, depth)

    def statement(self):
        numbers = [("this.takings", "takings"), ("count(arg.lines)", "len(sold)")]
        return self.condition(numbers, [("this.shop", "shop"), ("arg.buyer", "buyer")], 3)


def world_of(rng):
    shop, buyer = rng.choices(PEOPLE, k=2)
    sold = [(buyer, Decimal(rng.randint(1, 5)) / 2) for _ in range(rng.randint(0, 4))]
    staff, takings = rng.choices(PEOPLE, k=rng.randint(0, 4)), Decimal(rng.randint(0, 4)) / 2
    return {
        "shop": shop,
        "buyer": buyer,
        "sold": sold,
        "staff": staff,
        "takings": takings,
        "half": Decimal("0.5"),
    }


def scenario_of(template, w):
    payload = {"shop": w["shop"], "staff": w["staff"], "takings": str(w["takings"]), "stock": []}
    payload |= {"terms": {"tag": "Cash", "value": {}}, "size": "Small"}
    lines = [{"item": "", "price": str(price), "count": "1"} for _, price in w["sold"]]
    command = {"templateId": template, "choice": "Sell", "contractId": "#0", "actAs": [w["buyer"]]}
    command |= {"argument": {"buyer": w["buyer"], "lines": lines}, "ledgerTime": "2030-01-01T00:00:00Z"}
    return {
        "contracts": [{"contractId": "#0", "templateId": template, "payload": payload}],
        "commands": [command],
    }


def agreement(seed):
    text, python = Statements(seed).statement()
    spec = f"rule r on Till.Sell ensures {text}"
    plan, rng, truths = plan_of(spec), random.Random(seed), set()
    (claim,) = plan.verifiers.rules
    for world in [world_of(rng) for _ in range(15)]:
        (run,) = replay(plan.session.program, scenario_of(plan.world.exact_name(claim.entry.template), world))
        assert run.success is True
        assert goal_of(claim, run, ()) is eval(python, world), text
        truths.add(eval(python, world))
    verdict = certify(spec)[1].results[0].verdict
    assert verdict != "proved" or truths == {True}, text
    return verdict


@pytest.mark.parametrize("seed", range(20))
def test_a_random_statement(seed):
    assert agreement(seed) != "vacuous"
