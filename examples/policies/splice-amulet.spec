-- splice-amulet-0.1.22: accepted
closed *V1:TransferInstruction, *V2:Allocation, *V1:Holding
asset Amulet.amount.initialAmount issued by dso owned by owner also held in LockedAmulet.amulet

template Amulet signed by dso, owner
template LockedAmulet signed by amulet.dso, amulet.owner, lock.holders
template *Instruction signed by transfer.sender and others
template *Allocation signed by leg.sender and others
template *AllocationV2 signed by allocation.admin, allocation.authorizer.owner
template *Command signed by dso, sender
template ValidatorRight signed by user, validator
template every other signed by dso and others

def our(cs) = [c for c in cs if c.dso == dso]
def face(cs) = sum(c.amount for c in our(cs))
def rate(c,x) = [r for r in our(lookup(c.round, x.issuingMiningRounds)) if (r as IssuingMiningRound).round == c.round]
def live(cs,x) = sum(n for c in our(cs), r in rate(c,x), n in r.optIssuancePerValidatorFaucetCoupon)
def flat = face(consumed(RewardCouponV2)) + face(consumed(UnclaimedActivityRecord)) + face(consumed(DevelopmentFundCoupon))
def due(x) = flat + live(consumed(ValidatorFaucetCoupon),x) + live(consumed(ValidatorLivenessActivityRecord),x)
+ sum(c.weight * r.issuancePerSvRewardCoupon for c in our(consumed(SvRewardCoupon)), r in rate(c,x))
+ sum(round(c.amount * r.issuancePerValidatorRewardCoupon, 10) for c in our(consumed(ValidatorRewardCoupon)), r in rate(c,x))
+ sum(round(c.amount * (if c.featured then r.issuancePerFeaturedAppRewardCoupon else r.issuancePerUnfeaturedAppRewardCoupon), 10)
 for c in our(consumed(AppRewardCoupon)), r in rate(c,x))
effects take(p,n) spends Amulet{dso=dso, owner=p} mints max(0,n) burns max(0,-n)
 ends any *RewardCoupon*, *FaucetCoupon, *Record, Dev* makes any *Marker
effects pay(p,x) does take(p,due(x)) burns face(created(ValidatorRewardCoupon))
 makes any Val*RewardCoupon, *Traffic, *approval, *Proposal
def t = arg.transfer
def cx = arg.context.context

power on AmuletRules.*Tap, AmuletRules.*Mint by arg.receiver when isDevNet mints arg.amount of Amulet{dso=dso} to arg.receiver
power on *Rules_Transfer by t.sender does take(t.sender,due(arg.context))
 moves o.amount to o.receiver for o in t.outputs if o.lock is None
 moves o.amount to LockedAmulet{amulet.owner=o.receiver} for o in t.outputs if o.lock is Some
power on *approval_Send by arg.sender does take(arg.sender,due(cx)) moves arg.amount to receiver
power on *_SendV2 by arg.sender does take(arg.sender,flat) moves arg.amount to receiver
power on *Command_Send by delegate does take(sender,due(cx))
 moves at most max(0,amount) to receiver ends this ends any *Counter makes any *Counter
power on *_Buy* by arg.provider does pay(arg.provider,arg.context)
power on *_Create*approval by arg.provider does pay(arg.provider,cx)
power on *_Create*Proposal by arg.validator does pay(arg.validator,cx)
power on *_Renew by provider does pay(provider,cx) ends this
power on *Factory_Transfer, *_Allocate by anyone
 spends Amulet{owner=p} for p in controllers
 spends LockedAmulet{amulet.owner=p} for p in controllers
 when forall c in consumed(LockedAmulet). c.lock.expiresAt <= now
 moves any Amulet to {owner=any}
 moves any Amulet{owner=p} to LockedAmulet for p in controllers
 makes any *Instruction, *Allocation*, *Marker

def leg = allocation.transferLeg
def party = exists p in controllers. p in stakeholders(this)
def held(a) = a.lockedAmulet as LockedAmulet
effects free spends held(a) for a in consumed(*Instruction)
 spends held(a) for a in consumed(*Allocation)
 spends (c as LockedAmulet) for a in consumed(*AllocationV2), c in a.lockedAmulet
effects give(x) spends held(this) moves x.amount to x.receiver ends this makes any *Marker
effects settle does free moves any Amulet to {owner=any} moves any Amulet to LockedAmulet{amulet.owner=any}
 burns any Amulet ends any *Allocation* makes any *AllocationV2
power on *_UnlockV2 by amulet.owner, lock.holders moves this to Amulet
power on *ExpireLockV2 by amulet.owner when lock.expiresAt <= now moves this to Amulet
power on *ion_Accept by transfer.receiver does give(transfer)
power on *_Execute* by leg.sender, leg.receiver does give(leg)
power on *ion_Rej*, *ion_With*, *ion_Up*, *ion_Cancel, *ion_Dso* by anyone when party does free ends this
power on *_Expire*ions* by dso does free ends any *Instruction, *Allocation*
power on *ion.*Settle by leg.instrumentId.admin burns held(this) ends this
power on *V2.*Settle by allocation.admin does settle mints at most
 sum(s.amount for s in allocation.transferLegSides ++ arg.extraTransferLegSides) of Amulet{dso=allocation.admin}
power on *SettleBatch by arg.settlement.executors does settle

def dust(a) = round(a.initialAmount / a.ratePerRound.rate, 10)
 <= (arg.externalPartyConfigState0Cid as ExternalPartyConfigState).holdingFeesOpenRoundNumber.number - a.createdAt.number
power on *_ExpireV2 by dso when dust(amount) burns this
power on *_ExpireAmuletV2 by amulet.dso when dust(amulet.amount) burns this

def bs = arg.newBeneficiaries
power on *_Assign* by provider when sum(b.percentage for b in bs) == 1 and forall b in bs. b.percentage > 0
 ends any RewardCouponV2 makes c{amount=round(c.amount * b.percentage, 10), beneficiary=any, providerIsObserver=True}
 for b in bs, c in consumed(RewardCouponV2)
power on Dev*.Dev* by anyone when party ends this makes Un*Coupon{dso=dso, amount=amount}
power on *FundCoupon by arg.fundManager ends any Un*Coupon makes any *FundCoupon
 when face(created(Dev*)) + face(created(Un*Coupon)) == face(consumed(Un*Coupon))
power on *_Record* by validator ends this makes *License makes *Liveness*
power on *_FeatureApp by anyone when isDevNet makes any *AppRight
power on *Command by arg.sender makes any *Command
power on *ActivityMarker, *al_Accept, *Metadata, *Active, *ExpiredRewards by anyone when party allows own contracts
 ends at most this ends any *FaucetCoupon makes any *Marker, ValidatorRight, *approval, *License
power on every other choice by anyone when party allows own contracts ends at most this
