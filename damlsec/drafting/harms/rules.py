"""The kinds of harm. Each would rather miss a bug than blame a correct design."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from certs.terms import Bool
from damlsec.drafting.assets.flows import Flow
from damlsec.drafting.harms import losses, mints, strangers, takings
from damlsec.drafting.harms.scene import Scene
from damlsec.lf.syntax import Name

Holders = frozenset[Name]


@dataclass(frozen=True, slots=True)
class Rule:
    """`concerns` tells from a choice's flow, and the templates that hold assets, whether to search at all.

    The numbers in stored contracts are taken to be positive, but for the amounts in a rule `of_debts`.
    """

    claim: str
    concerns: Callable[[Flow, Holders], bool]
    holds: Callable[[Scene], Bool]
    words: str
    of_debts: bool = False


def _makes(flow: Flow, holders: Holders) -> bool:
    return any(made.template in holders for made in flow.creations)


def _takes(flow: Flow, holders: Holders) -> bool:
    is_archive = flow.summary.entry.choice == "Archive" and len(flow.used) == 1 and not flow.creations
    return not is_archive and bool(flow.consumed & holders)


def _reads(flow: Flow, holders: Holders) -> bool:
    return bool(flow.creations and flow.used & holders)


def _is_open(flow: Flow, holders: Holders) -> bool:
    is_controlled = any(name == flow.root for name, _ in flow.controllers)
    return flow.root in flow.consumed - holders and not is_controlled


RULES = (
    Rule(
        "supply",
        _makes,
        mints.unapproved_mint,
        "It makes new value in the name of an issuer who does not act.",
    ),
    Rule(
        "supply", _takes, mints.erased_debt, "It shrinks a debt to an issuer who does not act.", of_debts=True
    ),
    Rule(
        "supply",
        _takes,
        mints.profitable_round_trip,
        "It pays out more than it takes, and what it pays can be put back in full.",
    ),
    Rule("supply", _makes, mints.copied_holding, "It makes a copy of a holding, and leaves the original."),
    Rule(
        "custody", _takes, strangers.seized_holding, "It lets a stranger take, change or destroy a holding."
    ),
    Rule(
        "custody",
        _takes,
        takings.reused_permit,
        "It takes under a permit's limit, and does not use the limit up.",
    ),
    Rule("custody", _takes, takings.exceeded_permit, "It takes more than the owner's permit says."),
    Rule(
        "custody",
        _takes,
        takings.planted_permit,
        "It takes a holding on the strength of what an ordinary transfer leaves behind.",
    ),
    Rule(
        "custody",
        _takes,
        takings.counterfeit_payment,
        "It pays an owner in a holding whose issuer the payer picks.",
    ),
    Rule(
        "custody",
        _takes,
        losses.missing_refund,
        "It destroys a holding that is on its way, and refunds nothing.",
    ),
    Rule("custody", _takes, losses.forgotten_change, "It pays part of a holding, and the rest is lost."),
    Rule(
        "custody",
        _takes,
        losses.dropped_hold,
        "It merges a holding, and drops what kept its owner from using it.",
    ),
    Rule(
        "custody",
        _takes,
        mints.restated_amount,
        "It lets an owner raise an amount that the issuer has signed.",
    ),
    Rule(
        "consent",
        _reads,
        mints.repeatable_claim,
        "It makes a claim on the issuer out of a holding, any number of times.",
    ),
    Rule("consent", _is_open, strangers.ended_contract, "It lets a stranger end a contract."),
    Rule(
        "consent",
        _is_open,
        strangers.overwritten_contract,
        "It lets a stranger overwrite a field that choices rely on.",
    ),
)
