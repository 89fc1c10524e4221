-- The holding that is locked for an offer, a burn or an allocation has the owner, instrument and amount that it names.
-- utility-registry-v0-0.6.0: proved

any policy

def locks(id, owner, instrument, amount) =
  forall h in active(id as Splice.Api.Token.HoldingV1:Holding, Utility.Registry.Holding.V0.Holding:Holding).
    h.owner == owner and h.registrar == instrument.admin and h.instrument.id == instrument.id and h.amount == amount

invariant offer_agrees on Utility.Registry.App.V0.Model.Transfer:TransferOffer
  forall id in this.transfer.inputHoldingCids.
    locks(id, this.transfer.sender, this.transfer.instrumentId, this.transfer.amount)

invariant burn_agrees on Utility.Registry.App.V0.Model.Burn:BurnRequest
  locks(this.lockedHoldingCid, this.burn.holder, this.burn.instrumentId, this.burn.amount)

def leg = this.allocation.transferLeg
invariant allocation_agrees on DvpLegAllocation locks(this.lockedHoldingCid, leg.sender, leg.instrumentId, leg.amount)
