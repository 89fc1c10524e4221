-- A beneficiary can always withdraw all that is left of a claim.
-- vesting-lite: proved

any policy

can withdraw_all on VestedClaim by this.beneficiary
  requires this.withdrawn < this.amount
  reaches this in consumed(VestedClaim) and null(created(VestedClaim))
