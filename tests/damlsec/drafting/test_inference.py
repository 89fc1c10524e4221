import pytest

from damlsec.claims.assets import Holder
from damlsec.drafting.session import GuessingSession
from damlsec.lf.world import World
from tests.support.corpus import corpus_dar
from tests.support.fixtures import fixture_dar
from tests.support.specs import session_of

_FINANCE = (
    "amount issued by account.custodian owned by account.owner per instrument.depository, "
    "instrument.issuer, instrument.id.unpack, instrument.version"
)
_CASH = "amount.value issued by payer owned by owner per amount.currency"
_GRANT = "issued by proposer owned by beneficiary per provider"

# Model-labelled from the packages' sources. Each asset is a set of holders, less their modules.
CORPUS = {
    "quickstart": [
        {
            "Iou.amount issued by issuer owned by owner per currency",
            "IouTransfer.iou.amount issued by iou.issuer owned by iou.owner per iou.currency",
        }
    ],
    "CantonExamples": [
        {f"Iou.{_CASH}", f"GetCash.{_CASH}"},
        {f"LockableIou.{_CASH}", f"LockedIou.{_CASH}", f"GetCash.{_CASH}"},
    ],
    "erc20-canton": [
        {"TokenHolding.amount issued by issuer owned by owner per meta.name, meta.symbol, meta.decimals"}
    ],
    "minimal-token": [
        {
            f"{name}.amount issued by admin owned by owner per instrument"
            for name in ("Holding", "HoldingProposal")
        }
    ],
    "stablecoin-escrow": [
        {
            "StablecoinEscrow.milestones.amount less milestones.completed "
            "issued by issuer owned by buyer per currency",
            "DisputedEscrow.escrow.milestones.amount less escrow.milestones.completed "
            "issued by escrow.issuer owned by escrow.buyer per escrow.currency",
            "EscrowSettlement.amount issued by issuer owned by recipient per currency",
        }
    ],
    "vesting-lite": [
        {
            f"VestedClaim.amount less withdrawn {_GRANT}",
            f"VestingContract.total less claimed {_GRANT}",
            f"VestingProposal.total {_GRANT}",
        }
    ],
    "davl-0.0.5": [
        {
            f"{number} issued by employeeRole.company owned by employeeRole.employee"
            for number in ("EmployeeVacationAllocation.remainingDays", "EmployeeProposal.vacationDays")
        }
    ],
    "clearportx": [
        {"LPToken.amount issued by issuer owned by owner per poolId"},
        {"Token.amount issued by issuer owned by owner per symbol"},
    ],
    "daml-finance-holding-1.0.2": [
        {f"{name}.{_FINANCE}" for name in ("Fungible", "NonFungible", "NonTransferable")}
    ],
    "utility-registry-holding": [
        {"Holding.amount issued by registrar owned by owner per instrument.id, instrument.scheme"}
    ],
    "splitwise": [],
    "daml-bifrost": [],
    "openzeppelin-ownable": [],
    "governance-core-v1": [],
}


def described(assets):
    return [{str(holder).partition(":")[2] for holder in asset.holders} for asset in assets]


def assets_of(name):
    return session_of(fixture_dar(name)).assets()


@pytest.mark.corpus
@pytest.mark.parametrize("prefix", CORPUS)
def test_real_tokens(prefix):
    assert described(GuessingSession(World(corpus_dar(prefix))).assets()) == CORPUS[prefix]


@pytest.mark.corpus
def test_a_coin_has_its_locked_form_and_its_coupons_but_no_counter():
    assets = GuessingSession(World(corpus_dar("splice-amulet-0.1.22"))).assets()
    assert {holder.template.name for asset in assets for holder in asset.holders} == {
        *("Amulet", "LockedAmulet", "RewardCouponV2", "DevelopmentFundCoupon", "UnclaimedActivityRecord"),
        *("UnclaimedDevelopmentFundCoupon", "UnclaimedReward"),
    }
    assert str(assets[0].holders[0]).endswith("Amulet.amount.initialAmount issued by dso owned by owner")


def test_state_counters_prices_receipts_and_allowances_are_left_out():
    assert described(assets_of("honest/bookkeeping")) == [
        {"Token.amount issued by issuer owned by owner per currency"}
    ]


def test_an_account_and_the_cash_drawn_on_it_are_one_asset():
    (asset,) = assets_of("honest/withdrawal_keeps_balance")
    assert {name.name for name in asset.templates} == {"Token", "Account"}


def test_each_reading_of_the_roles_is_an_asset():
    roles = {
        (h.issuers, h.owner) for asset in assets_of("misleading/view_swaps_roles") for h in asset.holders
    }
    assert (("issuer",),) in {issuers for issuers, _ in roles}
    assert {owner for _, owner in roles} == {("issuer",), ("owner",)}


def test_a_field_of_an_odd_type_is_kept_but_doubted():
    (asset,) = assets_of("honest/instrument_as_int")
    assert (asset.holders[0].instrument, asset.doubtful) == ((("x",),), {0})


def test_a_declaration_replaces_what_is_inferred_and_gains_its_carriers():
    session = session_of(fixture_dar("honest/through_wrapper"))
    declared = Holder(session.assets()[0].holders[0].template, ("amount",), (), ("owner",))
    assert described(session.assets((declared,))) == [
        {"Token.amount owned by owner", "Wrapped.token.amount owned by token.owner"}
    ]
