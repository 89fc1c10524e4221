"""The kinds of harm, for the drafter and the detectors alike."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from certs.terms import Bool
from damlsec.drafting.assets.flows import Flow
from damlsec.drafting.harms import (
    bypasses,
    counts,
    forgeries,
    losses,
    mints,
    payments,
    strangers,
    takings,
    terms,
)
from damlsec.drafting.harms.scene import Scene
from damlsec.lf.syntax import Name

Holders = frozenset[Name]
GAIN, LOSS, ACTOR, INPUT, REPEAT = "gain", "loss", "actor", "input", "repeat"
QUORUM = "quorum"
"""No detector takes this topic, since `duplicate` asks more widely."""


@dataclass(frozen=True, slots=True)
class Rule:
    """`concerns` tells from a choice's flow, and the templates that hold assets, whether to search at all.

    `topic` says which detector reports it, and `does` completes "The choice ...". A rule that `is_sure`
    would rather miss a bug than blame a correct design, and the drafter heeds no other.
    The numbers in stored contracts are taken to be positive, but for the amounts in a rule `of_debts`.
    """

    claim: str
    topic: str
    concerns: Callable[[Flow, Holders], bool]
    holds: Callable[[Scene], Bool]
    does: str
    fix: str
    is_sure: bool = True
    of_debts: bool = False
    does_to: str = ""
    """The same as `does`, with {} for the amount's name."""


def _makes(flow: Flow, holders: Holders) -> bool:
    return any(made.template in holders for made in flow.creations)


def _takes(flow: Flow, holders: Holders) -> bool:
    is_archive = flow.summary.entry.choice == "Archive" and len(flow.used) == 1 and not flow.creations
    return not is_archive and bool(flow.consumed & holders)


def _reads(flow: Flow, holders: Holders) -> bool:
    return bool(flow.creations and flow.used & holders)


def _settles(flow: Flow, holders: Holders) -> bool:
    return flow.root in flow.consumed and bool(flow.used & holders - {flow.root})


def _remakes(flow: Flow, holders: Holders) -> bool:
    return flow.root in flow.consumed - holders and any(m.template == flow.root for m in flow.creations)


def _is_remade(flow: Flow, _: Holders) -> bool:
    return flow.root in flow.consumed and any(made.template == flow.root for made in flow.creations)


def _consults(flow: Flow, _: Holders) -> bool:
    return bool(flow.creations and flow.used - {flow.root})


def _converts(flow: Flow, _: Holders) -> bool:
    return flow.root in flow.consumed and any(made.template != flow.root for made in flow.creations)


def _only_ends(flow: Flow, holders: Holders) -> bool:
    is_alone = flow.consumed == {flow.root} and len(flow.controllers) == 1 and not flow.creations
    return is_alone and bool(holders) and flow.summary.entry.choice != "Archive"


def _writes(flow: Flow, _: Holders) -> bool:
    return bool(flow.creations)


def _is_open(flow: Flow, holders: Holders) -> bool:
    is_controlled = any(name == flow.root for name, _ in flow.controllers)
    return flow.root in flow.consumed - holders and not is_controlled


RULES = (
    Rule(
        *("supply", GAIN, _makes, mints.unapproved_mint),
        "makes new value in the name of an issuer who does not act",
        "Consume as much as is created, for each issuer and instrument, or make the issuer a controller.",
        does_to="can create more {} than it consumes, without the issuer",
    ),
    Rule(
        *("supply", GAIN, _takes, mints.erased_debt),
        "shrinks a debt to an issuer who does not act",
        "Carry the debt over, or refuse a negative amount.",
        of_debts=True,
    ),
    Rule(
        *("supply", GAIN, _takes, mints.profitable_round_trip),
        "pays out more than it takes, and what it pays can be put back in full",
        "Take as much as is paid out.",
    ),
    Rule(
        *("supply", GAIN, _takes, mints.inverted_limit),
        "makes any amount that the caller names, as long as it is worth more than they pay",
        "Turn the comparison round.",
    ),
    Rule(
        *("supply", GAIN, _makes, mints.copied_holding),
        "makes a copy of a holding, and leaves the original",
        "Archive the original.",
    ),
    Rule(
        *("supply", GAIN, _takes, mints.approved_excess),
        "credits more than it takes, by numbers that the approving issuer did not choose",
        "Compare the amount that is credited with the holdings that are archived.",
        is_sure=False,
    ),
    Rule(
        *("supply", GAIN, _makes, counts.reset_tally),
        "pays out under a limit, and forgets what it has paid before",
        "Add the payment to the total so far.",
    ),
    Rule(
        *("supply", INPUT, _takes, forgeries.counterfeit_deposit),
        "makes new value for a deposit that the caller can issue themselves",
        "Compare the deposit's issuer with a party that the contract names.",
    ),
    Rule(
        *("custody", INPUT, _makes, forgeries.forged_rate),
        "pays out by a number in a contract that the caller can sign alone",
        "Compare that contract's signatory with a party that the payer trusts.",
    ),
    Rule(
        *("custody", ACTOR, _takes, strangers.seized_holding),
        "lets a stranger take, change or destroy a holding",
        "Require the holding's owner to be a controller, or to have signed a permit.",
    ),
    Rule(
        *("custody", REPEAT, _takes, takings.reused_permit),
        "takes under a permit's limit, and does not use the limit up",
        "Archive the permit, and create it again with what is left.",
    ),
    Rule(
        *("custody", INPUT, _takes, takings.exceeded_permit),
        "takes more than the owner's permit says",
        "Compare what is taken with the permit's amount.",
    ),
    Rule(
        *("custody", INPUT, _takes, takings.uncapped_taking),
        "takes a sum that the caller names, beyond any that the owner agreed to",
        "Compare the sum with a limit that the owner has signed.",
        is_sure=False,
    ),
    Rule(
        *("custody", ACTOR, _takes, takings.planted_permit),
        "takes a holding on the strength of what an ordinary transfer leaves behind",
        "Take holdings only under a permit that their owner made on purpose.",
    ),
    Rule(
        *("custody", INPUT, _takes, takings.approved_taking),
        "lets an owner add a third party's holding to their own, if the issuer approves",
        "Require each holding to have the same owner.",
        is_sure=False,
    ),
    Rule(
        *("custody", ACTOR, _makes, takings.redirected_payout),
        "lets a third party name who is paid, in place of the party that is entitled",
        "Pay the party that the contract names.",
        is_sure=False,
    ),
    Rule(
        *("custody", INPUT, _takes, takings.counterfeit_payment),
        "pays an owner in a holding whose issuer the payer picks",
        "Compare the payment's issuer with a party that the payee agreed to.",
    ),
    Rule(
        *("custody", LOSS, _takes, losses.missing_refund),
        "destroys a holding that is on its way, and refunds nothing",
        "Give the holding back to its sender.",
    ),
    Rule(
        *("custody", LOSS, _takes, losses.forgotten_change),
        "pays part of a holding, and the rest is lost",
        "Return the change, or require the exact amount.",
    ),
    Rule(
        *("custody", LOSS, _takes, losses.unread_input),
        "consumes a holding, and does not carry its amount over",
        "Add up all that is consumed, and return what is not paid out.",
    ),
    Rule(
        *("custody", LOSS, _takes, losses.lost_remainder),
        "creates less than it consumes, and the rest goes nowhere",
        "Make the outputs add up to the inputs, for each issuer and instrument.",
        is_sure=False,
        does_to="can create less {} than it consumes, and the rest goes nowhere",
    ),
    Rule(
        *("custody", LOSS, _takes, losses.destroyed_holding),
        "destroys a holding though neither its owner nor its issuer acts",
        "Make the owner or the issuer a controller.",
        is_sure=False,
    ),
    Rule(
        *("custody", LOSS, _takes, losses.dropped_hold),
        "merges a holding, and drops what kept its owner from using it",
        "Refuse to merge holdings whose states differ.",
    ),
    Rule(
        *("custody", LOSS, _takes, losses.overwritten_holding),
        "takes the caller's payment, and destroys what another party held",
        "Add to what is there, or give that back to its owner.",
    ),
    Rule(
        *("custody", INPUT, _takes, bypasses.lifted_hold),
        "frees a holding that its owner may not free",
        "Keep the field, or refuse a holding that is held.",
    ),
    Rule(
        *("custody", INPUT, _takes, bypasses.ignored_hold),
        "passes on a holding that its owner's other transfers refuse",
        "Make the same check as the other transfers.",
    ),
    Rule(
        *("custody", INPUT, _settles, payments.wrong_instrument),
        "takes a payment in another instrument than the contract names",
        "Compare the payment's instrument with the contract's.",
    ),
    Rule(
        *("custody", ACTOR, _takes, bypasses.bypassed_controller),
        "gives away a holding through a choice that needs another party, who does not act",
        "Give both choices the same controllers.",
    ),
    Rule(
        *("custody", INPUT, _settles, payments.short_payment),
        "settles a contract for a payment of any size",
        "Require the payment to be at least the contract's amount.",
    ),
    Rule(
        *("consent", INPUT, _settles, payments.unmade_payment),
        "checks a payment, settles the contract, and leaves the payment with the payer",
        "Transfer the payment to the party who is owed it.",
    ),
    Rule(
        *("consent", INPUT, _settles, payments.optional_payment),
        "settles a contract even if the payment fails",
        "Let a failed payment fail the choice.",
    ),
    Rule(
        *("consent", ACTOR, _remakes, bypasses.shed_signature),
        "drops a signatory from a contract that binds another party, who does not act",
        "Keep the signatories, or make the others controllers.",
    ),
    Rule(
        *("custody", GAIN, _takes, mints.restated_amount),
        "lets an owner raise an amount that the issuer has signed",
        "Keep the amount, or make the issuer a controller.",
    ),
    Rule(
        *("consent", REPEAT, _reads, mints.repeatable_claim),
        "makes a claim on the issuer out of a holding, any number of times",
        "Archive the holding, or mark it as claimed.",
    ),
    Rule(
        *("consent", INPUT, _consults, forgeries.forged_approval),
        "relies on a contract that the caller can sign alone",
        "Compare that contract's signatory with a party that this one names.",
    ),
    Rule(
        *("consent", INPUT, _consults, terms.unmatched_input),
        "accepts a contract that is about another party or another thing",
        "Compare each field that the two contracts share.",
    ),
    Rule(
        *("custody", INPUT, _makes, terms.stated_time),
        "pays the caller by a time that they state themselves",
        "Use getTime.",
    ),
    Rule(
        *("consent", ACTOR, _converts, terms.substituted_party),
        "lets the caller name a party in place of the one that the contract names",
        "Use the contract's party, or compare the two.",
    ),
    Rule(
        *("consent", INPUT, _converts, terms.substituted_sum),
        "binds the proposer to a sum that the caller names, in place of the one proposed",
        "Use the proposal's sum, or compare the two.",
    ),
    Rule(
        *("custody", INPUT, _takes, bypasses.lapsed_permit),
        "takes a holding under a contract that has expired or been revoked",
        "Make the same check as the contract's other choices.",
    ),
    Rule(
        *("consent", ACTOR, _only_ends, payments.cancelled_debt),
        "lets a debtor end their own debt",
        "Make the creditor a controller.",
    ),
    Rule(
        *("consent", REPEAT, _converts, counts.unspent_use),
        "needs a use to be left, and does not count it down",
        "Subtract one.",
    ),
    Rule(
        *("consent", ACTOR, _is_remade, terms.dictated_term),
        "lets one side set a sum or a deadline at will, and then use it against the other",
        "Bound the new value, or make the other side a controller.",
    ),
    Rule(
        *("custody", ACTOR, _is_remade, terms.dictated_judge),
        "lets one side make itself the party who decides between the two",
        "Make both sides controllers.",
    ),
    Rule(
        *("consent", REPEAT, _converts, counts.wrong_remainder),
        "uses part of a limit, and leaves more than the rest",
        "Subtract what is used.",
    ),
    Rule(
        *("consent", REPEAT, _remakes, counts.repeated_vote),
        "counts one party any number of times",
        "Record who has been counted, and refuse them.",
    ),
    Rule(
        *("consent", QUORUM, _writes, counts.padded_quorum),
        "counts one party twice towards a quorum",
        "Count distinct parties.",
    ),
    Rule(
        *("consent", ACTOR, _is_open, strangers.ended_contract),
        "lets a stranger end a contract",
        "Check that the controller is a party that the contract names.",
    ),
    Rule(
        *("consent", ACTOR, _is_open, strangers.overwritten_contract),
        "lets a stranger overwrite a field that choices rely on",
        "Check that the controller is a party that the contract names.",
    ),
)
