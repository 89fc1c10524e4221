import re
import sys

import pytest

from damlsec.claims.assets import Holder
from damlsec.drafting.assets.guess import guess_assets
from tests.damlsec.drafting.scrambling import scrambled
from tests.support.fixtures import dar_of, fixture, fixture_dar, fixture_names
from tests.support.specs import session_of

TOKEN = "Token.amount issued by issuer owned by owner per currency"
WRAPPED = "token.amount issued by token.issuer owned by token.owner per token.currency"
GUESSES = {
    "designs/available_and_reserved": [["Account.available plus reserved issued by bank owned by owner"]],
    "designs/erc20_map": [["Ledger.balances.value issued by issuer owned by balances.key"]],
    "designs/nft_only": [["Nft issued by issuer owned by owner per tokenId"]],
    "designs/owner_labels_holding": [[TOKEN]],
    "designs/payment_receipt": [[TOKEN]],
    "designs/public_offer": [[TOKEN]],
    "designs/split_gives_new_ids": [[TOKEN]],
    "designs/transfer_to_account_id": [[TOKEN]],
    "patterns/balance_proof": [[TOKEN]],
    "patterns/carried_cash": [
        [
            "Cash.amount issued by bank owned by owner per currency",
            "Job.cash.amount issued by cash.bank owned by cash.owner per cash.currency",
            "Loan.collateral.amount issued by collateral.bank owned by collateral.owner "
            "per collateral.currency",
            "Payroll.amount issued by bank owned by employer per currency",
        ]
    ],
    "patterns/hash_lock": [[TOKEN, f"Locked.{WRAPPED}"]],
    "patterns/nft_market": [
        [TOKEN],
        [
            "Picture issued by artist owned by owner per serial",
            "Gift issued by picture.artist owned by picture.owner per picture.serial",
        ],
    ],
    "patterns/regulated": [["Stock.amount issued by issuer owned by owner"]],
    "patterns/subscription": [[TOKEN]],
    "twins/custodian_mints_for_central_bank_right": [["Token.amount issued by centralBank owned by owner"]],
    "twins/owner_sole_signatory_wrong": [[TOKEN]],
    "twins/shared_end_point_destroyed_right": [
        [f"{name}.amount issued by issuer owned by owner"] for name in ("Gold", "Silver")
    ],
    "twins/wallet_of_currencies_right": [
        ["Wallet.balances.value issued by issuer owned by owner per balances.key"]
    ],
}


def lines(assets):
    return [[str(holder).partition(":")[2] for holder in asset.holders] for asset in assets]


@pytest.mark.parametrize("name", GUESSES)
def test_guesses(name):
    assert lines(guess_assets(session_of(fixture_dar(name)))) == GUESSES[name]


@pytest.mark.parametrize("name", [name for name in GUESSES if name.startswith("designs/")])
def test_behaviour_alone_gives_lines_of_the_same_form(name):
    def form(assets):
        return [[re.sub(r"\b(?!issued|by|owned|per|plus)\w+", "_", line) for line in each] for each in assets]

    assets = guess_assets(session_of(dar_of(scrambled(fixture(name).source))))
    assert form(lines(assets)) == form(GUESSES[name])


@pytest.mark.parametrize("name", fixture_names("misleading"))
def test_every_guess_can_be_written_as_a_line(name):
    session = session_of(fixture_dar(name))
    assets = guess_assets(session)
    templates = [holder.template for asset in assets for holder in asset.holders]
    assert templates == list(dict.fromkeys(session.world.versions(each)[-1] for each in templates))
    for asset in assets:
        assert (asset.shared, asset.doubtful) == (frozenset(), frozenset())
        assert len({(len(holder.issuers), len(holder.instrument)) for holder in asset.holders}) == 1
        assert all(type(slot) is tuple for holder in asset.holders for slot in holder.instrument)


@pytest.mark.parametrize(
    ("name", "template", "amount", "carrier"),
    [("hash_lock", "Token", ("amount",), "Locked"), ("nft_market", "Picture", (), "Gift")],
)
def test_a_declared_holder_is_kept_and_gains_its_carriers(name, template, amount, carrier):
    session = session_of(fixture_dar(f"patterns/{name}"))
    (found,) = [each for each in session.world.templates if each.name == template]
    declared = Holder(found, amount, (), ("owner",))
    (asset,) = [each for each in guess_assets(session, [declared]) if found in each.templates]
    assert asset.holders[0] is declared
    assert [holder.template.name for holder in asset.holders[1:]] == [carrier]


def calls_to_guess(copies):
    """Each copy has a token, a carrier and an end point."""
    modules = [fixture(name).source for name in ("patterns/hash_lock", "twins/redeem_without_burn_right")]
    bodies = [source[source.index("{", source.index("\nmodule ")) :] for source in modules] * copies
    session = session_of(dar_of("".join(f"module M{n} {body}" for n, body in enumerate(bodies))))
    assert session.flows
    events, before = [], sys.getprofile()
    sys.setprofile(lambda *_: events.append(None))
    try:
        assets = guess_assets(session)
    finally:
        sys.setprofile(before)
    assert [len(asset.holders) for asset in assets] == [2] * len(bodies)
    return len(events)


def test_ten_times_the_templates_take_at_most_twelve_times_the_work():
    assert calls_to_guess(20) <= 12 * calls_to_guess(2)
