"""What Daml authors call things. The author picks the names, so none outweighs what the code does."""

from __future__ import annotations

import re

from certs.pools import pool_cache
from damlsec.claims.paths import Path

Words = frozenset[str]


def _of(text: str) -> Words:
    return frozenset(text.split())


AMOUNT = _of("amount balance quantity qty value units shares coins tokens principal points credits funds")
MAIN_AMOUNT = _of("amount balance quantity qty")
TOTAL = _of("total amount principal")
PAID_OUT = _of("withdrawn claimed released spent redeemed paid repaid used completed settled")
COUNTER = _of(
    "count counter num number nonce index idx sequence seq round epoch revision microseconds attempts "
    "version votes step level score"
)
TERMS = _of("price rate fee fees bps limit cap allowance quota threshold min max ratio percent bid ask")
OWNER = _of("owner owners holder holders")
CUSTOMER = OWNER | _of(
    "beneficiary recipient receiver customer client user member employee investor buyer depositor payee"
)
ISSUER = _of("issuer issuers bank admin minter custodian registrar obligor payer company employer")
PLATFORM = _of("operator provider platform")
ONLOOKER = _of(
    "observer observers viewer viewers watcher watchers reader readers auditor auditors regulator "
    "regulators disclosed disclosures public previous prev former past history"
)
INSTRUMENT = _of(
    "instrument currency ccy symbol ticker isin cusip denomination denom asset series tranche maturity strike"
)
LOCK = _of("lock locked locker lockers locks")
STATE = LOCK | _of(
    "status state phase stage frozen active paused pending blocked approved verified listed sale "
    "created updated modified last previous prev acquired history expires expiry expired deadline"
)
REMARK = _of(
    "memo note notes description comment reason reference ref remark narrative meta metadata details "
    "message purpose url uri"
)
RECEIPT = _of("receipt record log event report failed rejected executed")
PAPERWORK = RECEIPT | _of("allowance approval request proposal offer order quote bid invoice config")
"""These two are for the names of templates."""


@pool_cache
def words(name: str) -> Words:
    return frozenset(word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))


def says(path: Path, role: Words) -> bool:
    """Whether the last label has one of these words."""
    return bool(path) and not role.isdisjoint(words(path[-1]))


def is_just(path: Path, role: Words) -> bool:
    return bool(path) and path[-1].lower() in role


def within(path: Path, role: Words) -> bool:
    return any(not role.isdisjoint(words(label)) for label in path)
