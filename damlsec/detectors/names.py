"""What the author's names suggest. They settle intent where behaviour alone cannot."""

from __future__ import annotations

import re

from damlsec.lf.pretty import demangle
from damlsec.lf.world import Entry

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


AMOUNT = _set("amount amounts quantity qty balance price cost principal payout payment value premium")
STOCK = _set("total supply shares reserve liquidity notional collateral debt stake deposit")
SIGNED = _set("rate delta adjustment offset change net diff difference pnl profit spread correction")
DEADLINE = _set("expires expiry expiration expire deadline before until cutoff")
EXIT = _set(
    "withdraw cancel reject expire abort revoke archive unlock release remove terminate decline refund "
    "renew extend close delete cleanup clean reclaim retract fail failed prune timeout exit dispute burn"
)
LOCK = _set("lock locks locked locker lockers pledge pledgee encumbrance frozen")
FAUCET = _set("dev devnet test testnet faucet tap sandbox demo")
ONLOOKER = _set("observer observers viewer viewers")
REMARK = _set("label note memo description reason reference status context comment meta tag")
SUPPLY = _set("mint burn issue redeem")
UNLOCK = _set("unlock release unfreeze")
ONE_TIME = _set("proposal offer request invite invitation voucher coupon ticket approval")
TAKING = _set("accept claim redeem execute settle approve")


def words(*names: str) -> list[str]:
    return [word.lower() for name in names for word in _WORD.findall(demangle(name))]


def says(vocabulary: frozenset[str], *names: str) -> bool:
    return not vocabulary.isdisjoint(words(*names))


def ends_in(vocabulary: frozenset[str], name: str) -> bool:
    return not vocabulary.isdisjoint(words(name)[-1:])


def verb(entry: Entry) -> str:
    """A choice's name without the prefix that repeats its template or interface."""
    owner = (entry.interface or entry.template).name
    rest = entry.choice.removeprefix(owner) or entry.choice
    return rest if rest != entry.choice else entry.choice.split("_", 1)[-1]


def is_exit(entry: Entry) -> bool:
    return says(EXIT, verb(entry))
