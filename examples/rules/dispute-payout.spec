-- A dispute never pays out more than is in escrow.
-- stablecoin-escrow: violated

any policy

rule payout_is_covered on StablecoinEscrow:DisputedEscrow.ResolveDispute
  let in_escrow = sum(m.amount for m in this.escrow.milestones if not m.completed)
  ensures sum(s.amount for s in created(StablecoinEscrow:EscrowSettlement)) <= in_escrow
