-- A locked holding stays locked until the locker acts.
-- daml-finance-holding-1.0.2: violated

any policy

rule locks_stay on Daml.Finance.Holding.Fungible:Fungible.Merge
  ensures forall old in consumed(Daml.Finance.Holding.Fungible:Fungible), lock in old.lock.
    subset(lock.lockers, controllers)
      or forall new in created(Daml.Finance.Holding.Fungible:Fungible).
        exists kept in new.lock. kept.lockers == lock.lockers
