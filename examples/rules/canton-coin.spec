-- Canton Coin is not inflated: a transfer creates no more than its inputs and rewards are worth, for
-- any number of inputs and outputs.
-- splice-amulet-0.1.22: proved

any policy

def issuing(coupon) = [r for id in lookup(coupon.round, arg.context.issuingMiningRounds), r in active(id)]
def app_rate(coupon, r) =
  if coupon.featured then r.issuancePerFeaturedAppRewardCoupon else r.issuancePerUnfeaturedAppRewardCoupon
def faucet(coupons) = sum(rate for c in coupons, r in issuing(c), rate in r.optIssuancePerValidatorFaucetCoupon)

def rewards =
  sum(round(c.amount * app_rate(c, r), 10) for c in consumed(AppRewardCoupon), r in issuing(c))
    + sum(round(c.amount * r.issuancePerValidatorRewardCoupon, 10) for c in consumed(ValidatorRewardCoupon), r in issuing(c))
    + sum(c.weight * r.issuancePerSvRewardCoupon for c in consumed(SvRewardCoupon), r in issuing(c))
    + faucet(consumed(ValidatorFaucetCoupon))
    + faucet(consumed(ValidatorLivenessActivityRecord))
    + sum(c.amount for c in consumed(RewardCouponV2))
    + sum(c.amount for c in consumed(UnclaimedActivityRecord))
    + sum(c.amount for c in consumed(DevelopmentFundCoupon))

def coins(free, locked) =
  sum(c.amount.initialAmount for c in free) + sum(c.amulet.amount.initialAmount for c in locked)

rule transfer_does_not_inflate_coin on Splice.AmuletRules:AmuletRules.AmuletRules_Transfer
  ensures coins(created(Amulet), created(LockedAmulet)) <= coins(consumed(Amulet), consumed(LockedAmulet)) + rewards
