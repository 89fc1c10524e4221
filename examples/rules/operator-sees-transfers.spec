-- The operator sees every transfer above 10,000: the holding that goes, and the one that comes.
-- utility-registry-holding-v0-0.2.1: proved

any policy

def holdings =
  consumed(Utility.Registry.Holding.V0.Holding:Holding) ++ created(Utility.Registry.Holding.V0.Holding:Holding)

rule operator_sees_large_transfers on Utility.Registry.Holding.V0.Holding:Holding.Holding_Transfer
  requires this.amount > 10_000.0
  ensures this in holdings
  ensures forall h in holdings. this.operator in witnesses(h)
