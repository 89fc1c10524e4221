"""What Daml authors call things, for guessing assets and for the detectors.

Names settle intent where behaviour alone cannot. The author picks them, so none outweighs what the code does.
"""

from __future__ import annotations

import re

from damlsec.claims.paths import Path
from damlsec.lf.pretty import demangle
from damlsec.lf.world import Entry

Words = frozenset[str]


def _of(text: str) -> Words:
    return frozenset(text.split())


# Fields that hold numbers

MAIN_AMOUNT = _of("amount balance quantity qty")
AMOUNT = MAIN_AMOUNT | _of("value units shares coins tokens principal points credits funds")
"""How much a holding has."""
SIGNED = _of("rate delta adjustment offset change net diff difference pnl profit spread correction")
BOUND = _of("min max minimum maximum expected limit cap quota threshold ttl least most floor ceiling")
TOTAL = _of("total amount principal")
PAID_OUT = _of("withdrawn claimed released spent redeemed paid repaid used completed settled")
COUNTER = _of(
    "count counter num number nonce index idx sequence seq round epoch revision microseconds attempts "
    "version votes step level score"
)
PRICE = _of("price fee fees bps")
TERMS = PRICE | _of("rate limit cap allowance quota threshold min max ratio percent bid ask")
BUDGET = MAIN_AMOUNT | _of("quota allowance budget remaining cap limit")
STOCK = MAIN_AMOUNT | _of("remaining left available stock inventory budget allowance")
EACH_TIME = _of("per each max maximum min minimum daily fee fees rate price bps percent ratio threshold ttl")
"""A number that applies to each use of a contract afresh."""
IDENTIFIER = _of("id identifier no edition year")
DEBT = _of("due owed debt debtor")
LOAN = DEBT | _of("loan outstanding borrowed principal")
COST = _of("price cost")

# Fields that hold parties

OWNER = _of("owner owners holder holders")
CUSTOMER = OWNER | _of(
    "beneficiary recipient receiver customer client user member employee investor buyer depositor payee"
)
ISSUER = _of("issuer issuers bank admin minter custodian registrar obligor payer company employer")
DEBTOR = _of("borrower debtor customer client user buyer")
PLATFORM = _of("operator provider platform")
OBSERVER = _of("observer observers viewer viewers")
ONLOOKER = OBSERVER | _of(
    "watcher watchers reader readers auditor auditors regulator "
    "regulators disclosed disclosures public previous prev former past history"
)

# Other fields

INSTRUMENT = _of(
    "instrument currency ccy symbol ticker isin cusip denomination denom asset series tranche maturity strike"
)
UNIT = _of("unit")
KIND = _of("kind type class code token coin name")
"""These two may name an instrument, or much else."""
OWN_NAME = _of("id name title type kind")
"""Each template may have one of its own."""
SERIAL = _of("lot serial batch account label tag nickname alias")
"""What tells apart holdings of one instrument."""
LOCK = _of("lock locked locker lockers locks")
ENCUMBRANCE = LOCK | _of("pledge pledgee encumbrance frozen")
DEADLINE = _of("expires expiry expiration expire deadline before until cutoff")
MATURITY = LOCK | _of("maturity matures unlock unlocks release vest vests vesting cliff")
TERM = ENCUMBRANCE | MATURITY | _of("due end ends start starts opens after from not")
"""A time that begins something, and ends nothing."""
PRESENT = _of("now current timestamp last created updated issued")
STOP = _of(
    "paused frozen halted locked blocked revoked suspended cancelled closed disabled "
    "claimed used paid rejected disputed"
)
STATUS = _of(
    "status state phase stage verdict decision outcome result active enabled approved verified valid"
)
ROLL = _of("eligible allowed allowlist whitelist blacklist blocklist denylist authorized electorate voters")
FAUCET = _of("dev devnet test testnet faucet tap sandbox demo")
STATE = LOCK | _of(
    "status state phase stage frozen active paused pending blocked approved verified listed sale "
    "created updated modified last previous prev acquired history expires expiry expired deadline"
)
_NOTE = _of("memo note description comment reason reference meta")
REMARK = _NOTE | _of("notes ref remark narrative metadata details message purpose url uri")
"""Free text that is no part of an instrument."""
LABEL = REMARK | STATE | SERIAL | IDENTIFIER

# Templates

RECEIPT = _of("receipt record log event report failed rejected executed")
ATTESTATION = _of("proof attestation statement snapshot certificate confirmation vote ballot")
CREDENTIAL = _of("kyc credential whitelist allowlist")
PAPERWORK = RECEIPT | _of("allowance approval request proposal offer order quote bid invoice config")

# Choices

EXIT = _of(
    "withdraw cancel reject expire abort revoke archive unlock release remove terminate decline refund "
    "renew extend close delete cleanup clean reclaim retract fail failed prune timeout exit dispute burn"
)
CALL_OFF = _of("cancel reject decline abort refund")
FINAL = CALL_OFF | _of("accept settle close finalize complete terminate revoke expire")
LAPSE = _of("expire expired timeout lapse lapsed reclaim refund")
APPROVE = _of("approve approval verify validate authorize certify confirm review")
PAY = _of("pay repay payment repayment")
SUPPLY = _of("mint burn issue redeem")
UNDO = CALL_OFF | _of("revoke terminate close expire deactivate")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def words(*names: str) -> list[str]:
    """The words of some names in lower case: `maxUSDFee` has `max`, `usd` and `fee`."""
    return [word.lower() for name in names for word in _WORD.findall(demangle(name))]


def mentions(role: Words, *names: str) -> bool:
    """Whether any of the names has one of these words."""
    return not role.isdisjoint(words(*names))


def ends_in(role: Words, name: str) -> bool:
    return not role.isdisjoint(words(name)[-1:])


def says(path: Path, role: Words) -> bool:
    """Whether the last label has one of these words."""
    return mentions(role, *path[-1:])


def within(path: Path, role: Words) -> bool:
    """Whether any label has one of these words."""
    return mentions(role, *path)


def is_just(path: Path, role: Words) -> bool:
    """Whether the last label is one of these words and nothing more."""
    return bool(path) and path[-1].lower() in role


def verb(entry: Entry) -> str:
    """A choice's name without the prefix that repeats its template or interface."""
    owner = (entry.interface or entry.template).name
    rest = entry.choice.removeprefix(owner)
    return rest if rest and rest != entry.choice and not rest[0].islower() else entry.choice.split("_", 1)[-1]


def is_exit(entry: Entry) -> bool:
    """Whether a choice is named as one that ends or cleans up its contract."""
    return mentions(EXIT, verb(entry))
