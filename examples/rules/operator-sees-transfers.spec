-- The operator sees every transfer above 10,000.
-- utility-registry-holding-v0-0.2.1: proved

rule operator_sees_large_transfers on Utility.Registry.Holding.V0.Holding:Holding.Holding_Transfer
  requires this.amount > 10_000.0
  ensures this.operator in witnesses(this)
  ensures forall new in created(Utility.Registry.Holding.V0.Holding:Holding). this.operator in witnesses(new)
